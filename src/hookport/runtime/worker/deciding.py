"""From one request to the fields of its reply."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hookport.codecs.exchange import Exchange
from hookport.codecs.worker_messages import Request
from hookport.hosts.omp.codec import OmpExchange
from hookport.hosts.opencode.codec import OpenCodeExchange
from hookport.lazy import LazyModule
from hookport.policy.call import Call, LateAnswer
from hookport.policy.dispatch import select
from hookport.policy.failure import failure
from hookport.policy.policy import Policy
from hookport.protocol.decision import Decision
from hookport.protocol.fold import fold
from hookport.protocol.losses import with_losses
from hookport.runtime.mailbox import Mailbox
from hookport.runtime.pipeline import enter_session
from hookport.runtime.wiring import fail_closed_events, time_allowed
from hookport.runtime.worker.reloading import FollowedPolicy

if TYPE_CHECKING:
    from hookport import config
else:
    config = LazyModule("hookport.config")  # pydantic, which a mod has no use for

EXCHANGES = {kind.host: kind for kind in (Exchange, OmpExchange, OpenCodeExchange)}


class Job(Call):
    """One request being answered."""

    seconds = 60.0  # until the rules are known
    overdue = False

    def __init__(self, request: Request, on_late: Callable[[LateAnswer], object]) -> None:
        super().__init__(on_late)
        self.request = request
        self.waited = 0.0


@dataclass
class Options:
    """What the bridge knows. `closed` and `guards` may come from the worker before this one."""

    host: str
    policy: str | None
    configured: str | None  # the folder whose configured hooks run too
    closed: list[str]
    guards: list[str]  # the configuration files that held rules for events that gate an action
    way_out: str


class Decider:
    def __init__(self, options: Options) -> None:
        host, policy = options.host, options.policy
        self._host = host
        self._closed = options.closed
        self._guards = options.guards
        self._way_out = options.way_out
        self._mailbox = Mailbox(host, "mod")
        self._followed = FollowedPolicy(policy, self._closed, self._way_out) if policy else None
        self._files = config.load(host, options.configured) if options.configured else None
        self._configured = self._files or Policy(host=host)
        self._no_policy = Policy()
        self._known: object = None

    def reply(self, job: Job) -> dict[str, Any]:
        exchange = EXCHANGES[self._host](job.request, os.path.lexists)
        event, spec = exchange.events[0], exchange.spec
        enter_session(event)
        policy, notice = self._followed.current() if self._followed else (self._no_policy, None)
        lost = self._lost_guards() if spec.gates else []  # first, as the rules may mend meanwhile
        rules = [*self._configured.rules(spec.name), *policy.rules(spec.name)]
        job.seconds = job.waited + time_allowed(rules, spec)
        decide = self._configured.decide_call
        decisions = [decide(shown, job, select(rules, shown)) for shown in exchange.events]
        parts = [exchange.combine(decisions), *policy.notices(), notice]
        parts += [failure(True, str(problem)) for problem in lost]
        if job.overdue:
            cause = f"the rules for {spec.name} took longer than the host waits (TimeoutError)"
            parts.append(failure(spec.name in self._closed, cause))
        decision = self._mailbox.deliver(event, fold(event, parts, self._host))
        decision = with_losses(event, decision, self._host, "mod")
        reply = {"answer": exchange.answer(decision), "say": self._for_the_user(decision)}
        return reply | self._news(policy)

    def late(self, late: LateAnswer) -> dict[str, Any]:
        """What to push to the bridge. A mod can add context only in an answer."""
        context = late.decision.context
        if context and self._host == "claude" and not late.rewake:
            self._mailbox.put(LateAnswer(late.event, Decision(context=context), rewake=False))
            context = ()
        session = late.event.raw.get("session_id")
        pushed = {"session": session, "context": context, "wake": late.rewake} if context else {}
        return pushed | {"say": late.decision.user_message}

    def _for_the_user(self, decision: Decision) -> str | None:
        text = decision.user_message or ""
        if decision.problems and decision.verdict == "deny" and self._way_out not in text:
            text += f"\n{self._way_out}"
        return text.strip() or None

    def _lost_guards(self) -> list[config.Problem]:
        """Broken files whose last good hooks went with an earlier worker."""
        unreadable = self._files.unreadable if self._files else ()
        return [problem for problem in unreadable if problem.file in self._guards]

    def _news(self, policy: Policy) -> dict[str, Any]:
        """After a change: what the bridge, and a worker after this one, need to know."""
        known = (policy, self._files and self._files.version)
        if known == self._known or self._lost_guards():
            return {}
        self._known = known
        entries = self._files.entries() if self._files else ()
        self._guards = sorted({str(entry.source.path) for entry in entries if entry.spec.gates})
        if self._followed and not self._followed.loaded:
            return {"guards": self._guards}
        self._closed = sorted(
            {*fail_closed_events(policy), *fail_closed_events(self._configured, False)}
        )
        events = {rule.spec.name for rule in (*policy.rules(), *self._configured.rules())}
        return {"closed": self._closed, "events": sorted(events), "guards": self._guards}
