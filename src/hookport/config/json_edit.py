"""Change a JSON text's value, keeping every byte of what did not change."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

_SPACE = re.compile(r"[ \t\r\n]*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    lead: str  # white space before it
    label: str  # `"key": `, or nothing in a list
    key: str | None
    value: Any
    text: str
    trail: str  # white space before its comma


def rewrite(text: str, value: Any) -> str:
    """`text` is valid JSON. New parts follow its indentation and line endings."""
    start = _skip(text, 0)
    old, end = _decode(text, start)
    indent = re.search(r"\n([ \t]+)\S", text)
    style = (indent[1] if indent else "  ", "\r\n" if "\r\n" in text else "\n")
    return text[:start] + _rewrite(text[start:end], old, value, 0, style) + text[end:]


def _skip(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


def _same(one: Any, other: Any) -> bool:
    return json.dumps(one) == json.dumps(other)  # unlike ==, this tells 1 from true


def _rewrite(text: str, old: Any, new: Any, depth: int, style: tuple[str, str]) -> str:
    if _same(old, new):
        return text
    if not (type(old) is type(new) and isinstance(new, dict | list) and old and new):
        return _fresh(new, depth, style)
    members, closing = _members(text)
    lead = members[-1].lead
    parts = []
    for key, value, member in _pair_up(members, new):
        if member is None:
            label = "" if key is None else json.dumps(key, ensure_ascii=False) + ": "
            parts.append(lead + label + _fresh(value, depth + 1, style))
        else:
            changed = _rewrite(member.text, member.value, value, depth + 1, style)
            parts.append(member.lead + member.label + changed + member.trail)
    return text[0] + ",".join(parts) + closing


def _pair_up(members: list[_Member], new: Any) -> list[tuple[str | None, Any, _Member | None]]:
    if isinstance(new, dict):
        by_key = {member.key: member for member in members}
        return [(key, value, by_key.get(key)) for key, value in new.items()]
    unused = list(members)
    pairs: list[tuple[str | None, Any, _Member | None]] = []
    for value in new:
        member = next((member for member in unused if _same(member.value, value)), None)
        if member is None and unused and not any(_same(unused[0].value, item) for item in new):
            member = unused[0]  # the same item, changed
        if member is not None:
            unused.remove(member)
        pairs.append((None, value, member))
    return pairs


def _members(text: str) -> tuple[list[_Member], str]:
    """The members of a non-empty object or list, and its closing text."""
    members, at = [], 1
    while True:
        start = value_start = _skip(text, at)
        key = None
        if text[0] == "{":
            key, after_key = _decode(text, start)
            value_start = _skip(text, _skip(text, after_key) + 1)
        value, end = _decode(text, value_start)
        after = _skip(text, end)
        last = text[after] != ","
        label, trail = text[start:value_start], "" if last else text[end:after]
        members.append(_Member(text[at:start], label, key, value, text[value_start:end], trail))
        if last:
            return members, text[end:]
        at = after + 1


def _fresh(value: Any, depth: int, style: tuple[str, str]) -> str:
    indent, newline = style
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode().replace("\n", newline + indent * depth)
