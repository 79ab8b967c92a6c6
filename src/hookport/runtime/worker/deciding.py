"""From one request to the fields of its reply."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hookport import hosts
from hookport.codecs.worker_messages import Request
from hookport.lazy import LazyModule
from hookport.policy.call import Call, LateAnswer
from hookport.policy.failure import failure
from hookport.policy.policy import Policy
from hookport.protocol.decision import Decision
from hookport.runtime.mailbox import Mailbox
from hookport.runtime.pipeline import Pipeline, enter_session
from hookport.runtime.wiring import fail_closed_events, time_allowed
from hookport.runtime.worker.reloading import FollowedPolicy

if TYPE_CHECKING:
    from hookport import config
else:
    config = LazyModule("hookport.config")  # pydantic, which a mod has no use for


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
        self._host = hosts.get(host)
        self._exchange = self._host.exchange("mod")
        self._closed = options.closed
        self._guards = options.guards
        self._way_out = options.way_out
        self._mailbox = Mailbox(self._host, "mod")
        self._pipeline = Pipeline(options.way_out, self._mailbox)
        self._followed = FollowedPolicy(policy, self._closed, self._way_out) if policy else None
        self._files = config.load(host, options.configured) if options.configured else None
        self._configured = self._files or Policy(host=host)
        self._no_policy = Policy()
        self._known: object = None

    def reply(self, job: Job) -> dict[str, Any]:
        request = job.request
        exchange = self._exchange(self._host, request.event, request.input, request.base)
        spec = exchange.spec
        enter_session(exchange.events[0])
        policy, notice = self._followed.current() if self._followed else (self._no_policy, None)
        lost = self._lost_guards() if spec.gates else []  # first, as the rules may mend meanwhile
        policies = [self._configured, policy]
        rules = [rule for each in policies for rule in each.rules(spec.name)]
        job.seconds = job.waited + time_allowed(rules, spec)

        def more() -> Iterator[Decision | None]:
            yield notice
            yield from (failure(True, str(problem)) for problem in lost)
            if job.overdue:
                cause = f"the rules for {spec.name} took longer than the host waits (TimeoutError)"
                yield failure(spec.name in self._closed, cause)

        decision = self._pipeline.decide(exchange, policies, job, more=more)
        reply = {"answer": exchange.answer(decision), "say": decision.user_message}
        return reply | self._news(policy)

    def late(self, late: LateAnswer) -> dict[str, Any]:
        """What to push to the bridge. A mod can add context only in an answer."""
        context = late.decision.context
        if context and not self._exchange.pushes_context and not late.rewake:
            self._mailbox.put(LateAnswer(late.event, Decision(context=context), rewake=False))
            context = ()
        session = late.event.raw.get("session_id")
        pushed = {"session": session, "context": context, "wake": late.rewake} if context else {}
        return pushed | {"say": late.decision.user_message}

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
