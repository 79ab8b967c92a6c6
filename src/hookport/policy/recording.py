"""Run rules whose part is recorded: keep what they print, and contain those that only observe."""

from __future__ import annotations

import sys
from contextvars import ContextVar

from hookport.limits import LOG_TEXT_CHARACTERS
from hookport.policy.call import RuleOutcome
from hookport.policy.failure import crash
from hookport.policy.log import log_decision
from hookport.protocol.decision import NOTHING
from hookport.session.files import observing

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
        keep_printed(text)
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def keep_printed(text: str) -> None:
    """Add text to the outcome of the rule that is running, if that is being recorded."""
    outcome = _running.get()
    if outcome is not None and len(outcome.printed) <= LOG_TEXT_CHARACTERS:
        outcome.printed += str(text)[: LOG_TEXT_CHARACTERS + 1]


def start_recording(call: Call) -> None:
    """From now on, keep what the call's rules print, and log its late answers."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is not None and not isinstance(stream, _Copying):
            setattr(sys, name, _Copying(stream))
    deliver, show_run = call.on_late, call.on_run

    def on_run(rule: object, run: CommandRun) -> None:
        keep_printed(run.stdout + run.stderr)
        if show_run:
            show_run(rule, run)

    def on_late(late: LateAnswer) -> None:
        started = _running.get()  # A background script's thread has its rule's context.
        assert started is not None
        outcome = RuleOutcome(started.rule, late.event)
        outcome.decision = late.decision
        outcome.printed = started.printed
        log_decision(call, [late.event], NOTHING if outcome.observed else late.decision, [outcome])
        if not outcome.observed:
            deliver(late)

    call.on_run, call.on_late = on_run, on_late


def answer_and_record(outcome: RuleOutcome, shown: Event, call: Call) -> Decision | None:
    """The rule's answer to the event that it is `shown`."""
    was_running, was_observing = _running.set(outcome), observing.set(outcome.observed)
    try:
        return call.ask(outcome.rule, shown)
    except Exception as error:
        if not outcome.observed:
            raise
        return crash(False, f"rule {outcome.rule.name}", error, outcome.rule.place)
    finally:
        _running.reset(was_running)
        observing.reset(was_observing)
