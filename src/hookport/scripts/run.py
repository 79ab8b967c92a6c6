"""One run of a hook script, from its start to its output, which may come late."""

from __future__ import annotations

import threading
import time

from hookport.codecs.command import finished, goes_to_background, trim
from hookport.errors import HookFailedError, LimitError
from hookport.process import Process
from hookport.protocol.decision import Decision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hookport.codecs.command import CommandRun
    from hookport.process import Launch
    from hookport.scripts.prestart import SpareKeeper

_LONGEST_FIRST_LINE = 4096


class ScriptRun:
    """Starts a script at once, and gives it `stdin` and that many `seconds` to end.

    `spares` may hold the script already started. Starting and waiting raise `HookFailedError` if
    the script cannot start, is late or is cancelled, and `LimitError` at one of hookport's limits.
    Nothing of the script is left running then.
    """

    def __init__(
        self, launch: Launch, stdin: bytes, seconds: float, spares: SpareKeeper | None = None
    ) -> None:
        self._launch = launch
        self._stdin = stdin
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._cancelled = False
        self._output: CommandRun | None = None
        self._spares = spares
        self._spare = spares.hand_over(launch, stdin) if spares else None
        self._process = self._spare or self._start_cold()

    def cancel(self) -> None:
        """End the script, and with it the wait. Safe from any thread."""
        self._cancelled = True
        self._process.terminate()

    def wait(self) -> CommandRun:
        """Wait for the script to end, and give its exit code and output."""
        self._wait_until(None)
        assert self._output
        return self._output

    def asks_for_background(self) -> bool:
        """Wait for the script to end, unless its first line asks the host not to. Say which."""
        self._wait_until(self._has_asked_for_background)
        return self._output is None or goes_to_background(self._output.stdout)

    def _has_asked_for_background(self) -> bool:
        stdout = self._process.stdout
        end = stdout.find(b"\n", 0, _LONGEST_FIRST_LINE)
        return end > 0 and goes_to_background(stdout[:end].decode(errors="replace"))

    def _start_cold(self) -> Process:
        try:
            return Process.run(self._launch, self._stdin)
        except (OSError, ValueError) as error:
            raise could_not_start(error) from None

    def _wait_until(self, pause: Callable[[], bool] | None) -> None:
        """Wait until there is an output that counts, or until `pause()` is true."""
        while self._output is None and self._process_ends(pause):
            process = self._process
            process.close()
            if self._spares and self._spare and not self._spares.accept(self._spare):
                self._spare = None
                self._process = self._start_cold()
                continue
            self._output = finished(process.exit_code, process.stdout, process.stderr)
            if self._spares:
                self._spares.refill_soon(self._launch)

    def _process_ends(self, pause: Callable[[], bool] | None) -> bool:
        process = self._process
        if self._cancelled:  # That may have come between a spare and its cold start.
            process.terminate()
        try:
            return process.wait(self._deadline, pause)
        except BaseException as error:
            process.terminate()
            # The answer need not wait for a script that ignores SIGTERM.
            threading.Thread(target=process.end, daemon=True).start()
            if not isinstance(error, TimeoutError):
                raise
            cause = "was cancelled" if self._cancelled else f"timed out after {self._seconds:g} s"
            raise HookFailedError(cause) from None


def could_not_start(error: Exception) -> HookFailedError | LimitError:
    """What to raise for an error that kept a script from starting."""
    if isinstance(error, LimitError):
        return error
    return HookFailedError(f"could not start ({type(error).__name__})", str(error))


def read_late(output: CommandRun, read: Callable[[CommandRun], Decision], wakes: bool) -> Decision:
    """What is left of an answer that comes after the action: context, a message and problems.

    If the script `wakes` the model, the first of the context is the text to wake it with.
    """
    if goes_to_background(output.stdout):
        output = finished(output.exit_code, output.stdout.partition("\n")[2], output.stderr)
    answer = read(output)
    if not wakes:
        return late_part(answer)
    text = trim(output.stderr) or answer.reason or trim(output.stdout)
    return late_part(answer.replace(problems=()), text or "A hook exited with 2.")


def late_part(answer: Decision, wake_text: str | None = None) -> Decision:
    """What an answer can still do after the action. A `wake_text` is put first in its context."""
    context = [*answer.context, *answer.next_prompt_context]
    problems = list(answer.problems)
    if wake_text:
        context.insert(0, wake_text)
    elif not answer.may_proceed or answer.updated_input is not None or answer.changed_arguments:
        wish = answer.reason or answer.halt_reason or answer.verdict or "updatedInput"
        problems.append(f"a background hook cannot block or rewrite: {wish}")
    return Decision(context=context, user_message=answer.user_message, problems=problems)
