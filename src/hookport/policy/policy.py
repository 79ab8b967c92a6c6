"""A policy: rules in order, and one decision from all of them."""

from __future__ import annotations

import sys

from hookport.codecs.payload import from_command_input
from hookport.errors import HookportError
from hookport.lazy import LazyModule
from hookport.policy.call import Call, LateAnswer
from hookport.policy.dispatch import run, select
from hookport.policy.failure import failure
from hookport.policy.function import FunctionRule
from hookport.policy.rule import Rule, check_failure_mode, known_spec
from hookport.protocol.decision import Decision
from hookport.protocol.dialects import CLAUDE, dialect_of
from hookport.protocol.events import Event
from hookport.protocol.fold import fold_in
from hookport.protocol.table import TABLE, UNKNOWN, event_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Mapping, Sequence
    from os import PathLike
    from typing import Any, Literal, TypeAlias, TypeVar

    from hookport.policy import awaiting, memory, script

    Answer: TypeAlias = Decision | dict[str, Any] | None
    FailureMode: TypeAlias = Literal["block", "continue"]
    Payload: TypeAlias = Event | dict[str, Any] | bytes | str
    OnLate: TypeAlias = Callable[[LateAnswer], object]
    RuleFunction = TypeVar("RuleFunction", bound=Callable[[Any], Answer | Awaitable[Answer]])
else:
    awaiting = LazyModule("hookport.policy.awaiting")
    memory = LazyModule("hookport.policy.memory")
    script = LazyModule("hookport.policy.script")


def _refuse_dead_end(rule: Rule) -> None:
    if why := rule.dead_end():
        raise HookportError(why)


class Policy:
    """Functions and scripts that answer hook events.

    `on_failure="continue"` lets an action go ahead when a function rule breaks. `host` picks the
    dialect in which scripts are run and answers are folded.
    """

    def __init__(self, on_failure: FailureMode = "block", *, host: str = "claude") -> None:
        check_failure_mode(on_failure)
        self.on_failure = on_failure
        self.dialect = dialect_of(host)
        self._members: list[Rule | Policy] = []
        self._included: list[Policy] = []
        self._by_event: dict[str, list[Rule]] = {}
        self._late: list[LateAnswer] = []
        self._memory = None if self.dialect is CLAUDE else memory.SessionMemory(self.dialect)

    def on(
        self,
        event: type[Event] | str,
        matcher: str | None = None,
        when: str | None = None,
        timeout: float | None = None,
        on_failure: FailureMode | None = None,
    ) -> Callable[[RuleFunction], RuleFunction]:
        """Register the decorated function, which stays an ordinary callable."""
        mode = self.on_failure if on_failure is None else on_failure
        options: dict[str, Any] = {"matcher": matcher, "when": when, "timeout": timeout}
        options |= {"on_failure": mode, "dialect": self.dialect}
        spec = known_spec(event)
        # Checked now, so that a mistake is raised on the line that has it.
        _refuse_dead_end(Rule(spec, "", "", **options))

        def register(function: RuleFunction) -> RuleFunction:
            self.add(FunctionRule(spec, function, **options))
            return function

        return register

    def wrap(
        self,
        event: type[Event] | str,
        command: str | Sequence[str | PathLike[str]],
        *,
        matcher: str | None = None,
        when: str | None = None,
        timeout: float | None = None,
        on_failure: FailureMode | None = None,
        shell: Literal["bash", "powershell"] | None = None,
        plugin_root: str | PathLike[str] | None = None,
        plugin_data: str | PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        background: bool = False,
        rewake: bool = False,
        rewake_message: str | None = None,
    ) -> None:
        """Run an existing script, unchanged: a shell line, or a list of arguments."""
        caller = sys._getframe(1)
        rule = script.ScriptRule(
            known_spec(event),
            command,
            f"{caller.f_code.co_filename}:{caller.f_lineno}",
            matcher=matcher,
            when=when,
            timeout=timeout,
            on_failure=on_failure,
            shell=shell,
            plugin_root=plugin_root,
            plugin_data=plugin_data,
            env=env,
            background=background,
            rewake=rewake,
            rewake_message=rewake_message,
            dialect=self.dialect,
        )
        _refuse_dead_end(rule)
        self.add(rule)

    def add(self, rule: Rule) -> None:
        self._members.append(rule)
        self._by_event.setdefault(rule.spec.name, []).append(rule)

    def include(self, policy: Policy) -> None:
        """Run another policy's rules here, those it gains later included."""
        if not isinstance(policy, Policy):
            raise HookportError(f"include takes a Policy, not {type(policy).__name__}")
        if policy._reaches(self):
            raise HookportError("a policy cannot include itself")
        self._members.append(policy)
        self._included.append(policy)

    def _reaches(self, other: Policy) -> bool:
        return self is other or any(policy._reaches(other) for policy in self._included)

    def rules(self, event_name: str | None = None) -> Sequence[Rule]:
        """The rules in order: all of them, or those for one event."""
        if event_name and not self._included:
            return self._by_event.get(event_name, ())
        rules: list[Rule] = []
        for member in self._members:
            if isinstance(member, Policy):
                rules += member.rules(event_name)
            elif event_name in (None, member.spec.name):
                rules.append(member)
        return rules

    def notices(self) -> list[Decision]:
        """Problems that belong to no rule, such as a broken file. Each is returned once."""
        return [notice for policy in self._included for notice in policy.notices()]

    def decide(self, event: Payload, *, on_late: OnLate | None = None) -> Decision:
        """Run the rules that apply and fold their answers. A broken rule is a decision too.

        `on_late` is called, in another thread, with the answers of background scripts.
        """
        return self.decide_call(event, Call(on_late or self._late.append))

    async def decide_async(self, event: Payload, *, on_late: OnLate | None = None) -> Decision:
        """`decide` without blocking the loop. Async rules run on it."""
        call = Call(on_late or self._late.append)
        return await awaiting.off_the_loop(lambda: self.decide_call(event, call), call)

    def late_answers(self) -> list[LateAnswer]:
        """Take the background answers that have arrived for calls with no `on_late`."""
        taken = self._late[:]
        del self._late[: len(taken)]
        return taken

    def decide_call(self, event: Payload, call: Call, rules: list[Rule] | None = None) -> Decision:
        """`decide` for a way in, which keeps the call to cancel it and may select the rules."""
        if not isinstance(event, Event):
            try:
                event = event_from(event) if isinstance(event, dict) else from_command_input(event)
            except (HookportError, TypeError) as error:
                return failure(self.on_failure == "block", str(error))
        name = event.raw.get("hook_event_name") or type(event).__name__
        call.memory = self._memory
        decisions = run(select(self.rules(name), event) if rules is None else rules, event, call)
        if self._included or type(self) is not Policy:
            decisions += self.notices()
        decision = fold_in(self.dialect, TABLE.get(name, UNKNOWN), decisions)
        return decision if self._memory is None else self._memory.apply(event, decision)
