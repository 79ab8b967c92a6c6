"""A Python function as a rule."""

from __future__ import annotations

import json
import os

from hookport.errors import HookportError
from hookport.policy.failure import crash, failure
from hookport.policy.rule import Rule
from hookport.protocol.decision import JSON_NULL, Decision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from hookport.policy.call import Call
    from hookport.protocol.events import Event
    from hookport.protocol.table import EventSpec

_COROUTINE_FLAG = 0x80  # This is `inspect.CO_COROUTINE`, without the cost of importing `inspect`.
_JSON_FIELDS = frozenset(
    (
        "updated_input",
        "changed_arguments",
        "updated_permissions",
        "updated_output",
        "updated_mcp_output",
        "content",
    )
)


class FunctionRule(Rule):
    """Calls `function` with the event. Whatever goes wrong in it becomes a decision."""

    def __init__(self, spec: EventSpec, function: Callable[[Any], object], **options: Any) -> None:
        if not callable(function):
            raise HookportError(f"a rule must be callable, not {type(function).__name__}")
        # Messages name the user's own code, which a decorator, a partial or an object may hold.
        inner = getattr(function, "__wrapped__", None) or getattr(function, "func", function)
        code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
        self.function = function
        self.file = code.co_filename if code else "<unknown>"
        place = f"{self.file}:{code.co_firstlineno}" if code else self.file
        super().__init__(spec, getattr(inner, "__name__", type(inner).__name__), place, **options)
        is_async = code is not None and bool(code.co_flags & _COROUTINE_FLAG)
        self.waits = is_async or self.timeout is not None
        if self.condition:
            # The host's path patterns follow the model's `cd`, which must not free it of a guard.
            self.condition.also_from_project = True

    def answer(self, event: Event, call: Call) -> Decision | None:
        """A function cannot be stopped, so one that outlasts its timeout is left running."""
        if self.timeout is None:
            return self._run(event, call)
        from hookport.policy.threads import Task

        task = Task(lambda: self._run(event, call))
        if task.wait(self.timeout):
            decision: Decision | None = task.result()
            return decision
        call.abandoned_a_rule = True
        return self._failed(f"gave no answer in {self.timeout:g} s (TimeoutError)")

    def _failed(self, cause: str) -> Decision:
        return failure(self.blocks_on_failure, f"rule {self.name} at {self.place} {cause}")

    def _run(self, event: Event, call: Call) -> Decision | None:
        process = os.getpid()
        try:
            result = self.function(event)
            if type(result) is not Decision and hasattr(result, "__await__"):
                from hookport.policy.awaiting import result_of

                result = result_of(result, event, call, self.timeout)
            return self._checked(event, result)
        except BaseException as error:  # A `sys.exit(0)` must not read as "no objection".
            return crash(self.blocks_on_failure, f"rule {self.name}", error, self.file)
        finally:
            if os.getpid() != process:
                os._exit(0)  # The rule forked, and only its parent may answer.

    def _checked(self, event: Event, result: object) -> Decision | None:
        if result is None:
            return None
        if isinstance(result, dict):
            if result.get("allow") is False and len(result) == 1:
                return self._failed('returned {"allow": False} (TypeError); refuse with "deny"')
            from hookport.codecs.mod import from_classic

            result = from_classic(event, result)
            if result.problems:
                broken = self._failed(f"returned a bad dict (TypeError): {result.problems[0]}")
                return broken if result.may_proceed else broken.replace(**vars(result))
        if not isinstance(result, Decision):
            kind = type(result).__name__
            return self._failed(f"returned {kind} (TypeError), not a Decision, a dict or None")
        for name in _JSON_FIELDS.intersection(vars(result)):
            if problem := _json_problem(vars(result)[name]):
                broken = self._failed(f"set {name} to what is not JSON ({problem})")
                # A deny stands even if the rule may fail without blocking.
                if result.verdict == "deny":
                    return broken.replace(verdict="deny", reason=result.reason)
                return broken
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
