"""`hookport dispatch`: a command hook that also takes a mod's tool call and gives its answer."""

from __future__ import annotations

import json
import os

from hookport import hosts
from hookport.codecs import Codec, Message, Request
from hookport.codecs.command import CODEC, CommandRun
from hookport.codecs.payload import is_tool_call, unflatten
from hookport.protocol.decision import Decision, with_problem
from hookport.runtime.command_hook import CommandHook, as_seconds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def dispatcher(
    host: str, classic: bool, base: dict[str, Any], seconds: str = "", **options: Any
) -> CommandHook:
    """A hook that speaks the host's own format if it has one, and otherwise Claude Code's.

    Args:
        host: The agent whose hooks are run.
        classic: Whether to print a mod's answer.
        base: Fields that the payload lacks.
        seconds: As `--seconds` gives it.
        **options: Those of `CommandHook`.
    """
    has_command_hooks = "command" in hosts.get(host).ways_in
    return CommandHook(
        host=host if has_command_hooks and not classic else hosts.DEFAULT,
        seconds=as_seconds(seconds),
        advice="",
        codec=Codec(_decode_as_mod, _encode_as_mod) if classic else Codec(_decode, CODEC.encode),
        base=base,
        **options,
    )


def _decode(message: Message) -> Request:
    """Take a command hook's payload or a mod's flat tool call."""
    if is_tool_call(message.body):
        base = {"session_id": "", "transcript_path": "", "cwd": os.getcwd(), **message.base}
        return Request(message, [unflatten(message.body, base)], _without_next_prompt)
    return Request(message, [{**message.base, **message.body}], _without_next_prompt)


def _decode_as_mod(message: Message) -> Request:
    return _decode(Message(message.host, "mod", message.name, message.body, message.base))


def _without_next_prompt(request: Request, decisions: list[Decision]) -> Decision:
    (decision,) = decisions
    for text in decision.next_prompt_context:
        decision = with_problem(
            decision, f"hookport: dispatch has no next prompt to add to: {text}"
        )
    return decision


def _encode_as_mod(request: Request, decision: Decision) -> CommandRun:
    from hookport.codecs.mod import write

    if decision.halt and request.spec.name == "PreToolUse":
        decision = with_problem(decision, "hookport: a classic answer to PreToolUse cannot halt")
    answer = json.dumps(write(request.events[0], decision), allow_nan=False)
    return CommandRun(0, answer + "\n", decision.user_message or "")
