"""Text for reports. Other people's text must never act on a terminal."""

import re

# Control characters, line and direction overrides, and halves of surrogate pairs.
_ACTIVE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with an escape such as `\\x1b` in place of each character that a terminal obeys."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str, width: int | None = None) -> str:
    """The text made printable on one line, after cutting it to `width` characters."""
    if width is not None and len(text) > width:
        text = text[: width - 3] + "..."
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def counted(number: int, noun: str) -> str:
    """A number with its noun, as in `1 rule` and `2,000 rules`."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
