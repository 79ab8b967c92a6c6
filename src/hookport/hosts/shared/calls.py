"""Another host's tool call and its result in Claude Code's terms, and a change to either back."""

from __future__ import annotations

import json
import os
import re

from hookport.codecs import Message, Request
from hookport.errors import HookportError
from hookport.protocol.decision import JSON_NULL, Decision, with_problem
from hookport.protocol.fit import with_whole_input
from hookport.protocol.fold import fold_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from hookport.hosts.shared.patches import Change
    from hookport.protocol.events import Event

Arguments = dict[str, "Any"]
_PATHS = ("file_path", "path", "dir_path")
_FILE_TOOLS = ("Read", "Write", "Edit", "Grep", "Glob", "LS")
ADDED_FIELDS = (
    *("host_tool_name", "command_cwd", "searches_ignored", "paths_unknown"),
    *("tool_name_is_cut", "tool_name_lacks_dashes"),
)
"""The fields of a translated call's payload that no host sends."""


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
        facts: What the host's own arguments mean, as fields of the payload: `command_cwd`, the
            folder in which a command starts or None if that is unknown; `searches_ignored`,
            whether Grep reads what git ignores; `paths_unknown`, if more files may be touched.
    """

    def __init__(
        self,
        tool: str,
        arguments: Arguments,
        restore: Callable[[Arguments], Arguments] | None = None,
        facts: Mapping[str, Any] | None = None,
    ) -> None:
        self.tool = tool
        self.arguments = arguments
        self.restore = restore
        self.facts = dict(facts or {})


class Tool:
    """How one of a host's tools corresponds to one of Claude Code's.

    Args:
        name: Claude Code's name for the tool.
        renamed: The arguments that differ, keyed by the host's names.
        same: The arguments that both have, separated by spaces.
        own: The arguments that only the host has. A rewrite that leaves one out keeps it.
            An argument of a file or search tool that is listed nowhere makes its paths unknown.
        folder: The argument that moves a command to another folder. The host ignores any other.
        searches_ignored: Tells from the arguments whether a search reads what git ignores.
    """

    def __init__(
        self,
        name: str,
        renamed: Mapping[str, Renamed] | None = None,
        same: str = "",
        own: str = "",
        *,
        folder: str | None = None,
        searches_ignored: Callable[[Arguments], bool] = lambda given: False,
    ) -> None:
        self.name = name
        self.renamed = renamed or {}
        self.same = same.split()
        self.own = own.split()
        self.folder = folder
        self.searches_ignored = searches_ignored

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
        facts = self._facts(given, absolute)
        return ShownCall(
            self.name, shown, lambda new: self._restore(given, shown, new, merge), facts
        )

    def _facts(self, given: Arguments, absolute: Callable[[str], str]) -> dict[str, Any]:
        """What the arguments that Claude Code lacks mean for the paths of the call."""
        shared = {*self.same, *self.renamed, "description"}
        others = {name for name, value in given.items() if value is not None} - shared
        facts: dict[str, Any] = {}
        if others and self.name == "Bash":
            named = given.get(self.folder) if self.folder else None
            folder = absolute(str(named or "."))
            facts["command_cwd"] = folder if os.path.isabs(folder) else None
        if others and self.name == "Grep":
            facts["searches_ignored"] = self.searches_ignored(given)
        if others.difference(self.own) and self.name in _FILE_TOOLS:
            facts["paths_unknown"] = True
        return facts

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


def patch_calls(
    changes: Iterable[Change], absolute: Callable[[str], str], unknown: Arguments
) -> list[ShownCall]:
    """A Write for each file that is created, and an Edit for each one changed or deleted.

    Args:
        changes: What the patch does.
        absolute: Turns a path into the absolute one that the host will use.
        unknown: The call's arguments that we do not know, which may send the patch elsewhere.
    """
    facts = {"paths_unknown": True} if any(each is not None for each in unknown.values()) else {}
    calls = []
    for change in changes:
        path = absolute(change.path)
        if change.creates:
            content = "".join(f"{line}\n" for line in change.added)
            calls.append(ShownCall("Write", {"file_path": path, "content": content}, None, facts))
            continue
        edit: Arguments = {
            "file_path": path,
            "old_string": "\n".join(change.removed),
            "new_string": "\n".join(change.added),
        }
        if change.deletes:
            edit["deleted"] = True
        calls.append(ShownCall("Edit", edit, None, facts))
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

    return ShownCall(call.tool, shown, restore, call.facts)


def without(arguments: Arguments, *names: str) -> Arguments:
    """A copy that lacks these arguments."""
    return {name: value for name, value in arguments.items() if name not in names}


Blocks = list[dict[str, "Any"]]
"""A result as MCP has it: a list of pieces of text and images."""


RESULT_PARTS = ("content", "details", "isError")
"""The parts of a tool's result that a bridge can replace one by one."""


def result_parts(output: object) -> dict[str, Any]:
    """A replaced output as the parts of a tool result. Any other shape is its content."""
    if isinstance(output, dict) and output and all(key in RESULT_PARTS for key in output):
        return output
    return {"content": output}


def text_blocks(text: str) -> Blocks:
    """A text as a result."""
    return [{"type": "text", "text": text}]


def text_of(blocks: Blocks) -> str:
    """The text of a result, without its images."""
    return "\n".join(str(block.get("text", "")) for block in blocks if block.get("type") == "text")


