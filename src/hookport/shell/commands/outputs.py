"""What some common commands print, and what `find`, `xargs` and `read` pass on from it."""

from __future__ import annotations

import os
import re

from hookport.limits import SHELL_LINE_CHARACTERS
from hookport.session.project import git_root
from hookport.shell import FILE_TYPES, IGNORED, UNCHANGED
from hookport.shell.commands.arguments import (
    ANY_TEXT,
    GAP,
    INSTALLATION,
    MKTEMP_NAME,
    UNKNOWN_TEXT,
    Argument,
    Value,
    arguments_of,
    concatenate,
    either,
    escape_glob,
    expand_glob,
    is_glob,
    literal,
)
from hookport.shell.commands.command import Command
from hookport.shell.commands.state import moved
from hookport.shell.syntax.tree import Expansion, Pipeline, Simple
from hookport.shell.syntax.words import decode_escapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container
    from typing import TypeGuard

    from hookport.shell.commands.arguments import Values
    from hookport.shell.commands.command import Redirect
    from hookport.shell.commands.state import ShellState
    from hookport.shell.commands.wrappers import Wrapped
    from hookport.shell.syntax.tree import Part


FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_ACTS = ("-delete", "-print", "-print0", *FIND_ACTIONS)
_NOT = ("!", "-not")
_CURRENT_BRANCH = (
    "git branch --show-current",
    "git rev-parse --abbrev-ref HEAD",
    "git symbolic-ref --short HEAD",
)
# With no other flags than these, each passes on some of the lines that it is fed, unchanged.
_FILTERS = {
    "grep": "-E -F -i -v -z",
    "head": "-n",
    "rg": "-F -i -v",
    "sort": "-n -r -u -V -z",
    "tail": "-n",
    "uniq": "",
}
# These print a folder in which a tool keeps other people's code.
_INSTALLED = (
    *("brew --prefix", "bundle show", "gem env", "go env GOMODCACHE", "go env GOPATH"),
    *("go env GOROOT", "mise where", "npm root", "pnpm root", "rustc --print sysroot"),
    *("xcode-select -p", "xcrun --show-sdk-path"),
)
_CODE_FOR_INSTALLED = (".__file__", ".__path__", "getsitepackages", "require.resolve")
# These print one word, which differs from run to run or from machine to machine.
_NUMBERS = ("git rev-parse HEAD", "git rev-parse --short HEAD", "id -u", "nproc", "uuidgen")
_LS_FILES = "-c -m -o -z --cached --exclude-standard --modified --others"
_GIT_GREP = "-e -E -F -i -I -l -P -w -z"
_ENDINGS = r"\\?\.(?:(\w+)|\(([\w|]+)\))\$"  # As in `\.go$` and `\.(js|ts)$`.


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
        inner = [part for word in stage.words for part in word.parts if _is_substitution(part)]
        outputs = {part.text: substituted(part, state, functions) for part in inner}
        variables = state.variables | outputs
        arguments = [each for word in stage.words for each in arguments_of(word, variables)]
        if not arguments or arguments[0].text in functions:
            return None
        command = Command(arguments, state.folders)
        command.piped_from, last = last, command
    assert last is not None
    return _one_line(last, state) or listed_by(last)


def _is_substitution(part: Part) -> TypeGuard[Expansion]:
    return isinstance(part, Expansion) and part.kind == "command"


def _one_line(command: Command, state: ShellState) -> Values:
    if command.name in ("basename", "dirname") and len(command.arguments) == 2:
        return _part_of_path(command.name, command.arguments[1])
    if command.name == "mktemp":
        return _made_by_mktemp(command, state)
    if command.name in ("realpath", "readlink") and len(command.options.operands) == 1:
        return _real_paths(command)
    if command.name in ("which", "whence") or command[:2] in (["command", "-v"], ["type", "-p"]):
        names = either([each.values for each in command.options.operands])
        return concatenate([ANY_TEXT, (Value("/"),), names])
    if _prints_installed_code(command):
        return (Value(INSTALLATION),)
    if command[:3] == ["git", "rev-parse", "--git-path"] and len(command.arguments) == 4:
        return concatenate([(Value(f"{GAP}/.git/"),), command.arguments[3].values])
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
    if line in _NUMBERS or (command.name == "seq" and not command.flags):
        return (Value("0", is_example=True),)
    if command.name == "date" and len(operands) == 1 and operands[0].startswith("+"):
        first, *fields = operands[0][1:].split("%")
        if all(field and field[0] in "YymdHMSsNFT" for field in fields):
            return (Value("0".join([first, *(field[1:] for field in fields)]), is_example=True),)
    return None


