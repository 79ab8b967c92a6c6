"""A Python function as a rule."""

from __future__ import annotations

import json

from hookport.errors import HookportError
from hookport.lazy import LazyModule
from hookport.policy.failure import crash, failure
from hookport.policy.rule import Rule
from hookport.protocol.decision import JSON_NULL, Decision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from hookport.codecs import classic_reader
    from hookport.policy import awaiting, threads
    from hookport.policy.call import Call
    from hookport.protocol.events import Event
    from hookport.protocol.table import EventSpec
else:
    classic_reader = LazyModule("hookport.codecs.classic_reader")
    awaiting = LazyModule("hookport.policy.awaiting")
    threads = LazyModule("hookport.policy.threads")

_COROUTINE_FLAG = 0x80
_JSON_FIELDS = frozenset(
    ("updated_input", "updated_permissions", "updated_output", "updated_mcp_output", "content")
)


class FunctionRule(Rule):
    def __init__(self, spec: EventSpec, function: Callable[[Any], object], **options: Any) -> None:
        if not callable(function):
            raise HookportError(f"a rule must be callable, not {type(function).__name__}")
        inner = getattr(function, "__wrapped__", None) or getattr(function, "func", function)
        code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
        self.function = function
        self.file = code.co_filename if code else "<unknown>"
        place = f"{self.file}:{code.co_firstlineno}" if code else self.file
        super().__init__(spec, getattr(inner, "__name__", type(inner).__name__), place, **options)
        self.waits = bool(self.timeout or (code and code.co_flags & _COROUTINE_FLAG))

    def answer(self, event: Event, call: Call) -> Decision | None:
        if self.timeout is None:
            return self._run(event, call)
        task = threads.Task(lambda: self._run(event, call))
        if task.wait(self.timeout):
            return task.result()
        call.abandoned_a_rule = True
        return self.timed_out(self.timeout)

    def timed_out(self, seconds: float) -> Decision:
        return self._failed(f"gave no answer in {seconds:g} s (TimeoutError)")

    def _failed(self, cause: str) -> Decision:
        return failure(self.blocks_on_failure, f"rule {self.name} at {self.place} {cause}")

    def _run(self, event: Event, call: Call) -> Decision | None:
        try:
            result = self.function(event)
            if result is None:
                return None
            if type(result) is not Decision and hasattr(result, "__await__"):
                result = awaiting.result_of(result, call, self.timeout)
            return self._checked(event, result)
        except BaseException as error:  # sys.exit(0) in a rule must not read as "no objection"
            return crash(self.blocks_on_failure, f"rule {self.name}", error, self.file)

    def _checked(self, event: Event, result: object) -> Decision | None:
        if isinstance(result, dict):
            if result.get("allow") is False and len(result) == 1:
                return self._failed('returned {"allow": False} (TypeError); refuse with "deny"')
            result = classic_reader.from_classic(event, result)
            if result.problems:
                broken = self._failed(f"returned a bad dict (TypeError): {result.problems[0]}")
                return broken if result.may_proceed else broken.replace(**vars(result))
        if result is None:
            return None
        if not isinstance(result, Decision):
            kind = type(result).__name__
            return self._failed(f"returned {kind} (TypeError), not a Decision, a dict or None")
        if not _JSON_FIELDS.isdisjoint(result.__dict__):
            for name in _JSON_FIELDS.intersection(result.__dict__):
                if problem := _json_problem(result.__dict__[name]):
                    return self._failed(f"set {name} to what is not JSON ({problem})")
        if result.verdict == "allow" and self.condition and not self.condition.covers(event):
            return result.replace(verdict=None, reason=None)
        return result


def _json_problem(value: object) -> str | None:
    try:
        if value is not JSON_NULL:
            json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        return f"{type(error).__name__}: {error}"
    return None
