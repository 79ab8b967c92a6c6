"""Read a conversation from OpenCode's database, where a message is a row and so is each part."""

from __future__ import annotations

import json
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from hookport.errors import HookportError
from hookport.hosts.opencode import HOST
from hookport.hosts.opencode.codec import show
from hookport.hosts.shared.transcript import Conversation
from hookport.protocol.transcript import Payload, Record

_PARTS = """
    SELECT message.id, message.time_created, message.data, part.data
    FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""


def read(payload: Payload, body: Payload) -> list[Record]:
    """The conversation of the agent that raised an event. A subagent is a session of its own."""
    said = Conversation(HOST, show, payload)
    rows = _rows_of(payload.get("agent_id") or payload["session_id"])
    for (_, milliseconds, text), group in groupby(rows, lambda row: row[:3]):
        message, parts = json.loads(text), [json.loads(row[3]) for row in group]
        time = datetime.fromtimestamp(milliseconds / 1000, UTC)
        said.timestamp = time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        texts = [part for part in parts if part["type"] == "text"]
        if message["role"] == "user":
            said.feedback("\n".join(part["text"] for part in texts if part.get("synthetic")))
            said.prompt("\n".join(part["text"] for part in texts if not part.get("synthetic")))
        elif not message.get("summary"):  # That one is a compaction's, and no reply.
            said.new_reply()
            said.text("\n".join(part["text"] for part in texts))
            _read_calls(said, [part for part in parts if part["type"] == "tool"])
    return said.records


def _read_calls(said: Conversation, calls: list[Record]) -> None:
    for call in calls:
        said.call(call["callID"], call["tool"], call["state"]["input"])
    for call in calls:
        match call["state"]:
            case {"output": str(text)}:
                said.result(call["callID"], text)
            case {"error": str(text)}:
                said.result(call["callID"], text, failed=True)


def _rows_of(session: str) -> list[tuple[str, int, str, str]]:
    """Each release channel has a database of its own, and a session is in one of them."""
    folder = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "opencode")
    named = os.environ.get("OPENCODE_DB")
    files = [folder / named] if named else sorted(folder.glob("opencode*.db"), reverse=True)
    if not (files and files[0].is_file()):
        raise HookportError(f"OpenCode has no database in {folder}")
    for file in files:
        try:
            with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as saved:
                if rows := saved.execute(_PARTS, [session]).fetchall():
                    return rows
        except sqlite3.Error as error:
            raise HookportError(f"{file}: {error}") from None
    return []
