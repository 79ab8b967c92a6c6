"""Existing hooks as rules: a script, and a web service.

`hookport.scripts` runs them. This file holds their options, and says what their failures mean.
What starts a process or a request is slow to import, so it waits for an event that needs it.
"""

from __future__ import annotations

import os

from hookport import hosts
from hookport.codecs.payload import to_command_input
from hookport.errors import HookFailedError, HookportError, LimitError
from hookport.policy.call import LateAnswer
from hookport.policy.failure import crash, failure
from hookport.policy.recording import deliver_late, keep_run
from hookport.policy.rule import Rule, watch_patterns
from hookport.protocol.decision import Decision, with_problem
from hookport.protocol.host import DEFAULT_DIALECT
from hookport.scripts.launch import argv_of, plugin_variables, session_variables
from hookport.session.project import start_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping, Sequence
    from typing import Any, TypeVar

    from hookport.codecs.command import CommandRun, Reading
    from hookport.policy.call import Call
    from hookport.process import Launch
    from hookport.protocol.events import Event
    from hookport.protocol.host import Host
    from hookport.protocol.table import EventSpec
    from hookport.scripts.prestart import SpareKeeper
    from hookport.scripts.run import ScriptRun
    from hookport.scripts.transcript import LentTranscript
    from hookport.watching import Watch

    T = TypeVar("T")
    Reader = Callable[[CommandRun], Reading]

_LONGEST_LABEL = 80


class _HookRule(Rule):
    """What the two kinds share: the wording of a failure, and whether it refuses the event."""

    waits = True
    fails_as_in_host = True

    def _failure(self, error: HookFailedError | LimitError) -> Decision:
        if isinstance(error, LimitError):
            # The limit is hookport's, not the host's, and the hook might have refused.
            return failure(self.blocks_if_cut_short, f"{self._label()} hit a limit: {error}")
        return failure(self.blocks_on_failure, f"{self._label()} {error}", error.detail)


