"""Tell the rounds of one turn apart. A round ends with a Stop, and a refusal starts the next.

Gemini's `stop_hook_active` is false again once the model has called a tool, and its
`prompt_response` holds the text of all the rounds so far. The second makes up for the first.
"""

from __future__ import annotations

from hookport.codecs.stop_limit import checksum, notes_on_stops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def note_refusal(payload: dict[str, Any]) -> None:
    """Remember how far the turn had come when its Stop was refused."""
    response = str(payload.get("prompt_response"))
    with notes_on_stops(payload) as notes:
        notes["length"] = len(response)
        notes["text"] = checksum((payload.get("prompt"), response))


def this_round(payload: dict[str, Any]) -> dict[str, Any]:
    """The fields of a Stop as Claude Code would give them, if it follows one that we refused."""
    response = str(payload.get("prompt_response"))
    with notes_on_stops(payload) as notes:
        length, text = notes.get("length", 0), notes.get("text")
    earlier, later = response[:length], response[length:]
    if not later.startswith("\n") or checksum((payload.get("prompt"), earlier)) != text:
        return {}
    return {"stop_hook_active": True, "last_assistant_message": later[1:]}
