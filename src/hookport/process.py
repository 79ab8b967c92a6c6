"""Child processes, each in a session of its own so that all that it starts can be ended with it.

A `Process` is started as a host starts a hook. `run_program` is for a program that a rule runs.
"""

from __future__ import annotations

import atexit
import errno
import math
import os
import select
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress

from hookport import limits
from hookport.errors import LimitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping, Sequence
    from io import FileIO
    from typing import Self, TypeAlias

    Stream: TypeAlias = socket.socket | FileIO

KILL_AFTER_SECONDS = 1.5
_LINGER_SECONDS = 0.25  # for output that a child of the script still has to pass on
_TICK_SECONDS = 0.05
_FIRST_NAP_SECONDS = 0.00002
_CHUNK_BYTES = 256 * 1024
# This shell reads a group's id and waits. A second line makes it end the group, and so does the end
# of its input, which comes however this process dies.
_WATCHDOG = f"""
read -r group || exit
read -r _
kill -s TERM -- "-$group" && sleep {KILL_AFTER_SECONDS} && kill -s KILL -- "-$group"
"""

_capacity = threading.BoundedSemaphore(limits.SCRIPTS_AT_ONCE)
running: set[Process] = set()
_starting = threading.RLock()  # It is held while a process exists that is not yet in `running`.
"""The processes that have been given an event and are not closed yet."""


class Launch:
    """All that it takes to start a program.

    Attributes:
        argv: The program and its arguments.
        cwd: Its folder, or None for that of this process.
        variables: What its environment has beyond this process's own.
        hidden: The variables of this process that it must not get.
    """

    def __init__(
        self,
        argv: Sequence[str],
        cwd: str | None,
        variables: Mapping[str, str],
        hidden: Collection[str] = (),
    ) -> None:
        self.argv = argv
        self.cwd = cwd
        self.variables = variables
        self.hidden = hidden

    def environment(self) -> dict[bytes, bytes]:
        """The whole environment of a program that is started now."""
        extra = {os.fsencode(name): os.fsencode(text) for name, text in self.variables.items()}
        inherited = os.environb.copy()
        for name in self.hidden:
            inherited.pop(os.fsencode(name), None)
        return inherited | extra


