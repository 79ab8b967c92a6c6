"""End a loop of refused Stops, in a host that has no limit of its own.

A turn has rounds: each ends with a Stop, and a refusal starts the next. A command hook is a new
process each time, so it keeps notes on them.
"""

from __future__ import annotations

import sys
import zlib

from hookport.protocol.decision import with_problem
from hookport.session.state import SessionState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event

MOST_REFUSALS = 8
"""How often in one turn the model is sent back to work. Claude Code has the same limit."""


class Round:
    """The round that a Stop ends.

    Args:
        stop: The event. It is given the fields that Claude Code would give, if `is_joined`.
        is_joined: Whether its last message starts with those of the earlier rounds, and it does
            not say that it follows a refusal. The first makes up for the second.
    """

    def __init__(self, stop: Event, is_joined: bool) -> None:
        self._stop = stop
        self._text = str(stop.raw.get("last_assistant_message"))
        if not is_joined:
            return
        with self._notes() as notes:
            length, checksum = notes.get("length", 0), notes.get("text")
        earlier, later = self._text[:length], self._text[length:]
        if later.startswith("\n") and self._checksum(earlier) == checksum:
            stop.raw.update(stop_hook_active=True, last_assistant_message=later[1:])

    def limited(self, decision: Decision) -> Decision:
        """The decision on the Stop, without its refusal if this turn has had too many."""
        # The model answers again when it is given context, too.
        refuses = not decision.halt and (not decision.may_proceed or bool(decision.context))
        with self._notes() as notes:
            # Only a new turn starts the count again, or two hooks could take turns for ever.
            earlier = notes.get("refusals", 0) if self._stop.raw.get("stop_hook_active") else 0
            notes["refusals"] = earlier + 1 if refuses else earlier
            if refuses:
                notes.update(length=len(self._text), text=self._checksum(self._text))
        if not refuses or earlier < MOST_REFUSALS:
            return decision
        name = self._stop.hook_event_name
        problem = f"hookport: {name} was refused {MOST_REFUSALS} times, so it goes ahead"
        return with_problem(decision.replace(verdict=None, reason=None, context=()), problem)

    def _notes(self) -> SessionState:
        """What this hook remembers of one agent's Stops, apart from the state that rules clear."""
        hook_and_agent = _crc((sys.argv, self._stop.raw.get("agent_id")))
        return SessionState(f"{self._stop.raw.get('session_id')}-stops-{hook_and_agent}")

    def _checksum(self, text: str) -> int:
        """Stands for the turn so far in the notes, which then hold nothing of the conversation."""
        return _crc((self._stop.raw.get("prompt"), text))


def _crc(value: object) -> int:
    return zlib.crc32(ascii(value).encode())
