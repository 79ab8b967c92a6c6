"""Codex's hook files, and the settings in `config.toml` that bear on them."""

from __future__ import annotations

import os
import tomllib
from pathlib import Path
from typing import Any

from hookport.config.json_file import StrPath
from hookport.config.layout import Documents, FileFormat, Layout, Source, Switch
from hookport.config.problem import ConfigError, Note, Problem
from hookport.hosts.codex.trust import trusts_folder
from hookport.session.project import git_root


def read_config(folder: Path) -> dict[str, Any]:
    """The `config.toml` in one of Codex's folders. Raises `ConfigError` if it does not parse."""
    file = folder / "config.toml"
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise ConfigError(Problem(str(file), "", str(error), "correct it")) from None


class CodexLayout(Layout):
    """`hooks.json` in the user's folder, and in each `.codex` from the git root down."""

    def user_folder(self) -> Path:
        # Codex keeps reviews under a file's path, and follows links only in the variable.
        named = os.environ.get("CODEX_HOME")
        return Path(named).resolve() if named else Path.home() / ".codex"

    def switches(self, documents: Documents, project: StrPath | None) -> list[Switch]:
        """The nearest `config.toml` that sets `features.hooks` decides for every hook."""
        try:
            configs = self._configs(Path(project) if project else None)
        except ConfigError as error:
            return [Switch(error.problem)]
        for name in ("hooks", "codex_hooks"):  # The old name counts if no file has the new one.
            for file, config in configs.items():
                features = config.get("features")
                if isinstance(features, dict) and name in features:
                    what = "this turns off every hook"
                    problem = Problem(str(file), f"features.{name}", what, "remove it")
                    return [] if features[name] else [Switch(problem)]
        return []

    def unread(self, project: StrPath | None) -> list[Problem]:
        try:
            configs = self._configs(Path(project) if project else None)
        except ConfigError:
            return []  # `switches` reports it.
        what, fix = "hookport does not read hooks in TOML", "move them to hooks.json"
        return [
            Note(str(file), "hooks", what, fix)
            for file, config in configs.items()
            if isinstance(hooks := config.get("hooks"), dict) and hooks.keys() - {"state"}
        ]

    def _configs(self, project: Path | None) -> dict[Path, dict[str, Any]]:
        """Each `config.toml` that a session reads, nearest first. A project's needs trust."""
        users = read_config(self.user_folder())
        folders = []
        if project and trusts_folder(users, project):
            root = git_root(str(project)) or project
            above = [each for each in (project, *project.parents) if each.is_relative_to(root)]
            folders = [self.folder("project", each) for each in above]
        configs = {folder / "config.toml": read_config(folder) for folder in folders}
        return configs | {self.user_folder() / "config.toml": users}

    def rejections(self, source: Source, document: dict[str, Any]) -> list[Problem]:
        """The file is read again, since `document` no longer shows a key that is given twice."""
        from hookport.hosts.codex.schema import first_mistake  # `dispatch` has no use for it.

        mistake = first_mistake(source.path.read_bytes())
        if mistake is None:
            return []
        what = f"Codex drops the whole file over this: {mistake}"
        return [Problem(str(source.path), "", what, "correct it")]


LAYOUT = CodexLayout(
    project_folder=".codex",
    file_names={"user": "hooks.json", "project": "hooks.json", "local": "hooks.json"},
    format=FileFormat(byte_order_mark=False, known_by_position=True),
    unknowable=("Codex's flags, profiles and managed configuration can turn hooks off.",),
)
