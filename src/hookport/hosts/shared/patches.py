"""The files that a patch touches.

The reader is more lenient than the hosts: a guard may see a file too many, never one too few.
"""

from __future__ import annotations

import re

from hookport.codecs.command import trim
from hookport.errors import LimitError
from hookport.limits import PATCH_FILES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_HEADER = re.compile(r"\*\*\* (Add File|Update File|Delete File|Move to):(.*)", re.S)


class Change:
    """What a patch does to one file. A move deletes one file and creates another.

    Args:
        path: The file, as the patch spells it.
        creates: Whether the whole file is written.
        deletes: Whether the file is gone afterwards.
        added: The list that collects the new lines, if it is shared with another change.
    """

    def __init__(
        self,
        path: str,
        creates: bool = False,
        *,
        deletes: bool = False,
        added: list[str] | None = None,
    ) -> None:
        self.path = path
        self.creates = creates
        self.deletes = deletes
        self.removed: list[str] = []
        self.added = [] if added is None else added

    def take(self, line: str) -> None:
        """Keep a line of the patch if it adds or removes text."""
        if line.startswith("+"):
            self.added.append(line[1:])
        elif line.startswith("-"):
            self.removed.append(line[1:])


class Changes(list[Change]):
    """The changes read so far. `editing` is the one that the next lines belong to."""

    editing: Change | None = None

    def add(self, change: Change) -> Change:
        """Append a change and return it. Raises `LimitError` when there are too many."""
        if len(self) >= PATCH_FILES:
            raise LimitError(f"the patch touches over {PATCH_FILES:,} files")
        self.append(change)
        return change

    def move_to(self, path: str) -> None:
        """Note that the file being edited ends up at `path`, with its new lines."""
        source = self.editing or Change("")
        source.deletes = True
        self.add(Change(path, creates=True, added=source.added))


def lines_of(text: str) -> list[str]:
    """Only a line feed ends a line here, unlike in `str.splitlines`."""
    return text.replace("\r\n", "\n").split("\n")


def envelope_changes(text: str) -> list[Change]:
    """Read `*** Update File: PATH` and its like, as the tools named `apply_patch` take them."""
    changes = Changes()
    # An indented header may be an unchanged line of this file, which then gets the next lines too.
    surely_editing: Change | None = None
    for line in lines_of(text):
        header = _HEADER.match(_stripped(line))
        if not header:
            for change in {changes.editing, surely_editing}:
                if change:
                    change.take(line)
            continue
        action, path = header[1], _stripped(header[2])
        if action == "Move to":
            changes.move_to(path)
            continue
        change = Change(path, creates=action == "Add File", deletes=action == "Delete File")
        changes.editing = changes.add(change)
        if not line.startswith(" ") or surely_editing is None:
            surely_editing = change
    return changes


def unified_change(path: str, diff: str) -> Change:
    """Read a diff of one file, as git writes it."""
    heading, _, hunks = diff.partition("\n@@")
    creates = "\ncreate file mode" in heading or "\nnew file mode" in heading
    change = Change(path, creates, deletes="\ndeleted file mode" in heading)
    for line in lines_of(hunks)[1:]:
        change.take(line)
    return change


def patch_text(tool: str, arguments: Mapping[str, Any]) -> str:
    """A call of Claude Code's Write or Edit as a patch for `apply_patch`."""
    path = arguments["file_path"]
    if tool == "Write":
        lines = [f"*** Add File: {path}", *_marked("+", arguments["content"].removesuffix("\n"))]
    elif arguments.get("deleted"):
        lines = [f"*** Delete File: {path}"]
    else:
        lines = [f"*** Update File: {path}", "@@"]
        lines += _marked("-", arguments["old_string"]) + _marked("+", arguments["new_string"])
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch", ""])


def _marked(mark: str, text: str) -> list[str]:
    return [mark + line for line in text.split("\n")] if text else []


def _stripped(text: str) -> str:
    """Without what JavaScript or Rust takes for white space, since the hosts use both."""
    return trim(trim(text).strip())
