"""A position in a shell line, and the limits on reading it.

The reader uses no regular expressions, because a command hook would compile them on every call.
"""

from __future__ import annotations

import time

from hookport.errors import HookportError, ShellLimitError, ShellLineError
from hookport.limits import SHELL_NESTING, SHELL_PARSE_SECONDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.shell.syntax.tree import Span

WORD_ENDS = " \t\n;&|()<>"
CONTINUATION = "\\\n"
ADVICE = "Simplify it, or split it into several calls."
_STEPS_BETWEEN_CHECKS = 128
_CHARACTERS_FOR_MORE_TIME = 32 * 1024


def unreadable(why: str) -> HookportError:
    """The one message for a line that is not understood. The model reads it."""
    return ShellLineError(
        f"the shell line does not parse ({why}), so its commands cannot be checked. {ADVICE}"
    )


class Budget:
    """The time and the depth that one line may use, with all the lines that are inside it.

    A line of many `characters` gets more time. `with budget:` goes one level deeper.
    """

    def __init__(self, characters: int = 0) -> None:
        self._seconds = SHELL_PARSE_SECONDS * (1 + characters // _CHARACTERS_FOR_MORE_TIME)
        self._deadline = time.thread_time() + self._seconds
        self._depth = 0
        self._steps = 0

    def step(self, size: int = 1) -> None:
        """Count `size` small pieces of work, and raise `ShellLimitError` once the time is up."""
        self._steps += size
        # Asking for the thread's time is a system call, so it is not done on every step.
        if self._steps < _STEPS_BETWEEN_CHECKS:
            return
        self._steps = 0
        if time.thread_time() > self._deadline:
            raise ShellLimitError(
                f"the shell line takes over {self._seconds:g} s to read. {ADVICE}"
            )

    def __enter__(self) -> None:
        self.step()
        self._depth += 1
        if self._depth > SHELL_NESTING:
            raise ShellLimitError(f"the shell line is nested too deeply. {ADVICE}")

    def __exit__(self, *_error: object) -> None:
        self._depth -= 1


class Scanner:
    """Moves through `text`. `offset` is where that text starts in the whole line, if it does."""

    def __init__(self, text: str, budget: Budget, offset: int | None) -> None:
        self.text = text
        self.budget = budget
        self.offset = offset
        self.position = 0

    def peek(self, ahead: int = 0) -> str:
        """The next character or a later one. Past the end it is the empty string."""
        index = self.position + ahead
        return self.text[index : index + 1]

    def sees(self, *texts: str) -> bool:
        """Whether one of the texts comes next."""
        return self.text.startswith(texts, self.position)

    def take(self, *texts: str) -> str:
        """Move past the first of the texts that comes next, and return it. Otherwise return ""."""
        if self.text.startswith(texts, self.position):
            for text in texts:
                if self.text.startswith(text, self.position):
                    self.position += len(text)
                    return text
        return ""

    def take_until(self, stops: str) -> str:
        """Move up to the first of these characters, or to the end, and return what was passed."""
        text, start = self.text, self.position
        end, length = start, len(text)
        while end < length and text[end] not in stops:
            end += 1
        self.position = end
        return text[start:end]

    def take_line(self) -> str:
        """Move past the next line break, and return what came before it."""
        start = self.position
        end = self.text.find("\n", start)
        if end < 0:
            self.position = len(self.text)
            return self.text[start:]
        self.position = end + 1
        return self.text[start:end]

    def expect(self, text: str) -> None:
        """Move past the text, which must come next."""
        if not self.take(text):
            raise self.unexpected(f"`{text}`")

    def skip_blanks(self) -> None:
        """Move past spaces, continued lines and a comment, but not past a line break."""
        while True:
            character = self.peek()
            if character in (" ", "\t"):
                self.position += 1
            elif character == "\\" and self.peek(1) == "\n":
                self._skip_continuations()
            else:
                if character == "#":
                    self.take_until("\n")
                return

    def _skip_continuations(self) -> None:
        before = self.text[self.position - 1] if self.position else " "
        while self.take(CONTINUATION):
            pass
        # Bash joins the lines first, so it would see one operator where this reader sees two.
        if before + self.peek() in ("&>", "((", "<-", ">!", "&!", "<(", ">(", "<<", ">>"):
            raise unreadable("an operator is split over two lines")

    def span_from(self, start: int) -> Span | None:
        """The place in the whole line of the text from `start` up to here."""
        if self.offset is None:
            return None
        return self.offset + start, self.offset + self.position

    def unexpected(self, wanted: str = "") -> HookportError:
        """The error for what comes next. `wanted` names what should have come."""
        found = repr(self.peek()) if self.peek() else "end"
        line_number = self.text.count("\n", 0, self.position) + 1
        why = f"unexpected {found} on line {line_number}"
        return unreadable(f"{why}, where {wanted} should be" if wanted else why)
