"""The files that a script may have read before its event came, and whether they have changed.

A file counts if the command names it, or if a file that counts mentions it. Counting a file too
many only costs a cold start, while one too few lets a guard answer by its old rules.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from hookport.errors import LimitError
from hookport.limits import CONFIG_FILE_BYTES, MIB
from hookport.policy.mentions import Mentions, expanded, first_word, mentions_in
from hookport.policy.process import Launch
from hookport.policy.watching import WatchedFile, stamp_of
from hookport.session.checkouts import head_file

MOST_FILES = 1000
_LEVELS_UP = 3
_SHELL_PUNCTUATION = re.compile(r"""[\s;&|<>()`'"=:]+""")
_SCRIPT_NAME = re.compile(r"\.((ba|z|fi)?sh|py|[cm]?[jt]sx?|rb|pl|php|ps1|lua|awk|jq)$")
_SETTINGS_NAME = re.compile(r"\.(jsonc?|toml|ya?ml|ini|cfg|conf|env)$")
_MAY_BE_A_LOG = re.compile(r"(/logs?/[^/]*|\.jsonl)$")
_PACKAGE_ENTRIES = {"__init__", "index"}
_MODULE_PATH_VARIABLES = ("PYTHONPATH", "NODE_PATH")
_NOT_THE_USERS = {".git", ".venv", "node_modules", "__pycache__"}
_NOT_FILES = ("/dev/", "/proc/", "/sys/")
_SYSTEM_FOLDERS = ("/bin/", "/sbin/", "/lib/", "/usr/", *_NOT_FILES)


class ScriptInputs:
    """The state of a script's files at one moment. Raises LimitError if there is too much."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._variables = {**os.environ, **launch.variables}
        self._start_folders = {launch.cwd or os.getcwd(), launch.variables["CLAUDE_PROJECT_DIR"]}
        self._module_folders: set[str] = set()
        self._scripts: dict[str, WatchedFile] = {}
        self._files: dict[str, object] = {}
        self._folders: dict[str, object] = {}
        self._unread: list[str] = []
        self._add_what_the_command_names()
        while self._unread:
            self._read_script(self._unread.pop())

    def changed_file(self) -> str | None:
        """A file that a script started now might find different, if there is one."""
        for path, stamp in self._files.items():
            if stamp_of(path) != stamp:
                return path
        # A timestamp can be too coarse to show a quick edit, so the text is compared too.
        if edited := self.edited_script():
            return edited
        if all(stamp_of(path) == stamp for path, stamp in self._folders.items()):
            return None
        # Most new files in these folders have nothing to do with the script.
        new_files = ScriptInputs(self._launch)._files.keys() - self._files.keys()
        return min(new_files, default=None)

    def edited_script(self) -> str | None:
        """The script, or one that it mentions, if its text differs from the last look."""
        return next((path for path, file in self._scripts.items() if file.changed()), None)

    def shell_code(self) -> Iterator[str]:
        """The command, and each script whose name does not show that it is in another language."""
        yield from self._launch.argv
        for path, file in self._scripts.items():
            may_be_shell = path.endswith("sh") or not _SCRIPT_NAME.search(path)
            if may_be_shell and isinstance(file.content, bytes):
                yield file.content.decode(errors="replace")

    def _add_what_the_command_names(self) -> None:
        words = dict.fromkeys(self._words_of_command())
        folders = list(self._start_folders)
        for word in words:
            # What follows `$(git rev-parse --show-toplevel)` looks like an absolute path.
            paths = [os.path.join(folder, word.lstrip("/")) for folder in folders]
            if os.path.isabs(word):
                paths.append(word)
            for path in map(os.path.normpath, paths):
                if os.path.isdir(path):
                    folders.append(path)  # The line may `cd` there, or import from there.
                elif os.path.isfile(path) and not path.startswith(_NOT_FILES):
                    self._add_file(path, is_script=_is_code(path) or _is_bare_text(path))
        # Beside a script, a program from the PATH only starts it, even if it is a script itself.
        names_a_script = bool(self._unread)
        for word in words:
            if program := shutil.which(word, path=self._variables.get("PATH", os.defpath)):
                self._add_file(program, is_script=not names_a_script and _is_code(program))
        self._module_folders = set(folders) - self._start_folders
        # This finds `python -m package.module`, and what `python -c` or a shell line reads.
        line = Mentions(" ".join(self._launch.argv[1:]))
        for folder in self._start_folders:
            # Bun reads `.env` without being asked, and so do the dotenv libraries.
            self._add_nearby(folder, line.words | {"__main__", "env"}, whole_folders=False)
        self._add_elsewhere(line)

    def _words_of_command(self) -> Iterator[str]:
        """Whatever may be a path in the arguments, any of which may be a shell line."""
        for argument in self._launch.argv:
            try:
                unquoted = shlex.split(argument.replace(";", " ; "))
            except ValueError:
                unquoted = []
            for word in [argument, *unquoted, *_SHELL_PUNCTUATION.split(argument)]:
                path = expanded(word, self._variables)
                if path.strip("/"):
                    yield path
        for name in _MODULE_PATH_VARIABLES:
            yield from filter(None, self._variables.get(name, "").split(os.pathsep))

    def _add_file(self, path: str, is_script: bool) -> None:
        """Count a file, and what it mentions in turn if it is a script or holds settings."""
        is_new = path not in self._files
        self._stamp(path)
        if is_script:
            # Some interpreters look for a script's helpers beside a link, and some follow it.
            self._unread += [path, os.path.realpath(path)]
        elif is_new and _SETTINGS_NAME.search(path):
            self._read_settings(path)

    def _read_script(self, path: str) -> None:
        if path in self._scripts:
            return
        script = self._scripts[path] = WatchedFile(path)
        if not isinstance(script.content, bytes):
            return
        if len(script.content) > CONFIG_FILE_BYTES:
            raise LimitError(f"{path} is over {CONFIG_FILE_BYTES // MIB} MiB")
        mentions = mentions_in(script.content)
        folder = os.path.dirname(path)
        # Packages are looked for only beside the script. Elsewhere, the word `src` would lead
        # through `src/index.js` to all of the project's code.
        self._add_nearby(folder, mentions.words | _PACKAGE_ENTRIES, whole_folders=True)
        for other in self._start_folders - {folder}:
            self._add_nearby(other, mentions.words, whole_folders=True)
        if mentions.goes_up:
            for above in Path(folder).parents[:_LEVELS_UP]:
                self._add_spelled_out(str(above), mentions)
        self._add_elsewhere(mentions)

    def _read_settings(self, path: str) -> None:
        """A file of settings may hold the paths of others, such as a list of words."""
        content = WatchedFile(path).content
        if not isinstance(content, bytes):
            return
        for written in mentions_in(content).paths:
            for folder in {os.path.dirname(path), *self._start_folders}:
                other = os.path.join(folder, expanded(written, self._variables))
                if os.path.isfile(other):
                    self._stamp(os.path.abspath(other))

    def _add_nearby(self, folder: str, words: set[str], whole_folders: bool) -> None:
        """Count the files whose first word is among the words, here and in such folders below."""
        for entry in self._entries(folder):
            if first_word(entry.name) not in words:
                continue
            if entry.is_file():
                self._add_file(entry.path, is_script=_is_code(entry.path))
            elif entry.is_dir() and not _leads_back(entry):
                self._add_nearby(entry.path, words, whole_folders)
                if whole_folders:
                    self._add_whole_folder(entry.path)

    def _add_elsewhere(self, mentions: Mentions) -> None:
        """Follow the paths that a text writes out, or takes from a variable or the home folder."""
        paths = {expanded(path, self._variables) for path in mentions.paths}
        paths |= {self._variables[name] for name in mentions.words & self._variables.keys()}
        paths |= {os.path.abspath(folder) for folder in self._module_folders}
        if mentions.goes_home:
            paths.add(self._variables.get("HOME", ""))
        folders = set()
        for path in filter(os.path.isabs, paths):
            if os.path.isfile(path):
                self._add_distant_file(os.path.normpath(path))
            else:
                folders.add(_nearest_folder(path))
        for folder in folders:
            self._add_spelled_out(folder, mentions)
        if "git" in mentions.words:  # Many a guard starts by asking for the branch.
            for head in filter(None, map(head_file, self._start_folders)):
                self._stamp(head)

    def _add_spelled_out(self, folder: str, mentions: Mentions) -> None:
        """Far from the script, a mere word would match too much, so it takes the whole name."""
        if folder == "/" or f"{folder}/".startswith(_SYSTEM_FOLDERS):
            return
        goes_deeper = False
        for entry in self._entries(folder):
            if entry.name != "__init__.py" and not mentions.spells_out(entry.name):
                continue
            if entry.is_file():
                self._add_distant_file(entry.path)
            elif entry.is_dir() and not _leads_back(entry):
                goes_deeper = True
                self._add_spelled_out(entry.path, mentions)
        is_shared = os.path.dirname(folder) == "/" or folder == self._variables.get("HOME")
        is_on_the_way = goes_deeper or is_shared or folder in self._start_folders
        if mentions.lists_a_folder and not is_on_the_way:
            self._add_whole_folder(folder)

    def _add_distant_file(self, path: str) -> None:
        """One with no extension is most likely an installed program, whose own files stay put."""
        self._add_file(path, is_script=bool(_SCRIPT_NAME.search(path)))

    def _add_whole_folder(self, folder: str) -> None:
        """A script may read all that a folder holds. Other hooks' logs are left out."""
        for entry in self._entries(folder):
            if entry.is_file() and not _MAY_BE_A_LOG.search(entry.path):
                self._stamp(entry.path)

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        self._folders.setdefault(folder, stamp_of(folder))
        try:
            with os.scandir(folder) as entries:
                return [entry for entry in entries if entry.name not in _NOT_THE_USERS]
        except OSError:
            return []

    def _stamp(self, path: str) -> None:
        # A script that logs its own start would otherwise make each of its spares stale.
        if path in self._files or path.endswith(".log") or path.startswith(_NOT_FILES):
            return
        self._files[path] = stamp_of(path)
        if len(self._files) > MOST_FILES:
            raise LimitError(f"it may depend on over {MOST_FILES:,} files")


def _nearest_folder(path: str) -> str:
    """The path if it is a folder, or else the folder in which it would start to appear."""
    folder = os.path.normpath("/" + path.lstrip("/"))
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return folder


def _leads_back(entry: os.DirEntry[str]) -> bool:
    """Whether it is a link to a folder above it, which could be followed without end."""
    if not entry.is_symlink():
        return False
    holder = os.path.realpath(os.path.dirname(entry.path))
    return f"{holder}/".startswith(os.path.join(os.path.realpath(entry.path), ""))


def _is_code(path: str) -> bool:
    return bool(_SCRIPT_NAME.search(path)) or _first_bytes(path).startswith(b"#!")


def _is_bare_text(path: str) -> bool:
    """Whether it is text with no extension, as a script that is given to `sh` may be."""
    return not os.path.splitext(path)[1] and b"\0" not in _first_bytes(path)


def _first_bytes(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(512)
    except OSError:
        return b""
