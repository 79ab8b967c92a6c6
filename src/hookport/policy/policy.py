"""A policy: rules in order, and one decision from all of them."""

from __future__ import annotations

import sys

from hookport import hosts
from hookport.codecs.payload import from_command_input
from hookport.errors import HookportError
from hookport.policy.call import Call, LateAnswer, RuleOutcome
from hookport.policy.decide import decide, log, select, with_the_rest
from hookport.policy.failure import check_failure_mode, failure
from hookport.policy.function import FunctionRule
from hookport.policy.rule import Rule, known_spec, watch_patterns
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.fold import fold_in
from hookport.protocol.host import DEFAULT_DIALECT, Dialect
from hookport.protocol.table import event_from, name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Awaitable, Callable, Mapping, Sequence
    from os import PathLike
    from typing import Any, Literal, Protocol, TypeAlias, TypeVar

    from hookport.codecs.answers import Answer
    from hookport.policy.memory import SessionMemory
    from hookport.watching import Watch

    FailureMode: TypeAlias = Literal["block", "continue"]
    Payload: TypeAlias = Event | dict[str, Any] | bytes | str
    OnLate: TypeAlias = Callable[[LateAnswer], object]
    EventT = TypeVar("EventT", bound=Event)
    EventT_co = TypeVar("EventT_co", bound=Event, covariant=True)
    AnswerT = TypeVar("AnswerT", bound=Answer | Awaitable[Answer])

    class Registers(Protocol[EventT_co]):
        """The decorator that `Policy.on` returns. It takes only a function of that event."""

        def __call__(
            self, function: Callable[[EventT_co], AnswerT], /
        ) -> Callable[[Any], AnswerT]: ...


