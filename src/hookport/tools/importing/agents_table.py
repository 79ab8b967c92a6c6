"""The table of hooks in AGENTS.md, which tells the agent about them."""

from __future__ import annotations

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

from hookport.config.edits import Edits
from hookport.config.hook_file import Entry
from hookport.config.models import CommandHandler
from hookport.errors import HookportError
from hookport.tools.text import one_line

_START, _END = b"<!-- Hooks_START -->", b"<!-- Hooks_END -->"
_MARKER_ON_ITS_OWN_LINE = re.compile(
    rb"(?m)^(?:%s)?[ \t]*(%s|%s)[ \t\r]*$" % (codecs.BOM_UTF8, _START, _END)
)
_MARKER_OUTSIDE_CODE = re.compile(rb"(?<!`)(%s|%s)" % (_START, _END))
_HEADING = [
    "These hooks run on your actions, and may refuse or change them.",
    "",
    "| Event | Matcher | Command | Scope |",
    "|---|---|---|---|",
]


def update_table(file: Path, entries: Sequence[Entry], edits: Edits) -> None:
    """Plan to list the entries between the file's markers. No other byte of it changes."""
    old = edits.read(file) or b""
    if old.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise HookportError(f"{file} is UTF-16; save it as UTF-8")
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    lines = [line.encode() for line in (*_HEADING, *map(_line_for, entries))]
    table = newline.join([_START, *lines, _END])
    markers = [*_MARKER_ON_ITS_OWN_LINE.finditer(old)] or [*_MARKER_OUTSIDE_CODE.finditer(old)]
    if [marker[1] for marker in markers] == [_START, _END]:
        edits.write(file, old[: markers[0].start(1)] + table + old[markers[1].end(1) :])
    elif markers:
        wanted = f"{_START.decode()} and then {_END.decode()}"
        raise HookportError(f"{file} must have {wanted} once each, or neither")
    elif entries:
        if old:
            old += newline if old.endswith(b"\n") else newline + newline
        edits.write(file, old + table + newline)


def _line_for(entry: Entry) -> str:
    """The file is shared, so only the commands of shared hooks are shown in it."""
    handler, scope = entry.handler, entry.source.scope
    words = handler.words if isinstance(handler, CommandHandler) else [entry.raw["type"]]
    command = _code_span(" ".join(words)) if scope == "project" else "(private)"
    return f"| {entry.spec.name} | {_code_span(entry.matcher or '*')} | {command} | {scope} |"


def _code_span(text: str) -> str:
    """Markdown in which nothing of the text can end the span, the cell or the table."""
    text = one_line(text, 200).replace("|", "\\|")
    text = text.replace("<!--", "<!\\--").replace("-->", "--\\>")
    if "`" not in text:
        return f"`{text}`"
    fence = max(re.findall("`+", text), key=len) + "`"
    return f"{fence} {text} {fence}"
