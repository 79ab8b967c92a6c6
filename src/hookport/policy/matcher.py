"""A hook's `matcher`, which picks events by one field: for most, the tool's name."""

from __future__ import annotations

from hookport import hosts
from hookport.errors import HookportError
from hookport.protocol.decision import with_problem
from hookport.protocol.fit import with_whole_input
from hookport.protocol.table import name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event
    from hookport.protocol.table import EventSpec

OLD_TOOL_NAMES = {
    "Agent": ("Task",),
    "TaskStop": ("KillShell", "KillBash"),
    "ListAgents": ("ListPeers",),
    "SendUserMessage": ("Brief",),
    "ListMcpResourcesTool": ("ListMcpResources",),
    "ReadMcpResourceTool": ("ReadMcpResource",),
    "ReadMcpResourceDirTool": ("ReadMcpResourceDir",),
    "SetGoal": ("ProposeGoal",),
}
"""Tools that were renamed, with the earlier names by which the host still matches them."""
_NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_|")
# The Monitor tool runs a shell command, so the host shows this much of it to hooks for Bash.
_SHOWN_AS_BASH = ("command", "description")


def matches_everything(matcher: str | None) -> bool:
    """Whether the host skips the test for this matcher."""
    return matcher in (None, "", "*")


def spellings(tool: str) -> set[str]:
    """A tool's name, with those that it had before or has now."""
    for current, old in OLD_TOOL_NAMES.items():
        if tool in (current, *old):
            return {current, *old}
    return {tool}


def as_host_spells(event: Event, text: str) -> str:
    """A tool's name or a matcher, as the host that sent the event would have written it."""
    # Only the names of MCP tools pass through another host. The others are translated whole.
    if "host_tool_name" in event.raw and str(event.raw.get("tool_name")).startswith("mcp__"):
        for name in hosts.names():
            text = hosts.get(name).spelling(event.raw, text)
    return text


class Matcher:
    """A list of exact names, or a JavaScript regular expression. Raises for an invalid one."""

    def __init__(self, spec: EventSpec, text: str, ignore_case: bool = False) -> None:
        self.names: list[str] | None = None
        self._spec = spec
        self._text = text
        self._field = spec.on or ""
        self._ignore_case = ignore_case
        list_characters = "- ," if "," in spec.separators else ""
        if set(text) <= _NAME_CHARACTERS.union(list_characters):
            listed = (text.lower() if ignore_case else text).replace(",", "|").split("|")
            self.names = [name.strip() for name in listed if name.strip()]
            return
        import regress

        try:
            self._regex = regress.Regex(text, "i" if ignore_case else "")
        except (regress.RegressError, UnicodeError) as error:
            problem = f"matcher {text!r} is not a valid JavaScript regular expression: {error}"
            raise HookportError(problem) from None

    def fires(self, event: Event) -> bool:
        """Whether the host would run a hook with this matcher."""
        value = event.raw.get(self._field)
        if not value or type(value) is not str:
            return True  # The host skips the test when there is nothing to match.
        if self._field == "file_path":
            value = value.rpartition("/")[2]
        if self.accepts(value) or self._sees_as_bash(event):
            return True
        if (text := as_host_spells(event, self._text)) != self._text:
            return Matcher(self._spec, text, self._ignore_case).accepts(value)
        # A hook in another host's files may also name the tool as that host does.
        own_name = event.raw.get("host_tool_name") if self._ignore_case else None
        if isinstance(own_name, str) and self.accepts(own_name):
            return True
        return any(map(self.accepts, OLD_TOOL_NAMES.get(value, ())))

    def accepts(self, value: str) -> bool:
        """Whether the matcher takes this text."""
        if self.names is not None:
            return (value.lower() if self._ignore_case else value) in self.names
        return self._regex.find(value.encode(errors="replace").decode()) is not None

    def shown(self, event: Event) -> Event:
        """The event as Claude Code would show it to a hook with this matcher."""
        tool = event.raw.get("tool_name")
        if self.names and tool in self.names:
            return event
        if self._sees_as_bash(event):
            given = event.raw["tool_input"]
            arguments = {name: given[name] for name in _SHOWN_AS_BASH if name in given}
            return _changed(event, tool_name="Bash", tool_input=arguments)
        for name in self.names or ():
            if as_host_spells(event, name) == tool:
                return _changed(event, tool_name=name)
        return event

    def _sees_as_bash(self, event: Event) -> bool:
        if event.raw.get("tool_name") != "Monitor":
            return False
        arguments = event.raw.get("tool_input")
        return (
            name_of(event) in ("PreToolUse", "PermissionRequest")
            and isinstance(arguments, dict)
            and "command" in arguments
            and self.accepts("Bash")
            and not self.accepts("Monitor")
        )


def _changed(event: Event, **fields: object) -> Event:
    changed = type(event)({**event.raw, **fields})
    for name in vars(event).keys() & {"_tests_folder", "_read_conversation"}:
        vars(changed)[name] = vars(event)[name]
    return changed


def from_bash_view(event: Event, shown: Event, decision: Decision) -> Decision:
    """An answer to a Monitor call that was `shown` as Bash, with its rewrite made Monitor's."""
    wanted = with_whole_input(shown, decision).updated_input
    if wanted is None:
        return decision
    before = event.raw["tool_input"]
    changes = {name: value for name, value in wanted.items() if before.get(name) != value}
    kept = {name: changes.pop(name) for name in _SHOWN_AS_BASH if name in changes}
    decision = decision.replace(updated_input=None, changed_arguments=kept or None)
    if not changes:
        return decision
    names = ", ".join(changes)
    return with_problem(decision, f"hookport: a rewrite of {names} has no effect on Monitor")
