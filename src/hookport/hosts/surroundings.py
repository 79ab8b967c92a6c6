"""Give a rule that runs in this process the surroundings of a command hook."""

from __future__ import annotations

import os
from contextlib import suppress

from hookport.protocol.events import Event


def enter(event: Event) -> None:
    """A command hook starts in the event's folder, and is told the session and the effort."""
    effort = event.raw.get("effort")
    level = effort.get("level") if isinstance(effort, dict) else None
    variables = {"CLAUDE_CODE_SESSION_ID": event.raw.get("session_id"), "CLAUDE_EFFORT": level}
    for name, value in variables.items():
        if isinstance(value, str) and value.isprintable() and os.environ.get(name) != value:
            os.environ[name] = value[:1000]
    with suppress(OSError, TypeError, ValueError, KeyError):
        os.chdir(event.raw["cwd"])
