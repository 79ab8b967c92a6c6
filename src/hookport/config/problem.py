"""How a mistake in a user's file is described."""

from __future__ import annotations

from hookport.config.record import Record
from hookport.errors import HookportError


class Problem(Record):
    """Something wrong, where it is, and how to put it right.

    Args:
        file: The file that has the mistake.
        path: A JSON path or a line in that file, or empty for the whole file.
        what: What is wrong.
        fix: What to do about it.
    """

    file: str
    path: str
    what: str
    fix: str

    @classmethod
    def at(cls, place: str, what: str, fix: str) -> Problem:
        """A problem at a rule's `place`, which is `FILE: $.PATH` or any other text."""
        file, dollar, path = place.rpartition(": $")
        return cls(file, f"${path}", what, fix) if dollar else cls(place, "", what, fix)

    @property
    def place(self) -> str:
        """The file and the path in it, as one text."""
        return f"{self.file}: {self.path}" if self.path else self.file

    def __str__(self) -> str:
        return f"{self.place}: {self.what}; {self.fix}"


class ToleratedMistake(Problem):
    """A mistake that the host reads past, so that it never costs the file's other hooks."""


class Note(Problem):
    """Worth knowing, but no mistake in the file: the hook works where it is meant to run."""


class ConfigError(HookportError):
    """A file cannot be used. `over_limit` means that a limit of hookport's own is the cause."""

    def __init__(self, problem: Problem, over_limit: bool = False) -> None:
        super().__init__(str(problem))
        self.problem = problem
        self.over_limit = over_limit
