"""The table of hooks in AGENTS.md, which tells the agent about them."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable
from pathlib import Path

from hookport.config.edits import Edits
from hookport.config.hook_file import Entry
from hookport.config.models import CommandHandler
from hookport.errors import HookportError
from hookport.tools.text import one_line

_START, _END = b"<!-- Hooks_START -->", b"<!-- Hooks_END -->"


def keep_table(file: Path, entries: Iterable[Entry], edits: Edits) -> None:
    """Only what is between the markers changes. Private commands stay out of a shared file."""
    rows = ["| Event | Matcher | Command | Scope |", "|---|---|---|---|"]
    for entry in entries:
        handler = entry.handler
        words = handler.words if isinstance(handler, CommandHandler) else [entry.raw["type"]]
        scope = entry.source.scope
        command = _cell(" ".join(words)) if scope == "project" else "(private)"
        rows.append(f"| {entry.spec.name} | {_cell(entry.matcher or '*')} | {command} | {scope} |")
    old = edits.read(file) or b""
    if old.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise HookportError(f"{file} is UTF-16; save it as UTF-8")
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    lines = ["", "These hooks run on your actions, and may refuse or change them.", "", *rows, ""]
    table = _START + newline.join(line.encode() for line in lines) + _END
    marks = [*re.finditer(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*(%s|%s)[ \t\r]*$" % (_START, _END), old)]
    marks = marks or [*re.finditer(rb"(?<!`)(%s|%s)" % (_START, _END), old)]
    if [mark[1] for mark in marks] == [_START, _END]:
        edits.write(file, old[: marks[0].start(1)] + table + old[marks[1].end(1) :])
    elif marks:
        markers = f"{_START.decode()} and then {_END.decode()}"
        raise HookportError(f"{file} must have {markers} once each, or neither")
    elif len(rows) > 2:
        gap = newline * (0 if not old else 1 if old.endswith(b"\n") else 2)
        edits.write(file, old + gap + table + newline)


def _cell(text: str) -> str:
    """A code span that nothing in the text can end, nor end the row or the table."""
    text = one_line(text, 200).replace("|", "\\|").replace("<!--", "<!\\--").replace("-->", "--\\>")
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"
