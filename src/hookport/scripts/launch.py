"""How a host starts a hook: its arguments, its folder and its variables.

This is read whenever a policy wraps a script, even if no event reaches it, so it imports little.
"""

from __future__ import annotations

import os

from hookport import hosts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from hookport.protocol.events import Event

SHELLS = {
    "sh": ("/bin/sh", "-c"),
    "bash": ("bash", "-c"),
    "powershell": ("pwsh", "-NoProfile", "-NonInteractive", "-Command"),
}
PLACEHOLDERS = ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA")
_LONGEST_SESSION_VARIABLE = 1000


def argv_of(command: str | Sequence[str], shell: str, variables: Mapping[str, str]) -> list[str]:
    """The arguments that run a line in one of `SHELLS`, or a list of words with no shell."""
    if not isinstance(command, str):
        return [substitute(word, variables) for word in command]
    if shell == "powershell":  # There, ${NAME} is not an environment variable.
        command = substitute(command, {name: f"${{env:{name}}}" for name in variables})
    return [*SHELLS[shell], command]


def substitute(text: str, variables: Mapping[str, str]) -> str:
    """The text with each `${NAME}` filled in that a host fills in before it starts a hook."""
    for name in PLACEHOLDERS:
        if name in variables:
            text = text.replace(f"${{{name}}}", variables[name])
    return text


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


def plugin_variables(root: str, data: str | None, variables: Mapping[str, str]) -> dict[str, str]:
    """Where a plugin's script finds its own files, and where it keeps its data.

    Without `data`, that is where the host keeps the data of a plugin loaded from a folder.
    """

    def absolute(path: str) -> str:
        return os.path.abspath(substitute(os.path.expanduser(path), variables))

    root = absolute(root)
    data = data or hosts.get(hosts.DEFAULT).plugin_data_folder(f"{os.path.basename(root)}@inline")
    return {"CLAUDE_PLUGIN_ROOT": root, "CLAUDE_PLUGIN_DATA": absolute(data)}
