"""Which calls a bridge need not ask about. Any doubt means that it asks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hookport.codecs.worker_messages import Request
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.protocol.events import Event
from hookport.protocol.table import spec_of

# Arguments that may be anything: a shell command is among them, but not one that can be read.
_UNKNOWN_ARGUMENTS = {"command": None}


def has_fixed_rules(policy: Policy) -> bool:
    """Whether its rules change only by a reload. Those of a subclass may follow other files."""
    return type(policy) is Policy and all(map(has_fixed_rules, policy._included))


def never_matches(rules: Iterable[Rule], request: Request, events: Sequence[Event]) -> bool:
    """Whether none of an event's rules can match the request's tool, whatever the arguments."""
    event = events[0]
    if not spec_of(event).has_tool:
        return not list(rules)
    tool = request.input.get("tool_name" if request.event != "PreToolUse" else "tool")
    if len(events) > 1 or not tool or event.raw.get("tool_name") != tool:
        return False  # The tool was translated, perhaps according to its arguments.
    any_call = type(event)({**event.raw, "tool_input": _UNKNOWN_ARGUMENTS})
    return all(rule.why_not(any_call) for rule in rules)