class Policy:
    """Functions and scripts that answer hook events.

    Args:
        on_failure: What a function that raises or times out means on an event that gates an
            action: "block" refuses the action, and "continue" lets it go ahead.
        host: The agent whose way of running Claude Code's scripts, and of combining answers, is
            followed. Only OMP and OpenCode have their own. A policy runs in every host.
        log: Whether to keep a record of each decision, for `hookport log`.
        watch: More files on whose change a policy that stays loaded starts afresh, besides its
            modules and what it opens as it loads: paths or glob patterns, from the project's root.
    """

    def __init__(
        self,
        on_failure: FailureMode = "block",
        *,
        host: str = hosts.DEFAULT,
        log: bool = False,
        watch: Watch = (),
    ) -> None:
        check_failure_mode(on_failure)
        if not isinstance(log, bool):
            raise HookportError(f"log must be True or False, not {log!r}")
        self.on_failure = on_failure
        self.host = hosts.get(host)
        self.dialect = self.host.dialect
        self.log = log
        self._watch = watch_patterns(watch)
        # Each member is a rule, or an included policy with whether it only observes.
        self._members: list[Rule | tuple[Policy, bool]] = []
        self._included: list[Policy] = []
        self._by_event: dict[str, list[Rule]] = {}
        self._late: list[LateAnswer] = []
        self._memory = memory_for(self.dialect)

    def on(
        self,
        event: type[EventT] | str,
        matcher: str | None = None,
        when: str | None = None,
        timeout: float | None = None,
        on_failure: FailureMode | None = None,
        *,
        background: bool = False,
        rewake: bool = False,
        observe: bool = False,
    ) -> Registers[EventT]:
        """Make the decorated function a rule. It stays an ordinary function.

        It is given the event, may be async, and returns a `Decision`, or None for no opinion. It
        may also return a mod's answer or a script's JSON as a dict, or a script's `CommandRun`.

        Args:
            event: The event's class, or its name.
            matcher: Only for these tools, as in `"Edit|Write"`, or a JavaScript regular
                expression. Other events are matched on the field that their class names.
            when: Only for calls that fit this permission rule, as in `"Bash(git push *)"`.
            timeout: The seconds after which the rule counts as broken.
            on_failure: "block" or "continue", in place of the policy's choice.
            background: Do not wait for it. Its context and its message are delivered later.
            rewake: As `background`, and a deny starts a turn, in which the model gets the reason.
            observe: Log what the rule answers, and do not act on it.
        """
        spec = known_spec(event)
        options: dict[str, Any] = {
            "matcher": matcher,
            "when": when,
            "timeout": timeout,
            "on_failure": self.on_failure if on_failure is None else on_failure,
            "dialect": self.dialect,
        }
        # The options are checked now, so that a mistake is raised on the line that has it.
        _refuse_dead_end(Rule(spec, "", "", **options))

        def register(function: Any) -> Any:
            rule = FunctionRule(
                spec,
                function,
                background=background,
                rewake=rewake,
                on_failed_run=on_failure,
                **options,
            )
            self.add(rule.observed() if observe else rule)
            return function

        return register

    def wrap(
        self,
        event: type[Event] | str,
        command: str | Sequence[str | PathLike[str]],
        *,
        written_for: str | None = None,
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
        observe: bool = False,
        prestart: bool = False,
        watch: Watch = (),
    ) -> None:
        """Make an existing hook script a rule. It runs unchanged, as it does in the host.

        Args:
            event: The event's class, or its name.
            command: A shell line, or a program and its arguments as a list.
            written_for: "codex", "gemini" or "copilot", for one of that agent's own hooks. The
                script and its `matcher` then work as they do there, in whichever agent runs the
                policy, and `event` may be that agent's name for it.
            matcher: The hook's `matcher`. See `on`.
            when: The hook's `if`. See `on`.
            timeout: The seconds after which the script is ended. By default, the host's.
            on_failure: "block" refuses the event when the script fails. Otherwise the action
                goes ahead and the user is told, as in the host.
            shell: The hook's `shell`. As in a settings file, "bash" is the host's usual shell.
            plugin_root: The folder that `CLAUDE_PLUGIN_ROOT` names, for a plugin's script.
            plugin_data: The folder that `CLAUDE_PLUGIN_DATA` names.
            env: More variables for the script's environment.
            background: The hook's `async`: do not wait for it, and deliver its answer later.
            rewake: The hook's `asyncRewake`: as `background`, and exit code 2 starts a turn.
            rewake_message: Text to put before what the script said when it does so.
            observe: Log what the script answers, and do not act on it. It still runs.
            prestart: Keep the script started and waiting for its next event, wherever the policy
                stays loaded. Whatever it does before it reads stdin then happens early.
            watch: More files on whose change a prestarted script starts afresh: paths or glob
                patterns, from the project's root. A folder means all that is below it.
        """
        from hookport.policy.native_script import script_rule

        caller = sys._getframe(1)
        rule = script_rule(
            written_for,
            event,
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
            prestart=prestart,
            watch=watch,
            dialect=self.dialect,
        )
        _refuse_dead_end(rule)
        for each in rule.with_repeats():
            self.add(each.observed() if observe else each)

    def add(self, rule: Rule) -> None:
        """Append a `rule` that is already built, such as one from another policy's `rules()`."""
        self._members.append(rule)
        self._by_event.setdefault(rule.spec.name, []).append(rule)

    def include(self, policy: Policy, *, observe: bool = False) -> None:
        """Run another policy's rules at this place in the order, those it gains later included.

        Args:
            policy: The other policy, such as one from `hookport.guards`.
            observe: Log what its rules answer, and do not act on it.
        """
        if not isinstance(policy, Policy):
            raise HookportError(f"include takes a Policy, not {type(policy).__name__}")
        if policy._reaches(self):
            raise HookportError("a policy cannot include itself")
        self._members.append((policy, observe))
        self._included.append(policy)

    def _reaches(self, other: Policy) -> bool:
        return self is other or any(policy._reaches(other) for policy in self._included)

    def rules(self, event_name: str | None = None) -> Sequence[Rule]:
        """The rules in order: all of them, or those for the event called `event_name`."""
        if event_name and not self._included:
            return self._by_event.get(event_name, ())
        rules: list[Rule] = []
        for member in self._members:
            if isinstance(member, tuple):
                policy, observe = member
                included = policy.rules(event_name)
                rules += [rule.observed() for rule in included] if observe else included
            elif event_name in (None, member.spec.name):
                rules.append(member)
        return rules

    def notices(self) -> list[Decision]:
        """Problems that belong to no rule, such as a broken file. Each is returned once."""
        notices = []
        for policy in self._included:
            notices += policy.notices()
        return notices

    @property
    def watched(self) -> list[str]:
        """What was given as `watch=` to this policy, and to those that it includes."""
        return [*self._watch, *(each for policy in self._included for each in policy.watched)]

    @property
    def logs(self) -> bool:
        """Whether this policy, or one that it includes, asks for a log."""
        for policy in self._included:
            if policy.logs:
                return True
        return self.log

    def decide(self, event: Payload, *, on_late: OnLate | None = None) -> Decision:
        """Run the rules that apply and combine their answers. A broken rule is a decision too.

        Args:
            event: The event, or its payload as a dict or as JSON.
            on_late: Is given the answers of background scripts, in another thread. Without it,
                they wait for `late_answers`.
        """
        return self._decide(event, self._call(on_late))

    async def decide_async(self, event: Payload, *, on_late: OnLate | None = None) -> Decision:
        """`decide` without blocking the event loop, on which async rules then run."""
        import asyncio

        from hookport.policy.awaiting import off_the_loop

        call = self._call(on_late, asyncio.get_running_loop())
        return await off_the_loop(lambda: self._decide(event, call), call)

    def explain(self, event: Payload) -> list[RuleOutcome]:
        """Run the rules as `decide` does, and give each rule's part. Nothing is logged.

        Args:
            event: The event, or its payload as a dict or as JSON.

        Returns:
            One outcome for each rule of the policy, in order: whether it matched and why not,
            its answer, its time and what it printed.
        """
        shown = _as_event(event)
        call = Call(self.host, "python", self._late.append, self.dialect, explains=True)
        _, outcomes = decide(select(self.rules(name_of(shown)), shown), shown, call)
        return with_the_rest(self.rules(), shown, outcomes)

    def late_answers(self) -> list[LateAnswer]:
        """Take the background answers that have arrived for calls with no `on_late`."""
        taken = self._late[:]
        del self._late[: len(taken)]
        return taken

    def _call(self, on_late: OnLate | None, loop: AbstractEventLoop | None = None) -> Call:
        on_late = on_late or self._late.append
        return Call(self.host, "python", on_late, self.dialect, self._memory, self.logs, loop=loop)

    def _decide(self, payload: Payload, call: Call) -> Decision:
        try:
            event = _as_event(payload)
        except HookportError as error:
            return failure(self.on_failure == "block", str(error))
        decision, outcomes = decide(select(self.rules(name_of(event)), event), event, call)
        if notices := self.notices():
            decision = fold_in(self.dialect, event, [decision, *notices])
        log(call, [event], decision, outcomes)
        return decision


def memory_for(dialect: Dialect) -> SessionMemory | None:
    """What the dialect keeps between a session's events. Claude Code's keeps nothing."""
    if dialect is DEFAULT_DIALECT:
        return None
    from hookport.policy.memory import SessionMemory

    return SessionMemory(dialect)


def _as_event(event: Payload) -> Event:
    if isinstance(event, Event):
        return event
    return event_from(event) if isinstance(event, dict) else from_command_input(event)


def _refuse_dead_end(rule: Rule) -> None:
    if why := rule.dead_end():
        raise HookportError(why)
