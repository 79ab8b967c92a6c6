"""Count what each rule saw and refused, which shows how much a comparison has tested."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from hookport.policy.rule import Rule
from hookport.tools.replay import REFUSALS, Result, verdict_of
from hookport.tools.runs import Runner


@dataclass
class Counts:
    """How many payloads a rule was given, refused, and left to the user."""

    seen: int = 0
    refused: int = 0
    asked: int = 0


@dataclass
class RuleCount:
    """What one rule did in a comparison."""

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
    def never_refused(self) -> bool:
        """Whether it may be a guard, and nothing made it refuse or ask."""
        stopped = any(counts.refused or counts.asked for counts in (self.fixtures, self.variations))
        return self.could_refuse and not stopped


class RuleCounter:
    """Keeps a `RuleCount` for each rule of one side, which `side` names."""

    def __init__(self, side: str, runner: Runner) -> None:
        self._runner = runner
        self._counts: dict[Hashable, RuleCount] = {}
        for rule in runner.rules:
            self._counts.setdefault(runner.key_of(rule), RuleCount(side, rule))

    def counts(self) -> list[RuleCount]:
        """The counts, in the order of the rules. They go on growing."""
        return list(self._counts.values())

    def count(self, result: Result, *, derived: bool) -> None:
        """Add the result of a fixture, or of a case that was `derived` from one."""
        for part in result.parts:
            count = self._counts[self._runner.key_of(part.rule)]
            if not count.reached:
                count.rule = part.rule  # A `--command` is shown under the first event that it got.
            count.could_refuse |= part.rule.spec.gates
            counts = count.variations if derived else count.fixtures
            counts.seen += 1
            if part.problems:
                continue  # A broken guard blocks, but that shows nothing about what it refuses.
            if verdict_of(part.effect) in REFUSALS:
                counts.refused += 1
            elif verdict_of(part.effect) == "ask":
                counts.asked += 1
