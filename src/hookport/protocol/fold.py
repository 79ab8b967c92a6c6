"""Many answers into one."""

from __future__ import annotations

from hookport.protocol.decision import JSON_NULL, NOTHING, Decision, with_problem
from hookport.protocol.fit import arguments_of, refuses_call, with_whole_input
from hookport.protocol.host import Dialect
from hookport.protocol.table import VERDICTS, EventSpec, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from hookport.protocol.table import EventLike

_CONCATENATED = ("context", "watch_paths", "next_prompt_context", "problems")
_JOINED = ("user_message", "compact_instructions")
_REFUSALS = ("deny", "defer")


def fold_in(dialect: Dialect, event: EventLike, answers: Iterable[Decision | None]) -> Decision:
    """Combine answers in the order given, as the dialect does. The strictest verdict wins."""
    decisions = []
    for answer in answers:
        if answer is not None:
            decisions.append(answer)
    if not decisions:
        return NOTHING
    if len(decisions) == 1 and not decisions[0].halt:
        return with_whole_input(event, decisions[0])
    fields = _merged_fields(decisions) | _verdict(decisions)
    fields |= _input(dialect, event, decisions)
    fields |= dialect.merge_outputs(decisions)
    if "halt" in fields:
        fields |= _halt(dialect, spec_of(event), decisions, fields)
    folded = with_whole_input(event, Decision(**fields))
    return _with_overridden_rewrites(event, decisions, folded)


def _merged_fields(decisions: list[Decision]) -> dict[str, Any]:
    """Lists and messages add up. Of any other field, the last value stands."""
    fields: dict[str, Any] = {}
    for index, decision in enumerate(decisions):
        if decision.problems and decision in decisions[:index]:
            continue  # Several rules can fail in the very same way, which is told once.
        for name, value in vars(decision).items():
            if name not in fields:
                fields[name] = value
            elif name in _CONCATENATED:
                fields[name] += value
            elif name in _JOINED:
                fields[name] += "\n" + value
            elif not _would_weaken(name, value):
                fields[name] = value
    return fields


def _would_weaken(name: str, later: object) -> bool:
    """A later `null` must not undo a redaction, nor a later "accept" a refusal."""
    return later is JSON_NULL or (name == "action" and later == "accept")


def _verdict(decisions: list[Decision]) -> dict[str, Any]:
    verdicts = [decision.verdict for decision in decisions if decision.verdict]
    verdict = max(verdicts, key=VERDICTS.index, default=None)
    reasons = [decision.reason for decision in decisions if decision.verdict == verdict]
    return {"verdict": verdict, "reason": _joined(reasons) if verdict in _REFUSALS else reasons[0]}


def _joined(reasons: Iterable[str | None]) -> str:
    return "\n".join(dict.fromkeys(reason for reason in reasons if reason))


def _input(dialect: Dialect, event: EventLike, decisions: list[Decision]) -> dict[str, Any]:
    """A whole input replaces an earlier whole one, while a `rewrite` changes only what it names."""
    updated: dict[str, Any] | None = None
    rewritten: dict[str, Any] = {}
    asked = False
    for decision in decisions:
        asked = asked or decision.verdict == "ask"
        if decision.verdict in _REFUSALS:
            continue
        whole = decision.updated_input
        # Claude Code drops the input of an allow that follows an ask.
        outranked = asked and decision.verdict == "allow" and not dialect.inputs_merge
        if whole is not None and not outranked:
            updated = {**(updated or {}), **whole} if dialect.inputs_merge else whole
            for name in _changes(event, decision):
                rewritten.pop(name, None)
        rewritten |= decision.changed_arguments or {}
    return {"updated_input": updated, "changed_arguments": rewritten}


def _changes(event: EventLike, decision: Decision) -> dict[str, Any]:
    """The arguments that a decision sets anew, as far as the event shows what they were."""
    original = arguments_of(event)
    if original is None:
        return {}
    wanted = {**(decision.updated_input or {}), **(decision.changed_arguments or {})}
    return {name: value for name, value in wanted.items() if original.get(name) != value}


def _with_overridden_rewrites(
    event: EventLike, decisions: list[Decision], folded: Decision
) -> Decision:
    if folded.updated_input is None or folded.verdict in _REFUSALS:
        return folded
    overridden = {
        name
        for decision in decisions
        for name, value in _changes(event, decision).items()
        if folded.updated_input.get(name) != value
    }
    if not overridden:
        return folded
    names = ", ".join(sorted(overridden))
    return with_problem(folded, f"hookport: a rule's rewrite of {names} was overridden by another")


def _halt(
    dialect: Dialect, spec: EventSpec, decisions: list[Decision], fields: dict[str, Any]
) -> dict[str, Any]:
    """What a halt changes: it refuses a pending call, unless every halt lets that call run."""
    halts = [decision for decision in decisions if decision.halt]
    after_call = not dialect.halt_beats_deny and all(halt.halt_after_call for halt in halts)
    changes: dict[str, Any] = {"halt_after_call": after_call}
    if spec.holds_call and not after_call:
        refusing = [halt for halt in halts if dialect.halt_beats_deny or refuses_call(spec, halt)]
        reasons = [halt.halt_reason for halt in refusing]
        if fields["verdict"] == "deny":
            reasons += (fields["reason"] or "").split("\n")
        changes |= {"verdict": "deny", "reason": _joined(reasons)}
    elif dialect.halt_beats_deny and spec.stopping:
        changes |= {"verdict": None, "reason": None}
    return changes
