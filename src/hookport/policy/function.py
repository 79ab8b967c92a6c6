"""A Python function as a rule."""

from __future__ import annotations

import json
import os

from hookport.codecs.command import CommandRun, read
from hookport.errors import HookportError
from hookport.policy.call import Call, LateAnswer
from hookport.policy.failure import crash, failure, failure_blocks
from hookport.policy.rule import Rule
from hookport.protocol.decision import JSON_NULL, Decision
from hookport.protocol.fit import NO_REASON

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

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
    """Calls `function` with the event. Whatever goes wrong in it becomes a decision.

    `on_failed_run` is the `on_failure` for a `CommandRun` that it returns, as `Policy.wrap` takes
    it. `Policy.on` explains the other options.
    """

    def __init__(
        self,
        spec: EventSpec,
        function: Callable[[Any], object],
        *,
        background: bool = False,
        rewake: bool = False,
        on_failed_run: str | None = None,
        **options: Any,
    ) -> None:
        if not callable(function):
            raise HookportError(f"a rule must be callable, not {type(function).__name__}")
        # Messages name the user's own code, which a decorator, a partial or an object may hold.
        inner = getattr(function, "__wrapped__", None) or getattr(function, "func", function)
        code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
        self.function = function
        self.file = code.co_filename if code else "<unknown>"
        place = f"{self.file}:{code.co_firstlineno}" if code else self.file
        super().__init__(spec, getattr(inner, "__name__", type(inner).__name__), place, **options)
        self.background = background or rewake
        self.rewake = rewake
        self._on_failed_run = on_failed_run
        if self.background:
            self.timeout = self.timeout or spec.timeout  # No host waits for it, and so ends it.
        is_async = code is not None and bool(code.co_flags & _COROUTINE_FLAG)
        self.waits = is_async or self.timeout is not None
        if self.condition:
            # The host's path patterns follow the model's `cd`, which must not free it of a guard.
            self.condition.also_from_project = True

    def answer(self, event: Event, call: Call) -> Decision | None:
        """Run the function to its end, or start it in the background."""
        if self.timeout is None:
            return self._run(event, call, _Running(call))
        if not self.background:
            return self._run_in_time(event, call)
        from hookport.policy.threads import Task

        call.background.append(Task(lambda: self._answer_late(event, call)))
        return None

    def _answer_late(self, event: Event, call: Call) -> None:
        from hookport.policy.recording import deliver_late
        from hookport.scripts.run import late_part

        # It outlasts the call that started it, so it is not cancelled with that one.
        own_call = Call(call.host, call.via, call.on_late, loop=call.loop)
        answer = self._run_in_time(event, own_call)
        call.abandoned_a_rule |= own_call.abandoned_a_rule
        if answer is None:
            return
        wakes = self.rewake and answer.verdict == "deny"
        wake_text = (answer.reason or NO_REASON) if wakes else None
        decision = late_part(answer.replace(problems=()), wake_text)
        decision = self._with_problems_told(decision)
        decision = decision.replace(problems=[*answer.problems, *decision.problems])
        if call.memory and not wakes:
            context = call.memory.not_yet_given(event, list(decision.context))
            decision = decision.replace(context=context)
        if vars(decision):
            deliver_late(LateAnswer(event, decision, wakes), call)

    def _run_in_time(self, event: Event, call: Call) -> Decision | None:
        """A function cannot be stopped, so one that is late is left running. Its programs end."""
        import threading

        from hookport.policy.threads import Task

        answers: list[Decision | None] = []
        ended = threading.Event()
        running = _Running(call)

        def run() -> None:
            answers.append(self._run(event, call, running))
            ended.set()

        call.on_cancel.append(ended.set)
        Task(run)
        ended.wait(0 if call.cancelled else self.timeout)
        if answers:
            return answers[0]
        running.is_over = call.abandoned_a_rule = True
        if call.cancelled:
            return self._failed("was cancelled")
        return self._failed(f"gave no answer in {self.timeout:g} s (TimeoutError)")

    def _label(self) -> str:
        return f"rule {super()._label()}"

    def _failed(self, cause: str) -> Decision:
        return failure(self.blocks_on_failure, f"{self._label()} {cause}")

    def _run(self, event: Event, call: Call, running: _Running) -> Decision | None:
        process = os.getpid()
        try:
            result = self.function(running.own_copy(event))
            if type(result) is not Decision and hasattr(result, "__await__"):
                from hookport.policy.awaiting import result_of

                running.is_async = True
                result = result_of(result, event, call, self.timeout)
            return self._checked(event, result)
        except BaseException as error:  # A `sys.exit(0)` must not read as "no objection".
            return crash(self.blocks_on_failure, f"rule {self.name}", error, self.file)
        finally:
            running.is_over = True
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
        from hookport.codecs.answers import FORMS, as_run, read_dict

        if isinstance(result, dict):
            decision = read_dict(event, result, self.dialect)
            fault = "returned a bad dict (TypeError)"
        elif isinstance(result, CommandRun):
            reading = read(event, as_run(result), self.dialect)
            decision, fault = reading.decision, "returned a run that the host would not accept"
            if result.exit_code not in (0, 2) and not reading.limit:
                return self._after_failed_run(decision)
        else:
            return self._failed(f"returned {type(result).__name__} (TypeError), not {FORMS}")
        if not decision.problems:
            return decision
        broken = self._failed(f"{fault}: {decision.problems[0]}")
        return broken if decision.may_proceed else broken.replace(**vars(decision))

    def _after_failed_run(self, decision: Decision) -> Decision:
        """An exit code such as 1 is how a script warns the user and lets the action go ahead."""
        decision = self._with_problems_told(decision)
        blocks = failure_blocks(self.spec, self._on_failed_run, as_in_host=True)
        if blocks and not self.background and decision.verdict != "deny":
            return decision.replace(verdict="deny", reason=decision.problems[0])
        return decision


class _Running:
    """One run of a function. It tells `Event.run` when a program must end, or may not start."""

    is_over = False
    is_async = False

    def __init__(self, call: Call) -> None:
        self._call = call

    def own_copy(self, event: Event) -> Event:
        """The event for this run. Unlike a context variable, it reaches the rule's own threads."""
        own = object.__new__(type(event))
        vars(own).update(vars(event), _check_rule=self._check)
        return own

    def _check(self) -> None:
        if self.is_over or not self._call.is_wanted():
            raise HookportError("the rule was cancelled or has ended, and so has its program")
        if self.is_async and _is_on_a_loop():
            advice = "use `await asyncio.to_thread(event.run, ...)`, or a plain function"
            raise HookportError(f"event.run would stop the event loop; {advice}")


def _is_on_a_loop() -> bool:
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _json_problem(value: object) -> str | None:
    try:
        if value is not JSON_NULL:
            json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        return f"{type(error).__name__}: {error}"
    return None
