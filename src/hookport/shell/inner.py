"""Commands that are written inside another: as text for a shell, or as arguments of `find`."""

from __future__ import annotations

from hookport.limits import SHELL_LINE_CHARACTERS
from hookport.shell.arguments import PIPE, Argument, Value, either, literal
from hookport.shell.options import leading_options, options_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.shell.arguments import Values
    from hookport.shell.command import Command, Redirect
    from hookport.shell.wrappers import Wrapped

SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "mksh")
_STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0")
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_SU_LINE = ("-c", "--command", "--session-command")
_PARALLEL_OPTIONS = (
    "-a -C -d -E -I -j -L -n -N -P -S --arg-file --colsep --delay --delimiter --env --halt "
    "--jobs --joblog --max-args --max-procs --results --retries --sshlogin --tagstring "
    "--timeout --tmpdir --workdir"
)
UNKNOWN_TEXT = Argument("", None)


class InnerLine:
    """Text that a command has a shell run.

    `pieces` are joined by spaces to give the line. `parameters` become `$0`, `$1` and so on.
    `runs` says where: in a "new" shell, in the "same" one, or "elsewhere", which is at another
    time or in another folder.
    """

    def __init__(
        self, pieces: list[Argument], runs: str = "new", parameters: list[Argument] | None = None
    ) -> None:
        self.pieces = pieces
        self.runs = runs
        self.parameters = parameters or []
        self.text = " ".join(piece.text for piece in pieces)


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


def inner_lines(command: Command, stdin: Argument | None) -> list[InnerLine]:
    """The lines that a command runs. `stdin` is the text that it is fed, if it is fed any."""
    name, arguments = command.name, command.arguments[1:]
    if name in SHELLS:
        return _lines_of_shell(arguments, stdin)
    if name in ("source", "."):
        return _lines_of_script(arguments, stdin, "same")
    if name in ("su", "runuser", "script"):
        options = options_of(name, arguments, " ".join(_SU_LINE) + " -g -G -s --shell")
        is_login = options.has("-l", "--login") or "-" in command
        lines = options.values(*_SU_LINE) or ([stdin] if stdin else [])
        return [InnerLine([line], "elsewhere" if is_login else "new") for line in lines]
    if name == "eval":
        return [InnerLine(arguments[1:] if command[1:2] == ["--"] else arguments, "same")]
    if name == "trap":
        operands = command.options.operands
        sets_action = len(operands) > 1 and operands[0].text != "-" and not command.flags
        return [InnerLine(operands[:1], "elsewhere")] if sets_action else []
    if name == "alias":
        definitions = [each for each in arguments if "=" in each.text]
        values = [each.without(each.text.partition("=")[0] + "=") for each in definitions]
        return [InnerLine([value], "elsewhere") for value in values]
    if name == "git":
        return _lines_of_git(command)
    return []


def _lines_of_shell(arguments: list[Argument], stdin: Argument | None) -> list[InnerLine]:
    index, letters = 0, ""
    while index < len(arguments) and arguments[index].text.startswith(("-", "+")):
        option = arguments[index].text
        index += 1
        if option in ("--rcfile", "--init-file"):
            index += 1
        elif not option.startswith("--"):
            letters += option
            index += option.lower().count("o")  # Each `-o` takes a value, even in a bundle.
    operands = arguments[index:]
    if "c" in letters:
        return [InnerLine(operands[:1], parameters=operands[1:])] if operands else []
    if "s" in letters or not operands:
        return [InnerLine([stdin])] if stdin else []
    return _lines_of_script(operands, stdin, "new")


def _lines_of_script(
    operands: list[Argument], stdin: Argument | None, runs: str
) -> list[InnerLine]:
    """A script in a file is not read, but its "file" may be a pipe."""
    script = operands[0].text if operands else ""
    if script in _STANDARD_INPUT and stdin:
        return [InnerLine([stdin], runs)]
    return [InnerLine([UNKNOWN_TEXT], runs)] if script == PIPE else []


def _lines_of_git(command: Command) -> list[InnerLine]:
    texts = [argument.text for argument in command.arguments]
    if command.runs("git", "submodule", "foreach"):
        rest = command.arguments[texts.index("foreach") + 1 :]
        return [InnerLine(leading_options(rest, "").operands, "elsewhere")]
    if command.runs("git", "rebase"):
        options = options_of("", command.arguments[texts.index("rebase") :], "-x --exec")
        return [InnerLine([line]) for line in options.values("-x", "--exec")]
    lines = []
    for setting in command.options.values("-c"):
        key, _, meaning = setting.text.partition("=")
        if key.lower().startswith("alias.") and key[6:] in texts:
            rest = command.arguments[texts.index(key[6:]) + 1 :]
            start = meaning[1:] if meaning.startswith("!") else f"git {meaning}"
            lines.append(InnerLine([literal(start), *map(_quoted, rest)]))
    return lines