class ScriptRule(_HookRule):
    """Runs a command for each event, as a host runs a hook. `Policy.wrap` explains the options."""

    reads_claudes_transcript = True

    def __init__(
        self,
        spec: EventSpec,
        command: str | Sequence[str | os.PathLike[str]],
        place: str,
        *,
        shell: str | None = None,
        plugin_root: str | os.PathLike[str] | None = None,
        plugin_data: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        background: bool = False,
        rewake: bool = False,
        rewake_message: str | None = None,
        prestart: bool = False,
        watch: Watch = (),
        **options: Any,
    ) -> None:
        try:
            self.command = command if isinstance(command, str) else tuple(map(os.fsdecode, command))
        except TypeError:
            forms = "a shell line or a list of words"
            raise HookportError(f"command must be {forms}, not {command!r}") from None
        name = self.command if isinstance(self.command, str) else " ".join(self.command)
        if not name.strip():
            raise HookportError("the command is empty")
        if shell not in (None, "bash", "powershell"):
            raise HookportError(f'shell must be "bash" or "powershell", not {shell!r}')
        if not all(isinstance(text, str) for pair in (env or {}).items() for text in pair):
            raise HookportError("env must map text to text")
        if not isinstance(prestart, bool):
            raise HookportError(f"prestart must be True or False, not {prestart!r}")
        super().__init__(spec, name, place, **options)
        # As in a settings file, "bash" is the host's default shell, which may be /bin/sh.
        self.shell = shell if shell == "powershell" else self.dialect.shell
        self.plugin_root = os.fspath(plugin_root) if plugin_root else None
        self.plugin_data = os.fspath(plugin_data) if plugin_data else None
        self.env = dict(env or {})
        self.background = background or rewake
        self.rewake = rewake
        self.rewake_message = rewake_message
        self.prestart = prestart
        self.watch = watch_patterns(watch)
        self._spares: SpareKeeper | None = None
        project = self.project if "CLAUDE_PROJECT_DIR" in name else None
        started = (self.command, self.shell, project, self.plugin_root, *self.env.items())
        self.identity = (self.when, *started)

    def variables(self, event: Event | None = None) -> dict[str, str]:
        """What the script's environment has beyond this process's own."""
        variables = {**self.env, "CLAUDE_PROJECT_DIR": self.project or start_folder(event)}
        if self.plugin_root:
            variables |= plugin_variables(self.plugin_root, self.plugin_data, variables)
        return variables

    def answer(self, event: Event, call: Call) -> Decision | None:
        """Run the script to its end, or until it goes to the background."""
        spares = self._spare_keeper() if self.prestart and call.resident else None
        lent = self._lend_transcript(event)
        try:
            decision = self._run(event, call, spares, lent)
        except (HookFailedError, LimitError) as error:
            decision = self._failure(error)
        finally:
            if lent and not lent.is_in_background:
                lent.remove()
        for problem in filter(None, [lent and lent.problem, spares and spares.take_problem()]):
            decision = Decision() if decision is None else decision
            decision = with_problem(decision, f"hookport: {self._label()} {problem}")
        return decision

    def _lend_transcript(self, event: Event) -> LentTranscript | None:
        """Another agent's conversation in Claude Code's form. A tool call does not wait for one."""
        read = vars(event).get("_read_conversation")
        if not (read and self.reads_claudes_transcript) or self.spec.has_tool:
            return None
        from hookport.scripts.transcript import LentTranscript

        return LentTranscript(event, read)

    def _run(
        self, event: Event, call: Call, spares: SpareKeeper | None, lent: LentTranscript | None
    ) -> Decision | None:
        from hookport.scripts.run import ScriptRun, could_not_start

        try:
            launch = self._launch(event, call.host, call.starts_scripts_in_project)
            stdin, read = self._exchange(lent.event if lent else event, call.host)
        except (OSError, ValueError) as error:
            raise could_not_start(error) from None
        run = ScriptRun(launch, stdin, self.timeout or self.spec.timeout, spares)
        if self.background or _wait_for(lambda: self._goes_on(run), run.cancel, call):
            from hookport.policy.threads import Task

            if lent:
                lent.is_in_background = True
            call.background.append(Task(lambda: self._answer_late(event, run, read, call, lent)))
            return None
        output = run.wait()
        keep_run(output)
        reading = read(output)
        if reading.limit:
            raise reading.limit
        decision = self._with_problems_told(reading.decision)
        if reading.failed and self.blocks_on_failure and decision.verdict != "deny":
            return decision.replace(verdict="deny", reason=decision.problems[0])
        return decision

    def _exchange(self, event: Event, running: Host) -> tuple[bytes, Reader]:
        """The script's stdin, and what reads its output."""
        from hookport.codecs.command import read

        return to_command_input(event, event).encode(), lambda run: read(event, run, self.dialect)

    def _goes_on(self, run: ScriptRun) -> bool:
        """Wait until the script ends or asks for the background, and say whether it asked."""
        return run.asks_for_background()

    def _answer_late(
        self, event: Event, run: ScriptRun, read: Reader, call: Call, lent: LentTranscript | None
    ) -> None:
        from hookport.scripts.run import read_late

        try:
            output = run.wait()
        except (HookFailedError, LimitError) as error:
            told = self._failure(error).replace(verdict=None, reason=None)
            deliver_late(LateAnswer(event, told, rewake=False), call)
            return
        finally:
            if lent:
                lent.remove()
        keep_run(output)
        wakes = self.rewake and output.exit_code == 2
        decision = self._with_problems_told(read_late(output, lambda it: read(it).decision, wakes))
        context = list(decision.context)
        if wakes and self.rewake_message:
            context[0] = f"{self.rewake_message} {context[0]}"
        elif call.memory and not wakes:
            context = call.memory.not_yet_given(event, context)
        decision = decision.replace(context=context)
        if vars(decision):
            deliver_late(LateAnswer(event, decision, wakes), call)

    def _launch(self, event: Event, running: Host, in_project: bool = False) -> Launch:
        from hookport.process import Launch

        cwd = event.raw.get("cwd")
        if not (isinstance(cwd, str) and os.path.isdir(cwd)):
            cwd = self.project if self.project and os.path.isdir(self.project) else None
        variables = session_variables(event) | self.variables(event if cwd else None)
        if in_project and os.path.isdir(variables["CLAUDE_PROJECT_DIR"]):
            cwd = variables["CLAUDE_PROJECT_DIR"]
        if self.plugin_root:
            try:
                os.makedirs(variables["CLAUDE_PLUGIN_DATA"], exist_ok=True)
            except (OSError, ValueError):
                pass  # Most scripts never use the folder, and one that does will say so.
        # A script that saw another agent's variables might answer in that agent's format.
        is_at_home = running.native or self.dialect is running.dialect is not DEFAULT_DIALECT
        hidden = () if is_at_home else running.own_variables
        return Launch(argv_of(self.command, self.shell, variables), cwd, variables, hidden)

    def _label(self) -> str:
        name = " ".join(self.name.split())
        if len(name) > _LONGEST_LABEL:
            name = name[: _LONGEST_LABEL - 3] + "..."
        return f"script `{name}` at {self.place}"

    def start_spare(self, event: Event, seconds: float = 0.3) -> None:
        """Start a spare for this event now, and give it `seconds` to reach its read of stdin."""
        self._spare_keeper().start(self._launch(event, hosts.get(hosts.DEFAULT)), seconds)

    def discard_spare(self) -> None:
        """End the spare, if there is one. The next answer starts another."""
        if self._spares:
            self._spares.discard()

    @property
    def answers_from_spares(self) -> int:
        """How many events a spare has answered so far."""
        return self._spares.answers if self._spares else 0

    def _spare_keeper(self) -> SpareKeeper:
        import weakref

        # This is imported before the test, or two events at once would each make a keeper.
        from hookport.scripts.prestart import SpareKeeper

        if self._spares is None:
            self._spares = SpareKeeper(self.watch)
            # The spare ends when the rule is dropped, and when the program exits.
            weakref.finalize(self, self._spares.discard)
        return self._spares


