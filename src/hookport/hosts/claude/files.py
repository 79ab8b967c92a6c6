"""Claude Code's settings files. `hookport dispatch` reads them on every event."""

from __future__ import annotations

import os
import sys

from hookport.config.json_file import StrPath
from hookport.config.layout import Documents, FileFormat, Layout, Source, Switch
from hookport.config.problem import Problem
from hookport.hosts import claude
from hookport.hosts.claude import plugins, settings
from hookport.limits import MIB
from hookport.session.project import git_root, main_checkout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path
    from typing import Any

    from hookport.config.hook_file import FileReader, HookFile


class ClaudeLayout(Layout):
    """Managed settings, `~/.claude`, `.claude` in a project, and plugins."""

    def user_folder(self) -> Path:
        from pathlib import Path

        return Path(claude.user_folder())

    def sources(self, project: StrPath | None) -> list[Source]:
        found = [Source(file, "managed", self.format) for file in _managed_files()]
        found.append(self._source("user", _user_folder()))
        if not project:
            return found
        own = os.path.join(project, self.project_folder)
        found += [self._source(scope, own, project) for scope in ("project", "local")]
        # From a subfolder or a worktree, the repository's local settings load too, and come last.
        if root := git_root(project):
            main = main_checkout(root)
            if os.path.realpath(main) != os.path.realpath(project):
                found.append(self._source("local", os.path.join(main, self.project_folder)))
        return found

    def _source(self, scope: str, folder: str, project: StrPath | None = None) -> Source:
        file = os.path.join(folder, self.file_names[scope])
        return Source(file, scope, self.format, project=project)

    def switches(self, documents: Documents, project: StrPath | None) -> list[Switch]:
        return list(settings.switches(documents))

    def rejections(self, source: Source, document: dict[str, Any]) -> list[Problem]:
        return settings.rejections(source, document)

    def plugin_folders(self, project: StrPath | None) -> list[str]:
        return plugins.in_skills_folders(self._own_folders(project))

    def plugin_files(
        self,
        reader: FileReader,
        documents: Documents,
        folders: Sequence[str],
        project: StrPath | None,
    ) -> list[HookFile]:
        found = plugins.Plugins(reader, _user_folder(), documents)
        files = found.from_marketplaces(str(project) if project else None)
        if not settings.plugins_only(documents):
            files += found.from_folders(folders)
            for folder in self._own_folders(project):
                reader.problems += plugins.frontmatter_hooks(folder)
        return files

    def read_plugin(self, reader: FileReader, folder: str) -> list[HookFile]:
        return plugins.Plugins(reader, _user_folder(), {}).alone(folder)

    def _own_folders(self, project: StrPath | None) -> list[str]:
        own = [os.path.join(project, self.project_folder)] if project else []
        return list(dict.fromkeys([_user_folder(), *own]))


def _user_folder() -> str:
    return os.path.normpath(claude.user_folder())


def _managed_files() -> list[str]:
    """The administrator's settings file, and the files in the folder beside it."""
    if sys.platform == "darwin":
        default = "/Library/Application Support/ClaudeCode/managed-settings.json"
    else:
        default = "/etc/claude-code/managed-settings.json"
    path = os.environ.get("HOOKPORT_MANAGED_SETTINGS") or default
    beside = plugins.files_in(os.path.splitext(path)[0] + ".d")
    shown = [file for file in beside if not os.path.basename(file).startswith(".")]
    return [path, *(file for file in shown if file.endswith(".json"))]


LAYOUT = ClaudeLayout(
    project_folder=".claude",
    file_names={
        "user": "settings.json",
        "project": "settings.json",
        "local": "settings.local.json",
    },
    format=FileFormat(has_settings=True, largest_file=2 * MIB),
    unknowable=(
        "Flags such as --bare, --safe-mode, --settings and --setting-sources can turn hooks off.",
        "Managed settings that come from a server or a device profile can turn hooks off.",
        "An older Claude Code, such as 2.1.257, goes ahead if hookport itself fails to start.",
        "Only the usual settings are checked here; `claude doctor` lists every invalid one.",
    ),
)
