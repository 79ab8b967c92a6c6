"""Find a pipe inside a running script whose reader has ended.

In `cat | timeout 5 ./check.sh || true`, the check can end while `cat` goes on waiting. From outside
the script then looks ready, but its event would reach nobody.
"""

from __future__ import annotations

import os
import re
import select
from collections.abc import Iterable, Iterator
from contextlib import suppress

_CAN_LOOK = os.path.exists("/proc/thread-self/children")
_PIPE_SIGN = re.compile(r"(?<!\|)\|(?!\|)")


def has_pipe_out_of_sight(shell_code: Iterable[str]) -> bool:
    """Whether the code may have a pipe, on a system where `has_broken_pipe` can see nothing."""
    return not _CAN_LOOK and any(map(_PIPE_SIGN.search, shell_code))


def has_broken_pipe(process: int) -> bool:
    """Whether a process, or one below it, has a pipe for its stdout that nothing reads."""
    with suppress(OSError):  # It may have ended meanwhile, or belong to another user.
        if _nothing_reads(f"/proc/{process}/fd/1"):
            return True
    return any(map(has_broken_pipe, _children(process)))


def _nothing_reads(link: str) -> bool:
    if not os.readlink(link).startswith("pipe:"):
        return False
    writing_end = os.open(link, os.O_WRONLY | os.O_NONBLOCK)
    try:
        poll = select.poll()
        poll.register(writing_end, select.POLLERR)
        return bool(poll.poll(0))
    finally:
        os.close(writing_end)


def _children(process: int) -> Iterator[int]:
    """Each thread has a list of its own, and `uv run` does not use its first."""
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{process}/task"):
            with suppress(OSError), open(f"/proc/{process}/task/{thread}/children", "rb") as file:
                yield from map(int, file.read().split())
