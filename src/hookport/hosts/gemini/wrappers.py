"""The line that Gemini CLI runs for a command, from which it first takes any leading shell.

On every system, `cmd /c "git push"` runs `git push` in bash, and `bash -c cat x` runs `cat x`.
"""

from __future__ import annotations

import re

from hookport.codecs.command import trim
from hookport.errors import HookportError

_MOST_WRAPPERS = 5  # Gemini takes off no more.
_SHELL = r"(?i)(?:\S*/)?(?:ba|z)?sh\s+-c\s"
_PLAIN_SHELL = r"(?:[a-z/]*/)?(?:ba|z)?sh +-c "
_WINDOWS_SHELL = (
    r"""(?i)(?:(?:\S*[/\\])?|["'](?:.*?[/\\])?)(?:cmd|powershell|pwsh)(?:\.exe)?["']?"""
    r"(?:\s++[-/]\w++)*?\s++(?:/c|-c|-command)\s"
)
_ONE_QUOTED_WORD = r"""(?s)'[^']*+'|"(?:[^"\\]|\\.)*+\""""
_CURLY_QUOTES = "\u2018\u2019\u201a\u201b\u201c\u201d\u201e"


def lines_run(command: str) -> list[str]:
    """The command, and each other line that Gemini may run in its place."""
    lines = [command]
    line = trim(command)
    if line != command.strip(" \t\n"):  # JavaScript trims more than a shell skips.
        lines.append(line)
    for _ in range(_MOST_WRAPPERS):
        spaced = line.replace("\ufeff", "\xa0")  # To JavaScript this is white space too.
        if wrapper := re.match(_SHELL, spaced):
            line = trim(line[wrapper.end() :])
            if re.fullmatch(_ONE_QUOTED_WORD, line):
                line = _unquoted(line)
                if line == trim(line) and re.fullmatch(_PLAIN_SHELL, wrapper[0]):
                    continue  # Bash would run the same, so rules see it in the line before.
            elif line.startswith(("'", '"', "-")):
                break
        elif wrapper := re.match(_WINDOWS_SHELL, spaced):
            line = _after_windows_shell(trim(line[wrapper.end() :]))
        else:
            break
        line = trim(line)
        lines.append(line)
    return lines


def _unquoted(word: str) -> str:
    """What one quoted word of bash holds."""
    return word[1:-1] if word[0] == "'" else re.sub(r'\\([\\"$`])', r"\1", word[1:-1])


def _after_windows_shell(rest: str) -> str:
    """The line in what follows `cmd /c`. Escapes follow Windows' rules, so they are refused."""
    if not rest.startswith(("'", '"', *_CURLY_QUOTES)):
        return rest
    quote, inside = rest[0], rest[1:-1]
    has_escapes = any(sign in rest for sign in "`" + _CURLY_QUOTES) or inside.endswith("\\")
    if has_escapes or quote in inside or not rest.endswith(quote):
        raise HookportError(
            "this command cannot be checked: leave out `cmd /c` or `powershell -Command`, since "
            "Gemini runs it in bash anyway"
        )
    return inside
