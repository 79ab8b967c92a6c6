"""Claude Code's settings files.

The modules that read them bring in pydantic, so they are imported where they are used, and a
caller that wants only a path does not pay for it.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hookport.config.layout import Documents, FileFormat, Layout, Source, Switch
from hookport.config.problem import Problem
from hookport.hosts import claude
from hookport.limits import MIB
from hookport.session.checkouts import git_root, main_checkout

if TYPE_CHECKING:
    from hookport.config.followed import FileReader
    from hookport.config.hook_file import HookFile


class ClaudeLayout(Layout):
    """Managed settings, `~/.claude`, `.claude` in a project, and plugins."""

    def user_folder(self) -> Path:
        return Path(claude.user_folder())

    def sources(self, project: Path | None) -> list[Source]:
        found = [Source(file, "managed", self.format) for file in _managed_files()]
        found += super().sources(project)
        # From a subfolder or a worktree, the repository's local settings load too, and come last.
        if project and (root := git_root(project)):
            main = Path(main_checkout(root))
            if main.resolve() != project.resolve():
                found.append(Source(self.hooks_file("local", main), "local", self.format))
        return found

    def switches(self, documents: Documents, project: Path | None) -> list[Switch]:
        from hookport.hosts.claude import settings

        return list(settings.switches(documents))

    def rejections(self, source: Source, document: dict[str, Any]) -> list[Problem]:
        from hookport.hosts.claude import settings

        return settings.rejections(source, document)

    def plugin_folders(self, project: Path | None) -> list[Path]:
        from hookport.hosts.claude import plugins

        return plugins.in_skills_folders(self._own_folders(project))

    def plugin_files(
        self,
        reader: FileReader,
        documents: Documents,
        folders: Sequence[Path],
        project: Path | None,
    ) -> list[HookFile]:
        from hookport.hosts.claude import plugins, settings

        found = plugins.Plugins(reader, self.user_folder(), documents)
        files = found.from_marketplaces(project)
        if not settings.plugins_only(documents):
            files += found.from_folders(folders)
            for folder in self._own_folders(project):
                reader.problems += plugins.frontmatter_hooks(folder)
        return files

    def read_plugin(self, reader: FileReader, folder: Path) -> list[HookFile]:
        from hookport.hosts.claude import plugins

        return plugins.Plugins(reader, self.user_folder(), {}).alone(folder)

    def _own_folders(self, project: Path | None) -> list[Path]:
        folders = [self.user_folder()]
        if project and self.folder("project", project) not in folders:
            folders.append(self.folder("project", project))
        return folders


def _managed_files() -> list[Path]:
    """The administrator's settings file, and the files in the folder beside it."""
    if sys.platform == "darwin":
        default = "/Library/Application Support/ClaudeCode/managed-settings.json"
    else:
        default = "/etc/claude-code/managed-settings.json"
    path = Path(os.environ.get("HOOKPORT_MANAGED_SETTINGS") or default)
    return [path, *sorted(path.with_suffix(".d").glob("[!.]*.json"))]


LAYOUT = ClaudeLayout(
    project_folder=".claude",
    file_names={
        "user": "settings.json",
        "project": "settings.json",
        "local": "settings.local.json",
    },
    format=FileFormat(has_settings=True, largest_file=2 * MIB),
    runs_hooks_of=None,
    unknowable=(
        "Flags such as --bare, --safe-mode, --settings and --setting-sources can turn hooks off.",
        "Managed settings that come from a server or a device profile can turn hooks off.",
        "An older Claude Code, such as 2.1.257, goes ahead if hookport itself fails to start.",
        "Only the usual settings are checked here; `claude doctor` lists every invalid one.",
    ),
)
