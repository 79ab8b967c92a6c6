"""A Python function as a rule."""

from __future__ import annotations

import json
import os

from hookport.codecs.command import CommandRun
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
        import threading

        from hookport.policy.threads import Task

        answers: list[Decision | None] = []
        ended = threading.Event()

        def run() -> None:
            answers.append(self._run(event, call))
            ended.set()

        call.on_cancel.append(ended.set)
        Task(run)
        ended.wait(0 if call.cancelled else self.timeout)
        if answers:
            return answers[0]
        call.abandoned_a_rule = True
        if call.cancelled:
            return self._failed("was cancelled")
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
        if not isinstance(result, Decision):
            result = self._read(event, result)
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

    def _read(self, event: Event, result: object) -> Decision:
        """An answer in another form. If it is a broken one, a refusal in it still stands."""
        from hookport.codecs.answers import FORMS, read_command_output, read_dict

        if isinstance(result, dict):
            decision, fault = read_dict(event, result), "returned a bad dict (TypeError)"
        elif isinstance(result, CommandRun):
            decision, fault = read_command_output(event, result), "returned a run that failed"
        else:
            return self._failed(f"returned {type(result).__name__} (TypeError), not {FORMS}")
        if not decision.problems:
            return decision
        broken = self._failed(f"{fault}: {decision.problems[0]}")
        return broken if decision.may_proceed else broken.replace(**vars(decision))


def _json_problem(value: object) -> str | None:
    try:
        if value is not JSON_NULL:
            json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        return f"{type(error).__name__}: {error}"
    return None
