"""`Edit(pattern)` and its like, tried on the path of a call."""

from __future__ import annotations

import os
import re

from hookport.session.checkouts import git_root, main_checkout
from hookport.shell.paths.globs import Glob, split_root

_LONGEST_PATH = 4096  # No file system takes a longer one.


class Folders:
    """Where a call is made: the session's current folder, the project and the user's home."""

    def __init__(self, cwd: str, project: str, home: str) -> None:
        self.cwd = os.path.abspath(cwd)
        self.project = os.path.abspath(project)
        self.home = home

    def checkouts(self) -> list[str]:
        """The project, and the worktree of it that the session has moved into, if any."""
        worktree = git_root(self.cwd)
        if worktree is None or (main := main_checkout(worktree)) == worktree:
            return [self.project]
        own = git_root(self.project)
        if own is None or own == worktree or os.path.realpath(main_checkout(own)) != main:
            return [self.project]
        return [self.project, worktree]

    def spellings(self, path: str) -> set[str]:
        """The path made absolute: as written, and with links resolved before and after `..` is."""
        joined = os.path.join(self.cwd, self.home + path[1:] if path.startswith("~/") else path)
        written = os.path.normpath("/" + joined.lstrip("/"))  # `normpath` keeps a leading `//`.
        return {written, os.path.realpath(written), os.path.realpath(joined)}


class PathPattern:
    """A gitignore pattern with a root folder. An invalid one raises HookportError.

    `//x` starts at the file system's root, `~/x` at home, `/x` at the project, and any other at
    the session's current folder.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        _, rest = split_root(text, "", "")
        self._strict = Glob(rest, ignore_case=False)
        # To git `[!b]` is anything but b, and to Claude Code it is ! or b. Both readings fire.
        if "[!" in rest or "[^" in rest:
            rest = re.sub(r"(?<!\\)\[[!^].[^\]]*\]", "?", rest)
        self._loose = Glob(rest)

    def fires(self, path: str, folders: Folders, also_from_project: bool = False) -> bool:
        """Whether some spelling of the path matches, as in the host. What is unclear fires.

        With `also_from_project`, a pattern for the current folder is tried from the project too.
        """
        if not _is_possible(path, folders):
            return True
        roots = self._roots(folders, also_from_project)
        if self._text.startswith("*"):
            roots.append("/")  # Such a pattern matches outside the project too.
        return any(
            self._loose.matches(relative)
            for spelling in folders.spellings(path)
            for relative in _from_roots(spelling.lower(), [root.lower() for root in roots])
        )

    def covers(self, path: str, folders: Folders) -> bool:
        """Whether every spelling matches beyond doubt: in its case, and under the pattern's root.

        Only a pattern that starts with `//` or `~/` can cover a path outside the project.
        """
        if not _is_possible(path, folders):
            return False
        roots = self._roots(folders, also_from_project=True)
        if not self._text.startswith(("//", "~/")):
            inside = _with_links_resolved(folders.checkouts())
            roots = [root for root in roots if _from_roots(os.path.realpath(root) + "/", inside)]
        return all(
            any(map(self._strict.matches, _from_roots(spelling, roots)))
            for spelling in folders.spellings(path)
        )

    def _roots(self, folders: Folders, also_from_project: bool) -> list[str]:
        if self._text.startswith(("//", "~/")):
            roots = [split_root(self._text, "", folders.home)[0]]
        elif self._text.startswith("/"):
            roots = folders.checkouts()
        elif also_from_project:
            roots = [folders.cwd, *folders.checkouts()]
        else:
            roots = [folders.cwd]
        return _with_links_resolved(roots)


def _is_possible(path: str, folders: Folders) -> bool:
    """Whether a file system could have this path, so that its links can be looked up."""
    whole = os.path.join(folders.cwd, path)
    try:
        return b"\0" not in os.fsencode(whole) and len(whole) <= _LONGEST_PATH
    except UnicodeError:
        return False


def _with_links_resolved(folders: list[str]) -> list[str]:
    return [*folders, *map(os.path.realpath, folders)]


def _from_roots(path: str, roots: list[str]) -> list[str]:
    """The path as it is from each root that it lies under."""
    prefixes = {root.rstrip("/") + "/" for root in roots}
    return [path.removeprefix(prefix) for prefix in prefixes if path.startswith(prefix)]
