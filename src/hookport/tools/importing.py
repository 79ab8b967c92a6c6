"""`hookport import`: Claude Code's hooks, copied into the configuration of OMP or OpenCode.

`plan_import` finds the hooks that the other agent could run, offers each, and lists those that are
taken in AGENTS.md. Their scripts are the business of `script_copies`.
"""

from __future__ import annotations

import codecs
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hookport import hosts
from hookport.config.edits import Edits, add_handler
from hookport.config.hook_file import (
    CommandHandler,
    ConfiguredHook,
    HookFile,
    HttpHandler,
    disables,
)
from hookport.config.json_file import parse, read
from hookport.config.layout import Source
from hookport.config.problem import ConfigError
from hookport.errors import HookportError
from hookport.install.entries import installed_by
from hookport.install.plan import installations
from hookport.protocol.host import Host
from hookport.tools.check.entries import UNSUPPORTED_EVENTS, hooks_further_up
from hookport.tools.script_copies import ScriptCopier, words_of
from hookport.tools.text import one_line

_SOURCE_KEY = "importedFrom"  # The key under which a copy keeps the fingerprint of its source.

_NOT_HOOKS = {
    "env": "these variables are not set for the imported hooks",
    "enabledPlugins": "these plugins' hooks are not imported",
}

_START, _END = b"<!-- Hooks_START -->", b"<!-- Hooks_END -->"
_MARKER_ON_ITS_OWN_LINE = re.compile(
    rb"(?m)^(?:%s)?[ \t]*(%s|%s)[ \t\r]*$" % (codecs.BOM_UTF8, _START, _END)
)
_MARKER_OUTSIDE_CODE = re.compile(rb"(?<!`)(%s|%s)" % (_START, _END))
_HEADING = [
    "These hooks run on your actions, and may refuse or change them.",
    "",
    "| Event | Matcher | Command | Scope |",
    "|---|---|---|---|",
]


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
    choose: Callable[[ConfiguredHook], ConfiguredHook | None] = lambda entry: entry,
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
    found = _candidates(hosts.get(host), project)
    if only is not None and not all(1 <= number <= len(found.entries) for number in only):
        raise HookportError(f"--only takes numbers from 1 to {len(found.entries)}")
    notes = [str(note) for note in hooks_further_up(hosts.DEFAULT, project)]
    planner = _Planner(host, project, Import(left=found.left, notes=notes))
    for number, entry in enumerate(found.entries, 1):
        planner.offer(number, entry, choose if only is None or number in only else _skip)
    return planner.finish(found.entries)


def _skip(_entry: ConfiguredHook) -> None:
    return None


def _fingerprint(entry: ConfiguredHook) -> str:
    """Kept on the copy, so that a later import knows it even after an edit."""
    return hashlib.sha256(entry.content.encode()).hexdigest()[:12]


def _content(entry: ConfiguredHook, handler: dict[str, Any]) -> str:
    """Equal for two hooks that are written the same."""
    return json.dumps([entry.spec.name, entry.matcher, handler], sort_keys=True)


