"""`fold` and `losses` as they are exported, with the host given by its name."""

from __future__ import annotations

from hookport import hosts
from hookport.protocol.fold import fold_in
from hookport.protocol.losses import lost_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from hookport.protocol.decision import Decision
    from hookport.protocol.table import EventLike


def fold(
    event: EventLike, decisions: Iterable[Decision | None], host: str = hosts.DEFAULT
) -> Decision:
    """Combine many answers into one. The strictest verdict wins, and no context is dropped.

    Args:
        event: The event that was answered, or its class or name.
        decisions: The answers, in the order of their rules. `None` is no opinion.
        host: The agent whose way of combining is followed.
    """
    return fold_in(hosts.get(host).dialect, event, decisions)


def losses(
    event: EventLike, decision: Decision, host: str = hosts.DEFAULT, via: str = "command"
) -> list[str]:
    """Name the verdict and the fields of a decision that would have no effect in a host.

    A verdict that becomes a stricter one is no loss.

    Args:
        event: The event that is answered, or its class or name.
        decision: The answer.
        host: The agent.
        via: The way in: "command", "mod" or "sdk".
    """
    return lost_in(hosts.get(host), via, event, decision)
