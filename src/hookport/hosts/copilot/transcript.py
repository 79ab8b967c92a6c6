"""Read the file of events in which Copilot CLI saves a session, with those of its subagents."""

from __future__ import annotations

import os
import time
from datetime import datetime

from hookport.hosts.copilot import HOST
from hookport.hosts.copilot.codec import show
from hookport.hosts.shared.transcript import Conversation
from hookport.protocol.transcript import Payload, Record, json_lines

_LONGEST_WAIT_SECONDS = 2


def read(payload: Payload, body: Payload) -> list[Record]:
    """The conversation of the agent that raised an event."""
    said = Conversation(HOST, show, payload)
    for record in _saved_up_to(
        body.get("timestamp"), payload["transcript_path"] or _file_of(payload)
    ):
        if record.get("agentId") != payload.get("agent_id"):
            continue
        said.timestamp = record.get("timestamp")
        data = record.get("data", {})
        match record.get("type"):
            case "user.message" if data.get("source") and "agentId" not in record:
                said.feedback(data["content"])  # A skill or Copilot itself is the source.
            case "user.message":
                said.prompt(data["content"])
            case "assistant.message":
                said.new_reply()
                said.text(data["content"])
                for call in data.get("toolRequests", ()):
                    said.call(call["toolCallId"], _tool_of(call), call.get("arguments", {}))
            case "tool.execution_complete":
                text = data.get("result", {}).get("content") or data.get("error", {}).get("message")
                said.result(data["toolCallId"], text or "", not data["success"])
    return said.records


def _saved_up_to(raised: str | float | None, file: str) -> list[Record]:
    """The file's records, once they reach the event that was raised at that time.

    Copilot writes them in batches, so a hook can start before the last answer is there. It also
    records each hook's start, which shows that all before it has arrived.
    """
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while raised and os.path.isdir(os.path.dirname(file)) and time.monotonic() < deadline:
        records = list(json_lines(file)) if os.path.exists(file) else []
        starts = [record for record in records if record.get("type") == "hook.start"]
        if starts and _milliseconds(starts[-1]["timestamp"]) >= _milliseconds(raised):
            return records
        time.sleep(0.02)
    return list(json_lines(file))


def _milliseconds(moment: str | float) -> float:
    """One of Copilot's two spellings gives a time as text, and the other as a number."""
    if isinstance(moment, str):
        return round(datetime.fromisoformat(moment).timestamp() * 1000)
    return moment


def _file_of(payload: Payload) -> str:
    """Most events do not name the file. A subagent's have its own id for the session's."""
    home = os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")
    session = payload.get("parent_agent_id") or payload["session_id"]
    return os.path.join(home, "session-state", session, "events.jsonl")


def _tool_of(call: Record) -> str:
    if "mcpServerName" in call:
        return f"{call['mcpServerName']}/{call['mcpToolName']}"
    return str(call["name"])
