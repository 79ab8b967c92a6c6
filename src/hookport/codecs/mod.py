"""A mod's format: a decision as the answer that a handler returns, and back."""

from __future__ import annotations

from hookport.codecs import Codec, Message, Request
from hookport.codecs.command import (
    exit_reason,
    from_behavior,
    from_wire,
    last_line,
    to_behavior,
    to_wire,
)
from hookport.codecs.payload import unflatten
from hookport.protocol.decision import Decision
from hookport.protocol.fit import refuses_call
from hookport.protocol.fold import fold_in
from hookport.protocol.host import DEFAULT_DIALECT
from hookport.protocol.table import EventLike, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def write(event: EventLike, decision: Decision) -> dict[str, Any]:
    """What a mod returns to give a decision that has been fitted."""
    spec = spec_of(event)
    fields = vars(decision)
    verdict, reason = decision.verdict, decision.reason or ""
    answer: dict[str, Any] = {}
    if spec.name == "PreToolUse":  # This answer has a shape of its own, and no way to halt.
        if verdict == "allow":
            answer["allow"] = True
        elif verdict:
            answer["ask" if verdict == "ask" else "deny"] = reason
        return answer | to_wire(fields)
    refuses = refuses_call(spec, decision)
    if spec.style == "behavior":
        if behavior := to_behavior(decision, refuses):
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
    return answer


def read(event: EventLike, answer: Mapping[str, Any]) -> Decision:
    """A mod's answer as a decision, whose `problems` name unknown keys and invalid values."""
    from hookport.codecs.schemas import CLASSIC, classic_answer, first_error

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


def _decode(message: Message) -> Request:
    """A tool call comes flat, and every other event as a command hook would get it."""
    if message.name == "PreToolUse":
        return Request(message, [unflatten(message.body, message.base)])
    return Request(
        message, [{**message.base, **message.body, "hook_event_name": message.name}], _declining
    )


def _declining(request: Request, decisions: list[Decision]) -> Decision:
    """A mod's only way to decline an elicitation is to refuse it."""
    (decision,) = decisions
    if decision.action in ("decline", "cancel") and decision.may_proceed:
        return decision.replace(verdict="deny", action=None)
    return decision


def _encode(request: Request, decision: Decision) -> dict[str, Any]:
    """The answer to a tool call cannot halt, so the bridge is told to at the next event."""
    answer = write(request.events[0], decision)
    if decision.halt and request.spec.name == "PreToolUse":
        answer["halt"] = decision.halt_reason or ""
    return answer


CODEC = Codec(_decode, _encode)
"""That of our own mod: what its handler is given, and what it then returns."""
