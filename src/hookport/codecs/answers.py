"""The public functions on answers. Each takes an answer in any form that a rule may return."""

from __future__ import annotations

import json

from hookport import hosts
from hookport.codecs import command, mod
from hookport.codecs.command import CommandRun
from hookport.errors import HookportError
from hookport.protocol.decision import NOTHING, Decision, with_problem
from hookport.protocol.fit import fit
from hookport.protocol.fold import fold_in
from hookport.protocol.host import DEFAULT_DIALECT, Dialect
from hookport.protocol.table import spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from subprocess import CompletedProcess
    from typing import Any, TypeAlias

    from hookport.protocol.table import EventLike

    Answer: TypeAlias = Decision | dict[str, Any] | CommandRun | None
    Run: TypeAlias = CommandRun | CompletedProcess[Any] | dict[str, Any]

FORMS = "a Decision, a dict, a CommandRun or None"
_CLAUDE_CODE = hosts.get(hosts.DEFAULT)
# A dict with one of these keys is what a script prints. Any other is what a mod returns.
_ONLY_IN_SCRIPTS = {
    "continue",
    "hookSpecificOutput",
    "reason",
    "suppressOutput",
    "systemMessage",
    "terminalSequence",
}


def to_command_output(event: EventLike, decision: Answer) -> CommandRun:
    """What a command hook does to give this decision.

    Args:
        event: The event that is answered, or its class or name.
        decision: The answer, in any form that a rule may return.
    """
    fitted, _ = fit(_CLAUDE_CODE, "command", event, _valid(event, decision))
    return command.write(event, fitted)


def to_classic(event: EventLike, decision: Answer) -> dict[str, Any] | None:
    """What a mod returns to give this decision, or None if it says nothing this event reads.

    Args:
        event: The event that is answered, or its class or name.
        decision: The answer, in any form that a rule may return.
    """
    fitted, _ = fit(_CLAUDE_CODE, "mod", event, _valid(event, decision))
    return mod.write(event, fitted) or None


def from_command_output(event: EventLike, run: Run) -> dict[str, Any]:
    """A finished script as a mod's answer, or `{}` if it said nothing.

    Args:
        event: The event that the script was given, or its class or name.
        run: How it ended: a `CommandRun`, what `subprocess.run` returns, or a mod's
            `{"exitCode": ..., "stdout": ..., "stderr": ...}`.
    """
    return to_classic(event, read_command_output(event, run)) or {}


def read_command_output(event: EventLike, run: Run) -> Decision:
    """A finished script as a decision, whose `problems` say why any output was void.

    Args:
        event: The event that the script was given, or its class or name.
        run: How it ended, in any form that `from_command_output` takes.
    """
    reading = command.read(event, as_run(run))
    if reading.limit and spec_of(event).gates:
        reason = f"the script hit a limit: {reading.limit}"
        return reading.decision.replace(verdict="deny", reason=reason)
    return reading.decision


def from_classic(event: EventLike, answer: Mapping[str, Any] | None) -> Decision:
    """Read a mod's answer. `block` and `deny` both refuse, whatever the event.

    `problems` names unknown keys, and the field that made an answer void.

    Args:
        event: The event that was answered, or its class or name.
        answer: What the mod's handler returned.
    """
    if answer is None:
        return NOTHING
    if not hasattr(answer, "items"):
        raise HookportError(f"answer must be a dict or None, not {type(answer).__name__}")
    return mod.read(event, answer)


def fold(event: EventLike, decisions: Iterable[Answer], host: str = hosts.DEFAULT) -> Decision:
    """Combine many answers into one. The strictest verdict wins, and no context is dropped.

    Args:
        event: The event that was answered, or its class or name.
        decisions: The answers, in the order of their rules. `None` is no opinion.
        host: The agent whose way of combining is followed.
    """
    if not hasattr(decisions, "__iter__") or isinstance(decisions, str | dict):
        raise HookportError(f"decisions must be a list, not {type(decisions).__name__}")
    given = [_valid(event, each) for each in decisions if each is not None]
    return fold_in(hosts.get(host).dialect, event, given)


