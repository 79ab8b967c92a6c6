"""A decision as a mod's answer."""

from __future__ import annotations

from typing import Any

from hookport.codecs.shapes import exit_reason, last_line, to_behavior, to_wire
from hookport.protocol.decision import Decision
from hookport.protocol.fit import fit_to_event, refuses_call
from hookport.protocol.table import EventLike, spec_of


def to_classic(event: EventLike, decision: Decision) -> dict[str, Any] | None:
    """What a mod returns to give this decision, or None if it says nothing this event reads."""
    spec = spec_of(event)
    fields = fit_to_event(spec, event, decision)
    for name in spec.not_in_mods:
        fields.pop(name, None)
    verdict, reason = fields["verdict"], fields.get("reason", "")
    answer: dict[str, Any] = {}
    if spec.name == "PreToolUse":  # the one answer with a shape of its own, and no way to halt
        if verdict:
            key = "deny" if verdict == "defer" else verdict
            answer[key] = True if verdict == "allow" else reason
        return answer | to_wire(fields) or None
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
            answer |= {"permissionDecisionReason": reason} if reason else {}
        answer |= to_wire(fields)
    if "halt" in fields and not (spec.style == "behavior" and refuses):
        answer["preventContinuation"] = True
        answer |= {"stopReason": fields["halt_reason"]} if "halt_reason" in fields else {}
    return answer or None
