"""Read the file in which OMP saves a session: a tree of entries, each of which names its parent."""

from __future__ import annotations

import os
from collections.abc import Iterable

from hookport.hosts.omp import HOST
from hookport.hosts.omp.codec import show
from hookport.hosts.shared.transcript import Conversation
from hookport.protocol.transcript import Payload, Record, blocks_in, json_lines, text_in


def read(payload: Payload, body: Payload) -> list[Record]:
    """The conversation of the agent that raised an event.

    OMP makes the file after the first reply's calls are decided. Until then the extension sends
    the entries along, as `unsaved`.
    """
    said = Conversation(HOST, show, payload)
    entries = _last_branch(body.get("unsaved") or json_lines(payload["transcript_path"]))
    mcp_tools = _mcp_tools(entries)
    home = os.path.expanduser("~")
    for entry in entries:
        said.timestamp = entry.get("timestamp")
        if entry["type"] == "custom_message":
            said.feedback(text_in(entry["content"]))
        match entry.get("message"):
            case {"role": "user", "content": content, "synthetic": True}:
                said.feedback(text_in(content))
            case {"role": "user", "content": content}:
                said.prompt(text_in(content))
            case {"role": "assistant", "content": content}:
                said.new_reply()
                said.text(text_in(content))
                for call in blocks_in(content, "toolCall"):
                    tool, arguments = call["name"], call["arguments"]
                    if "intent" in call:  # OMP takes this label out before the call runs.
                        arguments = {key: value for key, value in arguments.items() if key != "i"}
                    said.call(call["id"], tool, arguments, home=home, mcp=mcp_tools.get(tool))
            case {"role": "toolResult", "toolCallId": id, "content": content, "isError": failed}:
                said.result(id, text_in(content), failed)
    return said.records


def _last_branch(entries: Iterable[Record]) -> list[Record]:
    """The entries that lead to the newest. The user has gone back on the others."""
    by_id = {entry["id"]: entry for entry in entries if "parentId" in entry}
    branch = []
    wanted = next(reversed(by_id), None)
    while wanted in by_id:
        branch.append(by_id.pop(wanted))
        wanted = branch[-1]["parentId"]
    return branch[::-1]


def _mcp_tools(entries: list[Record]) -> dict[str, tuple[str, str]]:
    """The server and the own name of each MCP tool, which only its results tell."""
    tools = {}
    for entry in entries:
        match entry.get("message"):
            case {"toolName": name, "details": {"serverName": server, "mcpToolName": tool}}:
                tools[name] = server, tool
    return tools
