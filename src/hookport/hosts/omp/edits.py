"""The files that an edit touches, in the formats that only OMP has.

A call does not say which of OMP's edit modes is on, so it is read in all of them. The readers
are more lenient than OMP: a guard may see a file too many, never one too few.
"""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from hookport.codecs.command import trim
from hookport.errors import HookportError
from hookport.hosts.shared.patches import Change, Changes, envelope_changes, lines_of

_HASHLINE_NOISE = re.compile(r"[*\s]*+(?:(?:update|add|delete|move)[^:/]{0,8}:)?[*\s]*+", re.I)
_HASHLINE_TAG = re.compile(r"#[0-9a-fA-F]{4}\s*+\Z")
_TAG = re.compile(r"<(/?)SM:(\w++)", re.I)
_TAG_PATH = re.compile(r"""\b(?:path|file)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]++))""", re.I)
_FILE_HEADER = re.compile(r"\*{2,}+\s*+(?:SM:EDIT\b:?|Edit\s*+File\b\s*+:?)(.*)", re.I | re.S)
_PART_HEADER = re.compile(r"\*{3}\s*+(?:SM:)?(find|put|after|replace|insert)\b[\w :]*+", re.I)
_ENVELOPE_LINE = re.compile(
    r"\*{3} (?:(?:Add|Update|Delete) File:|Move to:|(?:Begin|End) Patch|End of File|Abort)"
)
_NAMES_A_FILE = re.compile(r"\*{3} [\w ]{0,20}(?:File|Path) ?:", re.I)


def edit_changes(arguments: dict[str, Any]) -> list[Change]:
    """What a call of the `edit` tool would change."""
    changes: list[Change] = []
    for text in (arguments.get("input"), arguments.get("_input")):
        if isinstance(text, str):
            named = envelope_changes(text) + sloppy_changes(text) + headed_changes(text)
            _refuse_unknown_headers(text, format_is_known=bool(named))
            # In a patch of another format, a line such as `[section]` is content.
            changes += named + hashline_changes(text, untagged_too=not named)
    edits = arguments.get("edits")
    edits = [edit for edit in edits if isinstance(edit, dict)] if isinstance(edits, list) else []
    if "old_string" in arguments:
        edits.append(arguments)
    for edit in edits:
        changes += _listed_changes(str(arguments.get("path")), edit)
    return changes


def _refuse_unknown_headers(text: str, format_is_known: bool) -> None:
    """OMP changes its headers often, and one that is passed over hides a file from the guards."""
    for line in lines_of(text):
        if not line.startswith("***") or _ENVELOPE_LINE.match(line):
            continue
        if not format_is_known or (_NAMES_A_FILE.match(line) and not _FILE_HEADER.match(line)):
            raise HookportError(
                "the patch has a `***` header that hookport cannot read, so a guard cannot be "
                "shown its files; use `write`, or another `edit.mode`"
            )


def _listed_changes(path: str, edit: dict[str, Any]) -> list[Change]:
    """One item of `edits`: a replacement or a diff, which may also rename the file."""
    operation, new_name = edit.get("op"), edit.get("rename")
    change = Change(path, operation == "create", deletes=operation == "delete")
    if "old_string" in edit:
        change.removed.append(str(edit["old_string"]))
    if "new_string" in edit:
        change.added.append(str(edit["new_string"]))
    for line in str(edit.get("diff") or "").splitlines():
        change.take("+" + line.removeprefix("+") if change.creates else line)
    if not new_name:
        return [change]
    change.deletes = not change.creates
    return [change, Change(str(new_name), creates=True, added=change.added)]


def hashline_changes(text: str, untagged_too: bool = True) -> list[Change]:
    """`[PATH#TAG]` sections. They name lines by number, so the old text is not in them."""
    changes = Changes()
    for line in lines_of(text):
        bare = trim(line).strip()
        if bare.startswith("¶") or (bare.startswith("[") and "]" in bare):
            inside = bare.lstrip("¶") if bare[0] == "¶" else bare[1 : bare.rindex("]")]
            inside, is_tagged = _HASHLINE_TAG.subn("", inside)
            if is_tagged or untagged_too:
                path = _unquoted(_HASHLINE_NOISE.sub("", inside, count=1))
                changes.editing = changes.add(Change(path))
        elif changes.editing and bare.startswith("MV") and bare[2:].strip():
            changes.move_to(_unquoted(bare[2:]))
        elif changes.editing and bare == "REM":
            changes.editing.deletes = True
        elif changes.editing:
            changes.editing.take(line)
    return changes


def sloppy_changes(text: str) -> list[Change]:
    """`<SM:EDIT path="PATH">` with `<SM:FIND>` and `<SM:PUT>` parts."""
    changes = Changes()
    part: list[str] | None = None  # takes the lines up to the next tag
    for line in lines_of(text):
        tag = _TAG.match(trim(line).lstrip())
        if tag and tag[2].upper() == "EDIT":
            part = None
            for spellings in _TAG_PATH.findall(line):
                changes.editing = changes.add(Change("".join(spellings).strip()))
        elif tag and changes.editing:
            part = changes.editing.removed if tag[2].upper() == "FIND" else changes.editing.added
            inline, closing_tag, _ = line.partition(">")[2].partition("</SM:")
            if inline:
                part.append(inline)
            if tag[1] or closing_tag:
                part = None
        elif part is not None:
            part.append(line)
    return changes


def headed_changes(text: str) -> list[Change]:
    """`*** Edit File: PATH` or `*** SM:EDIT PATH`, with parts such as `*** Find`."""
    changes = Changes()
    editing: list[Change] = []  # one for each way to read the last header's path
    parts: list[list[str]] = []
    for line in lines_of(text):
        bare = trim(line).strip()
        if header := _FILE_HEADER.match(bare):
            parts = []
            # A header with no path goes on with the same file.
            editing = [changes.add(Change(path)) for path in _header_paths(header[1])] or editing
        elif header := _PART_HEADER.fullmatch(bare):
            is_old = header[1].lower() == "find"
            parts = [change.removed if is_old else change.added for change in editing]
        else:
            for part in parts:
                part.append(line)
    return changes


def _header_paths(text: str) -> list[str]:
    """The path may be a JSON string, and the word `all` may follow it."""
    text = text.strip()
    words = text.rsplit(maxsplit=1)
    if words and words[-1].lower() == "all":
        text = "".join(words[:-1])
    if text.startswith('"'):
        with suppress(ValueError):
            return [json.JSONDecoder(strict=False).raw_decode(text)[0]]
    readings = [text, _unquoted(text), *map("".join, _TAG_PATH.findall(text))]
    return [path for path in dict.fromkeys(readings) if path]


def _unquoted(text: str) -> str:
    text = text.strip()
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1] if is_quoted else text
