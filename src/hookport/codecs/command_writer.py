"""A decision as a command hook's exit code and output."""

from __future__ import annotations

import json

from hookport.codecs.shapes import exit_reason, last_line, to_behavior, to_wire, trim
from hookport.protocol.fit import fit_to_event, refuses_call
from hookport.protocol.table import EventSpec, name_of, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hookport.protocol.decision import Decision
    from hookport.protocol.table import EventLike

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode
_TOP_LEVEL_KEYS = {
    "halt_reason": "stopReason",
    "user_message": "systemMessage",
    "suppress_output": "suppressOutput",
    "terminal_sequence": "terminalSequence",
}


class CommandRun:
    """How a script ended.

    Attributes:
        exit_code: Its exit code, or None if a signal killed it.
        stdout: What it printed there.
        stderr: What it printed there.
    """

    __slots__ = __match_args__ = ("exit_code", "stdout", "stderr")

    def __init__(self, exit_code: int | None = 0, stdout: str = "", stderr: str = "") -> None:
        self.exit_code = exit_code
        self.stdout = stdout
        self.stderr = stderr

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CommandRun):
            return False
        return all(getattr(self, name) == getattr(other, name) for name in self.__slots__)

    def __repr__(self) -> str:
        return f"CommandRun({self.exit_code!r}, {self.stdout!r}, {self.stderr!r})"


def to_command_output(event: EventLike, decision: Decision) -> CommandRun:
    """What a command hook does to give this decision.

    Args:
        event: The event that is answered, or its class or name.
        decision: The answer.
    """
    spec = spec_of(event)
    fields = fit_to_event(spec, event, decision)
    if spec.style == "exit":
        if fields["verdict"]:
            return CommandRun(2, "", exit_reason(fields["reason"]) + "\n")
        path = last_line(fields.get("worktree_path", ""))
        return CommandRun(0, path + "\n" if path else "")
    if "compact_instructions" in fields:
        text = fields["compact_instructions"]
        reads_as_json = trim(text).startswith("{")
        return CommandRun(0, f"Instructions: {text}\n" if reads_as_json else text + "\n")
    answer = json_answer(spec, name_of(event), fields, refuses_call(spec, decision))
    return CommandRun(0, _encode(answer) + "\n" if answer else "")


def json_answer(
    spec: EventSpec, name: str, fields: dict[str, Any], refuses: bool
) -> dict[str, Any]:
    """The JSON object for fitted fields, which the Agent SDK takes too."""
    answer = {key: fields[field] for field, key in _TOP_LEVEL_KEYS.items() if field in fields}
    own = to_wire(fields)
    verdict = fields["verdict"]
    if "halt" in fields:
        answer["continue"] = False
    if "context" in fields:
        own["additionalContext"] = "\n".join(fields["context"])
    if spec.style == "behavior":
        behavior = to_behavior(fields, refuses)
        own = {"decision": behavior} if behavior else {}
        if refuses:  # The `interrupt` in the decision already ends the turn.
            del answer["continue"]
            answer.pop("stopReason", None)
    elif verdict and spec.style == "permission":
        own["permissionDecision"] = verdict
        if "reason" in fields:
            own["permissionDecisionReason"] = fields["reason"]
    elif verdict:
        answer["decision"] = "block"
        answer["reason"] = fields["reason"]
    if own:
        answer["hookSpecificOutput"] = {"hookEventName": name, **own}
    return answer
