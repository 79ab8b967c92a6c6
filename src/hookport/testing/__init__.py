"""For your own tests: events, fixtures, and real hosts that run offline."""

from typing import TYPE_CHECKING

from hookport import hosts
from hookport.testing.both_ways import assert_same_both_ways
from hookport.testing.factory import make_event
from hookport.testing.model import ScriptedModel
from hookport.tools.fixtures import load_fixture, load_fixtures

if TYPE_CHECKING:
    from hookport.hosts.claude.driver import ClaudeCode
    from hookport.hosts.codex.driver import Codex
    from hookport.hosts.copilot.driver import Copilot
    from hookport.hosts.gemini.driver import Gemini
    from hookport.hosts.omp.driver import Omp
    from hookport.hosts.opencode.driver import OpenCode
else:

    def __getattr__(name):
        """Find a driver by the name of its class, so that a new host's is exported by itself."""
        for host in hosts.names() if name[:1].isupper() else ():
            driver = hosts.get(host).driver
            if driver and driver.__name__ == name:
                return driver
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "ClaudeCode",
    "Codex",
    "Copilot",
    "Gemini",
    "Omp",
    "OpenCode",
    "ScriptedModel",
    "assert_same_both_ways",
    "load_fixture",
    "load_fixtures",
    "make_event",
]
