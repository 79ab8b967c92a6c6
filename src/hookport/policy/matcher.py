"""A hook's `matcher`, and `matches`."""

from __future__ import annotations

from hookport.errors import HookportError
from hookport.lazy import LazyModule
from hookport.protocol.table import EventSpec, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike

    import regress

    from hookport.policy import condition
    from hookport.protocol.events import Event
else:
    regress = LazyModule("regress")
    condition = LazyModule("hookport.policy.condition")

OLD_TOOL_NAMES = {"Agent": "Task"}
_NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_|")


def matches_everything(matcher: str | None) -> bool:
    return matcher in (None, "", "*")


def spellings(tool: str) -> set[str]:
    return {tool, *(name for pair in OLD_TOOL_NAMES.items() if tool in pair for name in pair)}


class Matcher:
    """A list of exact names, or a JavaScript regular expression. Raises for an invalid one."""

    def __init__(self, spec: EventSpec, text: str, ignore_case: bool = False) -> None:
        self.names: list[str] | None = None
        self._field = spec.on or ""
        self._ignore_case = ignore_case
        if set(text) <= _NAME_CHARACTERS.union("- ," if "," in spec.separators else ""):
            listed = (text.lower() if ignore_case else text).replace(",", "|").split("|")
            self.names = [name.strip() for name in listed if name.strip()]
            return
        try:
            self._regex = regress.Regex(text, "i" if ignore_case else "")
        except (regress.RegressError, UnicodeError) as error:
            problem = f"matcher {text!r} is not a valid JavaScript regular expression: {error}"
            raise HookportError(problem) from None

    def fires(self, event: Event) -> bool:
        value = event.raw.get(self._field)
        if not value or type(value) is not str:
            return True  # the host skips the test when there is nothing to match
        if self._field == "file_path":
            value = value.rpartition("/")[2]
        if self.accepts(value):
            return True
        # A hook in another host's files may also name the tool as that host does.
        other = (self._ignore_case and event.raw.get("host_tool_name")) or OLD_TOOL_NAMES.get(value)
        return isinstance(other, str) and self.accepts(other)

    def accepts(self, value: str) -> bool:
        if self.names is not None:
            return (value.lower() if self._ignore_case else value) in self.names
        return self._regex.find(value.encode(errors="replace").decode()) is not None


def matches(
    event: Event,
    matcher: str | None = None,
    when: str | None = None,
    project: str | PathLike[str] | None = None,
    home: str | PathLike[str] | None = None,
) -> bool:
    """Would Claude Code run a hook with this `matcher` and `if` for this event?"""
    spec = spec_of(event)
    try:
        if matcher and spec.on and not matches_everything(matcher):
            compiled = Matcher(spec, matcher)
            if not compiled.fires(event):
                return False
        parsed = condition.Condition(spec, when, project, home) if when else None
    except HookportError:
        return False  # the host never fires an invalid pattern
    return parsed is None or parsed.fires(event)
