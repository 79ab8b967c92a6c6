"""OpenCode's hook files. OpenCode does not read them itself: hookport's plugin runs their hooks."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from hookport.config.json_file import StrPath
from hookport.config.layout import FileFormat, Layout, Source


class OpenCodeLayout(Layout):
    """`.opencode` in a project and in folders above it, and the user's configuration folder."""

    def user_folder(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"

    def sources(self, project: StrPath | None) -> list[Source]:
        found = super().sources(project)
        for root in self._folders_above(Path(project)) if project else ():
            found += [self.source("project", root), self.source("local", root)]
        # A fork of OpenCode once kept hooks in settings.json.
        advice = "move them with `hookport import --host opencode`, then delete them"
        retired = [
            Source(source.path.with_name("settings.json"), source.scope, retired=advice)
            for source in found
            if source.scope != "local"
        ]
        return found + retired

    def _folders_above(self, project: Path) -> Iterator[Path]:
        """The git root, and on the way there each folder that something is installed for.

        Local scope leaves no file in its folder, so that one is known only to the worker.
        """
        workers_project = os.environ.get("CLAUDE_PROJECT_DIR")
        for root in (project, *project.parents):
            is_git_root = (root / ".git").exists()
            has_list = any((root / self.project_folder).glob("hookport*"))
            if is_git_root or has_list or str(root) == workers_project:
                yield root
            if is_git_root:
                return


LAYOUT = OpenCodeLayout(
    project_folder=".opencode",
    file_names={"user": "hooks.json", "project": "hooks.json", "local": "hooks.local.json"},
    format=FileFormat(bare=True),
    imports_hooks=True,
    unknowable=("OpenCode loads no plugin when it is started with --pure.",),
)
