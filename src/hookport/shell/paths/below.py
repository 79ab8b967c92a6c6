"""Look in a folder for the files that a recursive command would reach."""

from __future__ import annotations

import os
import re
from fnmatch import translate

from hookport.errors import HookportError
from hookport.shell.paths.globs import Glob
from hookport.shell.paths.touched import IGNORED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from hookport.shell.paths.touched import TouchedPath

_MOST_ENTRIES = 20_000
# These are large, and hold other people's files.
_NOT_SEARCHED = (".git", ".venv", "__pycache__", "node_modules", "site-packages")


def paths_below(touched: TouchedPath, project: str, wanted: list[str]) -> Iterator[str | None]:
    """The touched paths below a folder that have, or are in a folder with, a `wanted` name.

    Those nearest to the top come first. If there are too many to look at, the last is `None`.
    """
    if os.path.basename(touched.path) in _NOT_SEARCHED:
        return
    # `fnmatch` reads sets and escapes in its own way, so such a name rules nothing out here.
    is_wanted = _name_test("*" if "[" in name or "\\" in name else name for name in wanted)
    is_touched = _name_test(touched.names or ["*"])
    is_skipped = _name_test(name for name in touched.skips if "/" not in name.removesuffix("/"))
    is_ignored = _ignore_test(project) if IGNORED in touched.skips else None
    folders = [(touched.path, False, False)]
    count = 0
    for folder, in_wanted, in_touched in folders:
        for entry in _entries(folder):
            count += 1
            if count > _MOST_ENTRIES:
                yield None
                return
            wanted_here = in_wanted or is_wanted(entry.name)
            touched_here = in_touched or is_touched(entry.name)
            is_folder = entry.is_dir(follow_symlinks=False)
            if not (wanted_here or is_folder) or is_skipped(entry.name):
                continue
            if is_ignored and is_ignored(entry.path, is_folder):
                continue
            if wanted_here and touched_here:
                yield entry.path
            if is_folder and entry.name not in _NOT_SEARCHED:
                folders.append((entry.path, wanted_here, touched_here))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:  # The command cannot look there either.
        return []


def _name_test(globs: Iterable[str]) -> Callable[[str], bool]:
    """A test of whether a name matches the last part of any of the globs."""
    names = [translate(glob.rstrip("/").rpartition("/")[2]) for glob in globs]
    expression = re.compile("|".join(names) or "(?!)", re.IGNORECASE)
    return lambda name: expression.match(name) is not None


def _ignore_test(project: str) -> Callable[[str, bool], bool]:
    """A test of whether the project's own `.gitignore` names a file or folder."""
    root = os.path.join(os.path.realpath(project), "")
    try:
        with open(root + ".gitignore", encoding="utf-8-sig", errors="replace") as file:
            lines = file.read().splitlines()
    except OSError:
        lines = []
    rules = []
    for line in lines:
        try:
            rules.append((Glob(line.removeprefix("!"), ignore_case=False), line.startswith("!")))
        except HookportError:  # It is a comment, a blank line or a mistake.
            continue

    def is_ignored(path: str, is_folder: bool) -> bool:
        if not path.startswith(root):
            return False
        relative = path.removeprefix(root)
        for glob, is_exception in reversed(rules):
            # A pattern such as `build/` matches only what is in the folder.
            if glob.matches(f"{relative}/\0" if is_folder else relative):
                return not is_exception
        return False

    return is_ignored
