"""What hooks do besides answering: the files that they change and the variables that they set."""

from __future__ import annotations

import difflib
import fnmatch
import hashlib
import json
import os
import re
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hookport.limits import MIB
from hookport.tools.effects import Effect
from hookport.tools.scratch import ScratchCopy, git

GIT = "(git)"
"""Stands among the files for what is staged, committed, tagged, stashed and pushed."""

# Tools fill these with times and paths. Other caches say what they are, with a CACHEDIR.TAG.
_NOT_WATCHED = (".git", "__pycache__", "node_modules")
_MARK = "(ignored)"
_LARGEST_PATCHED = MIB
_SHELL_SECONDS = 10

# A file's time, size, mode and inode. If they are as before, so is the file.
_Stamp = tuple[int, int, int, int]


class Content(NamedTuple):
    """What a file holds, or where a link leads."""

    mode: int
    data: bytes


class Change(NamedTuple):
    """A file before and after. None means that it does not exist."""

    before: Content | None
    after: Content | None


class Ignored(NamedTuple):
    """What differs from run to run, such as a timestamp, and is not to be compared."""

    texts: Sequence[re.Pattern[str]] = ()
    files: Sequence[str] = ()
    """Patterns such as `*.log`, each for a path from the project's root or for a name in it."""

    def mask(self, text: str) -> str:
        """The text with a mark in place of each part that is ignored."""
        for pattern in self.texts:
            text = pattern.sub(lambda found: found[0] and _MARK, text)
        return text

    def masked(self, effect: Effect) -> Effect:
        """The effect with its texts masked. A verdict is no text, and a patch is masked already."""

        def masked(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: masked(inner) for name, inner in value.items()}
            if isinstance(value, list):
                return list(map(masked, value))
            return self.mask(value) if isinstance(value, str) else value

        kept = ("verdict", "files")
        return {name: value if name in kept else masked(value) for name, value in effect.items()}

    def patch(self, path: str, change: Change) -> str:
        """A file's change as a diff. It is empty if all that changed is ignored."""
        names = [*Path(path).parts, *map(str, Path(path).parents[:-1]), path]
        if any(fnmatch.filter(names, pattern.rstrip("/")) for pattern in self.files):
            return ""
        before, after = change
        if after is None:
            return "deleted" if before else ""
        lines = [] if before else ["created"]
        usual_mode = before.mode if before else stat.S_IFREG | (after.mode & 0o666)
        if after.mode != usual_mode:
            lines.append(f"mode {stat.filemode(after.mode)}")
        old, new = (self.mask(os.fsdecode(one.data)) if one else "" for one in change)
        return "\n".join([*lines, *_hunks(old, new)])


def _hunks(old: str, new: str) -> list[str]:
    if old == new:
        return []
    if "\0" in old + new or max(len(old), len(new)) > _LARGEST_PATCHED:
        return [f"SHA-256 {hashlib.sha256(os.fsencode(new)).hexdigest()}"]
    _, _, *hunks = difflib.unified_diff(old.split("\n"), new.split("\n"), n=0, lineterm="")
    return hunks


