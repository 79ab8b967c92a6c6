"""Install into Gemini CLI's settings."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hookport.config.problem import Problem
from hookport.hosts.gemini.files import HOOK_NAME
from hookport.install.entries import Entry
from hookport.install.installer import Installation
from hookport.install.translated import TranslatedInstaller, read_settings


class Installer(TranslatedInstaller):
    """Gemini reads a project's settings only in a trusted folder, and never from a subfolder."""

    def handler(self, entry: Entry) -> dict[str, Any]:
        # Gemini pastes a variable of its own environment over `$name`, but leaves `${name-}`.
        line = re.sub(r"\$([A-Za-z_]\w*)", r"${\1-}", entry.line)
        return {"name": HOOK_NAME, **super().handler(entry), "command": line}

    def obstacles(self, installation: Installation, start: Path) -> Iterator[Problem]:
        yield from super().obstacles(installation, start)
        if installation.site.scope != "user" and start != installation.site.project:
            yield self.elsewhere_only(installation)
        if not self.trusts(start):
            what = f"Gemini CLI runs no hooks in {start} until you trust that folder"
            yield installation.problem(what, "start `gemini` there and accept its question")

    def remarks(self, installation: Installation, start: Path) -> Iterator[Problem]:
        yield from super().remarks(installation, start)
        if installation.site.scope != "user" and start == installation.site.project:
            what = "Gemini CLI does not load these hooks when it starts in a subfolder"
            yield installation.problem(what, "to guard such sessions, install with --scope user")

    def trusts(self, start: Path) -> bool:
        folder = self.layout.user_folder()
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