def start(launch: Launch, stdin: int, stdout: int, stderr: int) -> subprocess.Popen[bytes]:
    """Start a program on these descriptors, in a session of its own."""
    # Inheriting the environment is much cheaper than copying it.
    inherits = all(os.environ.get(name) == text for name, text in launch.variables.items())
    inherits = inherits and not any(name in os.environ for name in launch.hidden)

    def start_program(argv: Sequence[str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            argv,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            cwd=launch.cwd,
            env=None if inherits else launch.environment(),
            start_new_session=True,
        )

    try:
        return start_program(launch.argv)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        # A file with no `#!` line is a shell script, as it is to execvp.
        return start_program(["/bin/sh", *launch.argv])


class Process:
    """A script that has been started. It gets no input until `send` is called."""

    def __init__(self, launch: Launch) -> None:
        self._stdin, their_stdin = socket.socketpair()
        pairs: list[tuple[Stream, Stream]] = [(self._stdin, their_stdin)]
        try:
            pairs.extend(self._output_stream() for _ in range(2))
            _, out, err = (ours for ours, _ in pairs)
            self._child = self._start(launch, *(theirs.fileno() for _, theirs in pairs))
        except BaseException:
            for ours, _ in pairs:
                ours.close()
            raise
        finally:
            for _, theirs in pairs:
                theirs.close()
        self.stdout = bytearray()
        self.stderr = bytearray()
        self._stdin.setblocking(False)
        self._unsent = memoryview(b"")
        self._outputs = {out.fileno(): (out, self.stdout), err.fileno(): (err, self.stderr)}
        self._poll = select.poll()
        self._poll.register(out, select.POLLIN)
        self._poll.register(err, select.POLLIN)
        self._terminated = False

    def _output_stream(self) -> tuple[Stream, Stream]:
        """Our end of a new stream, and the child's."""
        return socket.socketpair()

    def _start(
        self, launch: Launch, stdin: int, stdout: int, stderr: int
    ) -> subprocess.Popen[bytes]:
        return start(launch, stdin, stdout, stderr)

    @classmethod
    def run(cls, launch: Launch, stdin: bytes) -> Self:
        """Start a script and give it its input. Raises LimitError if too many are running."""
        _reserve_capacity()
        with _starting:
            try:
                process = cls(launch)
            except BaseException:
                _capacity.release()
                raise
            process._begin(stdin)
        return process

    def send(self, stdin: bytes) -> None:
        """Give a waiting script its input. Raises LimitError if too many are running."""
        _reserve_capacity()
        self._begin(stdin)

    def _begin(self, stdin: bytes) -> None:
        running.add(self)
        self._unsent = memoryview(stdin)
        self._poll.register(self._stdin, select.POLLOUT)
        self._feed()

    @property
    def exit_code(self) -> int | None:
        """None while it runs, and negative if a signal ended it."""
        return self._child.returncode

    def wait(self, deadline: float, pause: Callable[[], bool | None] | None = None) -> bool:
        """Exchange data until the script ends, or (returning False) until `pause()` is true.

        Raises TimeoutError at the deadline or after `terminate`, LimitError for too much output.
        """
        ended_at = None
        nap = _FIRST_NAP_SECONDS
        while True:
            now = time.monotonic()
            if ended_at is None and self._child.poll() is not None:
                ended_at = now
            if self._terminated or (ended_at is None and now > deadline):
                raise TimeoutError
            if ended_at is not None and not self._outputs:
                return True
            if self._outputs or self._unsent:
                self._exchange()
            else:
                # The streams close a moment before the exit code is there.
                time.sleep(nap)
                nap = min(nap * 2, _TICK_SECONDS)
            if pause and pause():
                return False
            if ended_at is not None and now > ended_at + _LINGER_SECONDS:
                return True  # A background child holds the streams. The script's answer stands.

    def _exchange(self, seconds: float = _TICK_SECONDS) -> None:
        for descriptor, _ in self._poll.poll(seconds * 1000):
            if descriptor in self._outputs:
                self._collect(descriptor)
            else:
                self._feed()

    def _collect(self, descriptor: int) -> None:
        stream, collected = self._outputs[descriptor]
        try:
            data = os.read(descriptor, _CHUNK_BYTES)
        except ConnectionError:
            data = b""
        collected += data
        if not data:
            self._poll.unregister(descriptor)
            del self._outputs[descriptor]
            stream.close()
        elif len(self.stdout) + len(self.stderr) > limits.SCRIPT_OUTPUT_BYTES:
            raise LimitError(f"it printed over {limits.SCRIPT_OUTPUT_BYTES // limits.MIB} MiB")

    def _feed(self) -> None:
        try:
            sent = self._stdin.send(self._unsent[:_CHUNK_BYTES], getattr(socket, "MSG_NOSIGNAL", 0))
            self._unsent = self._unsent[sent:]
            if not self._unsent:
                # Unlike closing, this ends the input even if another process holds the socket.
                self._stdin.shutdown(socket.SHUT_WR)
        except BlockingIOError:
            return
        except OSError:  # A script may answer without reading.
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._poll.unregister(self._stdin)

    def terminate(self) -> None:
        """Ask the whole process group to end. Safe from any thread."""
        self._terminated = True
        self._signal(signal.SIGTERM)

    def close(self) -> None:
        """Close the streams, and make room for another script."""
        self._stdin.close()
        for stream, _ in self._outputs.values():
            stream.close()
        self._outputs = {}
        try:
            running.remove(self)
        except KeyError:
            return  # It was closed before, or never had an event.
        _capacity.release()

    def end(self) -> None:
        """Send SIGTERM, then SIGKILL to whatever is left of the group, and close."""
        self.terminate()
        self.stdout = bytearray()
        self.stderr = bytearray()
        deadline = time.monotonic() + KILL_AFTER_SECONDS
        while time.monotonic() < deadline and (self._child.poll() is None or self._signal(0)):
            time.sleep(0.01)
        self._signal(signal.SIGKILL)
        self._child.wait()
        self.close()

    def _signal(self, number: int) -> bool:
        """Signal the group, and say whether there was anything left of it."""
        try:
            os.killpg(self._child.pid, number)
        except OSError:
            return False
        return True


class _Program(Process):
    """A program that is no hook. Nothing of it outlives `close`, or this process."""

    def _output_stream(self) -> tuple[Stream, Stream]:
        ours, theirs = os.pipe()  # A program cannot open /dev/stdout if that is a socket.
        return open(ours, "rb", buffering=0), open(theirs, "wb", buffering=0)

    def _start(
        self, launch: Launch, stdin: int, stdout: int, stderr: int
    ) -> subprocess.Popen[bytes]:
        nowhere = subprocess.DEVNULL
        watchdog = Launch(["/bin/sh", "-c", _WATCHDOG], "/", {})
        self._watchdog = start(watchdog, subprocess.PIPE, nowhere, nowhere)
        assert self._watchdog.stdin
        self._lifeline = self._watchdog.stdin
        try:
            # Given any other input, a program such as ripgrep reads that in place of its files.
            child = start(launch, nowhere, stdout, stderr)
        except BaseException:
            self._watchdog.communicate()
            raise
        os.write(self._lifeline.fileno(), b"%d\n" % child.pid)
        return child

    def close(self) -> None:
        """Close the streams, and have the watchdog end whatever is left."""
        super().close()
        with suppress(OSError, ValueError), self._lifeline:  # It may have been closed before.
            self._lifeline.write(b"\n")
        for ending in (self._child, self._watchdog):
            threading.Thread(target=ending.wait, daemon=True).start()


def run_program(launch: Launch, seconds: float | None, check: Callable[[], None]) -> Process:
    """Run a program to its end, and end all that it started. Raises `TimeoutError` if it is late.

    `check` is called before it starts and while it runs, and ends it by raising.
    """
    check()
    deadline = time.monotonic() + (seconds or math.inf)
    program = _Program.run(launch, b"")
    try:
        program.wait(deadline, pause=check)
    except TimeoutError:
        limit = f"in {seconds:g} s" if seconds else "before this process"
        raise TimeoutError(f"the program did not end {limit}") from None
    finally:
        program.close()
    return program


def _reserve_capacity() -> None:
    if not _capacity.acquire(blocking=False):
        raise LimitError(f"{limits.SCRIPTS_AT_ONCE} scripts are running already")


@atexit.register
def end_all() -> None:
    """Leave no script behind, since nothing would enforce its timeout."""
    with _starting:
        processes = tuple(running)
    for process in processes:
        process.terminate()
    for process in processes:
        process.end()


def _forget_scripts() -> None:
    """In a forked child: its parent's scripts are not its own to end, and take none of its room."""
    global _capacity, _starting
    running.clear()
    _starting = threading.RLock()
    _capacity = threading.BoundedSemaphore(limits.SCRIPTS_AT_ONCE)


os.register_at_fork(after_in_child=_forget_scripts)
