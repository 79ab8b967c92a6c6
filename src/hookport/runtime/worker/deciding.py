"""From one request to the fields of its reply, by this process's version of the policy."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hookport import hosts
from hookport.policy.call import Call, LateAnswer, RuleOutcome
from hookport.policy.decide import select
from hookport.policy.failure import failure
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.protocol.decision import Decision, deny
from hookport.protocol.events import Event, SessionEnd
from hookport.runtime.mailbox import Mailbox
from hookport.runtime.pipeline import Pipeline, enter_session
from hookport.runtime.wiring import fail_closed_events, time_allowed
from hookport.runtime.worker.following import FollowedPolicy
from hookport.runtime.worker.messages import Ask, FromVersion, Late, Refused, Reply, Status

if TYPE_CHECKING:
    from hookport.config import Problem


@dataclass
class Options:
    """What the bridge tells a worker that it starts.

    Attributes:
        host: The name of the host.
        policy: The policy, as `file.py` or `file.py:name`, if there is one.
        configured: The folder whose configured hooks run too, if any do.
        fail_closed: The events to deny when there is no answer, as last known.
        guard_files: The configuration files that held rules for events that gate an action.
        way_out: What to tell a user whose policy is broken.
    """

    host: str
    policy: str | None
    configured: str | None
    fail_closed: list[str]
    guard_files: list[str]
    way_out: str


class Job(Call):
    """One request being answered.

    Args:
        order: The request, as the server passed it on.
        on_late: Is given the answers of background scripts.
        thread: The thread that the policy's functions must run on, if any.
    """

    seconds = 60.0
    """How long it may take. This much holds until its rules are known."""
    overdue = False
    """Whether its scripts were ended for taking too long."""
    answers_needed: int | None = None
    """How many answers are to come from rules in force, once that is known."""

    def __init__(
        self, order: Ask, on_late: Callable[[LateAnswer], object], thread: ThreadPoolExecutor | None
    ) -> None:
        super().__init__(on_late)
        self.order = order
        self._thread = thread
        self._answered: list[Rule] = []

    def ask(self, rule: Rule, event: Event) -> Decision | None:
        """Run one rule. A rule that waits has a thread of its own in a command hook too."""
        if rule.observe:
            return super().ask(rule, event)
        if self._thread is None or rule.waits:
            decision = rule.answer(event, self)
        else:
            context = contextvars.copy_context()
            decision = self._thread.submit(lambda: context.run(rule.answer, event, self)).result()
        self._answered.append(rule)
        return decision

    def cut_short(self) -> None:
        """End what it still waits for. That is a failure unless only observing rules are left."""
        if len(self._answered) != self.answers_needed:
            self.overdue = True
        self.cancel()


class Decider:
    """Loads the policy and the configured hooks, and then answers requests from any thread.

    Args:
        options: What to load.
        send: Sends a message to the server.
    """

    def __init__(self, options: Options, send: Callable[[FromVersion], object]) -> None:
        self._send = send
        self._host = hosts.get(options.host)
        self._exchange = self._host.exchange("mod")
        self._way_out = options.way_out
        self._mailbox = Mailbox(self._host, "mod")
        self._pipeline = Pipeline(options.way_out, self._mailbox)
        self._files = None
        if options.configured:
            from hookport import config  # It imports pydantic, which a mod has no use for.

            self._files = config.load(options.host, options.configured)
        self._configured = self._files or Policy(host=options.host)
        self.followed = FollowedPolicy(options.policy, options.fail_closed)
        self._status = Status(options.fail_closed, options.guard_files)
        self._status_lock = threading.Lock()
        self._rules_in_status: object = None

    def job_for(self, order: Ask) -> Job:
        """A job that `reply` can then do."""
        return Job(order, self._pass_on, self.followed.thread)

    def reply(self, job: Job) -> Reply:
        """The answer to a request, and any text for the user."""
        request = job.order.request
        exchange = self._exchange(self._host, request.event, request.input, request.base)
        spec, event = exchange.spec, exchange.events[0]
        enter_session(event)
        # This comes before the rules are read, since the files may be mended meanwhile.
        lost_guards = self._lost_guards() if spec.gates else []
        policies = [self._configured, self.followed.policy]
        rules = [rule for policy in policies for rule in policy.rules(spec.name)]
        is_closed = spec.name in self._send_status().closed
        job.seconds = job.order.waited + time_allowed(rules, spec)

        def keep_refusal(outcome: RuleOutcome) -> None:
            if reason := _reason_to_refuse(outcome):
                self._send(Refused(request.id, exchange.answer(deny(reason))))

        def own_decisions() -> Iterator[Decision | None]:
            yield self._load_notice(job.order, goes_unchecked=spec.gates and not is_closed)
            for problem in lost_guards:
                yield failure(True, str(problem))
            if job.overdue:
                cause = f"the rules for {spec.name} took longer than the host waits (TimeoutError)"
                yield failure(is_closed, cause)

        if not is_closed:  # Otherwise the bridge denies by itself if this process dies.
            job.on_answer = keep_refusal
        if job.order.held:
            self._mailbox.put(LateAnswer(event, Decision(context=job.order.held), rewake=False))
        selected = [select(rules, each) for each in exchange.events]
        job.answers_needed = sum(not rule.observe for rules in selected for rule in rules)
        decision = self._pipeline.decide(exchange, policies, job, selected, own_decisions)
        fields = {"answer": exchange.answer(decision), "say": decision.user_message}
        return Reply(request.id, fields, self._undelivered(event))

    def _undelivered(self, event: Event) -> list[str]:
        """Empty the session's mailbox, as its end would. The server keeps it between requests."""
        end = SessionEnd({**event.raw, "hook_event_name": "SessionEnd"})
        return list(self._mailbox.deliver(end, Decision()).context)

    def _pass_on(self, late: LateAnswer) -> None:
        """A mod can add context only in an answer, so there it is held for a later event."""
        session = str(late.event.raw.get("session_id"))
        context = list(late.decision.context)
        fields: dict[str, object] = {"say": late.decision.user_message}
        if context and (late.rewake or self._exchange.pushes_context):
            fields |= {"session": session, "context": context, "wake": late.rewake}
            context = []
        self._send(Late(fields, session, context))

    def _load_notice(self, order: Ask, goes_unchecked: bool) -> Decision | None:
        """The user hears of an error once, and of each action that goes ahead unchecked by it."""
        error = self.followed.error
        if error and (order.load_error or goes_unchecked):
            return failure(False, f"{error}\n{self._way_out}")
        if order.load_error:
            advice = "The last version that loaded stays in force."
            return failure(False, f"{order.load_error}\n{advice}")
        return None

    def _send_status(self) -> Status:
        """Tell the server of a change in the rules, before any of them can end this process."""
        with self._status_lock:
            rules = (list(self.followed.policy.rules()), self._files and self._files.version)
            if rules != self._rules_in_status:
                self._rules_in_status = rules
                self._status = self._current_status()
                self._send(self._status)
            return self._status

    def _current_status(self) -> Status:
        policy = self.followed.policy
        closed = {*fail_closed_events(self._configured, may_grow=False)}
        closed.update(fail_closed_events(policy, may_grow=self.followed.error is None))
        entries = self._files.entries() if self._files else ()
        guards = {str(entry.source.path) for entry in entries if entry.spec.gates}
        if self._lost_guards():  # What those files guarded stays guarded until they are mended.
            closed.update(self._status.closed)
            guards.update(self._status.guards)
        events = {rule.spec.name for rule in (*policy.rules(), *self._configured.rules())}
        return Status(
            sorted(closed), sorted(guards), None if self.followed.error else sorted(events)
        )

    def _lost_guards(self) -> list[Problem]:
        """Broken files whose last good hooks went with an earlier process."""
        unreadable = self._files.unreadable if self._files else ()
        return [problem for problem in unreadable if problem.file in self._status.guards]


def _reason_to_refuse(outcome: RuleOutcome) -> str | None:
    """Why a rule's answer does not let the action simply go ahead, if it does not."""
    decision, spec = outcome.decision, outcome.rule.spec
    if decision is None or outcome.observed:
        return None
    denies = decision.verdict == "deny" and "deny" in spec.effects
    # The other rules' answers are then unknown, so an `ask` becomes a refusal.
    holds_back = spec.gates and (decision.halt or decision.verdict == "ask")
    if denies or holds_back:
        return decision.reason or decision.halt_reason or "A hook refused this."
    return None
