"""What Gemini CLI makes of a path or a command, which is often not what the model wrote.

It opens `.env` for `@.env` and `%2eenv`. It takes any leading shell off a command, on every system:
`cmd /c "git push"` runs `git push` in bash, and `bash -c cat x` runs `cat x`.
"""

from __future__ import annotations

import os
import re

from hookport.codecs.command import trim
from hookport.errors import HookportError, LimitError
from hookport.hosts.shared.calls import absolute_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hookport.codecs import Disk

_FOLDERS_SEARCHED = 20_000
_MOST_WRAPPERS = 5  # Gemini takes off no more.
_SHELL = r"(?i)(?:\S*/)?(?:ba|z)?sh\s+-c\s"
_PLAIN_SHELL = r"(?:[a-z/]*/)?(?:ba|z)?sh +-c "
_WINDOWS_SHELL = (
    r"""(?i)(?:(?:\S*[/\\])?|["'](?:.*?[/\\])?)(?:cmd|powershell|pwsh)(?:\.exe)?["']?"""
    r"(?:\s++[-/]\w++)*?\s++(?:/c|-c|-command)\s"
)
_ONE_QUOTED_WORD = r"""(?s)'[^']*+'|"(?:[^"\\]|\\.)*+\""""
_CURLY_QUOTES = "\u2018\u2019\u201a\u201b\u201c\u201d\u201e"


def without_mention(path: str, cwd: str, exists: Callable[[str], bool]) -> str:
    """Gemini drops NUL characters, and a leading `@` unless something on disk is named so."""
    path = path.replace("\0", "")
    bare = path[1:].lstrip("/\\")
    if not path.startswith("@") or not bare or exists(absolute_path(cwd, path)):
        return path
    first_part = path.replace("\\", "/").partition("/")[0]
    return path if first_part != "@" and exists(absolute_path(cwd, first_part)) else bare


def decoded(path: str) -> str:
    """Gemini decodes `%2e` and its like in an absolute path, unless one of them is malformed."""
    if "%" not in path:
        return path
    from urllib.parse import unquote

    if re.search("%(?![0-9a-fA-F]{2})", path):
        return path
    try:
        return absolute_path("/", unquote(path, errors="strict"))
    except UnicodeError:
        return path


def files_ending_in(path: str, cwd: str, disk: Disk) -> list[str]:
    """Where `replace` may land when its relative path does not exist, for Gemini then searches."""
    ending = path.replace("\\", "/")
    name = os.path.basename(path)
    found = []
    for count, (folder, _, files) in enumerate(disk.walk(cwd)):
        if count > _FOLDERS_SEARCHED:
            raise LimitError(f"there is no {path} in {cwd}; give the file's whole path")
        file = os.path.join(folder, name)
        if name in files and file.replace("\\", "/").endswith(ending):
            found.append(file)
    return sorted(found)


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
