"""One request from a bridge: the events that rules are shown, and the answer that goes back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from hookport.codecs.classic_writer import to_classic
from hookport.codecs.payload import unflatten
from hookport.codecs.worker_messages import Request
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.table import event_from, spec_of


class Exchange:
    """Claude Code's, through a mod. `exists` tells whether there is a file at a path."""

    host = "claude"

    def __init__(self, request: Request, exists: Callable[[str], bool]) -> None:
        self.request = request
        self.exists = exists
        self.spec = spec_of(request.event)
        self.events: list[Event] = [event_from(payload) for payload in self.payloads()]

    def payloads(self) -> list[dict[str, Any]]:
        request = self.request
        if request.event == "PreToolUse":
            return [unflatten(request.input, request.base)]
        return [{**request.input, "hook_event_name": request.event}]

    def combine(self, decisions: list[Decision]) -> Decision:
        """One decision for the host from those for `events`, no weaker than any of them."""
        decision = decisions[0]
        if decision.action in ("decline", "cancel") and decision.may_proceed:
            return decision.replace(verdict="deny", action=None)  # a mod's one way to decline
        return decision

    def answer(self, decision: Decision) -> dict[str, Any]:
        answer = to_classic(self.events[0], decision) or {}
        if decision.halt and self.spec.name == "PreToolUse":  # for the bridge, at the next event
            answer["halt"] = decision.halt_reason or ""
        return answer
