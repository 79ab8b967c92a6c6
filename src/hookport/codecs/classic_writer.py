"""A decision as a mod's answer."""

from __future__ import annotations

from hookport.codecs.shapes import exit_reason, last_line, to_behavior, to_wire
from hookport.protocol.decision import Decision
from hookport.protocol.fit import fit_to_event, refuses_call
from hookport.protocol.table import EventLike, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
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
