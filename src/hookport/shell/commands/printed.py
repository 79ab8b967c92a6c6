"""What `echo` and its like print, which a shell after a pipe would run."""

from __future__ import annotations

from hookport.limits import SHELL_LINE_CHARACTERS
from hookport.shell.commands.arguments import UNKNOWN_TEXT, Argument, literal
from hookport.shell.syntax.escapes import decode_escapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.shell.commands.command import Command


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
