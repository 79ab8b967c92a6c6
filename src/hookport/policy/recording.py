"""Run rules whose part is recorded: keep what they print, and contain those that only observe."""

from __future__ import annotations

import sys
from contextvars import ContextVar

from hookport.limits import LOG_TEXT_CHARACTERS
from hookport.policy.call import RuleOutcome
from hookport.policy.failure import crash
from hookport.protocol.decision import NOTHING
from hookport.session.observing import observing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TextIO

    from hookport.codecs.command import CommandRun
    from hookport.policy.call import Call, LateAnswer
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event

# Rules run in several threads at once, so each finds its outcome through its own context.
_running: ContextVar[RuleOutcome | None] = ContextVar("running", default=None)


class _Copying:
    """Stands in for stdout or stderr, and copies what is written into the rule's outcome."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        _keep_printed(text)
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _keep_printed(text: str) -> None:
    outcome = _running.get()
    if outcome is not None and len(outcome.printed) <= LOG_TEXT_CHARACTERS:
        outcome.printed += str(text)[: LOG_TEXT_CHARACTERS + 1]


def answer_and_record(outcome: RuleOutcome, shown: Event, call: Call) -> Decision | None:
    """The rule's answer to the event that it is `shown`."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is not None and not isinstance(stream, _Copying):
            setattr(sys, name, _Copying(stream))
    was_running, was_observing = _running.set(outcome), observing.set(outcome.observed)
    try:
        decision: Decision | None = outcome.rule.answer(
            _own_copy(shown) if outcome.observed else shown, call
        )
    except Exception as error:
        if not outcome.observed:
            raise
        decision = crash(False, f"rule {outcome.rule.name}", error, outcome.rule.place)
    finally:
        _running.reset(was_running)
        observing.reset(was_observing)
    return decision


def keep_run(run: CommandRun) -> None:
    """Note how the running rule's script ended, if its part is being recorded."""
    if outcome := _running.get():
        outcome.run = run
        _keep_printed(run.stdout + run.stderr)


def deliver_late(late: LateAnswer, call: Call) -> None:
    """Pass on the running rule's late answer, unless it only observes, and log it if need be."""
    started = _running.get()  # A background rule's thread has the context that started it.
    if started and not call.explains:
        from hookport.policy.log import log_decision

        outcome = RuleOutcome(started.rule, late.event)
        outcome.decision = late.decision
        outcome.printed = started.printed
        in_force = NOTHING if outcome.observed else late.decision
        log_decision(call.host.name, call.via, [late.event], in_force, [outcome])
    if not (started and started.observed):
        call.on_late(late)


def _own_copy(event: Event) -> Event:
    """An event's fields are read-only, but the rules in force would see a change to its `raw`."""
    import copy

    own = object.__new__(type(event))
    vars(own).update(vars(event), raw=copy.deepcopy(event.raw))
    return own
