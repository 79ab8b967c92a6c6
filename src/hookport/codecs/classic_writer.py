"""A decision as a mod's answer."""

from __future__ import annotations

from typing import Any

from hookport.codecs.shapes import exit_reason, last_line, to_behavior, to_wire
from hookport.protocol.decision import Decision
from hookport.protocol.settle import refuses_call, settle
from hookport.protocol.table import EventLike, row_of


def to_classic(event: EventLike, decision: Decision) -> dict[str, Any] | None:
    """What a mod returns to give this decision, or None if it says nothing this event reads."""
    row = row_of(event)
    said = settle(row, event, decision)
    for name in row.not_in_mods:
        said.pop(name, None)
    verdict, reason = said["verdict"], said.get("reason", "")
    answer: dict[str, Any] = {}
    if row.name == "PreToolUse":  # the one answer with a shape of its own, and no way to halt
        if verdict:
            key = "deny" if verdict == "defer" else verdict
            answer[key] = True if verdict == "allow" else reason
        return answer | to_wire(said) or None
    refuses = refuses_call(row, decision)
    if row.style == "behavior":
        if behavior := to_behavior(said, refuses):
            answer["decision"] = behavior
    elif row.style == "exit":
        if verdict:
            answer["block"] = exit_reason(reason)
        elif path := last_line(said.get("worktree_path", "")):
            answer["worktreePath"] = path
    else:
        if verdict == "deny":
            answer["block"] = reason
        elif verdict:
            answer["permissionDecision"] = verdict
            answer |= {"permissionDecisionReason": reason} if reason else {}
        answer |= to_wire(said)
    if "halt" in said and not (row.style == "behavior" and refuses):
        answer["preventContinuation"] = True
        answer |= {"stopReason": said["halt_reason"]} if "halt_reason" in said else {}
    return answer or None
