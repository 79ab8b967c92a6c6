"""One round of deciding: what the rules need from their caller, and what each of them did."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable, Mapping
    from typing import Any

    from hookport.codecs.command import CommandRun
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event

    # Rules are given a Call, so naming their classes here would make a cycle of imports.
    Rule = Any


class LateAnswer:
    """What a background script said when it ended.

    Attributes:
        event: The event that started the script.
        decision: Its `context` is for the model, and its `user_message` for the user.
        rewake: Whether the script asks for another turn, with that context as its prompt.
    """

    def __init__(self, event: Event, decision: Decision, rewake: bool) -> None:
        self.event = event
        self.decision = decision
        self.rewake = rewake

    def __repr__(self) -> str:
        return f"LateAnswer({self.event.hook_event_name}, {self.decision}, rewake={self.rewake})"


class RuleOutcome:
    """One rule's part in a decision.

    Attributes:
        rule: The rule. It has a `name`, and its `place` is the file and line that define it.
        matched: Whether it applied to the event.
        why_not: Why it did not apply, or None if it did.
        decision: Its answer, or None if it had no opinion or did not run.
        seconds: How long it ran.
        printed: What it printed, if that was being kept.
        observed: Whether it only observes, so that its answer changed nothing.
    """

    def __init__(self, rule: Rule, event: Event, why_not: str | None = None) -> None:
        self.rule = rule
        self.event = event
        self.matched = why_not is None
        self.why_not = why_not
        self.decision: Decision | None = None
        self.seconds = 0.0
        self.printed = ""
        self.observed: bool = rule.observe

    def __repr__(self) -> str:
        if not self.matched:
            return f"<{self.rule.name} did not match: {self.why_not}>"
        verb = "would have answered" if self.observed else "answered"
        return f"<{self.rule.name} {verb} {self.decision} in {self.seconds * 1000:.1f} ms>"


class Call:
    """What the rules share while they answer one message.

    Args:
        on_late: Is given the answers of background scripts, in another thread.
    """

    resident = True
    """Whether the process lives on to answer more events. A command hook does not."""
    starts_scripts_in_project = False
    """Whether scripts start in the project's root, and not in the event's `cwd`."""
    source: tuple[str, str] | None = None
    """The host and the way in, for the log. Without them nothing is logged."""
    logs = False
    """Whether a policy asks for a record of every decision."""
    is_recording = False
    """Whether the rules' outcomes are being kept, for the log or for `explain`."""
    keeps_printed = False
    """Whether what each rule prints goes into its outcome."""
    cancelled = False
    """Whether the caller no longer wants the answer."""
    abandoned_a_rule = False
    """Whether a function is still running past its timeout."""
    loop: AbstractEventLoop | None = None
    """Where async rules run, if the caller has an event loop."""
    memory: Any = None
    """The dialect's `SessionMemory`, if it has one. Late answers go through it too."""
    on_run: Callable[[Rule, CommandRun], object] | None = None
    """Is shown each script's exit code and output."""
    on_start: Callable[[RuleOutcome], object] | None = None
    """Is told that a rule is about to run. It may be called from any thread."""
    on_answer: Callable[[RuleOutcome], object] | None = None
    """Is told what a rule answered, before the next one can end the process."""
    known: Mapping[tuple[int, int], Decision | None] = {}
    """Answers that are taken without running the rule, by the `id` of the event and the rule."""

    def __init__(self, on_late: Callable[[LateAnswer], object]) -> None:
        self.on_late = on_late
        self.on_cancel: list[Callable[[], object]] = []
        self.background: list[Any] = []
        self.outcomes: list[RuleOutcome] = []

    def ask(self, rule: Rule, event: Event) -> Decision | None:
        """Run one rule. A way in overrides this to choose the thread that rules run on."""
        shown = _own_copy(event) if rule.observe else event
        decision: Decision | None = rule.answer(shown, self)
        return decision

    def wait_for_background(self) -> None:
        """Return once every background script has ended."""
        for task in self.background:
            task.result()

    def cancel(self) -> None:
        """End the scripts that this call is waiting for. Safe from any thread."""
        self.cancelled = True
        for stop in tuple(self.on_cancel):
            stop()


def _own_copy(event: Event) -> Event:
    """An event's fields are read-only, but the rules in force would see a change to its `raw`."""
    import copy

    own = object.__new__(type(event))
    vars(own).update(vars(event), raw=copy.deepcopy(event.raw))
    return own
