"""Read the file in which Gemini CLI saves a conversation.

A message is written again, under the same id, each time that one of its calls gets further.
"""

from __future__ import annotations

import re

from hookport.hosts.gemini import HOST
from hookport.hosts.gemini.codec import show
from hookport.hosts.shared.transcript import Conversation
from hookport.protocol.transcript import Payload, Record, json_lines

# Gemini sends these in the user's name, alone or before a prompt.
_ADDED = re.compile(r"(?s)\A(?:\s*<(hook_context|session_context)>.*?</\1>\s*)+")
# A compression adds its summary in the user's name, and then this in the model's.
_AFTER_A_SUMMARY = [{"text": "Got it. Thanks for the additional context!"}]
_MCP_TITLE = re.compile(r"(.+) \((.+) MCP Server\)")


def read(payload: Payload, body: Payload) -> list[Record]:
    """The session's conversation. Gemini does not say when an event is a subagent's."""
    said = Conversation(HOST, show, payload)
    for message in _messages(payload["transcript_path"]):
        said.timestamp = message.get("timestamp")
        if message["type"] == "user":
            texts = _texts(message.get("displayContent") or message["content"])
            said.prompt("\n".join(filter(None, (_ADDED.sub("", text) for text in texts))))
        elif message["type"] == "gemini":
            said.new_reply()
            said.text("".join(_texts(message["content"])))
            _read_calls(said, message.get("toolCalls", []))
    return said.records


def _messages(path: str) -> list[Record]:
    """The last state of each message that has not been taken back with `/rewind`."""
    messages: dict[str, Record] = {}
    for record in json_lines(path):
        if "$rewindTo" in record:
            while messages and messages.popitem()[0] != record["$rewindTo"]:
                pass
        elif record.get("content") == _AFTER_A_SUMMARY and messages:
            messages.popitem()
        elif "id" in record:
            messages[record["id"]] = record
        elif listed := record.get("$set", {}).get("messages"):
            messages = {message["id"]: message for message in listed}
    return list(messages.values())


def _read_calls(said: Conversation, calls: list[Record]) -> None:
    for call in calls:
        mcp = _MCP_TITLE.fullmatch(call.get("displayName", ""))
        server = mcp and {"tool_name": mcp[1], "server_name": mcp[2]}
        said.call(call["id"], call["name"], call.get("args", {}), mcp_context=server)
    for call in calls:
        for part in call.get("result") or ():
            if "functionResponse" in part:
                response = part["functionResponse"]["response"]
                text = response.get("output") or response.get("error") or ""
                said.result(call["id"], str(text), call.get("status") != "success")


def _texts(content: str | list[Record]) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content if "text" in part and not part.get("thought")]
