"""The agents that hookport knows.

Each folder or module here is one agent, and its `HOST` is the record that describes it. There is
no list to keep, and a host is imported only when it is asked for.
"""

from __future__ import annotations

import os
import sys

from hookport.errors import HookportError
from hookport.protocol.fit import lost_in
from hookport.protocol.fold import fold_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from hookport.protocol.decision import Decision
    from hookport.protocol.host import Host
    from hookport.protocol.table import EventLike

DEFAULT = "claude"
"""The host that is meant where none is named. Rules see every host's events in its terms."""


def names() -> list[str]:
    """The name of every host, the default first."""
    found = set()
    for folder in __path__:
        for entry in os.listdir(folder):
            if entry.endswith(".py") or os.path.exists(os.path.join(folder, entry, "__init__.py")):
                found.add(entry.removesuffix(".py"))
    return [DEFAULT, *sorted(found - {DEFAULT, "__init__"})]


def get(name: str) -> Host:
    """The record of a host. Raises `HookportError`, listing the hosts, for an unknown name."""
    module = f"{__name__}.{name}"
    if module not in sys.modules and name != DEFAULT and name not in names():
        raise HookportError(f"host must be one of {', '.join(names())}, not {name!r}")
    __import__(module)
    host: Host = sys.modules[module].HOST
    return host


def wiring_patterns() -> list[str]:
    """The files by which any host runs hooks or switches them off, as path patterns."""
    return list(dict.fromkeys(pattern for name in names() for pattern in get(name).wiring))


def fold(event: EventLike, decisions: Iterable[Decision | None], host: str = DEFAULT) -> Decision:
    """Combine many answers into one. The strictest verdict wins, and no context is dropped.

    Args:
        event: The event that was answered, or its class or name.
        decisions: The answers, in the order of their rules. `None` is no opinion.
        host: The agent whose way of combining is followed.
    """
    return fold_in(get(host).dialect, event, decisions)


def losses(
    event: EventLike, decision: Decision, host: str = DEFAULT, via: str = "command"
) -> list[str]:
    """Name the verdict and the fields of a decision that would have no effect in a host.

    A verdict that becomes a stricter one is no loss.

    Args:
        event: The event that is answered, or its class or name.
        decision: The answer.
        host: The agent.
        via: The way in: "command", "mod" or "sdk".
    """
    return lost_in(get(host), via, event, decision)
