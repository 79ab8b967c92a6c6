"""The hooks that could be imported, and what cannot be."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hookport import hosts
from hookport.config.hook_file import Entry, HookFile, disables
from hookport.config.json_file import read
from hookport.config.layout import Source
from hookport.config.models import CommandHandler, HttpHandler
from hookport.config.problem import ConfigError
from hookport.install.entries import installed_by
from hookport.protocol.host import Host
from hookport.tools.check.entries import UNSUPPORTED_EVENTS

_NOT_HOOKS = {
    "env": "these variables are not set for the imported hooks",
    "enabledPlugins": "these plugins' hooks are not imported",
}


@dataclass
class Candidates:
    """What the default host's settings hold for another host."""

    entries: list[Entry] = field(default_factory=list)
    left: list[str] = field(default_factory=list)  # Each thing that is not carried over, and why.


def candidates(host: Host, project: Path) -> Candidates:
    """Read the user's and the project's hooks, and sort out those that `host` could run."""
    found = Candidates()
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
        source.path: replace(source, retired=False, format=file_format)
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


def _obstacle(entry: Entry, host: Host, files: list[HookFile]) -> str | None:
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


def shortfalls(entry: Entry, host: Host) -> Iterator[str]:
    """What the hook can do where it comes from, and will not be able to in this host."""
    handler, event = entry.handler, entry.spec
    if isinstance(handler, CommandHandler) and (handler.background or handler.async_rewake):
        return
    if "deny" in event.effects and "deny" not in (host.effects(event) or ()):
        yield f"{entry.place}: in {host.name} a {event.name} hook runs, but cannot refuse"
    most = host.layout.max_hook_seconds
    if handler and most and (handler.timeout or 0) > most:
        yield f"{entry.place}: {host.name} stops a hook after {most:g} s, whatever its timeout"
