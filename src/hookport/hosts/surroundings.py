"""Give a rule that runs in this process the surroundings of a command hook."""

from __future__ import annotations

import os
from contextlib import suppress

from hookport.protocol.events import Event


def enter(event: Event) -> None:
    """A command hook starts in the event's folder, and is told the session."""
    with suppress(TypeError, ValueError, KeyError):
        if os.environ.get("CLAUDE_CODE_SESSION_ID") != event.raw["session_id"]:
            os.environ["CLAUDE_CODE_SESSION_ID"] = event.raw["session_id"]
    with suppress(OSError, TypeError, ValueError, KeyError):
        os.chdir(event.raw["cwd"])
