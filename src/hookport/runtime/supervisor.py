"""Run a command hook's rules in a forked child, so that no rule can take the answer with it.

Only another process can stop a rule that never lets go of the interpreter, as a runaway regular
expression does, or outlive one that crashes it. The child reports each rule as it starts and as it
answers. If the child dies, the answers so far stand, the rule that was running has failed, and a
new child runs the rest. The hook can also exit while the child sees background scripts out.
"""

from __future__ import annotations

import _thread
import json
import marshal
import os
import select
import sys
import time

from hookport.codecs.command import CommandRun
from hookport.policy.failure import failure
from hookport.policy.function import FunctionRule
from hookport.protocol.decision import JSON_NULL, Decision
from hookport.runtime.streams import EXIT_SECONDS, exit_now, leave

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any, NoReturn

    from hookport.policy.call import Call, RuleOutcome
    from hookport.policy.rule import Rule
    from hookport.protocol.events import Event

    Key = tuple[int, int]  # The `id` of an event and of a rule, which a fork preserves.
else:
    import _signal as signal  # `signal` only adds enums to this, at 2% of a call.

_TICK_SECONDS = 0.1
_SLACK_SECONDS = 1.0  # This lets a rule's own timeout, with its better message, come first.
_SIZE_BYTES = 4


class Supervisor:
    """Watches the rules that were `selected` for each of the `events`, until a `deadline`."""

    def __init__(
        self,
        events: Sequence[Event],
        selected: Sequence[Sequence[Rule]],
        call: Call,
        deadline: float | None,
    ) -> None:
        self._rules = {
            (id(event), id(rule)): rule
            for event, rules in zip(events, selected, strict=True)
            for rule in rules
        }
        self._call = call
        self._deadline = deadline
        self._known: dict[Key, Decision | None] = {}
        self._started: dict[Key, float] = {}
        call.known = self._known

    def serve(
        self, answer: Callable[[], CommandRun], write: Callable[[CommandRun], int]
    ) -> NoReturn:
        """Have children call `answer` until one succeeds, `write` its result here, and exit."""
        if _thread._count():  # The policy's own threads would not survive a fork.
            leave(write(answer()), self._call)
        signal.setitimer(signal.ITIMER_REAL, 0)  # From here on, the deadline is watched below.
        while len(self._known) < len(self._rules):
            child = _Child(answer, self._call, own_group=self._deadline is not None)
            run = self._watch(child)
            if run is not None:
                code = write(run)
                child.let_finish()
                os._exit(code)
            child.kill()
        os._exit(write(answer()))  # Every answer is known by now, so no rule runs here.

    def _watch(self, child: _Child) -> CommandRun | None:
        """The child's result. Without one, at least one more rule's answer is known."""
        self._started = {}
        for kind, *details in child.reports():
            if kind == "result":
                return CommandRun(*details)
            if kind == "started":
                self._started[details[0]] = time.monotonic()
            elif kind == "answered":
                del self._started[details[0]]
                self._known[details[0]] = decision_from(details[1])
            elif self._deadline and time.monotonic() > self._deadline:
                self._fail(list(self._rules), "took longer than the host waits (TimeoutError)")
                return None
            elif overdue := self._overdue():
                self._fail(overdue, "gave no answer in time (TimeoutError)")
                return None
        running = [key for key in self._started if isinstance(self._rules[key], FunctionRule)]
        self._fail(running or list(self._rules), "ended the process (SystemExit)")
        return None

    def _overdue(self) -> list[Key]:
        """The functions that are well past their timeout, so that the child must be stuck."""
        now = time.monotonic()
        return [
            key
            for key, started in self._started.items()
            if isinstance(rule := self._rules[key], FunctionRule)
            and rule.timeout
            and now > started + rule.timeout + _SLACK_SECONDS
        ]

    def _fail(self, keys: list[Key], cause: str) -> None:
        for key in keys:
            rule = self._rules[key]
            # A rule that never got its turn did not break, so its `on_failure` is no excuse.
            was_kept_out = key not in self._started and rule.spec.gates and not rule.background
            blocks = rule.blocks_if_cut_short or was_kept_out
            what = cause if key in self._started else f"did not run: another {cause}"
            broken = failure(blocks, f"rule {rule.name} at {rule.place} {what}")
            self._known.setdefault(key, broken)


