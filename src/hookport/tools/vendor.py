"""The codecs as one TypeScript file, for those who write their own mod.

It has three parts: the codecs, the `fold` of our own mod, and tables that are generated from the
Python ones, so that what an event can say cannot differ between the two languages.
"""

from __future__ import annotations

import json
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from msgspec import inspect

from hookport import __version__, hosts
from hookport.codecs import schemas
from hookport.config.edits import Edits
from hookport.errors import HookportError
from hookport.protocol.table import TABLE, UNKNOWN, VERDICTS, WIRE_KEYS, EventSpec

ADAPTER = Path("hooks/adapter/index.ts")
"""Where the adapter goes, in a plugin's folder."""

_MARK = "// Written by `hookport vendor adapter`"

_Shape = str | dict[str, Any]  # `Shape` in adapter.ts


def plan_adapter(plugin: Path, force: bool = False) -> Edits:
    """Plan to write the adapter in a plugin's folder. Only `force` replaces someone else's file."""
    edits, path = Edits(), plugin / ADAPTER
    existing = edits.read(path)
    if existing and not force and _MARK.encode() not in existing.partition(b"\n")[0]:
        raise HookportError(f"{path} was not written by hookport; --force overwrites it")
    edits.write(path, adapter_source())
    return edits


def adapter_source() -> str:
    """The text of the adapter."""
    fold = files(hosts) / hosts.DEFAULT / "bridge/fold.ts"
    codecs = files("hookport.codecs") / "adapter.ts"
    head = f"{_MARK} {__version__}. Run that again to update it.\n//"
    return "\n".join([head, codecs.read_text("utf-8"), fold.read_text("utf-8"), _tables()])


def _tables() -> str:
    # A mod cannot defer a call, but a decision may say so, and is then made a refusal.
    keys = schemas.CLASSIC | {"permissionDecision": Literal[VERDICTS]}
    decision = {key: _shape(inspect.type_info(kind)) for key, kind in keys.items()}
    top_level = {key: _shape(inspect.type_info(kind)) for key, kind in schemas.TOP_LEVEL.items()}
    members = "".join(f"  {key}?: {_type(shape)}\n" for key, shape in decision.items())
    events = {name: _row(spec) for name, spec in TABLE.items()}
    names = "".join(f"\n  | '{name}'" for name in TABLE)
    return f"""\
// The tables, which are generated.

/** A decision has the keys of a mod's answer to any event. `toClassic` fits it to one event. */
export type Decision = {{
{members}}}

const DECISION: ObjectShape = {{ fields: {_by_line(decision)} }}

/** What a script may print at the top level of its JSON. */
const TOP_LEVEL: ObjectShape = {{ fields: {_by_line(top_level)} }}

const OWN_FIELDS = {json.dumps(list(WIRE_KEYS.values()))}

type KnownEvent ={names}

const EVENTS: Record<KnownEvent, Row> = {_by_line(events)}

const UNKNOWN_EVENT: Row = {json.dumps(_row(UNKNOWN))}
"""


def _by_line(table: dict[str, Any]) -> str:
    return "{\n" + "".join(f"  {key}: {json.dumps(row)},\n" for key, row in table.items()) + "}"


def _row(spec: EventSpec) -> dict[str, Any]:
    """An event as a `Row` of adapter.ts."""
    words = {word: word for word in (*VERDICTS, "halt")} | WIRE_KEYS
    in_mods = spec.accepted - spec.not_in_mods
    row = {
        "style": spec.style,
        "carries": [word for name, word in words.items() if name in in_mods],
        "plain": WIRE_KEYS.get(spec.plain or ""),
        "holdsCall": spec.holds_call,
        "stopping": spec.stopping,
    }
    if schemas.own_fields(spec):
        answer: Any = _shape(inspect.type_info(schemas.command_answer(spec)))
        row["own"] = answer["fields"]["hookSpecificOutput"]
    return {key: value for key, value in row.items() if value}


def _shape(kind: inspect.Type) -> _Shape:
    """One of the types that msgspec validates answers against, as a `Shape` of adapter.ts."""
    match kind:
        case inspect.AnyType():
            return "any"
        case inspect.StrType():
            return "string"
        case inspect.BoolType():
            return "boolean"
        case inspect.LiteralType():
            return {"oneOf": list(kind.values)}
        case inspect.ListType():
            return {"listOf": _shape(kind.item_type)}
        case inspect.UnionType():
            return {"anyOf": [_shape(each) for each in kind.types]}
        case inspect.DictType():
            return {"fields": {}}
        case inspect.TypedDictType() | inspect.StructType():
            fields = {field.encode_name: _shape(field.type) for field in kind.fields}
            required = [field.encode_name for field in kind.fields if field.required]
            if isinstance(kind, inspect.StructType) and kind.tag_field:
                fields = {kind.tag_field: {"oneOf": [kind.tag]}, **fields}
                required.append(kind.tag_field)
            return {"fields": fields, "required": required} if required else {"fields": fields}
    raise NotImplementedError(f"adapter.ts has no shape for {kind}")


def _type(shape: Any) -> str:
    """A shape as a TypeScript type."""
    match shape:
        case {"oneOf": words}:
            return " | ".join(f"'{word}'" for word in words)
        case {"anyOf": shapes}:
            return " | ".join(map(_type, shapes))
        case {"listOf": item}:
            return f"ReadonlyArray<{_type(item)}>"
        case {"fields": fields} if fields:
            marks = {key: "" if key in shape.get("required", ()) else "?" for key in fields}
            members = (f"{key}{marks[key]}: {_type(inner)}" for key, inner in fields.items())
            return f"{{ {'; '.join(members)} }}"
        case {"fields": _}:
            return "Record<string, unknown>"
    return "unknown" if shape == "any" else str(shape)
