"""An existing hook script as a rule: its options, and the process that they describe."""

from __future__ import annotations

import os

from hookport import hosts
from hookport.errors import HookportError
from hookport.policy.rule import Rule
from hookport.session.project import project_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from hookport.policy.call import Call
    from hookport.policy.process import Launch
    from hookport.policy.spares import SpareKeeper
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event
    from hookport.protocol.table import EventSpec

SHELLS = {
    "sh": ("/bin/sh", "-c"),
    "bash": ("bash", "-c"),
    "powershell": ("pwsh", "-NoProfile", "-NonInteractive", "-Command"),
}
PLACEHOLDERS = ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA")
_LONGEST_SESSION_VARIABLE = 1000


class ScriptRule(Rule):
    """Runs a command for each event, as a host runs a hook. `Policy.wrap` explains the options."""

    waits = True
    fails_as_in_host = True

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
        **options: Any,
    ) -> None:
        self.command = command if isinstance(command, str) else tuple(map(os.fsdecode, command))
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
        self._spares: SpareKeeper | None = None
        project = self.project if "CLAUDE_PROJECT_DIR" in name else None
        started = (self.command, self.shell, project, self.plugin_root, *self.env.items())
        self.identity = (self.when, *started)

    def variables(self, event: Event | None = None) -> dict[str, str]:
        """What the script's environment has beyond this process's own."""
        project = self.project or project_of(event)
        variables = {**self.env, "CLAUDE_PROJECT_DIR": project}
        if self.plugin_root:
            root = _absolute(self.plugin_root, variables)
            data = self.plugin_data or _usual_data_folder(root)
            variables["CLAUDE_PLUGIN_ROOT"] = root
            variables["CLAUDE_PLUGIN_DATA"] = _absolute(data, variables)
        return variables

    def argv(self, variables: Mapping[str, str]) -> list[str]:
        """The program and its arguments, given the result of `variables`."""
        if not isinstance(self.command, str):
            return [substitute(word, variables) for word in self.command]
        line = self.command
        if self.shell == "powershell":  # There, ${NAME} is not an environment variable.
            line = substitute(line, {name: f"${{env:{name}}}" for name in variables})
        return [*SHELLS[self.shell], line]

    def answer(self, event: Event, call: Call) -> Decision | None:
        """Run the script to its end, or until it goes to the background."""
        from hookport.policy.script_run import ScriptRun

        run = ScriptRun(
            self,
            event,
            call,
            spares=self._spare_keeper() if self.prestart and call.resident else None,
            rewake_message=self.rewake_message,
        )
        return run.answer(lambda: self._launch(event, call.starts_scripts_in_project))

    def start_spare(self, event: Event, seconds: float = 0.3) -> None:
        """Start a spare for this event now, and give it `seconds` to reach its read of stdin."""
        self._spare_keeper().start(self._launch(event), seconds)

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
        from hookport.policy.spares import SpareKeeper

        if self._spares is None:
            self._spares = SpareKeeper()
            # The spare ends when the rule is dropped, and when the program exits.
            weakref.finalize(self, self._spares.discard)
        return self._spares

    def _launch(self, event: Event, in_project: bool = False) -> Launch:
        from hookport.policy.process import Launch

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
        return Launch(self.argv(variables), cwd, variables)


def session_variables(event: Event) -> dict[str, str]:
    """What the host tells a hook about the session, besides the payload."""
    effort = event.raw.get("effort")
    level = effort.get("level") if isinstance(effort, dict) else None
    given = {"CLAUDE_CODE_SESSION_ID": event.raw.get("session_id"), "CLAUDE_EFFORT": level}
    return {
        name: value[:_LONGEST_SESSION_VARIABLE]
        for name, value in given.items()
        if isinstance(value, str) and value.isprintable()
    }


def substitute(text: str, variables: Mapping[str, str]) -> str:
    """The text with each `${NAME}` filled in that a host fills in before it starts a hook."""
    for name in PLACEHOLDERS:
        if name in variables:
            text = text.replace(f"${{{name}}}", variables[name])
    return text


def _absolute(path: str, variables: Mapping[str, str]) -> str:
    return os.path.abspath(substitute(os.path.expanduser(path), variables))


def _usual_data_folder(plugin_root: str) -> str:
    """Where the host keeps the data of a plugin that is loaded from a folder."""
    plugin_id = f"{os.path.basename(plugin_root)}@inline"
    return hosts.get(hosts.DEFAULT).plugin_data_folder(plugin_id)
