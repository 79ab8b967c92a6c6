"""Events with realistic values in every field that the host always sends."""

from __future__ import annotations

import os
from copy import deepcopy
from typing import Any, TypeVar, overload

from hookport.policy.rule import known_spec
from hookport.protocol.events import Event, ToolArgs
from hookport.protocol.view import is_optional
from hookport.session.state import apart_from_real_sessions
from hookport.tools.fixtures import moved

EventT = TypeVar("EventT", bound=Event)

_SESSION = "5f0c8a52-3b1e-4c7d-9a26-e8d41b7f6c90"
_TRANSCRIPTS = f"/home/user/.claude/projects/-project/{_SESSION}"
_TOOL_INPUTS: dict[str, dict[str, Any]] = {
    "Bash": {"command": "git status", "description": "Show the working tree's status"},
    "Read": {"file_path": "/project/README.md"},
    "Write": {"file_path": "/project/notes.txt", "content": "hello\n"},
    "Edit": {"file_path": "/project/notes.txt", "old_string": "hello", "new_string": "goodbye"},
    "Glob": {"pattern": "**/*.py"},
    "Grep": {"pattern": "TODO"},
    "WebFetch": {"url": "https://example.com/", "prompt": "Summarise the page"},
}
_CALL = {"tool_name": "Bash", "tool_input": _TOOL_INPUTS["Bash"], "tool_use_id": "toolu_01"}
_VALUES: dict[str, Any] = _CALL | {
    "session_id": _SESSION,
    "transcript_path": f"{_TRANSCRIPTS}.jsonl",
    "tool_response": {},
    "tool_calls": [{**_CALL, "tool_response": "On branch main"}],
    "error": "Exit code 1",
    "reason": "Blocked by the classifier",
    "command_name": "review",
    "command_args": "",
    "invoked_by": "user",
    "expansion_type": "slash_command",
    "prompt": "Fix the failing test",
    "stop_hook_active": False,
    "agent_id": "a3f19c0d7b2e48a51",
    "agent_type": "general-purpose",
    "agent_transcript_path": f"{_TRANSCRIPTS}/subagents/agent-a3f19c0d7b2e48a51.jsonl",
    "teammate_name": "reviewer",
    "team_name": "release",
    "task_id": "1",
    "task_subject": "Write the tests",
    "compact_summary": "The user asked for a failing test to be fixed.",
    "from_model": "claude-opus-4-5",
    "to_model": "claude-haiku-4-5",
    "source": "command",
    "context_tokens": 12_000,
    "prompt_cache_warm": True,
    "cache_ttl": "5m",
    "estimated_cache_write_usd": 0.015,
    "pricing": "catalog",
    "mcp_server_name": "tracker",
    "message": "Claude needs your permission to use Bash",
    "action": "accept",
    "notification_type": "permission_prompt",
    "turn_id": "turn_01",
    "message_id": "msg_01",
    "index": 0,
    "final": True,
    "delta": "Done.",
    "file_path": "/project/CLAUDE.md",
    "memory_type": "Project",
    "old_cwd": "/project",
    "new_cwd": "/project/src",
    "event": "change",
    "directory": "/project/vendor",
    "name": "feature",
    "worktree_path": "/project/.claude/worktrees/feature",
}
_OWN_VALUES: dict[str, dict[str, Any]] = {
    "StopFailure": {"error": "rate_limit"},
    "Interrupt": {"reason": "interrupt"},
    "UserPromptExpansion": {"prompt": "/review"},
    "Elicitation": {"message": "Which project should the issue go in?"},
    "Stop": {"last_assistant_message": "Done."},
    "SubagentStop": {"last_assistant_message": "Done."},
    "PreCompact": {"custom_instructions": None},
}


@overload
def make_event(event: type[EventT], /, **fields: Any) -> EventT: ...
@overload
def make_event(event: str, /, **fields: Any) -> Event: ...
def make_event(event: type[Event] | str, /, **fields: Any) -> Event:
    """An event with realistic values in every field. Its session state is the test's own.

    Args:
        event: The event's class, or its name.
        **fields: Values of your own. On a tool event, arguments such as `command` and `file_path`
            go into `tool_input`, and pick the tool unless `tool_name` is given.
    """
    spec = known_spec(event)
    declared: dict[str, str] = {}
    for kind in reversed(spec.event.__mro__):
        if issubclass(kind, Event):
            declared |= kind.__annotations__
    values = _VALUES | {"hook_event_name": spec.name, "cwd": "/project"}
    if spec.on and spec.values:
        values[spec.on] = spec.values[0]
    payload = {name: values[name] for name in declared if not is_optional(declared[name])}
    payload |= {"permission_mode": "default"} | _OWN_VALUES.get(spec.name, {})
    cwd = str(fields.get("cwd", os.getcwd()))
    payload = moved(payload, "/project", cwd)
    if spec.has_tool:
        given = [name for name in fields if name in ToolArgs.__annotations__]
        arguments = {name: fields.pop(name) for name in given}
        tool = fields.setdefault("tool_name", _tool_taking(arguments))
        usual = moved(_TOOL_INPUTS.get(tool, {}), "/project", cwd)
        fields["tool_input"] = fields.get("tool_input", usual) | arguments
        if "tool_response" in payload:
            payload["tool_response"] = _response(tool, usual | fields["tool_input"])
    if unknown := fields.keys() - declared.keys():
        hint = "; give other arguments of the tool in tool_input=" if spec.has_tool else ""
        raise TypeError(f"{spec.name} has no field {', '.join(sorted(unknown))}{hint}")
    return apart_from_real_sessions(spec.event(deepcopy(payload | fields)))


def _response(tool: str, given: dict[str, Any]) -> object:
    file = {"filePath": given.get("file_path")}
    changed = file | {"structuredPatch": [], "userModified": False}
    strings = {"oldString": given.get("old_string"), "newString": given.get("new_string")}
    lines = {"content": "hello", "numLines": 1, "startLine": 1, "totalLines": 1}
    found = {"filenames": ["src/app.py"], "numFiles": 1}
    return {
        "Bash": {"stdout": "On branch main", "stderr": "", "interrupted": False, "isImage": False},
        "Read": {"type": "text", "file": file | lines},
        "Write": changed
        | {"type": "create", "content": given.get("content"), "originalFile": None},
        "Edit": changed | strings | {"originalFile": given.get("old_string"), "replaceAll": False},
        "Glob": found | {"truncated": False},
        "Grep": found | {"mode": "files_with_matches"},
        "WebFetch": {"url": given.get("url"), "code": 200, "result": "An example page."},
    }.get(tool, [{"type": "text", "text": "Done."}])


def _tool_taking(arguments: dict[str, Any]) -> str:
    return max(_TOOL_INPUTS, key=lambda tool: len(arguments.keys() & _TOOL_INPUTS[tool].keys()))
