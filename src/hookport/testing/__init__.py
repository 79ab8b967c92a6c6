"""For your own tests: events, fixtures, and real hosts that run offline."""

from hookport.testing.both_ways import assert_same_both_ways
from hookport.testing.factory import make_event
from hookport.testing.hosts import ClaudeCode, Omp, OpenCode
from hookport.testing.model import ScriptedModel
from hookport.tools.fixtures import load_fixture, load_fixtures

__all__ = [
    "ClaudeCode",
    "Omp",
    "OpenCode",
    "ScriptedModel",
    "assert_same_both_ways",
    "load_fixture",
    "load_fixtures",
    "make_event",
]
