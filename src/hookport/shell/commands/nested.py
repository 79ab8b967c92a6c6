"""Lines that are written inside a command, as text for a shell to run."""

from __future__ import annotations

import re

from hookport.shell.commands.arguments import PIPE, UNKNOWN_TEXT, Argument, literal
from hookport.shell.commands.options import leading_options, options_of
from hookport.shell.commands.wrappers import LINE_OPTIONS, SCRIPTED, SHELLS
from hookport.shell.syntax.tree import CommandList, Expansion, Simple, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hookport.shell.commands.command import Command
    from hookport.shell.commands.wrappers import Wrapped


_STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0")
_SU_LINE = ("-c", "--command", "--session-command")
_PARALLEL_OPTIONS = "-a -I -j -n -N -P -S --delay --halt --joblog --jobs --timeout"
_AST_GREP = ("run", "scan", "test", "new", "lsp", "help")  # It is called `sg` too.
# These print the lines that set up a tool's environment, as a file for `source` would hold them.
_SETUPS = (
    *("brew shellenv", "conda shell.bash", "conda shell.zsh", "direnv export", "direnv hook"),
    *("fnm env", "micromamba shell", "minikube docker-env", "mise activate", "mise env"),
    *("mise hook-env", "nodenv init", "opam env", "pyenv init", "rbenv init", "ssh-agent"),
    "ssh-agent -s",
)
_GIT_FILTERS = [f"--{kind}-filter" for kind in ("tree", "index", "env", "msg", "commit", "parent")]
_FILLED_IN = "\0"  # This stands for what the shell puts into a program. No line holds one.
_PIPES = ("-", "/dev/stdin", PIPE)
# Each choice is a piece of a program that changes nothing but the text that passes through.
_SED_PIECE = r"""(?xs)
    [\d$,~+!IM\s;{}\0=dDFgGhHlnNpPqQxz]++                       # Addresses and plain commands
  | (?:\\(?=[^\n])|(?=/)) (.) (?:\\.|\[\^?]?[^]\n]*]|(?!\1).)*+ \1    # /regex/ and \|regex|
  | s(.) (?:\\.|\[\^?]?[^]\n]*]|(?!\2).)*+ \2 (?:\\.|(?!\2).)*+ \2 [\dgiImMp]*+
  | y(.) (?:(?:\\.|(?!\3).)*+ \3){2}
  | [aic] (?:\\.|[^\n])*+
  | [:btT] [^;\n]*+
  | \# [^\n]*+
  | r [ ]* (?P<inserted>[^\n\0]+) (?![^\n])
"""
# A slash starts a regular expression, except after a value, where it divides.
_AWK_TEXT = (
    r'"(?:\\.|[^"\\])*+"|#[^\n]*|\|\||[,\\]\s*\n'
    r"|(?:(?<=print )|(?<![\w)\]\x22+-] )(?<![\w)\]\x22+-]))/(?:\\.|[^/\\\n])*+/"
)
_AWK_STREAMS = r'>>?\s*"/dev/std(?:out|err)"'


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


def inner_lines(command: Command, stdin: Argument | None) -> list[InnerLine]:
    """The lines that a command runs. `stdin` is the text that it is fed, if it is fed any."""
    name, arguments = command.name, command.arguments[1:]
    if name in SHELLS:
        return _lines_of_shell(arguments, stdin)
    if name in ("su", "runuser", "script"):
        options = options_of(name, arguments, " ".join(_SU_LINE) + " -g -G -s --shell")
        is_login = options.has("-l", "--login") or "-" in command
        lines = options.values(*_SU_LINE) or ([stdin] if stdin else [])
        return [InnerLine([line], "elsewhere" if is_login else "new") for line in lines]
    if name == "sg":
        first = arguments[0].text if arguments else ""
        if first in _AST_GREP or (first.startswith("-") and first != "-"):
            return []
        lines = [each for each in arguments if each.text not in ("-", "-c")][1:]
        return [InnerLine(lines)] if lines else _lines_of_shell([], stdin)
    if name == "newgrp":
        return _lines_of_shell([], stdin)
    if line_options := LINE_OPTIONS.get(name):
        options = options_of(name, arguments, line_options)
        return [InnerLine([line]) for line in options.values(*line_options.split())]
    if name in SCRIPTED:
        return [] if is_ordinary(command) else [InnerLine([UNKNOWN_TEXT])]
    if name == "parallel":
        return _lines_of_parallel(arguments)
    if name in ("fd", "fdfind"):
        return _lines_of_fd(arguments)
    if name in ("eval", "source", ".") and len(arguments) == 1 and _is_a_setup(arguments[0]):
        return []
    if name == "eval":
        return [InnerLine(arguments[1:] if command[1:2] == ["--"] else arguments, "same")]
    if name in ("source", "."):
        return _lines_of_script(arguments, stdin, "same")
    if name == "trap":
        operands = command.options.operands
        sets_action = len(operands) > 1 and operands[0].text != "-" and not command.flags
        return [InnerLine(operands[:1], "same")] if sets_action else []
    if name == "alias":
        definitions = [each for each in arguments if "=" in each.text]
        values = [each.without(each.text.partition("=")[0] + "=") for each in definitions]
        return [InnerLine([value], "elsewhere") for value in values]
    if name == "git":
        return _lines_of_git(command)
    return []


