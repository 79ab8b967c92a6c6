"""A hook that was written for Codex: its stdin, its matcher, and what its output means."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import msgspec

from hookport.codecs import Request
from hookport.codecs.command import CommandRun
from hookport.errors import HookportError
from hookport.hosts.codex.codec import TOOLS, show
from hookport.hosts.shared.calls import without
from hookport.hosts.shared.native_hooks import (
    NativeHook,
    as_done,
    ended_badly,
    failed,
    native_call,
    result_text,
    with_call,
)
from hookport.hosts.shared.patches import patch_text
from hookport.protocol.decision import NOTHING, Decision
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


class _Strict(msgspec.Struct, rename="camel", forbid_unknown_fields=True): ...


class _Permission(_Strict):
    behavior: Literal["allow", "deny"]
    message: str | None = None
    interrupt: Literal[False] = False


class _Own(_Strict):
    hook_event_name: str
    additional_context: str | None = None
    permission_decision: Literal["allow", "deny"] | None = None
    permission_decision_reason: str | None = None
    updated_input: dict[str, Any] | None = None
    decision: _Permission | None = None


class _Answer(_Strict):
    go_on: bool = msgspec.field(name="continue", default=True)
    stop_reason: str | None = None
    suppress_output: bool = False
    system_message: str | None = None
    decision: Literal["block"] | None = None
    reason: str | None = None
    hook_specific_output: _Own | None = None


_BLOCKING = ("PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop", "SubagentStop")
_WITH_CONTEXT = ("PreToolUse", "PostToolUse", "UserPromptSubmit", "SessionStart", "SubagentStart")


def read_answer(request: Request, run: CommandRun) -> Decision:
    """What Codex does after this run, unless the handler has `"onFailure": "block"`."""
    name, text = request.spec.name, run.stdout.strip()
    if run.exit_code == 2 and run.stderr.strip() and name in (*_BLOCKING, "PermissionRequest"):
        return _blocked(name, run.stderr.strip())
    if run.exit_code != 0:
        return ended_badly(run)
    if text.startswith(("{", "[")) or (text and request.spec.stopping):
        try:
            answer = msgspec.json.decode(text.encode(errors="replace"), type=_Answer)
            return _decision(request, answer)
        except (msgspec.DecodeError, HookportError, RecursionError) as error:
            return failed(f"Codex drops this answer to {name}: {error}")
    takes_text = name in _WITH_CONTEXT and not request.spec.has_tool
    return Decision(context=text) if takes_text else NOTHING


def _decision(request: Request, answer: _Answer) -> Decision:
    name = request.spec.name
    own = answer.hook_specific_output or _Own(name)
    for refused, what in _rules(name, answer, own):
        if refused:
            raise HookportError(f"it has {what}")
    decision = NOTHING
    if not answer.go_on and name in ("PostToolUse", "PreCompact"):
        decision = _blocked(name, answer.reason or answer.stop_reason or "Stopped by a hook")
    elif not answer.go_on:
        decision = Decision(halt=True, halt_reason=answer.stop_reason)
    elif own.decision:
        decision = Decision(verdict=own.decision.behavior, reason=own.decision.message)
    elif own.permission_decision == "deny":
        decision = _blocked(name, own.permission_decision_reason)
    elif answer.decision:
        decision = _blocked(name, answer.reason)
    elif own.updated_input is not None:
        decision = Decision(updated_input=own.updated_input)
    return decision.replace(
        context=own.additional_context or (), user_message=answer.system_message
    )


def _rules(name: str, answer: _Answer, own: _Own) -> list[tuple[object, str]]:
    """Each reason for which Codex drops an answer, and whether it holds for this one."""
    allows = own.permission_decision == "allow"
    stops = not answer.go_on or answer.stop_reason is not None
    return [
        (answer.decision and name not in _BLOCKING, "a top-level decision"),
        (answer.decision and allows, "both a block and an allow"),
        (answer.hook_specific_output and name.endswith("Stop"), "hookSpecificOutput"),
        (own.additional_context and name not in _WITH_CONTEXT, "additionalContext"),
        (own.permission_decision and name != "PreToolUse", "a permissionDecision"),
        (own.decision and name != "PermissionRequest", "a nested decision"),
        (allows != (own.updated_input is not None), "only one of an allow and a rewrite"),
        (stops and name in ("PreToolUse", "PermissionRequest"), "continue or stopReason"),
        (answer.suppress_output and name.endswith(("ToolUse", "Request")), "suppressOutput"),
    ]


def _blocked(name: str, reason: str | None) -> Decision:
    if not (reason and reason.strip()):
        raise HookportError("it refuses without a reason")
    if name == "PostToolUse":
        return Decision(updated_output=reason)
    return Decision(verdict="deny", reason=reason)


class CodexHook(NativeHook):
    """Codex reads and searches with commands, and changes files with patches."""

    events = {name: name for name in _EVENTS.split()}  # noqa: RUF012
    untranslated_events = ("PreModelRequest", "PostModelRequest")
    handler_keys = ("type", "command", "timeout", "async", "onFailure")
    tools = ("Bash", "apply_patch", "Edit", "Write", "view_image", "spawn_agent", "Agent")
    usual_seconds = 600
    show = staticmethod(show)
    write_payload = staticmethod(write_payload)
    read_answer = staticmethod(read_answer)

    def __init__(self, host: Host, event: EventLike, matcher: str | None = None) -> None:
        super().__init__(host, event, matcher)
        if self.spec.name in ("SessionEnd", "Interrupt"):
            self.seconds = 1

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
