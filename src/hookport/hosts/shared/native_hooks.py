"""What running another host's own hooks has in common: its names for a call, and its answer."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from hookport.codecs import Message, Request
from hookport.codecs.command import trim
from hookport.hosts.shared.calls import Arguments, ShownCall, Tool, from_updated_output, text_of
from hookport.protocol.decision import Decision


def native_call(tools: Mapping[str, Tool], payload: Mapping[str, Any]) -> tuple[str, Arguments]:
    """The host's name and arguments for a payload's call. A tool it lacks keeps Claude Code's."""
    name, arguments = payload["tool_name"], payload["tool_input"]
    for native, tool in tools.items():
        if tool.name == name:
            return native, tool.to_host(arguments)
    return name, arguments


def native_values(
    values: Mapping[tuple[str, str], str], payload: Mapping[str, Any]
) -> dict[str, Any]:
    """The payload with the host's words, given Claude Code's for each field and word."""
    natives = {key: native for (key, native), value in values.items() if payload.get(key) == value}
    return {**payload, **natives}


def result_text(payload: Mapping[str, Any]) -> str:
    """The text of a payload's `tool_response`, or of its `error`."""
    response = payload.get("tool_response", payload.get("error", ""))
    return text_of(from_updated_output(response).get("content", []))


def shown_rewrite(
    request: Request, show: Callable[[Message, str, Arguments], list[ShownCall]], arguments: object
) -> Arguments | None:
    """A hook's rewrite of the request's call, under Claude Code's names."""
    if not isinstance(arguments, dict):
        return None
    return show(request.message, request.events[0].raw["host_tool_name"], arguments)[0].arguments


def json_value(text: str) -> object:
    """What JavaScript would parse from the text, or None if it is not JSON."""
    try:
        return json.loads(trim(text))
    except (ValueError, RecursionError):
        return None


def text_at(answer: object, *keys: str) -> str | None:
    """The string under these keys, one within the other, or None if there is none."""
    for key in keys:
        answer = answer.get(key) if isinstance(answer, dict) else None
    return answer if isinstance(answer, str) else None


def failed(cause: str) -> Decision:
    """The hook failed, and the host goes ahead without its answer."""
    return Decision(problems=[cause])
