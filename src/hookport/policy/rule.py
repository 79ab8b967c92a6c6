"""What every rule has: the events it applies to, and what its failure means."""

from __future__ import annotations

import os

from hookport.errors import HookportError
from hookport.policy.failure import check_failure_mode, failure_blocks
from hookport.policy.matcher import Matcher, matches_everything, spellings
from hookport.protocol.decision import with_problem
from hookport.protocol.host import DEFAULT_DIALECT, Dialect
from hookport.protocol.table import TABLE, EventSpec, name_of, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable
    from os import PathLike

    from hookport.policy.call import Call
    from hookport.policy.condition import Condition
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event
    from hookport.protocol.table import EventLike
    from hookport.watching import Watch

OBSERVED_SECONDS = 5
"""How long a rule that only observes may run, unless it has a timeout of its own."""
_LONGEST_WAIT = 1e6  # The most seconds that a lock or a poll can wait.


def known_spec(event: EventLike) -> EventSpec:
    """The event's entry in the table. Raises `HookportError`, with a suggestion, if it has none."""
    name = name_of(event)
    if name in TABLE:
        return TABLE[name]
    import difflib

    by_lower = {known.lower(): known for known in TABLE}
    close = difflib.get_close_matches(name.lower().replace("_", ""), by_lower, n=1)
    hint = f"; did you mean {by_lower[close[0]]}?" if close else ""
    raise HookportError(f"there is no event {name!r}{hint}")


def watch_patterns(watch: Watch) -> list[str]:
    """What a user gave as `watch=`, one path or several, as a list."""
    try:
        given = [watch] if isinstance(watch, str | os.PathLike) else watch
        patterns = [os.fsdecode(each) for each in given]
    except TypeError:
        patterns = None
    if patterns is None or any(not each or "\0" in each for each in patterns):
        raise HookportError(f"watch must be a path or a list of paths, not {watch!r}")
    return patterns


