"""The types that answers are validated against, built from the table."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, Literal, Required, TypedDict

import msgspec

from hookport.protocol.table import TABLE, UNKNOWN, WIRE_KEYS, EventSpec

_Object = dict[str, Any]
_Destination = Literal["userSettings", "projectSettings", "localSettings", "session", "cliArg"]


class _PermissionUpdate(TypedDict, total=False):
    type: Required[
        Literal[
            "addRules",
            "replaceRules",
            "removeRules",
            "setMode",
            "addDirectories",
            "removeDirectories",
        ]
    ]
    destination: Required[_Destination]
    rules: list[_Object]
    behavior: Literal["allow", "deny", "ask"]
    mode: str
    directories: list[str]


class _Allow(msgspec.Struct, tag_field="behavior", tag="allow", rename="camel"):
    updated_input: _Object | msgspec.UnsetType = msgspec.UNSET
    updated_permissions: list[_PermissionUpdate] | msgspec.UnsetType = msgspec.UNSET


class _Deny(msgspec.Struct, tag_field="behavior", tag="deny"):
    message: str = ""
    interrupt: bool = False


_FIELD_TYPES: dict[str, Any] = dict.fromkeys(WIRE_KEYS.values(), str) | {
    "updatedInput": _Object,
    "updatedPermissions": list[_PermissionUpdate],
    "updatedToolOutput": Any,
    "updatedMCPToolOutput": Any,
    "suppressOriginalPrompt": bool,
    "watchPaths": list[str],
    "reloadSkills": bool,
    "retry": bool,
    "action": Literal["accept", "decline", "cancel"],
    "content": _Object,
}
TOP_LEVEL: dict[str, Any] = {
    "continue": bool,
    "suppressOutput": bool,
    "stopReason": str,
    "decision": Literal["approve", "block"],
    "reason": str,
    "systemMessage": str,
    "terminalSequence": str,
    "hookSpecificOutput": _Object,
}
CLASSIC: dict[str, Any] = _FIELD_TYPES | {
    "allow": bool,
    "ask": str,
    "deny": str,
    "block": str,
    "preventContinuation": bool,
    "stopReason": str,
    "additionalContext": list[str],
    "permissionDecision": Literal["allow", "deny", "ask"],
    "permissionDecisionReason": str,
    "decision": _Allow | _Deny,
}

_typed_dict: Callable[..., Any] = TypedDict  # type: ignore[assignment]


@cache
def own_fields(spec: EventSpec) -> dict[str, Any]:
    """The keys of this event's `hookSpecificOutput`. An event with none cannot have one."""
    if spec.style == "behavior":
        return {"decision": Required[_Allow | _Deny]}
    own = {key: _FIELD_TYPES[key] for name, key in WIRE_KEYS.items() if name in spec.accepted}
    if spec.style == "permission":
        own["permissionDecisionReason"] = str
        own["permissionDecision"] = Literal["allow", "deny", "ask"]
        if spec.holds_call:
            own["permissionDecision"] = Literal["allow", "deny", "ask", "defer"]
            own["updatedInput"] = _Object
    return own


@cache
def command_answer(spec: EventSpec | None) -> Any:
    """A script's JSON, whose `hookSpecificOutput` is that of `spec`."""
    own = {"hookSpecificOutput": _typed_dict("Own", own_fields(spec), total=False)} if spec else {}
    return _typed_dict("Answer", TOP_LEVEL | own, total=False)


@cache
def classic_answer() -> Any:
    """A mod's answer to any event."""
    return _typed_dict("Classic", CLASSIC, total=False)


def spec_named(name: object, event_name: str) -> EventSpec | None:
    """The spec that a `hookEventName` selects, if it is valid."""
    spec = TABLE.get(name) if isinstance(name, str) else None
    if spec is None and name == event_name:
        return UNKNOWN
    return spec if spec and own_fields(spec) else None


def first_error(answer: object, schema: Any) -> str | None:
    """What is wrong with the answer, naming the field, or None if it is valid."""
    try:
        msgspec.convert(answer, schema)
    except (msgspec.ValidationError, UnicodeError) as error:
        return str(error)
    return None
