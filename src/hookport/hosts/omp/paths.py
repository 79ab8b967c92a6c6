"""The files that a path means to OMP, which takes more spellings than a file system does."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import msgspec

from hookport.errors import LimitError
from hookport.limits import PATCH_FILES

_ODD_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_LEAD = re.compile(r"^(?::(?=[/~]|\.\.?/)|@(?=/|~/|~$))")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*+://", re.I)
_LINES = r"L?\d++(?:(?:[-+]|\.\.)(?:L?\d++)?)?"
_SELECTORS = re.compile(rf"(?::(?:{_LINES}(?:,{_LINES})*+|-\d++|raw|conflicts|img)){{1,2}}\Z", re.I)
_LONGEST = 4096  # no file system takes a longer path
_MARKS_TRIED = 8  # each costs a look at the disk


def absolute(path: str, cwd: str, home: str) -> str:
    """The absolute path that OMP means. Its own URLs, such as `skill://x`, stay as they are."""
    path = _ODD_SPACE.sub(" ", _LEAD.sub("", path))
    if path[:7].lower() == "file://":
        path = unquote(urlsplit(path).path)
    elif _SCHEME.match(path):
        return path
    if path.startswith("~"):
        path = f"{home}/{path[1:]}"
    joined = posixpath.join(cwd, path) if path.strip("/") else cwd
    return posixpath.normpath(re.sub("^/+", "/", joined))


def as_found(path: str, exists: Callable[[str], bool]) -> str:
    """To read a file that is not there, OMP tries what a shell or macOS would make of its name."""
    plain = (path, re.sub(r"""\\([ \t"'(){}[\]])""", r"\1", path))
    others = []
    for name in plain if len(path) < _LONGEST else ():
        decomposed = unicodedata.normalize("NFD", name)
        others += [re.sub(r" (?=[AP]M\.)", "\u202f", name), decomposed]
        others += [spelling.replace("'", "\u2019") for spelling in (name, decomposed)]
    return next(filter(exists, dict.fromkeys([*plain, *others])), path)


def containers(path: str) -> list[str]:
    """The archives or databases that `write` may take the start of this path for."""
    if len(path) > _LONGEST:
        raise LimitError(f"the path is over {_LONGEST:,} characters long")
    ends = (mark.end() for mark in re.finditer(r"\.\w++(?=[:?])", path))
    return [] if _SCHEME.match(path) else [path[:end] for end in ends]


def targets(text: str, exists: Callable[[str], bool]) -> list[tuple[str, str]]:
    """Each path in an argument of `read` or `grep`, with the selector that follows it.

    Unless a file has that very name, the argument may be a list, and a path may go on into an
    archive or a database.
    """
    if exists(text):
        return [(text, "")]
    found: dict[str, str] = {}
    for piece in _list_items(text):
        for spelling in (piece, piece.strip().strip("\"'")):
            if file := _existing_start(spelling, exists):
                found.setdefault(file, spelling.removeprefix(file))
            elif piece != text and ("*" in spelling or _SCHEME.match(spelling)):
                found.setdefault(spelling, "")
    if found:
        return list(found.items())
    if len(text) < _LONGEST and (selector := _SELECTORS.search(text, 1)):
        return [(text[: selector.start()], selector[0])]
    return [(text, "")]


def _list_items(text: str) -> list[str]:
    """The text itself, and its items in each way that OMP may split it."""
    items = [
        *re.split(r"\s*+[;,]\s*+", text.strip()),
        *re.split(r"[;,\s]+", text),
        *text.split(";"),
        *re.split("[{,}]", text),
    ]
    with suppress(ValueError):
        items = msgspec.json.decode(text, type=list[str]) + items
    unique = list(dict.fromkeys([text, *filter(None, items)]))
    if len(unique) > PATCH_FILES:
        raise LimitError(f"the call names over {PATCH_FILES:,} paths")
    return unique


def _existing_start(path: str, exists: Callable[[str], bool]) -> str | None:
    """The path if it exists, or else its longest start that does and ends before `:` or `?`."""
    marks = [mark.start() for mark in re.finditer("[:?]", path[:_LONGEST])][:_MARKS_TRIED]
    for end in (len(path), *reversed(marks)):
        if end and exists(path[:end]):
            return path[:end]
    return None
