"""Run something beside the caller.

Each task gets a daemon thread of its own: a pool would queue events behind slow rules, and a
rule that never returns would keep the program from exiting.
"""

from __future__ import annotations

import contextvars
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Task:
    """Starts `work` at once, in a copy of the caller's context."""

    def __init__(self, work: Callable[[], Any]) -> None:
        self._error: BaseException | None = None
        self._thread = threading.Thread(
            target=contextvars.copy_context().run, args=(self._run, work), daemon=True
        )
        self._thread.start()

    def _run(self, work: Callable[[], Any]) -> None:
        try:
            self._result = work()
        except BaseException as error:
            self._error = error

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the work has ended, after waiting for at most that long."""
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def result(self) -> Any:
        """Wait for the work, and return or raise what it did."""
        self.wait()
        if self._error is not None:
            raise self._error
        return self._result
