"""A mod's flat tool call, both ways."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hookport.codecs.payload import unflatten
from hookport.protocol.events import PreToolUse, ToolEvent

_RESERVED = ("tool", "tool_use_id", "consent", "agentId", "$shadowed")


def from_tool_call(call: Mapping[str, Any], base: Mapping[str, Any] | None = None) -> PreToolUse:
    """`{tool, tool_use_id, ...args}` as an event. `base` maps `session_id`, `cwd` and so on."""
    return PreToolUse(unflatten(call, base))


def to_tool_call(event: ToolEvent) -> dict[str, Any]:
    """The reverse. Arguments whose names the call itself uses go under `$shadowed`."""
    arguments = event.raw["tool_input"]
    call = {"tool": event.tool_name}
    if "tool_use_id" in event.raw:
        call["tool_use_id"] = event.raw["tool_use_id"]
    shadowed = {key: value for key, value in arguments.items() if key in _RESERVED}
    plain = {key: value for key, value in arguments.items() if key not in _RESERVED}
    return call | plain | ({"$shadowed": shadowed} if shadowed else {})
