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
    decision = with_whole_input(event, decision)
    given = vars(decision)
    fields = {name: given[name] for name in given if name in spec.accepted}
    verdict = decision.verdict
    if verdict is not None and verdict not in spec.accepted:
        verdict = None if verdict == "allow" else "deny"
    if verdict != "deny" and (refusal := _implied_refusal(spec, event, decision)):
        verdict, fields["reason"] = "deny", refusal
    if "halt" in fields and decision.halt_reason:
        fields["halt_reason"] = decision.halt_reason
    fields["verdict"] = verdict
    if verdict is None:
        fields.pop("reason", None)
    if verdict in ("deny", "defer"):
        if "reason" not in fields and spec.style != "behavior":
            fields["reason"] = NO_REASON
        if not _MOOT_WHEN_REFUSED.isdisjoint(fields):
            for moot in _MOOT_WHEN_REFUSED:
                fields.pop(moot, None)
    else:
        fields.pop("suppress_original_prompt", None)
    if "updated_output" in fields:
        fields.pop("updated_mcp_output", None)
    return fields


def with_whole_input(event: EventLike, decision: Decision) -> Decision:
    """The decision with a `rewrite` applied to the call, since hosts take only a whole input."""
    changes = decision.changed_arguments
    if changes is None:
        return decision
    whole = arguments_of(event) if decision.updated_input is None else decision.updated_input
    if whole is None:
        return decision
    return decision.replace(updated_input=whole | changes, changed_arguments=None)


def arguments_of(event: EventLike) -> dict[str, Any] | None:
    """The arguments of the event's call, or None if there is none, or only an event's name."""
    arguments = event.raw.get("tool_input") if isinstance(event, ToolEvent) else None
    return arguments if isinstance(arguments, dict) else None


def refuses_call(spec: EventSpec, decision: Decision) -> bool:
    """Whether a halt also refuses the call that the event is holding."""
    return decision.halt and spec.holds_call and not decision.halt_after_call


def _implied_refusal(spec: EventSpec, event: EventLike, decision: Decision) -> str | None:
    if refuses_call(spec, decision):
        return decision.halt_reason or NO_REASON
    if decision.changed_arguments is not None and spec.holds_call:
        return "a hook rewrote the call, but its arguments are not known"
    rewrite = decision.updated_input
    if rewrite is None or not spec.holds_call or "updated_input" in spec.effects:
        return None
    # The rule did not accept the call as it stands, and nothing else can be run in its place.
    if rewrite == arguments_of(event):
        return None
    return f"a hook rewrote the command, which {spec.name} does not allow"
