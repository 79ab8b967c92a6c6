"""Run a command hook's policy in a forked child, so that nothing in it can take the answer away.

A host goes ahead when its hook ends without an answer. Only another process can outlive a rule that
crashes the interpreter, or stop one that never lets go of it, as a runaway regular expression does.
So the hook forks once, before the policy loads. The child sends back its answer as one line, and if
it dies or is late, the hook answers in its place.
"""

from __future__ import annotations

import atexit
import gc
import json
import os
import select
import sys
import time

from hookport.codecs.command import CommandRun
from hookport.runtime.streams import exit_now, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from hookport.policy.call import Call

EXIT_SECONDS = 2.0
"""How long a hook that has answered waits for a rule's threads and exit handlers."""
_LATE = "took longer than the host waits (TimeoutError)"
_STUCK = "kept the interpreter busy past a rule's timeout (TimeoutError)"
_ENDED = "ended the process (SystemExit)"
_TICK_SECONDS = 0.1


class Child:
    """The forked process. Both sides of the fork get this object, and `is_here` tells them apart.

    Args:
        deadline: When the hook must have answered, by `time.monotonic`, if the host would go ahead.
    """

    def __init__(self, deadline: float | None) -> None:
        self._deadline = deadline
        self._parent = os.getpid()
        self._has_answered = False
        self._is_detached = False
        self._status: int | None = None
        listen, tell = os.pipe()
        sys.stdout.flush()  # Otherwise both processes would print what is buffered.
        gc.freeze()  # The child then need not look through our own objects as it exits.
        self._pid = os.fork()
        self.is_here = self._pid == 0
        self._own_pid = os.getpid()
        self._pipe = tell if self.is_here else listen
        os.close(listen if self.is_here else tell)
        if self.is_here and deadline:
            # What a late rule has started would keep the host waiting, so it must end with it.
            os.setsid()
        if self.is_here:
            # This runs after the policy's own exit handlers. The host need not wait for the rest,
            # in which Python takes itself apart: that would be a tenth of the call.
            atexit.register(self._detach)

    # The hook's side

    def answer(self) -> CommandRun | str:
        """What the child answers, or else what it did instead. It has then been ended."""
        received = bytearray()
        while not received.endswith(b"\n"):
            data = self._read(self._deadline)
            if not data:
                return self._end(is_late=data is None)
            received += data
        return CommandRun(*json.loads(received))

    def let_finish(self) -> None:
        """Wait, briefly, until the child has done what the host should wait for."""
        if self._read(time.monotonic() + EXIT_SECONDS) is None:
            self._end(is_late=True)

    def _read(self, deadline: float | None) -> bytes | None:
        """The next bytes from the child: empty if it has ended, and None at the deadline."""
        while deadline is None or time.monotonic() < deadline:
            if select.select([self._pipe], [], [], _TICK_SECONDS)[0]:
                return os.read(self._pipe, 1 << 16)
            # A process that a rule forked may hold the pipe open after the child has ended.
            if self._has_ended() and not select.select([self._pipe], [], [], 0)[0]:
                return b""
        return None

    def _has_ended(self) -> bool:
        if self._status is None:
            try:
                pid, status = os.waitpid(self._pid, os.WNOHANG)
            except ChildProcessError:  # Where SIGCHLD is ignored, the system keeps no status.
                pid, status = self._pid, 0
            self._status = status if pid else None
        return self._status is not None

    def _end(self, is_late: bool) -> str:
        """End the child, first giving it a moment to end its scripts, and say what it had done."""
        import signal

        send = os.killpg if self._deadline else os.kill
        for number in (signal.SIGTERM, signal.SIGKILL):
            try:
                if self._deadline or not self._has_ended():
                    send(self._pid, number)
            except OSError:
                break  # It is gone already.
            time.sleep(0 if self._has_ended() else _TICK_SECONDS)
        if is_late:
            return _LATE
        was_alarm = self._has_ended() and os.WTERMSIG(self._status or 0) == signal.SIGALRM
        return _STUCK if was_alarm else _ENDED

    # The child's side

    def hook_lives(self) -> bool:
        """Whether the hook's own process is still there. A host may kill that one alone."""
        return os.getppid() == self._parent

    def keep_watch(self, longest_timeout: float | None) -> None:
        """Until the answer, end with the hook, and when a function outlasts every timeout."""
        import signal
        import threading

        def watch() -> None:
            while not self._has_answered:
                if not self.hook_lives():
                    exit_now(1)
                if longest_timeout:
                    # The alarm ends the process unless this thread gets a turn to put it off.
                    signal.setitimer(signal.ITIMER_REAL, longest_timeout + 1)
                time.sleep(_TICK_SECONDS)
            signal.setitimer(signal.ITIMER_REAL, 0)

        signal.signal(signal.SIGTERM, lambda *_: exit_now(1))
        threading.Thread(target=watch, daemon=True).start()

    def send(self, run: CommandRun, call: Call | None) -> NoReturn:
        """Give the hook the answer, see any background rules out, and exit."""
        self._has_answered = True
        lingers = call is not None and not all(task.wait(0) for task in call.background)
        if lingers:
            run.stderr += "hookport: a background rule still runs; its answer is not delivered\n"
        write_all(self._pipe, json.dumps([run.exit_code, run.stdout, run.stderr]) + "\n")
        if call and lingers:
            self._detach()
            call.wait_for_background()
        if call and call.abandoned_a_rule:
            exit_now(0)
        gc.enable()  # Otherwise a file that a rule left open may be closed before it is flushed.
        sys.exit(0)

    def _detach(self) -> None:
        """Let the hook exit, and go on out of the host's reach."""
        # A process that a rule forked inherits the exit handler, but is not the one to say so.
        if not self._has_answered or self._is_detached or os.getpid() != self._own_pid:
            return
        self._is_detached = True
        sys.stdout.flush()
        sys.stderr.flush()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        if not self._deadline:
            os.setsid()
        os.close(self._pipe)
