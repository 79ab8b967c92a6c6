"""Find what a target's hooks do on each fixture: what they answer, change and set."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from hookport.codecs import Message, Request
from hookport.errors import HookportError
from hookport.policy.call import Call, LateAnswer, RuleOutcome
from hookport.policy.decide import decide, with_the_rest
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.fit import fit, loss_message
from hookport.protocol.fold import fold_in
from hookport.protocol.table import name_of
from hookport.runtime.pipeline import Pipeline
from hookport.tools.changes import Change, Ignored, variables_set_by
from hookport.tools.effects import Effect, effect_of
from hookport.tools.fixtures import Fixture
from hookport.tools.runs import Runner

REFUSALS = ("deny", "defer", "halt")
"""The verdicts that keep an action from going ahead."""
SIDE_EFFECTS = ("files", "variables")
"""The parts of an effect that are no answer. Each maps names to what became of them."""


class RulePart(NamedTuple):
    """One rule's part in a result. Unlike a `RuleOutcome`, it does not keep the event in memory."""

    rule: Rule
    why_not: str | None
    """Why the rule did not match, or None if it did."""
    effect: Effect
    problems: list[str]
    seconds: float
    printed: str
    changed_something: bool
    """Whether it changed a file, set a variable or answered late."""


@dataclass(frozen=True)
class Result:
    """What a target did with one fixture. Its paths are the project's, and not the copy's."""

    fixture: Fixture
    event: str
    """The event's name, or `?` if the fixture could not be read."""
    effect: Effect
    """What the hooks did, apart from how it was said."""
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


class Options(NamedTuple):
    """How to replay."""

    jobs: int = 1
    """How many fixtures to work on at once."""
    explain: bool = False
    """Also keep what each rule printed, and why the others did not match."""
    spares: bool = False
    """Have each script that is marked `prestart` answer from a process started ahead."""
    side_effects: bool = False
    """Also find the files that each fixture's hooks change, and the variables that they set."""
    ignored: Ignored = Ignored()
    """What is left out of each effect."""


def verdict_of(effect: Effect) -> str:
    """`halt`, or else the effect's verdict, or `-` if it has none."""
    return "halt" if "halt" in effect else effect.get("verdict", "-")


def replay(runner: Runner, fixtures: Iterable[Fixture], options: Options) -> Iterator[Result]:
    """Run a prepared target on each fixture, and yield the results in order as they come."""
    # Looking through a large project takes time, which is saved if every file is ignored.
    if options.side_effects and not runner.watcher and "*" not in options.ignored.files:
        runner.watch()
    # A change could belong to any fixture that is running, and a script has only one spare.
    uses_spares = options.spares and any(rule.prestart for rule in runner.scripts())
    jobs = 1 if options.side_effects or uses_spares else options.jobs
    return runner.each(partial(_result_of, runner, options, Pipeline()), fixtures, jobs)


def _result_of(runner: Runner, options: Options, pipeline: Pipeline, fixture: Fixture) -> Result:
    try:
        event = runner.open(fixture)
    except HookportError as error:
        return Result(fixture, "?", {}, [str(error)])
    rules = runner.rules_for(event)
    side_effects = _SideEffects(runner, options)
    with _started_ahead(rules if options.spares else [], event) as spare_problems:
        run = _run(runner, pipeline, event, side_effects.watched(rules), options)
    side_effects.finish(rules)

    effect = _effect_of(event, run.decision) | side_effects.effect()
    problems = [*run.decision.problems, *spare_problems]
    for answer in sorted(run.late, key=repr):
        name = "rewake" if answer.rewake else "late_context"
        effect[name] = [*effect.get(name, ()), *answer.decision.context]
        problems += answer.decision.problems
    acted = side_effects.caused_by | {rule for rule in rules if rule.background and run.late}

    outcomes = run.outcomes
    for outcome, rule in zip(outcomes, rules, strict=True):
        outcome.rule = rule  # It may have been a `_Watched` one.
    if options.explain:
        of_its_kind = [rule for rule in runner.rules if rule.spec.name == name_of(event)]
        outcomes = with_the_rest(of_its_kind, event, outcomes)
    moved_back = runner.copy.moved_back
    parts = [_part_of(outcome, outcome.rule in acted, moved_back) for outcome in outcomes]
    effect, problems = options.ignored.masked(moved_back(effect)), moved_back(problems)
    return Result(fixture, name_of(event), effect, problems, run.seconds, parts, run.losses)


