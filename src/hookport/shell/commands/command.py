"""One command of a shell line, as a rule sees it."""

from __future__ import annotations

import os

from hookport.shell.commands.arguments import (
    GAP,
    INSTALLATION,
    PIPE,
    UNKNOWN_TEXT,
    Argument,
    either,
)
from hookport.shell.commands.options import GO_STYLE, Options, options_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hookport.shell.commands.arguments import Values
    from hookport.shell.syntax.tree import Redirection, Span, Word


class Redirect:
    """One redirection, such as `2>> log`.

    Attributes:
        operator: `>`, `>>`, `<`, `<<`, `<<<`, `&>`, `>&` and so on, without the descriptor.
        descriptor: The `2` of `2>`, or "" if none is written.
        target: The word after the operator, without quotes. For a here-document, its delimiter.
        text: What a here-document or a here-string feeds to the command. Otherwise `None`.
        reads: Whether it opens `target` as a file to read.
        writes: Whether it opens `target` as a file to write.
    """

    def __init__(self, node: Redirection, arguments: list[Argument], folders: Values) -> None:
        self.operator = node.operator
        self.descriptor = node.descriptor
        self.target = node.target.text
        self.text = None
        if node.body or node.operator == "<<<":
            self.text = (node.body or node.target).text
        self.reads = node.names_a_file and "<" in node.operator
        self.writes = node.names_a_file and ">" in node.operator
        self.arguments = arguments  # What the target or the text becomes.
        self.folders = folders  # The shell opens the file, so `git -C` does not move it.

    def fed_text(self) -> Argument | None:
        """What it feeds to a command as standard input. `None` stands for a file."""
        if self.text is not None and len(self.arguments) == 1:
            return self.arguments[0]
        is_file = self.reads and all(each.text != PIPE for each in self.arguments)
        return None if is_file else UNKNOWN_TEXT

    def __repr__(self) -> str:
        return f"Redirect({self.descriptor}{self.operator} {self.target})"


