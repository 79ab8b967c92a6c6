"""Where session state and the log are kept, and the lock that their writers take."""

from __future__ import annotations

import fcntl
import os
import time
from contextvars import ContextVar

SANDBOX = "HOOKPORT_SANDBOX"
"""The variable that names a folder to keep both in, apart from those of real sessions."""

observing = ContextVar("observing", default=False)
"""Whether the running rule only observes, so that rules in force must not see what it writes."""


def state_folder(sandbox: str | None = None) -> str:
    """The user's folder of session state. It is outside the project, which a session may leave."""
    if sandbox := os.environ.get(SANDBOX) or sandbox:
        return os.path.join(sandbox, "sessions")
    states = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(states, "hookport", "sessions")


def log_folder(project: str) -> str:
    """The folder of a project's log."""
    return os.path.join(os.environ.get(SANDBOX) or project, ".hookport")


def lock(descriptor: int, seconds: float) -> bool:
    """Take an open file's lock, or return False after that long.

    The system lets go of it when the file is closed, so a killed process leaves none behind.
    """
    deadline = time.monotonic() + seconds
    pause = 0.0002
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                return False
            time.sleep(pause)
            pause = min(pause * 2, 0.005)
        else:
            return True


def unlock(descriptor: int) -> None:
    """Let go of the lock and close the file. A forked child's copy would otherwise keep it."""
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)


def is_file_at(descriptor: int, path: str) -> bool:
    """Whether an open file is still the one at its path, and was not moved or removed."""
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except FileNotFoundError:
        return False
