"""The files that an edit touches, in the formats that only OMP has.

The readers are more lenient than OMP: a guard may see a file too many, never one too few.
"""

from __future__ import annotations

import re

from hookport.codecs.patches import Change, Changes, lines_of
from hookport.codecs.shapes import trim

_HASHLINE_NOISE = re.compile(r"[*\s]*+(?:(?:update|add|delete|move)[^:/]{0,8}:)?[*\s]*+", re.I)
_HASHLINE_TAG = re.compile(r"#[0-9a-fA-F]{4}\s*+\Z")
_SLOPPY_TAG = re.compile(r"<(/?)SM:(\w++)", re.I)
_SLOPPY_PATH = re.compile(r"""\b(?:path|file)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]++))""", re.I)


def hashline_changes(text: str, untagged_too: bool = True) -> list[Change]:
    """`[PATH#TAG]` sections. They name lines by number, so the old text is not in them."""
    changes = Changes()
    for line in lines_of(text):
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
    changes = Changes()
    into: list[str] | None = None
    for line in lines_of(text):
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
