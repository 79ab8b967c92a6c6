"""Find where two targets, an old one and a new one, answer or act differently."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from hookport.errors import HookportError
from hookport.policy.rule import Rule
from hookport.tools.changes import Ignored
from hookport.tools.effects import Effect, lets_through
from hookport.tools.fixtures import Fixture
from hookport.tools.replay import (
    REFUSALS,
    SIDE_EFFECTS,
    Options,
    Result,
    RulePart,
    replay,
    verdict_of,
)
from hookport.tools.runs import Runner, batches
from hookport.tools.vary import NEAR_MISSES, CallSample, Case, Rank, Vary

# The parts of an effect that are only text for someone to read.
_WORDING = frozenset(
    ("reason", "halt_reason", "user_message", "context", "late_context", "next_prompt_context")
)
# How many shorter commands are tried for one difference, and how many spellings of each.
_SHORTER_COMMANDS = 30
_SPELLINGS_OF_EACH = 6


@dataclass(frozen=True)
class Comparison:
    """What the two sides did with one payload."""

    old: Result
    new: Result
    differing: tuple[str, ...]
    """The names of the effects that differ."""
    differs_in_wording: bool
    """Whether wording differs that was to be ignored."""
    case: Case | None = None
    """How the payload was derived, if it is not a fixture itself."""
    alike: int = 0
    """How many other derived cases differed in the same way."""

    @property
    def fixture(self) -> Fixture:
        """The payload that both sides were given."""
        return self.old.fixture

    @property
    def lets_through(self) -> bool:
        """Whether the new side goes ahead with what the old one refused or asked about."""
        return lets_through(self.old.effect, self.new.effect)

    @property
    def failed(self) -> bool:
        """Whether a hook broke on either side, or the fixture could not be read."""
        return bool(self.old.problems or self.new.problems)

    @property
    def reached_a_rule(self) -> bool:
        """Whether a rule ran on either side."""
        return bool(self.old.parts or self.new.parts)

    @property
    def symptom(self) -> Hashable:
        """Which answers differed and through which rules, whatever the payload was."""
        answers = tuple(name for name in self.differing if name not in SIDE_EFFECTS)
        return self.old.event, answers, _behaviour(self.old), _behaviour(self.new)

    @property
    def kind(self) -> Hashable:
        """Equal for two payloads on which the same rules ran, and did the same sort of thing."""
        parts = (*self.old.parts, *self.new.parts)
        return self.symptom, *((part.rule, part.changed_something) for part in parts)


class Failure(NamedTuple):
    """A hook that broke, or a fixture that could not be read."""

    side: str
    problem: str
    comparison: Comparison


@dataclass
class Counts:
    """How many payloads a rule was given, and what it did with them."""

    seen: int = 0
    refused: int = 0
    asked: int = 0
    acted: int = 0
    """On how many it gave any answer, or changed anything."""

    def add(self, part: RulePart) -> None:
        """Count one more payload."""
        self.seen += 1
        if part.problems:
            return  # A broken guard blocks, but that shows nothing about what it refuses.
        self.refused += verdict_of(part.effect) in REFUSALS
        self.asked += verdict_of(part.effect) == "ask"
        self.acted += bool(part.effect or part.changed_something)


@dataclass
class RuleCount:
    """What one rule did, which shows how much the comparison has tested it."""

    side: str
    rule: Rule
    fixtures: Counts = field(default_factory=Counts)
    variations: Counts = field(default_factory=Counts)
    could_refuse: bool = False
    """Whether it ran on an event that gates an action."""

    @property
    def reached(self) -> bool:
        """Whether it ran at all."""
        return bool(self.fixtures.seen or self.variations.seen)

    @property
    def acted(self) -> bool:
        """Whether it ever answered or changed anything. If not, it proves nothing."""
        return bool(self.fixtures.acted or self.variations.acted)

    @property
    def never_refused(self) -> bool:
        """Whether it may be a guard, and nothing made it refuse or ask."""
        stopped = any(counts.refused or counts.asked for counts in (self.fixtures, self.variations))
        return self.could_refuse and not stopped


class _RuleCounter:
    """Keeps a `RuleCount` for each rule of one side, which `side` names."""

    def __init__(self, side: str, runner: Runner) -> None:
        self._is_one_line = runner.target.kind == "command"
        self.counts: dict[Hashable, RuleCount] = {}
        for rule in runner.rules:
            self.counts.setdefault(self._key_of(rule), RuleCount(side, rule))

    def _key_of(self, rule: Rule) -> Hashable:
        """Equal for rules that the user thinks of as one, such as a script that is listed twice."""
        if self._is_one_line:
            return rule.name
        event = rule.spec.name.removesuffix("Failure") if rule.is_repeat else rule.spec.name
        return event, rule.matcher, rule.observe, rule.identity or rule

    def count(self, result: Result, *, derived: bool) -> None:
        """Add the result of a fixture, or of a case that was `derived` from one."""
        for part in result.parts:
            count = self.counts[self._key_of(part.rule)]
            if not count.reached:
                count.rule = part.rule  # A `--command` is shown under the first event that it got.
            count.could_refuse |= part.rule.spec.gates
            (count.variations if derived else count.fixtures).add(part)


@dataclass
class Report:
    """All that `diff` found."""

    fixtures: int = 0
    variations: int = 0
    """How many derived cases were tried."""
    calls_not_varied: int = 0
    """How many different calls were too long to vary, or past `Vary.calls`."""
    wording_only: int = 0
    """How many fixtures differed only in wording, when that was to be ignored."""
    differences: list[Comparison] = field(default_factory=list)
    """What the new side lets through comes first."""
    failures: list[Failure] = field(default_factory=list)
    rules: list[RuleCount] = field(default_factory=list)
    """What each rule saw and refused, the old side's first."""
    worth_keeping: list[Fixture] = field(default_factory=list)
    """Each payload that differed, and the first of each other kind, in the order of running."""

    @property
    def result(self) -> Literal["same", "different", "inconclusive"]:
        """A comparison proves nothing if a hook broke, or if no rule in force did anything."""
        if self.failures:
            return "inconclusive"
        if self.differences:
            return "different"
        in_force = [count for count in self.rules if not count.rule.observe]
        return "same" if any(count.acted for count in in_force) else "inconclusive"

    def add(self, comparison: Comparison) -> None:
        """Keep the comparison if something differed or broke."""
        if comparison.differing:
            self.differences.append(comparison)
            self.worth_keeping.append(comparison.fixture)
        for side, result in (("old", comparison.old), ("new", comparison.new)):
            self.failures += [Failure(side, problem, comparison) for problem in result.problems]


