"""What earlier commands leave behind for later ones: the current folder, and variables."""

from __future__ import annotations

import os

from hookport.shell.commands.arguments import (
    ANY_TEXT,
    GAP,
    Value,
    array_of,
    either,
    has_gaps,
    values_of,
)
from hookport.shell.syntax.grammar import DECLARATIONS
from hookport.shell.syntax.tree import Expansion, Text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.shell.commands.arguments import Argument, Values
    from hookport.shell.commands.command import Command
    from hookport.shell.syntax.tree import Word

# These set variables that their arguments name, or run code that can set any.
_SET_NAMED_VARIABLES = ("read", "mapfile", "readarray", "unset")
_SET_VARIABLES = (*_SET_NAMED_VARIABLES, "getopts", "let", "source", ".")
# These files set up a tool, and leave the line's own variables alone.
_SETUP_FILES = ("/bin/activate", "/.cargo/env", "/nvm.sh")
# By custom, each of these variables holds the path of the program of that name.
_PROGRAMS = {name.upper(): (Value(f"{GAP}/{name}"),) for name in ("cc", "make", "pip", "python")}
_SET_POSITIONALS = ("set", "shift")
_MOST_VARIABLES = 64
_MOST_PARAMETERS = 16
_LONGEST_PATH = 4096
# The shell's own records are kept as variables, under names that no line can use.
_IF_CD_FAILED = "the folder if cd failed"
_FOLDER = "the folder"


class ShellState:
    """The values that each variable may have at one point of a line. It is never changed.

    `has_exited` marks a path through the line that ends at `exit`.
    """

    def __init__(self, variables: dict[str, Values], has_exited: bool = False) -> None:
        self.variables = variables
        self.has_exited = has_exited

    @classmethod
    def start(cls, folders: Values) -> ShellState:
        """The state of a new shell in one of these folders."""
        home = (Value(os.path.expanduser("~")),)
        variables = {"HOME": home, "PWD": folders, _FOLDER: folders, _IF_CD_FAILED: ()}
        if temporary := os.environ.get("TMPDIR"):
            # A host's sandbox may give its shell another one.
            variables["TMPDIR"] = (Value(temporary, is_example=True),)
        return cls(_PROGRAMS | variables)

    @property
    def folders(self) -> Values:
        """Each folder that the shell may be in, given that every `cd` succeeded."""
        return self.variables[_FOLDER]

    @property
    def folders_if_cd_failed(self) -> Values:
        """Where the shell still is if a `cd` to a folder that does not exist yet has failed."""
        return self.variables.get(_IF_CD_FAILED) or ()

    def setting(self, changes: dict[str, Values]) -> ShellState:
        """The state with these variables changed."""
        state = self if len(self.variables) < _MOST_VARIABLES else self.without_variables()
        return ShellState(state.variables | changes, self.has_exited)

    def in_folders(self, folders: Values) -> ShellState:
        """The state after moving to one of these folders."""
        return self.setting({_FOLDER: folders, "PWD": folders, "OLDPWD": self.folders})

    def without_variables(self) -> ShellState:
        """The state after something that may have set any of the line's own variables."""
        kept = ("HOME", "PWD", "TMPDIR", "IFS", "CDPATH", _FOLDER, _IF_CD_FAILED)
        variables = {name: self.variables[name] for name in kept if name in self.variables}
        return ShellState(variables, self.has_exited)

    def with_parameters(self, arguments: list[Argument]) -> ShellState:
        """The state of `sh -c line arguments`, or in a function: these are `$0`, `$1` and so on."""
        parameters: dict[str, Values] = {}
        for number, argument in enumerate(arguments[:_MOST_PARAMETERS]):
            parameters[str(number)] = argument.partial_values
            if not argument.values or any(value.glob for value in argument.values):
                break  # It may be several arguments, so the places of the rest are not known.
        else:
            if len(arguments) <= _MOST_PARAMETERS:
                parameters["#"] = (Value(str(len(arguments) - 1)),)
        return self.setting(parameters)

    def without_parameters(self) -> ShellState:
        """The state with `$1`, `$2` and so on unknown."""
        return self.forgetting([name for name in self.variables if name.isdigit() or name == "#"])

    def assigning(self, word: Word, outputs: dict[str, Values]) -> ShellState:
        """The state after the assignment `name=value`. `outputs` has what each `$(...)` gives."""
        name, first = word.assigned_name or "", word.parts[0]
        if not first.text.startswith(f"{name}="):
            return self.setting({name: None})  # It appends, or sets part of an array.
        match word.parts:
            case [_, Expansion(kind="array") as array]:
                return self.setting({name: array_of(array, self.variables)})
        value = [Text(first.text.removeprefix(f"{name}=")), *word.parts[1:]]
        return self.setting({name: values_of(value, self.variables | outputs, False)})

    def differences(self, other: ShellState) -> list[str]:
        """The variables that may have other values in the other state."""
        names = self.variables.keys() | other.variables.keys()
        return [name for name in names if _texts(self, name) != _texts(other, name)]

    def forgetting(self, names: list[str]) -> ShellState:
        """The state with these variables unknown."""
        return self.setting(dict.fromkeys(names))

    def after(self, command: Command) -> ShellState:
        """The state after a command that the shell runs itself."""
        name = command.name
        if name in ("cd", "chdir", "pushd", "popd"):
            return self._after_moving(command)
        if name == "exit":
            return ShellState(self.variables, has_exited=True)
        if command.unknown and not command.arguments[0].is_known:
            return self.without_variables().in_folders(None)
        if name in _SET_POSITIONALS:
            return self.without_parameters()
        if name in _SET_NAMED_VARIABLES and all(each.is_known for each in command.arguments):
            # A name may be part of a word, as in `-aname` and `name[0]`.
            words = " ".join(["REPLY", "MAPFILE", *(each.text for each in command.arguments[1:])])
            return self.forgetting([each for each in self.variables if each in words])
        if name in ("source", ".") and command[-1].endswith(_SETUP_FILES):
            return self
        if name in _SET_VARIABLES or name in DECLARATIONS or command[:2] == ["printf", "-v"]:
            named = [word.partition("=")[0] for word in command.operands]
            return self.without_variables().forgetting([n for n in named if n.isidentifier()])
        return self

    def failing_cd(self, before: ShellState) -> ShellState:
        """The state where the line goes on whether or not the `cd` that led here succeeded."""
        if has_gaps(self.folders) or all(os.path.isdir(each.text) for each in self.folders or ()):
            return self
        existing = tuple(each for each in before.folders or () if os.path.isdir(each.text))
        return self.setting({_IF_CD_FAILED: either([self.folders_if_cd_failed, existing])})

    def _after_moving(self, command: Command) -> ShellState:
        operands = command.options.operands
        is_plain = len(operands) == 1 and not command.flags and operands[0].text[:1] not in "+-"
        if command.name == "popd" or (command.name == "pushd" and not is_plain):
            return self.in_folders(None)  # The stack of folders is not followed.
        if not operands:
            return self.in_folders(self.variables.get("HOME"))
        if operands[0].text == "-":
            return self.in_folders(self.variables.get("OLDPWD"))
        if len(operands) > 1 or "CDPATH" in self.variables:
            return self.in_folders(None)
        return self.in_folders(moved(self.folders, operands[0], command.has("-P")))


