"""What Codex demands of `hooks.json`. It drops the whole file, ours included, over one mistake."""

import json
from typing import Annotated, Any, Literal

import msgspec

from hookport import hosts
from hookport.protocol.table import TABLE

_RAISED = [name for name, spec in TABLE.items() if hosts.get("codex").effects(spec) is not None]
_EVENTS = dict.fromkeys([*_RAISED, "PreModelRequest", "PostModelRequest"])


class _Command(msgspec.Struct, tag="command", rename="camel"):
    command: str
    timeout: Annotated[int, msgspec.Meta(ge=0)] | None = None
    in_background: bool = msgspec.field(name="async", default=False)
    on_failure: Literal["continue", "block"] | None = None
    status_message: str | None = None


class _McpTool(msgspec.Struct, tag="mcp_tool"):
    server: str
    tool: str


class _Prompt(msgspec.Struct, tag="prompt"): ...


class _Agent(msgspec.Struct, tag="agent"): ...


class _Group(msgspec.Struct):
    matcher: str | None = None
    hooks: list[_Command | _McpTool | _Prompt | _Agent] = []


# Codex does not look at what is listed under any other event.
_Hooks: Any = msgspec.defstruct("_Hooks", [(event, list[_Group], []) for event in _EVENTS])


class _File(msgspec.Struct, forbid_unknown_fields=True):
    description: str | None = None
    hooks: _Hooks = msgspec.field(default_factory=_Hooks)


def first_mistake(content: bytes) -> str | None:
    """Why Codex would drop a file that holds this JSON, or None if it would load it."""
    try:
        msgspec.convert(json.loads(content, object_pairs_hook=_without_repeats), _File)
    except (ValueError, msgspec.ValidationError) as error:
        return str(error)
    return None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"The key {key!r} is given twice")
        fields[key] = value
    return fields
