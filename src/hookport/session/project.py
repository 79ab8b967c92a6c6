"""The one lookup of the project's folder."""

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


def project_of(event: HasPayload | None) -> str:
    """The folder that the session started in, which a hook knows as `CLAUDE_PROJECT_DIR`.

    An event's `cwd` follows the model's `cd`. Where the host does not set the variable, the
    transcript's folder is named after the start, and failing that it is taken to be the root.
    """
    if named := os.environ.get("CLAUDE_PROJECT_DIR"):
        return named
    if event is None:
        return os.getcwd()
    cwd = str(event.raw.get("cwd") or os.getcwd())
    wanted = os.path.basename(os.path.dirname(str(event.raw.get("transcript_path"))))
    for folder in _upwards(cwd) if wanted else ():
        if _transcript_folder(folder) == wanted:
            return folder
    return root_of(cwd)


def root_of(start: str) -> str:
    """The root of the project that a folder is in, or the folder itself if it is in none.

    That is the nearest git checkout or folder with shared settings of its own. The home folder is
    never a project's root, even if it is kept in git.
    """
    home = os.path.expanduser("~")
    for folder in _upwards(start):
        if folder == home:
            break
        if os.path.exists(f"{folder}/.git") or os.path.exists(f"{folder}/.claude/settings.json"):
            return folder
    return start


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
