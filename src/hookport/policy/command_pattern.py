"""`Bash(pattern)` against a shell line."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from hookport.errors import HookportError
from hookport.lazy import LazyModule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.shell import commands as shell
    from hookport.shell import wrappers
    from hookport.shell.shell_line import Command, Line
else:
    shell = LazyModule("hookport.shell.commands")
    wrappers = LazyModule("hookport.shell.wrappers")

_HOST_ANALYSES = 10_000  # characters


def wildcard_match(pattern: str, text: str) -> bool:
    """`*` is any text and `\\*` a star. `x:*` means `x *`, which alone also matches bare `x`."""
    pattern, text = _one_space(pattern.strip()), _one_space(text)
    if pattern.endswith(":*"):
        pattern = pattern[:-2] + " *"
    glob = ""
    characters = iter(pattern)
    stars = 0
    for character in characters:
        if character == "\\":
            escaped = next(characters, "")
            glob += _literal(escaped if escaped in ("*", "\\", "(", ")") else "\\" + escaped)
        elif character == "*":
            glob, stars = glob + "*", stars + 1
        else:
            glob += _literal(character)
    if stars == 1 and glob.endswith(" *") and fnmatchcase(text, glob[:-2]):
        return True
    return fnmatchcase(text, glob)


def _literal(text: str) -> str:
    return "".join(f"[{character}]" if character in "*?[" else character for character in text)


def _one_space(text: str) -> str:
    return " ".join(filter(None, text.replace("\t", " ").split(" ")))


def _analysed(text: str) -> Line | None:
    if len(text.encode("utf-16-le", "surrogatepass")) > 2 * _HOST_ANALYSES:
        return None
    try:
        line = shell.read_line(text)
    except HookportError:
        return None
    return None if line.opaque else line


def fires(pattern: str, text: str) -> bool:
    if len(text) > _HOST_ANALYSES or (line := _analysed(text)) is None:
        return True
    if line.expands and not re.fullmatch(r"[\w./=-]+[ :]?\*", pattern):
        return True  # only a one-word prefix is decided by the command's name alone
    return any(_any_layer_matches(pattern, command) for command in line.commands)


def _any_layer_matches(pattern: str, command: Command) -> bool:
    if wildcard_match(pattern, " ".join(command.assignments + command.argv)):
        return True
    argv: list[str] | None = command.argv
    while argv:
        if wildcard_match(pattern, " ".join(argv)):
            return True
        inner = wrappers.unwrap(argv)
        if inner and inner[:2] == ["sh", "-c"] and inner[2:] and "sh" not in argv:
            return fires(pattern, inner[2])  # the wrapper itself takes a line, as `env -S` does
        if inner and ("$" in inner[0] or "`" in inner[0]):
            return True
        argv = inner
    return False


def covers(pattern: str, text: str) -> bool:
    """Whether every command matches as written, and the line does nothing else."""
    if len(text) > _HOST_ANALYSES or (line := _analysed(text)) is None:
        return False
    if line.has_effects or not line.commands:
        return False
    return all(wildcard_match(pattern, " ".join(command.argv)) for command in line.commands)
