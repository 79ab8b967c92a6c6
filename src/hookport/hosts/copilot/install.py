"""Install into Copilot CLI's `hooks` folders."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from hookport.config.edits import handlers_in
from hookport.config.problem import Note, Problem
from hookport.hosts.copilot.files import LAYOUT, project_at
from hookport.install.entries import EntryInstaller, EntrySetup, Route, installed_by, read_settings
from hookport.install.line import CONFIGURED, Entry
from hookport.protocol.host import Host
from hookport.session.project import main_checkout

# A Claude Code that was started inside Copilot inherits the variable, but is then the parent.
_STAND_DOWN = '[ -n "$COPILOT_PROJECT_DIR" ] && [ "$CLAUDE_PID" != "$PPID" ] && exit 0;'


def installer(host: Host) -> EntryInstaller:
    """Entries for Claude Code stand down in Copilot, so a policy installed for both runs once."""
    setup = EntrySetup(
        diagnose=_diagnose,
        trusts=_trusts,
        reads="checkout",
        refusal=_refusal,
        # To Copilot, a command that fails has succeeded.
        extra_events=lambda event: ["PostToolUse"] if event == "PostToolUseFailure" else [],
    )
    return EntryInstaller(host, setup)


def _refusal(entry: Entry) -> str:
    """No exit code stops a prompt."""
    if entry.event != "UserPromptSubmit":
        return "exit 2"
    return """echo '{"decision":"block","reason":"hookport"}'"""


def _diagnose(route: Route) -> Iterator[Problem]:
    installation, site = route.installation, route.installation.site
    if site.is_shared and not route.is_relayed:
        if (loaded := project_at(route.start)) != site.project:
            what = f"for a session started here, Copilot CLI loads only the hooks of {loaded}"
            yield installation.problem(what, "install there, or with --scope local")
        if not _trusts(route.start):
            what = f"Copilot CLI loads no hooks from {site.project} until you trust that folder"
            yield installation.problem(what, "start `copilot` there and accept its question")
    if installation.runs != CONFIGURED:
        return
    for file in sorted(project_at(route.start).glob(".claude/settings*.json")):
        if any(map(_runs_untranslated, handlers_in(read_settings(file).get("hooks")))):
            what = (
                "Copilot CLI also runs these hooks itself, untranslated, so they run twice, "
                "and one that fails on its arguments refuses the call"
            )
            fix = f"to prevent that, start each command with `{_STAND_DOWN}`"
            yield Note(str(file), "", what, fix)


def _trusts(start: Path) -> bool:
    if os.environ.get("COPILOT_ALLOW_ALL") == "true":
        return True
    places = (start, Path(main_checkout(project_at(start))))  # A worktree shares its trust.
    match read_settings(LAYOUT.user_folder() / "config.json"):
        case {"trustedFolders": list(folders)}:
            trusted = [Path(str(each)).resolve() for each in folders]
            return any(place.is_relative_to(each) for place in places for each in trusted)
    return False


def _runs_untranslated(handler: object) -> bool:
    """Whether a handler in Claude Code's settings does its work when Copilot itself starts it."""
    return installed_by(handler) is None and "COPILOT_PROJECT_DIR" not in str(handler)
