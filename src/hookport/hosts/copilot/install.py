"""Install into Copilot CLI's `hooks` folders."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from hookport.config.edits import handlers_in
from hookport.config.problem import Problem
from hookport.hosts.copilot.files import project_at
from hookport.install.entries import installed_by
from hookport.install.installer import Installation
from hookport.install.translated import TranslatedInstaller, read_settings
from hookport.protocol.decision import deny
from hookport.protocol.table import EventSpec
from hookport.session.checkouts import main_checkout

# A Claude Code that was started inside Copilot inherits the variable, but is then the parent.
_STAND_DOWN = '[ -n "$COPILOT_PROJECT_DIR" ] && [ "$CLAUDE_PID" != "$PPID" ] && exit 0;'


class Installer(TranslatedInstaller):
    """Entries for Claude Code stand down in Copilot, so a policy installed for both runs once."""

    def event_names(self, spec: EventSpec) -> list[str]:
        if spec.name == "PostToolUseFailure":  # To Copilot, a command that fails has succeeded.
            return [spec.name, "PostToolUse"]
        return [spec.name]

    def refusal(self, spec: EventSpec, message: str) -> str:
        # An exit code alone loses the message, and does not stop a prompt at all.
        return f"{self.printing(spec, deny(message))}; exit 2"

    def obstacles(self, installation: Installation, start: Path) -> Iterator[Problem]:
        yield from super().obstacles(installation, start)
        site = installation.site
        if site.scope == "user":
            return
        if (loaded := project_at(start)) != site.project:
            what = f"for a session started here, Copilot CLI loads only the hooks of {loaded}"
            yield installation.problem(what, "install there, or with --scope user")
        if not self.trusts(start):
            what = f"Copilot CLI loads no hooks from {site.project} until you trust that folder"
            yield installation.problem(what, "start `copilot` there and accept its question")

    def remarks(self, installation: Installation, start: Path) -> Iterator[Problem]:
        yield from super().remarks(installation, start)
        if installation.policy is not None:
            return
        for file in sorted(project_at(start).glob(".claude/settings*.json")):
            if any(map(_runs_untranslated, handlers_in(read_settings(file).get("hooks")))):
                what = (
                    "Copilot CLI also runs these hooks itself, untranslated, so they run twice, "
                    "and one that fails on its arguments refuses the call"
                )
                fix = f"to prevent that, start each command with `{_STAND_DOWN}`"
                yield Problem(str(file), "", what, fix)

    def trusts(self, start: Path) -> bool:
        if os.environ.get("COPILOT_ALLOW_ALL") == "true":
            return True
        places = (start, Path(main_checkout(project_at(start))))  # A worktree shares its trust.
        match read_settings(self.layout.user_folder() / "config.json"):
            case {"trustedFolders": list(folders)}:
                trusted = [Path(str(each)).resolve() for each in folders]
                return any(place.is_relative_to(each) for place in places for each in trusted)
        return False


def _runs_untranslated(handler: object) -> bool:
    """Whether a handler in Claude Code's settings does its work when Copilot itself starts it."""
    return installed_by(handler) is None and "COPILOT_PROJECT_DIR" not in str(handler)
