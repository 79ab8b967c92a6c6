"""Backslash escapes, as `$'...'`, `printf` and `echo -e` read them."""

from __future__ import annotations

import re

_ESCAPE = r"(?s)\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|[0-7]{1,3}|c[^\\]|.)"
_CHARACTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_LAST_CHARACTER = 0x10FFFF


def decode_escapes(text: str) -> str:
    """The text with each escape replaced by the character that it stands for."""
    return re.sub(_ESCAPE, _decode, text) if "\\" in text else text


def _decode(escape: re.Match[str]) -> str:
    letter, rest = escape[1][0], escape[1][1:]
    if letter in "01234567":
        return chr(int(escape[1], 8) % 256)
    if letter == "c" and rest:
        return chr(ord(rest) % 32)  # A control character, such as \cJ for a line break.
    if rest:
        return chr(min(int(rest, 16), _LAST_CHARACTER))
    return _CHARACTERS.get(letter, escape[0])
