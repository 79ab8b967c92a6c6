"""End a loop of refused Stops, in a host that has no limit of its own."""

from __future__ import annotations

import sys
import zlib

from hookport.protocol.fit import with_problem
from hookport.session.state import SessionState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event

MOST_REFUSALS = 8
"""How often in one turn the model is sent back to work. Claude Code has the same limit."""


def checksum(value: object) -> int:
    """Stands for a text in the notes, which then hold nothing of the conversation."""
    return zlib.crc32(ascii(value).encode())


def notes_on_stops(payload: Mapping[str, Any]) -> SessionState:
    """What this hook remembers of one agent's Stops, apart from the state that rules can clear."""
    hook_and_agent = checksum((sys.argv, payload.get("agent_id")))
    return SessionState(f"{payload.get('session_id')}-stops-{hook_and_agent}")


def refuses_stop(decision: Decision) -> bool:
    """Whether the model would answer again, as it also does when it is given context."""
    return not decision.halt and (not decision.may_proceed or bool(decision.context))


def limited(event: Event, decision: Decision) -> Decision:
    """The decision on a Stop, without its refusal if this turn has had too many."""
    refuses = refuses_stop(decision)
    with notes_on_stops(event.raw) as notes:
        # Only a new turn starts the count again, or two hooks could take turns for ever.
        earlier = notes.get("refusals", 0) if event.raw.get("stop_hook_active") else 0
        notes["refusals"] = earlier + 1 if refuses else earlier
    if not refuses or earlier < MOST_REFUSALS:
        return decision
    problem = (
        f"hookport: {event.hook_event_name} was refused {MOST_REFUSALS} times, so it goes ahead"
    )
    return with_problem(decision.replace(verdict=None, reason=None, context=()), problem)