class _Child:
    """A forked process that runs the rules, and the pipe on which it reports."""

    def __init__(self, answer: Callable[[], CommandRun], call: Call, own_group: bool) -> None:
        self._own_group = own_group
        self._reports, tell = os.pipe()
        listen, self._lifeline = os.pipe()
        sys.stdout.flush()  # Otherwise both processes would print what is buffered.
        self._pid = os.fork()
        if self._pid == 0:
            os.close(self._reports)
            os.close(self._lifeline)
            if own_group:
                os.setsid()
            _work(answer, call, tell, listen)
        os.close(tell)
        os.close(listen)

    def reports(self) -> Iterator[tuple[Any, ...]]:
        """What the child says until it ends, with a tick whenever it is time to check on it."""
        received = bytearray()
        while True:
            if select.select([self._reports], [], [], _TICK_SECONDS)[0]:
                if not (data := os.read(self._reports, 1 << 16)):
                    return
                received += data
            elif self._has_ended():  # A process that a rule forked may still hold the pipe.
                return
            while len(received) >= (end := _SIZE_BYTES + int.from_bytes(received[:_SIZE_BYTES])):
                yield marshal.loads(received[_SIZE_BYTES:end])
                del received[:end]
            yield ("tick",)

    def _has_ended(self) -> bool:
        try:
            return os.waitpid(self._pid, os.WNOHANG)[0] != 0
        except ChildProcessError:
            return True

    def let_finish(self) -> None:
        """Wait, briefly, until the child has run its exit handlers or closed the pipe to linger."""
        if not select.select([self._reports], [], [], EXIT_SECONDS + _SLACK_SECONDS)[0]:
            self.kill()

    def kill(self) -> None:
        """End the child, first giving it a moment to end its scripts."""
        os.close(self._lifeline)
        select.select([self._reports], [], [], 2 * _TICK_SECONDS)
        os.close(self._reports)
        try:
            if self._own_group:
                os.killpg(self._pid, signal.SIGKILL)
            elif not self._has_ended():
                os.kill(self._pid, signal.SIGKILL)
        except OSError:
            pass  # It is gone already.


def _work(answer: Callable[[], CommandRun], call: Call, tell: int, lifeline: int) -> NoReturn:
    """The child's side: report each rule and the result, and end if the hook ends first."""
    writing = _thread.allocate_lock()
    answered = False

    def report(*message: Any) -> None:
        data = marshal.dumps(message)
        unsent = memoryview(len(data).to_bytes(_SIZE_BYTES) + data)
        with writing:
            while unsent:
                unsent = unsent[os.write(tell, unsent) :]

    def report_answer(outcome: RuleOutcome) -> None:
        report("answered", (id(outcome.event), id(outcome.rule)), fields_of(outcome.decision))

    def end_with_the_hook() -> None:
        os.read(lifeline, 1)
        if not answered:
            exit_now(1)

    signal.signal(signal.SIGTERM, lambda *_: exit_now(1))
    _thread.start_new_thread(end_with_the_hook, ())
    call.on_start = lambda outcome: report("started", (id(outcome.event), id(outcome.rule)))
    call.on_answer = report_answer
    run = answer()
    answered = True
    lingers = not all(task.wait(0) for task in call.background)
    if lingers:
        run.stderr += (
            "hookport: a background script is still running; its answer is not delivered\n"
        )
    report("result", run.exit_code, run.stdout, run.stderr)
    if lingers:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        if os.getsid(0) != os.getpid():
            os.setsid()
        os.close(tell)
    leave(0, call)


def fields_of(decision: Decision | None) -> tuple[str, list[str]] | None:
    """A decision as JSON, and the names of its fields that are set to `null`."""
    if decision is None:
        return None
    nulls = [name for name, value in vars(decision).items() if value is JSON_NULL]
    fields = {name: value for name, value in vars(decision).items() if name not in nulls}
    return json.dumps(fields), nulls


def decision_from(report: tuple[str, list[str]] | None) -> Decision | None:
    """The decision that `fields_of` took apart."""
    if report is None:
        return None
    fields, nulls = report
    return Decision(**json.loads(fields) | dict.fromkeys(nulls, JSON_NULL))
