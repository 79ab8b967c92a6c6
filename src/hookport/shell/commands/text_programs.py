"""Tell an ordinary program for `sed` or `awk` from one that may run a command or open a file.

The programs are not followed. One that is not ordinary makes its command unknown.
"""

from __future__ import annotations

import re

from hookport.shell.commands.arguments import PIPE, Argument, literal
from hookport.shell.syntax.tree import Expansion

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hookport.shell.commands.command import Command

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
    r"|(?:(?<=print )|(?<![\w)\]] )(?<![\w)\]]))/(?:\\.|[^/\\\n])*+/"
)
_AWK_STREAMS = r'>>?\s*"/dev/std(?:out|err)"'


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
    if set(program).isdisjoint("eRwW"):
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
