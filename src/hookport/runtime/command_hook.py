"""Be a command hook: read stdin, answer, exit."""

from __future__ import annotations

import os
import sys

from hookport.codecs.command_writer import CommandRun, to_command_output
from hookport.codecs.payload import from_command_input
from hookport.errors import HookportError
from hookport.lazy import LazyModule
from hookport.policy.call import Call, LateAnswer
from hookport.policy.dispatch import select
from hookport.policy.failure import crash, failure
from hookport.policy.function import FunctionRule
from hookport.policy.loading import LoadError, load_policy
from hookport.policy.policy import Policy
from hookport.protocol.fold import fold
from hookport.protocol.losses import with_losses, with_problem
from hookport.protocol.table import spec_of
from hookport.runtime.streams import claim_stdout, read_stdin, without_silent_exit, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, NoReturn

    from hookport.policy.rule import Rule
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event
    from hookport.protocol.table import EventLike
    from hookport.runtime import supervisor, wiring
else:
    supervisor = LazyModule("hookport.runtime.supervisor")
    wiring = LazyModule("hookport.runtime.wiring")


class CommandHook:
    """One call. The arguments are what `install` records in a settings entry."""

    way_out = "To switch the guard off, remove its hook from the settings, or `hookport uninstall`."

    def __init__(
        self,
        event: str | None = None,
        on_failure: str = "block",
        lane: str = "",
        installed: str | None = None,
        scope: str | None = None,
    ) -> None:
        self.recorded_event = event
        self.blocks = on_failure != "continue"
        self.lane = lane
        self.installed = installed
        if scope:
            self.way_out = way_out(scope)
        self.stdout = claim_stdout()

    def serve(self, load: Callable[[Event], Policy]) -> NoReturn:
        try:
            event = self.decode(read_stdin())
        except HookportError as error:
            if self.recorded_event is None:
                sys.exit(self.write(CommandRun(2, "", f"hookport: {error}\n{self.way_out}\n")))
            broken = failure(self._gates(self.recorded_event), str(error))
            sys.exit(self.reply(self.recorded_event, broken))
        try:
            policy = without_silent_exit(lambda: load(event))
        except LoadError as error:
            sys.exit(self.reply(event, error.decision(self._gates(event))))
        rules = select(policy.rules(spec_of(event).name), event)
        if self.installed is not None:
            rules = [rule for rule in rules if delivery_of(rule) == self.lane]
        late: list[LateAnswer] = []
        call = Call(late.append)

        def answer() -> int:
            decision = policy.decide_call(event, call, rules)
            if self.lane:
                call.wait_for_background()
                return self._reply_late(event, decision, late)
            return self.reply(event, self._warn_if_outdated(event, policy, decision))

        if any(rule.waits for rule in rules):
            supervisor.supervise(answer, call, rules, lambda broken: self.reply(event, broken))
        code = without_silent_exit(answer)
        if "threading" in sys.modules:
            supervisor.leave(code, call)
        sys.exit(code)

    def decode(self, stdin: bytes) -> Event:
        return from_command_input(stdin)

    def encode(self, event: EventLike, decision: Decision) -> CommandRun:
        decision = with_losses(event, decision, "claude", "command")
        run = to_command_output(event, decision)
        if decision.problems:
            run.stderr += "".join(f"{problem}\n" for problem in decision.problems)
            if "user_message" not in spec_of(event).effects and run.exit_code == 0:
                run.exit_code = 0 if decision.worktree_path else 1  # so the host shows stderr
        return run

    def reply(self, event: EventLike, decision: Decision) -> int:
        """Write the answer, and return the exit code."""
        if decision.problems and decision.verdict == "deny" and self.way_out:
            decision = decision.replace(
                user_message=f"{decision.user_message or ''}\n{self.way_out}"
            )
        try:
            run = self.encode(event, decision)
        except (TypeError, ValueError, RecursionError, MemoryError) as error:
            run = self.encode(event, crash(self._gates(event), "the answer", error, __file__))
        return self.write(run)

    def write(self, run: CommandRun) -> int:
        write_all(self.stdout, run.stdout)
        os.close(self.stdout)
        write_all(2, run.stderr)
        return run.exit_code or 0

    def _gates(self, event: EventLike) -> bool:
        return self.blocks and spec_of(event).gates and not self.lane

    def _reply_late(self, event: Event, decision: Decision, late: Sequence[LateAnswer]) -> int:
        """The host runs this entry in the background, and delivers what it says."""
        decision = fold(event, [decision, *(answer.decision for answer in late)])
        if any(answer.rewake for answer in late):
            return self.write(CommandRun(2, "", "\n".join([*decision.context, *decision.problems])))
        return self.reply(event, decision)

    def _warn_if_outdated(self, event: Event, policy: Policy, decision: Decision) -> Decision:
        if self.installed is None:
            return decision
        if not self.blocks and (spec := spec_of(event)).gates and wiring.fails_closed(policy, spec):
            problem = f"hookport: as installed, {spec.name} goes ahead if the policy does not load"
            decision = with_problem(decision, f"{problem}; run `hookport install` again")
        missing = {entry_key(rule) for rule in policy.rules()}.difference(self.installed.split(","))
        if not missing:
            return decision
        problem = f"hookport: the policy's rules for {', '.join(sorted(missing))} are not installed"
        return with_problem(decision, f"{problem} and do not run; run `hookport install` again")


def way_out(scope: str, host: str = "claude") -> str:
    flags = f" --host {host}" * (host != "claude") + f" --scope {scope}" * (scope != "local")
    return f"Fix the policy, or switch it off with `hookport uninstall{flags}`."


def delivery_of(rule: Rule) -> str:
    """Background rules get entries of their own, so that the host delivers their answers."""
    return "rewake" if rule.rewake else "async" if rule.background else ""


def entry_key(rule: Rule) -> str:
    """What a settings entry must offer for the rule to be reached."""
    watched = rule.matcher if rule.spec.on == "file_path" else None
    return ":".join(filter(None, (rule.spec.name, delivery_of(rule), watched))).replace(",", ";")


class _ScriptHook(CommandHook):
    way_out = "To switch the guard off, remove its hook from the settings."

    def encode(self, event: EventLike, decision: Decision) -> CommandRun:
        # The script may have printed before it called run_hook, which would void the JSON.
        run = super().encode(event, decision)
        spec = spec_of(event)
        halts = decision.halt and not decision.halt_after_call and spec.gates
        if (
            halts or (decision.verdict == "deny" and "deny" in spec.effects)
        ) and run.exit_code != 2:
            reason = decision.reason or decision.halt_reason or ""
            return CommandRun(2, run.stdout, f"{reason}\n{run.stderr}")
        return run


def run_hook(policy_or_function: Policy | Callable[[Any], object]) -> NoReturn:
    """Be a command hook. A bare function is given whichever event arrives."""
    if isinstance(policy_or_function, Policy):
        policy = policy_or_function
        _ScriptHook(on_failure=policy.on_failure).serve(lambda _: policy)
    function = policy_or_function

    def policy_for(event: Event) -> Policy:
        policy = Policy()
        policy.add(FunctionRule(spec_of(event), function))
        return policy

    _ScriptHook().serve(policy_for)


def run_file(reference: str, **record: str) -> NoReturn:
    """`hookport run`."""
    CommandHook(**record).serve(lambda _: load_policy(reference))
