"""Path patterns in the style of `.gitignore`.

A library for this takes longer to import than a whole command hook takes to run. Here each name
of a path is tested once for each name of the pattern, so no path can make it slow.
"""

from __future__ import annotations

import re

from hookport.errors import HookportError

_ANY_FOLDERS = "**"
# An escaped character, a set in brackets, or a backslash or bracket that is left open.
_SPECIAL = r"(?s)\\(.)|\[([!^]?+)(\]?+(?:\\.|[^\]\\])*+)\]|[\\\[]"


class Glob:
    """One pattern. An invalid one raises HookportError.

    With a slash before its end, a pattern starts at its root folder. Without, it matches at any
    depth. Matching a folder matches all that is in it.
    """

    def __init__(self, pattern: str, ignore_case: bool = True) -> None:
        self._ignore_case = ignore_case
        text = pattern if pattern.endswith("\\ ") else pattern.rstrip(" ")
        try:
            self._names = _names_of(text.lower() if ignore_case else text)
        except ValueError as error:
            raise HookportError(f"the path pattern {pattern!r} is not valid: {error}") from None

    def matches(self, path: str) -> bool:
        """Whether this path, given from the pattern's root, matches or is in a folder that does."""
        return len(self._names) in self._positions_after(path)

    def may_match_below(self, folder: str) -> bool:
        """Whether this folder, or some path that could be in it, matches."""
        return bool(self._positions_after(folder))

    def _positions_after(self, path: str) -> set[int]:
        """How many names of the pattern the path can use up. `**` allows several answers."""
        positions = self._skipping_any_folders({0})
        for name in (path.lower() if self._ignore_case else path).split("/"):
            if len(self._names) in positions:
                break
            if name in ("", "."):
                continue
            following = set()
            for position in positions:
                if self._names[position] == _ANY_FOLDERS:
                    following.add(position)
                elif name_matches(name, self._names[position]):
                    following.add(position + 1)
            positions = self._skipping_any_folders(following)
        return positions

    def _skipping_any_folders(self, positions: set[int]) -> set[int]:
        for position, name in enumerate(self._names):
            if name == _ANY_FOLDERS and position in positions:
                positions.add(position + 1)
        return positions


def name_matches(name: str, glob: str) -> bool:
    """As `fnmatchcase`, which would compile even the plainest glob anew in every command hook."""
    start, star, end = glob.partition("*")
    if "?" in glob or "[" in glob or "*" in end:
        from fnmatch import fnmatchcase

        return fnmatchcase(name, glob)
    if not star:
        return name == glob
    return name.startswith(start) and name[len(start) :].endswith(end)


def split_root(pattern: str, folder: str, home: str) -> tuple[str, str]:
    """The folder that a pattern starts from, and the rest of the pattern.

    `//x` starts at the file system's root, `~/x` at `home`, and any other pattern at `folder`.
    """
    if pattern.startswith("//"):
        return "/", pattern[1:]
    if pattern.startswith("~/"):
        return home, pattern[1:]
    return folder, pattern.removeprefix("./")


def _names_of(pattern: str) -> list[str]:
    """The pattern as one `fnmatch` pattern for each name in a path."""
    if not pattern:
        raise ValueError("it is empty")
    if pattern[0] in "!#":
        raise ValueError(
            f"a leading {pattern[0]} matches nothing; for that character, put \\ first"
        )
    inner = pattern.removesuffix("/")
    names = inner.removeprefix("/").split("/") if inner else []
    if {"", ".", ".."}.intersection(names):
        raise ValueError("no path has an empty name, `.` or `..` in it; write the folder in full")
    if "/" not in inner:
        names.insert(0, _ANY_FOLDERS)
    if names[-1] == _ANY_FOLDERS:
        names.append("*")
    if pattern.endswith("/") and inner:
        names.append("*")  # only a folder has something in it
    if "[" in pattern or "\\" in pattern:
        return [re.sub(_SPECIAL, _for_fnmatch, name) for name in names]
    return names


def _for_fnmatch(special: re.Match[str]) -> str:
    """`fnmatch` has no escapes and no `[^x]`, and takes a mistake for plain text."""
    escaped, negation, members = special.groups()
    if escaped is not None:
        return f"[{escaped}]" if escaped in "*?[" else escaped
    if members is None:
        raise ValueError(f"a {special[0]} is left open; for that character, put \\ first")
    if re.search(r"\[:|\\[\]!-]", members):
        raise ValueError("a set in brackets takes only characters and ranges, as in [a-z_]")
    members = re.sub(r"\\(.)", r"\1", members)
    for low, high in re.findall("(.)-(.)", members):
        if low > high:
            raise ValueError(f"the range {low}-{high} is empty; for a plain bracket, write \\[")
    return f"[!{members}]" if negation else f"[{members}]"
