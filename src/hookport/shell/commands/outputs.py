"""What some common commands print, and what `find`, `xargs` and `read` pass on from it."""

from __future__ import annotations

import os

from hookport.limits import SHELL_LINE_CHARACTERS
from hookport.session.checkouts import git_root
from hookport.shell.commands.arguments import (
    UNKNOWN_TEXT,
    Argument,
    Value,
    arguments_of,
    concatenate,
    either,
    expand_glob,
    is_glob,
    literal,
)
from hookport.shell.commands.command import Command
from hookport.shell.paths.touched import IGNORED
from hookport.shell.syntax.tree import Expansion, Pipeline, Simple
from hookport.shell.syntax.words import decode_escapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

    from hookport.shell.commands.arguments import Argument, Values
    from hookport.shell.commands.command import Command, Redirect
    from hookport.shell.commands.state import ShellState
    from hookport.shell.commands.wrappers import Wrapped
    from hookport.shell.syntax.tree import Expansion


FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_ACTS = ("-delete", "-print", "-print0", *FIND_ACTIONS)
_NOT = ("!", "-not")
_CURRENT_BRANCH = (
    "git branch --show-current",
    "git rev-parse --abbrev-ref HEAD",
    "git symbolic-ref --short HEAD",
)
# With no other flags than these, each passes on some of the lines that it is fed, unchanged.
_FILTERS = {"grep": "-E -F -i -v -z", "head": "-n", "sort": "-n -r -u -z", "tail": "-n", "uniq": ""}
# The files that the most common of ripgrep's `--type` names stand for.
_TYPES = {"py": "*.py *.pyi", "go": "*.go", "rust": "*.rs", "ts": "*.ts *.tsx *.cts *.mts"}


def substituted(expansion: Expansion, state: ShellState, functions: Container[str]) -> Values:
    """What `$(...)` becomes, if it holds one command or one pipe whose output is known."""
    nodes = expansion.inside[0].children()
    if len(nodes) != 1:
        return None
    last = None
    for stage in nodes[0].commands if isinstance(nodes[0], Pipeline) else nodes:
        if not isinstance(stage, Simple) or stage.assignments or not stage.words:
            return None
        if any(redirection.descriptor != "2" for redirection in stage.redirections):
            return None
        arguments = [each for word in stage.words for each in arguments_of(word, state.variables)]
        if not arguments or arguments[0].text in functions:
            return None
        command = Command(arguments, state.folders)
        command.piped_from, last = last, command
    assert last is not None
    return _one_line(last, state) or listed_by(last)


def _one_line(command: Command, state: ShellState) -> Values:
    if command.name in ("basename", "dirname") and len(command.arguments) == 2:
        return _part_of_path(command.name, command.arguments[1])
    if command.name == "mktemp":
        return _made_by_mktemp(command, state)
    if not all(argument.is_known for argument in command.arguments):
        return None
    line = " ".join(argument.text for argument in command.arguments)
    operands = [operand.text for operand in command.options.operands]
    if line == "pwd":
        return state.folders
    if line == "git rev-parse --show-toplevel":
        return either([_repository_of(folder) for folder in state.folders or ()])
    if line in _CURRENT_BRANCH:
        return (Value("branch", is_example=True),)
    if command.name == "seq" and not command.flags:
        return (Value("0", is_example=True),)
    if command.name == "date" and len(operands) == 1 and operands[0].startswith("+"):
        first, *fields = operands[0][1:].split("%")
        if all(field and field[0] in "YymdHMSsNFT" for field in fields):
            return (Value("0".join([first, *(field[1:] for field in fields)]), is_example=True),)
    return None


def _part_of_path(program: str, path: Argument) -> Values:
    """What `basename` or `dirname` prints."""
    part = os.path.basename if program == "basename" else os.path.dirname
    parts: list[Values] = []
    for value in path.values or ():
        if value.found_names or value.text.endswith("/") or "**" in value.text:
            return None
        glob = part(value.glob) if value.glob and is_glob(part(value.text)) else None
        parts.append((Value(part(value.text) or ".", glob, is_example=value.is_example),))
    return either(parts)


def _made_by_mktemp(command: Command, state: ShellState) -> Values:
    """The new path, under mktemp's usual name whatever the template is."""
    operands = command.options.operands
    if not set(command.flags) <= {"-d", "-q", "-t", "--directory", "--suffix"}:
        return None
    folders = state.variables.get("TMPDIR", (Value("/tmp"),))
    if operands and not command.has("-t"):
        folders = _part_of_path("dirname", operands[0])
    return concatenate([folders, (Value("/tmp.XXXXXXXXXX", is_example=True),)])


def _repository_of(start: Value) -> Values:
    folder = os.path.realpath(start.text)
    root = git_root(folder)
    if root is None or (start.is_example and root != folder):
        return None
    return (Value(root),)


