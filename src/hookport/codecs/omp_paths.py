"""The files that a path means to OMP, which takes more spellings than a file system does."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

from hookport.protocol.limits import PATCH_FILES, LimitError

_ODD_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_LEAD = re.compile(r"^(?::(?=[/~]|\.\.?/)|@(?=/|~/|~$))")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*+://", re.I)
_LINES = r"L?\d++(?:(?:[-+]|\.\.)(?:L?\d++)?)?"
_SELECTORS = re.compile(rf"(?::(?:{_LINES}(?:,{_LINES})*+|-\d++|raw|conflicts|img)){{1,2}}\Z", re.I)
_LONGEST = 4096  # no file system takes a longer path


def absolute(path: str, cwd: str, home: str) -> str:
    """OMP's own URLs, such as `skill://x`, stay as they are."""
    path = _ODD_SPACE.sub(" ", _LEAD.sub("", path))
    if path[:7].lower() == "file://":
        path = unquote(urlsplit(path).path)
    elif _SCHEME.match(path):
        return path
    if path.startswith("~"):
        path = f"{home}/{path[1:]}"
    joined = posixpath.join(cwd, path) if path.strip("/") else cwd
    return posixpath.normpath(re.sub("^/+", "/", joined))


def targets(text: str, exists: Callable[[str], bool]) -> list[tuple[str, str]]:
    """Each path in an argument of `read` or `grep`, with the selector that follows it.

    Unless a file has that very name, the argument may be a list, and a path may go on into an
    archive or a database.
    """
    if exists(text):
        return [(text, "")]
    listed = re.split(r"\s*+[;,]\s*+", text.strip()) + re.split(r"[;,\s]+", text) + text.split(";")
    if len(pieces := dict.fromkeys([text, *filter(None, listed)])) > PATCH_FILES:
        raise LimitError(f"the call names over {PATCH_FILES:,} paths")
    found: dict[str, str] = {}
    for piece in pieces:
        for spelling in (piece, piece.strip().strip("\"'")):
            marks = [mark.start() for mark in re.finditer("[:?]", spelling[:_LONGEST])][:8]
            ends = (end for end in [len(spelling), *marks[::-1]] if end and exists(spelling[:end]))
            if end := next(ends, None):
                found.setdefault(spelling[:end], spelling[end:])
            elif piece != text and ("*" in spelling or _SCHEME.match(spelling)):
                found.setdefault(spelling, "")
    selector = _SELECTORS.search(text, 1) if len(text) < _LONGEST else None
    return [*found.items()] or [(text[: selector.start()], selector[0]) if selector else (text, "")]