def _is_a_setup(argument: Argument) -> bool:
    """Whether it is `$(mise activate bash)` or the like, and nothing else."""
    match argument.word:
        case Word(parts=[Expansion(inside=[CommandList(commands=[Simple(words=[path, *rest])])])]):
            words = [path.text.rpartition("/")[2], *(word.text for word in rest)]
            return " ".join(words[:2]) in _SETUPS
    return False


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


def _lines_of_parallel(arguments: list[Argument]) -> list[InnerLine]:
    """The commands as they are written. What `parallel` makes of them is unknown."""
    operands = leading_options("parallel", arguments, _PARALLEL_OPTIONS).operands
    end = [*(each.text[:3] for each in operands), ":::"].index(":::")
    written = [operands[:end]] if end else [[each] for each in operands[1:]]
    return [InnerLine(pieces) for pieces in [*written, [UNKNOWN_TEXT]]]


def _lines_of_fd(arguments: list[Argument]) -> list[InnerLine]:
    for index, argument in enumerate(arguments):
        if argument.text in ("-x", "-X", "--exec", "--exec-batch"):
            found = Argument('"$found"', None, argument.word)
            return [InnerLine([*map(_quoted, arguments[index + 1 :]), found])]
    return []


def _lines_of_git(command: Command) -> list[InnerLine]:
    texts = [argument.text for argument in command.arguments]
    if command.runs("git", "submodule", "foreach"):
        rest = command.arguments[texts.index("foreach") + 1 :]
        return [InnerLine(leading_options("git", rest, "").operands, "elsewhere")]
    if command.runs("git", "rebase"):
        options = options_of("git rebase", command.arguments[texts.index("rebase") :], "-x --exec")
        return [InnerLine([line]) for line in options.values("-x", "--exec")]
    if command.runs("git", "bisect", "run"):
        return [InnerLine([*map(_quoted, command.arguments[texts.index("run") + 1 :])])]
    if command.runs("git", "filter-branch"):
        filters = zip(texts, command.arguments[1:], strict=False)
        return [InnerLine([line]) for flag, line in filters if flag in _GIT_FILTERS]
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
    if name in ("npx", "npm") and (lines := options.values("-c", "--call")):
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


def is_ordinary(command: Command) -> bool:
    """Whether the program only works on the text that it is given. A file of code is not read."""
    if any(each.text in _PIPES for each in command.options.values("-f", "--file")):
        return False
    test = _is_ordinary_sed if command.name.endswith("sed") else _is_ordinary_awk
    return all(text != _FILLED_IN and test(text) for text in _programs(command))


def inserted_files(sed: Command) -> list[Argument]:
    """The files that an ordinary program for `sed` inserts with `r`."""
    programs = [text for text in _programs(sed) if "r" in text]
    pieces = [piece for text in programs for piece in _sed_pieces(text)]
    return [literal(piece["inserted"]) for piece in pieces if piece["inserted"]]


def _programs(command: Command) -> list[str]:
    """Each text that the program may have."""
    options = command.options
    parts = options.values("-e", "--expression", "--source")
    if not parts and not options.has("-f", "--file"):
        parts = [each for each in options.operands if each.text][:1]  # As in `sed -i ''`.
    texts = [_texts_of(part) for part in parts]
    if all(len(choices) == 1 and choices != [_FILLED_IN] for choices in texts):
        return ["\n".join(choices[0] for choices in texts)]
    return [text for choices in texts for text in choices]


def _texts_of(part: Argument) -> list[str]:
    if part.values and not any(value.found_names for value in part.values):
        return [value.text for value in part.values]
    if part.word is None or part.word.text != part.written:
        return [part.text]
    pieces = part.word.parts
    return ["".join(_FILLED_IN if isinstance(each, Expansion) else each.text for each in pieces)]


def _is_ordinary_sed(program: str) -> bool:
    if set(program).isdisjoint("erRwW"):
        return True  # Most programs are settled here, without compiling the expression.
    return "".join(piece[0] for piece in _sed_pieces(program)) == program


def _sed_pieces(program: str) -> Iterator[re.Match[str]]:
    """The ordinary pieces that the program starts with."""
    position = 0
    while piece := re.compile(_SED_PIECE).match(program, position):
        position = piece.end()
        yield piece


def _is_ordinary_awk(program: str) -> bool:
    if not any(sign in program for sign in ("system", "getline", ">", "|", "@")):
        return True
    code = re.sub(_AWK_TEXT, " ", re.sub(_AWK_STREAMS, "", program))
    if re.search(r"\bsystem\b|[|@]|\bgetline\b[^;{}\n]*<", code):
        return False
    # Between brackets, as in `print (a > b)`, the sign compares and does not redirect.
    for statement in re.findall(r"\bprintf?\b[^;{}\n]*", code):
        depth = 0
        for character in statement:
            depth += {"(": 1, ")": -1}.get(character, 0)
            if character == ">" and depth <= 0:
                return False
    return True
