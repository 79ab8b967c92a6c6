"""Test the paths that a call touches against patterns in the style of `.gitignore`."""

from __future__ import annotations

import os

from hookport.errors import HookportError
from hookport.session.project import projects_holding
from hookport.shell.paths.globs import Glob, name_matches, split_root
from hookport.shell.paths.touched import TouchedPath, resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import TypeAlias

    Starts: TypeAlias = list[tuple[str, str]]


_WILDCARDS = frozenset("*?[\\")
_NO_DIGITS = str.maketrans("", "", "0123456789")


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
        home = os.path.expanduser("~")
        for pattern in patterns:
            if not isinstance(pattern, str | os.PathLike):
                raise HookportError(f"a path pattern is text, not {type(pattern).__name__}")
            text = os.fspath(pattern)
            found = self._exceptions if text.startswith("!") else self._patterns
            found += _readings_of(text.removeprefix("!"), home)

    def matching(
        self, paths: Iterable[TouchedPath], project: str | os.PathLike[str]
    ) -> list[TouchedPath]:
        """Those of `paths` that match, directly or through a symbolic link.

        Relative patterns start at the folder `project`.
        """
        return [
            touched
            for touched, tests in self._tests(paths, project)
            if any(test.matches(touched) for test in tests)
        ]

    def maybe_matching(
        self, paths: Iterable[TouchedPath], project: str | os.PathLike[str]
    ) -> list[TouchedPath]:
        """Those of `paths` that match, may match, or take in a folder that holds a match.

        A read of an unknown path is judged by its `shape`, so `$DIR/a.py` does not match `.env`.
        """
        return [
            touched
            for touched, tests in self._tests(paths, project)
            if any(test.may_match(touched) for test in tests)
        ]

    def matches_below(self, folder: TouchedPath, project: str | os.PathLike[str]) -> Iterator[str]:
        """The matching files that a recursive access to `folder` would reach, the nearest first."""
        for _, tests in self._tests([] if folder.unknown else [folder], project):
            for test in tests:
                yield from (path for path in test.matches_below(folder) if path != folder.path)

    def _tests(
        self, paths: Iterable[TouchedPath], project: str | os.PathLike[str]
    ) -> Iterator[tuple[TouchedPath, list[_Test]]]:
        """Each path, with a test for each project that it is in."""
        tests: dict[str, _Test] = {}
        for touched in paths:
            roots = projects_holding(touched.path, os.fspath(project))
            for root in roots:
                if root not in tests:
                    tests[root] = _Test(self._patterns, self._exceptions, root)
            yield touched, [tests[root] for root in roots]


