"""The lock that lets one command at a time change a user's hook files."""

from __future__ import annotations

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hookport.errors import HookportError

WAIT_SECONDS = 120.0

_held: set[tuple[int, str]] = set()  # the thread and the folder, for each lock of this process


@contextmanager
def locked(project: Path | None = None) -> Iterator[None]:
    """Keep other hookport commands from editing while this one reads, plans and writes.

    The home folder's lock covers all of a user's commands, and the project's covers people who
    share a checkout. Folders are locked, not files, so nothing is left behind. It may be nested.
    """
    with ExitStack() as locks:
        for folder in (Path.home(), project):
            if folder is not None:
                locks.enter_context(_folder_locked(os.path.realpath(folder)))
        yield


@contextmanager
def _folder_locked(folder: str) -> Iterator[None]:
    key = (threading.get_ident(), folder)
    with ExitStack() as cleanup:
        if key not in _held:
            try:
                descriptor = os.open(folder, os.O_RDONLY)
                cleanup.callback(os.close, descriptor)
                _wait_for_lock(descriptor, folder)
            except OSError:
                # The folder is absent, or on a network mount without locks. `Edits.apply` still
                # refuses to write over a file that changed since it was read.
                pass
            else:
                # Closing alone would leave the lock to a process that a policy forked.
                cleanup.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
                _held.add(key)
                cleanup.callback(_held.remove, key)
        yield


def _wait_for_lock(descriptor: int, folder: str) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.02)
    raise HookportError(
        f"another command has kept {folder} locked for {WAIT_SECONDS:g} s; "
        "nothing was written, so try again when it has ended"
    )
