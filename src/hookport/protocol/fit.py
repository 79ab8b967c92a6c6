"""Fit a decision to an event. Both writers start here, so they cannot disagree."""

from __future__ import annotations

from hookport.protocol.events import ToolEvent
from hookport.protocol.table import EventSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hookport.protocol.decision import Decision
    from hookport.protocol.table import EventLike

NO_REASON = "Blocked by hook"
_MOOT_WHEN_REFUSED = frozenset(
    (
        "updated_input",
        "updated_permissions",
        "worktree_path",
        "compact_instructions",
        "action",
        "content",
    )
)


def fit_to_event(spec: EventSpec, event: EventLike, decision: Decision) -> dict[str, Any]:
    """The decision's fields that an answer to this event carries, never weakened."""
    given = decision.__dict__
    said = {name: given[name] for name in given if name in spec.accepted}
    verdict = decision.verdict
    if verdict is not None and verdict not in spec.accepted:
        verdict = None if verdict == "allow" else "deny"
    if verdict != "deny" and (refusal := _implied_refusal(spec, event, decision)):
        verdict, said["reason"] = "deny", refusal
    if "halt" in said and decision.halt_reason:
        said["halt_reason"] = decision.halt_reason
    said["verdict"] = verdict
    if verdict is None:
        said.pop("reason", None)
    if verdict in ("deny", "defer"):
        if "reason" not in said and spec.style != "behavior":
            said["reason"] = NO_REASON
        if not _MOOT_WHEN_REFUSED.isdisjoint(said):
            for moot in _MOOT_WHEN_REFUSED:
                said.pop(moot, None)
    else:
        said.pop("suppress_original_prompt", None)
    if "updated_output" in said:
        said.pop("updated_mcp_output", None)
    return said


def refuses_call(spec: EventSpec, decision: Decision) -> bool:
    """Whether a halt also refuses the call that the event is holding."""
    return decision.halt and spec.holds_call and not decision.halt_after_call


def _implied_refusal(spec: EventSpec, event: EventLike, decision: Decision) -> str | None:
    if refuses_call(spec, decision):
        return decision.halt_reason or NO_REASON
    rewrite = decision.updated_input
    if rewrite is None or not spec.holds_call or "updated_input" in spec.effects:
        return None
    # The rule did not accept the call as it stands, and nothing else can be run in its place.
    if isinstance(event, ToolEvent) and rewrite == event.raw.get("tool_input"):
        return None
    return f"a hook rewrote the command, which {spec.name} does not allow"
