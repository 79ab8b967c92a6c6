"""From one request to the fields of its reply, by this process's version of the policy."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hookport import hosts
from hookport.codecs import Message
from hookport.policy.call import Call, LateAnswer, RuleOutcome
from hookport.policy.failure import failure
from hookport.policy.policy import Policy
from hookport.protocol.decision import Decision, deny
from hookport.protocol.events import Event
from hookport.runtime.mailbox import Mailbox
from hookport.runtime.pipeline import DISK, Pipeline, enter_session, rules_for
from hookport.runtime.wiring import fail_closed_events, time_allowed
from hookport.runtime.worker.following import FollowedPolicy
from hookport.runtime.worker.messages import Ask, FromVersion, Held, Late, Refused, Reply, Status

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


@dataclass(eq=False)
class Job:
    """One request being answered.

    Attributes:
        order: The request, as the server passed it on.
        seconds: How long it may take. The default holds until its rules are known.
        call: The call in which its rules run, once there is one.
        answers_due: How many answers are yet to come from rules in force, once that is known.
        is_cancelled: Whether the answer is no longer wanted.
        overdue: Whether its scripts were ended for taking too long.
    """

    order: Ask
    seconds: float = 60.0
    call: Call | None = None
    answers_due: int | None = None
    is_cancelled: bool = False
    overdue: bool = False

    def start(self, call: Call) -> None:
        """Have the rules run in this call, which a cancellation may have come before."""
        self.call = call
        if self.is_cancelled:
            call.cancel()

    def cancel(self) -> None:
        """End the scripts that it waits for. Safe from any thread."""
        self.is_cancelled = True
        if self.call:
            self.call.cancel()

    def cut_short(self) -> None:
        """End what it still waits for. That is a failure unless only observing rules are left."""
        self.overdue = self.overdue or self.answers_due != 0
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
        self._codec = self._host.codec("mod")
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

    def reply(self, job: Job) -> Reply:
        """The answer to a request, and any text for the user."""
        asked = job.order.request
        message = Message(self._host, "mod", asked.event, asked.input, asked.base, DISK)
        request = self._codec.decode(message)
        spec, event = request.spec, request.events[0]
        enter_session(event)
        # This comes before the rules are read, since the files may be mended meanwhile.
        lost_guards = self._lost_guards() if spec.gates else []
        policies = [self._configured, self.followed.policy]
        rules = [rule for policy in policies for rule in policy.rules(spec.name)]
        is_closed = spec.name in self._send_status().closed
        job.seconds = job.order.waited + time_allowed(rules, spec)

        selected = rules_for(request, policies)
        job.answers_due = sum(not rule.observe for rules in selected for rule in rules)
        counting = threading.Lock()

        def on_answer(outcome: RuleOutcome) -> None:
            with counting:
                if job.answers_due and not outcome.observed:
                    job.answers_due -= 1
            # On a closed event the bridge denies by itself if this process dies.
            if not is_closed and (reason := _reason_to_refuse(outcome)):
                refusal = self._pipeline.fitted(request, deny(reason))
                self._send(Refused(asked.id, self._codec.encode(request, refusal)))

        def own_decisions() -> Iterator[Decision | None]:
            yield self._load_notice(job.order, goes_unchecked=spec.gates and not is_closed)
            for problem in lost_guards:
                yield failure(True, str(problem))
            if job.overdue:
                cause = f"the rules for {spec.name} took longer than the host waits (TimeoutError)"
                yield failure(is_closed, cause)

        call = self._pipeline.call_for(
            request, policies, self._pass_on, on_answer=on_answer, thread=self.followed.thread
        )
        self._hand_in(job.order.held, event, call)
        job.start(call)
        decision = self._pipeline.answer(request, policies, call, selected, own_decisions)
        fields = {"answer": self._codec.encode(request, decision), "say": decision.user_message}
        return Reply(asked.id, fields, self._undelivered(event, call))

    def _hand_in(self, held: list[Held], event: Event, call: Call) -> None:
        """Put the context that the server kept where the pipeline will find it."""
        for each in held:
            if each.is_for_prompt and call.memory:
                call.memory.add_waiting(str(event.raw.get("session_id")), [each.text])
            else:
                self._mailbox.put(LateAnswer(event, Decision(context=each.text), rewake=False))

    def _undelivered(self, event: Event, call: Call) -> list[Held]:
        """Take out the context that still waits, since this process may end before its event."""
        held = [Held(text) for late in self._mailbox.take(event) for text in late.decision.context]
        if call.memory:
            waiting = call.memory.take_waiting(str(event.raw.get("session_id")))
            held += [Held(text, is_for_prompt=True) for text in waiting]
        return held

    def _pass_on(self, late: LateAnswer) -> None:
        """A mod can add context only in an answer, so there it is held for a later event."""
        session = str(late.event.raw.get("session_id"))
        context = list(late.decision.context)
        fields: dict[str, object] = {"say": late.decision.user_message}
        if context and (late.rewake or not self._host.native):
            fields |= {"session": session, "context": context, "wake": late.rewake}
            context = []
        self._send(Late(fields, session, [Held(text) for text in context]))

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
