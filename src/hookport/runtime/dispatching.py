"""`hookport dispatch`: a command hook that also takes a mod's tool call and gives its answer."""

from __future__ import annotations

import json
import os

from hookport import hosts
from hookport.codecs.command import CommandRun
from hookport.codecs.exchange import CommandExchange
from hookport.codecs.mod import to_classic
from hookport.codecs.payload import is_tool_call, unflatten
from hookport.protocol.decision import Decision
from hookport.protocol.fit import with_problem
from hookport.runtime.command_hook import CommandHook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _EitherInput(CommandExchange):
    """Takes a command hook's payload or a mod's flat tool call, and answers as a command hook."""

    def payloads(self) -> list[dict[str, Any]]:
        if not is_tool_call(self.message):
            return [{**self.base, **self.message}]
        base = {"session_id": "", "transcript_path": "", "cwd": os.getcwd(), **self.base}
        return [unflatten(self.message, base)]

    def combine(self, decisions: list[Decision]) -> Decision:
        decision = decisions[0]
        for text in decision.next_prompt_context:
            problem = f"hookport: dispatch has no next prompt to add to: {text}"
            decision = with_problem(decision, problem)
        return decision


class _ClassicOutput(_EitherInput):
    """Prints a mod's answer."""

    via = "mod"

    def answer(self, decision: Decision) -> CommandRun:
        if decision.halt and self.spec.name == "PreToolUse":
            problem = "hookport: a classic answer to PreToolUse cannot halt"
            decision = with_problem(decision, problem)
        answer = json.dumps(to_classic(self.events[0], decision) or {}, allow_nan=False)
        return CommandRun(0, answer + "\n", decision.user_message or "")


class Dispatcher(CommandHook):
    """Speaks the host's own format if it has command hooks, and otherwise Claude Code's.

    Args:
        host: The agent whose hooks are run.
        classic: Whether to print a mod's answer.
        base: Fields that the payload lacks.
        **options: Those of `CommandHook`.
    """

    advice = ""

    def __init__(self, host: str, classic: bool, base: dict[str, Any], **options: Any) -> None:
        has_command_hooks = "command" in hosts.get(host).ways_in
        speaks_as = host if has_command_hooks and not classic else hosts.DEFAULT
        super().__init__(host=speaks_as, **options)
        self._classic = classic
        self._base = base

    def open(self, payload: dict[str, Any] | None) -> CommandExchange:
        """The exchange for the payload on stdin."""
        if self.host.name != hosts.DEFAULT:
            return super().open(payload and self._base | payload)
        exchange = _ClassicOutput if self._classic else _EitherInput
        return exchange(self.host, self.event_name, payload, self._base)
