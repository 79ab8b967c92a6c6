"""Move out of a project the private data that version 0.1 kept there: its log and recordings."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hookport.errors import HookportError
from hookport.policy.log import masked
from hookport.session.files import Lock, make_private_folder, write_atomically
from hookport.session.log_file import EARLIEST, NEWER, OLDER
from hookport.session.project import checkout_of
from hookport.session.storage import FIXTURES, SANDBOX, project_storage, recordings_folder

_LOG_FOLDER = ".hookport"
# A recording of today has a longer name, so one that `--dir` put here stays.
_RECORDINGS = "*/????????T??????-??????-????????.json"
_IGNORE_FILES = (
    b"# The log holds commands and prompts, so it stays out of git.\n*\n",
    b"# Payloads hold prompts and file contents. Delete this file to commit them.\n*\n",
)
_LOCK_SECONDS = 10


def old_logs(start: str) -> list[Path]:
    """The files of an old log in this folder and those above it, each log's older file first."""
    return [file for project in _projects(start) for file in _log_files(project)]


def move_out(start: str) -> Iterator[str]:
    """Move what is in the project of this folder to the state folder, and say what moved.

    A recording that git tracks was shared on purpose, and stays. It is safe to repeat, and after
    an interruption. Raises `OSError` or `HookportError` if it cannot go on.
    """
    for project in dict.fromkeys([*_projects(start), *_packages(start)]):
        if logs := _log_files(project):
            storage = project_storage(project)
            _move_log(logs, storage)
            _tidy(project / _LOG_FOLDER)
            yield f"moved the log in {project / _LOG_FOLDER} to {storage}"
        if recordings := _private_recordings(project):
            target = recordings_folder(project)
            for file in recordings:
                _move(file, Path(target, file.parent.name, file.name))
            _tidy(project / FIXTURES)
            yield f"moved the recordings in {project / FIXTURES} to {target}"


def _projects(start: str) -> list[Path]:
    """The folders that may have been a session's project: in git, those within the checkout."""
    if os.environ.get(SANDBOX):
        return []  # A trial must not take real data into a folder that is thrown away.
    folder, top = Path(os.path.abspath(start)), checkout_of(start) or os.sep
    return [each for each in (folder, *folder.parents) if each.is_relative_to(top)]


def _packages(start: str) -> list[Path]:
    """The other folders of the checkout that may hold some, since a session started there."""
    top = checkout_of(start)
    if top is None or os.environ.get(SANDBOX) or not shutil.which("git"):
        return []
    # With `--directory`, git does not go down into a folder such as `node_modules`.
    argv = ["git", "ls-files", "-z", "--others", "--directory"]
    untracked = subprocess.run(argv, cwd=top, capture_output=True).stdout.split(b"\0")
    found = (re.match(r"(.+?)/\.(hookport|claude)/", os.fsdecode(name)) for name in untracked)
    return [Path(top, each[1]) for each in found if each]


def _is_own_file(file: Path, project: Path) -> bool:
    """A repository could hold a link there, to have some other file read and deleted."""
    is_direct = file.resolve() == project.resolve() / file.relative_to(project)
    return is_direct and os.path.isfile(file) and os.access(file, os.R_OK)


def _log_files(project: Path) -> list[Path]:
    files = (project / _LOG_FOLDER / name for name in (OLDER, NEWER))
    return [file for file in files if _is_own_file(file, project)]


def _move_log(files: list[Path], storage: str) -> None:
    make_private_folder(storage)
    target = Path(storage, EARLIEST)
    with Lock(storage, _LOCK_SECONDS):
        kept = Counter(target.read_bytes().splitlines() if target.exists() else ())
        added = Counter(_masked_line(line) for file in files for line in _lines_of(file))
        # A union adds nothing twice. Records begin with their time, so sorting puts them in order.
        lines = sorted((kept | added).elements())
        write_atomically(target, b"".join(line + b"\n" for line in lines), private=True)
        for file in files:
            file.unlink()


def _lines_of(file: Path) -> list[bytes]:
    return file.read_bytes().splitlines()


def _masked_line(line: bytes) -> bytes:
    try:
        return json.dumps(_masked_value(json.loads(line)), separators=(",", ":")).encode()
    except (ValueError, RecursionError):
        return masked(line.decode(errors="replace")).encode()  # A full disk cut it short.


def _masked_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item if key == "place" else _masked_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked_value(item) for item in value]
    return masked(value) if isinstance(value, str) else value


def _private_recordings(project: Path) -> list[Path]:
    folder = project / FIXTURES
    files = [file for file in sorted(folder.glob(_RECORDINGS)) if _is_own_file(file, project)]
    if not files or checkout_of(project) is None:
        return files
    listing = subprocess.run(["git", "ls-files", "-z"], cwd=folder, capture_output=True)
    if listing.returncode:
        raise HookportError(f"git cannot say which files in {folder} it tracks")
    tracked = {folder / os.fsdecode(name) for name in listing.stdout.split(b"\0")}
    return [file for file in files if file not in tracked]


def _move(file: Path, target: Path) -> None:
    """The state folder may be on another disk, where a rename does not reach."""
    write_atomically(target, file.read_bytes(), private=True)
    file.unlink()
    with suppress(OSError):
        file.parent.rmdir()


def _tidy(folder: Path) -> None:
    """Remove the folder, unless it holds more than the `.gitignore` that came with it."""
    ignore = folder / ".gitignore"
    if list(folder.iterdir()) == [ignore] and ignore.read_bytes() in _IGNORE_FILES:
        ignore.unlink()
    with suppress(OSError):
        folder.rmdir()
