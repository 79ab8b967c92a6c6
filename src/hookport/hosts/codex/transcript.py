"""Read the file, called a rollout, in which Codex saves a conversation.

A `response_item` is what the model said or was sent. An `event_msg` is what the user was shown,
which leaves out the instructions that Codex sends in the user's name, and a compaction's summary.
"""

from __future__ import annotations

import json

from hookport.hosts.codex import HOST
from hookport.hosts.codex.codec import show
from hookport.hosts.shared.calls import mcp_name
from hookport.hosts.shared.transcript import Conversation
from hookport.protocol.transcript import Payload, Record, json_lines


def read(payload: Payload, body: Payload) -> list[Record]:
    """The conversation of the agent that raised an event."""
    said = Conversation(HOST, show, payload)
    called: set[str] = set()
    for record in json_lines(payload.get("agent_transcript_path") or payload["transcript_path"]):
        said.timestamp = record.get("timestamp")
        item = record.get("payload", {})
        match record.get("type"), item:
            case "turn_context", {"cwd": str(cwd)}:
                said.cwd = cwd
                said.new_reply()
            case "response_item", {"type": "function_call" | "custom_tool_call", "call_id": id}:
                called.add(id)
                said.call(id, *_as_hooks_see(item))
            case "response_item", {"call_id": id, "output": output}:
                said.result(id, _text(output))
            case "event_msg", {"type": "item_completed", "item": shown} if (
                shown["id"] not in called
            ):
                _read_shown(said, shown)
            case "event_msg", {"type": "user_message", "message": str(text)}:
                said.prompt(text)
            case "event_msg", {"type": "agent_message", "message": str(text)}:
                said.text(text)
    return said.records


def _read_shown(said: Conversation, item: Record) -> None:
    """A text, or a call that was made from JavaScript and so is saved only in this form."""
    id, failed = item["id"], item.get("status") != "completed"
    match item["type"]:
        case "UserMessage":
            said.prompt(_text(item["content"]))
        case "AgentMessage":
            said.text(_text(item["content"]))
        case "HookPrompt":
            said.feedback(_text(item["fragments"]))
        case "CommandExecution":
            said.call(id, "Bash", {"command": item["command"][-1]})
            said.result(id, item.get("aggregated_output") or "", failed)
        case "FileChange":
            said.call(id, "apply_patch", {"command": _patch(item["changes"])})
            said.result(id, item.get("stdout") or "", failed)
        case "McpToolCall":
            said.call(id, mcp_name(item["server"], item["tool"]), item.get("arguments") or {})
            said.result(id, _text((item.get("result") or {}).get("content", "")), failed)


def _as_hooks_see(call: Record) -> tuple[str, object]:
    """The tool and the arguments that Codex gives hooks for a call of the model's."""
    name, namespace = call["name"], call.get("namespace") or ""
    if name == "apply_patch" and "input" in call:
        return name, {"command": call["input"]}
    try:
        arguments = json.loads(call["arguments"]) if "arguments" in call else call["input"]
    except ValueError:
        return name, call["arguments"]
    if namespace.startswith("mcp__"):
        return f"{namespace.removesuffix('__')}__{name}", arguments
    if name == "exec_command" and isinstance(arguments, dict):
        return "Bash", {"command": arguments.get("cmd", "")}
    return name, arguments


def _patch(changes: dict[str, Record]) -> str:
    """The patch that makes these changes."""
    lines = ["*** Begin Patch"]
    for path, change in changes.items():
        lines.append(f"*** {change['type'].capitalize()} File: {path}")
        if change["type"] == "add":
            lines += [f"+{line}" for line in change["content"].splitlines()]
        if change.get("move_path"):
            lines.append(f"*** Move to: {change['move_path']}")
        lines += change.get("unified_diff", "").splitlines()
    return "\n".join([*lines, "*** End Patch"])


def _text(parts: str | list[Record]) -> str:
    if isinstance(parts, str):
        return parts
    return "\n".join(part["text"] for part in parts if "text" in part)