class _Test:
    """The patterns for one project, with symbolic links as they are now."""

    def __init__(self, patterns: list[_Pattern], exceptions: list[_Pattern], project: str) -> None:
        self._patterns = patterns
        self._exceptions = exceptions
        self._project = project
        self._starts: dict[_Pattern, Starts] = {}
        self._roots: dict[str, Starts] = {}

    def matches(self, touched: TouchedPath) -> bool:
        paths = list(dict.fromkeys([touched.path, touched.spelled]))
        if touched.names:
            paths = [os.path.join(path, name) for path in paths for name in touched.names]
        return any(map(self._matches_path, paths))

    def may_match(self, touched: TouchedPath) -> bool:
        if touched.example and not self._depends_on_number(touched.example.path):
            return self.may_match(touched.example)
        if self.matches(touched):
            return True
        if touched.unknown:
            return touched.shape is None or self._may_have_shape(touched, touched.shape)
        # To delete what a glob matches is to delete nothing where it matches nothing.
        instances = () if touched.access == "delete" else self._instances_of(touched.spelled)
        if any(map(self._matches_path, instances)):
            return True
        if not touched.recursive:
            return False
        for pattern in () if touched.names else self._patterns:
            if pattern.leads_on(touched, self._starts_of(pattern)):
                return True
        return any(self.matches_below(touched))

    def matches_below(self, touched: TouchedPath) -> Iterator[str]:
        if touched.recursive and os.path.isdir(touched.path):
            from hookport.shell.paths.folders import paths_below

            last_names = [pattern.names[-1] for pattern in self._patterns]
            yield from paths_below(touched, last_names, self._matches_path)

    def _may_have_shape(self, touched: TouchedPath, shape: str) -> bool:
        """Whether the known part of a path, such as `**/a.py` or `/p/log-**`, leaves a doubt."""
        folder, name = os.path.split(shape)
        start = os.path.dirname(shape.partition("**")[0])
        in_known_folder = bool(start) and start == folder
        has_known_name = "**" not in name or bool(name.strip("*"))
        is_one_file = in_known_folder and has_known_name and not touched.recursive
        if touched.access != "read" and not is_one_file:
            return True
        if not has_known_name:
            return not start or self.may_match(_read(start, recursive=True))
        if self.may_match(_read(shape.replace("**", "*"))):
            return True
        if in_known_folder:
            return any(self.may_match(_read(path, touched.recursive)) for path in _existing(shape))
        known_folders = folder.rpartition("**")[2].partition("/")[2]
        ending = os.path.join(known_folders, name.replace("**", "*"))
        return self._may_end_with(ending, touched.recursive)

    def _may_end_with(self, ending: str, recursive: bool) -> bool:
        """Whether a protected path may end with these names, whatever folder they are in."""
        name = os.path.basename(ending)
        if name.startswith("id_") and self._matches_path(os.path.expanduser(f"~/.ssh/{name}")):
            return True  # This is how ssh names its keys.
        folders = {os.path.realpath(self._project): None}
        for pattern in self._patterns:
            root = pattern.root or self._project
            for count in range(len(pattern.names)):
                path = os.path.join(root, *pattern.names[:count], ending)
                if self._matches_path(path):
                    return True
                if recursive and pattern.leads_on(_read(path), self._starts_of(pattern)):
                    return True
            if pattern.root:
                folders[os.path.realpath(os.path.join(root, pattern.plain_names))] = None
        if recursive:
            # The path may be a folder in the project, the project, or one on the way to home.
            starts = _existing(os.path.join(self._project, ending))
            starts += [self._project] if ending == os.path.basename(self._project) else []
            for root in {pattern.root for pattern in self._patterns}:
                above, found, _ = f"{root}/".rpartition(f"/{ending}/")
                starts += [above + found] if found else []
            if any(self.may_match(_read(start, recursive=True)) for start in starts):
                return True
        # In a protected folder a file may have any name, so those that are there now are tried.
        from hookport.shell.paths.folders import paths_below

        def is_such_a_file(path: str) -> bool:
            return name_matches(path, f"*/{ending}") and self._matches_path(path)

        return any(any(paths_below(_read(each), [name], is_such_a_file)) for each in folders)

    def _depends_on_number(self, example: str) -> bool:
        """Whether a pattern such as `key1` may match another number than the example `key0` has."""
        names = example.lower().translate(_NO_DIGITS).split("/")
        for glob in (pattern.names[-1].lower() for pattern in self._patterns):
            bare = glob.translate(_NO_DIGITS)
            if "[" in glob or "?" in glob:
                return True
            if bare != glob and any(name_matches(name, bare) for name in names):
                return True
        return False

    def _matches_path(self, path: str) -> bool:
        if not any(each.matches(path, self._starts_of(each)) for each in self._patterns):
            return False
        return not any(each.matches(path, self._starts_of(each)) for each in self._exceptions)

    def _starts_of(self, pattern: _Pattern) -> Starts:
        if pattern not in self._starts:
            root = pattern.root or self._project
            if root not in self._roots:
                folders = dict.fromkeys([os.path.abspath(root), os.path.realpath(root)])
                self._roots[root] = [(os.path.join(folder, ""), "") for folder in folders]
            self._starts[pattern] = pattern.starts_in(self._roots[root])
        return self._starts[pattern]

    def _instances_of(self, path: str) -> Iterator[str]:
        """For a glob that matched no file, such as `.e*`, paths that it could match."""
        if not any(sign in path for sign in "*?["):
            return
        for pattern in self._patterns:
            samples = [name.replace("*", "") for name in pattern.names]
            yield "/".join(_instance(name, samples) for name in path.split("/"))


