"""Where the loop of rules, which blocks, meets asyncio."""

from __future__ import annotations

import asyncio
import contextlib
import time
import types
from collections.abc import Callable, Generator
from typing import Any, TypeVar

from hookport import limits
from hookport.policy.call import Call
from hookport.policy.threads import Task
from hookport.protocol.events import Event
from hookport.session.observing import observing
from hookport.session.state import SessionState

T = TypeVar("T")
_CANCEL_CHECK_SECONDS = 0.05
_TURN_CHECK_SECONDS = 0.002


def result_of(awaitable: Any, event: Event, call: Call, timeout: float | None) -> object:
    """Await on the caller's loop if there is one, else on a new loop in a new thread."""

    async def outcome() -> tuple[object, BaseException | None]:
        try:  # Errors are caught here, because a SystemExit that reaches the loop would stop it.
            async with asyncio.timeout(timeout and timeout + _CANCEL_CHECK_SECONDS):
                return await _in_turn(awaitable, event.session_state()), None
        except BaseException as error:
            return None, error

    # A rule that observes stays off the caller's loop, which it would stop by blocking.
    if call.loop is None or observing.get():
        result, error = Task(lambda: asyncio.run(outcome())).result()
    else:
        future = asyncio.run_coroutine_threadsafe(outcome(), call.loop)
        while not future.done():
            if call.cancelled or call.loop.is_closed():
                future.cancel()
            with contextlib.suppress(TimeoutError):
                future.exception(_CANCEL_CHECK_SECONDS)
        result, error = future.result()
    if error is not None:
        raise error
    return result


@types.coroutine
def _in_turn(awaitable: Any, state: SessionState) -> Generator[Any, Any, object]:
    """Await a rule, but pause it while another on the loop awaits with the session's state open.

    A `with` block cannot wait for its lock without stopping the loop, so the waiting is done here.
    """
    steps = awaitable.__await__()
    error: BaseException | None = None
    while True:
        deadline = time.monotonic() + limits.STATE_LOCK_SECONDS
        while state.would_stop_the_loop() and time.monotonic() < deadline:
            if isinstance(error, asyncio.CancelledError | GeneratorExit):
                break
            try:
                yield from asyncio.sleep(_TURN_CHECK_SECONDS).__await__()
            except asyncio.CancelledError as cancelled:
                error = cancelled
        try:
            awaited = next(steps) if error is None else steps.throw(error)
        except StopIteration as end:
            return end.value
        error = None
        try:
            yield awaited
        except BaseException as thrown:
            error = thrown


async def off_the_loop(decide: Callable[[], T], call: Call) -> T:
    """Decide in a thread, so that no rule blocks the loop. Cancelling ends the scripts."""
    loop = asyncio.get_running_loop()
    ended = asyncio.Event()

    def work() -> T:
        try:
            return decide()
        finally:
            with contextlib.suppress(RuntimeError):  # The loop may have closed first.
                loop.call_soon_threadsafe(ended.set)

    task = Task(work)
    try:
        await ended.wait()
    except asyncio.CancelledError:
        call.cancel()
        raise
    result: T = task.result()
    return result