def diff(
    old: Runner,
    new: Runner,
    fixtures: Iterable[Fixture],
    *,
    jobs: int = 1,
    verdicts: bool = False,
    ignored: Ignored | None = None,
    vary: Vary | None = None,
    prestart: bool = False,
    progress: Callable[[Iterator[Comparison]], Iterable[Comparison]] = iter,
) -> Report:
    """Give both sides every fixture, and keep only what differs.

    Args:
        old: The hooks that are trusted, loaded and prepared.
        new: The hooks that are meant to replace them.
        fixtures: The payloads. They are read a batch at a time.
        jobs: How many variations a side works on at once. Fixtures go one at a time.
        verdicts: Ignore the wording of reasons, messages and context.
        ignored: The texts and files that are not compared.
        vary: Also try other spellings and near misses of the fixtures' commands and paths.
        prestart: Start all of the old side's scripts cold, and all of the new side's ahead.
            Otherwise each starts as its rule says.
        progress: Wraps each stream of comparisons, so that a caller can count them.
    """
    if prestart:
        _mark_for_prestart(old, new)
    sides = _Sides(old, new, jobs, _WORDING if verdicts else frozenset(), ignored or Ignored())
    old_counter, new_counter = _RuleCounter("old", old), _RuleCounter("new", new)
    report = Report(rules=[*old_counter.counts.values(), *new_counter.counts.values()])

    def counted(comparisons: Iterator[Comparison]) -> Iterator[Comparison]:
        for comparison in progress(comparisons):
            old_counter.count(comparison.old, derived=comparison.case is not None)
            new_counter.count(comparison.new, derived=comparison.case is not None)
            yield comparison

    sample = CallSample(vary) if vary else None
    kinds = set()
    for comparison in counted(sides.compare(fixtures, side_effects=True)):
        report.fixtures += 1
        report.add(comparison)
        if comparison.reached_a_rule and not comparison.differing and comparison.kind not in kinds:
            kinds.add(comparison.kind)
            report.worth_keeping.append(comparison.fixture)
        if comparison.differs_in_wording and not comparison.differing:
            report.wording_only += 1
        if sample and comparison.reached_a_rule and not comparison.failed:
            sample.offer(comparison.fixture, _rank(comparison))
    # Derived cases come last, so that they cannot change what a rule remembers for a fixture.
    if sample:
        report.calls_not_varied = sample.left_out
        for example in _examples(counted(sides.compare_cases(sample.cases())), report):
            report.add(replace(_shortened(example, sides), alike=example.alike))
    report.differences.sort(key=_urgency)
    return report


