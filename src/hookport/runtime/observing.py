"""Run a function that only observes in a process of its own, so that it can change nothing.

In the process that answers the host, a crash or a runaway regular expression would take the
answer with it, and a change of folder would reach the rules that are in force.
"""

from __future__ import annotations

import io
import marshal
import os
import signal
import stat
import sys
import time
import warnings
from contextlib import suppress

from hookport.limits import LOG_TEXT_CHARACTERS
from hookport.policy.failure import failure
from hookport.policy.function import FunctionRule
from hookport.policy.recording import keep_printed
from hookport.policy.threads import Task
from hookport.runtime.supervisor import decision_from, fields_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from hookport.policy.call import Call
    from hookport.policy.rule import Rule
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event

_SLACK_SECONDS = 0.25  # This lets the rule's own timeout, which keeps what it printed, come first.
_IMPORT_SECONDS = 0.5

# Python warns that a child may find a lock taken. Such a child only runs into its time limit.
warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning, __name__)


def answer_apart(rule: Rule, event: Event, call: Call) -> Decision | None:
    """The answer of a rule that observes. A script is a process of its own already."""
    if not isinstance(rule, FunctionRule):
        return rule.answer(event, call)
    assert rule.timeout is not None
    seconds = rule.timeout + _SLACK_SECONDS
    listen, tell = os.pipe()
    child = _fork_between_imports()
    if child == 0:
        _work(rule, event, call, tell, seconds + _SLACK_SECONDS)
    os.close(tell)

    def kill() -> None:
        for send in (os.kill, os.killpg):  # It may not have made its group yet.
            with suppress(OSError):
                send(child, signal.SIGKILL)

    call.on_cancel.append(kill)
    reading = Task(lambda: _read_report(listen))
    has_ended = reading.wait(seconds)
    call.on_cancel.remove(kill)
    kill()
    with suppress(ChildProcessError):
        os.waitpid(child, 0)
    if has_ended and (report := reading.result()):
        fields, printed = report
        keep_printed(printed)
        return decision_from(fields)
    cause = "ended the process (SystemExit)"
    if call.cancelled or not has_ended:
        cause = "gave no answer in time (TimeoutError)"
    return failure(False, f"rule {rule.name} at {rule.place} {cause}")


def _fork_between_imports() -> int:
    """A module that another thread is importing would stay locked in the child for ever."""
    being_imported = sys.modules["_frozen_importlib"]._module_locks
    deadline = time.monotonic() + _IMPORT_SECONDS
    while being_imported and time.monotonic() < deadline:
        time.sleep(0.001)
    return os.fork()


def _read_report(descriptor: int) -> Any:
    with open(descriptor, "rb") as pipe, suppress(EOFError):
        return marshal.load(pipe)
    return None


def _work(rule: Rule, event: Event, call: Call, tell: int, seconds: float) -> NoReturn:
    """The child's side. The alarm ends it even if its parent is gone."""
    try:
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # The parent's handler ends its scripts.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        _let_go_of_pipes(keep=tell)
        printed = sys.stdout = sys.stderr = io.TextIOWrapper(
            io.BytesIO(), "utf-8", "backslashreplace", write_through=True
        )
        decision = rule.answer(event, call)
        text = printed.buffer.getvalue().decode(errors="replace")[: LOG_TEXT_CHARACTERS + 1]
        with open(tell, "wb") as pipe:
            marshal.dump((fields_of(decision), text), pipe)
    finally:
        os._exit(0)


def _let_go_of_pipes(keep: int) -> None:
    """A script in force would never see the end of its stdin while the child had a copy of that."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):  # The listing's own descriptor is closed by now.
            mode = os.fstat(descriptor).st_mode
            if descriptor != keep and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)):
                os.dup2(nowhere, descriptor, inheritable=descriptor <= 2)
