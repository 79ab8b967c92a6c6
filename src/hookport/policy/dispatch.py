"""The one dispatch loop: pick the rules that apply, run them, keep their order."""

from __future__ import annotations

from functools import partial

from hookport.lazy import LazyModule
from hookport.policy.failure import crash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable, Iterable

    from hookport.policy import threads
    from hookport.policy.call import Call
    from hookport.policy.rule import Rule
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event
else:
    threads = LazyModule("hookport.policy.threads")


def select(rules: Iterable[Rule], event: Event) -> list[Rule]:
    selected = []
    for rule in rules:
        try:
            applies = rule.applies(event)
        except Exception:
            applies = True  # what cannot be analysed fires
        if applies:
            selected.append(rule)
    return _without_duplicates(selected) if len(selected) > 1 else selected


def _without_duplicates(rules: list[Rule]) -> list[Rule]:
    """The last definition's options stand, but a background copy never hides a blocking one."""
    kept: dict[Hashable, Rule] = {}
    for rule in rules:
        key = rule.identity or rule
        if key not in kept or kept[key].background or not rule.background:
            kept[key] = rule
    return list(kept.values())


def run(rules: list[Rule], event: Event, call: Call) -> list[Decision]:
    """Plain functions run here, in order, while the rules that wait run beside them."""
    decisions = []
    try:
        beside = _start_waiting(rules, event, call) if len(rules) > 1 else {}
        for rule in rules:
            decision = beside[rule].result() if rule in beside else rule.answer(event, call)
            if decision is not None:
                decisions.append(decision)
    except BaseException as error:
        call.cancel()
        if not isinstance(error, Exception):
            raise
        blocks = rules[0].spec.gates or any(rule.blocks_on_failure for rule in rules)
        decisions.append(crash(blocks, "running the rules", error, rules[0].place))
    return decisions


def _start_waiting(
    rules: list[Rule], event: Event, call: Call
) -> dict[Rule, threads.Task[Decision | None]]:
    return {rule: threads.Task(partial(rule.answer, event, call)) for rule in rules if rule.waits}
