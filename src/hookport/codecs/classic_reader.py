"""A mod's answer as a decision."""

from __future__ import annotations

from hookport.codecs.shapes import from_behavior, from_wire
from hookport.protocol.decision import NOTHING, Decision
from hookport.protocol.dialects import DEFAULT_DIALECT
from hookport.protocol.fold import fold_in
from hookport.protocol.table import EventLike, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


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
