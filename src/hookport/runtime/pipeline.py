"""The one path from a host's message to its answer. Every way in takes it, so none can disagree.

request = codec.decode(message)
decision, outcomes = decide(rules, event, call)    # for each of the request's events
decision, lost = fit(host, via, event, decision)
answer = codec.encode(request, decision)
"""

from __future__ import annotations

import os

from hookport import hosts
from hookport.codecs import Disk
from hookport.errors import HookportError
from hookport.policy.call import Call
from hookport.policy.decide import decide, log, select
from hookport.policy.policy import Policy, memory_for
from hookport.protocol.decision import Decision, with_problem
from hookport.protocol.fit import fit, loss_message
from hookport.protocol.fold import fold_in
from hookport.protocol.host import DEFAULT_DIALECT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any

    from hookport.codecs import Request
    from hookport.policy.call import LateAnswer, RuleOutcome
    from hookport.policy.memory import SessionMemory
    from hookport.policy.rule import Rule
    from hookport.protocol.events import Event
    from hookport.protocol.host import Dialect
    from hookport.runtime.mailbox import Mailbox

DISK = Disk(os.path.lexists, os.walk, os.path.realpath)
"""This machine's files, for a codec to ask about."""


class Pipeline:
    """Takes requests to decisions that are ready to encode. One serves all of a process's.

    Args:
        way_out: What tells the user how to go on when a broken guard blocks.
        mailbox: Holds late answers until an event can carry them, where the host needs that.
    """

    def __init__(self, way_out: str = "", mailbox: Mailbox | None = None) -> None:
        self._way_out = way_out
        self._mailbox = mailbox
        self._memories: dict[Dialect, SessionMemory | None] = {}

    def call_for(
        self,
        request: Request,
        policies: Sequence[Policy],
        on_late: Callable[[LateAnswer], object],
        **options: Any,
    ) -> Call:
        """The call in which the policies answer the request. The options are those of `Call`."""
        dialect = _dialect_for(request, policies)
        memory = self._memories.setdefault(dialect, memory_for(dialect))
        # A bridge also sends events that have no rules, and a command hook does not.
        has_rules = any(policy.rules(request.spec.name) for policy in policies)
        logs = has_rules and any(policy.logs for policy in policies)
        return Call(request.host, request.via, on_late, dialect, memory, logs, **options)

    def answer(
        self,
        request: Request,
        policies: Sequence[Policy],
        call: Call,
        selected: Sequence[Sequence[Rule]] | None = None,
        more: Callable[[], Iterable[Decision | None]] = tuple,
    ) -> Decision:
        """The policies' decision, fitted to the host.

        Args:
            request: The host's message, decoded.
            policies: Those that answer it, in order.
            call: From `call_for`. The caller may cancel it.
            selected: The result of `rules_for`, if the caller needed it first or narrowed it.
            more: Is asked, once the rules have run, for what the way in has to say itself.
        """
        first = request.events[0]
        this_round = None
        if request.spec.stopping and request.host.loops_on_stop:
            from hookport.runtime.stops import Round

            this_round = Round(first, request.host.joins_rounds)

        decisions: list[Decision] = []
        outcomes: list[RuleOutcome] = []
        selected = selected or rules_for(request, policies)
        if request.spec.stopping and not request.host.native and any(selected):
            _add_last_answer(first)
        for event, rules in zip(request.events, selected, strict=True):
            decision, parts = decide(rules, event, call)
            decisions.append(decision)
            outcomes += parts
        decision = request.merge(request, decisions)
        if this_round:
            decision = this_round.limited(decision)

        notices = [notice for policy in policies for notice in policy.notices()]
        if request.host.notice and _is_untold(first, "the host's notice"):
            notices.append(Decision(user_message=request.host.notice))
        decision = fold_in(call.dialect, first, [decision, *notices, *more()])
        if self._mailbox:
            decision = self._mailbox.deliver(first, decision)
        fitted = self.fitted(request, decision)
        log(call, request.events, decision.replace(problems=fitted.problems), outcomes)
        return fitted

    def fitted(self, request: Request, decision: Decision) -> Decision:
        """The decision as the host can carry it, with word of losses and of any way out."""
        host, via, event = request.host, request.via, request.events[0]
        # A rule's own refusal needs no way out, even if there is a problem to tell beside it.
        has_our_reason = bool(decision.problems) and "hookport: " in (decision.reason or "")
        is_broken = has_our_reason and decision.verdict == "deny"
        message = decision.user_message or ""
        if is_broken and self._way_out not in message:
            decision = decision.replace(user_message=f"{message}\n{self._way_out}".strip())

        decision, lost = fit(host, via, event, decision)
        if problem := loss_message(host, via, event, lost):
            decision = with_problem(decision, problem)
        would_spare_a_question = "allow" in lost and "allow" in request.spec.effects
        if would_spare_a_question and is_first_time(event, "allow"):
            no_effect = f"`allow` has no effect on {request.spec.name} in {host.title}"
            decision = with_problem(decision, f"hookport: {no_effect}, so its own approval decides")
        return decision


def rules_for(request: Request, policies: Sequence[Policy]) -> list[list[Rule]]:
    """For each of the request's events, the rules that apply to it."""
    rules = [rule for policy in policies for rule in policy.rules(request.spec.name)]
    return [select(rules, event) for event in request.events]


def is_first_time(event: Event, loss: str) -> bool:
    """Whether to tell of a loss that comes up on call after call: once a session for each event."""
    return _is_untold(event, f"{event.hook_event_name} {loss}")


def _is_untold(event: Event, key: str) -> bool:
    """Whether the event's session has not been told this yet. From now on it has."""
    from hookport.session.state import SessionState

    try:
        with SessionState(f"{event.raw.get('session_id')}-notices") as told:
            is_new = key not in told
            told[key] = True
    except (HookportError, OSError):
        return True  # With nowhere to note it, it is told every time.
    return is_new


def _add_last_answer(stop: Event) -> None:
    """Take `last_assistant_message` from the transcript, where the host does not send it."""
    if "last_assistant_message" in stop.raw:
        return
    try:
        answers = [message.text for message in stop.transcript() if message.role == "assistant"]
    except HookportError:
        return  # Claude Code, too, leaves the field out when it has no answer to give.
    if answers:
        stop.raw["last_assistant_message"] = answers[-1]


def _dialect_for(request: Request, policies: Sequence[Policy]) -> Dialect:
    """That of a policy written for a particular hook system, or else that of the running host."""
    for policy in reversed(policies):
        if policy.dialect is not DEFAULT_DIALECT:
            return policy.dialect
    return request.host.dialect


def way_out(scope: str, host: str = hosts.DEFAULT) -> str:
    """What a user whose installed policy is broken can do."""
    if scope == "plugin":
        return "Ask the plugin's author to fix it, or switch it off under /plugin."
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
