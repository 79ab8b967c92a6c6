"""What a host says about its hook files. Each host has a `Layout`, as `LAYOUT` in its files.py."""

from __future__ import annotations

import json
import os
from abc import ABC, abstractmethod
from codecs import BOM_UTF8, BOM_UTF16_LE

from hookport import hosts
from hookport.config.hook_file import FileFormat, Source
from hookport.config.json_file import StrPath, parse, read
from hookport.config.problem import ConfigError, Problem
from hookport.config.record import Record
from hookport.errors import HookportError
from hookport.watching import WatchedFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from pathlib import Path
    from typing import Any

    from hookport.config.edits import Edits
    from hookport.config.hook_file import FileReader, HookFile

__all__ = ["SCOPES", "Documents", "FileFormat", "Layout", "Source", "Switch"]

# Where a hook can be installed: for one person in a project, for the project, or for the user.
SCOPES = ("local", "project", "user")


Documents = dict[Source, dict[str, "Any"]]


class Switch(Record):
    """A setting that turns off the hooks of some scopes."""

    problem: Problem  # where it is set, and what to do about it
    scopes: tuple[str, ...] = (*SCOPES, "file")
    spares_plugins: bool = False

    def silences(self, source: Source) -> bool:
        """Whether it keeps the hooks in this file from running."""
        return source.scope in self.scopes and not (self.spares_plugins and source.plugin_folder)


class Layout(Record, ABC):
    """Where one host keeps its hooks, and what keeps it from running them.

    A host makes a subclass that has `user_folder`, and overrides whatever else applies to it.
    """

    project_folder: str  # the host's folder in a project
    file_names: Mapping[str, str]  # the hooks file in that folder, for each scope the host has
    format: FileFormat
    imports_hooks: bool = False  # `hookport import` may copy hooks into its files
    max_hook_seconds: float | None = None  # the host ends a hook then, whatever its timeout
    unknowable: tuple[str, ...] = ()  # sentences on what stops hooks and shows in no file
    in_force_but: str = ""  # an everyday case in which hooks are off, for `status` to add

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

    def sources(self, project: StrPath | None) -> list[Source]:
        """The JSON files that a session started in `project` reads, in the order they run.

        With no project, only those that belong to no project.
        """
        from pathlib import Path

        scopes = [scope for scope in reversed(self.scopes) if project or scope == "user"]
        return [self.source(scope, Path(project or "")) for scope in scopes]

    def own_sources(self, project: StrPath | None) -> list[Source]:
        """The files that hold hooks which were written for this host, and not for Claude Code."""
        return self.sources(project)

    def unread(self, project: StrPath | None) -> list[Problem]:
        """A note on each place where the host has hooks in a form that hookport does not read."""
        return []

    def is_disabled(self, handler: object, documents: Documents) -> bool:
        """Whether a setting turns off this one handler."""
        return False

    def switches(self, documents: Documents, project: StrPath | None) -> list[Switch]:
        """The settings that turn hooks off now. `documents` has each source that parses."""
        return []

    def rejections(self, source: Source, document: dict[str, Any]) -> list[Problem]:
        """The mistakes for which the host drops every hook in a file that parses."""
        return []

    def prepare(self, file: Path, document: dict[str, Any], edits: Edits) -> None:
        """Plan whatever else the host needs before it leaves a hooks file in place."""
        return

    def plugin_folders(self, project: StrPath | None) -> list[str]:
        """The plugins that load for being in a folder. It is asked before every decision."""
        return []

    def plugin_files(
        self,
        reader: FileReader,
        documents: Documents,
        folders: Sequence[str],
        project: StrPath | None,
    ) -> list[HookFile]:
        """The hook files of every plugin that is on, those in `folders` included."""
        return []

    def read_plugin(self, reader: FileReader, folder: str) -> list[HookFile]:
        """The hook files of the plugin in a folder."""
        raise HookportError("this host has no plugins")


def layout_of(host: str) -> Layout:
    """The layout of the host with this name."""
    layout: Layout = hosts.get(host).layout
    return layout


def whose_hooks(host: str) -> str:
    """The host whose configured hooks hookport runs in this one.

    A host that has command hooks runs those in its own files itself, and lacks the default host's.
    """
    return hosts.DEFAULT if "command" in hosts.get(host).ways_in else host


def author_of(file: StrPath, host: str) -> str | None:
    """The host whose own hooks are in a file, or None if they are in Claude Code's format.

    The agent's folder that the file is in says so. Anywhere else, it is taken to be `host`'s.
    """
    folders = os.path.abspath(file).split(os.sep)[-3:-1]
    owners = {layout_of(name).project_folder: name for name in hosts.names()}
    owner = next((owners[folder] for folder in reversed(folders) if folder in owners), host)
    return owner if hosts.get(owner).native_hook else None


def sources(host: str, project: StrPath | None, own: bool = False) -> list[Source]:
    """The host's files in the order they run, each once.

    A project's files come only when it is named, since its hooks are its author's code. With
    `own`, the files are those of the hooks that were written for this host, to be read as such.
    """
    unique: dict[str, Source] = {}
    layout = layout_of(host)
    for source in layout.own_sources(project) if own else layout.sources(project):
        # In the home folder, two scopes share a file.
        unique.setdefault(
            os.path.normpath(source.file), source.replace(written_for=host) if own else source
        )
    return list(unique.values())


def switched_off(host: str, project: Path, scope: str) -> list[Problem]:
    """The settings that turn off a scope's hooks in a session started in `project`."""
    documents = {}
    for source in sources(host, project):
        try:
            documents[source] = read(source.file, source.format.comments)
        except ConfigError:
            continue  # The host takes no setting from such a file.
    switches = layout_of(host).switches(documents, project)
    return [switch.problem for switch in switches if scope in switch.scopes]


def file_faults(host: str, file: Path) -> list[Problem]:
    """The mistakes for which the host drops every hook in this file. An absent file has none."""
    layout = layout_of(host)
    return list(_faults(layout, Source(file, "file", layout.format)))


def _faults(layout: Layout, source: Source) -> Iterator[Problem]:
    file, format = str(source.path), source.format
    content = WatchedFile(file).content
    if content is None:
        return
    try:
        document = parse(file, content, format.comments)
    except ConfigError as error:
        yield error.problem
        return
    assert isinstance(content, bytes)  # `parse` raises for a file that cannot be read.
    encoding = json.detect_encoding(content)
    if content.startswith((BOM_UTF8, BOM_UTF16_LE)):
        if not format.byte_order_mark:
            what = "it starts with a byte order mark, so the host does not read it"
            yield Problem(file, "", what, "save it as UTF-8 without one")
    elif encoding != "utf-8":
        yield Problem(file, "", f"it is {encoding.upper()}, not UTF-8", "save it as UTF-8")
    if format.largest_file and len(content) > format.largest_file:
        what = f"it is over {format.largest_file:,} bytes, so the host does not read it"
        yield Problem(file, "", what, "make it smaller")
    yield from layout.rejections(source, document)
