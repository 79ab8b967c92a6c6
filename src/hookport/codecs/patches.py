"""The files that a patch touches, in the formats of OMP and OpenCode.

The readers are more lenient than the hosts: a guard may see a file too many, never one too few.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from hookport.codecs.shapes import trim
from hookport.errors import LimitError
from hookport.limits import PATCH_FILES

_ENVELOPE_HEADER = re.compile(r"\*\*\* (Add File|Update File|Delete File|Move to):(.*)", re.S)
_HASHLINE_NOISE = re.compile(r"[*\s]*+(?:(?:update|add|delete|move)[^:/]{0,8}:)?[*\s]*+", re.I)
_HASHLINE_TAG = re.compile(r"#[0-9a-fA-F]{4}\s*+\Z")
_SLOPPY_TAG = re.compile(r"<(/?)SM:(\w++)", re.I)
_SLOPPY_PATH = re.compile(r"""\b(?:path|file)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]++))""", re.I)


@dataclass
class Change:
    """One file. A deleted file is a change with no lines; a move also creates its destination."""

    path: str
    creates: bool = False
    removed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)

    def take(self, line: str) -> None:
        if line.startswith("+"):
            self.added.append(line[1:])
        elif line.startswith("-"):
            self.removed.append(line[1:])


class _Changes(list[Change]):
    editing: Change | None = None

    def add(self, change: Change) -> Change:
        if len(self) >= PATCH_FILES:
            raise LimitError(f"the patch touches over {PATCH_FILES:,} files")
        self.append(change)
        return change

    def move_to(self, path: str) -> None:
        self.add(Change(path, True, added=self.editing.added if self.editing else []))


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").split("\n")


def envelope_changes(text: str) -> list[Change]:
    """`*** Update File: PATH` and its like, as `apply_patch` takes them."""
    changes = _Changes()
    for line in _lines(text):
        header = _ENVELOPE_HEADER.match(trim(line).lstrip())
        if header and header[1] == "Move to":
            changes.move_to(trim(header[2]))
        elif header:
            changes.editing = changes.add(Change(trim(header[2]), header[1] == "Add File"))
        elif changes.editing:
            changes.editing.take(line)
    return changes


def hashline_changes(text: str, untagged_too: bool = True) -> list[Change]:
    """`[PATH#TAG]` sections. They name lines by number, so the old text is not in them."""
    changes = _Changes()
    for line in _lines(text):
        bare = trim(line).strip()
        if bare.startswith("¶") or (bare.startswith("[") and "]" in bare):
            inside = bare.lstrip("¶") if bare[0] == "¶" else bare[1 : bare.rindex("]")]
            inside, tagged = _HASHLINE_TAG.subn("", inside)
            if tagged or untagged_too:
                noise = _HASHLINE_NOISE.match(inside)
                path = _unquoted(inside[noise.end() if noise else 0 :])
                changes.editing = changes.add(Change(path))
        elif changes.editing and bare.startswith("MV") and bare[2:].strip():
            changes.move_to(_unquoted(bare[2:]))
        elif changes.editing:
            changes.editing.take(line)
    return changes


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def sloppy_changes(text: str) -> list[Change]:
    """`<SM:EDIT path="PATH">` with `<SM:FIND>` and `<SM:PUT>` parts."""
    changes = _Changes()
    into: list[str] | None = None
    for line in _lines(text):
        tag = _SLOPPY_TAG.match(trim(line).lstrip())
        if tag and tag[2].upper() == "EDIT":
            into = None
            for named in _SLOPPY_PATH.finditer(line):
                changes.editing = changes.add(
                    Change((named[1] or named[2] or named[3] or "").strip())
                )
        elif tag and changes.editing:
            part = changes.editing.removed if tag[2].upper() == "FIND" else changes.editing.added
            inline, closed, _ = line.partition(">")[2].partition("</SM:")
            part += [inline] if inline else []
            into = None if tag[1] or closed else part
        elif into is not None:
            into.append(line)
    return changes
