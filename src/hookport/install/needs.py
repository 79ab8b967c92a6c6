"""What a host must be told in advance about a policy.

It is plain data, so that the interpreter which the entries start can work it out for another.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from hookport.install.line import Entry
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.protocol.table import EventSpec
from hookport.runtime.command_hook import delivery_of
from hookport.runtime.wiring import fails_closed, host_matcher, time_allowed


@dataclass
class Needs:
    """The entries for one policy, and what its user should know.

    Args:
        entries: One for each event, and lane, that has rules.
        warnings: A sentence for each rule that the host cannot serve fully.
        not_in_mod: For each event that a mod must leave to the entries, a sentence on why.
        closed_in_mod: The events that a mod refuses when it has no worker.
    """

    entries: list[Entry]
    warnings: list[str] = field(default_factory=list)
    not_in_mod: dict[str, str] = field(default_factory=dict)
    closed_in_mod: list[str] = field(default_factory=list)

    def named(self, runs: str) -> Needs:
        """The same needs, for a policy that is recorded under this name."""
        for entry in self.entries:
            entry.runs = runs
        return self

    def to_json(self) -> str:
        """The text that `from_json` reads."""
        return json.dumps(vars(self) | {"entries": list(map(vars, self.entries))})

    @classmethod
    def from_json(cls, text: str) -> Needs:
        """Raises `ValueError`, `LookupError` or `TypeError` for any other text."""
        fields = json.loads(text)
        return cls(**fields | {"entries": [Entry(**entry) for entry in fields["entries"]]})


def entries_for(name: str, policy: Policy, rules: Iterable[Rule], lanes: bool) -> list[Entry]:
    """The entries that run these rules of a policy.

    Args:
        name: The policy as it is recorded.
        policy: The policy itself.
        rules: Those of its rules that the host can serve.
        lanes: Whether the host runs an entry in the background, so that such rules get their own.
    """
    groups: dict[tuple[EventSpec, str], list[Rule]] = {}
    for rule in rules:
        groups.setdefault((rule.spec, delivery_of(rule) if lanes else ""), []).append(rule)
    return [
        Entry(
            spec.name,
            name,
            closed=not lane and fails_closed(policy, spec),
            lane=lane,
            files=host_matcher(policy, spec) or "",
            timeout=math.ceil(time_allowed(group, spec)),
        )
        for (spec, lane), group in groups.items()
    ]


def standing_entry(spec: EventSpec, runs: str, closed: bool) -> Entry:
    """An entry that is written before the rules are known, and so has the event's usual time."""
    return Entry(spec.name, runs, closed, timeout=math.ceil(time_allowed((), spec)))
