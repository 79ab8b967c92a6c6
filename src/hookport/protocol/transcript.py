"""A conversation in the form of Claude Code's transcript, whichever agent it took place in.

A transcript is JSON Lines. Most of its records are bookkeeping. Those of type `user` and
`assistant` hold the prompts, the replies with their tool calls, and the calls' results. Every other
host has a reader that gives its own saved conversation as such records.
"""

from __future__ import annotations

import json
import os
import re
from contextlib import contextmanager

from hookport.errors import HookportError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    Reader = Callable[[dict[str, Any]], Iterable[dict[str, Any]]]

Record = dict[str, "Any"]
Payload = dict[str, "Any"]

# What the host writes in the user's name: the output of its own commands, and interruptions.
_NOT_A_PROMPT = re.compile(r"<(command-name|local-command-\w+|bash-\w+)>|\[Request interrupted")
_SLASH_COMMAND = re.compile(
    r"<command-message>.*?<command-name>(.*?)</command-name>"
    r"(?:\s*<command-args>(.*)</command-args>)?",
    re.DOTALL,
)


def json_lines(path: object) -> Iterator[Record]:
    """The objects in a host's file. As in the host, a line that is half written is passed over."""
    if not (path and isinstance(path, str)):
        raise HookportError("the agent does not save this session")
    if not os.path.isfile(path):
        raise FileNotFoundError(f"there is no file {path}")
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                continue
            if isinstance(record, dict):
                yield record


def claude_records(payload: Payload) -> Iterator[Record]:
    """Claude Code's own. It keeps a subagent's in a folder beside the session's."""
    path, agent = payload.get("transcript_path"), payload.get("agent_id")
    if path and agent:
        beside = f"{path.removesuffix('.jsonl')}/subagents/agent-{agent}.jsonl"
        path = payload.get("agent_transcript_path") or beside
    return (record for record in json_lines(path) if record.get("type") in ("user", "assistant"))


def records_for(payload: Payload, read: Reader) -> list[Record]:
    """The conversation up to an event. Raises `HookportError` if it cannot be had.

    Args:
        payload: The event's.
        read: The host's reader.
    """
    name = payload.get("hook_event_name")
    is_new_session = name == "SessionStart" and payload.get("source") in ("startup", "clear")
    may_be_first = is_new_session or name in ("UserPromptSubmit", "SubagentStart")
    with _faults_named():
        try:
            records = list(read(payload))
        except FileNotFoundError:
            if not may_be_first:
                raise
            records = []  # A host makes the file once there is something to put in it.
        if not (records or may_be_first):
            raise HookportError("the agent has saved no message that hookport can read")
        return with_latest(payload, records)


def messages_for(payload: Payload, read: Reader) -> list[tuple[str, str, list[Payload]]]:
    """The same as the role, the text and the calls of each prompt and each reply."""
    records = records_for(payload, read)
    with _faults_named():
        return list(_messages_in(records))


@contextmanager
def _faults_named() -> Iterator[None]:
    try:
        yield
    except (OSError, HookportError) as error:
        raise HookportError(f"the conversation cannot be read: {error}") from None
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        cause = f"a record has an unknown shape ({type(error).__name__})"
        raise HookportError(f"the conversation cannot be read: {cause}") from error


def with_latest(payload: Payload, records: list[Record]) -> list[Record]:
    """The records, ending in the event's own prompt or answer, which a host may save later."""
    if payload.get("hook_event_name") == "UserPromptSubmit":
        role, text = "user", payload.get("prompt")
    else:
        role, text = "assistant", payload.get("last_assistant_message")
    if not (isinstance(text, str) and text.strip()):
        return records
    if records and records[-1]["type"] == role:
        saved = text_in(records[-1]["message"]["content"]).strip()
        if saved and text.strip().endswith(saved):  # An answer may span several records.
            return records
    content = text if role == "user" else [{"type": "text", "text": text}]
    return [*records, {"type": role, "message": {"role": role, "content": content}}]


def _messages_in(records: Iterable[Record]) -> Iterator[tuple[str, str, list[Payload]]]:
    replies: dict[object, list[Record]] = {}
    messages: list[list[Record]] = []
    for record in records:
        # Each block of a reply is a record of its own, and they share the reply's id.
        reply = record["message"].get("id")
        if reply in replies:
            replies[reply].append(record)
        else:
            messages.append([record])
            if reply:
                replies[reply] = messages[-1]
    for parts in messages:
        if parts[0]["type"] == "assistant":
            texts = (text_in(part["message"]["content"]) for part in parts)
            calls = [call for part in parts for call in calls_in(part)]
            yield "assistant", "\n".join(filter(None, texts)), calls
        elif prompt := prompt_in(parts[0]):
            yield "user", prompt, []


def calls_in(record: Record) -> Iterator[Payload]:
    """The fields that PreToolUse has for each call. The host resolves `file_path` for hooks."""
    for call in blocks_in(record["message"]["content"], "tool_use"):
        arguments = call["input"]
        path = arguments.get("file_path")
        if isinstance(path, str) and not path.startswith("~"):
            absolute = os.path.normpath(os.path.join(record.get("cwd", ""), path))
            arguments = arguments | {"file_path": absolute}
        fields = {"tool_name": call["name"], "tool_input": arguments, "tool_use_id": call["id"]}
        where = {"cwd": record["cwd"]} if "cwd" in record else {}
        yield fields | where | record.get("hookportFields", {})


def prompt_in(record: Record) -> str | None:
    """The prompt in a record of type `user`, unless the host or a hook wrote it."""
    text = text_in(record["message"]["content"])
    if record.get("isMeta") or record.get("isCompactSummary") or _NOT_A_PROMPT.match(text):
        return None
    if command := _SLASH_COMMAND.match(text):
        return " ".join(filter(None, command.groups()))
    return text


def blocks_in(content: str | list[Record], kind: str) -> list[Record]:
    """The blocks of one type in a message's content."""
    if isinstance(content, str):
        return []
    return [block for block in content if block["type"] == kind]


def text_in(content: str | list[Record]) -> str:
    """All the text of a message's content."""
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in blocks_in(content, "text"))
