"""What the installers of hosts with translated command hooks have in common."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hookport.config import json_file
from hookport.config.problem import ConfigError, Problem
from hookport.install.entries import Entry, EntryInstaller
from hookport.install.installer import Installation

_MARGIN_SECONDS = 10


class TranslatedInstaller(EntryInstaller):
    """Such a host goes ahead when a hook times out, and may have one file for two scopes."""

    def handler(self, entry: Entry) -> dict[str, Any]:
        """The host waits longer than the hook takes to give up, even on a machine under load."""
        timeout = self.layout.format.timeout(entry.seconds + _MARGIN_SECONDS)
        return {**super().handler(entry), "timeout": timeout}

    def remarks(self, installation: Installation, start: Path) -> Iterator[Problem]:
        yield from super().remarks(installation, start)
        site = installation.site
        file = self.hooks_file(site)
        if site.scope == "local" and _git_agrees(file, "ls-files", "--error-unmatch"):
            what = "git tracks this file, and our entries in it hold paths of this machine"
            yield installation.problem(what, "before committing it, install with --scope project")
        if site.scope == "project" and _git_agrees(file, "check-ignore"):
            what = "git ignores this file, so teammates will not get the hooks"
            yield installation.problem(what, "remove it from .gitignore")

    def elsewhere_only(self, installation: Installation) -> Problem:
        """The host does not look for these hooks from the folder where the session starts."""
        project = installation.site.project
        what = f"{self.host.title} loads these hooks only when it starts in {project}"
        return installation.problem(what, "start it there, or install with --scope user")


def read_settings(file: Path) -> dict[str, Any]:
    """One of the host's own JSON files. It takes nothing from one that does not parse."""
    try:
        return json_file.read(file, True)
    except ConfigError:
        return {}


def _git_agrees(file: Path, *question: str) -> bool:
    argv = ["git", *question, "--", file.name]
    try:
        return subprocess.run(argv, cwd=file.parent, capture_output=True).returncode == 0
    except OSError:
        return False  # There is no git here, or no such folder.