def line_of_wrapper(name: str, wrapped: Wrapped, stdin: Argument | None) -> InnerLine | None:
    """The line that a wrapper runs, where it takes a line in place of a command."""
    options, rest = wrapped.options, wrapped.arguments
    if name == "env" and (lines := options.values("-S", "--split-string")):
        # What looks like further options of `env` continues the command.
        later = [literal(flag) for flag, _ in options.flags[1:]]
        return InnerLine([literal("env"), *lines, *later, *map(_quoted, rest)])
    if name == "npx" and (lines := options.values("-c", "--call")):
        return InnerLine(lines)
    if name == "flock" and rest and rest[0].text in ("-c", "--command"):
        return InnerLine(rest[1:2])
    if name == "watch" and not options.has("-x", "--exec"):
        is_line = any(sign in argument.text for argument in rest for sign in " ;&|<>")
        return InnerLine(rest) if is_line else None
    if name in ("sudo", "doas") and stdin and not rest and options.has("-s", "-i"):
        return InnerLine([stdin], "elsewhere")
    return None


def _quoted(argument: Argument) -> Argument:
    """The argument as text from which a shell reads it back."""
    if not argument.is_known:
        return argument
    return literal("'" + argument.text.replace("'", "'\\''") + "'")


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
    # A name narrows the search only if it comes before the action and nothing offers a way round.
    actions = (index for index, text in enumerate(texts) if text in ("-delete", *_FIND_ACTIONS))
    before_action = texts[: next(actions, len(texts))]
    names = [
        arguments[index + 1]
        for index, text in enumerate(before_action[:-1])
        if text in ("-name", "-iname") and texts[index - 1] not in ("!", "-not")
    ]
    alternatives = sum(text in ("-o", "-or", ",") for text in texts)
    is_narrowed = len(names) > alternatives and all(name.is_known for name in names)
    patterns = tuple(name.text for name in names) if is_narrowed else ("*",)
    return tuple(Value(folder.text, folder.glob, patterns) for folder in folders)


def text_fed_by(redirect: Redirect) -> Argument | None:
    """What a redirection of standard input feeds to a command. `None` stands for a file."""
    if redirect.text is not None and len(redirect.arguments) == 1:
        return redirect.arguments[0]
    is_file = redirect.reads and all(each.text != PIPE for each in redirect.arguments)
    return None if is_file else UNKNOWN_TEXT


def printed_by(command: Command, stdin: Argument | None) -> Argument:
    """The text that a command prints, where the line itself holds that text."""
    arguments = command.arguments[1:]
    if command.name == "tee" or command == ["cat"] or command == ["cat", "-"]:
        return stdin or UNKNOWN_TEXT
    if command.name == "echo":
        return _echoed(arguments)
    if command.name == "printf" and arguments:
        return _formatted(arguments[1:] if command[1] == "--" and arguments[1:] else arguments)
    return UNKNOWN_TEXT


def _echoed(arguments: list[Argument]) -> Argument:
    from hookport.shell.escapes import decode_escapes

    while arguments and arguments[0].text in ("-n", "-e", "-E", "-ne", "-en"):
        arguments = arguments[1:]
    text = " ".join(argument.text for argument in arguments)
    if "\\" in text:
        return Argument(decode_escapes(text), None)  # Shells differ in whether they decode it.
    if len(arguments) == 1:
        return arguments[0]
    return literal(text) if all(each.is_known for each in arguments) else Argument(text, None)


def _formatted(arguments: list[Argument]) -> Argument:
    from hookport.shell.escapes import decode_escapes

    first, *rest = decode_escapes(arguments[0].text).split("%s")
    values = [argument.text for argument in arguments[1:]]
    if "%" in first + "".join(rest) or len(values) * len(arguments[0].text) > SHELL_LINE_CHARACTERS:
        return UNKNOWN_TEXT
    text = ""
    # The format is used again for as long as values are left.
    for start in range(0, max(len(values), 1), len(rest) or len(values) or 1):
        used = values[start : start + len(rest)] + [""] * len(rest)
        text += first + "".join(value + after for value, after in zip(used, rest, strict=False))
    return literal(text) if all(each.is_known for each in arguments) else Argument(text, None)
