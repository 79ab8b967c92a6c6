"""One run of a script rule, from its start to its answer, now or late."""

from __future__ import annotations

import errno
import os
import time

from hookport.codecs.command_reader import finished, goes_to_background, read
from hookport.codecs.command_writer import CommandRun
from hookport.codecs.payload import to_command_input
from hookport.codecs.shapes import trim
from hookport.errors import LimitError
from hookport.policy.call import Call, LateAnswer
from hookport.policy.failure import failure
from hookport.policy.process import Process
from hookport.policy.script import ScriptRule, session_variables
from hookport.policy.threads import Task
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.losses import with_problem


class ScriptRun:
    def __init__(self, rule: ScriptRule, event: Event, call: Call) -> None:
        self.rule = rule
        self.event = event
        self.call = call
        self.seconds = rule.timeout or rule.spec.timeout
        self.deadline = time.monotonic() + self.seconds

    def answer(self) -> Decision | None:
        try:
            self.process = self._start()
        except LimitError as error:
            return self._over_limit(error)
        except (OSError, ValueError) as error:
            return self._failed(f"could not start ({type(error).__name__})", str(error))
        if not self.rule.background:
            self.call.on_cancel.append(self.process.terminate)
            if self.call.cancelled:
                self.process.terminate()
            outcome = self._wait(may_pause=True)
            self.call.on_cancel.remove(self.process.terminate)
            if isinstance(outcome, Decision):
                return outcome
            if outcome is not None and not goes_to_background(outcome.stdout):
                return self._decision(outcome)
        self.call.background.append(Task(self._answer_late))
        return None

    def _start(self) -> Process:
        rule, cwd = self.rule, self.event.raw.get("cwd")
        if not (isinstance(cwd, str) and os.path.isdir(cwd)):
            cwd = rule.project if rule.project and os.path.isdir(rule.project) else None
        variables = session_variables(self.event) | rule.variables(self.event if cwd else None)
        if rule.plugin_root:
            try:
                os.makedirs(variables["CLAUDE_PLUGIN_DATA"], exist_ok=True)
            except OSError:
                pass  # most scripts never use it, and one that does will say so
        argv, stdin = rule.argv(variables), to_command_input(self.event, self.event).encode()
        try:
            return Process(argv, stdin, cwd, variables)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            return Process(["/bin/sh", *argv], stdin, cwd, variables)  # no shebang: as execvp does

    def _asks_for_background(self) -> bool:
        stdout = self.process.stdout
        end = stdout.find(b"\n", 0, 4096)
        return end > 0 and goes_to_background(stdout[:end].decode(errors="replace"))

    def _wait(self, may_pause: bool) -> CommandRun | Decision | None:
        """How the script ended, or the failure, or None if it asked for the background."""
        process = self.process
        try:
            if not process.wait(self.deadline, self._asks_for_background if may_pause else None):
                return None
        except BaseException as error:
            process.terminate()
            Task(process.end)  # the answer need not wait for a script that ignores SIGTERM
            if isinstance(error, LimitError):
                return self._over_limit(error)
            if isinstance(error, TimeoutError):
                cancelled = self.call.cancelled and not self.rule.background
                late = f"timed out after {self.seconds:g} s"
                return self._failed("was cancelled" if cancelled else late)
            raise
        process.close()
        run = finished(process.exit_code, process.stdout, process.stderr)
        if self.call.on_run:
            self.call.on_run(self.rule, run)
        return run

    def _decision(self, run: CommandRun) -> Decision:
        decision, failed, limit = read(self.event, run, self.rule.dialect)
        if limit:
            return self._over_limit(limit)
        if not decision.problems:
            return decision
        broken = self._failed("failed", "; ".join(decision.problems))
        decision = with_problem(decision.replace(problems=()), broken.problems[0])
        if failed and self.rule.blocks_on_failure and decision.verdict != "deny":
            return decision.replace(verdict="deny", reason=broken.problems[0])
        return decision

    def _answer_late(self) -> None:
        run = self._wait(may_pause=False)
        assert run is not None
        rewake = False
        if isinstance(run, Decision):
            decision = run.replace(verdict=None, reason=None)
        else:
            if goes_to_background(run.stdout):
                run.stdout = run.stdout.partition("\n")[2]
            rewake = self.rule.rewake and run.exit_code == 2
            decision = self._late_decision(run, rewake)
        if vars(decision):
            self.call.on_late(LateAnswer(self.event, decision, rewake))

    def _late_decision(self, run: CommandRun, rewake: bool) -> Decision:
        said = read(self.event, run, self.rule.dialect).decision
        context = [*said.context, *said.next_prompt_context]
        if self.call.memory and not rewake:
            context = self.call.memory.unsaid(self.event, context)
        problems = list(said.problems)
        if rewake:
            text = trim(run.stderr) or said.reason or trim(run.stdout) or "A hook exited with 2."
            context.insert(0, " ".join(filter(None, (self.rule.rewake_message, text))))
            problems.clear()
        elif not said.may_proceed or said.updated_input is not None:
            wish = said.reason or said.halt_reason or said.verdict or "updatedInput"
            problems.append(f"a background hook cannot block or rewrite: {wish}")
        decision = Decision(context=context, user_message=said.user_message)
        if not problems:
            return decision
        return with_problem(decision, self._failed("failed", "; ".join(problems)).problems[0])

    def _label(self) -> str:
        name = " ".join(self.rule.name.split())
        return f"script `{name if len(name) <= 80 else name[:77] + '...'}` at {self.rule.place}"

    def _failed(self, cause: str, detail: str = "") -> Decision:
        return failure(self.rule.blocks_on_failure, f"{self._label()} {cause}", detail)

    def _over_limit(self, error: LimitError) -> Decision:
        # The limit is hookport's, not the host's, and the script might have refused.
        rule = self.rule
        gates = rule.spec.gates and rule.on_failure is None and not rule.background
        return failure(gates or rule.blocks_on_failure, f"{self._label()} hit a limit: {error}")
