"""The text that a call of a file tool takes out of a file, and the text that it puts in."""

from __future__ import annotations

import json
import os

from hookport import limits
from hookport.errors import LimitError
from hookport.shell.paths.calls import paths_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_EDITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")


class FileChange:
    """What a call does to one file. `old` and `new` are the parts that change, not the whole file.

    For an Edit they are its two strings, for a patch the lines that it removes and adds, and for a
    notebook the cell's source. Several parts are joined by line breaks. A Write replaces all of a
    file, and a deletion takes all of it out.

    Attributes:
        path: The file's absolute path, with symbolic links resolved.
        old: The text that is taken out, which is empty for a new file. It is None if that cannot
            be known: after a Write or a deletion, unless the host says what the file held.
        new: The text that is put in.
    """

    __slots__ = __match_args__ = ("path", "old", "new")

    def __init__(self, path: str, old: str | None, new: str) -> None:
        self.path = path
        self.old = old
        self.new = new

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FileChange):
            return False
        return (self.path, self.old, self.new) == (other.path, other.old, other.new)

    def __repr__(self) -> str:
        return f"FileChange({self.path!r}, {self.old!r}, {self.new!r})"


def changes_of(payload: dict[str, Any]) -> list[FileChange]:
    """The changes of the call in an event's payload."""
    tool = payload.get("tool_name")
    if tool not in _EDITING_TOOLS:
        return []
    arguments = payload["tool_input"]
    path = paths_of(tool, arguments, payload.get("cwd"))[0].path
    # Once the call has run, the disk no longer has the old text, and only its response may.
    has_run = payload.get("hook_event_name") == "PostToolUse"
    response = payload.get("tool_response")
    reported = response if isinstance(response, dict) else {}

    if tool == "NotebookEdit":
        mode = arguments.get("edit_mode")
        new = "" if mode == "delete" else arguments.get("new_source") or ""
        if mode == "insert":
            return [FileChange(path, "", new)]
        old = reported.get("old_source") if has_run else _cell_in(path, arguments.get("cell_id"))
    elif tool == "Write" or arguments.get("deleted") is True:
        new = arguments.get("content") or ""
        if reported.get("type") == "create":
            return [FileChange(path, "", new)]
        old = reported.get("originalFile") if has_run else _text_in(path)
    else:
        edits = arguments["edits"] if tool == "MultiEdit" else [arguments]
        old = "\n".join(edit.get("old_string") or "" for edit in edits)
        new = "\n".join(edit.get("new_string") or "" for edit in edits)
    return [FileChange(path, old, new)]


def _text_in(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    if os.path.getsize(path) > limits.PAYLOAD_BYTES:
        raise LimitError(f"{path} is over {limits.PAYLOAD_BYTES // limits.MIB} MiB")
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()


def _cell_in(path: str, cell_id: object) -> str:
    """The source of a notebook's cell, which a call names by its id or as `cell-N`."""
    try:
        cells = json.loads(_text_in(path))["cells"]
        by_place = {f"cell-{index}": cell for index, cell in enumerate(cells)}
        by_id = {cell.get("id"): cell for cell in cells}
        return "".join((by_place | by_id)[cell_id]["source"])
    except (json.JSONDecodeError, LookupError, TypeError, AttributeError):
        return ""  # There is no such cell, so the call will take nothing out.