def to_tool_response(tool: str, arguments: dict[str, Any], blocks: Blocks) -> object:
    """Claude Code's `tool_response`. Other hosts give one text, so the other fields are absent."""
    if tool.startswith("mcp__"):
        return blocks
    text = text_of(blocks)
    path = arguments.get("file_path")
    if tool == "Bash":
        return {"stdout": text, "stderr": "", "interrupted": False, "isImage": False}
    if tool == "Read":
        return {"type": "text", "file": {"filePath": path, "content": text}}
    if tool == "Glob":
        return {"filenames": text.splitlines()}
    if tool == "WebFetch":
        return {"result": text}
    if path:
        return {"content": text, "filePath": path}
    return {"content": text}


def from_updated_output(output: object) -> dict[str, Any]:
    """The parts to replace: `content` (always a list of blocks), `details` and `isError`."""
    parts = dict(result_parts("" if output is JSON_NULL else output))
    if "content" in parts:
        parts["content"] = _blocks(parts["content"])
    return parts


def _blocks(value: Any) -> Blocks:
    """Undo `to_tool_response`. A value of any other shape is shown as JSON."""
    if isinstance(value, str):
        return text_blocks(value)
    if isinstance(value, list) and value and all(map(_is_block, value)):
        return value
    if isinstance(value, dict):
        if "stdout" in value:
            streams = [str(value[key]) for key in ("stdout", "stderr") if value.get(key)]
            return text_blocks("\n".join(streams))
        if isinstance(value.get("filenames"), list) and "content" not in value:
            return text_blocks("\n".join(map(str, value["filenames"])))
        for key in ("file", "content", "result"):
            if key in value:
                return _blocks(value[key])
    return text_blocks(json.dumps(value, ensure_ascii=False))


def _is_block(value: object) -> bool:
    match value:
        case {"type": "text", "text": str()} | {"type": "image", "data": str()}:
            return True
    return False


def cwd_of(message: Message) -> str:
    """The folder that the relative paths of a message's call start from."""
    return str(message.base.get("cwd") or message.body.get("cwd") or os.getcwd())


def paths_from(message: Message) -> Callable[[str], str]:
    """Makes a path of the message's call absolute, as most hosts do."""
    return lambda path: absolute_path(cwd_of(message), path)


def tool_request(
    message: Message,
    fields: dict[str, Any],
    show: Callable[[Message, str, Arguments], list[ShownCall]],
    result: Blocks,
) -> Request:
    """The request for a tool event, with an event for each call that rules are shown.

    Args:
        message: The host's message.
        fields: Its payload in Claude Code's terms, but for `tool_name` and `tool_input`.
        show: Gives the calls that rules are shown for one of the host's.
        result: What the tool gave the model, if it has run.
    """
    tool, arguments = fields.get("tool_name"), fields.get("tool_input")
    if not (isinstance(tool, str) and isinstance(arguments, dict)):
        raise HookportError("the tool call has no name or no arguments")
    calls = show(message, tool, arguments)
    payloads = []
    for call in calls:
        payload = fields | {"tool_name": call.tool, "tool_input": call.arguments}
        payload |= {"host_tool_name": tool, **call.facts}
        if fields["hook_event_name"] == "PostToolUse":
            payload["tool_response"] = to_tool_response(call.tool, call.arguments, result)
        elif fields["hook_event_name"] == "PostToolUseFailure":
            payload |= {"error": text_of(result), "is_interrupt": False}
        payloads.append(payload)
    return Request(message, payloads, lambda request, each: _merged(request, calls, each))


def _merged(request: Request, calls: list[ShownCall], decisions: list[Decision]) -> Decision:
    """The strictest of the decisions, with a rewrite put back in the host's own arguments."""
    if request.spec.holds_call:
        # Calls that differ only in their name are readings of one call, which can be rewritten.
        is_one_call = all(call.arguments == calls[0].arguments for call in calls)
        decisions = [
            _restored(request, event, call.restore if is_one_call else None, decision)
            for event, call, decision in zip(request.events, calls, decisions, strict=True)
        ]
    decision = fold_in(request.host.dialect, request.events[0], decisions)
    if len(decisions) > 1:
        decision = decision.replace(context=list(dict.fromkeys(decision.context)))
        # An allow for one file of a patch must not approve the others.
        if decision.verdict == "allow" and any(each.verdict is None for each in decisions):
            decision = decision.replace(verdict=None, reason=None)
    is_mcp = any(call.tool.startswith("mcp__") for call in calls)
    if decision.updated_mcp_output is not None and not is_mcp:
        decision = with_problem(
            decision.replace(updated_mcp_output=None),
            "hookport: updated_mcp_output has no effect on a tool that is not an MCP tool",
        )
    return decision


def _restored(
    request: Request,
    event: Event,
    restore: Callable[[Arguments], Arguments] | None,
    decision: Decision,
) -> Decision:
    """A rewrite that cannot be made refuses the call, which the rule did not accept as it is."""
    decision = with_whole_input(event, decision)
    rewrite = decision.updated_input
    if rewrite is None or decision.verdict in ("deny", "defer"):
        return decision
    if rewrite == event.raw["tool_input"]:
        return decision.replace(updated_input=None)
    try:
        if "updated_input" not in (request.host.effects(request.spec, request.via) or ()):
            raise HookportError(f"{request.spec.name} takes no rewrite in {request.host.name}")
        if restore is None:
            raise HookportError("it is a patch, is about several files, or has several readings")
        return decision.replace(updated_input=restore(rewrite))
    except HookportError as error:
        problem = f"hookport: a hook rewrote this call, and that cannot be applied: {error}"
        refusal = decision.replace(verdict="deny", reason=problem, updated_input=None)
        return with_problem(refusal, problem)
