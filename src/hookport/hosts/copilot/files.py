"""Copilot CLI's hook files."""

from __future__ import annotations

import os
from pathlib import Path

from hookport.config.json_file import StrPath
from hookport.config.layout import Documents, FileFormat, Layout, Source, Switch
from hookport.config.problem import Problem
from hookport.session.project import git_root

_PROJECT_SETTINGS = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
)


def project_at(start: Path) -> Path:
    """The one folder whose hooks a session loads: the nearest with a `.git`, or else its own."""
    return Path(git_root(str(start)) or start)


class CopilotLayout(Layout):
    """Copilot runs every JSON file in its `hooks` folders, so ours have names of their own."""

    def user_folder(self) -> Path:
        return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")

    def sources(self, project: StrPath | None) -> list[Source]:
        root = project_at(Path(project)) if project else None
        settings = [Source(self.user_folder() / "settings.json", "user", FileFormat(comments=True))]
        if root:
            settings += [Source(root / name, "project", project=root) for name in _PROJECT_SETTINGS]
        return super().sources(root) + settings

    def own_sources(self, project: StrPath | None) -> list[Source]:
        """Every file in a `hooks` folder, and the settings that are not Claude Code's."""
        found = []
        for source in self.sources(project):
            folder = source.path.parent
            if folder.name == "hooks":
                scope = "user" if source.scope == "user" else "project"
                files = sorted(folder.glob("*.json"))
                found += [source.replace(file=file, scope=scope) for file in files]
            elif folder.name != ".claude":
                scope = "local" if source.path.name.endswith(".local.json") else source.scope
                format = source.format.replace(flat_handlers=True)
                found.append(source.replace(scope=scope, format=format))
        return found

    def switches(self, documents: Documents, project: StrPath | None) -> list[Switch]:
        switches = []
        for source, document in documents.items():
            if document.get("disableAllHooks") is True:
                what = "this turns off Copilot CLI's hooks"
                problem = Problem(str(source.path), "$.disableAllHooks", what, "remove it")
                is_hooks_file = source.path.parent.name == "hooks"  # It silences only itself.
                switches.append(Switch(problem, (source.scope,) if is_hooks_file else self.scopes))
        return switches


LAYOUT = CopilotLayout(
    project_folder=".github",
    file_names={
        "user": "hooks/hookport.json",
        "project": "hooks/hookport.json",
        "local": "hooks/hookport.local.json",
    },
    format=FileFormat(byte_order_mark=False, flat_handlers=True),
    unknowable=("An administrator's policy for Copilot CLI can turn hooks off.",),
)
