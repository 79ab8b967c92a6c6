"""What every rule has: the events it applies to, and what its failure means."""

from __future__ import annotations

from hookport.errors import HookportError
from hookport.lazy import LazyModule
from hookport.policy.matcher import Matcher, matches_everything, spellings
from hookport.protocol.dialects import CLAUDE, Dialect
from hookport.protocol.table import TABLE, EventSpec, name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    import difflib
    from collections.abc import Hashable

    from hookport.policy import condition
    from hookport.policy.call import Call
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event
    from hookport.protocol.table import EventLike
else:
    difflib = LazyModule("difflib")
    condition = LazyModule("hookport.policy.condition")

FAILURE_MODES = ("block", "continue")


def known_spec(event: EventLike) -> EventSpec:
    name = name_of(event)
    if name in TABLE:
        return TABLE[name]
    by_lower = {known.lower(): known for known in TABLE}
    close = difflib.get_close_matches(name.lower().replace("_", ""), by_lower, n=1)
    hint = f"; did you mean {by_lower[close[0]]}?" if close else ""
    raise HookportError(f"there is no event {name!r}{hint}")


def check_failure_mode(on_failure: str) -> None:
    if on_failure not in FAILURE_MODES:
        raise HookportError(f'on_failure must be "block" or "continue", not {on_failure!r}')


class Rule:
    """Refuses, when built, options that could never work."""

    waits = False  # it spends its time waiting, so it runs beside the others
    background = False  # it answers late, and cannot block
    rewake = False
    identity: Hashable = None  # rules with the same one run once

    def __init__(
        self,
        spec: EventSpec,
        name: str,
        place: str,
        *,
        matcher: str | None = None,
        when: str | None = None,
        timeout: float | None = None,
        on_failure: str | None = None,
        dialect: Dialect = CLAUDE,
        project: str | None = None,
    ) -> None:
        if on_failure is not None:
            check_failure_mode(on_failure)
        if timeout is not None and not (type(timeout) in (int, float) and timeout > 0):
            raise HookportError(f"timeout must be a number of seconds above 0, not {timeout!r}")
        if not (isinstance(matcher, str | None) and isinstance(when, str | None)):
            raise HookportError('matcher and when must be text, as in matcher="Edit|Write"')
        self.spec = spec
        self.name = name
        self.place = place
        self.matcher = matcher
        self.when = when
        self.timeout = timeout and min(timeout, 1e6)  # the most that a lock or a poll can wait
        self.on_failure = on_failure
        self.dialect = dialect
        self.project = project
        self.compiled_matcher = self.condition = None
        ignore_case = dialect.matchers_ignore_case
        if matcher and not matches_everything(matcher):
            if spec.on is None:
                raise HookportError(f"{spec.name} ignores matchers, so {matcher!r} filters nothing")
            self.compiled_matcher = Matcher(spec, matcher, ignore_case)
        if when:
            self.condition = condition.Condition(spec, when, project, ignore_case=ignore_case)

    def dead_end(self) -> str | None:
        """Why a rule that is valid to the host can still never fire as it was meant to."""
        matcher, when, text = self.compiled_matcher, self.condition, self.matcher or ""
        if when and when.names_several_tools():
            return f"the condition {self.when!r} is read as one pattern; write a rule for each"
        if matcher is None:
            return None
        if matcher.names == []:
            return f"the matcher {text!r} names nothing"
        tool, _, rest = text.partition("(")
        is_call = tool.isalpha() and rest.endswith(")") and "|" not in rest and " " in rest
        if self.spec.has_tool and is_call and not matcher.accepts(tool):
            return f"the matcher {text!r} never fires: it sees only the tool's name; use `when`"
        if when and self.dialect is CLAUDE and not any(map(matcher.accepts, spellings(when.tool))):
            return f"the matcher {text!r} never fires together with the condition {self.when!r}"
        return None

    @property
    def blocks_on_failure(self) -> bool:
        return self.spec.gates and self.on_failure != "continue"

    def applies(self, event: Event) -> bool:
        if self.compiled_matcher is not None and not self.compiled_matcher.fires(event):
            return False
        return self.condition is None or self.condition.fires(event)

    def answer(self, event: Event, call: Call) -> Decision | None:
        """Run the rule to its end. A failure is a decision too."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{self.spec.name} rule {self.name} at {self.place}>"
