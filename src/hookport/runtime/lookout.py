"""Answer for a command hook that is killed, where the host would let the action go ahead.

The hook carries on in a forked child, which hands its answer to the process that the host started.
That one runs none of the policy's code, so no crash in a library takes it down.
"""

from __future__ import annotations

import _thread
import marshal
import os
import sys

from hookport.codecs.command_writer import CommandRun
from hookport.runtime.streams import keep_from_forks

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable

    Write = Callable[[CommandRun], int]
else:
    import _signal as signal  # `signal` only adds enums to this, at 2% of a call.


def continue_in_child(write: Write, if_ended: Callable[[str], CommandRun]) -> Write:
    """Return only in a child, with the function that it is to use in place of `write`.

    A process that cannot be forked gets `write` back, and carries on by itself.

    Args:
        write: Gives the host an answer, and returns the exit code.
        if_ended: The answer for a child that gave none. It is told how the child ended.
    """
    if _has_threads():
        return write
    from_child, to_parent = os.pipe()
    sys.stdout.flush()  # Otherwise both processes would print what is buffered.
    child = os.fork()
    if child == 0:
        os.close(from_child)
        keep_from_forks(to_parent)
        return lambda run: _hand_over(to_parent, run)

    os.close(to_parent)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: os.kill(child, received))
    with open(from_child, "rb") as pipe:
        answer = pipe.read()
    try:
        run = CommandRun(*marshal.loads(answer))
    except EOFError:
        os._exit(write(if_ended(_wait_for(child))))
    code = write(run)
    _wait_for(child)  # The policy's exit handlers are still to run.
    os._exit(code)


def _has_threads() -> bool:
    """A child lacks its parent's threads, and a library that started some could wait for ever."""
    if sys.platform == "linux" and os.path.isdir("/proc/self/task"):
        return len(os.listdir("/proc/self/task")) > 1
    return _thread._count() > 0


def _hand_over(to_parent: int, run: CommandRun) -> int:
    with open(to_parent, "wb") as pipe:
        marshal.dump((run.exit_code, run.stdout, run.stderr), pipe)
    return 0


def _wait_for(child: int) -> str:
    """How the child ended."""
    try:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except ChildProcessError:  # Whoever started the hook had it ignore SIGCHLD.
        return "ended"
    return f"was killed by signal {-code}" if code < 0 else f"ended with exit code {code}"
