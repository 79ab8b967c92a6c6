"""An existing hook script as a rule: its options, and the command line they make."""

from __future__ import annotations

import os

from hookport.errors import HookportError
from hookport.lazy import LazyModule
from hookport.policy.rule import Rule
from hookport.session.project import project_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from hookport.policy import script_run
    from hookport.policy.call import Call
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event
    from hookport.protocol.table import EventSpec
else:
    script_run = LazyModule("hookport.policy.script_run")

SHELLS = {
    "sh": ("/bin/sh", "-c"),
    "bash": ("bash", "-c"),
    "powershell": ("pwsh", "-NoProfile", "-NonInteractive", "-Command"),
}
PLACEHOLDERS = ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA")


class ScriptRule(Rule):
    waits = True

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
        self.command = command if isinstance(command, str) else tuple(os.fspath(w) for w in command)
        name = self.command if isinstance(self.command, str) else " ".join(self.command)
        if not name.strip():
            raise HookportError("the command is empty")
        if shell not in (None, "bash", "powershell"):
            raise HookportError(f'shell must be "bash" or "powershell", not {shell!r}')
        if not all(isinstance(text, str) for pair in (env or {}).items() for text in pair):
            raise HookportError("env must map text to text")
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
        project = self.project if "CLAUDE_PROJECT_DIR" in name else None
        started = (self.command, self.shell, project, self.plugin_root, *self.env.items())
        self.identity = (self.when, *started)

    @property
    def blocks_on_failure(self) -> bool:
        return self.on_failure == "block" and not (self.spec.stopping or self.background)

    def variables(self, event: Event | None = None) -> dict[str, str]:
        """What the script's environment has beyond this process's own."""
        project = self.project or project_of(event)
        variables = {**self.env, "CLAUDE_PROJECT_DIR": project}
        if self.plugin_root:
            root = _absolute(self.plugin_root, variables)
            data = self.plugin_data or plugin_data_folder(f"{os.path.basename(root)}@inline")
            variables["CLAUDE_PLUGIN_ROOT"] = root
            variables["CLAUDE_PLUGIN_DATA"] = _absolute(data, variables)
        return variables

    def argv(self, variables: Mapping[str, str]) -> list[str]:
        if not isinstance(self.command, str):
            return [substitute(word, variables) for word in self.command]
        line = self.command
        if self.shell == "powershell":  # where ${NAME} is not an environment variable
            line = substitute(line, {name: f"${{env:{name}}}" for name in variables})
        return [*SHELLS[self.shell], line]

    def answer(self, event: Event, call: Call) -> Decision | None:
        return script_run.ScriptRun(self, event, call).answer()


def session_variables(event: Event) -> dict[str, str]:
    """What the host tells a hook about the session, besides the payload."""
    effort = event.raw.get("effort")
    level = effort.get("level") if isinstance(effort, dict) else None
    given = {"CLAUDE_CODE_SESSION_ID": event.raw.get("session_id"), "CLAUDE_EFFORT": level}
    return {k: v[:1000] for k, v in given.items() if isinstance(v, str) and v.isprintable()}


def substitute(text: str, variables: Mapping[str, str]) -> str:
    for name in PLACEHOLDERS:
        if name in variables:
            text = text.replace(f"${{{name}}}", variables[name])
    return text


def _absolute(path: str, variables: Mapping[str, str]) -> str:
    return os.path.abspath(substitute(os.path.expanduser(path), variables))


def claude_folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")


def plugin_data_folder(plugin_id: str) -> str:
    name = "".join(c if c.isalnum() or c in "_-" else "-" for c in plugin_id)
    return os.path.join(claude_folder(), "plugins", "data", name)
