"""One message from a host: the events that rules are shown, and the answer that goes back."""

from __future__ import annotations

import os

from hookport.codecs.command import to_command_output
from hookport.protocol.table import event_from, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from hookport.codecs.command import CommandRun
    from hookport.protocol.decision import Decision
    from hookport.protocol.host import Host


class Exchange:
    """A host's codec for one way in. A subclass overrides `payloads`, `combine` and `answer`.

    Raises `HookportError` for a message that cannot be read.

    Args:
        host: The host that sent the message.
        name: The event, under Claude Code's name for it, as the bridge or the hook's entry gives
            it. It may be empty if the message itself says.
        message: What the host sent. None stands for a message that could not be read, which
            still needs a refusal in the host's format.
        base: Fields of the session that the message lacks, such as `cwd`.
        exists: Tells whether there is a file at a path, so that a test needs no files.
    """

    via = "command"
    """The way in that this class serves."""
    pushes_context = False
    """Whether the host takes context for the model between events, and not only in an answer."""
    starts_scripts_in_project = False
    """Whether scripts start in the project's root, and not in the event's `cwd`."""

    def __init__(
        self,
        host: Host,
        name: str,
        message: dict[str, Any] | None,
        base: Mapping[str, Any] | None = None,
        exists: Callable[[str], bool] = os.path.lexists,
    ) -> None:
        self.host = host
        self.name = name
        self.message = message or {}
        self.base = base or {}
        self.exists = exists
        payloads = [{"hook_event_name": name}] if message is None else self.payloads()
        self.events = [event_from(payload) for payload in payloads]
        self.spec = spec_of(self.events[0])

    def payloads(self) -> list[dict[str, Any]]:
        """The message in Claude Code's terms: one payload, or one for each file of a patch."""
        return [self.message]

    def combine(self, decisions: list[Decision]) -> Decision:
        """One decision for the host from those for `events`, no weaker than any of them."""
        return decisions[0]

    def answer(self, decision: Decision) -> Any:
        """The decision, exactly as the host accepts it."""
        raise NotImplementedError


class CommandExchange(Exchange):
    """A command hook's: a payload on stdin, and then an exit code and output."""

    has_background_entries = True
    """Whether the host runs an entry in the background, and delivers its answer later."""
    hidden_variables: tuple[str, ...] = ()
    """Variables by which a script would take a translated event for one of the host's own."""

    def is_answered_elsewhere(self, policy: str) -> bool:
        """Whether another entry gives this event to the same policy, so that this one need not."""
        return False

    def answer(self, decision: Decision) -> CommandRun:
        """The exit code and output that give this decision, with its problems on stderr."""
        run = to_command_output(self.events[0], decision)
        if not decision.problems:
            return run
        run.stderr += "".join(f"{problem}\n" for problem in decision.problems)
        shows_message = "user_message" in self.spec.effects
        if run.exit_code == 0 and not shows_message and not decision.worktree_path:
            run.exit_code = 1  # The host shows stderr only after a failure.
        return run
