"""Where each host keeps its hooks, in the order they are read."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hookport.policy.script import claude_folder

SCOPES = ("local", "project", "user")


@dataclass(frozen=True)
class Source:
    """One file that may hold hooks."""

    path: Path
    scope: str  # for a plugin, that of the file which enables it
    bare: bool = False  # events are top-level keys, and a `hooks` wrapper is optional
    retired: bool = False  # hooks here do not run, and draw a warning
    project: Path | None = None  # CLAUDE_PROJECT_DIR, if not the policy's
    plugin_root: Path | None = None
    plugin_id: str | None = None


def user_folder(host: str) -> Path:
    if host == "omp":
        return Path.home() / ".omp/agent"
    if host == "opencode":
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
    return Path(claude_folder())


def folder(host: str, scope: str, project: Path) -> Path:
    return user_folder(host) if scope == "user" else project / f".{host}"


def hooks_file(host: str, scope: str, project: Path) -> Path:
    """The file that holds a scope's hooks."""
    if host == "omp" and scope == "user" and (path := os.environ.get("OMP_HOOKS_SETTINGS")):
        return Path(path).expanduser()
    stem = "hooks" if host == "opencode" else "settings"
    return folder(host, scope, project) / (stem + ".local" * (scope == "local") + ".json")


def sources(host: str, project: Path | None) -> list[Source]:
    """A project's files come only when it is named, since its hooks are its author's code."""
    found = _managed() if host == "claude" else []
    bare = host == "opencode"
    found.append(Source(hooks_file(host, "user", Path()), "user", bare))
    for root in [project, *(_above(project) if bare else ())] if project else ():
        for scope in ("project", "local"):
            found.append(Source(hooks_file(host, scope, root), scope, bare, project=root))
    if bare:
        old = [
            source.path.with_name("settings.json") for source in found if source.scope != "local"
        ]
        found += [Source(path, "project", retired=True) for path in old]
    unique: dict[Path, Source] = {}
    for source in found:  # in the home folder, the user's file is the project's too
        unique.setdefault(source.path, source)
    return list(unique.values())


def _managed() -> list[Source]:
    root = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else None
    default = Path(root or "/etc/claude-code", "managed-settings.json")
    path = Path(os.environ.get("HOOKPORT_MANAGED_SETTINGS") or default)
    drop_ins = sorted(path.with_suffix(".d").glob("[!.]*.json"))
    return [Source(file, "managed") for file in (path, *drop_ins)]


def _above(project: Path) -> Iterator[Path]:
    """The worktree, and on the way there each folder whose bridge OpenCode loads."""
    for root in (project, *project.parents):
        is_worktree = (root / ".git").exists()
        if is_worktree or (root / ".opencode/hookport").is_dir():
            yield root
        if is_worktree:
            return
