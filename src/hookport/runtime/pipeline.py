"""Give a rule that runs in this process the surroundings of a command hook."""

from __future__ import annotations

import os
from contextlib import suppress

from hookport.policy.script import session_variables
from hookport.protocol.events import Event


def enter_session(event: Event) -> None:
    """A command hook starts in the event's folder, and is told the session and the effort."""
    for name, value in session_variables(event).items():
        if os.environ.get(name) != value:
            os.environ[name] = value
    with suppress(OSError, TypeError, ValueError, KeyError):
        os.chdir(event.raw["cwd"])