def merged(states: list[ShellState]) -> ShellState:
    """The state where several paths through a line meet."""
    running = [state for state in states if not state.has_exited] or states
    first = running[0]
    if all(state is first for state in running):
        return first
    names = dict.fromkeys(name for state in running for name in state.variables)
    variables = {name: either([state.variables.get(name) for state in running]) for name in names}
    variables[_IF_CD_FAILED] = either([state.folders_if_cd_failed for state in running])
    return ShellState(variables, first.has_exited)


def moved(folders: Values, target: Argument, follows_links: bool = False) -> Values:
    """The folders that `target` names from each of `folders`.

    The shell's `cd link/..` comes back to where it was, but a program's `follows_links`.
    """
    resolve = os.path.realpath if follows_links else os.path.normpath
    reached: list[Values] = []
    for value in target.partial_values or ():
        if value.found_names or (value.glob and GAP not in value.text):
            return None
        for start in starts_of(value, folders):
            path = os.path.join(start.text, value.text)
            if len(path) > _LONGEST_PATH:
                return None
            is_example = start.is_example or value.is_example
            reached.append((Value(path if GAP in path else resolve(path), is_example=is_example),))
    return either(reached)


def starts_of(path: Value, folders: Values) -> tuple[Value, ...]:
    """The folders to put before a path. One that starts with a gap may be absolute already."""
    if os.path.isabs(path.text):
        return (Value("/"),)
    return (Value(""),) if path.text.startswith(GAP) else folders or ANY_TEXT


def _texts(state: ShellState, name: str) -> set[object]:
    return {tuple(vars(value).values()) for value in state.variables.get(name) or ()}
