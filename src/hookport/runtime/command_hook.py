"""Be a command hook: read stdin, answer, exit."""

from __future__ import annotations

import os
import sys
import time

from hookport import hosts
from hookport.codecs.command import CommandRun
from hookport.codecs.exchange import CommandExchange
from hookport.codecs.payload import decode_object
from hookport.errors import HookportError
from hookport.policy.call import Call, LateAnswer
from hookport.policy.failure import check_failure_mode, crash, failure, failure_blocks
from hookport.policy.function import FunctionRule
from hookport.policy.loading import LoadError, load_policy
from hookport.policy.policy import Policy
from hookport.protocol.fit import loses_allow
from hookport.protocol.table import spec_of
from hookport.runtime.pipeline import Pipeline, way_out
from hookport.runtime.streams import (
    claim_stdout,
    exit_now,
    leave,
    read_stdin,
    without_silent_exit,
    write_all,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any, NoReturn

    from hookport.policy.rule import Rule
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event
else:
    import _signal as signal  # `signal` only adds enums to this, at 2% of a call.


class _HookCall(Call):
    resident = False

    def ask(self, rule: Rule, event: Event) -> Decision | None:
        if not rule.observe:
            return rule.answer(event, self)
        from hookport.runtime.observing import answer_apart

        return answer_apart(rule, event, self)


class CommandHook:
    """One run of a command hook. The arguments are the options of `hookport run`.

    Args:
        policy: The policy's file, as the entry names it.
        host: The agent that runs the entry.
        event: The event that the entry is for, so that unreadable input is answered rightly.
        on_failure: What it means when the policy cannot be asked at all.
        seconds: The time within which the hook must answer, since the host would then go ahead.
        scope: Where the entry was installed, for the advice on how to remove it.
        delivery: Which rules the entry is for. See `delivery_of`.
        installed: The `entry_key` of every rule that the policy had when it was installed.
    """

    advice = "To switch the guard off, remove its hook from the settings, or `hookport uninstall`."

    def __init__(
        self,
        policy: str = "",
        *,
        host: str = hosts.DEFAULT,
        event: str = "",
        on_failure: str = "block",
        seconds: str = "",
        scope: str | None = None,
        delivery: str = "",
        installed: str | None = None,
    ) -> None:
        check_failure_mode(on_failure)
        self.reference = policy
        self.host = hosts.get(host)
        self.event_name = event
        self.on_failure = on_failure
        self.deadline = time.monotonic() + _as_seconds(seconds) if seconds else None
        self.delivery = delivery
        self.installed = installed
        if scope:
            self.advice = way_out(scope, host)
        self._pipeline = Pipeline(self.advice)
        self._stdout = claim_stdout()

    def serve(self, load: Callable[[Event], Policy]) -> NoReturn:
        """Answer the event on stdin with the policy that `load` returns for it, and exit."""
        exchange = self._read()
        late: list[LateAnswer] = []
        call = _HookCall(late.append)
        if self.deadline:
            self._refuse_at_deadline(exchange, self.deadline)
        try:
            if exchange.is_answered_elsewhere(self.reference):
                sys.exit(self._write(CommandRun()))
            for name in exchange.hidden_variables:
                os.environ.pop(name, None)
            policy = without_silent_exit(lambda: load(exchange.events[0]))
            selected = self._select(exchange, policy)
        except Exception as error:  # A traceback exits with 1, on which a host goes ahead.
            broken = error if isinstance(error, LoadError) else LoadError(self.reference, error)
            leave(self._fail(exchange, broken.decision(self._blocks(exchange))), call)

        def answer() -> CommandRun:
            return without_silent_exit(lambda: self._answer(exchange, policy, selected, call, late))

        if self._needs_supervisor([rule for rules in selected for rule in rules]):
            from hookport.runtime.supervisor import Supervisor

            supervisor = Supervisor(exchange.events, selected, call, self.deadline)
            supervisor.serve(answer, self._write)
        leave(self._write(answer()), call)

    def open(self, payload: dict[str, Any] | None) -> CommandExchange:
        """The exchange for a payload, or for one that could not be read."""
        sender = self.host.sender(payload) if payload else None
        host = hosts.get(sender) if sender else self.host
        exchange: CommandExchange = host.exchange("command")(host, self.event_name, payload)
        return exchange

    def _read(self) -> CommandExchange:
        try:
            return self.open(decode_object(read_stdin()))
        except Exception as error:  # A fault in a codec must not let the call through either.
            cause = str(error) if isinstance(error, HookportError) else f"bad payload: {error!r}"
        if not self.event_name:
            sys.exit(self._write(CommandRun(2, "", f"hookport: {cause}\n{self.advice}\n")))
        exchange = self.open(None)
        sys.exit(self._fail(exchange, failure(self._blocks(exchange), cause)))

    def _select(self, exchange: CommandExchange, policy: Policy) -> list[list[Rule]]:
        """For each event, the rules that apply and that no other installed entry runs."""
        selected = self._pipeline.select(exchange, [policy])
        if self.installed is None or not exchange.has_background_entries:
            return selected
        return [
            [rule for rule in rules if delivery_of(rule) == self.delivery] for rules in selected
        ]

    def _answer(
        self,
        exchange: CommandExchange,
        policy: Policy,
        selected: list[list[Rule]],
        call: Call,
        late: list[LateAnswer],
    ) -> CommandRun:
        def more() -> Iterator[Decision]:
            if self.delivery:  # The host runs this entry in the background, so it can wait.
                call.wait_for_background()
                yield from (answer.decision for answer in late)
            if self.installed is not None:
                yield from self._outdated(exchange, policy, self.installed)
            if call.background and not exchange.has_background_entries:
                from hookport.runtime.notices import undelivered

                yield from undelivered(exchange)

        try:
            decision = self._pipeline.decide(exchange, [policy], call, selected, more)
            if self.delivery and any(answer.rewake for answer in late):
                return CommandRun(2, "", "\n".join([*decision.context, *decision.problems]))
            if decision.verdict == "allow" and loses_allow(exchange.host, exchange.spec):
                from hookport.runtime.notices import with_lost_allow

                decision = with_lost_allow(exchange, decision)
            return exchange.answer(decision)
        except Exception as error:
            # The answer that is lost may have been a refusal, whatever `on_failure` says.
            broken = crash(exchange.spec.gates and not self.delivery, "the answer", error, __file__)
            return exchange.answer(self._pipeline.report(exchange, broken))

    def _outdated(
        self, exchange: CommandExchange, policy: Policy, installed: str
    ) -> Iterator[Decision]:
        """Say so if the policy has grown past the entries that `install` wrote for it."""
        again = "run `hookport install` again"
        spec = exchange.spec
        keys = installed.split(",")
        if self.delivery and spec.name in keys:
            return  # The entry that the host waits for reports it.
        if self.on_failure == "continue" and spec.gates:
            from hookport.runtime.wiring import fails_closed

            if fails_closed(policy, spec):
                problem = f"as installed, {spec.name} goes ahead if the policy does not load"
                yield failure(False, f"{problem}; {again}")
        missing = {entry_key(rule) for rule in policy.rules()}.difference(keys)
        if missing:
            rules = f"the policy's rules for {', '.join(sorted(missing))}"
            yield failure(False, f"{rules} are not installed and do not run; {again}")

    def _needs_supervisor(self, rules: Sequence[Rule]) -> bool:
        """Whether a rule that hangs, or kills this process, could make the outcome a wrong one."""
        if not rules:
            return False
        if self.deadline or any(rule.waits for rule in rules):
            return True
        if all(rule.blocks_on_failure for rule in rules):
            # An entry that blocks on failure has the host refuse the action if this process dies.
            return self.on_failure != "block"
        return len(rules) > 1 or rules[0].spec.gates

    def _refuse_at_deadline(self, exchange: CommandExchange, deadline: float) -> None:
        """Cover the time before the supervisor takes over, and a policy that it cannot fork."""

        def refuse(*_: object) -> NoReturn:
            cause = "the policy took longer than the host waits (TimeoutError)"
            exit_now(self._fail(exchange, failure(self._blocks(exchange), cause)))

        signal.signal(signal.SIGALRM, refuse)
        signal.setitimer(signal.ITIMER_REAL, max(deadline - time.monotonic(), 0.001))

    def _blocks(self, exchange: CommandExchange) -> bool:
        return failure_blocks(exchange.spec, self.on_failure) and not self.delivery

    def _fail(self, exchange: CommandExchange, decision: Decision) -> int:
        return self._write(exchange.answer(self._pipeline.report(exchange, decision)))

    def _write(self, run: CommandRun) -> int:
        """Give the host its answer, and return the exit code."""
        if self.deadline:
            signal.setitimer(signal.ITIMER_REAL, 0)
        write_all(self._stdout, run.stdout)
        os.close(self._stdout)
        write_all(2, run.stderr)
        return run.exit_code or 0


def _as_seconds(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and 0 < float(text) < 1e6):
        raise HookportError(f"--seconds must be a number above 0, not {text!r}")
    return float(text)


def delivery_of(rule: Rule) -> str:
    """How a rule's answer arrives: "" at once, "async" late, or "rewake" with a new turn.

    Each has an entry of its own, so that the host delivers the late answers.
    """
    if rule.rewake:
        return "rewake"
    return "async" if rule.background else ""


def entry_key(rule: Rule) -> str:
    """Names the entry that a rule needs: its event, its delivery and any files that it watches."""
    watched = rule.matcher if rule.spec.on == "file_path" else None
    parts = [part for part in (rule.spec.name, delivery_of(rule), watched) if part]
    return ":".join(parts).replace(",", ";")


class _ScriptExchange(CommandExchange):
    def answer(self, decision: Decision) -> CommandRun:
        """Refuse by exit code too: a script that printed before `run_hook` has voided its JSON."""
        run = super().answer(decision)
        halts = decision.halt and not decision.halt_after_call and self.spec.gates
        denies = decision.verdict == "deny" and "deny" in self.spec.effects
        if (halts or denies) and run.exit_code != 2:
            reason = decision.reason or decision.halt_reason or ""
            return CommandRun(2, run.stdout, f"{reason}\n{run.stderr}")
        return run


class _ScriptHook(CommandHook):
    advice = "To switch the guard off, remove its hook from the settings."

    def open(self, payload: dict[str, Any] | None) -> CommandExchange:
        if payload and self.host.sender(payload):
            return super().open(payload)
        return _ScriptExchange(self.host, self.event_name, payload)


def run_hook(policy_or_function: Policy | Callable[[Any], object]) -> NoReturn:
    """Make the running script a command hook: read the event from stdin, answer it, and exit.

    Args:
        policy_or_function: A policy, or one function that is given whichever event arrives.
    """
    if isinstance(policy_or_function, Policy):
        policy = policy_or_function
        _ScriptHook(on_failure=policy.on_failure).serve(lambda _: policy)
    function = policy_or_function

    def policy_for(event: Event) -> Policy:
        policy = Policy()
        policy.add(FunctionRule(spec_of(event), function))
        return policy

    _ScriptHook().serve(policy_for)


def run_file(policy: str, **options: Any) -> NoReturn:
    """`hookport run`. The options are those of `CommandHook`."""
    try:
        hook = CommandHook(policy, **options)
    except HookportError as error:
        write_all(2, f"hookport: {error}\n")
        sys.exit(2)
    hook.serve(lambda _: load_policy(policy))
