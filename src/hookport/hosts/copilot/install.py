"""Install into Copilot CLI's `hooks` folders."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path

from hookport.config.configured import ConfiguredPolicy
from hookport.config.edits import handlers_in
from hookport.config.problem import Problem
from hookport.hosts.copilot.files import project_at
from hookport.install import launcher
from hookport.install.entries import installed_by
from hookport.install.installer import Installation
from hookport.install.translated import TranslatedInstaller, read_settings
from hookport.policy.policy import Policy
from hookport.protocol.table import EventSpec


class Installer(TranslatedInstaller):
    """Entries for Claude Code stand down in Copilot, so a policy installed for both runs once."""

    def event_names(self, spec: EventSpec) -> list[str]:
        if spec.name == "PostToolUseFailure":  # To Copilot, a command that fails has succeeded.
            return [spec.name, "PostToolUse"]
        return [spec.name]

    def refusal(self, spec: EventSpec, message: str) -> str:
        # An exit code loses the message, and does not stop a prompt at all.
        answers = {
            "PreToolUse": {"permissionDecision": "deny", "permissionDecisionReason": message},
            "PermissionRequest": {"behavior": "deny", "message": message},
        }
        answer = answers.get(spec.name, {"decision": "block", "reason": message})
        return f"printf '%s\\n' {launcher.quote(json.dumps(answer))}"

    def configured_to_run(self, configured: ConfiguredPolicy, project: Path) -> Policy:
        # Our entries for Claude Code stand down on seeing this, but now they get a translation.
        os.environ.pop("COPILOT_PROJECT_DIR", None)
        return super().configured_to_run(configured, project)

    def obstacles(self, installation: Installation, start: Path) -> Iterator[Problem]:
        yield from super().obstacles(installation, start)
        site = installation.site
        if site.scope == "user":
            return
        if (loaded := project_at(start)) != site.project:
            what = f"for a session started here, Copilot CLI loads only the hooks of {loaded}"
            yield installation.problem(what, "install there, or with --scope user")
        if not self._trusts(start):
            what = f"Copilot CLI loads no hooks from {site.project} until you trust that folder"
            yield installation.problem(what, "start `copilot` there and accept its question")

    def remarks(self, installation: Installation, start: Path) -> Iterator[Problem]:
        yield from super().remarks(installation, start)
        if installation.policy is not None:
            return
        for file in sorted(project_at(start).glob(".claude/settings*.json")):
            owners = [installed_by(each) for each in handlers_in(read_settings(file).get("hooks"))]
            if None in owners:
                what = "Copilot CLI also runs these hooks itself, untranslated, so they run twice"
                fix = "if that does harm, wrap them in a policy with `hookport port`"
                yield Problem(str(file), "", what, fix)

    def _trusts(self, start: Path) -> bool:
        if os.environ.get("COPILOT_ALLOW_ALL") == "true":
            return True
        match read_settings(self.layout.user_folder() / "config.json"):
            case {"trustedFolders": list(folders)}:
                return any(start.is_relative_to(Path(str(each)).resolve()) for each in folders)
        return False
