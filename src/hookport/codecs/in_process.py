"""The exchanges that start no process: with a mod, and with a callback of the Agent SDK."""

from __future__ import annotations

from typing import Any

from hookport.codecs.command import json_answer
from hookport.codecs.exchange import Exchange
from hookport.codecs.mod import to_classic
from hookport.codecs.payload import unflatten
from hookport.protocol.decision import Decision
from hookport.protocol.fit import fit_to_event, refuses_call


class ModExchange(Exchange):
    """The message is what a mod's handler is given, and the answer is what it returns."""

    via = "mod"

    def payloads(self) -> list[dict[str, Any]]:
        """A tool call comes flat, and every other event as a command hook would get it."""
        if self.name == "PreToolUse":
            return [unflatten(self.message, self.base)]
        return [{**self.message, "hook_event_name": self.name}]

    def combine(self, decisions: list[Decision]) -> Decision:
        """A mod's only way to decline an elicitation is to refuse it."""
        decision = decisions[0]
        if decision.action in ("decline", "cancel") and decision.may_proceed:
            return decision.replace(verdict="deny", action=None)
        return decision

    def answer(self, decision: Decision) -> dict[str, Any]:
        """The answer to a tool call cannot halt, so the bridge is told to at the next event."""
        answer = to_classic(self.events[0], decision) or {}
        if decision.halt and self.name == "PreToolUse":
            answer["halt"] = decision.halt_reason or ""
        return answer


class SdkExchange(Exchange):
    """The message and the answer are a command hook's JSON, as Python values."""

    via = "sdk"

    def payloads(self) -> list[dict[str, Any]]:
        """The payload, which an older SDK sends without its event's name."""
        return [{"hook_event_name": self.name, **self.message}]

    def answer(self, decision: Decision) -> dict[str, Any]:
        """The SDK spells `continue` with an underscore, since Python reserves the word."""
        fields = fit_to_event(self.spec, self.events[0], decision)
        answer = json_answer(self.spec, self.name, fields, refuses_call(self.spec, decision))
        if "continue" in answer:
            answer["continue_"] = answer.pop("continue")
        return answer
