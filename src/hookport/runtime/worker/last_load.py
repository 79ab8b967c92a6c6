"""A record of the events that a policy guarded when it last loaded on this machine.

A bridge knows the events as of `hookport install`. When a session starts with a broken policy,
this record adds those of the rules that were written since.
"""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from hookport.protocol.table import TABLE
from hookport.session.files import state_folder


def recorded_events(reference: str) -> set[str]:
    """The events to deny while the policy does not load. There are none if it never has."""
    try:
        names = _file_for(reference).read_text(errors="replace").split()
    except OSError:
        return set()
    return {name for name in names if name in TABLE and TABLE[name].gates}


def record_events(reference: str, events: Iterable[str]) -> None:
    """Replace the record. A failure to write it must not fail the event, so it goes to stderr."""
    names = set(events)
    if names == recorded_events(reference):
        return
    file = _file_for(reference)
    draft = file.with_suffix(f".{os.getpid()}")
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.write_text("".join(f"{name}\n" for name in sorted(names)))
        draft.replace(file)
    except OSError as error:
        print(f"hookport: the policy's events were not recorded: {error}", file=sys.stderr)


def _file_for(reference: str) -> Path:
    name = hashlib.sha256(os.fsencode(reference)).hexdigest()
    return Path(state_folder()).with_name("policies") / name
