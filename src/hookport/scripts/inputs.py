"""The files on whose change a script that was started ahead must start afresh.

They are those that its command names, those beside the script, and those that its author lists in
`watch=`. Counting a file too many only costs a cold start, while one too few lets a guard answer
by its old rules. So every word of the command is taken for a path.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hookport.errors import LimitError
from hookport.process import Launch
from hookport.scripts.launch import substitute
from hookport.session.project import root_of
from hookport.watching import Snapshot

MOST_FILES = 1000
_SHELL_PUNCTUATION = re.compile(r"""[\s;&|<>()`'"=:]+""")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(?:env:)?(\w+)[^}]*\})")
_PYTHON_MODULE = re.compile(r"\s-m\s+([\w.]+)")
_SCRIPT_SUFFIX = re.compile(r"\.((ba|z|fi)?sh|py|[cm]?[jt]sx?|rb|pl|php|ps1|lua|awk|jq)")
_PIPE_SIGN = re.compile(r"(?<!\|)\|(?!\|)")
_NOT_THE_AUTHORS = ("node_modules", "__pycache__", "venv")


class ScriptInputs:
    """A script's files as they are at one moment. Raises LimitError if there are too many.

    Attributes:
        scripts: The scripts that the command names.
        files: All of the files.
    """

    def __init__(self, launch: Launch, watch: Sequence[str]) -> None:
        variables = {**os.environ, **launch.variables}
        project = variables["CLAUDE_PROJECT_DIR"]
        root = root_of(project)
        words = list(dict.fromkeys(_words_in(launch.argv, variables)))
        named = list(_named_files(words, [launch.cwd or os.getcwd(), project]))
        self._argv = launch.argv
        self._scripts = list(filter(_is_script, named))
        self._beside = _files_beside(self._scripts, [project, root, os.path.expanduser("~")])
        programs = [shutil.which(word, path=variables.get("PATH")) for word in words]
        # A script that logs its own start would otherwise make each of its spares stale.
        paths = [path for path in (*named, *self._beside) if not path.endswith(".log")]
        patterns = [substitute(pattern, variables) for pattern in watch]
        self.scripts = Snapshot(self._scripts)
        self.files = Snapshot([*paths, *filter(None, programs)], patterns, root)

    def may_have_a_pipe(self) -> bool:
        """Whether there is a `|` in the command, or in a shell script that it leads to by name."""
        unread = {path for path in (*self._scripts, *self._beside) if _is_shell_script(path)}
        code = " ".join(self._argv)
        while named := {path for path in unread if os.path.basename(path) in code}:
            unread -= named
            code += "".join(Path(path).read_text(errors="replace") for path in named)
        return bool(_PIPE_SIGN.search(code))


def _words_in(argv: Sequence[str], variables: Mapping[str, str]) -> Iterator[str]:
    """Whatever may be a path in the arguments, any of which may be a shell line."""
    for argument in argv:
        words = [argument, *_SHELL_PUNCTUATION.split(argument)]
        with suppress(ValueError):
            words += shlex.split(argument.replace(";", " ; "))  # A quoted path may have spaces.
        for word in words:
            filled_in = _VARIABLE.sub(lambda found: variables.get(found[1] or found[2], ""), word)
            if filled_in.strip("/"):
                yield os.path.expanduser(filled_in)
    for module in _PYTHON_MODULE.findall(" ".join(argv)):
        yield module.replace(".", "/") + ".py"
        yield module.replace(".", "/") + "/__main__.py"


def _named_files(words: Sequence[str], start_folders: Sequence[str]) -> Iterator[str]:
    """The files that the words name, and those that they would name if they were there."""
    folders = set(start_folders)
    for word in words:
        # What follows `$(git rev-parse --show-toplevel)` looks like an absolute path.
        ways = (word, word.lstrip("/"))
        for path in {os.path.normpath(os.path.join(at, way)) for at in folders for way in ways}:
            if os.path.isdir(path):
                folders.add(path)  # The line may `cd` there.
            elif not path.startswith("/dev/"):  # `/dev/stderr` may lead to this process's log.
                yield path


def _files_beside(scripts: Sequence[str], shared_folders: Sequence[str]) -> list[str]:
    """The scripts' folders, and all that is in and below them, except in hidden folders.

    What is below one of the `shared_folders`, such as the project's root, is not a script's own.
    """
    shared = set(map(os.path.realpath, shared_folders))
    # Some interpreters look for a script's helpers beside a link, and some follow it.
    tops = {os.path.dirname(path) for link in scripts for path in (link, os.path.realpath(link))}
    found: list[str] = []
    for top in tops:
        for folder, below, files in os.walk(top, followlinks=True):
            found += [folder, *(os.path.join(folder, name) for name in files)]
            if len(found) > MOST_FILES:
                raise LimitError(f"there are over {MOST_FILES:,} files beside it, in {top}")
            if os.path.realpath(folder) in shared:
                break
            below[:] = [name for name in below if name[0] != "." and name not in _NOT_THE_AUTHORS]
    return found


def _is_script(path: str) -> bool:
    """Whether it is a file of code, and neither data nor a compiled program."""
    if not os.path.isfile(path):
        return False
    suffix, line = os.path.splitext(path)[1], _first_line(path)
    if line.startswith(b"#!") or _SCRIPT_SUFFIX.fullmatch(suffix):
        return True
    return not suffix and b"\0" not in line  # Such a text may be given to `sh`.


def _is_shell_script(path: str) -> bool:
    """Whether it is a script that shows no sign of being in another language."""
    if not _is_script(path):
        return False
    if (line := _first_line(path)).startswith(b"#!"):
        return bool(re.search(rb"sh\b", line))
    suffix = os.path.splitext(path)[1]
    return not suffix or suffix.endswith(("sh", ".ps1"))


def _first_line(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.readline(512)
    except OSError:
        return b""
