"""`find` and `xargs`, which run a command with arguments that they supply."""

from __future__ import annotations

from hookport.shell.commands.arguments import Argument
from hookport.shell.commands.outputs import FIND_ACTIONS, listed_by, substituted
from hookport.shell.syntax.tree import Expansion

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

    from hookport.shell.commands.arguments import Values
    from hookport.shell.commands.command import Command, Redirect
    from hookport.shell.commands.state import ShellState
    from hookport.shell.commands.wrappers import Wrapped


class Supplied:
    """The arguments that `find` or `xargs` supplies to a command.

    They replace the `placeholder`, or without one they are added at the end.
    """

    def __init__(self, values: Values, placeholder: str | None) -> None:
        self.values = values
        self.placeholder = placeholder

    def given_to(self, arguments: list[Argument]) -> list[Argument]:
        """The arguments of the command once these have been supplied."""
        if self.placeholder is None:
            return [*arguments, Argument("{}", self.values)]
        return [self._filled(argument, self.placeholder) for argument in arguments]

    def _filled(self, argument: Argument, placeholder: str) -> Argument:
        if placeholder not in argument.text:
            return argument
        values = self.values if argument.text == placeholder else None
        return Argument(argument.text, values, argument.word)


def supplied_by_xargs(command: Command, wrapped: Wrapped) -> Supplied:
    """The arguments that `xargs` adds. They are known only if it reads a list of files."""
    options = wrapped.options
    named = options.values("-I", "-i", "-J", "--replace")
    placeholder = "{}" if options.has("-i", "--replace") else None
    values = None if options.has("-a", "--arg-file") else _piped_files(command)
    return Supplied(values, named[0].text if named else placeholder)


def supplied_by_read(
    command: Command, state: ShellState, functions: Container[str]
) -> dict[str, Values]:
    """The variable that `read name` sets from a list of files."""
    names = [operand for operand in command.operands if operand]  # As in `read -d '' name`.
    if len(names) != 1 or not names[0].isidentifier() or set(command.flags) - {"-r", "-d"}:
        return {}
    inputs = [each for each in command.redirects if each.operator.startswith("<")]
    if len(inputs) == 1 and not command.piped_from and (process := _process_read_by(inputs[0])):
        return {names[0]: substituted(process, state, functions)}
    return {names[0]: _piped_files(command)}


def _process_read_by(redirect: Redirect) -> Expansion | None:
    """The `<(...)` of `< <(...)`."""
    if redirect.operator != "<" or redirect.descriptor or not redirect.target.startswith("<("):
        return None
    word = redirect.arguments[0].word
    parts = word.parts if word else []
    return parts[0] if len(parts) == 1 and isinstance(parts[0], Expansion) else None


def _piped_files(command: Command) -> Values:
    if any(redirect.operator.startswith("<") for redirect in command.redirects):
        return None
    return listed_by(command.piped_from)


def actions_of_find(command: Command) -> list[list[Argument]]:
    """The commands that `find` runs with `-exec` and its like."""
    actions: list[list[Argument]] = []
    is_inside = False
    previous = ""
    for argument in command.arguments:
        if is_inside and (argument.text == ";" or (previous, argument.text) == ("{}", "+")):
            is_inside = False
        elif is_inside:
            actions[-1].append(argument)
        elif argument.text in FIND_ACTIONS:
            is_inside = True
            actions.append([])
        previous = argument.text
    return [action for action in actions if action]
