"""Plan an import: which hooks go where, and what the user should know about it."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hookport import hosts
from hookport.config.edits import Edits, add_handler
from hookport.config.hook_file import Entry, HookFile
from hookport.config.json_file import parse
from hookport.config.layout import Source
from hookport.errors import HookportError
from hookport.install.plan import installations
from hookport.tools.importing.agents_table import update_table
from hookport.tools.importing.candidates import candidates, shortfalls
from hookport.tools.importing.script_copies import ScriptCopier, words_of

_MARK = "importedFrom"  # The key under which a copy keeps the fingerprint of its source.


@dataclass(frozen=True)
class OfferedHook:
    """One hook that could be imported, and what became of it."""

    number: int
    scope: str
    event: str
    matcher: str | None
    command: str  # As it runs in the new host, if it was imported.
    status: str  # "imported", "skipped" or "there already".


@dataclass
class Import:
    """What an import would change. Nothing is written until `edits` are applied."""

    edits: Edits = field(default_factory=Edits)
    hooks: list[OfferedHook] = field(default_factory=list)
    left: list[str] = field(default_factory=list)  # Each thing that is not carried over, and why.
    notes: list[str] = field(default_factory=list)


def destinations() -> list[str]:
    """The names of the hosts that hooks can be imported into."""
    return [name for name in hosts.names() if hosts.get(name).layout.imports_hooks]


def plan_import(
    host: str,
    project: Path,
    choose: Callable[[Entry], Entry | None] = lambda entry: entry,
    only: Collection[int] | None = None,
) -> Import:
    """Plan to copy the default host's hooks into another host's files.

    Args:
        host: One of `destinations()`.
        project: The project's root.
        choose: Is asked about each new hook. It returns the entry, perhaps edited, or None to skip.
        only: The numbers of the hooks to consider, counted from 1. The default is all of them.
    """
    if host not in destinations():
        raise HookportError(f"hooks can be imported into {' or '.join(destinations())}, not {host}")
    found = candidates(hosts.get(host), project)
    if only is not None and not all(1 <= number <= len(found.entries) for number in only):
        raise HookportError(f"--only takes numbers from 1 to {len(found.entries)}")
    planner = _Planner(host, project, Import(left=found.left))
    for number, entry in enumerate(found.entries, 1):
        planner.offer(number, entry, choose if only is None or number in only else _skip)
    return planner.finish(found.entries)


def _skip(_entry: Entry) -> None:
    return None


def _fingerprint(entry: Entry) -> str:
    """Kept on the copy, so that a later import knows it even after an edit."""
    return hashlib.sha256(entry.content.encode()).hexdigest()[:12]


def _content(entry: Entry, handler: dict[str, Any]) -> str:
    """Equal for two hooks that are written the same."""
    return json.dumps([entry.spec.name, entry.matcher, handler], sort_keys=True)


class _Planner:
    """Takes the hooks one at a time, and then changes each file once."""

    def __init__(self, host: str, project: Path, plan: Import) -> None:
        self._host = hosts.get(host)
        self._project = project
        self._plan = plan
        self._copier = ScriptCopier(host, project, plan.edits, plan.notes)
        self._new: dict[str, list[tuple[Entry, dict[str, Any]]]] = defaultdict(list)  # By scope.
        self._known: dict[str, set[str]] = {}
        self._imported_earlier: list[Entry] = []

    def offer(self, number: int, entry: Entry, choose: Callable[[Entry], Entry | None]) -> None:
        """Import the entry, unless it is there already or `choose` turns it down."""
        scope, handler = entry.source.scope, entry.raw
        known = self._known_at(scope)
        status = "there already"
        if _fingerprint(entry) in known or _content(entry, handler) in known:
            self._imported_earlier.append(entry)
        elif (chosen := choose(entry)) is None:
            status = "skipped"
        else:
            try:
                handler = self._copier.handler_for(chosen)
            except HookportError as error:
                self._plan.left.append(f"{entry.place}: {error}")
                return
            if _content(entry, handler) not in known:
                status = "imported"
                known.add(_fingerprint(entry))
                self._new[scope].append((entry, handler))
                self._plan.notes += shortfalls(entry, self._host)
        command = " ".join(words_of(handler)) if handler["type"] == "command" else handler["url"]
        hook = OfferedHook(number, scope, entry.spec.name, entry.matcher, command, status)
        self._plan.hooks.append(hook)

    def finish(self, offered: list[Entry]) -> Import:
        """Plan the changes to the hook files and to AGENTS.md."""
        plan, name = self._plan, self._host.name
        for scope, hooks in self._new.items():
            self._add(self._host.layout.source(scope, self._project), hooks)
        plan.notes += self._copier.outdated_copies(self._imported_earlier)
        sources = {source.path: source for source in self._host.layout.sources(self._project)}
        entries = [entry for source in sources.values() for entry in self._entries_in(source)]
        current = {None, *map(_fingerprint, offered)}
        plan.notes += [
            f"{entry.place}: its source has changed or gone; delete this copy if it is outdated"
            for entry in entries
            if entry.raw.get(_MARK) not in current
        ]
        update_table(self._project / "AGENTS.md", entries, plan.edits)
        if entries and not installations(name, self._project):
            plan.notes.append(f"the hooks run only after `hookport install --host {name}`")
        plan.notes = list(dict.fromkeys(plan.notes))
        return plan

    def _known_at(self, scope: str) -> set[str]:
        """The fingerprint and the content of each hook that the new host has at a scope."""
        if scope not in self._known:
            entries = self._entries_in(self._host.layout.source(scope, self._project))
            self._known[scope] = {str(entry.raw.get(_MARK)) for entry in entries}
            self._known[scope] |= {_content(entry, entry.raw) for entry in entries}
        return self._known[scope]

    def _entries_in(self, source: Source) -> list[Entry]:
        """The valid entries of a file, as it is planned so far."""
        content = None if source.retired else self._plan.edits.read(source.path)
        document = parse(str(source.path), content) if content and content.strip() else {}
        entries = HookFile(source, self._host.dialect).read(document).entries
        return [entry for entry in entries if entry.handler]

    def _add(self, source: Source, hooks: list[tuple[Entry, dict[str, Any]]]) -> None:
        edits, file = self._plan.edits, source.path
        if source.scope == "local" and edits.read(file) is None:
            edits.ignore(file)
        with edits.json(file) as document:
            is_bare = source.bare and "hooks" not in document
            events = document if is_bare else document.setdefault("hooks", {})
            for entry, handler in hooks:
                marked = handler | {_MARK: _fingerprint(entry)}
                add_handler(events, entry.spec.name, entry.matcher, marked, file)
        self._host.layout.prepare(file, document, edits)
