"""From one request to the fields of its reply (docs/embedding.md)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hookport import hosts
from hookport.codecs.worker_messages import Request
from hookport.policy.call import Call, LateAnswer, RuleOutcome
from hookport.policy.decide import select
from hookport.policy.failure import failure
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.table import TABLE
from hookport.runtime.mailbox import Mailbox
from hookport.runtime.observing import answer_apart
from hookport.runtime.pipeline import Pipeline, enter_session
from hookport.runtime.wiring import fail_closed_events, time_allowed
from hookport.runtime.worker.reloading import FollowedPolicy, LoadedPolicy
from hookport.runtime.worker.skipping import has_fixed_rules, never_matches

if TYPE_CHECKING:
    from hookport.config import Problem

Fields = dict[str, object]


class Job(Call):
    """One request being answered.

    Args:
        request: The request.
        on_late: Is given the answers of background scripts.
        on_refusal: Is told when `refusal` has been set.
    """

    seconds = 60.0
    """How long it may take. This much holds until its rules are known."""
    waited = 0.0
    """How long it has taken."""
    overdue = False
    """Whether its scripts were ended for taking too long."""
    answers_needed: int | None = None
    """How many answers are to come from rules in force, once that is known."""
    refusal: str | None = None
    """Why one rule refused, while others have yet to answer."""
    is_skippable = False
    """Whether its version of the policy has no rule for any call of this tool."""
    version: LoadedPolicy
    """The version of the policy that answers it."""

    def __init__(
        self,
        request: Request,
        on_late: Callable[[LateAnswer], object],
        on_refusal: Callable[[Job], object],
    ) -> None:
        super().__init__(on_late)
        self.request = request
        self._on_refusal = on_refusal
        self._answered: list[Rule] = []

    def ask(self, rule: Rule, event: Event) -> Decision | None:
        """Run one rule, on the thread that its policy needs."""
        if rule.observe:
            return answer_apart(rule, event, self)
        decision = self.version.ask(rule, event, self)
        self._answered.append(rule)
        return decision

    def cut_short(self) -> None:
        """End what it still waits for. That is a failure unless only observing rules are left."""
        if len(self._answered) != self.answers_needed:
            self.overdue = True
        self.cancel()

    def note_refusal(self, outcome: RuleOutcome) -> None:
        """Pass on the first answer that does not let the action simply go ahead."""
        decision = outcome.decision
        if decision is None or outcome.observed or self.refusal is not None:
            return
        spec = outcome.rule.spec
        denies = decision.verdict == "deny" and "deny" in spec.effects
        # With no worker there is nobody to put a question, so an `ask` becomes a refusal.
        holds_back = spec.gates and (decision.halt or decision.verdict == "ask")
        if denies or holds_back:
            self.refusal = decision.reason or decision.halt_reason or "A hook refused this."
            self._on_refusal(self)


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


class Decider:
    """Answers requests, from any thread, and keeps track of what the bridge has been told.

    The server calls every method but `reply` under the lock that orders its messages.
    """

    def __init__(self, options: Options) -> None:
        self._host = hosts.get(options.host)
        self._exchange = self._host.exchange("mod")
        self._fail_closed = options.fail_closed
        self._guard_files = options.guard_files
        self._mailbox = Mailbox(self._host, "mod")
        self._pipeline = Pipeline(options.way_out, self._mailbox)
        self._followed = None
        if options.policy:
            self._followed = FollowedPolicy(options.policy, options.fail_closed, options.way_out)
        self._files = None
        if options.configured:
            from hookport import config  # It imports pydantic, which a mod has no use for.

            self._files = config.load(options.host, options.configured)
        self._configured = self._files or Policy(host=options.host)
        self._no_policy = LoadedPolicy(Policy())
        self._has_held_context = False
        self._told_rules: object = None
        self._told_watch: object = None
        self._told_fail_closed = options.fail_closed

    def reply(self, job: Job) -> Fields:
        """The answer to a request, and any text for the user."""
        request = job.request
        exchange = self._exchange(self._host, request.event, request.input, request.base)
        spec = exchange.spec
        enter_session(exchange.events[0])
        job.version, notice = self._no_policy, None
        if self._followed:
            job.version, notice = self._followed.current(spec)
        # This comes before the rules are read, since the files may be mended meanwhile.
        lost_guards = self._lost_guards() if spec.gates else []
        policies = [self._configured, job.version.policy]
        rules = [rule for policy in policies for rule in policy.rules(spec.name)]
        job.seconds = job.waited + time_allowed(rules, spec)
        # The bridge denies a fail-closed event by itself if the worker dies.
        may_lose_refusal = len(rules) > 1 or len(exchange.events) > 1
        if may_lose_refusal and spec.name not in self._fail_closed:
            job.on_answer = job.note_refusal

        def own_decisions() -> Iterator[Decision | None]:
            yield notice
            for problem in lost_guards:
                yield failure(True, str(problem))
            if job.overdue:
                cause = f"the rules for {spec.name} took longer than the host waits (TimeoutError)"
                yield failure(spec.name in self._fail_closed, cause)

        selected = [select(rules, event) for event in exchange.events]
        job.answers_needed = sum(not rule.observe for rules in selected for rule in rules)
        decision = self._pipeline.decide(exchange, policies, job, selected, own_decisions)
        # A log has every call of an event that has rules, as it does in a command hook.
        if not (job.outcomes or job.logs):
            job.is_skippable = never_matches(rules, request, exchange.events)
        return {"answer": exchange.answer(decision), "say": decision.user_message}

    def late(self, late: LateAnswer) -> Fields:
        """What to push to the bridge when a background script has answered."""
        fields: Fields = {"say": late.decision.user_message}
        context = late.decision.context
        if context and (late.rewake or self._exchange.pushes_context):
            session = late.event.raw.get("session_id")
            return fields | {"session": session, "context": context, "wake": late.rewake}
        if context:
            # A mod can add context only in an answer, so from now on it must ask about each event.
            self._mailbox.put(LateAnswer(late.event, Decision(context=context), rewake=False))
            self._has_held_context = True
            fields["stale"] = True
        return fields

    def news(self, job: Job, pending: Iterable[Job]) -> Fields:
        """What goes with the job's answer: all that has changed since the bridge was last told."""
        version = self._followed.latest if self._followed else self._no_policy
        rules = list(version.policy.rules())
        fields = self._news_of_rules(version.policy, rules)
        told_before = self._told_fail_closed
        if self.announce_fail_closed(pending) != told_before or "events" in fields:
            fields["closed"] = self._told_fail_closed
        watch = self._paths_to_watch(version.policy)
        if (watch, rules) != self._told_watch:
            self._told_watch = (watch, rules)
            fields |= {"watch": watch} if watch else {"stale": True}
        if watch and job.is_skippable and job.version is version:
            fields["skip"] = True
        return fields

    def announce_fail_closed(self, pending: Iterable[Job]) -> list[str]:
        """The events for the bridge to deny if the worker dies, which the caller must send.

        They include the event of a pending job that a rule has refused. That is how the refusal
        stands in a bridge that is older than the `refused` message.
        """
        refused = (job.request.event for job in pending if job.refusal is not None)
        gating = {name for name in refused if name in TABLE and TABLE[name].gates}
        self._told_fail_closed = sorted(gating.union(self._fail_closed))
        return self._told_fail_closed

    def _news_of_rules(self, policy: Policy, rules: list[Rule]) -> Fields:
        known = (policy, rules, self._files and self._files.version)
        if known == self._told_rules or self._lost_guards():
            return {}
        self._told_rules = known
        entries = self._files.entries() if self._files else ()
        guarding = {str(entry.source.path) for entry in entries if entry.spec.gates}
        self._guard_files = sorted(guarding)
        if self._followed and not self._followed.has_loaded:
            # The stand-in's rules are for just the events that are denied meanwhile.
            self._fail_closed = sorted({rule.spec.name for rule in policy.rules()})
            return {"guards": self._guard_files}
        of_configured = fail_closed_events(self._configured, may_grow=False)
        self._fail_closed = sorted({*fail_closed_events(policy), *of_configured})
        events = {rule.spec.name for rule in (*rules, *self._configured.rules())}
        return {"events": sorted(events), "guards": self._guard_files}

    def _paths_to_watch(self, policy: Policy) -> list[str] | None:
        """The paths that the bridge must check before it skips a call, or None if it may not."""
        if self._followed is None or self._followed.is_in_doubt:
            return None
        if self._files or self._has_held_context or not has_fixed_rules(policy):
            return None
        return self._followed.paths

    def _lost_guards(self) -> list[Problem]:
        """Broken files whose last good hooks went with an earlier worker."""
        unreadable = self._files.unreadable if self._files else ()
        return [problem for problem in unreadable if problem.file in self._guard_files]
