"""The workers that are running, so that a command can tell which policies open sessions have.

Each keeps a note in the user's state folder, and holds its lock for as long as it lives.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from hookport.errors import LimitError
from hookport.session.files import Lock, make_private_folder
from hookport.session.storage import state_folder


class RunningWorker(NamedTuple):
    """A worker's note.

    Attributes:
        host: The name of the agent that started it.
        session: That agent's process.
        policy: The policy that it runs, if any.
        configured: The folder whose configured hooks it runs, if any.
    """

    host: str
    session: int
    policy: str | None
    configured: str | None


@contextmanager
def announced(worker: RunningWorker) -> Iterator[None]:
    """Have `running_workers` list this process while the block runs."""
    note = Path(state_folder("workers", f"{os.getpid()}.json"))
    with suppress(OSError, LimitError):  # A state folder that cannot be written stops no guard.
        make_private_folder(str(note.parent))
        running_workers()  # This clears away the notes of workers that were killed.
        Lock(note, seconds=1).acquire()
        note.write_text(json.dumps(worker))
    try:
        yield
    finally:
        with suppress(OSError):
            note.unlink()


def running_workers() -> list[RunningWorker]:
    """Those of this user. A note that nobody holds is removed."""
    workers = []
    for note in Path(state_folder("workers")).glob("*.json"):
        try:
            with Lock(note, seconds=0):
                note.unlink()
        except LimitError:
            with suppress(OSError, ValueError):  # Its worker is just starting, or just ending.
                workers.append(RunningWorker(*json.loads(note.read_text())))
    return workers
