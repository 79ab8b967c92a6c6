"""What a dialect remembers between the events of a session."""

from __future__ import annotations

import threading
from collections import defaultdict

from hookport.protocol.decision import Decision
from hookport.protocol.events import Event, SessionEnd, UserPromptSubmit
from hookport.protocol.host import Dialect
from hookport.protocol.table import spec_of


class SessionMemory:
    """Context that waits for a session's next prompt, and context that it was already given."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._lock = threading.RLock()
        self._waiting: defaultdict[str, list[str]] = defaultdict(list)
        self._added: defaultdict[tuple[str, str], set[str]] = defaultdict(set)

    def not_yet_given(self, event: Event, context: list[str]) -> list[str]:
        """The context to add now, where the dialect adds each text once."""
        if not (self._dialect.context_once and context):
            return context
        with self._lock:
            # A subagent has a conversation of its own, and has seen nothing of its parent's.
            added = self._added[str(event.raw.get("session_id")), str(event.raw.get("agent_id"))]
            context = [text for text in dict.fromkeys(context) if text not in added]
            added.update(context)
        return context

    def add_waiting(self, session: str, context: list[str]) -> None:
        """Have context wait for the session's next prompt."""
        with self._lock:
            self._waiting[session] += context

    def take_waiting(self, session: str) -> list[str]:
        """Take out the context that waits for the session's next prompt."""
        with self._lock:
            return self._waiting.pop(session, [])

    def apply(self, event: Event, decision: Decision) -> Decision:
        """The decision with the context that is due added, and what would be a repeat left out."""
        session = str(event.raw.get("session_id"))
        spec = spec_of(event)
        is_prompt = isinstance(event, UserPromptSubmit)
        delivers = "context" in spec.effects and (decision.may_proceed or not is_prompt)
        context = list(decision.context)
        with self._lock:
            if decision.next_prompt_context:
                self._waiting[session] += decision.next_prompt_context
            if is_prompt and delivers:
                context = self._waiting.pop(session, []) + context
            if delivers:
                context = self.not_yet_given(event, context)
            if isinstance(event, SessionEnd):
                self._waiting.pop(session, None)
                for key in [key for key in self._added if key[0] == session]:
                    del self._added[key]
        return decision if tuple(context) == decision.context else decision.replace(context=context)
