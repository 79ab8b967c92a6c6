"""`hookport dispatch`: a command hook that also speaks a mod's formats."""

from __future__ import annotations

import json
import os
from typing import Any

from hookport.codecs.classic_writer import to_classic
from hookport.codecs.command_writer import CommandRun
from hookport.codecs.payload import decode_object, is_tool_call, unflatten
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.losses import with_losses, with_problem
from hookport.protocol.table import EventLike, event_from, name_of
from hookport.runtime.command_hook import CommandHook


class Dispatcher(CommandHook):
    way_out = ""

    def __init__(self, classic: bool, base: dict[str, Any]) -> None:
        super().__init__()
        self._classic = classic
        self._base = base

    def decode(self, stdin: bytes) -> Event:
        payload = decode_object(stdin)
        if is_tool_call(payload):
            base = {"session_id": "", "transcript_path": "", "cwd": os.getcwd(), **self._base}
            return event_from(unflatten(payload, base))
        return event_from(self._base | payload)

    def encode(self, event: EventLike, decision: Decision) -> CommandRun:
        for text in decision.next_prompt_context:
            decision = with_problem(
                decision, f"hookport: dispatch has no next prompt to add to: {text}"
            )
        if not self._classic:
            return super().encode(event, decision)
        decision = with_losses(event, decision, "claude", "mod")
        if decision.halt and name_of(event) == "PreToolUse":
            decision = with_problem(
                decision, "hookport: a classic answer to PreToolUse cannot halt"
            )
        answer = json.dumps(to_classic(event, decision) or {}, allow_nan=False)
        return CommandRun(0, answer + "\n", decision.user_message or "")
