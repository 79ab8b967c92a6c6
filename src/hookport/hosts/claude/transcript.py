"""Rebuild hook payloads from the transcript that Claude Code keeps of each session."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from hookport.protocol.transcript import Payload, Record, blocks_in, calls_in, prompt_in, text_in

# The host answers these calls itself, before any hook sees them.
_MALFORMED_CALL = re.compile(r"<tool_use_error>(InputValidationError|Error: No such tool)")


class Transcript:
    """Reads the records of one transcript in order. `path` is where the file is now."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._session: Payload = {"permission_mode": "default"}
        self._open_calls: dict[str, Payload] = {}
        self._stop: Payload | None = None

    @staticmethod
    def recognizes(record: Record) -> bool:
        """Whether a file that starts with this record is a transcript."""
        return "type" in record and not record.keys().isdisjoint(
            ("sessionId", "leafUuid", "messageId", "agentId")
        )

    @staticmethod
    def is_side_file(path: PurePath) -> bool:
        """Whether this is one of the JSON files that the host keeps beside its transcripts."""
        return (
            path.match("agent-*.meta.json")
            or path.match("tool-results/*")
            or path.name == "sessions-index.json"
        )

    def read(self, record: Record) -> Iterator[Payload]:
        """The payloads that are complete once this record is known."""
        if record.get("type") not in ("user", "assistant"):
            return
        self._remember_session(record)
        content = record["message"]["content"]
        if record["type"] == "assistant":
            self._read_reply(record)
        elif results := blocks_in(content, "tool_result"):
            for result in results:
                yield from self._read_result(result, record)
        elif not record.get("isSidechain") and (prompt := prompt_in(record)):
            yield from self.finish()
            yield self._payload("UserPromptSubmit", prompt=prompt)

    def finish(self) -> Iterator[Payload]:
        """The payloads still held when a turn or the file ends."""
        yield from self._open_calls.values()
        if self._stop:
            yield self._stop
        self._open_calls = {}
        self._stop = None

    def _remember_session(self, record: Record) -> None:
        for key, field in (
            ("sessionId", "session_id"),
            ("cwd", "cwd"),
            ("promptId", "prompt_id"),
            ("permissionMode", "permission_mode"),
            ("agentId", "agent_id"),
            ("attributionAgent", "agent_type"),
        ):
            if key in record:
                self._session[field] = record[key]

    def _payload(self, event: str, **fields: Any) -> Payload:
        return {**self._session, "transcript_path": self._path, "hook_event_name": event, **fields}

    def _read_reply(self, record: Record) -> None:
        """A call is held until its result shows whether hooks saw it."""
        for call in calls_in(record):
            self._open_calls[call["tool_use_id"]] = self._payload("PreToolUse", **call)
        self._stop = None
        if not self._open_calls and "agent_id" not in self._session:
            text = text_in(record["message"]["content"])
            self._stop = self._payload("Stop", stop_hook_active=False, last_assistant_message=text)

    def _read_result(self, result: Record, record: Record) -> Iterator[Payload]:
        call = self._open_calls.pop(result["tool_use_id"], None)
        text = text_in(result.get("content", ""))
        if call is None or _MALFORMED_CALL.match(text):
            return
        yield call
        after = call | self._session
        if not result.get("is_error"):
            # A subagent's transcript leaves out the response that hooks were given.
            if "toolUseResult" in record:
                response = record["toolUseResult"]
                yield after | {"hook_event_name": "PostToolUse", "tool_response": response}
        elif "toolDenialKind" not in record and not text.startswith("<tool_use_error>"):
            yield after | {"hook_event_name": "PostToolUseFailure", "error": text}
