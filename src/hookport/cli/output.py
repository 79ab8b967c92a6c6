"""Tables and progress on a terminal, plain text in a pipe, or JSON."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from hookport.config.edits import Edits
from hookport.runtime.streams import claim_stdout
from hookport.tools.text import one_line, printable

T = TypeVar("T")
_ROWS_AT_ONCE = 200  # A long table is printed in parts, so that it is never held whole.
_PAST_TENSE = {"create": "created", "edit": "edited", "remove": "removed"}
_STYLES = {"deny": "red", "defer": "red", "halt": "red", "ask": "yellow", "allow": "green"}


class Output:
    """Takes stdout for itself, so that what a policy prints cannot mix with a report."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self._file = os.fdopen(claim_stdout(), "w", 1, "utf-8", "backslashreplace")
        self._console = Console(file=self._file)

    def line(self, text: str = "", style: str = "") -> None:
        """One line of the report, unless the report is JSON."""
        if self.as_json:
            return
        if self._file.isatty():
            self._console.print(Text(printable(text), style), soft_wrap=True)
        else:
            print(printable(text), file=self._file)

    def note(self, text: str) -> None:
        """For the person, whatever stdout is for."""
        print(printable(text), file=sys.stderr)

    def table(self, columns: Mapping[str, int], rows: Iterable[Sequence[str]]) -> None:
        """`columns` gives each heading its share of the width."""
        rows = iter(() if self.as_json else rows)
        if not self._file.isatty():
            for row in rows:
                self.line("\t".join(map(one_line, row)))
            return
        first = True
        while part := list(islice(rows, _ROWS_AT_ONCE)):
            table = Table(box=None, expand=True, show_header=first, pad_edge=False)
            for heading, share in columns.items():
                table.add_column(heading, ratio=share, overflow="fold")
            for row in part:
                table.add_row(*(Text(one_line(cell, 300), _STYLES.get(cell, "")) for cell in row))
            self._console.print(table)
            first = False

    def json(self, **fields: object) -> None:
        """One object. A field that is an iterator is written as it goes, and a callable last."""
        if not self.as_json:
            return
        write = self._file.write
        for index, (name, value) in enumerate(fields.items()):
            write("," if index else "{")
            write(f'\n"{name}": ')
            if isinstance(value, Iterator):
                write("[")
                for position, item in enumerate(value):
                    write(",\n" if position else "\n")
                    write(json.dumps(item))
                write("\n]")
            else:
                write(json.dumps(value() if callable(value) else value))
        write("\n}\n")

    def progress(self, items: Iterable[T], total: int | None = None) -> Iterator[T]:
        """The items, with a bar on the terminal unless they are few."""
        if not sys.stderr.isatty() or (total is not None and total < 10):
            yield from items
            return
        shares_screen = self._file.isatty() and not self.as_json
        console = self._console if shares_screen else Console(stderr=True)
        with Progress(console=console, transient=True, redirect_stdout=False) as progress:
            yield from progress.track(items, total, description="fixtures")

    def apply(self, edits: Edits, dry_run: bool) -> list[dict[str, str]]:
        """Make the changes, or not, and list them."""
        changes = edits.changes()
        if not dry_run:
            edits.apply()
        for path, action in changes.items():
            done = f"would {action}" if dry_run else _PAST_TENSE[action]
            self.line(f"{done} {shown(path)}")
        if not changes:
            self.line("nothing to change")
        return [{"file": str(path), "action": action} for path, action in changes.items()]


_START = os.path.join(os.getcwd(), "")


def shown(text: object) -> str:
    """A path or a place, without the folder where the command started in front."""
    return str(text).removeprefix(_START)
