"""Where the dispatch loop, which blocks, meets asyncio."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from hookport.policy.call import Call
from hookport.policy.threads import Task
from hookport.protocol.decision import Decision

_CANCEL_CHECK_SECONDS = 0.05


def result_of(awaitable: Any, call: Call, timeout: float | None) -> object:
    """Await on the caller's loop if there is one, else on a new loop in a new thread."""

    async def outcome() -> tuple[object, BaseException | None]:
        try:  # caught here, because a SystemExit that reaches the loop would stop it
            async with asyncio.timeout(timeout and timeout + _CANCEL_CHECK_SECONDS):
                return await awaitable, None
        except BaseException as error:
            return None, error

    if call.loop is None:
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


async def off_the_loop(decide: Callable[[], Decision], call: Call) -> Decision:
    """Decide in a thread, so that no rule blocks the loop. Cancelling ends the scripts."""
    loop = call.loop = asyncio.get_running_loop()
    ended = asyncio.Event()

    def work() -> Decision:
        try:
            return decide()
        finally:
            with contextlib.suppress(RuntimeError):  # the loop closed first
                loop.call_soon_threadsafe(ended.set)

    task = Task(work)
    try:
        await ended.wait()
    except asyncio.CancelledError:
        call.cancel()
        raise
    return task.result()
