"""A script that was written for Codex, Gemini CLI or Copilot CLI, as a rule.

The agent's `NativeHook` says what the script is shown, and what its answer means.
"""

from __future__ import annotations

import os

from hookport import hosts
from hookport.errors import HookportError
from hookport.policy.failure import crash
from hookport.policy.rule import OBSERVED_SECONDS, Rule, known_spec
from hookport.policy.script import ScriptRule
from hookport.protocol.table import TABLE
from hookport.scripts.launch import argv_of, session_variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hookport.codecs.command import CommandRun, Reading
    from hookport.policy.call import Call
    from hookport.policy.script import Reader
    from hookport.process import Launch
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event
    from hookport.protocol.host import Host
    from hookport.protocol.table import EventLike
    from hookport.scripts.run import ScriptRun

    Command = str | Sequence[str | os.PathLike[str]]


def script_rule(
    written_for: str | None, event: EventLike, command: Command, place: str, **options: Any
) -> ScriptRule:
    """The rule for a script of any agent's. The options are those of `ScriptRule`."""
    if written_for is None or written_for == hosts.DEFAULT:
        return ScriptRule(known_spec(event), command, place, **options)
    if written_for not in hosts.names() or not hosts.get(written_for).native_hook:
        choices = [hosts.DEFAULT, *(name for name in hosts.names() if hosts.get(name).native_hook)]
        raise HookportError(f"written_for must be one of {', '.join(choices)}, not {written_for!r}")
    return NativeScriptRule(hosts.get(written_for), event, command, place, **options)


class NativeScriptRule(ScriptRule):
    """Runs a command as the agent `host` runs a hook, whichever agent the event comes from."""

    reads_claudes_transcript = False

    def __init__(
        self,
        host: Host,
        event: EventLike,
        command: Command,
        place: str,
        *,
        matcher: str | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(matcher, str | None):
            raise HookportError('matcher must be text, as in matcher="Edit|Write"')
        self.hook = host.native_hook(host, event, matcher)
        super().__init__(self.hook.spec, command, place, **options)
        self.written_for = host.name
        self.matcher = matcher
        self.timeout = self.timeout or self.hook.seconds
        self.shell = self.shell if self.shell == "powershell" else "bash"
        self.identity = (host.name, self.hook.event_name, matcher, self.identity)

    def with_repeats(self) -> list[Rule]:
        """These agents may raise their usual event after a call that has failed, too."""
        if self.spec.name != "PostToolUse":
            return [self]
        repeat = object.__new__(type(self))
        vars(repeat).update(vars(self), spec=TABLE["PostToolUseFailure"], is_repeat=True)
        return [self, repeat]

    def observed(self) -> Rule:
        copy = super().observed()
        if not self.background and copy.timeout == self.hook.seconds:
            copy.timeout = min(self.hook.seconds, OBSERVED_SECONDS)
        return copy

    def dead_end(self) -> str | None:
        if self.matcher not in (None, "", "*", ".*", self.hook.matcher):
            title = self.hook.host.title
            return f"{title} ignores the matcher {self.matcher!r} on this event; leave it out"
        return self.hook.dead_end() or super().dead_end()

    def why_not(self, event: Event) -> str | None:
        try:
            if self.hook.payload_for(event) is None:
                hook = f"a hook with the matcher {self.matcher!r}" if self.matcher else "this hook"
                return f"{self.hook.host.title} would not run {hook} for it"
        except Exception:
            return None  # Doubt makes a rule fire.
        return super().why_not(event)

    def variables(self, event: Event | None = None) -> dict[str, str]:
        """`CLAUDE_PROJECT_DIR` is always among them, though a script for Codex is not given it."""
        common = super().variables(event)
        session = session_variables(event).get("CLAUDE_CODE_SESSION_ID", "") if event else ""
        own: dict[str, str] = self.hook.variables(common["CLAUDE_PROJECT_DIR"], session)
        return common | own | self.env

    def answer(self, event: Event, call: Call) -> Decision | None:
        """In its own agent the script is shown a whole patch, so it runs once for all the files."""
        if self in call.answered:
            earlier = call.answered[self]
            return None if earlier is None else earlier.replace(user_message=None, problems=())
        try:
            # From within the run, this error would count as the script's, which lets the call go.
            self.hook.payload_for(event)
            decision = super().answer(event, call)
        except Exception as error:  # The call could not be translated, and might have been refused.
            decision = crash(
                self.blocks_if_cut_short, f"translating for {self._label()}", error, ""
            )
        if decision is not None and decision.problems and decision.verdict == "deny":
            decision = self.hook.blocking(event, decision, call.host)
        if call.host is self.hook.host:
            call.answered[self] = decision
        return decision

    def _exchange(self, event: Event, running: Host) -> tuple[bytes, Reader]:
        from hookport.codecs.command import Reading

        sent = self.hook.payload_for(event)

        def read(run: CommandRun) -> Reading:
            decision = self.hook.read(event, sent, run, running)
            if run.exit_code not in (0, 2) and self.blocks_on_failure and not decision.problems:
                decision = decision.replace(problems=[f"exit code {run.exit_code}"])
            return Reading(decision, failed=bool(decision.problems))

        return self.hook.stdin(sent), read

    def _goes_on(self, run: ScriptRun) -> bool:
        run.wait()  # Only Claude Code lets a script send itself to the background.
        return False

    def _launch(self, event: Event, running: Host, in_project: bool = False) -> Launch:
        from hookport.process import Launch

        variables = self.variables(event)
        start = variables["CLAUDE_PROJECT_DIR"]
        command = self.hook.line(self.command) if isinstance(self.command, str) else self.command
        argv = argv_of(command, self.shell, variables)
        if not isinstance(command, str):  # A missing program then ends as it does in the agent.
            argv = ["bash", "-c", 'exec "$@"', "bash", *argv]
        if "CLAUDE_PROJECT_DIR" not in self.hook.variables(start, "") | self.env:
            del variables["CLAUDE_PROJECT_DIR"]
        # hookport itself sets some of Claude Code's variables, in every agent.
        hidden = set(hosts.get(hosts.DEFAULT).own_variables)
        if running is not self.hook.host:
            hidden.update(running.own_variables)
        return Launch(argv, start if os.path.isdir(start) else None, variables, hidden)
