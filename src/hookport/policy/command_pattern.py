"""`Bash(pattern)` against a shell line, as Claude Code tests it."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from hookport.errors import HookportError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.shell.commands.outline import Outline

_LONGEST_ANALYSED = 10_000  # The host counts UTF-16 code units.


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
            glob += "*"
            stars += 1
        else:
            glob += _literal(character)
    if stars == 1 and glob.endswith(" *") and fnmatchcase(text, glob[:-2]):
        return True
    return fnmatchcase(text, glob)


def fires(pattern: str, line: str) -> bool:
    """Whether some command of the line matches, or may."""
    outline = _outline(line)
    if outline is None:
        return True
    # Only a one-word prefix is decided by the command's name alone.
    if outline.has_unknown_argument and not re.fullmatch(r"[\w./=-]+[ :]?\*", pattern):
        return True
    spellings = outline.spellings()
    return spellings is None or any(wildcard_match(pattern, text) for text in spellings)


def covers(pattern: str, line: str) -> bool:
    """Whether every command matches as written, and the line does nothing else."""
    outline = _outline(line)
    if outline is None or outline.has_effects or not outline.commands:
        return False
    texts = (" ".join(word.text for word in command.words) for command in outline.commands)
    return all(wildcard_match(pattern, text) for text in texts)


def _outline(line: str) -> Outline | None:
    """What the host sees in the line, or `None` if it does not analyse it."""
    # A pattern for Glob or Grep needs only `wildcard_match`, and so does not pay for the reader.
    from hookport.shell.commands.outline import Outline

    if len(line) > _LONGEST_ANALYSED:
        return None
    if len(line.encode("utf-16-le", "surrogatepass")) > 2 * _LONGEST_ANALYSED:
        return None
    try:
        outline = Outline(line)
    except HookportError:
        return None
    return None if outline.is_opaque else outline


def _literal(text: str) -> str:
    return "".join(f"[{character}]" if character in "*?[" else character for character in text)


def _one_space(text: str) -> str:
    return " ".join(filter(None, text.replace("\t", " ").split(" ")))
