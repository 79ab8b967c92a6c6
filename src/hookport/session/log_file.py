"""The log as files: lines that parallel writers append, in two files of bounded size."""

from __future__ import annotations

import os

from hookport import limits
from hookport.errors import LimitError
from hookport.session.files import Lock, make_private_folder

VERSION = 1
NEWER, OLDER = "log.jsonl", "log.1.jsonl"
EARLIEST = "log.moved.jsonl"
"""What an earlier version logged in the project. New records never push it out."""

_LOCK_SECONDS = 0.25


def append(folder: str, line: str) -> None:
    """Add a line. A full file becomes the older one, replacing the one before. Raises `OSError`."""
    make_private_folder(folder)
    path = os.path.join(folder, NEWER)
    data = line.encode() + b"\n"
    try:
        with Lock(folder, _LOCK_SECONDS):
            if os.path.exists(path) and os.path.getsize(path) + len(data) > limits.LOG_FILE_BYTES:
                os.replace(path, os.path.join(folder, OLDER))
            _write(path, data)
    except LimitError:
        # An append is whole even without the lock, so a stuck writer holds up no decision.
        _write(path, data)


def _write(path: str, data: bytes) -> None:
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        size = os.fstat(descriptor).st_size
        if size and os.pread(descriptor, 1, size - 1) != b"\n":
            data = b"\n" + data  # A full disk cut the last line short.
        if os.write(descriptor, data) < len(data):
            raise OSError("the disk is full")
    finally:
        os.close(descriptor)
