"""What `install` wrote that is not in force, and hooks that nothing runs."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from hookport import config, hosts
from hookport.config import Problem
from hookport.config.layout import switched_off
from hookport.install.status import statuses


def findings(host: str, project: Path) -> Iterator[Problem]:
    """The problems of every installation in the host, for a session started in `project`."""
    found = statuses(host, project)
    for status in found:
        yield from status.obstacles
        yield from status.remarks
    configured = config.load(host, project)
    for scope in {file.source.scope for file in configured.files() if file.entries}:
        yield from switched_off(host, project, scope)
    needs_bridge = "command" not in hosts.get(host).installer.ways
    if needs_bridge and configured.entries() and not found:
        what = f"{host} has hooks, but no bridge to run them"
        yield Problem(str(project), "", what, f"run `hookport install --host {host}`")
