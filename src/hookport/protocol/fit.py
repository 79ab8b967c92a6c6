"""Fit a decision to what a host can do with it. Every answer that hookport gives passes here.

There are two promises. A verdict that the host cannot carry becomes the nearest stricter one, and
whatever else has no effect is named. A codec is then left with nothing to decide: it only spells.
"""

from __future__ import annotations

from hookport.protocol.decision import Decision
from hookport.protocol.events import ToolEvent
from hookport.protocol.table import EventSpec, name_of, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hookport.protocol.host import Host
    from hookport.protocol.table import EventLike

    Fields = dict[str, Any]

NO_REASON = "Blocked by hook"
_BARE_REFUSAL = {"verdict", "reason"}
_NOT_FOR_THE_HOST = {"problems", "next_prompt_context"}
_ONLY_QUALIFY = {"verdict", "reason", "halt_reason", "halt_after_call", "suppress_output"}
_ALWAYS_KEPT = {"reason", "user_message", *_NOT_FOR_THE_HOST}
_MOOT_WHEN_REFUSED = (
    "updated_input",
    "updated_permissions",
    "worktree_path",
    "compact_instructions",
    "action",
    "content",
)


def fit(host: Host, via: str, event: EventLike, decision: Decision) -> tuple[Decision, list[str]]:
    """The decision as the host can carry it, and the names of the parts that have no effect.

    A verdict that becomes a stricter one is no loss.
    """
    spec = spec_of(event)
    is_bare_refusal = decision.verdict == "deny" and vars(decision).keys() == _BARE_REFUSAL
    if is_bare_refusal and host.native and spec.gates:
        return decision, []  # This is a guard's usual answer, which every way in carries as it is.

    effects = host.effects(spec, via) or frozenset()
    decision = with_whole_input(event, decision)
    if decision.updated_output is not None and "updated_output" in effects:
        decision = host.shape_output(event, decision)
    carried = effects
    if host.native:
        carried = spec.accepted - spec.not_in_mods if via == "mod" else spec.accepted
    kept = carried | _ALWAYS_KEPT
    if "halt" in carried:
        kept |= {"halt_reason", "halt_after_call"}
    fields = {name: value for name, value in vars(decision).items() if name in kept}
    fields |= _verdict(host, event, decision, carried)
    if not host.native:
        fields |= _stand_ins(host, spec, decision, fields, effects)
    if "halt" in fields and host.halts_at_once:
        fields.setdefault("halt_reason", NO_REASON)
    _drop_what_is_moot(fields)
    return Decision(**fields), _lost(host, event, decision, effects)


def _verdict(host: Host, event: EventLike, decision: Decision, carried: frozenset[str]) -> Fields:
    """The verdict or the nearest stricter one, with its reason."""
    spec = spec_of(event)
    verdict, reason = decision.verdict, decision.reason
    if verdict != "deny" and (implied := _implied_refusal(host, event, decision)):
        verdict, reason = "deny", implied
    if not host.native:
        reason = (reason or "").strip()  # Some hosts drop a refusal whose reason is blank.
    if verdict == "allow":
        return {"verdict": verdict if verdict in carried else None, "reason": reason}

    hides_rewrite = decision.updated_input is not None and not host.asks_about_rewrites
    if verdict in ("ask", "defer") and (verdict not in carried or hides_rewrite):
        if not host.native:
            why = f"(The hook answered `{verdict}`, which in {host.title} refuses.)"
            reason = f"{reason or NO_REASON}\n{why}"
        verdict = "deny"
    needs_reason = not host.native or (verdict != "ask" and spec.style != "behavior")
    return {"verdict": verdict, "reason": reason or (NO_REASON if needs_reason else None)}


def _implied_refusal(host: Host, event: EventLike, decision: Decision) -> str | None:
    """Why the action must not go ahead though the verdict is no deny, if it must not."""
    spec = spec_of(event)
    if refuses_call(spec, decision) or (decision.halt and spec.gates and host.halts_at_once):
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


def _stand_ins(
    host: Host, spec: EventSpec, decision: Decision, fields: Fields, effects: frozenset[str]
) -> Fields:
    """The changes by which another host does what Claude Code does with these fields."""
    refusal = [fields["reason"]] if fields["verdict"] == "deny" else []
    context = [*refusal, *fields.get("context", ())]
    if spec.has_tool and not spec.holds_call:
        # The host's own refusal would hide the tool's output, which Claude Code's leaves in view.
        if decision.halt and "halt" not in effects:
            context.append(decision.halt_reason or NO_REASON)
        return {"verdict": None, "context": context}
    if spec.stopping and "halt" in fields and host.halts_at_once:
        return {"verdict": None, "context": ()}
    if spec.stopping and "context" in fields:  # The model answers again.
        return {"verdict": "deny", "reason": "\n".join(context).strip() or NO_REASON, "context": ()}
    return {} if fields["verdict"] in effects else {"verdict": None}


def _drop_what_is_moot(fields: Fields) -> None:
    if fields["verdict"] is None:
        fields["reason"] = None
    if fields["verdict"] in ("deny", "defer"):
        fields |= dict.fromkeys(_MOOT_WHEN_REFUSED)
    else:
        fields["suppress_original_prompt"] = None
    if "updated_output" in fields:
        fields["updated_mcp_output"] = None


def _lost(host: Host, event: EventLike, decision: Decision, effects: frozenset[str]) -> list[str]:
    spec = spec_of(event)
    verdict = decision.verdict
    lost = []
    if verdict and verdict not in effects and (verdict == "allow" or "deny" not in effects):
        lost.append(str(verdict))
    for name in vars(decision):
        if name in _ONLY_QUALIFY or name in _NOT_FOR_THE_HOST:
            continue
        if name not in effects or not _has_what_it_needs(name, spec, decision):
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


def loss_message(host: Host, via: str, event: EventLike, lost: list[str]) -> str | None:
    """What the user is told about the parts that `fit` names, or None if nothing.

    A rule may allow most calls, so a lost allow is for the caller to tell, once a session.
    """
    names = [name for name in lost if name != "allow"]
    # Where the host shows the user no message, one about that loss would be lost too.
    if not names or names == ["user_message"]:
        return None
    where = f"via {via}" if len(host.ways_in) > 1 else f"in {host.name}"
    return f"hookport: no effect on {name_of(event)} {where}: {', '.join(names)}"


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
