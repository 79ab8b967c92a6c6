"""One round of deciding: what the rules need from their caller, and what each of them did."""

from __future__ import annotations

from hookport.protocol.host import DEFAULT_DIALECT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable
    from concurrent.futures import Executor
    from typing import Any

    from hookport.codecs.command import CommandRun
    from hookport.policy.memory import SessionMemory
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event
    from hookport.protocol.host import Dialect, Host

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
        run: How a script ended, if what it printed was being kept.
        observed: Whether it only observes, so that its answer changed nothing.
    """

    decision: Decision | None = None
    seconds = 0.0
    printed = ""
    run: CommandRun | None = None

    def __init__(self, rule: Rule, event: Event, why_not: str | None = None) -> None:
        self.rule = rule
        self.event = event
        self.matched = why_not is None
        self.why_not = why_not
        self.observed: bool = rule.observe

    def __repr__(self) -> str:
        if not self.matched:
            return f"<{self.rule.name} did not match: {self.why_not}>"
        verb = "would have answered" if self.observed else "answered"
        return f"<{self.rule.name} {verb} {self.decision} in {self.seconds * 1000:.1f} ms>"


class Call:
    """How the rules are run for one message, and what they leave running.

    Args:
        host: The agent that asks.
        via: The way in, or "python" for a program that calls `Policy.decide`.
        on_late: Is given the answers of background rules, in another thread.
        dialect: How answers combine.
        memory: What the dialect keeps between a session's events, if anything.
        logs: Whether a policy asks for a record of every decision.
        explains: Whether the caller wants what each rule printed, and nothing logged.
        resident: Whether the process lives on to answer more events. A command hook does not.
        on_answer: Is told what a rule answered, before the next one can end the process.
        loop: Where async rules run, if the caller has an event loop.
        thread: Where plain functions run, if they must have the thread that loaded them.
        caller_lives: Tells whether the process that waits for the answer is still there.
    """

    cancelled = False
    """Whether the caller no longer wants the answer."""
    abandoned_a_rule = False
    """Whether a function is still running past its timeout."""

    def __init__(
        self,
        host: Host,
        via: str,
        on_late: Callable[[LateAnswer], object],
        dialect: Dialect = DEFAULT_DIALECT,
        memory: SessionMemory | None = None,
        logs: bool = False,
        explains: bool = False,
        resident: bool = True,
        on_answer: Callable[[RuleOutcome], object] | None = None,
        loop: AbstractEventLoop | None = None,
        thread: Executor | None = None,
        caller_lives: Callable[[], bool] = lambda: True,
    ) -> None:
        self.host = host
        self.via = via
        self.on_late = on_late
        self.dialect = dialect
        self.memory = memory
        self.logs = logs
        self.explains = explains
        self.resident = resident
        self.on_answer = on_answer
        self.loop = loop
        self.thread = thread
        self.caller_lives = caller_lives
        self.on_cancel: list[Callable[[], object]] = []
        self.background: list[Any] = []
        # The answers of scripts that were shown the message itself, and not one of its events.
        self.answered: dict[Rule, Decision | None] = {}

    @property
    def starts_scripts_in_project(self) -> bool:
        """Whether scripts start in the project's root, and not in the event's `cwd`."""
        return self.host.starts_scripts_in_project and self.via == "command"

    def is_wanted(self) -> bool:
        """Whether anyone still waits for the answer."""
        return not self.cancelled and self.caller_lives()

    def wait_for_background(self) -> None:
        """Return once every background script has ended."""
        for task in self.background:
            task.result()

    def cancel(self) -> None:
        """End the scripts that this call is waiting for. Safe from any thread."""
        self.cancelled = True
        for stop in tuple(self.on_cancel):
            stop()
