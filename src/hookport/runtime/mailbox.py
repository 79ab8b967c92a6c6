"""Hold what background scripts said until an event can carry it."""

from __future__ import annotations

import threading

from hookport.policy.call import LateAnswer
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event, SessionEnd, Stop, UserPromptSubmit
from hookport.protocol.fold import fold_in
from hookport.protocol.host import DEFAULT_DIALECT, Host
from hookport.protocol.table import spec_of


class Mailbox:
    """The late answers of one process, for a host that it serves by one way in."""

    def __init__(self, host: Host, via: str) -> None:
        self._host = host
        self._via = via
        self._lock = threading.Lock()
        self._held: list[LateAnswer] = []

    def put(self, late: LateAnswer) -> None:
        """Hold an answer. Safe from any thread."""
        with self._lock:
            self._held.append(late)

    def take(self, event: Event, only_rewakes: bool = False) -> list[LateAnswer]:
        """Take out the answers that are held for the event's session."""
        session = event.raw.get("session_id")
        with self._lock:
            due = [late for late in self._held if late.event.raw.get("session_id") == session]
            due = [late for late in due if late.rewake or not only_rewakes]
            self._held = [late for late in self._held if late not in due]
        return due

    def deliver(self, event: Event, decision: Decision) -> Decision:
        """The decision, with the session's late answers added if this event can carry them."""
        if not self._held:
            return decision
        if not (self._can_carry(event, decision) or isinstance(event, SessionEnd)):
            return decision
        # Context on a Stop starts another turn.
        due = self.take(event, only_rewakes=isinstance(event, Stop))
        return fold_in(DEFAULT_DIALECT, event, [decision, *(late.decision for late in due)])

    def _can_carry(self, event: Event, decision: Decision) -> bool:
        """Whether context in this answer would reach the model of the main conversation."""
        if decision.halt or event.raw.get("agent_id"):
            return False
        if isinstance(event, UserPromptSubmit) and not decision.may_proceed:
            return False
        return "context" in (self._host.effects(spec_of(event), self._via) or ())