def listed_by(last: Command | None) -> Values:
    """The files whose names a pipe prints, given its last command."""
    while last and not last.shares_its_pipe and _is_filter(last):
        last = last.piped_from
    if last is None or last.shares_its_pipe:
        return None
    if last.name == "find":
        return None if last.has("-printf", "-ls", *FIND_ACTIONS) else found_by(last)
    operands = last.options.operands
    if last.runs("git", "ls-files") and set(last.flags) <= {"-z", "-m"}:
        names = [each.text for each in operands[1:] if each.text.startswith("*")]
        if len(names) == len(operands) - 1:
            return _below([], names, [IGNORED])
        return None if names else _below(operands[1:], [], [IGNORED])
    if last.runs("git", "diff") and last.has("--name-only") and not last.has("--no-index"):
        return _below([], [], [IGNORED])
    if last.name == "ls" and set(last.flags) <= {"-1", "-r", "-S", "-t"}:
        # Of a folder it would print the contents, but a glob such as `*.log` names files.
        are_files = all("*." in os.path.basename(each.text) for each in operands)
        return either([each.values for each in operands]) if are_files else None
    if last.name in ("grep", "rg") and last.has("-l", "--files-with-matches", "--files"):
        search = Search(last)
        return _below(search.files, search.names, search.skips)
    return None


def _is_filter(command: Command) -> bool:
    if command.name not in _FILTERS or any(each.descriptor != "2" for each in command.redirects):
        return False
    has_files = len(command.operands) > (1 if command.name == "grep" else 0)
    flags = {flag for flag in command.flags if not flag[1:].isdigit()}
    return not has_files and flags <= set(_FILTERS[command.name].split())


def _below(starts: list[Argument], names: list[str], skips: list[str]) -> Values:
    folders = either([start.values for start in starts or [literal(".")]])
    if folders is None:
        return None
    found = tuple(names or ["*"])
    # What an earlier search has found stays narrowed by that search.
    return tuple(
        each if each.found_names else Value(each.text, each.glob, found, (*skips,), each.is_example)
        for each in folders
    )


def found_by(command: Command) -> Values:
    """What a `find` command may find: its starting folders, and the names that it looks for."""
    if command.has("-L", "-follow"):
        return None  # A link may lead it anywhere.
    arguments = command.arguments[1:]
    while arguments and arguments[0].text in ("-H", "-P", "-E", "-x", "-s", "--"):
        arguments = arguments[1:]
    texts = [argument.text for argument in arguments]
    tests = (index for index, text in enumerate(texts) if text.startswith(("-", "(", "!")))
    return _below(arguments[: next(tests, len(texts))], _names_looked_for(arguments), [])


def _names_looked_for(arguments: list[Argument]) -> list[str]:
    """Globs that cover all that `find` acts on. Each side of an `-o` must have one."""
    texts = [argument.text for argument in arguments]
    # In `-path x -prune -o -name y -print`, nothing is done with what comes before the `-o`.
    if "-prune" in texts:
        end = texts.index("-prune") + 2
        before, after = texts[:end], texts[end:]
        is_outside_brackets = before.count("(") == before.count(")")
        acts_only_after = not set(before) & set(_ACTS) and set(after) & set(_ACTS)
        if before[-1] == "-o" and is_outside_brackets and acts_only_after:
            arguments = arguments[end:]
    names = []
    name = None
    previous = ["", ""]
    for argument in arguments:
        if previous[-1] in ("-name", "-iname") and previous[-2] not in _NOT and argument.is_known:
            name = name or argument.text
        elif argument.text == "(" and previous[-1] in _NOT:
            return ["*"]
        elif argument.text in ("-o", "-or", ","):
            names.append(name or "*")
            name = None
        elif argument.text in _ACTS:
            name = name or "*"  # A name after the action does not narrow it.
        previous = [previous[-1], argument.text]
    return [*names, name or "*"]


class Search:
    """The `files` that a search is given, and whether it `is_recursive`.

    `names` and `skips` narrow it, as those of a `TouchedPath` do.
    """

    def __init__(self, command: Command) -> None:
        options = command.options
        has_pattern = command.has("-e", "-f", "--regexp", "--file", "--files")
        self.files = options.operands if has_pattern else options.operands[1:]
        globs = options.values("--include", "-g", "--glob", "--iglob")
        texts = [each.text if each.is_known else "*" for each in globs]
        self.names = [text for text in texts if not text.startswith("!")]
        self.skips = [each.text for each in options.values("--exclude", "--exclude-dir")]
        self.skips += [text[1:] for text in texts if text.startswith("!")]
        if command.name in ("rg", "ag"):
            self.is_recursive = bool(self.files) or command.piped_from is None
            self._narrow_as_ripgrep(command)
        else:
            modes = [each.text for each in options.values("-d", "--directories")]
            flags = ("-r", "-R", "--recursive", "--dereference-recursive")
            self.is_recursive = command.has(*flags) or "recurse" in modes

    def _narrow_as_ripgrep(self, command: Command) -> None:
        if self.names:
            # A glob overrides .gitignore, and may hold a choice such as `*.{js,ts}`.
            self.names = [name for glob in self.names for name in expand_glob(glob)]
            return
        if not command.has("-u", "--no-ignore", "--no-ignore-vcs", "--unrestricted"):
            self.skips.append(IGNORED)
        if not command.has("-u", "-.", "--hidden", "--unrestricted"):
            self.skips.append(".*")
        types = [_TYPES.get(each.text, "*") for each in command.options.values("-t", "--type")]
        self.names = [] if command.has("--type-add") else " ".join(types).split()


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
    while arguments and arguments[0].text in ("-n", "-e", "-E", "-ne", "-en"):
        arguments = arguments[1:]
    text = " ".join(argument.text for argument in arguments)
    if "\\" in text:
        return Argument(decode_escapes(text), None)  # Shells differ in whether they decode it.
    if len(arguments) == 1:
        return arguments[0]
    return literal(text) if all(each.is_known for each in arguments) else Argument(text, None)


def _formatted(arguments: list[Argument]) -> Argument:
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