class _Planner:
    """Takes the hooks one at a time, and then changes each file once."""

    def __init__(self, host: str, project: Path, plan: Import) -> None:
        self._host = hosts.get(host)
        self._project = project
        self._plan = plan
        self._copier = ScriptCopier(host, project, plan.edits, plan.notes)
        self._new: dict[str, list[tuple[ConfiguredHook, dict[str, Any]]]] = defaultdict(
            list
        )  # By scope.
        self._known: dict[str, set[str]] = {}
        self._imported_earlier: list[ConfiguredHook] = []

    def offer(
        self,
        number: int,
        entry: ConfiguredHook,
        choose: Callable[[ConfiguredHook], ConfiguredHook | None],
    ) -> None:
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
                self._plan.notes += _shortfalls(entry, self._host)
        command = " ".join(words_of(handler)) if handler["type"] == "command" else handler["url"]
        hook = OfferedHook(number, scope, entry.spec.name, entry.matcher, command, status)
        self._plan.hooks.append(hook)

    def finish(self, offered: list[ConfiguredHook]) -> Import:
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
            if entry.raw.get(_SOURCE_KEY) not in current
        ]
        _update_table(self._project / "AGENTS.md", entries, plan.edits)
        if entries and not installations(name, self._project):
            plan.notes.append(f"the hooks run only after `hookport install --host {name}`")
        plan.notes = list(dict.fromkeys(plan.notes))
        return plan

    def _known_at(self, scope: str) -> set[str]:
        """The fingerprint and the content of each hook that the new host has at a scope."""
        if scope not in self._known:
            entries = self._entries_in(self._host.layout.source(scope, self._project))
            self._known[scope] = {str(entry.raw.get(_SOURCE_KEY)) for entry in entries}
            self._known[scope] |= {_content(entry, entry.raw) for entry in entries}
        return self._known[scope]

    def _entries_in(self, source: Source) -> list[ConfiguredHook]:
        """The valid entries of a file, as it is planned so far."""
        content = None if source.retired else self._plan.edits.read(source.path)
        document = parse(str(source.path), content) if content and content.strip() else {}
        entries = HookFile(source, self._host.dialect).read(document).entries
        return [entry for entry in entries if entry.handler]

    def _add(self, source: Source, hooks: list[tuple[ConfiguredHook, dict[str, Any]]]) -> None:
        edits, file = self._plan.edits, source.path
        if source.scope == "local" and edits.read(file) is None:
            edits.ignore(file)
        with edits.json(file) as document:
            is_bare = source.bare and "hooks" not in document
            events = document if is_bare else document.setdefault("hooks", {})
            for entry, handler in hooks:
                copy = handler | {_SOURCE_KEY: _fingerprint(entry)}
                add_handler(events, entry.spec.name, entry.matcher, copy, file)
        self._host.layout.prepare(file, document, edits)


@dataclass
class _Candidates:
    """What the default host's settings hold for another host."""

    entries: list[ConfiguredHook] = field(default_factory=list)
    left: list[str] = field(default_factory=list)  # Each thing that is not carried over, and why.


def _candidates(host: Host, project: Path) -> _Candidates:
    """Read the user's and the project's hooks, and sort out those that `host` could run."""
    found = _Candidates()
    # A switch in one agent's settings has no say over the retired files of another.
    for sources in (_own_sources(project), _retired_sources(project)):
        files = [file for source in sources if (file := _read(source, found.left))]
        is_off = disables(files)
        for entry in (entry for file in files for entry in file.entries if entry.handler):
            why = "disableAllHooks has switched it off" if is_off else _obstacle(entry, host, files)
            if why:
                found.left.append(f"{entry.place}: {why}")
            else:
                found.entries.append(entry)
    return found


def _own_sources(project: Path) -> list[Source]:
    """In the home folder the project's file is the user's too, and it counts as the user's."""
    layout = hosts.get(hosts.DEFAULT).layout
    by_path: dict[Path, Source] = {}
    for scope in reversed(layout.scopes):
        source = layout.source(scope, project)
        by_path.setdefault(source.path, source)
    return list(by_path.values())


def _retired_sources(project: Path) -> list[Source]:
    """The files in which some host once kept hooks, written as the default host's are."""
    file_format = hosts.get(hosts.DEFAULT).layout.format
    by_path = {
        source.path: source.replace(retired=False, format=file_format)
        for name in hosts.names()
        for source in hosts.get(name).layout.sources(project)
        if source.retired and (source.scope == "user" or source.path.is_relative_to(project))
    }
    return list(by_path.values())


def _read(source: Source, left: list[str]) -> HookFile | None:
    try:
        document = read(source.path)
        file = HookFile(source, hosts.get(hosts.DEFAULT).dialect).read(document)
    except ConfigError as error:
        left.append(str(error))
        return None
    left += map(str, file.problems)
    left += [f"{source.path}: {setting}" for setting in _other_settings(document)]
    return file


