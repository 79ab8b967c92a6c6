"""One child process, started as Claude Code starts a hook: sockets for streams, a new group."""

from __future__ import annotations

import atexit
import contextlib
import os
import select
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence

from hookport import limits
from hookport.errors import LimitError

KILL_AFTER_SECONDS = 1.5
_LINGER_SECONDS = 0.25  # for output that a child of the script still has to pass on
_TICK_SECONDS = 0.05
_CHUNK = 256 * 1024

_slots = threading.BoundedSemaphore(limits.SCRIPTS_AT_ONCE)
running: set[Process] = set()


class Process:
    def __init__(
        self, argv: Sequence[str], stdin: bytes, cwd: str | None, variables: Mapping[str, str]
    ) -> None:
        if not _slots.acquire(blocking=False):
            raise LimitError(f"{limits.SCRIPTS_AT_ONCE} scripts are running already")
        pairs: list[tuple[socket.socket, socket.socket]] = []
        try:
            pairs.extend(socket.socketpair() for _ in range(3))
            fds = [theirs.fileno() for _, theirs in pairs]
            self._child = subprocess.Popen(
                argv,
                stdin=fds[0],
                stdout=fds[1],
                stderr=fds[2],
                cwd=cwd,
                env=_environment(variables),
                start_new_session=True,
            )
        except BaseException:
            _slots.release()
            for ours, _ in pairs:
                ours.close()
            raise
        finally:
            for _, theirs in pairs:
                theirs.close()
        running.add(self)
        self.stdout, self.stderr = bytearray(), bytearray()
        self._stdin, out, err = (ours for ours, _ in pairs)
        self._stdin.setblocking(False)
        self._unsent = memoryview(stdin)
        self._outputs = {out.fileno(): (out, self.stdout), err.fileno(): (err, self.stderr)}
        self._poll = select.poll()
        self._poll.register(self._stdin, select.POLLOUT)
        self._poll.register(out, select.POLLIN)
        self._poll.register(err, select.POLLIN)
        self._terminated = False

    @property
    def exit_code(self) -> int | None:
        return self._child.returncode

    def wait(self, deadline: float, pause: Callable[[], bool] | None = None) -> bool:
        """Exchange data until the script ends, or (returning False) until `pause()` is true.

        Raises TimeoutError at the deadline or after `terminate`, LimitError for too much output.
        """
        ended = None
        nap = 0.00002
        while True:
            now = time.monotonic()
            if ended is None and self._child.poll() is not None:
                ended = now
            if self._terminated or (ended is None and now > deadline):
                raise TimeoutError
            if ended is not None and not self._outputs:
                return True
            if self._outputs or self._unsent:
                self._exchange()
            else:  # the streams close a moment before the exit code is there
                time.sleep(nap)
                nap = min(nap * 2, _TICK_SECONDS)
            if pause and pause():
                return False
            if ended is not None and now > ended + _LINGER_SECONDS:
                return True  # a background child holds the streams; the script's answer stands

    def _exchange(self) -> None:
        for fd, _ in self._poll.poll(_TICK_SECONDS * 1000):
            if fd not in self._outputs:
                self._feed()
                continue
            stream, collected = self._outputs[fd]
            try:
                data = stream.recv(_CHUNK)
            except ConnectionError:
                data = b""
            collected += data
            if not data:
                self._poll.unregister(fd)
                self._outputs.pop(fd)[0].close()
            elif len(self.stdout) + len(self.stderr) > limits.SCRIPT_OUTPUT_BYTES:
                raise LimitError(f"it printed over {limits.SCRIPT_OUTPUT_BYTES // limits.MIB} MiB")

    def _feed(self) -> None:
        try:
            sent = self._stdin.send(self._unsent[:_CHUNK], getattr(socket, "MSG_NOSIGNAL", 0))
        except BlockingIOError:
            return
        except OSError:  # a script may answer without reading
            sent = len(self._unsent)
        self._unsent = self._unsent[sent:]
        if not self._unsent:
            self._poll.unregister(self._stdin)
            self._stdin.close()

    def terminate(self) -> None:
        """Ask the whole group to end. Safe from any thread."""
        self._terminated = True
        self._signal(signal.SIGTERM)

    def close(self) -> None:
        for stream in (self._stdin, *(stream for stream, _ in self._outputs.values())):
            stream.close()
        self._outputs = {}
        with contextlib.suppress(KeyError):
            running.remove(self)
            _slots.release()

    def end(self) -> None:
        """SIGTERM, then SIGKILL for whatever is left of the group."""
        self.terminate()
        self.stdout, self.stderr = bytearray(), bytearray()
        deadline = time.monotonic() + KILL_AFTER_SECONDS
        while time.monotonic() < deadline and (self._child.poll() is None or self._signal(0)):
            time.sleep(0.01)
        self._signal(signal.SIGKILL)
        self._child.wait()
        self.close()

    def _signal(self, number: int) -> bool:
        try:
            os.killpg(self._child.pid, number)
        except OSError:
            return False
        return True


@atexit.register
def end_all() -> None:
    """Leave no script behind, since nothing would enforce its timeout."""
    processes = tuple(running)
    for process in processes:
        process.terminate()
    for process in processes:
        process.end()


def _environment(variables: Mapping[str, str]) -> dict[bytes, bytes] | None:
    if all(os.environ.get(name) == value for name, value in variables.items()):
        return None  # inheriting is much cheaper than copying
    return os.environb.copy() | {os.fsencode(k): os.fsencode(v) for k, v in variables.items()}