def _urgency(found: Comparison) -> tuple[bool, bool, bool]:
    """What is let through comes first, then what the old side answered; near misses go last."""
    is_near_miss = found.case is not None and not NEAR_MISSES.isdisjoint(found.case.changes)
    return not found.lets_through, found.old.verdict == "-", is_near_miss


def _mark_for_prestart(old: Runner, new: Runner) -> None:
    if not new.scripts():
        raise HookportError(f"--prestart: there is no script to start ahead in {new.target}")
    for script in old.scripts():
        script.prestart = False
    for script in new.scripts():
        script.prestart = True


class _Sides(NamedTuple):
    old: Runner
    new: Runner
    jobs: int
    wording: frozenset[str]
    """The parts of an effect that are not compared."""
    ignored: Ignored

    def compare(self, fixtures: Iterable[Fixture], side_effects: bool) -> Iterator[Comparison]:
        options = Options(self.jobs, spares=True, side_effects=side_effects, ignored=self.ignored)
        # Only one side can be active in the process at a time, so each takes a whole batch.
        for batch in batches(fixtures):
            before = list(replay(self.old, batch, options))
            after = replay(self.new, batch, options)
            for old, new in zip(before, after, strict=True):
                names = _differing(old.effect, new.effect)
                differing = tuple(sorted(names - self.wording))
                yield Comparison(old, new, differing, bool(names & self.wording))

    def compare_cases(self, cases: Iterable[Case]) -> Iterator[Comparison]:
        # There are thousands of cases, too many to look through the project's files after each.
        for batch in batches(cases):
            comparisons = self.compare((case.as_fixture() for case in batch), side_effects=False)
            for case, comparison in zip(batch, comparisons, strict=True):
                yield replace(comparison, case=case)


def _differing(old: Effect, new: Effect) -> set[str]:
    # Values are compared as JSON, because in Python 1 equals True.
    before, after = (
        {(name, json.dumps(value, sort_keys=True)) for name, value in effect.items()}
        for effect in (old, new)
    )
    return {name for name, _ in before ^ after}


def _behaviour(result: Result) -> Hashable:
    """The verdict, and which rules answered or broke."""
    parts = [part for part in result.parts if part.effect or part.problems]
    answers = ((part.rule, verdict_of(part.effect), bool(part.problems)) for part in parts)
    return result.verdict, *answers


def _rank(comparison: Comparison) -> Rank:
    verdicts = {comparison.old.verdict, comparison.new.verdict}
    if verdicts & {*REFUSALS, "ask"}:
        return Rank.REFUSED
    return Rank.ANSWERED if comparison.old.effect or comparison.new.effect else Rank.IGNORED


def _examples(tried: Iterable[Comparison], report: Report) -> list[Comparison]:
    """The smallest derived case for each kind of change and symptom."""
    # A fixture that differs passes that on to most cases derived from it, which is no news.
    known = {(found.fixture, found.symptom) for found in report.differences}
    examples: dict[Hashable, Comparison] = {}
    for comparison in tried:
        report.variations += 1
        case, symptom = _case_of(comparison), comparison.symptom
        if not (comparison.differing or comparison.failed) or (case.fixture, symptom) in known:
            continue
        # Two changes are news only if neither of them has been enough alone.
        enough_alone = [change for change in case.changes if ((change,), symptom) in examples]
        kind = tuple(enough_alone[:1] or sorted(case.changes))
        if earlier := examples.get((kind, symptom)):
            smaller = min(earlier, comparison, key=lambda found: _case_of(found).size)
            comparison = replace(smaller, alike=earlier.alike + 1)
        examples[kind, symptom] = comparison
    return list(examples.values())


def _shortened(example: Comparison, sides: _Sides) -> Comparison:
    """Leave words out of the fixture's command, as long as the same change shows the symptom."""
    pending = _case_of(example).unchanged().shorter()
    for _ in range(_SHORTER_COMMANDS):
        if not pending:
            break
        call = pending.pop(0)
        case = _case_of(example)
        candidates = [one for one in call.changed_like(case) if one.size < case.size]
        unchanged, *changed = sides.compare_cases([call, *candidates[:_SPELLINGS_OF_EACH]])
        showing = [found for found in changed if found.symptom == example.symptom]
        # If the shorter command shows it even unchanged, that is another difference.
        if showing and unchanged.symptom != example.symptom:
            example = showing[0]
            pending = call.shorter()
    return example


def _case_of(comparison: Comparison) -> Case:
    assert comparison.case is not None
    return comparison.case
