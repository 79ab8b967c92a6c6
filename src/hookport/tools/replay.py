"""Find what a target decides on each fixture."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from hookport.codecs import Message, Request
from hookport.codecs.effects import Effect, effect_of
from hookport.errors import HookportError
from hookport.policy.call import LateAnswer, RuleOutcome
from hookport.policy.decide import decide, with_the_rest
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.fit import fit, loss_message
from hookport.protocol.fold import fold_in
from hookport.protocol.table import name_of
from hookport.runtime.pipeline import Pipeline
from hookport.tools.fixtures import Fixture
from hookport.tools.runs import Runner

REFUSALS = ("deny", "defer", "halt")
"""The verdicts that keep an action from going ahead."""


class RulePart(NamedTuple):
    """One rule's part in a result. Unlike a `RuleOutcome`, it does not keep the event in memory."""

    rule: Rule
    why_not: str | None
    """Why the rule did not match, or None if it did."""
    effect: Effect
    problems: list[str]
    seconds: float
    printed: str


@dataclass(frozen=True)
class Result:
    """What a target did with one fixture."""

    fixture: Fixture
    event: str
    """The event's name, or `?` if the fixture could not be read."""
    effect: Effect
    """What the decision does, apart from how it was said."""
    problems: list[str]
    """What broke: a hook, or the reading of the fixture."""
    seconds: float = 0.0
    parts: list[RulePart] = field(default_factory=list)
    """The rules that ran. With `explain`, also the event's other rules."""
    losses: list[str] = field(default_factory=list)
    """Messages about what the host would not act on."""

    @property
    def verdict(self) -> str:
        """The decision in a word."""
        return verdict_of(self.effect)


def verdict_of(effect: Effect) -> str:
    """`halt`, or else the effect's verdict, or `-` if it has none."""
    return "halt" if "halt" in effect else effect.get("verdict", "-")


def replay(
    runner: Runner,
    fixtures: Iterable[Fixture],
    *,
    jobs: int = 1,
    explain: bool = False,
    spares: bool = False,
) -> Iterator[Result]:
    """Run a target's rules on each fixture, and yield the results in order as they come.

    Args:
        runner: The target, loaded and prepared.
        fixtures: The payloads.
        jobs: How many fixtures to work on at once.
        explain: Also keep what each rule printed, and why the others did not match.
        spares: Have each script that is marked `prestart` answer from a process started ahead.
            Otherwise every script starts cold.
    """
    if spares and any(rule.prestart for rule in runner.scripts()):
        jobs = 1  # A script has only one spare.
    work = partial(_result_of, runner, Pipeline(), explain=explain, spares=spares)
    return runner.each(work, fixtures, jobs)


def _result_of(
    runner: Runner, pipeline: Pipeline, fixture: Fixture, *, explain: bool, spares: bool
) -> Result:
    try:
        event = runner.open(fixture)
    except HookportError as error:
        return Result(fixture, "?", {}, [str(error)])
    # A fixture is already in the terms that rules are shown, so there is nothing to translate.
    host, via = runner.host, runner.host.ways_in[0]
    request = Request(Message(host, via, name_of(event), event.raw), [event.raw])
    late: list[LateAnswer] = []
    call = pipeline.call_for(
        request, [runner.policy], late.append, explains=explain, resident=spares
    )
    rules = runner.rules_for(event)
    with _started_ahead(rules if spares else [], event) as spare_problems:
        started = time.perf_counter()
        decision, outcomes = decide(rules, event, call)
        decision = fold_in(call.dialect, event, [decision, *runner.policy.notices()])
        seconds = time.perf_counter() - started
        call.wait_for_background()

    effect = _effect_of(event, decision)
    problems = [*decision.problems, *spare_problems]
    for answer in sorted(late, key=repr):
        name = "rewake" if answer.rewake else "late_context"
        effect[name] = [*effect.get(name, ()), *answer.decision.context]
        problems += answer.decision.problems
    if explain:
        of_its_kind = [rule for rule in runner.rules if rule.spec.name == name_of(event)]
        outcomes = with_the_rest(of_its_kind, event, outcomes)
    _, lost = fit(host, via, event, decision)
    losses = [text] if (text := loss_message(host, via, event, lost)) else []
    parts = [_part_of(outcome) for outcome in outcomes]
    return Result(fixture, name_of(event), effect, problems, seconds, parts, losses)


def _effect_of(event: Event, decision: Decision) -> Effect:
    effect = effect_of(event, decision)
    if decision.problems:
        effect.pop("user_message", None)  # It only repeats them.
    return effect


def _part_of(outcome: RuleOutcome) -> RulePart:
    decision = Decision() if outcome.decision is None else outcome.decision
    effect = _effect_of(outcome.event, decision)
    problems = list(decision.problems)
    return RulePart(
        outcome.rule, outcome.why_not, effect, problems, outcome.seconds, outcome.printed
    )


@contextmanager
def _started_ahead(rules: list[Rule], event: Event) -> Iterator[list[str]]:
    """Start the scripts' spares. After the block, the list names each that did not answer."""
    scripts = [rule for rule in rules if isinstance(rule, ScriptRule) and rule.prestart]
    answers_before = [script.answers_from_spares for script in scripts]
    problems: list[str] = []
    try:
        for script in scripts:
            script.start_spare(script.shown(event))
        yield problems
    finally:
        for script, before in zip(scripts, answers_before, strict=True):
            script.discard_spare()
            if script.answers_from_spares == before:
                problems.append(f"hookport: {script.name} ran cold, not from a spare")
