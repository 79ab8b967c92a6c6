"""The agents that hookport knows.

Each folder or module here but `shared` is one agent, and its `HOST` is the record that describes
it. There is no list to keep, and a host is imported only when it is asked for.
"""

from __future__ import annotations

import os
import re
import sys

from hookport.errors import HookportError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.protocol.host import Host

DEFAULT = "claude"
"""The host that is meant where none is named. Rules see every host's events in its terms."""


def names() -> list[str]:
    """The name of every host, the default first."""
    found = set()
    for folder in __path__:
        for entry in os.listdir(folder):
            if entry.endswith(".py") or os.path.exists(os.path.join(folder, entry, "__init__.py")):
                found.add(entry.removesuffix(".py"))
    return [DEFAULT, *sorted(found - {DEFAULT, "__init__", "shared"})]


def get(name: str) -> Host:
    """The record of a host. Raises `HookportError`, listing the hosts, for an unknown name."""
    module = f"{__name__}.{name}"
    is_known = name == DEFAULT or hasattr(sys.modules.get(module), "HOST")
    if not is_known and name not in names():
        raise HookportError(f"host must be one of {', '.join(names())}, not {name!r}")
    __import__(module)
    host: Host = sys.modules[module].HOST
    return host


def wiring_patterns() -> list[str]:
    """The files by which any host runs hooks or switches them off, as path patterns.

    They include the launcher, and the user's folders wherever the environment now puts them.
    """
    patterns = ["**/.hookport.sh", "**/.hookport-uv.sh", "**/.hookport.conf"]
    for host in map(get, names()):
        patterns += host.wiring
        for variable, usual in host.moved_by.items():
            ends = [one.removeprefix(usual) for one in host.wiring if one.startswith(usual)]
            patterns += [place + end for place in _places(variable) for end in ends or [""]]
    return list(dict.fromkeys(patterns))


def _places(variable: str) -> list[str]:
    """Patterns for the path in a variable. Hosts take a relative one from here or from home."""
    path = os.environ.get(variable)
    starts = (os.getcwd(), os.path.expanduser("~")) if path else ()
    places = (os.path.join(start, os.path.expanduser(path or "")) for start in starts)
    return ["/" + re.sub(r"[\\*?\[]", r"\\\g<0>", os.path.normpath(place)) for place in places]
