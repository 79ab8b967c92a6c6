"""What a host must be told in advance about a policy.

It is plain data, so that the interpreter which the entries start can work it out for another.
"""

from __future__ import annotations

import json
import linecache
import math
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hookport.install.line import Entry
from hookport.policy.function import FunctionRule
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import text_of
from hookport.protocol.host import Host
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


def not_given(host: Host, rules: Iterable[Rule]) -> list[str]:
    """A warning for each such thing that a rule's code names."""
    if host.native:
        return []
    return [
        f"the {rule.spec.name} rule at {rule.place} uses {name}, but {host.title} {instead}"
        for rule in rules
        if host.effects(rule.spec, host.ways_in[0]) is not None and not rule.is_repeat
        for name, instead in _lacking_for(rule)
        if name in source_of(rule)
    ]


def _lacking_for(rule: Rule) -> Iterator[tuple[str, str]]:
    if rule.spec.name == "SessionStart":
        yield "CLAUDE_ENV_FILE", "has no such file, so its variables are not set"
    if isinstance(rule, ScriptRule) and rule.reads_claudes_transcript:
        yield "CLAUDE_EFFORT", "does not set it"
        if rule.spec.has_tool:
            yield "transcript_path", "has none in Claude Code's form during a tool call"


def source_of(rule: Rule) -> str:
    """A script's text, or that of a function's file and of the modules imported from beside it."""
    if not isinstance(rule, FunctionRule):
        return text_of(rule) if isinstance(rule, ScriptRule) else ""
    folder = Path(rule.file).parent
    modules = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    beside = [file for file in modules if file and folder in Path(file).parents[:2]]
    return "".join(line for file in {rule.file, *beside} for line in linecache.getlines(file))
