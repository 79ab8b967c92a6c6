"""The files that a script may have read before its event came, and whether they have changed.

No language is parsed. A file counts if the command names it, or if its name is a word in a file
that counts: `import rules`, `require("./lib/words")` and `source common.sh` all look alike that
way. Counting a file too many only costs a cold start.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterator, Mapping

from hookport.errors import LimitError
from hookport.policy.process import Launch
from hookport.policy.watching import WatchedFile

MOST_FILES = 1000
_LONGEST_SCRIPT_BYTES = 1 << 20
_WORD = re.compile(r"[\w-]+")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(?:env:)?(\w+)[^}]*\})")
_SHELL_PUNCTUATION = re.compile(r"""[\s;&|<>()`'"=]+""")
_SOURCE_NAME = re.compile(r"\.((ba|z)?sh|py|[cm]?[jt]s|rb|pl|php|ps1)$")
_LOG_PATH = re.compile(r"(/logs?/[^/]*|\.log|\.jsonl)$")
_PACKAGE_ENTRIES = {"__init__", "index"}
_NOT_THE_USERS = {".git", ".venv", "node_modules", "__pycache__"}


class ScriptInputs:
    """The state of a script's files at one moment. Raises LimitError if there are too many.

    `outputs` is an earlier result of `written_since`. Those files are left out.
    """

    def __init__(self, launch: Launch, outputs: Collection[str] = ()) -> None:
        self._launch = launch
        self._outputs = outputs
        self._sources: dict[str, WatchedFile] = {}
        self._files: dict[str, object] = {}
        self._folders: dict[str, object] = {}
        self._start_folders = [launch.cwd or os.getcwd(), launch.variables["CLAUDE_PROJECT_DIR"]]
        self._unread: list[str] = []
        self._find_named_files()
        while self._unread:
            self._read_script(self._unread.pop())

    def changed(self) -> bool:
        """Whether a script that started now might find something else."""
        if any(stamp_of(path) != stamp for path, stamp in self._files.items()):
            return True
        # A timestamp can be too coarse to show a quick edit, so the text is compared too.
        if self.was_edited():
            return True
        if all(stamp_of(path) == stamp for path, stamp in self._folders.items()):
            return False
        # Most new files in these folders have nothing to do with the script.
        return ScriptInputs(self._launch, self._outputs)._files != self._files

    def was_edited(self) -> bool:
        """Whether the script's text, or that of one it mentions, differs from the last look."""
        return any(source.changed() for source in self._sources.values())

    def written_since(self) -> set[str]:
        """The files, other than scripts, that are new or changed. Numbers in names are left out."""
        now = ScriptInputs(self._launch)._files
        written = (path for path, stamp in now.items() if stamp != self._files.get(path))
        return {_without_numbers(path) for path in written if not _is_source(path)}

    def leave_out(self, outputs: Collection[str]) -> None:
        """Stop following the files that `written_since` has named."""
        self._outputs = outputs
        for path in list(self._files):
            if _without_numbers(path) in outputs:
                del self._files[path]

    def _find_named_files(self) -> None:
        variables = {**os.environ, **self._launch.variables}
        search_path = variables.get("PATH", os.defpath)
        folders = list(dict.fromkeys(self._start_folders))
        for word in dict.fromkeys(_words_of_command(self._launch, variables)):
            # What follows `$(git rev-parse --show-toplevel)` looks like an absolute path.
            paths = [os.path.join(folder, word.lstrip("/")) for folder in folders]
            if os.path.isabs(word):
                paths.append(word)
            elif program := shutil.which(word, path=search_path):
                paths.append(program)
            for path in paths:
                if os.path.isdir(path):
                    folders.append(path)  # The line may `cd` there.
                elif os.path.isfile(path):
                    self._add_file(path)
        # This finds `python -m package.module`, and the imports of `python -c`.
        words = set(_WORD.findall(" ".join(self._launch.argv[1:])))
        for folder in dict.fromkeys(self._start_folders):
            self._add_mentioned(folder, words | {"__main__"}, whole_folders=False)

    def _add_file(self, path: str) -> None:
        self._stamp(path)
        if _is_source(path):
            self._unread.append(os.path.realpath(path))

    def _read_script(self, path: str) -> None:
        """Count whatever a script mentions."""
        if path in self._sources:
            return
        source = self._sources[path] = WatchedFile(path)
        if not isinstance(source.content, bytes):
            return
        text = source.content.decode(errors="replace")
        words = set(_WORD.findall(text))
        folder = os.path.dirname(path)
        # Packages are looked for only beside the script. Elsewhere, the word `src` would lead
        # through `src/index.js` to all of the project's code.
        self._add_mentioned(folder, words | _PACKAGE_ENTRIES, whole_folders=True)
        above = [os.path.dirname(folder)] if ".." in text or "parent" in text else []
        for other in {*above, *self._start_folders} - {folder}:
            self._add_mentioned(other, words, whole_folders=True)

    def _add_mentioned(self, folder: str, words: set[str], whole_folders: bool) -> None:
        """Count the folder's files that are mentioned, and look into the mentioned folders."""
        for entry in self._entries(folder):
            if not _is_mentioned(entry.name, words):
                continue
            if entry.is_file():
                self._add_file(entry.path)
            elif entry.is_dir() and not _leads_back(entry):
                self._add_mentioned(entry.path, words, whole_folders)
                if whole_folders:
                    self._add_whole_folder(entry.path)

    def _add_whole_folder(self, folder: str) -> None:
        """A script may read all that a folder holds. Other hooks' logs are left out."""
        for entry in self._entries(folder):
            if entry.is_file() and not _LOG_PATH.search(entry.path):
                self._stamp(entry.path)

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        self._folders.setdefault(folder, stamp_of(folder))
        try:
            with os.scandir(folder) as entries:
                return [entry for entry in entries if entry.name not in _NOT_THE_USERS]
        except OSError:
            return []

    def _stamp(self, path: str) -> None:
        if _without_numbers(path) in self._outputs:
            return
        self._files.setdefault(path, stamp_of(path))
        if len(self._files) > MOST_FILES:
            raise LimitError(f"it may depend on over {MOST_FILES:,} files")


def _words_of_command(launch: Launch, variables: Mapping[str, str]) -> Iterator[str]:
    """Whatever may be a path in the arguments, any of which may be a shell line."""

    def value(found: re.Match[str]) -> str:
        return variables.get(found[1] or found[2], "")

    for argument in launch.argv:
        try:
            unquoted = shlex.split(argument.replace(";", " ; "))
        except ValueError:
            unquoted = []
        for word in [argument, *unquoted, *_SHELL_PUNCTUATION.split(argument)]:
            expanded = os.path.expanduser(_VARIABLE.sub(value, word))
            if expanded.strip("/"):
                yield expanded


def _is_mentioned(name: str, words: set[str]) -> bool:
    """Whether the name is among the words, less its extension and any leading dot."""
    first_word = _WORD.search(name)
    return first_word is not None and first_word[0] in words


def _without_numbers(path: str) -> str:
    """A script often puts the time or its process id in the name of a file that it writes."""
    folder, name = os.path.split(path)
    return os.path.join(folder, re.sub(r"\d+", "", name))


def _leads_back(entry: os.DirEntry[str]) -> bool:
    """Whether it is a link to a folder above it, which could be followed without end."""
    if not entry.is_symlink():
        return False
    holder = os.path.realpath(os.path.dirname(entry.path))
    return f"{holder}/".startswith(os.path.join(os.path.realpath(entry.path), ""))


def _is_source(path: str) -> bool:
    try:
        if os.path.getsize(path) > _LONGEST_SCRIPT_BYTES:
            return False
        with open(path, "rb") as file:
            return bool(_SOURCE_NAME.search(path)) or file.read(2) == b"#!"
    except OSError:
        return False


def stamp_of(path: str) -> tuple[int, ...] | None:
    """What `stat` shows of a change to a file or folder, or None if it is absent."""
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_ctime_ns, stat.st_mtime_ns, stat.st_size, stat.st_ino
