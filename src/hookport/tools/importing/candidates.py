"""The hooks that could be imported, and what cannot."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hookport import hosts
from hookport.config.hook_file import Entry, HookFile, disables
from hookport.config.json_file import ConfigError, read
from hookport.config.models import CommandHandler
from hookport.config.sources import Source, folder, layout_of
from hookport.install.entries import installed_by
from hookport.protocol.dialects import DEFAULT_DIALECT

_OMP_SECONDS = 27  # see omp.ts
_NOT_HOOKS = {
    "env": "these variables are not set for the imported hooks",
    "enabledPlugins": "these plugins' hooks are not imported",
}


def fingerprint(entry: Entry) -> str:
    """Kept on the copy, so that a second run knows it even after an edit."""
    return hashlib.sha256(entry.content.encode()).hexdigest()[:12]


def candidates(host: str, project: Path, left: list[str]) -> Iterator[Entry]:
    """Adds to `left` whatever is not carried over."""
    files = []
    for source in _sources(project):
        try:
            document = read(source.path)
            files.append(file := HookFile(source, DEFAULT_DIALECT).read(document))
        except ConfigError as error:
            left.append(str(error))
            continue
        left += [*map(str, file.problems), *(f"{source.path}: {x}" for x in _others(document))]
    for entry in (entry for file in files for entry in file.entries if entry.handler):
        beside = [f for f in files if _is_claudes(f.source) == _is_claudes(entry.source)]
        why = "disableAllHooks has switched it off" if disables(beside) else _obstacle(entry, host)
        if why:
            left.append(f"{entry.place}: {why}")
        else:
            yield entry


def shortfalls(entry: Entry, host: str) -> Iterator[str]:
    """What the hook can do in Claude Code, and will not be able to in this host."""
    handler, name = entry.handler, entry.spec.name
    if not isinstance(handler, CommandHandler) or handler.background or handler.async_rewake:
        return
    if "deny" in entry.spec.effects and "deny" not in (hosts.get(host).effects(entry.spec) or ()):
        yield f"{entry.place}: in {host} a {name} hook runs, but cannot refuse"
    if host == "omp" and (handler.timeout or 0) > _OMP_SECONDS:
        yield f"{entry.place}: omp stops a hook after {_OMP_SECONDS} s, whatever its timeout"


def _is_claudes(source: Source) -> bool:
    return source.path.parent.name not in ("opencode", ".opencode")


def _sources(project: Path) -> list[Source]:
    scopes = ("user", "project", "local")
    found = [layout_of("claude").source(scope, project) for scope in scopes]
    found += [Source(folder("opencode", s, project) / "settings.json", s) for s in scopes[:2]]
    return list({source.path: source for source in reversed(found)}.values())[::-1]


def _obstacle(entry: Entry, host: str) -> str | None:
    if not isinstance(entry.handler, CommandHandler):
        return f"a handler of type {entry.raw['type']} runs only in Claude Code"
    if installed_by(entry.raw):
        return f"it is hookport's own; use `hookport install POLICY --host {host}`"
    if hosts.get(host).effects(entry.spec) is None:
        return f"{host} has no {entry.spec.name} event"
    return None


def _others(document: dict[str, Any]) -> Iterator[str]:
    permissions = document.get("permissions")
    for kind in ("deny", "ask", "allow") if isinstance(permissions, dict) else ():
        if isinstance(rules := document["permissions"].get(kind), list) and rules:
            listed = f"{len(rules)} in all" if kind == "allow" else ", ".join(map(str, rules))
            yield f"permissions.{kind} rules are not hooks, and will not apply: {listed}"
    for key, what in _NOT_HOOKS.items():
        named = document.get(key)
        if isinstance(named, dict) and (names := [k for k, v in named.items() if v is not False]):
            yield f"{key}: {what}: {', '.join(names)}"