class FileWatcher:
    """Finds the files that change in a scratch copy, by looking at the stamp of each."""

    def __init__(self, copy: ScratchCopy) -> None:
        self._copy = copy
        self._stamps = self._scan()
        # A file that is not here is still as it is in the project.
        self._contents: dict[str, Content | None] = {}
        self._git_stamps = self._stamp_git()
        self._first_commit = git(copy.root, "rev-parse", "HEAD").split() if self._git_stamps else []
        self._git = self._read_git()

    def changes(self) -> dict[str, Change]:
        """What has changed since the last call, by its path from the project's root."""
        earlier, self._stamps = self._stamps, self._scan()
        found = {}
        if earlier != self._stamps:
            for path in sorted({path for path, _ in earlier.items() ^ self._stamps.items()}):
                before = self._last_content(path) if path in earlier else None
                self.accept([path])
                found[os.path.relpath(path, self._copy.root)] = Change(before, self._contents[path])
        if self._git_stamps != (stamps := self._stamp_git()):
            self._git_stamps = stamps
            before, self._git = self._git, self._read_git()
            found[GIT] = Change(before, self._git)
        return {path: change for path, change in found.items() if change.before != change.after}

    def accept(self, paths: Iterable[str]) -> None:
        """Take these files as they are now, so that a hook is not thought to have changed them."""
        for path in paths:
            content = _content_of(path)
            if content is None:
                self._contents[path] = None
                self._stamps.pop(path, None)
                continue
            self._contents[path] = Content(content.mode, self._copy.moved_back(content.data))
            # A second write within a tick of the clock would get the same time, and go unseen.
            found = os.lstat(path)
            os.utime(path, ns=(found.st_atime_ns, found.st_mtime_ns - 1), follow_symlinks=False)
            if self._is_watched(path):
                self._stamps[path] = _stamp(os.lstat(path))

    def _last_content(self, path: str) -> Content | None:
        if path in self._contents:
            return self._contents[path]
        return _content_of(self._copy.moved_back(path))

    def _is_watched(self, path: str) -> bool:
        folders = (one for one in Path(path).parents if one.is_relative_to(self._copy.root))
        return not any(_is_cache(one.name, str(one)) for one in folders)

    def _scan(self) -> dict[str, _Stamp]:
        stamps = {}
        folders = [self._copy.root]
        while folders:
            # A process that a hook left running may be removing files at this moment.
            with suppress(OSError), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if not entry.is_dir(follow_symlinks=False):
                        stamps[entry.path] = _stamp(entry.stat(follow_symlinks=False))
                    elif not _is_cache(entry.name, entry.path):
                        folders.append(entry.path)
        return stamps

    def _stamp_git(self) -> list[_Stamp]:
        folder = Path(self._copy.root, ".git")
        files = [folder / "HEAD", folder / "index", *sorted(folder.glob("refs/**/*"))]
        return [_stamp(file.stat()) for file in [*files, folder / "logs/HEAD"] if file.is_file()]

    def _read_git(self) -> Content | None:
        if not self._git_stamps:
            return None
        root = self._copy.root
        commits = ("log", "--reverse", "--format=committed: %s", "HEAD", "--not")
        text = git(root, *commits, *self._first_commit, "--")
        for name in git(root, "diff", "--cached", "--name-only").splitlines():
            text += f"staged: {name}\n"
        # A commit's hash depends on the time, so its subject stands for it.
        marks = ("refs/remotes", "refs/tags", "refs/stash")
        text += git(root, "for-each-ref", "--format=%(refname): %(subject)", *marks)
        return Content(stat.S_IFREG, os.fsencode(text))


def _is_cache(name: str, folder: str) -> bool:
    return name in _NOT_WATCHED or os.access(f"{folder}/CACHEDIR.TAG", os.F_OK)


def _stamp(found: os.stat_result) -> _Stamp:
    return found.st_mtime_ns, found.st_size, found.st_mode, found.st_ino


def _content_of(path: str) -> Content | None:
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            return Content(mode, os.fsencode(os.readlink(path)))
        return Content(mode, Path(path).read_bytes()) if stat.S_ISREG(mode) else None
    except OSError:
        return None


def variables_set_by(file: str) -> dict[str, str]:
    """What a shell has after reading this `CLAUDE_ENV_FILE`, that it did not have before.

    The file is shell code, so a shell is asked: `export A=1` and `A="1"; export A` are the same.
    """
    if not (os.path.isfile(file) and os.path.getsize(file)):
        return {}
    before, exported = _variables_after(":", file), _variables_after('. "$1"', file)
    assigned = _variables_after('set -a; . "$1"', file)
    if not (before and exported and assigned):
        return {"CLAUDE_ENV_FILE": f"a shell stops at: {Path(file).read_text(errors='replace')}"}
    found = {name: "(unset)" for name in before if name not in assigned}
    for name, value in assigned.items():
        if value != (earlier := before.get(name)):
            shown = value.replace(earlier, f"${name}") if earlier and ":" in earlier else value
            found[name] = shown if name in exported else f"{shown} (not exported)"
    return found


def _variables_after(code: str, file: str) -> dict[str, str]:
    """The environment that a program gets after some shell code. It is empty if that fails."""
    show = "import json, os; print(json.dumps(dict(os.environ)))"
    script = f'{{ {code}; }} >&2; exec "$2" -ISc "$3"'
    argv = [shutil.which("bash") or "/bin/sh", "-c", script, "sh", file, sys.executable, show]
    try:
        done = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SHELL_SECONDS, check=True
        )
        return dict(json.loads(done.stdout))
    except (subprocess.SubprocessError, ValueError):
        return {}
