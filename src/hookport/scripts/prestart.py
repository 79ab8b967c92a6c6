"""Scripts that are started ahead of their events.

A spare is such a script, waiting at its read of stdin. Its answer counts only if it is as good as
that of a script started now, or "cold": it must be young, have the same launch and unchanged files,
and really have waited. In any doubt the script runs cold.
"""

from __future__ import annotations

import fcntl
import os
import signal
import socket
import subprocess
import sys
import termios
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from hookport.errors import LimitError
from hookport.process import Launch, Process, start
from hookport.scripts.inputs import ScriptInputs

# The next spare starts this long after an answer, so that it does not take the processor from
# the event's other scripts, or from the host as it acts on the answer.
REFILL_SECONDS = 0.1
# Nothing shows all that a script read before its event, so this bounds how old that can be.
OLDEST_SECONDS = 30.0
# People and models often pause for longer, so an old spare is replaced, until the script has had no
# event for this long. A session that is left open must not start scripts all night.
IDLE_SECONDS = 600.0
# The user is told when one file has made this many spares in a row stale.
_STALE_IN_A_ROW = 5
# `timeout` exits with 124, and a shell reports a signal as 128 more than its number.
_TIMED_OUT = {124, 128 + signal.SIGALRM, 128 + signal.SIGKILL, 128 + signal.SIGTERM}

# If this process is killed, its sockets close, and a spare would read an empty event and act on
# it. So a small shell, started first, holds both ends of the spare's input open. It reads the
# spare's id and waits. A second line dismisses it, and the end of its input makes it kill the
# spare's group. Where there is a /proc, it also kills any process outside the group that has the
# spare's input, as `timeout` does. All are stopped first, so that none sees another one end.
_WATCHDOG = """
trap '' HUP INT TERM
exec 3>&2 2>/dev/null
read -r leaders && read -r dismissed && exit
for process in /proc/[0-9]*; do
    [ "$process/fd/0" -ef /proc/self/fd/3 ] && leaders="$leaders ${process#/proc/}"
done
for signal in STOP KILL; do
    for leader in $leaders; do
        kill -s "$signal" -- "-$leader" "$leader"
    done
done
"""

_spares: weakref.WeakSet[Spare] = weakref.WeakSet()


class Spare(Process):
    """A process that waits for its event, and knows what it was started with."""

    def __init__(self, launch: Launch, inputs: ScriptInputs) -> None:
        self.inputs = inputs
        self._circumstances = _circumstances(launch)
        self._started_at = time.time()  # Unlike a timer, this clock counts a laptop's sleep.
        self._event_bytes = 0
        self._unread_bytes = 0
        super().__init__(launch)

    def _start(
        self, launch: Launch, stdin: int, stdout: int, stderr: int
    ) -> subprocess.Popen[bytes]:
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=self._stdin.fileno(),
            stderr=stdin,
            cwd="/",
            env={},
            start_new_session=True,
        )
        assert self._watchdog.stdin
        self._lifeline = self._watchdog.stdin
        _spares.add(self)
        try:
            child = start(launch, stdin, stdout, stderr)
            self._lifeline.write(b"%d\n" % child.pid)
            # The script's end of the socket shows afterwards whether it read anything.
            self._their_stdin = socket.socket(fileno=os.dup(stdin))
        except BaseException:
            self._lifeline.close()
            self._watchdog.wait()
            raise
        return child

    def can_stand_in_for(self, launch: Launch) -> bool:
        """Whether it is young enough, and has that launch's arguments, folder and environment."""
        is_young = abs(time.time() - self._started_at) < OLDEST_SECONDS
        return is_young and _circumstances(launch) == self._circumstances

    def did_not_wait(self) -> str | None:
        """What the script did instead of waiting for its event, if anything."""
        self._exchange(seconds=0)
        if self._child.poll() is not None:
            return "exited"
        return "printed" if self.stdout or self.stderr else None

    def send(self, stdin: bytes) -> None:
        """Give the spare its event."""
        self._event_bytes = len(stdin)
        super().send(stdin)

    @property
    def ignored_its_event(self) -> bool:
        """Once closed: whether it read nothing, so that its answer is older than the event."""
        return self._unread_bytes == self._event_bytes

    def close(self) -> None:
        """Close the streams, noting how much was not read, and let the watchdog go."""
        if self._their_stdin.fileno() >= 0:
            self._unread_bytes = len(self._unsent) + _bytes_waiting(self._their_stdin)
            self._their_stdin.close()
        super().close()
        try:
            self._lifeline.write(b"\n")
        except (OSError, ValueError):
            pass  # The watchdog has gone already.
        self._lifeline.close()
        threading.Thread(target=self._watchdog.wait, daemon=True).start()

    def kill(self) -> None:
        """End a spare that will get no event, before its input closes, and wait for that."""
        self._lifeline.close()
        self._watchdog.wait()
        self._signal(signal.SIGKILL)  # in case something else ended the watchdog
        self._child.wait()
        self._their_stdin.close()
        super().close()