class HttpRule(_HookRule):
    """Posts each event to `url`.

    A value of `headers` may use those variables of `env`, or of this process, that are among
    `allowed_variables`.
    """

    def __init__(
        self,
        spec: EventSpec,
        url: str,
        place: str,
        *,
        headers: Mapping[str, str],
        allowed_variables: Collection[str],
        env: Mapping[str, str],
        plugin_root: os.PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        # The URL is left out of the name, which a model may read, since it often holds a secret.
        super().__init__(spec, "the http hook", place, **options)
        self.url = url
        self.identity = ("http", url, self.when, str(plugin_root))
        self._headers = headers
        self._allowed_variables = allowed_variables
        self._env = env

    def answer(self, event: Event, call: Call) -> Decision:
        """A server's failure does what it does in the host. hookport's own may hide a refusal."""
        from hookport.scripts.http import Request, header_value, read_reply

        environment = {**os.environ, **self._env}
        allowed = {name: environment.get(name, "") for name in self._allowed_variables}
        headers = {name: header_value(text, allowed) for name, text in self._headers.items()}
        try:
            body = to_command_input(event, event).removesuffix("\n").encode()
            request = Request(self.url, headers, body, self.timeout or self.spec.timeout)
            reply = _wait_for(request.wait, request.cancel, call)
            return self._with_problems_told(read_reply(event, reply, self.dialect))
        except (HookFailedError, LimitError) as error:
            return self._failure(error)
        except Exception as error:
            return crash(self.blocks_if_cut_short, self.name, error, self.place)


def _wait_for(wait: Callable[[], T], cancel: Callable[[], None], call: Call) -> T:
    """What `wait` returns. If the call is cancelled before then, `cancel` is called."""
    call.on_cancel.append(cancel)
    try:
        if call.cancelled:
            cancel()
        return wait()
    finally:
        call.on_cancel.remove(cancel)
