"""Keep other people's text from acting on a terminal."""

import re

# Controls, line and direction overrides, and halves of surrogate pairs.
_ACTIVE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str, width: int | None = None) -> str:
    cut = text if width is None or len(text) <= width else text[: width - 3] + "..."
    return printable(cut).replace("\n", "\\n").replace("\t", "\\t")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