def losses(
    event: EventLike, decision: Answer, host: str = hosts.DEFAULT, via: str = "command"
) -> list[str]:
    """Name the verdict and the fields of a decision that would have no effect in a host.

    A verdict that becomes a stricter one is no loss.

    Args:
        event: The event that is answered, or its class or name.
        decision: The answer, in any form that a rule may return.
        host: The agent.
        via: The way in: "command", "mod" or "sdk".
    """
    _, lost = fit(hosts.get(host), via, event, _valid(event, decision))
    return lost


def read_dict(
    event: EventLike, answer: dict[str, Any], dialect: Dialect = DEFAULT_DIALECT
) -> Decision:
    """A mod's answer, or the JSON that a script prints. `problems` says what is wrong with it."""
    if answer == {"allow": False}:
        return Decision(problems='{"allow": False} does not refuse; refuse with "deny"')
    if _ONLY_IN_SCRIPTS.isdisjoint(answer) and not isinstance(answer.get("decision"), str):
        return mod.read(event, answer)

    from hookport.codecs.schemas import CLASSIC, TOP_LEVEL

    try:
        printed = json.dumps(answer, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        return Decision(problems=f"it is not JSON: {error}")
    decision = command.read(event, CommandRun(0, printed), dialect).decision
    # The host would pass over these keys, one of which may have been meant to refuse.
    misplaced = [key for key in answer if key in CLASSIC and key not in TOP_LEVEL]
    problems = [f"{key!r} has no effect at the top level of a script's JSON" for key in misplaced]
    return decision.replace(problems=[*decision.problems, *problems])


def _valid(event: EventLike, answer: Answer) -> Decision:
    if isinstance(answer, Decision):
        return answer
    if answer is None:
        return NOTHING
    if isinstance(answer, CommandRun):
        return _valid_run(event, answer)
    if not isinstance(answer, dict):
        raise HookportError(f"decision must be {FORMS}, not {type(answer).__name__}")
    decision = read_dict(event, answer)
    if decision.problems:
        raise HookportError(f"decision is a bad dict: {decision.problems[0]}")
    return decision


def _valid_run(event: EventLike, run: CommandRun) -> Decision:
    """As from a rule: a failed run warns the user, and output that would be void is a mistake."""
    decision = read_command_output(event, run)
    if not decision.problems:
        return decision
    cause = "; ".join(decision.problems)
    if run.exit_code in (0, 2) and decision.may_proceed:
        raise HookportError(f"decision is a run that the host would not accept: {cause}")
    return with_problem(decision.replace(problems=()), cause)


def as_run(run: Any) -> CommandRun:
    """A run in any form that `from_command_output` takes, checked and with its output as text."""
    stdout: Any
    stderr: Any
    if isinstance(run, CommandRun):
        exit_code, stdout, stderr = run.exit_code, run.stdout, run.stderr
    elif hasattr(run, "returncode"):
        exit_code, stdout, stderr = run.returncode, run.stdout, run.stderr
    elif isinstance(run, dict) and "exitCode" in run:
        exit_code, stdout, stderr = run["exitCode"], run.get("stdout"), run.get("stderr")
    else:
        forms = "a CommandRun, a CompletedProcess or a dict with exitCode, stdout and stderr"
        given = f"a dict with {list(run)}" if isinstance(run, dict) else type(run).__name__
        raise HookportError(f"run must be {forms}, not {given}")
    if exit_code is not None and type(exit_code) is not int:
        raise HookportError(f"run's exit code must be a whole number or None, not {exit_code!r}")
    for name, text in (("stdout", stdout), ("stderr", stderr)):
        if not isinstance(text, str | bytes | bytearray | None):
            raise HookportError(f"run's {name} must be text, not {type(text).__name__}")
    return command.finished(exit_code, stdout or "", stderr or "")
