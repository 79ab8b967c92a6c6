"""What a shell line runs: through wrappers, nested shells and `find -exec`."""

from __future__ import annotations

from hookport.errors import LimitError
from hookport.limits import SHELL_LINE_CHARACTERS
from hookport.shell.bash_grammar import check_deadline, new_deadline
from hookport.shell.shell_line import Line
from hookport.shell.wrappers import find_actions, inner_line, unwrap


def read_line(text: str, deadline: float | None = None) -> Line:
    if len(text) > SHELL_LINE_CHARACTERS:
        raise LimitError(f"the shell line is over {SHELL_LINE_CHARACTERS:,} characters")
    try:
        return Line(text, deadline or new_deadline())
    except RecursionError:
        raise LimitError("the shell line is nested too deeply") from None


def simple_commands(text: str, *, peel: bool) -> list[list[str]]:
    deadline = new_deadline()
    found: list[list[str]] = []

    def commands_in(line: str, stdin: str | None) -> list[tuple[list[str], str | None]]:
        commands = read_line(line, deadline).commands
        return [(command.argv, command.stdin or stdin) for command in commands]

    pending = commands_in(text, None)[::-1]
    while pending:
        check_deadline(deadline)
        argv, stdin = pending.pop()
        wrapped = unwrap(argv)
        if not (wrapped and peel):
            found.append(argv)
        if wrapped:
            pending.append((wrapped, stdin))
        elif line := inner_line(argv, stdin):
            pending += reversed(commands_in(line, None if line == stdin else stdin))
        else:
            pending += [(action, None) for action in reversed(find_actions(argv))]
    return found
