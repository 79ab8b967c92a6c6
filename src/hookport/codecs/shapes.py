"""Pieces that a command hook's answer and a mod's answer share."""

from __future__ import annotations

import re

from hookport.protocol.decision import JSON_NULL
from hookport.protocol.fit import NO_REASON
from hookport.protocol.table import WIRE_KEYS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FIELD_NAMES = {key: name for name, key in WIRE_KEYS.items()}
_JS_SPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)


def trim(text: str) -> str:
    """JavaScript's `trim`, which differs from `str.strip` on a BOM, U+0085 and U+001C."""
    return text.strip(_JS_SPACE)


def last_line(text: str) -> str:
    """WorktreeCreate's path: the last line with text on it, without colour codes."""
    count = 1
    while count:
        text, count = re.subn(r"\x1b\[[0-?]*[ -/]*[@-~]", "", text)
    return trim(trim(text).rpartition("\n")[2])


def exit_reason(stderr: str) -> str:
    """The reason of a refusal that is given by exit code."""
    return trim(stderr) or NO_REASON


def to_wire(fields: dict[str, Any]) -> dict[str, Any]:
    """An event's own fields, under their wire keys."""
    return {WIRE_KEYS[name]: as_json(value) for name, value in fields.items() if name in WIRE_KEYS}


def as_json(value: object) -> object:
    """The value of a decision's field as JSON has it."""
    if value is JSON_NULL:
        return None
    return list(value) if type(value) is tuple else value


def from_wire(answer: dict[str, Any]) -> dict[str, Any]:
    """The reverse of `to_wire`."""
    return {
        FIELD_NAMES[key]: JSON_NULL if value is None else value
        for key, value in answer.items()
        if key in FIELD_NAMES
    }


def to_behavior(fields: dict[str, Any], interrupt: bool) -> dict[str, Any] | None:
    """PermissionRequest's `decision` object."""
    if fields["verdict"] is None:
        return None
    behavior = {"behavior": fields["verdict"], **to_wire(fields)}
    if fields["verdict"] == "deny" and "reason" in fields:
        behavior["message"] = fields["reason"]
    if interrupt:
        behavior["interrupt"] = True
    return behavior


def from_behavior(behavior: dict[str, Any]) -> dict[str, Any]:
    """The reverse of `to_behavior`."""
    if behavior["behavior"] == "allow":
        return {"verdict": "allow", **from_wire(behavior)}
    fields = {"verdict": "deny", "reason": behavior.get("message")}
    if behavior.get("interrupt"):
        fields |= {"halt": True, "halt_after_call": False}
    return fields
