"""Losses that would come up on call after call, and so are told once a session for each event."""

from __future__ import annotations

from hookport.errors import HookportError
from hookport.policy.failure import failure
from hookport.protocol.fit import with_problem
from hookport.session.state import SessionState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.codecs.exchange import Exchange
    from hookport.protocol.decision import Decision


def undelivered(exchange: Exchange) -> list[Decision]:
    """The notice that a background script's answer is lost, unless it has been given."""
    if not _is_first_time(exchange, "background"):
        return []
    hook = f"a {exchange.spec.name} hook runs in the background"
    return [failure(False, f"{hook}, and {exchange.host.title} never gets its answer")]


def with_lost_allow(exchange: Exchange, decision: Decision) -> Decision:
    """The decision with the notice that its `allow` is lost, unless that has been given."""
    if not _is_first_time(exchange, "allow"):
        return decision
    lost = f"`allow` has no effect on {exchange.spec.name} in {exchange.host.title}"
    return with_problem(decision, f"hookport: {lost}, so its own approval decides")


def _is_first_time(exchange: Exchange, loss: str) -> bool:
    key = f"{exchange.spec.name} {loss}"
    try:
        with SessionState(f"{exchange.events[0].raw.get('session_id')}-notices") as told:
            is_new = key not in told
            told[key] = True
    except (HookportError, OSError):
        return True  # With nowhere to note it, it is told every time.
    return is_new
