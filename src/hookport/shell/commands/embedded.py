"""The files and the shell lines that are named inside a script for `sed` or `awk`."""

from __future__ import annotations

from hookport.shell.commands.arguments import PIPE, UNKNOWN_TEXT, Argument, literal
from hookport.shell.syntax.scanner import Budget, Scanner
from hookport.shell.syntax.tree import Expansion

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import TypeAlias

    from hookport.shell.commands.command import Command

    # "read" or "write" with a file, or "run" with a shell line.
    Effect: TypeAlias = tuple[str, Argument]

_FILLED_IN = "\0"  # This stands for what the shell puts into the script. No line holds one.
_PIPES = ("-", "/dev/stdin", PIPE)
_SED_ADDRESS = "0123456789$,~+!IM \t\n;{}" + _FILLED_IN
_SED_EFFECTS = {"r": "read", "R": "read", "w": "write", "W": "write", "e": "run"}
_AWK_TOKENS = (
    r'"(?:\\.|[^"\\])*+"?',
    # A slash starts a regular expression, except after a value, where it divides.
    r"(?:(?<=print )|(?<![\w)\]] )(?<![\w)\]]))/(?:\\.|[^/\\\n])*+/?",
    r"#[^\n]*|\w+|\|\||>>|\n|\S",
)
_AWK_STATEMENT_ENDS = (";", "\n", "{", "}", "")


def effects_of(command: Command) -> list[Effect]:
    """What the script of a `sed` or `awk` command does by itself. A script file is not read."""
    options = command.options
    scripts = options.values("-e", "--expression", "--source")
    if not scripts and not options.has("-f", "--file"):
        scripts = [each for each in options.operands if each.text][:1]  # As in `sed -i ''`.
    if any(each.values is None and _text_of(each) == _FILLED_IN for each in scripts):
        return [("run", UNKNOWN_TEXT)]
    if any(each.text in _PIPES for each in options.values("-f", "--file")):
        return [("run", UNKNOWN_TEXT)]
    script = "\n".join(map(_text_of, scripts))
    return list(_sed_effects(script) if command.name.endswith("sed") else _awk_effects(script))


def _text_of(script: Argument) -> str:
    if script.is_known or script.word is None or script.word.text != script.written:
        return script.text
    parts = script.word.parts
    return "".join(_FILLED_IN if isinstance(part, Expansion) else part.text for part in parts)


def _argument(text: str) -> Argument:
    return Argument(text.replace(_FILLED_IN, "$_"), None) if _FILLED_IN in text else literal(text)


def _sed_effects(text: str) -> Iterator[Effect]:
    script = Scanner(text, Budget(), None)
    while letter := script.take(script.peek()):
        if letter in _SED_ADDRESS or letter in "=dDFgGhHlnNpPqQxz":
            continue
        if letter in "/\\":
            _skip_sed_text(script, "/" if letter == "/" else script.take(script.peek()), True)
        elif letter in "sy":
            delimiter = script.take(script.peek())
            _skip_sed_text(script, delimiter, is_regex=letter == "s")
            _skip_sed_text(script, delimiter)
            # The flag `w` is left to be read as the command of that name.
            if "e" in script.take_until("w;}#\n"):
                yield "run", UNKNOWN_TEXT
        elif letter in "aic":
            _skip_sed_text(script, "\n")
        elif letter == "#":
            script.take_line()
        elif letter in ":btTv":
            script.take_until(";\n")
        elif letter in _SED_EFFECTS and (rest := script.take_line().lstrip()):
            yield _SED_EFFECTS[letter], _argument(rest)
        else:
            yield "run", UNKNOWN_TEXT  # This is a bare `e`, or something that is not understood.
            return


def _skip_sed_text(script: Scanner, delimiter: str, is_regex: bool = False) -> None:
    """Move past the next `delimiter` that is neither escaped nor in a set such as `[/]`."""
    while (character := script.take(script.peek())) not in (delimiter, ""):
        if character == "\\":
            script.take(script.peek())
        elif character == "[" and is_regex:
            script.take("^]", "]")
            script.take_until("]")


def _awk_effects(text: str) -> Iterator[Effect]:
    if not any(word in text for word in ("system", "getline", ">", "|")):
        return
    import re

    tokens = ["", "", *re.findall("|".join(_AWK_TOKENS), text), "", "", ""]
    statement, depth = "", 0
    for index, token in enumerate(tokens):
        if token in ("print", "printf", "getline"):
            statement, depth = token, 0
        elif token in ("(", ")"):
            depth += 1 if token == "(" else -1
        elif token in _AWK_STATEMENT_ENDS and tokens[index - 1] != ",":
            statement = ""
        elif token == "system":
            yield "run", _awk_string(tokens[index + 2], beside=tokens[index + 3])
        elif token == "|" and tokens[index + 1] == "getline":
            yield "run", _awk_string(tokens[index - 1], beside=tokens[index - 2])
        elif token == "|":
            yield "run", _awk_string(tokens[index + 1], beside=tokens[index + 2])
        elif depth == 0 and statement == "getline" and token == "<":
            yield "read", _awk_string(tokens[index + 1], beside=tokens[index + 2])
        elif depth == 0 and statement.startswith("print") and token in (">", ">>"):
            yield "write", _awk_string(tokens[index + 1], beside=tokens[index + 2])
        if depth < 0:
            statement = ""


def _awk_string(token: str, beside: str) -> Argument:
    """The text of a string, unless it is computed or is joined to the token beside it."""
    stands_alone = beside in (*_AWK_STATEMENT_ENDS, "(", ")")
    if token.startswith('"') and stands_alone and "\\" not in token:
        return _argument(token[1:-1])
    return UNKNOWN_TEXT