class Rule:
    """A function or a hook that answers one event. Options that could never work are refused.

    `name` and `place` say in messages which rule is meant. The other arguments are those of
    `Policy.on`, with the `project` that a `when` pattern is relative to, if that is fixed.
    """

    waits = False
    """Whether it spends its time waiting, so that it runs beside the others."""
    background = False
    """Whether it answers late, and so cannot block."""
    rewake = False
    """Whether its late answer may start another turn."""
    observe = False
    """Whether its answer is only logged."""
    fails_as_in_host = False
    """Whether it is an unchanged hook, whose own failures do what they do in the host."""
    written_for: str | None = None
    """The agent that it is a hook of, if that is not Claude Code."""
    is_repeat = False
    """Whether it is another rule's hook once more, on a second event that the hook's own covers."""
    identity: Hashable = None
    """Rules with the same identity run once."""
    _observed_copy: Rule | None = None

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
        dialect: Dialect = DEFAULT_DIALECT,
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
        self.timeout = timeout and min(timeout, _LONGEST_WAIT)
        self.on_failure = on_failure
        self.dialect = dialect
        self.project = project
        self.compiled_matcher: Matcher | None = None
        self.condition: Condition | None = None
        ignore_case = dialect.matchers_ignore_case
        if matcher and not matches_everything(matcher):
            if spec.on is None:
                raise HookportError(f"{spec.name} ignores matchers, so {matcher!r} filters nothing")
            self.compiled_matcher = Matcher(spec, matcher, ignore_case)
        if when:
            from hookport.policy import condition

            self.condition = condition.Condition(spec, when, project, ignore_case=ignore_case)

    def dead_end(self) -> str | None:
        """Why a rule that is valid to the host can still never fire as it was meant to."""
        matcher = self.compiled_matcher
        if self.condition and self.condition.names_several_tools():
            return f"the condition {self.when!r} is read as one pattern; write a rule for each"
        if matcher is None:
            return None
        text = self.matcher or ""
        if matcher.names == []:
            return f"the matcher {text!r} names nothing"
        tool, _, rest = text.partition("(")
        is_call = tool.isalpha() and rest.endswith(")") and "|" not in rest and " " in rest
        if self.spec.has_tool and is_call and not matcher.accepts(tool):
            return f"the matcher {text!r} never fires: it sees only the tool's name; use `when`"
        if self.condition and self.dialect is DEFAULT_DIALECT:
            tools = spellings(self.condition.tool)
            if "Bash" in tools:
                tools.add("Monitor")  # A condition for Bash holds for a Monitor call too.
            if not any(map(matcher.accepts, tools)):
                return f"the matcher {text!r} never fires together with the condition {self.when!r}"
        return None

    @property
    def blocks_on_failure(self) -> bool:
        """Whether the event is refused when the rule itself breaks."""
        if self.background or self.observe:
            return False
        return failure_blocks(self.spec, self.on_failure, as_in_host=self.fails_as_in_host)

    @property
    def blocks_if_cut_short(self) -> bool:
        """Whether it is refused when hookport cannot see the rule to its end, as at a limit."""
        if self.background or self.observe:
            return False
        return self.blocks_on_failure or failure_blocks(self.spec, self.on_failure)

    def why_not(self, event: Event) -> str | None:
        """Why the rule does not apply to an event of its kind, or None if it does."""
        try:
            if self.compiled_matcher and not self.compiled_matcher.fires(event):
                value = event.raw.get(self.spec.on or "")
                return f"the matcher {self.matcher!r} does not match {value!r}"
            if self.condition and not self.condition.fires(self.shown(event)):
                return f"the condition {self.when!r} does not hold"
        except Exception:
            return None  # Doubt makes a rule fire.
        return None

    def shown(self, event: Event) -> Event:
        """The event as the host would show it to this rule."""
        return self.compiled_matcher.shown(event) if self.compiled_matcher else event

    def answer(self, event: Event, call: Call) -> Decision | None:
        """Run the rule to its end. A failure is a decision too."""
        raise NotImplementedError

    def with_repeats(self) -> list[Rule]:
        """This rule, and the same for any other event that it needs."""
        return [self]

    def observed(self) -> Rule:
        """The same rule, only observing. It is a copy, as another policy may enforce this one."""
        if self.observe:
            return self
        if self._observed_copy is None:
            copy = object.__new__(type(self))
            vars(copy).update(vars(self), observe=True, waits=True)
            # With no limit, a rule that hangs would hold up the call until the host refused it.
            if not self.background:
                copy.timeout = self.timeout or OBSERVED_SECONDS
            self._observed_copy = copy
        return self._observed_copy

    def _label(self) -> str:
        """What messages call the rule."""
        return f"{self.name} at {self.place}"

    def _with_problems_told(self, decision: Decision) -> Decision:
        """The decision with its problems made into one message, which names the rule."""
        if not decision.problems:
            return decision
        problem = f"hookport: {self._label()} failed: {'; '.join(decision.problems)}"
        return with_problem(decision.replace(problems=()), problem)

    def __repr__(self) -> str:
        return f"<{self.spec.name} rule {self.name} at {self.place}>"


def matches(
    event: Event,
    matcher: str | None = None,
    when: str | None = None,
    project: str | PathLike[str] | None = None,
    home: str | PathLike[str] | None = None,
) -> bool:
    """Whether Claude Code would run a hook for this event. An invalid pattern never fires.

    Args:
        event: The event.
        matcher: The hook's `matcher`: names such as `Edit|Write`, or a regular expression.
        when: The hook's `if`: one permission rule, such as `Bash(git push *)`.
        project: The folder that a path in `when` is relative to. By default, the event's.
        home: What `~` in `when` stands for. By default, this user's home.
    """
    from hookport.policy.condition import Condition

    spec = spec_of(event)
    is_filtered = spec.on is not None and not matches_everything(matcher)
    try:
        if matcher and is_filtered:
            compiled = Matcher(spec, matcher)
            if not compiled.fires(event):
                return False
            event = compiled.shown(event)
        condition = Condition(spec, when, project, home) if when else None
    except HookportError:
        return False
    return condition is None or condition.fires(event)