def _prints_installed_code(command: Command) -> bool:
    if command.runs("go", "list") and "{{.Dir}}" in command:
        # A package that is not named by its address is the project's own.
        return "." in command[-1].partition("/")[0].strip(".") and command[-1] != "{{.Dir}}"
    if command.runs("python") or command.name == "node":
        return any(sign in command[-1] for sign in _CODE_FOR_INSTALLED)
    return " ".join(command).startswith(_INSTALLED)


def _part_of_path(program: str, path: Argument) -> Values:
    """What `basename` or `dirname` prints."""
    part = os.path.basename if program == "basename" else os.path.dirname
    parts: list[Values] = []
    for value in path.partial_values or ():
        if value.found_names or value.text.endswith("/") or "**" in value.text:
            return None
        if GAP in os.path.basename(value.text) or part(value.text) == GAP:
            return None
        glob = part(value.glob) if value.glob and is_glob(part(value.text)) else None
        parts.append((Value(part(value.text) or ".", glob, is_example=value.is_example),))
    return either(parts)


def _real_paths(command: Command) -> Values:
    """What `realpath` or `readlink -f` prints. Of a link in an unknown folder, only its name."""
    if command.flags != ([] if command.name == "realpath" else ["-f"]):
        return None
    return moved(command.folders, command.options.operands[0], follows_links=True)


def _made_by_mktemp(command: Command, state: ShellState) -> Values:
    """The new path, under mktemp's usual name whatever the template is."""
    operands = command.options.operands
    if not set(command.flags) <= {"-d", "-q", "-t", "-u", "--directory", "--suffix"}:
        return None
    folders = state.variables.get("TMPDIR", (Value("/tmp"),))
    if operands and not command.has("-t"):
        folders = _part_of_path("dirname", operands[0])
    return concatenate([folders, (Value(MKTEMP_NAME, is_example=True),)])


def _repository_of(start: Value) -> Values:
    if GAP in start.text:
        return None
    folder = os.path.realpath(start.text)
    root = git_root(folder)
    if root is None or (start.is_example and root != folder):
        return None
    return (Value(root),)


def listed_by(last: Command | None) -> Values:
    """The files whose names a pipe prints, given its last command."""
    names: tuple[str, ...] = ()
    while last and not last.shares_its_pipe and _is_filter(last):
        names = names or _names_kept_by(last)
        last = last.piped_from
    if last is None or last.shares_its_pipe or not (listed := _listed_alone(last)):
        return None
    return tuple(
        Value(each.text, each.glob, names, each.skips, each.is_example)
        if names and each.found_names == ("*",)
        else each
        for each in listed
    )


def _names_kept_by(command: Command) -> tuple[str, ...]:
    """Globs for the names that a filter lets through, if it tests how they end."""
    if command.has("-v", "-F") or not command.operands:
        return ()
    found = re.fullmatch(_ENDINGS, command.options.operands[0].text)
    return tuple(f"*.{each}" for each in (found[1] or found[2]).split("|")) if found else ()


