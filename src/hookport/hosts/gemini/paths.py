"""The file that Gemini CLI opens for a path, which is often not the one that the path spells."""

from __future__ import annotations

import os

from hookport.errors import LimitError
from hookport.hosts.shared.calls import absolute_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hookport.codecs import Disk

_FOLDERS_SEARCHED = 20_000


def without_mention(path: str, cwd: str, exists: Callable[[str], bool]) -> str:
    """Gemini drops NUL characters, and a leading `@` unless something on disk is named so."""
    path = path.replace("\0", "")
    bare = path[1:].lstrip("/\\")
    if not path.startswith("@") or not bare or exists(absolute_path(cwd, path)):
        return path
    first_part = path.replace("\\", "/").partition("/")[0]
    return path if first_part != "@" and exists(absolute_path(cwd, first_part)) else bare


def decoded(path: str) -> str:
    """Gemini decodes `%2e` and its like in an absolute path, unless one of them is malformed."""
    if "%" not in path:
        return path
    import re
    from urllib.parse import unquote

    if re.search("%(?![0-9a-fA-F]{2})", path):
        return path
    try:
        return absolute_path("/", unquote(path, errors="strict"))
    except UnicodeError:
        return path


def files_ending_in(path: str, cwd: str, disk: Disk) -> list[str]:
    """Where `replace` may land when its relative path does not exist, for Gemini then searches."""
    ending = path.replace("\\", "/")
    name = os.path.basename(path)
    found = []
    for count, (folder, _, files) in enumerate(disk.walk(cwd)):
        if count > _FOLDERS_SEARCHED:
            raise LimitError(f"there is no {path} in {cwd}; give the file's whole path")
        file = os.path.join(folder, name)
        if name in files and file.replace("\\", "/").endswith(ending):
            found.append(file)
    return sorted(found)
