"""What the rules need to know about the caller of one `decide`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable

    from hookport.codecs.command_writer import CommandRun
    from hookport.policy.memory import SessionMemory
    from hookport.policy.script import ScriptRule
    from hookport.policy.threads import Task
    from hookport.protocol.decision import Decision
    from hookport.protocol.events import Event


class LateAnswer:
    """What a background script said when it ended.

    `decision.context` is for the model and `decision.user_message` for the user. `rewake` asks
    for another turn, with that context as its prompt.
    """

    def __init__(self, event: Event, decision: Decision, rewake: bool) -> None:
        self.event = event
        self.decision = decision
        self.rewake = rewake

    def __repr__(self) -> str:
        return f"LateAnswer({self.event.hook_event_name}, {self.decision}, rewake={self.rewake})"


class Call:
    cancelled = False
    abandoned_a_rule = False  # a function is still running past its timeout
    loop: AbstractEventLoop | None = None  # where async rules run, if the caller has one
    memory: SessionMemory | None = None  # which late answers go through too
    on_run: Callable[[ScriptRule, CommandRun], object] | None = None  # sees each script's output

    def __init__(self, on_late: Callable[[LateAnswer], object]) -> None:
        self.on_late = on_late
        self.on_cancel: list[Callable[[], object]] = []
        self.background: list[Task[None]] = []

    def wait_for_background(self) -> None:
        for task in self.background:
            task.result()

    def cancel(self) -> None:
        """End the scripts that this call is waiting for. Safe from any thread."""
        self.cancelled = True
        for stop in tuple(self.on_cancel):
            stop()