def _obstacle(entry: ConfiguredHook, host: Host, files: list[HookFile]) -> str | None:
    if not isinstance(entry.handler, CommandHandler | HttpHandler):
        title = hosts.get(hosts.DEFAULT).title
        return f"a handler of type {entry.raw['type']} runs only in {title}"
    if installed_by(entry.raw):
        return f"it is hookport's own; use `hookport install POLICY --host {host.name}`"
    if host.effects(entry.spec) is None:
        return f"{host.name} has no {entry.spec.name} event"
    if isinstance(entry.handler, HttpHandler):
        if entry.spec.name in UNSUPPORTED_EVENTS["http"]:
            return f"an http hook does not run on {entry.spec.name}"
        if any(map(_restricts_http, files)):
            return "the settings restrict what http hooks may send, which would not apply there"
    return None


def _restricts_http(file: HookFile) -> bool:
    limits = (file.settings.allowed_http_hook_urls, file.settings.http_hook_allowed_env_vars)
    return limits != (None, None)


def _other_settings(document: dict[str, Any]) -> Iterator[str]:
    """The settings that guard or serve hooks, but are not hooks themselves."""
    permissions = document.get("permissions")
    for kind in ("deny", "ask", "allow"):
        rules = permissions.get(kind) if isinstance(permissions, dict) else None
        if isinstance(rules, list) and rules:
            listed = f"{len(rules)} in all" if kind == "allow" else ", ".join(map(str, rules))
            yield f"permissions.{kind} rules are not hooks, and will not apply: {listed}"
    for key, what in _NOT_HOOKS.items():
        if isinstance(values := document.get(key), dict):
            names = [name for name, value in values.items() if value is not False]
            if names:
                yield f"{key}: {what}: {', '.join(names)}"


def _shortfalls(entry: ConfiguredHook, host: Host) -> Iterator[str]:
    """What the hook can do where it comes from, and will not be able to in this host."""
    handler, event = entry.handler, entry.spec
    if isinstance(handler, CommandHandler) and (handler.background or handler.async_rewake):
        return
    if "deny" in event.effects and "deny" not in (host.effects(event) or ()):
        yield f"{entry.place}: in {host.name} a {event.name} hook runs, but cannot refuse"
    most = host.layout.max_hook_seconds
    if handler and most and (handler.timeout or 0) > most:
        yield f"{entry.place}: {host.name} stops a hook after {most:g} s, whatever its timeout"


def _update_table(file: Path, entries: Sequence[ConfiguredHook], edits: Edits) -> None:
    """Plan to list the entries between the file's markers. No other byte of it changes."""
    old = edits.read(file) or b""
    if old.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise HookportError(f"{file} is UTF-16; save it as UTF-8")
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    lines = [line.encode() for line in (*_HEADING, *map(_line_for, entries))]
    table = newline.join([_START, *lines, _END])
    markers = [*_MARKER_ON_ITS_OWN_LINE.finditer(old)] or [*_MARKER_OUTSIDE_CODE.finditer(old)]
    if [marker[1] for marker in markers] == [_START, _END]:
        edits.write(file, old[: markers[0].start(1)] + table + old[markers[1].end(1) :])
    elif markers:
        wanted = f"{_START.decode()} and then {_END.decode()}"
        raise HookportError(f"{file} must have {wanted} once each, or neither")
    elif entries:
        if old:
            old += newline if old.endswith(b"\n") else newline + newline
        edits.write(file, old + table + newline)


def _line_for(entry: ConfiguredHook) -> str:
    """The file is shared, so only the commands of shared hooks are shown in it."""
    handler, scope = entry.handler, entry.source.scope
    words = handler.words if isinstance(handler, CommandHandler) else [entry.raw["type"]]
    command = _code_span(" ".join(words)) if scope == "project" else "(private)"
    return f"| {entry.spec.name} | {_code_span(entry.matcher or '*')} | {command} | {scope} |"


def _code_span(text: str) -> str:
    """Markdown in which nothing of the text can end the span, the cell or the table."""
    text = one_line(text, 200).replace("|", "\\|")
    text = text.replace("<!--", "<!\\--").replace("-->", "--\\>")
    if "`" not in text:
        return f"`{text}`"
    fence = max(re.findall("`+", text), key=len) + "`"
    return f"{fence} {text} {fence}"
