"""A hook's `if`: one permission rule, `Tool` or `Tool(pattern)`."""

from __future__ import annotations

import os

from hookport.errors import HookportError
from hookport.policy.matcher import lacks_dashes, spellings
from hookport.session.project import project_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.policy.path_pattern import PathPattern
    from hookport.protocol.events import Event
    from hookport.protocol.table import EventSpec

# The tools that take a pattern, and the argument it is tried on.
_ARGUMENTS = {
    "Bash": "command",
    "Monitor": "command",
    "Read": "file_path",
    "Write": "file_path",
    "Edit": "file_path",
    "NotebookEdit": "notebook_path",
    "Glob": "pattern",
    "Grep": "pattern",
}
_BEFORE_A_CALL = ("PreToolUse", "PermissionRequest")


class Condition:
    """One condition. Raises HookportError for one that can never fire.

    Args:
        spec: The event that it is for.
        text: The condition, such as `Bash(git push *)` or `Edit(docs/**)`.
        project: The root of a path pattern such as `/x`. By default each event gives it.
        home: The root of a path pattern such as `~/x`. By default it is this user's.
        ignore_case: Whether the tool may be named in any case, or as the host itself names it.
    """

    also_from_project = False
    """Whether a path pattern for the current folder is tried from the project too.

    The host does not do so, which lets a `cd` take a call out of a guard's sight.
    """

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
        is_name = tool.replace("-", "_").replace(".", "_").isidentifier()
        if not is_name or (bracket and not rest.endswith(")")):
            raise HookportError(f"the condition {text!r} is not one `Tool` or `Tool(pattern)`")
        if ignore_case:
            tool = next((name for name in _ARGUMENTS if name.lower() == tool.lower()), tool)
        self.tool = tool
        self.pattern = "" if rest == "*)" else rest.removesuffix(")")
        if self.pattern and tool not in _ARGUMENTS:
            raise HookportError(
                f"the condition {text!r} never fires: only {', '.join(_ARGUMENTS)} take a pattern"
            )
        self._spec = spec
        self._ignore_case = ignore_case
        self._project = project
        self._home = home
        self._path_pattern: PathPattern | None = None
        if self.pattern and _ARGUMENTS[tool].endswith("_path"):
            from hookport.policy import path_pattern

            self._path_pattern = path_pattern.PathPattern(self.pattern)

    def names_several_tools(self) -> bool:
        """Whether it is written like `Bash(a)|Bash(b)`, which the host reads as one pattern."""
        packed = self.pattern.replace(" ", "").replace(",", "").replace("|", "")
        return any(f"){tool}(" in packed for tool in _ARGUMENTS)

    def fires(self, event: Event) -> bool:
        """True for a match, and for a call that cannot be analysed, as a refusal needs."""
        return self._test(event, certain=False)

    def covers(self, event: Event) -> bool:
        """True only if all that the call does is known to match, as an `allow` needs."""
        return self._test(event, certain=True)

    def _test(self, event: Event, certain: bool) -> bool:
        in_doubt = not certain
        tool = event.raw.get("tool_name")
        if not isinstance(tool, str):
            return in_doubt
        arguments = event.raw.get("tool_input")
        if not isinstance(arguments, dict):
            arguments = {}
        if not (self._names(tool, event) or self._sees_as_bash(tool, arguments)):
            return False
        if not self.pattern:
            return True
        value = arguments.get(_ARGUMENTS[self.tool])
        if not isinstance(value, str):
            return in_doubt
        if self._path_pattern:
            return self._test_path(self._path_pattern, value, event, certain)

        from hookport.policy import command_pattern

        if _ARGUMENTS[self.tool] == "pattern":
            return command_pattern.wildcard_match(self.pattern, value)
        if certain:
            return command_pattern.covers(self.pattern, value)
        return command_pattern.fires(self.pattern, value)

    def _names(self, tool: str, event: Event) -> bool:
        if self.tool in spellings(tool):
            return True
        if lacks_dashes(event) and self.tool.replace("-", "_") == tool:
            return True
        if not self._ignore_case:
            return False
        # A pattern is for hookport's arguments, so it does not go with the host's own tool.
        own_name = "" if self.pattern else str(event.raw.get("host_tool_name") or "")
        return self.tool.lower() in (tool.lower(), own_name.lower())

    def _sees_as_bash(self, tool: str, arguments: dict[str, object]) -> bool:
        """Monitor runs a shell command, so conditions for Bash apply before it starts."""
        runs_a_command = tool == "Monitor" and "command" in arguments
        return runs_a_command and self.tool == "Bash" and self._spec.name in _BEFORE_A_CALL

    def _test_path(self, pattern: PathPattern, path: str, event: Event, certain: bool) -> bool:
        from hookport.policy.path_pattern import Folders

        folders = Folders(
            cwd=str(event.raw.get("cwd") or os.getcwd()),
            project=os.fspath(self._project or project_of(event)),
            home=os.fspath(self._home or os.path.expanduser("~")),
        )
        if certain:
            return pattern.covers(path, folders)
        return pattern.fires(path, folders, self.also_from_project)
