"""`find`, `xargs` and `parallel`, which run a command with arguments that they supply."""

from __future__ import annotations

from hookport.shell.arguments import UNKNOWN_TEXT, Argument, Value, either, literal
from hookport.shell.inner import InnerLine
from hookport.shell.options import leading_options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.shell.arguments import Values
    from hookport.shell.command import Command
    from hookport.shell.wrappers import Wrapped

_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_NOT = ("!", "-not")
_PARALLEL_OPTIONS = (
    "-a -C -d -E -I -j -L -n -N -P -S --arg-file --colsep --delay --delimiter --env --halt "
    "--jobs --joblog --max-args --max-procs --results --retries --sshlogin --tagstring "
    "--timeout --tmpdir --workdir"
)


class Supplied:
    """The arguments that `find`, `xargs` or `parallel` supplies to a command.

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
        # `parallel` also has forms such as `{.}` and `{1}`.
        if placeholder not in argument.text and not argument.text.startswith(("{.", "{/", "{1")):
            return argument
        values = self.values if argument.text == placeholder else None
        return Argument(argument.text, values, argument.word)


def lines_of_parallel(command: Command, stdin: Argument | None) -> tuple[list[InnerLine], Supplied]:
    """The lines that `parallel` runs, and the arguments that it gives them."""
    options = leading_options(command.arguments[1:], _PARALLEL_OPTIONS)
    texts = [operand.text for operand in options.operands]
    separators = [index for index, text in enumerate(texts) if text.startswith(":::")]
    end = separators[0] if separators else len(texts)
    template, inputs = options.operands[:end], options.operands[end + 1 :]
    if not template:
        lines = [InnerLine([line]) for line in inputs or [stdin or UNKNOWN_TEXT]]
        return lines, Supplied(None, "{}")
    is_one_list = [texts[index] for index in separators] == [":::"]
    values = either([each.values for each in inputs]) if is_one_list else None
    placeholder = next((each.text for each in options.values("-I")), "{}")
    is_placed = any(placeholder in piece.text or "{" in piece.text for piece in template)
    return [InnerLine(template)], Supplied(values, placeholder if is_placed else None)


def supplied_by_xargs(wrapped: Wrapped, piped_from: Command | None) -> Supplied:
    """The arguments that `xargs` adds. They are known only if it reads them from `find`."""
    options = wrapped.options
    named = options.values("-I", "-i", "-J", "--replace")
    placeholder = "{}" if options.has("-i", "--replace") else None
    values = None
    if piped_from and piped_from.name == "find" and not options.has("-a", "--arg-file"):
        prints_paths = not piped_from.has("-printf", *_FIND_ACTIONS)
        values = found_by(piped_from) if prints_paths else None
    return Supplied(values, named[0].text if named else placeholder)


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
        elif argument.text in _FIND_ACTIONS:
            is_inside = True
            actions.append([])
        previous = argument.text
    return [action for action in actions if action]


def found_by(command: Command) -> Values:
    """What a `find` command may find: its starting folders, and the names that it looks for."""
    arguments = command.arguments[1:]
    while arguments and arguments[0].text in ("-H", "-L", "-P", "-E", "-x", "-s", "--"):
        arguments = arguments[1:]
    texts = [argument.text for argument in arguments]
    tests = (index for index, text in enumerate(texts) if text.startswith(("-", "(", "!")))
    starts = arguments[: next(tests, len(texts))] or [literal(".")]
    folders = either([start.values for start in starts])
    if folders is None:
        return None
    names = _names_looked_for(arguments)
    return tuple(Value(folder.text, folder.glob, names) for folder in folders)


def _names_looked_for(arguments: list[Argument]) -> tuple[str, ...]:
    """Globs that cover all that `find` acts on. Each side of an `-o` must have one."""
    names = []
    name = None
    previous = ["", ""]
    for argument in arguments:
        if previous[-1] in ("-name", "-iname") and previous[-2] not in _NOT and argument.is_known:
            name = name or argument.text
        elif argument.text == "(" and previous[-1] in _NOT:
            return ("*",)
        elif argument.text in ("-o", "-or", ","):
            names.append(name or "*")
            name = None
        elif argument.text in ("-delete", "-print", "-print0", *_FIND_ACTIONS):
            name = name or "*"  # A name after the action does not narrow it.
        previous = [previous[-1], argument.text]
    return (*names, name or "*")
