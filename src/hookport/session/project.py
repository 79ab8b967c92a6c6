"""Where the project is.

Two folders are easily mistaken for each other. The *start folder* is where the agent was started,
and is what a host gives to scripts. The *root* is the top of the project, and is the same wherever
in it the agent was started. Rules, the log and installations go by the root.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any, Protocol

    class HasPayload(Protocol):
        """An event, as far as this module needs it."""

        @property
        def raw(self) -> Mapping[str, Any]:
            """The payload."""


_LONGEST_PATH = 4096


def root_of(start: str | os.PathLike[str]) -> str:
    """The root of the project that a folder is in: its git checkout, whatever lies between.

    Outside git it is the nearest folder with settings of its own, or else the folder itself.
    """
    folder = os.path.abspath(start)
    return checkout_of(folder) or next(filter(_has_settings, _below_home(folder)), folder)


def checkout_of(start: str | os.PathLike[str]) -> str | None:
    """The git checkout that a folder is in. A home folder that is kept in git does not count."""
    folders = _below_home(os.path.abspath(start))
    return next((folder for folder in folders if os.path.exists(f"{folder}/.git")), None)


def projects_holding(path: str, root: str) -> list[str]:
    """The root, and each folder between it and a path that has settings of its own.

    A monorepo's package may have its own policy, whose `secrets/**` means the package's secrets.
    A pattern that protects is tried from each of these, so it holds at any scope.
    """
    inside = (os.path.join(root, ""), os.path.join(os.path.realpath(root), ""))
    between = (folder for folder in _upwards(path) if folder.startswith(inside))
    return [root, *filter(_has_settings, between)]


def start_folder(event: HasPayload | None = None) -> str:
    """The folder that the session started in, which a script knows as `CLAUDE_PROJECT_DIR`.

    An event's `cwd` follows the model's `cd`. Where the host does not set the variable, the
    transcript's folder is named after the start, and failing that it is taken to be the root.
    """
    if named := os.environ.get("CLAUDE_PROJECT_DIR"):
        return named
    if event is None:
        return os.getcwd()
    return started_in(event.raw) or root_of(str(event.raw.get("cwd") or os.getcwd()))


def started_in(payload: Mapping[str, Any]) -> str | None:
    """The folder at or above a payload's `cwd` that its transcript's folder is named after."""
    cwd = str(payload.get("cwd") or os.getcwd())
    wanted = os.path.basename(os.path.dirname(str(payload.get("transcript_path"))))
    folders = _upwards(cwd) if wanted else ()
    return next((folder for folder in folders if _transcript_folder(folder) == wanted), None)


def _has_settings(folder: str) -> bool:
    return os.path.exists(f"{folder}/.claude/settings.json")


def _below_home(start: str) -> Iterator[str]:
    """A folder and those above it, short of the home folder, whose settings are the user's."""
    home = os.path.expanduser("~")
    homes = (os.path.normpath(home), os.path.realpath(home))
    for folder in _upwards(start):
        if folder in homes:
            return
        yield folder


def _upwards(folder: str) -> Iterator[str]:
    while folder.strip("/") and len(folder) < _LONGEST_PATH:
        yield folder
        folder = os.path.dirname(folder)


def _transcript_folder(path: str) -> str:
    """Claude Code puts a dash for each UTF-16 unit that is no ASCII letter or digit."""
    name = ""
    for character in path:
        if character.isascii() and character.isalnum():
            name += character
        else:
            name += "--" if character > "\uffff" else "-"
    return name


def git_root(folder: str | os.PathLike[str]) -> str | None:
    """The nearest folder at or above this one that has a `.git`, even an empty one."""
    current = os.path.abspath(folder)
    while not os.path.exists(os.path.join(current, ".git")):
        parent = os.path.dirname(current)
        if parent == current:
            return None
        current = parent
    return current


def main_checkout(root: str | os.PathLike[str]) -> str:
    """The checkout that `git worktree add` made `root` from, or else `root` itself."""
    try:
        pointer = _read_line(os.path.join(root, ".git"))
        own = os.path.join(root, pointer.removeprefix("gitdir: "))
        shared = os.path.join(own, _read_line(os.path.join(own, "commondir")))
    except (OSError, ValueError):
        return os.fspath(root)  # an ordinary checkout, or a submodule
    checkout, name = os.path.split(os.path.realpath(shared))
    return checkout if name == ".git" else os.fspath(root)  # a bare repository has no checkout


def _read_line(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline(8192)).rstrip("\r\n")