class Command(list[str]):
    """The words of one simple command, with quotes removed and nothing expanded.

    `name`, `runs`, `has` and `flags` also see through `{a,b}` and through variables that the
    line itself sets.

    Attributes:
        name: The program without its folder, so `/bin/rm` is `rm`.
        redirects: Its redirections, after those of the groups and loops around it.
        piped_from: The command whose output it reads through a pipe, or `None`.
        shares_its_pipe: Whether others print into its pipe too, as in `{ a; b; } | c`.
        started_by: The `sh -c`, `find`, `uv run` or the like that runs it, or `None`.
        is_wrapper: Whether it only starts the next command, as `sudo` does. See `peel`.
        inner_lines: The text that it has a shell run, as `sh -c` and `eval` do.
        assignments: The `NAME=value` words before it.
        unknown: Whether the text does not tell what it runs, as in `$CMD` or `curl x | sh`.
    """

    def __init__(self, arguments: list[Argument], folders: Values) -> None:
        # Brace expansion makes several arguments of one word, and `xargs` adds some with no word.
        self.words: list[Word] = list({each.word: None for each in arguments if each.word})
        super().__init__([word.text for word in self.words])
        self.arguments = arguments
        self.folders = folders  # Each folder that it may run in.
        self.folders_if_cd_failed: Values = ()
        program = arguments[0]
        # In zsh, `=git` is the path of git.
        self.name = _path_of(program).rpartition("/")[2].removeprefix("=")
        for sign in ("@", "=="):  # As in `npx prisma@latest` and `uvx twine==5.0`.
            if sign in self.name[1:] and program.is_known:
                self.name = self.name.partition(sign)[0]
        self.unknown = not _names_one_program(program, self.name)
        self.redirects: Sequence[Redirect] = []
        self.piped_from: Command | None = None
        self.started_by: Command | None = None
        self.is_wrapper = False
        self.shares_its_pipe = False
        self.inner_lines: list[str] = []
        self.assignments: list[str] = []
        self._options: Options | None = None

    @property
    def options(self) -> Options:
        """Its arguments, sorted into options and operands."""
        if self._options is None:
            self._options = options_of(self.name, self.arguments[1:])
        return self._options

    @property
    def cwd(self) -> str | None:
        """The folder that it runs in, after `cd` and `git -C`. `None` if the text does not tell."""
        folder = Argument("", self.folders)
        return folder.text if folder.is_known else None

    @property
    def span(self) -> Span | None:
        """Where its words are: `line[start:end]` runs from the first to the last.

        It is `None` where the line holds the command only in an escaped form, as in
        `sh -c "echo \\"a\\""`.
        """
        if self.words and (first := self.words[0].span) and (last := self.words[-1].span):
            return first[0], last[1]
        return None

    @property
    def flags(self) -> list[str]:
        """Its options without their values: `-rf --color=auto` is `-r`, `-f` and `--color`."""
        return [flag for flag, _ in self.options.flags]

    @property
    def operands(self) -> list[str]:
        """The arguments that are not options, subcommands included.

        The value of an option is left out where hookport knows that the option takes one.
        """
        return [operand.written for operand in self.options.operands]

    def values(self, word: str) -> list[str] | None:
        """The texts that one of its words or operands may have when it runs. `None` if unknown.

        In `for b in x y; do git show $b; done`, the values of `$b` are `x` and `y`.
        """
        values = either([each.values for each in self.arguments if each.written == word])
        if values is None or any(value.found_names or value.is_example for value in values):
            return None
        return [value.text for value in values]

    def may_start_with(self, operand: str, *prefixes: str) -> bool:
        """Whether `operand`, one of `operands`, may start with any of `prefixes` when it runs.

        `$X` may start with anything, and so may `a$X`, which can become two words. `"a$X"` cannot.
        """
        arguments = [each for each in self.options.operands if each.written == operand]
        return any(each.may_start_with(prefix) for each in arguments for prefix in prefixes)

    def has(self, *flags: str) -> bool:
        """Whether any of `flags` is given: alone, bundled as in `-rf`, or as in `--flag=value`.

        What follows `--` is not a flag. For git and GNU programs, a long flag may be cut short.
        """
        if self.options.has(*flags):
            return True
        if self.name in GO_STYLE and self.options.has(*(flag[1:] for flag in flags)):
            return True
        # A flag such as `-auto-approve` is one word, even where it could be a bundle.
        texts = [argument.text for argument in self.arguments[1:]]
        before_end = texts[: texts.index("--")] if "--" in texts else texts
        # The programs that have such flags also take them with two dashes.
        words = {text.partition("=")[0].replace("--", "-", 1) for text in before_end}
        return any(flag in words for flag in flags if len(flag) > 2 and flag[1] != "-")

    def runs(self, program: str, *subcommands: str) -> bool:
        """Whether it is `program` with these `subcommands`, past options such as `git -C x`.

        `pip3` runs `pip`, and `docker-compose` runs `docker` with `compose`.
        """
        program = program.rpartition("/")[2]
        missing = list(subcommands)
        if missing and self.name == f"{program}-{missing[0]}":
            del missing[0]
        elif self.name != program and not _is_a_version_of(program, self.name):
            return False
        for operand in self.options.operands if missing else ():
            if operand.text == missing[0]:
                del missing[0]
            elif operand not in self.options.maybe_values:
                return False
            if not missing:
                break
        return not missing


def _is_a_version_of(program: str, name: str) -> bool:
    is_python = program in ("python", "python3", "pip", "pip3")
    return is_python and name.startswith(program) and not name[len(program) :].strip("0123456789.")


def _path_of(program: Argument) -> str:
    """Its text, or for `$(which node)` and its like as much as is known."""
    values = program.partial_values or ()
    if len(values) != 1 or values[0].glob or values[0].found_names or values[0].is_example:
        return program.text
    has_name = GAP not in os.path.basename(values[0].text) and values[0].text != INSTALLATION
    return values[0].text if has_name else program.text


def _names_one_program(program: Argument, name: str) -> bool:
    if program.text.startswith("{"):
        return False  # In zsh, `{git push}` is a group.
    if program.values and program.is_known:
        return program.values[0].glob is None or not any(sign in name for sign in "*?[")
    # In `"$VENV/bin/python"` only the folder is unknown.
    return "/" in _path_of(program) and not any(sign in name for sign in "$`(){}")


ShellCommand = Command
"""The name under which `Command` is exported."""
