"""The one path from a host's message to the decision that it is given.

Every way in, and `replay`, reads the message with the host's `Exchange`, passes that through a
`Pipeline`, and has the same exchange write the answer. So they cannot disagree.
"""

from __future__ import annotations

import os

from hookport import hosts
from hookport.policy import decide as dispatch
from hookport.policy.policy import Policy, memory_for
from hookport.protocol.fit import with_losses
from hookport.protocol.fold import fold_in
from hookport.protocol.host import DEFAULT_DIALECT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from hookport.codecs.exchange import Exchange
    from hookport.policy.call import Call
    from hookport.policy.memory import SessionMemory
    from hookport.policy.rule import Rule
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event
    from hookport.protocol.host import Dialect
    from hookport.runtime.mailbox import Mailbox


class Pipeline:
    """Select, decide, combine, report and log. One instance serves all of a process's messages.

    Args:
        way_out: What tells the user how to go on when a broken guard blocks.
        mailbox: Holds late answers until an event can carry them, where the host needs that.
    """

    def __init__(self, way_out: str = "", mailbox: Mailbox | None = None) -> None:
        self._way_out = way_out
        self._mailbox = mailbox
        self._memories: dict[Dialect, SessionMemory | None] = {}

    def select(self, exchange: Exchange, policies: Sequence[Policy]) -> list[list[Rule]]:
        """For each of the exchange's events, the rules that apply to it."""
        rules = [rule for policy in policies for rule in policy.rules(exchange.spec.name)]
        return [dispatch.select(rules, event) for event in exchange.events]

    def decide(
        self,
        exchange: Exchange,
        policies: Sequence[Policy],
        call: Call,
        selected: Sequence[Sequence[Rule]] | None = None,
        more: Callable[[], Iterable[Decision | None]] = tuple,
    ) -> Decision:
        """The decision for `exchange.answer`, with whatever the host will not act on reported.

        Args:
            exchange: The message.
            policies: Those that answer it, in order.
            call: Carries cancellation and late answers, and collects each rule's outcome.
            selected: The result of `select`, if the caller needed it first or narrowed it.
            more: Is asked, once the rules have run, for what the way in has to say itself.
        """
        if selected is None:
            selected = self.select(exchange, policies)
        dialect = _dialect_for(exchange, policies)
        if dialect not in self._memories:
            self._memories.setdefault(dialect, memory_for(dialect))
        call.memory = self._memories[dialect]
        call.logs = any(policy.logs for policy in policies)
        if call.logs:  # A bridge also sends events that have no rules, and a command hook does not.
            call.logs = any(policy.rules(exchange.spec.name) for policy in policies)
        call.starts_scripts_in_project = exchange.starts_scripts_in_project
        call.source = (exchange.host.name, exchange.via)
        decisions = [
            dispatch.decide(rules, event, call, dialect)
            for event, rules in zip(exchange.events, selected, strict=True)
        ]
        notices = [notice for policy in policies for notice in policy.notices()]
        event = exchange.events[0]
        decision = fold_in(dialect, event, [exchange.combine(decisions), *notices, *more()])
        if self._mailbox:
            decision = self._mailbox.deliver(event, decision)
        decision = self.report(exchange, decision)
        dispatch.log(call, exchange.events, decision)
        return decision

    def report(self, exchange: Exchange, decision: Decision) -> Decision:
        """Tell the user what the host will not act on, and the way out if a failure blocks."""
        is_broken = bool(decision.problems) and decision.verdict == "deny"
        message = decision.user_message or ""
        if is_broken and self._way_out not in message:
            decision = decision.replace(user_message=f"{message}\n{self._way_out}".strip())
        return with_losses(exchange.host, exchange.via, exchange.events[0], decision)


def _dialect_for(exchange: Exchange, policies: Sequence[Policy]) -> Dialect:
    """That of a policy written for a particular hook system, or else that of the running host."""
    for policy in reversed(policies):
        if policy.dialect is not DEFAULT_DIALECT:
            return policy.dialect
    return exchange.host.dialect


def way_out(scope: str, host: str = hosts.DEFAULT) -> str:
    """What a user whose installed policy is broken can do."""
    command = "hookport uninstall"
    if host != hosts.DEFAULT:
        command += f" --host {host}"
    if scope != "local":
        command += f" --scope {scope}"
    return f"Fix the policy, or switch it off with `{command}`."


def enter_session(event: Event) -> None:
    """Give rules in this process the folder and variables that a command hook starts with."""
    from hookport.scripts.launch import session_variables

    for name, value in session_variables(event).items():
        if os.environ.get(name) != value:
            os.environ[name] = value
    try:
        os.chdir(event.raw["cwd"])
    except (OSError, TypeError, ValueError, KeyError):
        pass  # The folder is gone or was not given, and a hook then starts where the host is.
