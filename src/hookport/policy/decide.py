"""The one dispatch loop: pick the rules that apply, run them, and fold their answers in order."""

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
    from hookport.policy.threads import Task
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event
    from hookport.protocol.host import Dialect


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


def decide(rules: Sequence[Rule], event: Event, call: Call, dialect: Dialect) -> Decision:
    """Run rules that were selected for the event, and fold what those in force answered."""
    outcomes = []
    wants_record = call.logs or call.keeps_printed
    for rule in rules:
        outcomes.append(RuleOutcome(rule, event))
        wants_record = wants_record or rule.observe
    call.outcomes += outcomes
    if wants_record and not call.is_recording:
        from hookport.policy.recording import start_recording

        start_recording(call)
        call.is_recording = True
    failed = None
    try:
        _run_all(outcomes, call)
    except BaseException as error:
        call.cancel()
        if not isinstance(error, Exception):
            raise
        # A rule that did not get to answer might have refused, whatever its `on_failure` says.
        in_force = [rule for rule in rules if not rule.observe]
        blocks = any(rule.spec.gates or rule.blocks_on_failure for rule in in_force)
        failed = crash(blocks, "running the rules", error, rules[0].place)
    answers = [outcome.decision for outcome in outcomes if not outcome.observed]
    decision = fold_in(dialect, event, [*answers, failed])
    if call.memory is not None:
        decision = call.memory.apply(event, decision)
    return decision


def log(call: Call, events: Sequence[Event], decision: Decision) -> None:
    """Keep a record of the decision, where one is wanted."""
    if call.is_recording:
        from hookport.policy.log import log_decision

        log_decision(call, events, decision, call.outcomes)


def outcomes_of(rules: Iterable[Rule], event: Event, call: Call) -> list[RuleOutcome]:
    """An outcome for each of the rules: from the call if it ran there, or else why it did not."""
    ran = {outcome.rule: outcome for outcome in call.outcomes if outcome.event is event}
    outcomes = []
    for rule in rules:
        if rule in ran:
            outcomes.append(ran.pop(rule))
        elif rule.spec.name != name_of(event):
            outcomes.append(RuleOutcome(rule, event, f"it is for {rule.spec.name}"))
        else:
            why_not = rule.why_not(event) or "it is listed twice, and runs once"
            outcomes.append(RuleOutcome(rule, event, why_not))
    return outcomes


def _run_all(outcomes: list[RuleOutcome], call: Call) -> None:
    """Plain functions run here, in order, while the rules that wait run beside them."""
    if len(outcomes) == 1:  # A lone rule needs no thread.
        _run(outcomes[0], call)
        return
    waiting = [outcome for outcome in outcomes if outcome.rule.waits]
    beside: list[Task] = []
    if waiting:
        from hookport.policy.threads import Task

        beside = [Task(partial(_run, outcome, call)) for outcome in waiting]
    for outcome in outcomes:
        if outcome not in waiting:
            _run(outcome, call)
    for task in beside:
        task.result()


def _run(outcome: RuleOutcome, call: Call) -> None:
    key = (id(outcome.event), id(outcome.rule))
    if key in call.known:
        outcome.decision = call.known[key]
        return
    if call.on_start:
        call.on_start(outcome)
    started = time.perf_counter()
    shown = outcome.rule.shown(outcome.event)
    if call.is_recording:
        from hookport.policy.recording import answer_and_record

        decision = answer_and_record(outcome, shown, call)
    else:
        decision = call.ask(outcome.rule, shown)
    if decision is not None and shown is not outcome.event and shown.raw["tool_name"] == "Bash":
        decision = from_bash_view(outcome.event, shown, decision)
    outcome.decision = decision
    outcome.seconds = time.perf_counter() - started
    if call.on_answer:
        call.on_answer(outcome)
