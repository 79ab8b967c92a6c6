"""The transcript that a Claude Code script is lent in another agent, for as long as it runs."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

from hookport.errors import HookportError
from hookport.protocol.table import event_from
from hookport.protocol.transcript import records_for, with_latest
from hookport.session.files import write_atomically
from hookport.session.storage import state_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hookport.protocol.events import Event
    from hookport.protocol.transcript import Payload, Record

_ABOUT_A_SUBAGENT = ("agent_id", "agent_transcript_path", "last_assistant_message")
_LEFT_BEHIND_SECONDS = 24 * 60 * 60
_compact = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


class LentTranscript:
    """Writes an event's conversation to private files, which are there until `remove`.

    Args:
        event: An event of another agent's.
        read: That agent's reader.

    Attributes:
        event: The event with the paths of those files.
        problem: What to say of the script, if they lack the conversation.
        is_in_background: Whether the script outlasts its event, and the files must too.
    """

    def __init__(self, event: Event, read: Callable[[Payload], list[Record]]) -> None:
        self.problem: str | None = None
        self.is_in_background = False
        self._read = read
        self._files: list[str] = []
        session, paths = event.raw, {}
        if event.hook_event_name == "SubagentStop":
            paths["agent_transcript_path"] = self._write(event.raw)
            session = {key: session[key] for key in session.keys() - _ABOUT_A_SUBAGENT}
        paths["transcript_path"] = self._write(session)
        self.event = event_from(event.raw | paths)

    def remove(self) -> None:
        """Remove the files, unless the script has."""
        for file in self._files:
            with suppress(OSError):
                os.unlink(file)

    def _write(self, payload: Payload) -> str:
        try:
            records = records_for(payload, self._read)
        except HookportError as error:
            records = with_latest(payload, [])  # The last answer is all that many scripts want.
            if payload["hook_event_name"] != "SessionEnd":  # A session may end before any prompt.
                self.problem = f"was given no full transcript, since {error}"
        text = "".join(f"{_compact(record)}\n" for record in records)
        folder = state_folder("transcripts")
        file = os.path.join(folder, f"{os.urandom(16).hex()}.jsonl")
        try:
            # jq stops at half of a surrogate pair, even an escaped one.
            write_atomically(file, text.encode(errors="replace"), private=True)
        except OSError as error:
            self.problem = f"was given no transcript, since it cannot be written: {error}"
            return ""
        self._files.append(file)
        _remove_left_behind(folder)
        return file


def _remove_left_behind(folder: str) -> None:
    """A process that is killed cannot remove its own files."""
    for entry in os.scandir(folder):
        with suppress(OSError):
            if entry.stat().st_mtime < time.time() - _LEFT_BEHIND_SECONDS:
                os.unlink(entry)