def _read(path: str, recursive: bool = False) -> TouchedPath:
    return TouchedPath(resolve(path, "read"), "read", recursive=recursive, spelled=path)


def _existing(shape: str) -> list[str]:
    """The files that are there now, for a shape with an unknown part in its last name alone."""
    folder, glob = os.path.split(shape.replace("**", "*"))
    try:
        return [
            os.path.join(folder, name) for name in os.listdir(folder) if name_matches(name, glob)
        ]
    except (OSError, ValueError):
        return []


def _instance(glob: str, samples: list[str]) -> str:
    if not glob.strip("*") or glob.startswith("*."):
        return glob  # It aims at no name in particular.
    for sample in filter(None, samples):
        # The shell's `*` does not match a leading dot.
        if name_matches(sample, glob) and sample.startswith(".") == glob.startswith("."):
            return sample
    return glob


def _readings_of(pattern: str, home: str) -> list[_Pattern]:
    root, rest = split_root(pattern, "", home)
    if pattern.startswith("./"):
        rest = "/" + rest
    is_ambiguous = pattern.startswith("/") and not root
    return [_Pattern(root, rest), _Pattern("/", rest)] if is_ambiguous else [_Pattern(root, rest)]


class _Pattern:
    """One pattern, which starts at `root`. An empty root stands for the project."""

    def __init__(self, root: str, text: str) -> None:
        self.root = root
        self._is_anywhere = "/" not in text.removesuffix("/") or text.startswith("**/")
        # To protect all that is in a folder is to protect the folder.
        folder = text.removesuffix("/").removesuffix("/**")
        if folder and folder != text:
            text = folder if self._is_anywhere else "/" + folder.removeprefix("/")
        self._glob = Glob(text)
        self.names = text.strip("/").split("/")
        is_simple = _WILDCARDS.isdisjoint(self.names[-1].replace("*", "")) and text[-1:] != " "
        self._needed = max(self.names[-1].lower().split("*"), key=len) if is_simple else ""
        self.plain_names = ""  # The names that come before any wildcard.
        for name in self.names:
            if not _WILDCARDS.isdisjoint(name):
                break
            self.plain_names += f"/{name}" if self.plain_names else name

    def matches(self, path: str, starts: Starts) -> bool:
        """Whether the path matches, or is in a folder that does."""
        # Most paths are ruled out by lacking the pattern's text, which is much the quicker test.
        if self._needed not in path.lower() and not starts[-1][1]:
            return False
        return any(map(self._glob.matches, self._relative(path, starts)))

    def leads_on(self, folder: TouchedPath, starts: Starts) -> bool:
        """Whether the pattern says that a match is below the folder, as `a/b` does of `a`."""
        relative_paths = self._relative(folder.path, starts)
        if self._is_anywhere:
            tails = ["/".join(self.names[start:]) for start in range(2, len(self.names))]
            return any(self._glob.matches(f"{p}/{tail}") for p in relative_paths for tail in tails)
        if folder.access == "read" and not self.root:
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

    def starts_in(self, roots: Starts) -> Starts:
        """Folders, each with the names of the pattern that lead to it.

        Those are the `roots`, of which the real one comes last, and then wherever its plain names
        lead if they are symbolic links.
        """
        real_root = roots[-1][0]
        if not self.plain_names or not os.path.lexists(real_root + self.names[0]):
            return roots
        target = os.path.realpath(real_root + self.plain_names)
        if target == real_root + self.plain_names:
            return roots
        return [*roots, (os.path.join(target, ""), self.plain_names)]
