"""The one loop: pick the rules that apply, run them, and fold their answers in order."""

from __future__ import annotations

import time
from functools import partial

from hookport.policy.call import RuleOutcome
from hookport.policy.failure import crash
from hookport.policy.matcher import from_bash_view
from hookport.protocol.fold import fold_in
from hookport.protocol.table import name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable, Iterable, Sequence

    from hookport.policy.call import Call
    from hookport.policy.rule import Rule
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event


def select(rules: Iterable[Rule], event: Event) -> list[Rule]:
    """The rules that apply to the event, in order. A script that is listed twice runs once."""
    kept: dict[Hashable, Rule] = {}
    for rule in rules:
        if rule.why_not(event) is None:
            key = (rule.identity or rule, rule.observe)
            # The last definition's options stand, but a background copy never hides a blocking one.
            if key not in kept or kept[key].background or not rule.background:
                kept[key] = rule
    return list(kept.values())


def decide(rules: Sequence[Rule], event: Event, call: Call) -> tuple[Decision, list[RuleOutcome]]:
    """Run the rules that `select` gave. Returns what those in force decide, and each one's part."""
    outcomes = []
    for rule in rules:
        outcomes.append(RuleOutcome(rule, event))
    answers: list[Decision | None] = []
    try:
        _run_all(outcomes, call)
    except BaseException as error:
        call.cancel()
        if not isinstance(error, Exception):
            raise
        # A rule that did not get to answer might have refused, whatever its `on_failure` says.
        in_force = [rule for rule in rules if not rule.observe]
        blocks = any(rule.spec.gates or rule.blocks_on_failure for rule in in_force)
        answers.append(crash(blocks, "running the rules", error, rules[0].place))
    for outcome in outcomes:
        if not outcome.observed:
            answers.append(outcome.decision)
    decision = fold_in(call.dialect, event, answers)
    if call.memory is not None:
        decision = call.memory.apply(event, decision)
    return decision, outcomes


def log(
    call: Call, events: Sequence[Event], decision: Decision, outcomes: Sequence[RuleOutcome]
) -> None:
    """Keep a record of the decision, if a policy asks for one or a rule was observed."""
    is_wanted = call.logs
    for outcome in outcomes:
        is_wanted = is_wanted or outcome.observed
    if is_wanted:
        from hookport.policy.log import log_decision

        log_decision(call.host.name, call.via, events, decision, outcomes)


def with_the_rest(
    rules: Iterable[Rule], event: Event, outcomes: Iterable[RuleOutcome]
) -> list[RuleOutcome]:
    """An outcome for each of the rules: the one that `decide` gave, or else why it did not run."""
    ran = {outcome.rule: outcome for outcome in outcomes}
    every = []
    for rule in rules:
        if rule in ran:
            every.append(ran.pop(rule))
        elif rule.spec.name != name_of(event):
            every.append(RuleOutcome(rule, event, f"it is for {rule.spec.name}"))
        else:
            why_not = rule.why_not(event) or "it is listed twice, and runs once"
            every.append(RuleOutcome(rule, event, why_not))
    return every


def _run_all(outcomes: list[RuleOutcome], call: Call) -> None:
    """Plain functions run here, in order, while the rules that wait run beside them."""
    if len(outcomes) == 1 and not call.thread:  # A lone rule needs no thread.
        _run(outcomes[0], call)
        return
    beside = []
    for outcome in outcomes:
        if outcome.rule.waits:
            from hookport.policy.threads import Task

            beside.append(Task(partial(_run, outcome, call)))
    for outcome in outcomes:
        if outcome.rule.waits:
            continue
        if call.thread:
            call.thread.submit(_run, outcome, call).result()
        else:
            _run(outcome, call)
    for task in beside:
        task.result()


def _run(outcome: RuleOutcome, call: Call) -> None:
    rule, event = outcome.rule, outcome.event
    started = time.perf_counter()
    shown = rule.shown(event)
    if rule.observe or call.logs or call.explains:
        from hookport.policy.recording import answer_and_record

        decision = answer_and_record(outcome, shown, call)
    else:
        decision = rule.answer(shown, call)
    if decision is not None and shown is not event and shown.raw["tool_name"] == "Bash":
        decision = from_bash_view(event, shown, decision)
    outcome.decision = decision
    outcome.seconds = time.perf_counter() - started
    if call.on_answer:
        call.on_answer(outcome)
