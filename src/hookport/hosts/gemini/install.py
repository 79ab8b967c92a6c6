"""Install into Gemini CLI's settings."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from hookport.config.problem import Problem
from hookport.hosts.gemini.files import HOOK_NAME, LAYOUT
from hookport.install.entries import EntryInstaller, EntrySetup, Route, read_settings
from hookport.protocol.host import Host

_NO_TOOL_EVENTS = (
    "under `gemini --acp`, as editors start it, Gemini CLI raises no tool event, so no rule sees "
    "or refuses a call there"
)


def installer(host: Host) -> EntryInstaller:
    """Gemini reads a project's settings only when it starts in that very folder."""
    setup = EntrySetup(
        caveat=lambda spec: _NO_TOOL_EVENTS if spec.has_tool else None,
        diagnose=_diagnose,
        trusts=_trusts,
        extra_fields=lambda entry: {"name": HOOK_NAME},
    )
    return EntryInstaller(host, setup)


def _diagnose(route: Route) -> Iterator[Problem]:
    if not _trusts(route.start):
        what = f"Gemini CLI runs no hooks in {route.start} until you trust that folder"
        yield route.installation.problem(what, "start `gemini` there and accept its question")


def _trusts(start: Path) -> bool:
    folder = LAYOUT.user_folder()
    match read_settings(folder / "settings.json"):
        case {"security": {"folderTrust": {"enabled": False}}}:
            return True
    if os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return True
    file = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or folder / "trustedFolders.json"
    levels = read_settings(Path(file))
    for path in sorted(levels, key=len, reverse=True):  # The most specific rule decides.
        covered = Path(path).parent if levels[path] == "TRUST_PARENT" else Path(path)
        if start.is_relative_to(covered.resolve()):
            return levels[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False
