"""The format of a host that reaches the worker through a bridge of ours.

A tool event's message is `{tool, id, args}`, with `content` once the tool has run. The answer has a
verdict as a key with its reason, and a key for each other part.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from hookport.codecs import Codec, Message, Request
from hookport.hosts.shared.calls import Arguments, ShownCall, from_updated_output, tool_request
from hookport.protocol.decision import Decision
from hookport.protocol.fit import NO_REASON
from hookport.protocol.table import spec_of

Show = Callable[[Message, str, Arguments], list[ShownCall]]


def bridge_codec(show: Show) -> Codec:
    """The codec of a host, given the calls that rules are shown for one of its own."""
    return Codec(partial(_decode, show), _encode)


def _decode(show: Show, message: Message) -> Request:
    body = message.body
    fields = {**message.base, "hook_event_name": message.name}
    if not spec_of(message.name).has_tool:
        return Request(message, [fields | body])
    fields["tool_use_id"] = body.get("id", "")
    fields |= {"tool_name": body.get("tool"), "tool_input": body.get("args")}
    return tool_request(message, fields, show, body.get("content", []))


def _encode(request: Request, decision: Decision) -> dict[str, Any]:
    answer: dict[str, Any] = {}
    if decision.verdict:
        answer[decision.verdict] = decision.reason or NO_REASON
    if decision.context:
        answer["context"] = list(decision.context)
    if decision.halt:
        answer["halt"] = decision.halt_reason or ""
    if decision.updated_input is not None:
        answer["input"] = decision.updated_input
    if decision.compact_instructions:
        answer["instructions"] = decision.compact_instructions
    for output in (decision.updated_output, decision.updated_mcp_output):
        if output is not None:
            answer["result"] = from_updated_output(output)
    return answer
