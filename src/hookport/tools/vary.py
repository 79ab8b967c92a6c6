"""Derive new cases from the tool calls in fixtures, for `diff --vary`.

A case is only ever a payload for the hooks. The command in it is never run.
"""

from __future__ import annotations

import hashlib
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from hookport.protocol.events import Event
from hookport.protocol.table import spec_of
from hookport.tools.fixtures import Fixture
from hookport.tools.spellings import line_spellings, path_spellings, shorter_lines

# The arguments that can be varied. A call's first one is used.
_ARGUMENTS = ("command", "file_path", "notebook_path", "path")
# What each tool that works on one file takes besides its `file_path`.
_FILE_TOOLS: dict[str, dict[str, str]] = {
    "Read": {},
    "Write": {"content": "new\n"},
    "Edit": {"old_string": "old", "new_string": "new"},
}
# How many cases with two changes are drawn for one call.
_DOUBLE_CHANGES = 30
_LONGEST_TEXT = 2000


@dataclass(frozen=True)
class Vary:
    """How to derive more cases from the fixtures."""

    seed: int = 0
    """The same seed and fixtures give the same cases."""
    calls: int = 100
    """How many different tool calls to vary, at most."""


class Rank(IntEnum):
    """What the hooks made of a call. A guard's edge is most likely next to what it refused."""

    REFUSED = 0
    ANSWERED = 1
    IGNORED = 2


@dataclass(frozen=True)
class Case:
    """A fixture's tool call, with its command or its path changed."""

    fixture: Fixture
    """The fixture that supplies the rest of the payload."""
    tool: str
    argument: str
    """The name of the tool's argument that is varied."""
    text: str
    """That argument's value."""
    cwd: str
    changes: tuple[str, ...] = ()
    """What was changed, in words for the user."""

    @classmethod
    def of(cls, fixture: Fixture, event: Event) -> Case | None:
        """The unchanged call, or None if the event has no command or path to vary."""
        arguments = event.raw.get("tool_input")
        if not isinstance(arguments, dict):
            return None
        for name in _ARGUMENTS:
            text = arguments.get(name)
            if isinstance(text, str) and text:
                tool, cwd = str(event.raw.get("tool_name")), str(event.raw.get("cwd", "/"))
                return cls(fixture, tool, name, text, cwd)
        return None

    @property
    def size(self) -> tuple[int, int]:
        """Orders cases by how easy they are to read."""
        return len(self.changes), len(self.text)

    def unchanged(self) -> Case:
        """The call as it is in the fixture."""
        call = self.fixture.load().raw
        text = call["tool_input"][self.argument]
        return replace(self, tool=str(call.get("tool_name")), text=text, changes=())

    def payload(self) -> dict[str, Any]:
        """What the hooks are sent."""
        payload = self.fixture.load().raw
        same_tool = self.tool == payload.get("tool_name")
        arguments = payload["tool_input"] if same_tool else _FILE_TOOLS[self.tool]
        arguments = arguments | {self.argument: self.text}
        return payload | {"tool_name": self.tool, "tool_input": arguments}

    def as_fixture(self) -> Fixture:
        """The case in the form that hooks are tried on."""
        return Fixture(self.fixture.place, lambda: json.dumps(self.payload()).encode())

    def changed_once(self) -> list[Case]:
        """Every case that one more change makes of this one."""
        spellings = line_spellings if self.argument == "command" else path_spellings
        cases: dict[tuple[str, str], Case] = {}
        for change, text in spellings(self.text, self.cwd):
            case = replace(self, text=text, changes=(*self.changes, change))
            cases.setdefault((self.tool, text), case)
        if self.tool in _FILE_TOOLS and self.argument == "file_path":
            for tool in _FILE_TOOLS:
                case = replace(self, tool=tool, changes=(*self.changes, "another tool"))
                cases[tool, self.text] = case
        cases.pop((self.tool, self.text), None)
        return list(cases.values())

    def changed_twice(self, seed: int) -> list[Case]:
        """A sample of the cases that two more changes make. The same seed draws the same ones."""
        chance = random.Random(f"{seed} {self.text!a}")
        firsts = self.changed_once()
        cases = []
        for first in chance.sample(firsts, min(len(firsts), _DOUBLE_CHANGES)):
            if seconds := first.changed_once():
                cases.append(chance.choice(seconds))
        return cases

    def changed_like(self, other: Case) -> list[Case]:
        """The cases that the kinds of change made to `other` make of this one, smallest first."""
        cases = [self]
        for change in other.changes:
            changed = (new for case in cases for new in case.changed_once())
            cases = [case for case in changed if case.changes[-1] == change]
        return sorted(cases, key=lambda case: case.size)

    def shorter(self) -> list[Case]:
        """This case with a part of its command left out."""
        if self.argument != "command":
            return []
        return [replace(self, text=text) for text in shorter_lines(self.text)]


class CallSample:
    """Chooses which of a corpus's calls to vary: by their rank, and then by the seed."""

    def __init__(self, vary: Vary) -> None:
        self._vary = vary
        self._seen: set[bytes] = set()
        self._kept: list[tuple[Rank, bytes, Case]] = []

    @property
    def left_out(self) -> int:
        """How many different calls were offered and not chosen."""
        return len(self._seen) - len(self._kept)

    def offer(self, fixture: Fixture, rank: Rank) -> None:
        """Consider a fixture's call, if it is about to be made and was not offered before."""
        event = fixture.load()
        call = Case.of(fixture, event)
        if call is None or not spec_of(event).gates:
            return
        identity = (self._vary.seed, rank, event.hook_event_name, call.tool, call.text)
        digest = hashlib.blake2b(ascii(identity).encode(), digest_size=8).digest()
        is_new = digest not in self._seen
        self._seen.add(digest)
        if is_new and len(call.text) <= _LONGEST_TEXT:
            self._kept.append((rank, digest, call))
            self._kept.sort()
            del self._kept[self._vary.calls :]

    def cases(self) -> Iterator[Case]:
        """Every single change to the chosen calls, then some double ones to those answered."""
        for _, _, call in self._kept:
            yield from call.changed_once()
        for rank, _, call in self._kept:
            if rank is not Rank.IGNORED:
                yield from call.changed_twice(self._vary.seed)
