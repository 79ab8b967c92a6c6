"""Answer from a forked child, when a command hook has rules that wait.

Only another process can stop a rule that never lets go of the interpreter, as a runaway regular
expression does. And the hook can exit while the child sees its background scripts to their end.
"""

from __future__ import annotations

import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence

from hookport.policy.call import Call
from hookport.policy.failure import failure
from hookport.policy.function import FunctionRule
from hookport.policy.rule import Rule
from hookport.protocol.decision import Decision
from hookport.runtime.streams import exit_now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_BEAT_SECONDS = 0.1
_SLACK_SECONDS = 1.0
_EXIT_SECONDS = 2.0
_BEAT, _LINGERING = b".", b"&"  # a digit says that the answer is written, with that exit code


def supervise(
    answer: Callable[[], int], call: Call, rules: Sequence[Rule], reply: Callable[[Decision], int]
) -> NoReturn:
    """`answer` writes the answer and returns the exit code. `reply` does so for a failure."""
    if threading.active_count() > 1:
        leave(answer(), call)  # the policy's own threads would not survive a fork
    timed = [rule for rule in rules if isinstance(rule, FunctionRule) and rule.timeout]
    listen, tell = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(listen)
        _work(answer, call, tell)
    os.close(tell)
    longest = max(timed, key=lambda rule: rule.timeout or 0, default=None)
    patience = (longest.timeout or 0) + _SLACK_SECONDS if longest else None
    heard, silent = b"", False
    while _LINGERING not in heard:
        silent = not select.select([listen], [], [], patience)[0]
        if silent or not (news := os.read(listen, 4096)):
            break
        heard += news.replace(_BEAT, b"")
    if silent:
        os.kill(child, signal.SIGKILL)
    if heard:
        os._exit(int(heard[:1]))
    suspect = longest or rules[0]
    what = "gave no answer in time (TimeoutError)" if silent else "ended the process (SystemExit)"
    which = "a rule, probably " * (len(rules) > 1) + f"rule {suspect.name} at {suspect.place}"
    os._exit(reply(failure(suspect.spec.gates and _could_refuse(rules), f"{which} {what}")))


def _could_refuse(rules: Sequence[Rule]) -> bool:
    """The other rules' answers were lost with the child, so only a lone rule can opt out."""
    return len(rules) > 1 or rules[0].blocks_on_failure


def _work(answer: Callable[[], int], call: Call, tell: int) -> NoReturn:
    answered = False

    def beat() -> None:
        try:
            while not answered:
                time.sleep(_BEAT_SECONDS)
                os.write(tell, _BEAT)
        except OSError:
            if not answered:  # the host has killed the hook
                exit_now(1)

    signal.signal(signal.SIGTERM, lambda *_: exit_now(1))
    threading.Thread(target=beat, daemon=True).start()
    code = answer()
    answered = True
    os.write(tell, str(code).encode())
    if not all(task.wait(0) for task in call.background):
        os.write(
            2, b"hookport: a background script is still running; its answer is not delivered\n"
        )
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        os.setsid()
        os.write(tell, _LINGERING)
    leave(code, call)


def leave(code: int, call: Call) -> NoReturn:
    """Exit as Python does, but not later than the host would wait: a timeout voids the answer."""
    call.wait_for_background()
    if call.abandoned_a_rule:
        exit_now(code)
    limit = threading.Timer(_EXIT_SECONDS, exit_now, [code])
    limit.daemon = True
    limit.start()
    sys.exit(code)
