"""Read a project's log of decisions (docs/testing.md)."""

from __future__ import annotations

import json
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import BinaryIO, Literal

import msgspec

from hookport.session.log_file import EARLIEST, NEWER, OLDER
from hookport.session.storage import find_storage
from hookport.tools.leftovers import old_logs

_POLL_SECONDS = 0.1


@dataclass
class RulePart:
    """What one rule answered or printed."""

    rule: str
    place: str
    observed: bool
    verdict: str | None
    reason: str | None
    fields: list[str]
    problems: list[str]
    printed: str | None
    ms: float


@dataclass
class Record:
    """One decision."""

    v: Literal[1]
    time: str
    host: str
    via: str
    session: str | None
    event: str
    tool: str | None
    summary: str
    verdict: str | None
    reason: str | None
    fields: list[str]
    problems: list[str]
    rules: list[RulePart]


@dataclass
class Filter:
    """Which records are wanted. Each attribute that is set must hold."""

    verdict: str | None = None
    rule: str | None = None
    event: str | None = None
    host: str | None = None
    session: str | None = None
    seconds: float | None = None
    observed: bool = False

    def accepts(self, record: Record) -> bool:
        """Whether the record is wanted."""
        if self.event not in (None, record.event) or self.host not in (None, record.host):
            return False
        if not (record.session or "").startswith(self.session or ""):
            return False
        if self.seconds is not None and record.time < _time_before(self.seconds):
            return False
        parts = [part for part in record.rules if self.accepts_rule(part)]
        if self.rule is not None or self.observed:
            verdicts = [part.verdict or "none" for part in parts]
        else:
            verdicts = [record.verdict or "none", *(part.verdict for part in parts if part.verdict)]
        return self.verdict in verdicts if self.verdict else bool(verdicts)

    def accepts_rule(self, rule: RulePart | RuleCount) -> bool:
        """Whether the rule is among those that `rule` and `observed` ask about."""
        return (self.rule or "") in rule.rule and (rule.observed or not self.observed)


def _time_before(seconds: float) -> str:
    """A moment as the log writes it, so that texts compare as times do."""
    since_1970 = min(seconds, time.time())
    return (datetime.now(UTC) - timedelta(seconds=since_1970)).strftime("%Y-%m-%dT%H:%M:%S")


class LogReader:
    """The log of the project that a `folder` is in. `warn` is told of lines that are no records."""

    def __init__(self, folder: str, warn: Callable[[str], object] = lambda text: None) -> None:
        self.folder = find_storage(folder)
        self._in_the_project = old_logs(folder)
        self.exists = False
        self._warn = warn
        self._file: BinaryIO | None = None
        self._lines_read = 0

    def read(self) -> Iterator[Record]:
        """The records so far, oldest first."""
        own = [os.path.join(self.folder, name) for name in (EARLIEST, OLDER, NEWER)]
        for path in [*map(str, self._in_the_project), *own]:
            self._open(path)
            yield from self._records()

    def follow(self) -> Iterator[Record]:
        """After `read`, each new record as it is written, without end."""
        while True:
            path = os.path.join(self.folder, NEWER)
            # This is looked at first, so that the last lines of a file that is full are not missed.
            is_current = self._file is not None and _is_at(self._file, path)
            yield from self._records()
            if not is_current:
                self._open(path)
            time.sleep(_POLL_SECONDS)

    def _open(self, path: str) -> None:
        if self._file:
            self._file.close()
        self._lines_read = 0
        try:
            self._file = open(path, "rb")  # noqa: SIM115
            self.exists = True
        except (FileNotFoundError, NotADirectoryError):
            self._file = None

    def _records(self) -> Iterator[Record]:
        if self._file is None:
            return
        for line in iter(self._file.readline, b""):
            if not line.endswith(b"\n"):  # A writer is still at it, or was cut off.
                self._file.seek(-len(line), os.SEEK_CUR)
                return
            self._lines_read += 1
            try:
                yield msgspec.convert(json.loads(line), Record)
            except (ValueError, RecursionError, msgspec.ValidationError) as error:
                self._warn(f"{self._file.name}:{self._lines_read} is left out: {error}")


def _is_at(file: BinaryIO, path: str) -> bool:
    """Whether an open file is still the one at its path, and was not moved or removed."""
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.stat(path))
    except FileNotFoundError:
        return False


@dataclass
class RuleCount:
    """How often a rule gave each answer: a verdict, "failed" or "other"."""

    rule: str
    place: str
    observed: bool
    answers: dict[str, int]


def count_by_rule(records: Iterable[Record]) -> list[RuleCount]:
    """A count for each rule in the records, the busiest first."""
    counters: dict[tuple[str, str, bool], Counter[str]] = {}
    for record in records:
        for part in record.rules:
            # An edit moves a rule to another line, and it is still the same rule.
            key = (part.rule, part.place.rpartition(":")[0] or part.place, part.observed)
            answer = "failed" if part.problems else part.verdict or "other"
            counters.setdefault(key, Counter())[answer] += 1
    busiest_first = sorted(counters.items(), key=lambda item: -item[1].total())
    return [RuleCount(*key, dict(counter.most_common())) for key, counter in busiest_first]