def _part_of(outcome: RuleOutcome, acted: bool, moved_back: Callable[[Any], Any]) -> RulePart:
    decision = Decision() if outcome.decision is None else outcome.decision
    effect = moved_back(_effect_of(outcome.event, decision))
    problems, printed = moved_back([list(decision.problems), outcome.printed])
    seconds = outcome.seconds
    return RulePart(outcome.rule, outcome.why_not, effect, problems, seconds, printed, acted)


def _effect_of(event: Event, decision: Decision) -> Effect:
    effect = effect_of(event, decision)
    if decision.problems:
        effect.pop("user_message", None)  # It only repeats them.
    return effect


class _Run(NamedTuple):
    decision: Decision
    outcomes: list[RuleOutcome]
    late: list[LateAnswer]
    losses: list[str]
    seconds: float


def _run(
    runner: Runner, pipeline: Pipeline, event: Event, rules: list[Rule], options: Options
) -> _Run:
    """Decide as every way in does, and wait for the rules that answer late."""
    # A fixture is already in the terms that rules are shown, so there is nothing to translate.
    host, via = runner.host, runner.host.ways_in[0]
    request = Request(Message(host, via, name_of(event), event.raw), [event.raw])
    late: list[LateAnswer] = []
    call = pipeline.call_for(
        request, [runner.loaded], late.append, explains=options.explain, resident=options.spares
    )
    started = time.perf_counter()
    decision, outcomes = decide(rules, event, call)
    decision = fold_in(call.dialect, event, [decision, *runner.loaded.notices()])
    seconds = time.perf_counter() - started
    call.wait_for_background()
    _, lost = fit(host, via, event, decision)
    losses = [text] if (text := loss_message(host, via, event, lost)) else []
    return _Run(decision, outcomes, late, losses, seconds)


class _SideEffects:
    """Collects what one fixture's rules change and set, if the options ask for that."""

    def __init__(self, runner: Runner, options: Options) -> None:
        self._is_wanted = options.side_effects
        self._watcher = runner.watcher
        self._env_file = runner.env_file
        self._ignored = options.ignored
        self._changes: dict[str, Change] = {}
        self._variables: dict[str, str] = {}
        self._looked_after: set[Rule] = set()
        self.caused_by: set[Rule] = set()

    def watched(self, rules: list[Rule]) -> list[Rule]:
        """The rules, made to take turns where it has to be told which of them changed a file."""
        # Guards are many and seldom write, so one look after all of them has to do.
        if not self._is_wanted or len(rules) <= 1 or rules[0].spec.gates:
            return rules
        return [rule if rule.background else _Watched(rule, self._look_after) for rule in rules]

    def finish(self, rules: list[Rule]) -> None:
        """Look for what the rules did that did not take turns."""
        others = [rule for rule in rules if rule not in self._looked_after]
        if self._is_wanted and others:
            self._look_after(*others)

    def _look_after(self, *rules: Rule) -> None:
        self._looked_after.update(rules)
        changes = self._watcher.changes() if self._watcher else {}
        for path, change in changes.items():
            if self._ignored.patch(path, change):
                self.caused_by.update(rules)
            self._changes[path] = Change(self._changes.get(path, change).before, change.after)
        if (variables := variables_set_by(self._env_file)) != self._variables:
            self.caused_by.update(rules)
            self._variables = variables

    def effect(self) -> Effect:
        """The files' patches and the variables' values, if there are any."""
        patches = {path: self._ignored.patch(path, one) for path, one in self._changes.items()}
        files = {self._ignored.mask(path): patch for path, patch in patches.items() if patch}
        found = {"files": files, "variables": self._variables}
        return {name: value for name, value in found.items() if value}


class _Watched(Rule):
    """Stands in for a rule, which then never runs beside another, and says when it has run."""

    def __init__(self, rule: Rule, after: Callable[[Rule], None]) -> None:
        vars(self).update(vars(rule), waits=False)
        self.rule = rule
        self._after = after

    def answer(self, event: Event, call: Call) -> Decision | None:
        try:
            return self.rule.answer(event, call)
        finally:
            self._after(self.rule)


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