def _listed_alone(last: Command) -> Values:
    if last.name == "find":
        return None if last.has("-printf", "-ls", *FIND_ACTIONS) else found_by(last)
    operands = last.options.operands
    if last.runs("git", "ls-files") and set(last.flags) <= set(_LS_FILES.split()):
        if last.has("-o", "--others") and not last.has("--exclude-standard"):
            return None
        return _known_to_git(operands[1:])
    if last.runs("git", "diff") and last[2:] == ["--name-only"]:
        return _below([], [], [UNCHANGED])
    lists_names = any(last.runs("git", each) for each in ("diff", "diff-tree", "ls-tree", "show"))
    if lists_names and last.has("--name-only") and not last.has("--no-index"):
        texts = [argument.text for argument in last.arguments]
        paths = last.arguments[texts.index("--") + 1 :] if "--" in texts else []
        return _known_to_git(paths) or _known_to_git([])
    if last.runs("git", "grep") and last.has("-l") and set(last.flags) <= set(_GIT_GREP.split()):
        return _known_to_git(operands[1 if last.has("-e") else 2 :])
    if last.runs("gh", "pr", "diff") and last.has("--name-only"):
        return _known_to_git([])
    if last.name in ("fd", "fdfind") and set(last.flags) <= {"-0", "-d", "-e", "-g", "-t"}:
        names = [f"*.{each.text.lstrip('.')}" for each in last.options.values("-e")]
        return _below(operands[1:], names, [IGNORED, ".*"])
    if last.name == "ls" and set(last.flags) <= {"-1", "-d", "-r", "-S", "-t"}:
        # Of a folder it would print the contents, but a glob such as `*.log` names files.
        are_files = last.has("-d") or all(_is_glob_for_files(each, last.cwd) for each in operands)
        return either([each.partial_values for each in operands]) if are_files else None
    if last.name in ("grep", "rg") and last.has("-l", "--files-with-matches", "--files"):
        search = Search(last)
        return _below(search.files, search.names, search.skips)
    return None


def _is_glob_for_files(argument: Argument, cwd: str | None) -> bool:
    """Whether it is a glob that matches no folder, as far as its place is known."""
    from glob import iglob

    globs = [value.glob for value in argument.values or () if value.glob] if cwd else []
    # With a slash at its end, a glob matches only folders.
    folders = (iglob(os.path.join(escape_glob(cwd or ""), each, "")) for each in globs)
    return "*" in os.path.basename(argument.text) and not any(map(any, folders))


def _known_to_git(paths: list[Argument]) -> Values:
    """The files that git lists for some folders, or for some globs such as `*.go`."""
    names = [each.text for each in paths if each.text.startswith("*")]
    if len(names) == len(paths):
        return _below([], names, [IGNORED])
    return None if names else _below(paths, [], [IGNORED])


def _is_filter(command: Command) -> bool:
    if any(each.descriptor != "2" for each in command.redirects):
        return False
    if command.name not in _FILTERS:
        return command in (["tr", "\\n", " "], ["tr", "\\n", "\\0"])
    has_files = len(command.operands) > (1 if command.name in ("grep", "rg") else 0)
    flags = {flag for flag in command.flags if not flag[1:].isdigit()}
    return not has_files and flags <= set(_FILTERS[command.name].split())


def _below(starts: list[Argument], names: list[str], skips: list[str]) -> Values:
    folders = either([start.partial_values or ANY_TEXT for start in starts or [literal(".")]])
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
        is_wanted = previous[-2] not in _NOT and argument.is_known
        if is_wanted and previous[-1] in ("-name", "-iname"):
            name = name or argument.text
        elif is_wanted and previous[-1] == "-path" and argument.text[-1:].isalnum():
            # In a path, `*` may stand for slashes too.
            _, star, ending = os.path.basename(argument.text).rpartition("*")
            name = name or star + ending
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
        self.skips = [each.text for each in options.values("--exclude")]
        self.skips += [each.text.rstrip("/") + "/" for each in options.values("--exclude-dir")]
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
        types = [FILE_TYPES.get(each.text, "*") for each in command.options.values("-t", "--type")]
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
        if argument.text == placeholder:
            return Argument(argument.text, self.values, argument.word)
        with_gaps = (Value(argument.text.replace(placeholder, GAP)),)
        return Argument(argument.text, with_gaps if argument.is_known else None, argument.word)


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