class SpareKeeper:
    """Keeps at most one spare of one script. Safe from any thread.

    `watch` has the paths and glob patterns that the script's author says it reads.
    """

    def __init__(self, watch: Sequence[str]) -> None:
        self.answers = 0
        self._watch = watch
        # The garbage collector may call `discard` on a thread that holds the lock already.
        self._lock = threading.RLock()
        self._spare: Spare | None = None
        # With no spare, the timer starts one. With one, it replaces that when it is too old.
        self._timer: threading.Timer | None = None
        self._last_answer_at = 0.0
        self._unfit: ScriptInputs | None = None  # the version of the script that gets no spares
        self._is_past_a_limit = False
        self._stale_because: deque[str | None] = deque(maxlen=_STALE_IN_A_ROW)
        self._problem: str | None = None
        self._told: set[str] = set()
        _keepers.add(self)

    def hand_over(self, launch: Launch, stdin: bytes) -> Spare | None:
        """Give the event to the spare, if there is one as good as a script started now."""
        spare = self._take_spare()
        if spare and self._give_event(spare, launch, stdin):
            return spare
        if spare:
            spare.kill()
        return None

    def _take_spare(self) -> Spare | None:
        """Let go of the spare, if there is one, and call off what the timer was to do."""
        with self._lock:
            spare, self._spare = self._spare, None
            self._stop_timer()
        return spare

    def _give_event(self, spare: Spare, launch: Launch, stdin: bytes) -> bool:
        try:
            is_ready = self._has_waited(spare) and spare.can_stand_in_for(launch)
            if is_ready and not self._has_stale_files(spare):
                spare.send(stdin)
                return True
        except (LimitError, OSError):
            pass  # The cold start that follows reports the cause, if it still holds.
        return False

    def _has_waited(self, spare: Spare) -> bool:
        """Whether the spare is still waiting. If it is not, the user will be told."""
        instead = spare.did_not_wait()
        if instead:
            self._reject(spare, f"{instead} before its event came")
        return instead is None

    def _has_stale_files(self, spare: Spare) -> bool:
        changed = spare.inputs.files.changed()
        self._stale_because.append(changed)
        if changed and self._stale_because.count(changed) == _STALE_IN_A_ROW:
            self._note(f"keeps starting cold, because {changed} changes while it waits")
        return changed is not None

    def accept(self, spare: Spare) -> bool:
        """Whether the answer of a spare that has ended counts."""
        if spare.ignored_its_event:
            self._reject(spare, "ended without reading its event")
            return False
        if spare.exit_code in _TIMED_OUT or spare.exit_code == -signal.SIGALRM:
            self._reject(spare, "was ended, perhaps by a timer that began before its event")
            return False
        self.answers += 1
        return True

    def _reject(self, spare: Spare, why: str) -> None:
        """Start no more spares of this version of the script, since each is an extra run."""
        if spare.exit_code in (-signal.SIGKILL, -signal.SIGTERM):
            self._note("was killed while it waited for its event, and was started again")
        else:
            self._unfit = spare.inputs
            self._note(f"{why}, so it is not started ahead until it is edited")

    def take_problem(self) -> str | None:
        """Why the script runs cold, if the user has not been told yet."""
        with self._lock:
            problem, self._problem = self._problem, None
        return problem

    def refill_soon(self, launch: Launch) -> None:
        """Have a spare started in a moment, unless another event comes first."""
        with self._lock:
            self._last_answer_at = time.time()
            if self._spare is None:
                self._set_timer(REFILL_SECONDS, lambda: self._start(launch))

    def _set_timer(self, seconds: float, work: Callable[[], None]) -> None:
        """Have the work done later, under the lock, in place of any other."""

        def work_unless_called_off() -> None:
            with self._lock:
                if self._timer is timer:
                    self._timer = None
                    work()

        self._stop_timer()
        timer = self._timer = threading.Timer(seconds, work_unless_called_off)
        timer.daemon = True
        timer.start()

    def _stop_timer(self) -> None:
        timer, self._timer = self._timer, None
        if timer:
            timer.cancel()

    def start(self, launch: Launch, seconds: float) -> None:
        """Start a spare in place of any other, and give it that long to reach its read."""
        with self._lock:
            self.discard()
            self._start(launch)
            if self._spare:
                time.sleep(seconds)

    def _start(self, launch: Launch) -> None:
        if self._is_past_a_limit:
            return  # Going through its files again would slow every event.
        try:
            if self._unfit and not self._unfit.scripts.changed():
                return
            self._unfit = None
            inputs = ScriptInputs(launch, self._watch)
            # In `cat | timeout 5 ./check.sh || true`, the check can end while `cat` goes on
            # waiting. The script then looks ready, but its event would reach nobody.
            if inputs.may_have_a_pipe():
                self._note("is not started ahead: its shell code has a `|`, which may be a pipe")
                return
            self._spare = Spare(launch, inputs)
            self._set_timer(OLDEST_SECONDS, lambda: self._replace(launch))
        except (LimitError, OSError, ValueError) as error:
            self._is_past_a_limit = isinstance(error, LimitError)
            self._note(f"cannot be started ahead: {error}")

    def _replace(self, launch: Launch) -> None:
        """End a spare that is too old, and start another unless the script has gone idle."""
        if spare := self._take_spare():
            with suppress(LimitError, OSError):
                self._has_waited(spare)
            spare.kill()
        is_in_use = time.time() - self._last_answer_at < IDLE_SECONDS
        if is_in_use and os.path.isdir(launch.cwd or "."):
            self._start(launch)

    def discard(self) -> None:
        """End the spare, and call off one that is about to start."""
        if spare := self._take_spare():
            spare.kill()

    def _note(self, problem: str) -> None:
        if problem not in self._told:
            self._told.add(problem)
            self._problem = problem


_keepers: weakref.WeakSet[SpareKeeper] = weakref.WeakSet()


def _circumstances(launch: Launch) -> tuple[object, ...]:
    # The inode tells a folder from a new one of the same name.
    folder = os.stat(launch.cwd or ".")
    return launch.argv, launch.cwd, folder.st_ino, launch.environment()


def _bytes_waiting(stream: socket.socket) -> int:
    count = fcntl.ioctl(stream, termios.FIONREAD, bytes(4))
    return int.from_bytes(count, sys.byteorder)


def _forget_spares() -> None:
    """In a forked child: the spares are the parent's, and must end when the parent does."""
    for spare in _spares:
        spare._lifeline.close()
    for keeper in _keepers:
        keeper._spare = None
        keeper._timer = None
        keeper._lock = threading.RLock()


os.register_at_fork(after_in_child=_forget_spares)
