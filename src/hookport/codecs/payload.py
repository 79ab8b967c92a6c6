"""An event to and from a script's stdin, and a mod's flat tool call."""

from __future__ import annotations

import json

from hookport.errors import HookportError, LimitError
from hookport.limits import MIB, PAYLOAD_BYTES, PAYLOAD_DEPTH
from hookport.protocol.events import Event, PreToolUse, ToolEvent
from hookport.protocol.table import event_from, name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hookport.protocol.table import EventLike

_compact = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode
_RESERVED = ("tool", "tool_use_id", "consent", "agentId", "$shadowed")
_TOO_DEEP = f"the payload is nested more than {PAYLOAD_DEPTH} levels deep"


def from_command_input(stdin: bytes | str) -> Event:
    """A script's stdin as a typed event. Raises `HookportError`, naming the cause.

    Args:
        stdin: The JSON that the host sent.
    """
    if not isinstance(stdin, (bytes, str, bytearray)):
        raise HookportError(f"stdin must be JSON, as text or bytes, not {type(stdin).__name__}")
    return event_from(decode_object(stdin))


def to_command_input(
    event: EventLike, e: Event | Mapping[str, Any], base: Mapping[str, Any] | None = None
) -> str:
    """A typed event or a mod's `e` as a script's stdin.

    Args:
        event: The event's class or name.
        e: A typed event, or the argument that a mod's handler was given.
        base: Fields that `e` lacks, such as `session_id` and `cwd`.
    """
    name = name_of(event)
    payload = e.raw if isinstance(e, Event) else _mapping("e", e)
    base = None if base is None else _mapping("base", base)
    if name == "PreToolUse" and is_tool_call(payload):
        payload = unflatten(payload, base)
    elif base or payload.get("hook_event_name") != name:
        payload = {**(base or {}), **payload, "hook_event_name": name}
    try:
        text = _compact(payload)
    except (TypeError, ValueError) as error:
        raise HookportError(f"e or base is not JSON: {error}") from None
    # As in JavaScript, text stays as it is and only half of a surrogate pair is escaped.
    return text.encode(errors="backslashreplace").decode() + "\n"


def from_tool_call(call: Mapping[str, Any], base: Mapping[str, Any] | None = None) -> PreToolUse:
    """A mod's flat tool call as an event.

    Args:
        call: `{tool, tool_use_id, ...arguments}`.
        base: Fields that the call lacks, such as `session_id` and `cwd`.
    """
    base = None if base is None else _mapping("base", base)
    return PreToolUse(unflatten(_mapping("call", call), base))


def to_tool_call(event: ToolEvent) -> dict[str, Any]:
    """An event as a mod's flat tool call.

    Args:
        event: A tool event. Arguments whose names the call itself uses go under `$shadowed`.
    """
    if not isinstance(event, ToolEvent):
        raise HookportError(f"event must be a tool event, not {type(event).__name__}")
    arguments = event.raw["tool_input"]
    call = {"tool": event.tool_name}
    if "tool_use_id" in event.raw:
        call["tool_use_id"] = event.raw["tool_use_id"]
    shadowed = {key: value for key, value in arguments.items() if key in _RESERVED}
    plain = {key: value for key, value in arguments.items() if key not in _RESERVED}
    return call | plain | ({"$shadowed": shadowed} if shadowed else {})


def _mapping(name: str, value: Mapping[str, Any]) -> Mapping[str, Any]:
    if not hasattr(value, "items"):
        raise HookportError(f"{name} must be a dict, not {type(value).__name__}")
    return value


def is_tool_call(e: Mapping[str, Any]) -> bool:
    """Whether `e` is a mod's flat tool call, whose arguments may have any name."""
    return "tool" in e and not ("hook_event_name" in e and "tool_input" in e)


def unflatten(call: Mapping[str, Any], base: Mapping[str, Any] | None) -> dict[str, Any]:
    """A mod's flat tool call as a PreToolUse payload."""
    arguments = dict(call)
    tool = arguments.pop("tool", None)
    if not isinstance(tool, str):
        raise HookportError("the tool call has no `tool`")
    payload = {**(base or {}), "hook_event_name": "PreToolUse", "tool_name": tool}
    payload["tool_input"] = arguments
    for key, field in (("tool_use_id", "tool_use_id"), ("agentId", "agent_id")):
        if key in arguments:
            payload[field] = arguments.pop(key)
    if isinstance(arguments.get("$shadowed"), dict):
        arguments.update(arguments.pop("$shadowed"))
    return payload


def decode_object(data: bytes | bytearray | str) -> dict[str, Any]:
    """JSON that must be an object within the limits. Raises `HookportError`, naming the cause."""
    if len(data) > PAYLOAD_BYTES:
        raise LimitError(f"the payload is over {PAYLOAD_BYTES // MIB} MiB")
    try:
        payload = json.loads(data.removeprefix("\ufeff") if isinstance(data, str) else data)
    except RecursionError:
        raise LimitError(_TOO_DEEP) from None
    except ValueError as error:
        cause = f"is not JSON: {error}" if data.strip() else "is empty"
        raise HookportError(f"the payload {cause}") from None
    if type(payload) is not dict:
        kind = "an array" if type(payload) is list else "a single value"
        raise HookportError(f"the payload is {kind}, not a JSON object")
    # Only a payload with that many objects and arrays can be nested that deeply.
    if isinstance(data, str):
        containers = data.count("{") + data.count("[")
    else:
        containers = data.count(b"{") + data.count(b"[")
    if containers > PAYLOAD_DEPTH:
        check_depth(payload)
    return payload


def check_depth(payload: dict[str, Any]) -> None:
    """Raise `LimitError` for a payload that is nested too deeply for every reader to cope."""
    level: list[Any] = [payload]
    for _ in range(PAYLOAD_DEPTH):
        inner = []
        for container in level:
            for value in container.values() if type(container) is dict else container:
                if type(value) is dict or type(value) is list:
                    inner.append(value)
        if not inner:
            return
        level = inner
    raise LimitError(_TOO_DEEP)
