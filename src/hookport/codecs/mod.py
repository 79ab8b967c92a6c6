"""A mod's format: a decision as the answer that a handler returns, and back."""

from __future__ import annotations

from hookport.codecs.command import (
    CommandRun,
    exit_reason,
    from_behavior,
    from_wire,
    last_line,
    read_command_output,
    to_behavior,
    to_wire,
)
from hookport.protocol.decision import NOTHING, Decision
from hookport.protocol.fit import fit_to_event, refuses_call
from hookport.protocol.fold import fold_in
from hookport.protocol.host import DEFAULT_DIALECT
from hookport.protocol.table import EventLike, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from subprocess import CompletedProcess
    from typing import Any


def to_classic(event: EventLike, decision: Decision) -> dict[str, Any] | None:
    """What a mod returns to give this decision, or None if it says nothing this event reads.

    Args:
        event: The event that is answered, or its class or name.
        decision: The answer.
    """
    spec = spec_of(event)
    fields = fit_to_event(spec, event, decision)
    for name in spec.not_in_mods:
        fields.pop(name, None)
    verdict, reason = fields["verdict"], fields.get("reason", "")
    answer: dict[str, Any] = {}
    if spec.name == "PreToolUse":  # This answer has a shape of its own, and no way to halt.
        if verdict == "allow":
            answer["allow"] = True
        elif verdict:
            answer["ask" if verdict == "ask" else "deny"] = reason
        return (answer | to_wire(fields)) or None
    refuses = refuses_call(spec, decision)
    if spec.style == "behavior":
        if behavior := to_behavior(fields, refuses):
            answer["decision"] = behavior
    elif spec.style == "exit":
        if verdict:
            answer["block"] = exit_reason(reason)
        elif path := last_line(fields.get("worktree_path", "")):
            answer["worktreePath"] = path
    else:
        if verdict == "deny":
            answer["block"] = reason
        elif verdict:
            answer["permissionDecision"] = verdict
            if reason:
                answer["permissionDecisionReason"] = reason
        answer |= to_wire(fields)
    if "halt" in fields and not (spec.style == "behavior" and refuses):
        answer["preventContinuation"] = True
        if "halt_reason" in fields:
            answer["stopReason"] = fields["halt_reason"]
    return answer or None


def from_classic(event: EventLike, answer: Mapping[str, Any] | None) -> Decision:
    """Read a mod's answer. `block` and `deny` both refuse, whatever the event.

    `problems` names unknown keys, and the field that made an answer void.

    Args:
        event: The event that was answered, or its class or name.
        answer: What the mod's handler returned.
    """
    from hookport.codecs.schemas import CLASSIC, classic_answer, first_error

    if answer is None:
        return NOTHING
    known = {key: value for key, value in answer.items() if key in CLASSIC}
    if error := first_error(known, classic_answer()):
        return Decision(problems=f"invalid answer: {error}")
    fields = from_wire(known)
    fields["problems"] = [f"unknown field {key!r}" for key in answer if key not in CLASSIC]
    if known.get("preventContinuation"):
        fields |= {"halt": True, "halt_reason": known.get("stopReason")}
    parts = [Decision(**fields)]
    if known.get("allow"):
        parts.append(Decision(verdict="allow"))
    for key, verdict in (("ask", "ask"), ("deny", "deny"), ("block", "deny")):
        if key in known:
            parts.append(Decision(verdict=verdict, reason=known[key]))  # type: ignore[arg-type]
    if "permissionDecision" in known:
        reason = known.get("permissionDecisionReason")
        parts.append(Decision(verdict=known["permissionDecision"], reason=reason))
    if "decision" in known:
        behavior = from_behavior(known["decision"])
        if spec_of(event).style != "behavior" and behavior["verdict"] == "allow":
            behavior = {"problems": "`decision` is only for PermissionRequest"}
        parts.append(Decision(**behavior))
    return fold_in(DEFAULT_DIALECT, event, parts)


def from_command_output(
    event: EventLike, run: CommandRun | CompletedProcess[Any]
) -> dict[str, Any]:
    """A finished script as a mod's answer, or `{}` if it said nothing.

    Args:
        event: The event that the script was given, or its class or name.
        run: How it ended, as a `CommandRun` or as `subprocess.run` returns it.
    """
    return to_classic(event, read_command_output(event, run)) or {}
