"""The log as files: lines that parallel writers append, in two files of bounded size."""

from __future__ import annotations

import os

from hookport import limits
from hookport.session.files import is_file_at, lock, unlock

VERSION = 1
NEWER, OLDER = "log.jsonl", "log.1.jsonl"
_IGNORE_ALL = b"# The log holds commands and prompts, so it stays out of git.\n*\n"
_LOCK_SECONDS = 0.25
# A repository could hold a link where the log goes, to have some other file written.
_APPEND = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK


def append(folder: str, line: str) -> None:
    """Add a line. A full file becomes the older one, replacing the one before. Raises `OSError`."""
    _prepare(folder)
    path = os.path.join(folder, NEWER)
    data = line.encode() + b"\n"
    while True:
        descriptor = os.open(path, _APPEND, 0o600)
        try:
            # An append is whole even without the lock, so a stuck writer holds up no decision.
            is_locked = lock(descriptor, _LOCK_SECONDS)
            if not is_file_at(descriptor, path):
                continue
            size = os.fstat(descriptor).st_size
            if is_locked and size and size + len(data) > limits.LOG_FILE_BYTES:
                os.replace(path, os.path.join(folder, OLDER))
                continue
            if size and os.pread(descriptor, 1, size - 1) != b"\n":
                data = b"\n" + data  # A full disk cut the last line short.
            if os.write(descriptor, data) < len(data):
                raise OSError("the disk is full")
            return
        finally:
            unlock(descriptor)


def _prepare(folder: str) -> None:
    if os.path.islink(folder):
        raise OSError(f"{folder} is a link")
    ignore = os.path.join(folder, ".gitignore")
    # A disk that was full may have left the file empty, and git would then see the log.
    if os.path.lexists(ignore) and os.lstat(ignore).st_size:
        return
    os.makedirs(folder, mode=0o700, exist_ok=True)
    with open(ignore, "wb") as file:
        file.write(_IGNORE_ALL)
