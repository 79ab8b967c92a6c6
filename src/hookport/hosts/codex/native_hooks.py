"""A hook that was written for Codex: its stdin and its matcher."""

from __future__ import annotations

import os
import re
import shlex

from hookport.errors import HookportError
from hookport.hosts.codex.codec import TOOLS, show
from hookport.hosts.shared.calls import without
from hookport.hosts.shared.native_hooks import (
    NativeHook,
    as_done,
    native_call,
    result_text,
    with_call,
)
from hookport.hosts.shared.patches import patch_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from hookport.codecs import Request
    from hookport.codecs.command import CommandRun
    from hookport.protocol.decision import Decision
    from hookport.protocol.host import Host
    from hookport.protocol.table import EventLike

_EVENTS = """
    SessionStart SessionEnd UserPromptSubmit PreToolUse PermissionRequest PostToolUse Stop
    Interrupt SubagentStart SubagentStop PreCompact PostCompact
"""
_ALSO_MATCHED_AS = {"apply_patch": ("Edit", "Write"), "spawn_agent": ("Agent",)}


def write_payload(payload: dict[str, Any]) -> dict[str, Any]:
    """One of Claude Code's payloads as Codex would send it."""
    if "tool_name" not in payload:
        return payload
    tool, arguments = payload["tool_name"], payload["tool_input"]
    if tool in ("Write", "Edit"):
        tool, arguments = "apply_patch", {"command": patch_text(tool, arguments)}
    elif tool == "Bash":  # Codex tells a hook none of a command's other arguments.
        arguments = without(arguments, "timeout", "run_in_background")
    elif tool != "Read":  # Only an image is read with a tool.
        tool, arguments = native_call(TOOLS, payload)
    native = payload | {"tool_name": tool, "tool_input": arguments}
    if "tool_response" in payload and tool.startswith("mcp__"):
        native["tool_response"] = {"content": payload["tool_response"], "isError": False}
    elif "tool_response" in payload:
        native["tool_response"] = result_text(payload)
    return native


class CodexHook(NativeHook):
    """Codex reads and searches with commands, and changes files with patches."""

    events = {name: name for name in _EVENTS.split()}  # noqa: RUF012
    untranslated_events = ("PreModelRequest", "PostModelRequest")
    handler_keys = ("type", "command", "timeout", "async", "onFailure")
    tools = ("Bash", "apply_patch", "Edit", "Write", "view_image", "spawn_agent", "Agent")
    usual_seconds = 600
    show = staticmethod(show)
    write_payload = staticmethod(write_payload)

    def __init__(self, host: Host, event: EventLike, matcher: str | None = None) -> None:
        super().__init__(host, event, matcher)
        if self.spec.name in ("SessionEnd", "Interrupt"):
            self.seconds = 1

    @staticmethod
    def read_answer(request: Request, run: CommandRun) -> Decision:
        from hookport.hosts.codex.answers import read_answer  # This brings msgspec, which is slow.

        return read_answer(request, run)

    @staticmethod
    def in_claudes_form(handler: dict[str, Any], file: str) -> dict[str, Any]:
        return {key: value for key, value in handler.items() if key in CodexHook.handler_keys}

    def compile(self, matcher: str) -> Callable[[str], object]:
        if re.fullmatch(r"[\w|]+", matcher, re.ASCII):
            return matcher.split("|").__contains__
        if re.search(r"\(\?<?[=!]", matcher):
            raise HookportError(f"Codex takes no lookahead or lookbehind, as in {matcher!r}")
        try:  # Python's expressions are closer to Rust's than JavaScript's are.
            return re.compile(matcher).search
        except re.error as error:
            raise HookportError(f"{matcher!r} is not a regular expression: {error}") from None

    def matched_names(self, sent: dict[str, Any]) -> Sequence[object]:
        (name,) = super().matched_names(sent)
        return [name, *_ALSO_MATCHED_AS.get(str(name), ())]

    def stand_ins(self, payload: dict[str, Any]) -> Iterator[dict[str, Any]]:
        yield from super().stand_ins(payload)
        if words := _command_like(payload["tool_name"], payload["tool_input"], payload["cwd"]):
            yield with_call(payload, "Bash", command=shlex.join(words))

    def translated(self, payload: dict[str, Any]) -> dict[str, Any]:
        payload = {"turn_id": payload.get("prompt_id") or "", "model": "", **payload}
        if payload["hook_event_name"] == "PostToolUseFailure":
            payload = as_done(payload)
        tool = payload.get("tool_name", "")
        if tool in ("Write", "Edit"):
            path = _relative(payload["tool_input"]["file_path"], payload["cwd"])
            payload = with_call(payload, tool, **payload["tool_input"] | {"file_path": path})
        elif tool.startswith("mcp__"):
            payload["tool_name"] = tool.replace("-", "_")
        return write_payload(payload)


def _command_like(tool: str, given: dict[str, Any], cwd: str) -> list[str]:
    """The command with which Codex's model does what one of Claude Code's tools does, if any."""
    place = _relative(given.get("path") or ".", cwd) if tool in ("Grep", "Glob", "LS") else ""
    match tool, given:
        case "Read", {"file_path": path}:
            return ["cat", _relative(path, cwd)]
        case "Grep", {"pattern": pattern, "glob": str(glob)}:
            return ["rg", "-g", glob, "-e", pattern, place]
        case "Grep", {"pattern": pattern}:
            return ["rg", "-e", pattern, place]
        case "Glob", {"pattern": pattern}:
            return ["rg", "--files", "-g", pattern, place]
        case "LS", _:
            return ["ls", place]
        case "WebFetch", {"url": url}:
            return ["curl", url]
    return []


def _relative(path: str, cwd: str) -> str:
    """Codex's model names a file from the current folder, and its hooks' patterns count on that."""
    whole = os.path.normpath(os.path.join(cwd, path))
    inside = "." if whole == cwd else whole.removeprefix(os.path.join(cwd, ""))
    return f"./{inside}" if inside.startswith("-") else inside
