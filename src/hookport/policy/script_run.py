"""One run of a script, from its start to its answer, which may come late."""

from __future__ import annotations

import time

from hookport.codecs.command import CommandRun, finished, goes_to_background, read, trim
from hookport.codecs.payload import to_command_input
from hookport.errors import LimitError
from hookport.policy.call import LateAnswer
from hookport.policy.failure import failure
from hookport.policy.process import Process
from hookport.policy.threads import Task
from hookport.protocol.decision import Decision
from hookport.protocol.fit import with_problem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hookport.policy.call import Call
    from hookport.policy.process import Launch
    from hookport.policy.rule import Rule
    from hookport.policy.spares import Spare, SpareKeeper
    from hookport.protocol.events import Event

_LONGEST_LABEL = 80
_LONGEST_FIRST_LINE = 4096


class ScriptRun:
    """Answers one event with one script. The script's timeout counts from now.

    `spares` may hold the script already started. `rewake_message` goes before the text with which
    a background script wakes the model.
    """

    def __init__(
        self,
        rule: Rule,
        event: Event,
        call: Call,
        *,
        spares: SpareKeeper | None,
        rewake_message: str | None,
    ) -> None:
        self._rule = rule
        self._event = event
        self._call = call
        self._spares = spares
        self._rewake_message = rewake_message
        self._seconds = rule.timeout or rule.spec.timeout
        self._deadline = time.monotonic() + self._seconds
        self._spare: Spare | None = None
        self._early_output: CommandRun | None = None  # of a script that asked to answer late

    def answer(self, prepare: Callable[[], Launch]) -> Decision | None:
        """The script's decision, or None if it will answer late. `prepare` says how to start it."""
        try:
            self._launch = prepare()
            self._start()
        except (LimitError, OSError, ValueError) as error:
            return self._could_not_start(error)
        decision = None if self._rule.background else self._answer_now()
        if decision is None:
            self._call.background.append(Task(self._answer_late))
        if self._spares and (problem := self._spares.take_problem()):
            decision = Decision() if decision is None else decision
            return with_problem(decision, f"hookport: {self._label()} {problem}")
        return decision

    def _start(self) -> None:
        self._stdin = to_command_input(self._event, self._event).encode()
        if self._spares:
            self._spare = self._spares.hand_over(self._launch, self._stdin)
        self._process = self._spare or Process.run(self._launch, self._stdin)

    def _answer_now(self) -> Decision | None:
        self._call.on_cancel.append(self._terminate)
        outcome = self._wait(in_background=False)
        self._call.on_cancel.remove(self._terminate)
        if outcome is None or isinstance(outcome, Decision):
            return outcome
        if goes_to_background(outcome.stdout):
            self._early_output = outcome
            return None
        return self._decision(outcome)

    def _terminate(self) -> None:
        self._process.terminate()

    def _wait(self, in_background: bool) -> CommandRun | Decision | None:
        """How the script ended, or the failure, or None if it asked to go to the background."""
        process = self._process
        cancellable = not in_background
        if cancellable and self._call.cancelled:
            process.terminate()
        pause = None if in_background else self._asks_for_background
        try:
            if not process.wait(self._deadline, pause):
                return None
        except BaseException as error:
            process.terminate()
            Task(process.end)  # The answer need not wait for a script that ignores SIGTERM.
            if isinstance(error, LimitError):
                return self._over_limit(error)
            if not isinstance(error, TimeoutError):
                raise
            if cancellable and self._call.cancelled:
                return self._failed("was cancelled")
            return self._failed(f"timed out after {self._seconds:g} s")
        process.close()
        if self._spares and self._spare and not self._spares.accept(self._spare):
            return self._run_cold(in_background)
        if self._spares:
            self._spares.refill_soon(self._launch)
        run = finished(process.exit_code, process.stdout, process.stderr)
        if self._call.on_run:
            self._call.on_run(self._rule, run)
        return run

    def _run_cold(self, in_background: bool) -> CommandRun | Decision | None:
        """Start again, after a spare whose answer does not count."""
        self._spare = None
        try:
            self._process = Process.run(self._launch, self._stdin)
        except (LimitError, OSError, ValueError) as error:
            return self._could_not_start(error)
        return self._wait(in_background)

    def _asks_for_background(self) -> bool:
        """Whether the script's first line asks the host not to wait for it."""
        stdout = self._process.stdout
        end = stdout.find(b"\n", 0, _LONGEST_FIRST_LINE)
        return end > 0 and goes_to_background(stdout[:end].decode(errors="replace"))

    def _decision(self, run: CommandRun) -> Decision:
        reading = read(self._event, run, self._rule.dialect)
        decision, failed, limit = reading.decision, reading.failed, reading.limit
        if limit:
            return self._over_limit(limit)
        if not decision.problems:
            return decision
        problem = self._failed("failed", "; ".join(decision.problems)).problems[0]
        decision = with_problem(decision.replace(problems=()), problem)
        if failed and self._rule.blocks_on_failure and decision.verdict != "deny":
            return decision.replace(verdict="deny", reason=problem)
        return decision

    def _answer_late(self) -> None:
        outcome = self._early_output or self._wait(in_background=True)
        assert outcome is not None
        rewake = False
        if isinstance(outcome, Decision):
            decision = outcome.replace(verdict=None, reason=None)
        else:
            if goes_to_background(outcome.stdout):
                outcome.stdout = outcome.stdout.partition("\n")[2]
            rewake = self._rule.rewake and outcome.exit_code == 2
            decision = self._late_decision(outcome, rewake)
        if vars(decision):
            self._call.on_late(LateAnswer(self._event, decision, rewake))

    def _late_decision(self, run: CommandRun, rewake: bool) -> Decision:
        """What is left of an answer that comes after the action: context and messages."""
        answer = read(self._event, run, self._rule.dialect).decision
        context = [*answer.context, *answer.next_prompt_context]
        if self._call.memory and not rewake:
            context = self._call.memory.not_yet_given(self._event, context)
        problems = list(answer.problems)
        if rewake:
            text = trim(run.stderr) or answer.reason or trim(run.stdout) or "A hook exited with 2."
            context.insert(0, f"{self._rewake_message} {text}" if self._rewake_message else text)
            problems.clear()
        elif not answer.may_proceed or answer.updated_input is not None:
            wish = answer.reason or answer.halt_reason or answer.verdict or "updatedInput"
            problems.append(f"a background hook cannot block or rewrite: {wish}")
        decision = Decision(context=context, user_message=answer.user_message)
        if not problems:
            return decision
        return with_problem(decision, self._failed("failed", "; ".join(problems)).problems[0])

    def _label(self) -> str:
        name = " ".join(self._rule.name.split())
        if len(name) > _LONGEST_LABEL:
            name = name[: _LONGEST_LABEL - 3] + "..."
        return f"script `{name}` at {self._rule.place}"

    def _failed(self, cause: str, detail: str = "") -> Decision:
        return failure(self._rule.blocks_on_failure, f"{self._label()} {cause}", detail)

    def _could_not_start(self, error: Exception) -> Decision:
        if isinstance(error, LimitError):
            return self._over_limit(error)
        return self._failed(f"could not start ({type(error).__name__})", str(error))

    def _over_limit(self, error: LimitError) -> Decision:
        # The limit is hookport's, not the host's, and the script might have refused.
        return failure(self._rule.blocks_if_cut_short, f"{self._label()} hit a limit: {error}")
