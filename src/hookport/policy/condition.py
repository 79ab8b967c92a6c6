"""A hook's `if`: one permission rule, `Tool` or `Tool(pattern)`."""

from __future__ import annotations

import os

from hookport.errors import HookportError
from hookport.lazy import LazyModule
from hookport.policy.matcher import OLD_TOOL_NAMES
from hookport.session.project import project_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.policy import command_pattern, path_pattern
    from hookport.protocol.events import Event
    from hookport.protocol.table import EventSpec
else:
    command_pattern = LazyModule("hookport.policy.command_pattern")
    path_pattern = LazyModule("hookport.policy.path_pattern")

# The tools that take a pattern, and the argument it is tried on.
_ARGUMENTS = {
    "Bash": "command",
    "Read": "file_path",
    "Write": "file_path",
    "Edit": "file_path",
    "NotebookEdit": "notebook_path",
    "Glob": "pattern",
    "Grep": "pattern",
}


class Condition:
    """Raises for a rule that can never fire."""

    def __init__(
        self,
        spec: EventSpec,
        text: str,
        project: str | os.PathLike[str] | None = None,
        home: str | os.PathLike[str] | None = None,
        ignore_case: bool = False,
    ) -> None:
        if not spec.has_tool:
            raise HookportError(f"{spec.name} has no tool, so the condition {text!r} never fires")
        tool, bracket, rest = text.partition("(")
        plain_name = tool.replace("-", "_").replace(".", "_").isidentifier()
        if not plain_name or (bracket and not rest.endswith(")")):
            raise HookportError(f"the condition {text!r} is not one `Tool` or `Tool(pattern)`")
        if ignore_case:
            tool = next((name for name in _ARGUMENTS if name.lower() == tool.lower()), tool)
        self.tool = tool
        self.pattern = rest[:-1] if rest[:-1] != "*" else ""
        self._ignore_case = ignore_case
        self._project = project
        self._home = home
        if self.pattern and tool not in _ARGUMENTS:
            raise HookportError(
                f"the condition {text!r} never fires: only {', '.join(_ARGUMENTS)} take a pattern"
            )

    def names_several_tools(self) -> bool:
        """As in `Bash(a)|Bash(b)`."""
        packed = self.pattern.replace(" ", "").replace(",", "").replace("|", "")
        return any(f"){tool}(" in packed for tool in _ARGUMENTS)

    def fires(self, event: Event) -> bool:
        """A prefilter: true for a match, and for what cannot be analysed."""
        return self._test(event, certain=False)

    def covers(self, event: Event) -> bool:
        """True only if all that the call does is known to match, as an `allow` needs."""
        return self._test(event, certain=True)

    def _names_loosely(self, event: Event) -> bool:
        """As a matcher does: in any case, or by the host's own name for the tool."""
        own_name = None if self.pattern else event.raw.get("host_tool_name")
        names = (str(name).lower() for name in (event.raw["tool_name"], own_name) if name)
        return self._ignore_case and self.tool.lower() in names

    def _test(self, event: Event, certain: bool) -> bool:
        tool, arguments = event.raw.get("tool_name"), event.raw.get("tool_input")
        if not isinstance(tool, str):
            return not certain
        if self.tool not in (tool, OLD_TOOL_NAMES.get(tool)) and not self._names_loosely(event):
            return False
        if not self.pattern:
            return True
        argument = _ARGUMENTS[self.tool]
        value = arguments.get(argument) if isinstance(arguments, dict) else None
        if not isinstance(value, str):
            return not certain
        if argument == "command":
            test = command_pattern.covers if certain else command_pattern.fires
            return test(self.pattern, value)
        if argument == "pattern":
            return command_pattern.wildcard_match(self.pattern, value)
        cwd = str(event.raw.get("cwd") or os.getcwd())
        project = self._project or project_of(event)
        home = self._home or os.path.expanduser("~")
        return path_pattern.fires(self.pattern, value, cwd, os.fspath(project), os.fspath(home))
