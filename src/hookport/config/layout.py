"""What a host says about its hook files. Each host has a `Layout`, as `LAYOUT` in its files.py."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from hookport.config.file_format import FileFormat, Source
from hookport.config.problem import Problem
from hookport.errors import HookportError

if TYPE_CHECKING:
    from hookport.config.edits import Edits
    from hookport.config.followed import FileReader
    from hookport.config.hook_file import HookFile

__all__ = ["SCOPES", "Documents", "FileFormat", "Layout", "Source", "Switch"]

# Where a hook can be installed: for one person in a project, for the project, or for the user.
SCOPES = ("local", "project", "user")


Documents: TypeAlias = Mapping[Source, dict[str, Any]]


@dataclass(frozen=True)
class Switch:
    """A setting that turns off the hooks of some scopes."""

    problem: Problem  # where it is set, and what to do about it
    scopes: tuple[str, ...] = (*SCOPES, "file")
    spares_plugins: bool = False

    def silences(self, source: Source) -> bool:
        """Whether it keeps the hooks in this file from running."""
        return source.scope in self.scopes and not (self.spares_plugins and source.plugin_root)


@dataclass(frozen=True, kw_only=True)
class Layout(ABC):
    """Where one host keeps its hooks, and what keeps it from running them.

    A host makes a subclass that has `user_folder`, and overrides whatever else applies to it.
    """

    project_folder: str  # the host's folder in a project
    file_names: Mapping[str, str]  # the hooks file in that folder, for each scope the host has
    format: FileFormat
    # The host whose configured hooks `config.load` gives here. None means the hooks in this
    # host's own files. A host that runs its own files itself names the default host instead.
    runs_hooks_of: str | None
    imports_hooks: bool = False  # `hookport import` may copy hooks into its files
    max_hook_seconds: float | None = None  # the host ends a hook then, whatever its timeout
    unknowable: tuple[str, ...] = ()  # sentences on what stops hooks and shows in no file

    @abstractmethod
    def user_folder(self) -> Path:
        """The host's folder for the user, as the environment names it now."""

    @property
    def scopes(self) -> tuple[str, ...]:
        """The scopes that this host has, the narrowest first."""
        return tuple(scope for scope in SCOPES if scope in self.file_names)

    def folder(self, scope: str, project: Path) -> Path:
        """The host's folder at a scope."""
        return self.user_folder() if scope == "user" else project / self.project_folder

    def hooks_file(self, scope: str, project: Path) -> Path:
        """The file that holds a scope's hooks. Raises for a scope that the host lacks."""
        if scope not in self.file_names:
            choices = " or ".join(self.scopes)
            raise HookportError(f"this host has no {scope} scope; use --scope {choices}")
        return self.folder(scope, project) / self.file_names[scope]

    def source(self, scope: str, project: Path) -> Source:
        """A scope's hooks file, with how to read it."""
        own_project = None if scope == "user" else project
        return Source(self.hooks_file(scope, project), scope, self.format, project=own_project)

    def sources(self, project: Path | None) -> list[Source]:
        """The JSON files that a session started in `project` reads, in the order they run.

        With no project, only those that belong to no project.
        """
        scopes = [scope for scope in reversed(self.scopes) if project or scope == "user"]
        return [self.source(scope, project or Path()) for scope in scopes]

    def switches(self, documents: Documents, project: Path | None) -> list[Switch]:
        """The settings that turn hooks off now. `documents` has each source that parses."""
        return []

    def rejections(self, source: Source, document: dict[str, Any]) -> list[Problem]:
        """The mistakes for which the host drops every hook in a file that parses."""
        return []

    def prepare(self, file: Path, document: dict[str, Any], edits: Edits) -> None:
        """Plan whatever else the host needs before it leaves a hooks file in place."""
        return

    def plugin_folders(self, project: Path | None) -> list[Path]:
        """The plugins that load for being in a folder. It is asked before every decision."""
        return []

    def plugin_files(
        self,
        reader: FileReader,
        documents: Documents,
        folders: Sequence[Path],
        project: Path | None,
    ) -> list[HookFile]:
        """The hook files of every plugin that is on, those in `folders` included."""
        return []

    def read_plugin(self, reader: FileReader, folder: Path) -> list[HookFile]:
        """The hook files of the plugin in a folder."""
        raise HookportError("this host has no plugins")
