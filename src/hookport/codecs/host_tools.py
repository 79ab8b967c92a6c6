"""Another host's tool call under Claude Code's names and units, and a rewrite of it back."""

from __future__ import annotations

import os
import re

from hookport.errors import HookportError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from hookport.codecs.patches import Change

Arguments = dict[str, "Any"]
_PATHS = ("file_path", "path", "dir_path")


def _unchanged(value: Any) -> Any:
    return value


class Renamed:
    """An argument that Claude Code has under another name or in another unit.

    Args:
        name: Claude Code's name for it.
        there: Turns the host's value into Claude Code's.
        back: Turns Claude Code's value into the host's.
    """

    def __init__(
        self,
        name: str,
        there: Callable[[Any], Any] = _unchanged,
        back: Callable[[Any], Any] = _unchanged,
    ) -> None:
        self.name = name
        self.there = there
        self.back = back


class ShownCall:
    """A call as a rule sees it.

    Args:
        tool: Claude Code's name for the tool.
        arguments: The arguments under Claude Code's names.
        restore: Turns rewritten arguments into the host's. None if the call cannot be rewritten.
    """

    def __init__(
        self,
        tool: str,
        arguments: Arguments,
        restore: Callable[[Arguments], Arguments] | None = None,
    ) -> None:
        self.tool = tool
        self.arguments = arguments
        self.restore = restore


class Tool:
    """How one of a host's tools corresponds to one of Claude Code's.

    Args:
        name: Claude Code's name for the tool.
        renamed: The arguments that differ, keyed by the host's names.
        same: The arguments that both have, separated by spaces.
        own: The arguments that only the host has. A rewrite that leaves one out keeps it.
    """

    def __init__(
        self, name: str, renamed: Mapping[str, Renamed] | None = None, same: str = "", own: str = ""
    ) -> None:
        self.name = name
        self.renamed = renamed or {}
        self.same = same.split()
        self.own = own.split()

    def show(
        self, given: Arguments, absolute: Callable[[str], str], merge: bool = False
    ) -> ShownCall:
        """Translate a call.

        Args:
            given: The host's arguments.
            absolute: Turns a path into the absolute one that the host will use.
            merge: Whether an argument that a rewrite leaves out is kept.
        """
        # An argument under Claude's name means nothing to the host, so it must not fool a guard.
        taken = {renamed.name for renamed in self.renamed.values()}.union(self.renamed)
        shown = {key: value for key, value in given.items() if key not in taken}
        for key, renamed in self.renamed.items():
            if given.get(key) is not None:
                shown[renamed.name] = renamed.there(given[key])
        for key in _PATHS:
            if isinstance(shown.get(key), str):
                shown[key] = absolute(shown[key])
        return ShownCall(self.name, shown, lambda new: self._restore(given, shown, new, merge))

    def to_host(self, arguments: Arguments) -> Arguments:
        """Claude Code's arguments under the host's names. One that the host lacks keeps its own."""
        native = dict(arguments)
        for key, renamed in self.renamed.items():
            if renamed.name in arguments:
                native[key] = renamed.back(native.pop(renamed.name))
        return native

    def _restore(
        self, given: Arguments, shown: Arguments, new: Arguments, merge: bool
    ) -> Arguments:
        """Apply to `given` what differs between `shown` and `new`."""
        host_names = {renamed.name: key for key, renamed in self.renamed.items()}
        restored = dict(given)
        if not merge:
            for name in shown.keys() - new.keys() - set(self.own):
                restored.pop(host_names.get(name, name), None)
        for name, value in new.items():
            if name in shown and shown[name] == value:
                continue
            if name in host_names:
                key = host_names[name]
                restored[key] = self.renamed[key].back(value)
            elif name in self.same or name in self.own or name in self.renamed:
                restored[name] = value
            elif name != "description":  # That one is a label, which changes nothing that runs.
                raise HookportError(f"this host's {self.name} has no argument like {name!r}")
        return restored


def as_it_is(tool: str, given: Arguments, merge: bool = False) -> ShownCall:
    """A call whose arguments need no translation, such as that of an MCP tool."""
    return ShownCall(tool, given, lambda new: given | new if merge else new)


def mcp_name(server: str, tool: str) -> str:
    """Claude Code's name for a tool of an MCP server."""
    parts = [re.sub(r"[^A-Za-z0-9_-]", "_", part) for part in (server, tool)]
    return "__".join(["mcp", *parts])


def absolute_path(cwd: str, path: str) -> str:
    """`path` as seen from `cwd`, without looking at the disk."""
    # POSIX lets a path keep two leading slashes, which no pattern of a guard would expect.
    return os.path.normpath(os.path.join(cwd, path)).replace("//", "/")


def patch_calls(changes: Iterable[Change], absolute: Callable[[str], str]) -> list[ShownCall]:
    """A Write for each file that is created, and an Edit for each one changed or deleted."""
    calls = []
    for change in changes:
        path = absolute(change.path)
        if change.creates:
            content = "".join(f"{line}\n" for line in change.added)
            calls.append(ShownCall("Write", {"file_path": path, "content": content}))
            continue
        edit: Arguments = {
            "file_path": path,
            "old_string": "\n".join(change.removed),
            "new_string": "\n".join(change.added),
        }
        if change.deletes:
            edit["deleted"] = True
        calls.append(ShownCall("Edit", edit))
    if not calls:
        raise HookportError("the patch names no file that a guard could be shown")
    return calls


def with_line_range(
    call: ShownCall, first: object, last: object, spell: Callable[[int, int | None], Arguments]
) -> ShownCall:
    """Add Claude Code's `offset` and `limit` to a Read whose host names a first and a last line.

    Args:
        call: The call, translated without its range.
        first: The first line, counted from 1, if the host gave one.
        last: The last line, if the host gave one.
        spell: Gives the host's arguments for a first line and a last one, or None for the end.
    """
    shown = without(call.arguments, "offset", "limit")
    if isinstance(first, int):
        shown["offset"] = first
    if isinstance(last, int) and last > 0:
        shown["limit"] = last - shown.get("offset", 1) + 1

    def restore(new: Arguments) -> Arguments:
        assert call.restore
        restored = call.restore(without(new, "offset", "limit"))
        offset, limit = new.get("offset") or 1, new.get("limit")
        if not (isinstance(offset, int) and isinstance(limit, int | None)):
            raise HookportError("offset and limit must be whole numbers")
        if offset == 1 and limit is None:
            return restored
        return restored | spell(offset, None if limit is None else offset + limit - 1)

    return ShownCall(call.tool, shown, restore)


def without(arguments: Arguments, *names: str) -> Arguments:
    """A copy that lacks these arguments."""
    return {name: value for name, value in arguments.items() if name not in names}
