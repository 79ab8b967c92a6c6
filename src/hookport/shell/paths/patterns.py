"""Test the paths that a call touches against patterns in the style of `.gitignore`."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase, translate

from hookport.errors import HookportError
from hookport.session.project import projects_holding
from hookport.shell.paths.globs import Glob, split_root
from hookport.shell.paths.touched import IGNORED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import TypeAlias

    from hookport.shell.paths.touched import TouchedPath

    Starts: TypeAlias = list[tuple[str, str]]


_MOST_ENTRIES = 20_000
# These are large, and hold other people's files.
_NOT_SEARCHED = (".git", ".venv", "__pycache__", "node_modules", "site-packages")


class PathPatterns:
    """Patterns for paths, to test the items of `event.paths()` against. Case is ignored.

    Args:
        patterns: A name such as `.env*` matches in any folder, and so does `**/a/b`. `src/*.py`
            starts at the project, `~/x` at home and `//x` at the root. `/x` is tried from both
            the project and the root. `!pattern` makes an exception to all the others.
            An invalid pattern raises `HookportError`.
    """

    def __init__(self, *patterns: str | os.PathLike[str]) -> None:
        self._patterns: list[_Pattern] = []
        self._exceptions: list[_Pattern] = []
        for pattern in patterns:
            if not isinstance(pattern, str | os.PathLike):
                raise HookportError(f"a path pattern is text, not {type(pattern).__name__}")
            text = os.fspath(pattern)
            found = self._exceptions if text.startswith("!") else self._patterns
            found += _readings_of(text.removeprefix("!"))

    def matching(
        self, paths: Iterable[TouchedPath], project: str | os.PathLike[str]
    ) -> list[TouchedPath]:
        """Those of `paths` that match, directly or through a symbolic link.

        Relative patterns start at the folder `project`.
        """
        return [
            touched
            for touched in paths
            if any(test.matches(touched) for test in self._tests(touched, project))
        ]

    def maybe_matching(
        self, paths: Iterable[TouchedPath], project: str | os.PathLike[str]
    ) -> list[TouchedPath]:
        """Those of `paths` that match, are unknown, or take in a folder that holds a match."""
        return [
            touched
            for touched in paths
            if any(test.may_match(touched) for test in self._tests(touched, project))
        ]

    def _tests(self, touched: TouchedPath, project: str | os.PathLike[str]) -> list[_Test]:
        projects = projects_holding(touched.path, os.fspath(project))
        return [_Test(self._patterns, self._exceptions, each) for each in projects]


class _Test:
    """The patterns for one project, with symbolic links as they are now."""

    def __init__(self, patterns: list[_Pattern], exceptions: list[_Pattern], project: str) -> None:
        self._patterns = patterns
        self._exceptions = exceptions
        self._project = project
        self._starts: dict[_Pattern, Starts] = {}

    def matches(self, touched: TouchedPath) -> bool:
        paths = list(dict.fromkeys([touched.path, touched.spelled]))
        if touched.names:
            paths = [os.path.join(path, name) for path in paths for name in touched.names]
        return any(map(self._matches_path, paths))

    def may_match(self, touched: TouchedPath) -> bool:
        if touched.example and not self._names_a_number():
            return self.may_match(touched.example)
        if touched.unknown or self.matches(touched):
            return True
        if any(map(self._matches_path, self._instances_of(touched.spelled))):
            return True
        if not touched.recursive:
            return False
        for pattern in () if touched.names else self._patterns:
            if pattern.leads_on(touched, self._starts_of(pattern)):
                return True
        if not os.path.isdir(touched.path):
            return False
        last_names = [pattern.names[-1] for pattern in self._patterns]
        found = paths_below(touched, self._project, last_names)
        return any(path is None or self._matches_path(path) for path in found)

    def _names_a_number(self) -> bool:
        """Whether a pattern such as `key1` may match another number than an example has."""
        return any(set(each.names[-1]) & set("0123456789[?") for each in self._patterns)

    def _matches_path(self, path: str) -> bool:
        if not any(each.matches(path, self._starts_of(each)) for each in self._patterns):
            return False
        return not any(each.matches(path, self._starts_of(each)) for each in self._exceptions)

    def _starts_of(self, pattern: _Pattern) -> Starts:
        if pattern not in self._starts:
            self._starts[pattern] = pattern.starts_in(self._project)
        return self._starts[pattern]

    def _instances_of(self, path: str) -> Iterator[str]:
        """For a glob that matched no file, such as `.e*`, paths that it could match."""
        if not any(sign in path for sign in "*?["):
            return
        for pattern in self._patterns:
            samples = [name.replace("*", "") for name in pattern.names]
            yield "/".join(_instance(name, samples) for name in path.split("/"))


def _instance(glob: str, samples: list[str]) -> str:
    if not glob.strip("*"):
        return glob  # It aims at no name in particular.
    for sample in filter(None, samples):
        # The shell's `*` does not match a leading dot.
        if fnmatchcase(sample, glob) and sample.startswith(".") == glob.startswith("."):
            return sample
    return glob


def _readings_of(pattern: str) -> list[_Pattern]:
    home = os.path.expanduser("~")
    root, rest = split_root(pattern, "", home)
    if pattern.startswith("./"):
        rest = "/" + rest
    is_ambiguous = pattern.startswith("/") and not root
    return [_Pattern(root, rest), _Pattern("/", rest)] if is_ambiguous else [_Pattern(root, rest)]


class _Pattern:
    """One pattern, which starts at `root`. An empty root stands for the project."""

    def __init__(self, root: str, text: str) -> None:
        self._root = root
        self._is_anywhere = "/" not in text.removesuffix("/") or text.startswith("**/")
        # To protect all that is in a folder is to protect the folder.
        folder = text.removesuffix("/").removesuffix("/**")
        if folder and folder != text:
            text = folder if self._is_anywhere else "/" + folder.removeprefix("/")
        self._glob = Glob(text)
        self.names = text.strip("/").split("/")
        wild = (index for index, name in enumerate(self.names) if set(name) & set("*?[\\"))
        self._plain_names = "/".join(self.names[: next(wild, len(self.names))])

    def matches(self, path: str, starts: Starts) -> bool:
        """Whether the path matches, or is in a folder that does."""
        return any(map(self._glob.matches, self._relative(path, starts)))

    def leads_on(self, folder: TouchedPath, starts: Starts) -> bool:
        """Whether the pattern says that a match is below the folder, as `a/b` does of `a`."""
        relative_paths = self._relative(folder.path, starts)
        if self._is_anywhere:
            tails = ["/".join(self.names[start:]) for start in range(2, len(self.names))]
            return any(self._glob.matches(f"{p}/{tail}") for p in relative_paths for tail in tails)
        if folder.access == "read" and not self._root:
            return False  # A search of the project reaches only what is really there.
        prefix = os.path.join(folder.path, "")
        if any(start.startswith(prefix) for start, _ in starts):
            return True
        return "**" not in self.names and any(map(self._glob.may_match_below, relative_paths))

    def _relative(self, path: str, starts: Starts) -> list[str]:
        """The path as the pattern sees it, from each place where the pattern may start."""
        found = [
            os.path.join(names, path[len(start) :])
            for start, names in starts
            if os.path.join(path, "").lower().startswith(start.lower())
        ]
        return [path] if self._is_anywhere and not found else found

    def starts_in(self, project: str) -> Starts:
        """Folders, each with the names of the pattern that lead to it.

        Besides the root, that is wherever its plain names lead if they are symbolic links.
        """
        root = os.path.abspath(self._root or project)
        real_root = os.path.realpath(root)
        starts = {root: "", real_root: ""}
        if self._plain_names:
            written = os.path.join(real_root, self._plain_names)
            if (target := os.path.realpath(written)) != written:
                starts[target] = self._plain_names
        return [(os.path.join(folder, ""), names) for folder, names in starts.items()]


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
