"""Fit a decision to an event. Both writers start here, so they cannot disagree."""

from __future__ import annotations

from hookport.protocol.events import ToolEvent
from hookport.protocol.table import EventSpec, name_of, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hookport.protocol.decision import Decision
    from hookport.protocol.host import Host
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


_ONLY_QUALIFY = ("verdict", "reason", "halt_reason", "halt_after_call", "suppress_output")
_NOT_FOR_THE_HOST = ("problems", "next_prompt_context")


def lost_in(host: Host, via: str, event: EventLike, decision: Decision) -> list[str]:
    """The names of the verdict and the fields that would have no effect.

    A verdict that becomes a stricter one is no loss.
    """
    spec = spec_of(event)
    effects = host.effects(spec, via) or frozenset()
    decision = with_whole_input(event, decision)
    ignored = host.ignores(event, decision)
    verdict = decision.verdict
    lost = []
    if verdict and verdict not in effects and (verdict == "allow" or "deny" not in effects):
        lost.append(str(verdict))
    for name in vars(decision):
        if name in _ONLY_QUALIFY or name in _NOT_FOR_THE_HOST:
            continue
        if name not in effects or name in ignored or not _has_what_it_needs(name, spec, decision):
            lost.append(name)
    return lost


def _has_what_it_needs(name: str, spec: EventSpec, decision: Decision) -> bool:
    """Some fields have an effect only beside, or only without, another part of the answer."""
    if name == "suppress_original_prompt":
        return not decision.may_proceed
    if name == "user_message" and spec.plain == "compact_instructions":
        return decision.compact_instructions is None  # Stdout is JSON or instructions, not both.
    if spec.style == "behavior" and name == "halt":
        return not decision.halt_after_call
    if spec.style == "behavior" and name.startswith("updated_"):
        return decision.verdict is not None
    return True


def with_losses(host: Host, via: str, event: EventLike, decision: Decision) -> Decision:
    """The decision, with what is lost named in `problems` and to the user."""
    # A rule may allow most calls, so that loss is told only once a session: see `loses_allow`.
    lost = [name for name in lost_in(host, via, event, decision) if name != "allow"]
    # Where the host shows the user no message, one about that loss would be lost too.
    if not lost or lost == ["user_message"]:
        return decision
    where = f"via {via}" if len(host.ways_in) > 1 else f"in {host.name}"
    problem = f"hookport: no effect on {name_of(event)} {where}: {', '.join(lost)}"
    return with_problem(decision, problem)


def loses_allow(host: Host, spec: EventSpec, via: str = "command") -> bool:
    """Whether an `allow` that would spare the user a question in Claude Code does not here."""
    return "allow" in spec.effects and "allow" not in (host.effects(spec, via) or ())


def with_problem(decision: Decision, problem: str) -> Decision:
    """The decision with one more problem, which the user is shown."""
    message = f"{decision.user_message}\n{problem}" if decision.user_message else problem
    return decision.replace(user_message=message, problems=(*decision.problems, problem))
