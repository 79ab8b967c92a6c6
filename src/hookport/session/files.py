"""Writing files that other processes read at the same time: the atomic write, and the lock."""

from __future__ import annotations

import fcntl
import os
import stat
import time

from hookport.errors import LimitError

DRAFT_SUFFIX = ".part"


def write_atomically(
    path: str | os.PathLike[str], content: bytes, mode: int | None = None, private: bool = False
) -> None:
    """Make or replace a file in one step, keeping its permissions, its owner and any link to it.

    Args:
        path: The file. Its folder is made if need be.
        content: All that it is to hold.
        mode: The permissions of a new file. By default, the usual ones.
        private: Whether this is hookport's own data, which only the user may read. It is written
            while the agent waits, so it is not forced to the disk as a user's file is.
    """
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    if private:
        make_private_folder(folder)
    else:
        os.makedirs(folder, exist_ok=True)
    old = os.stat(target) if os.path.exists(target) else None
    draft = os.path.join(folder, f".hookport-{os.urandom(8).hex()}{DRAFT_SUFFIX}")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666)
    try:
        with open(descriptor, "wb") as file:
            if old is not None:
                _copy_permissions(old, descriptor)
            elif mode is not None:
                os.fchmod(descriptor, mode)
            file.write(content)
            if not private:
                file.flush()
                os.fsync(descriptor)
        os.replace(draft, target)
    except BaseException:
        os.unlink(draft)
        raise


def _copy_permissions(old: os.stat_result, descriptor: int) -> None:
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
    try:
        os.fchown(descriptor, old.st_uid, old.st_gid)
    except PermissionError:
        return  # Only root may give a file away.


def make_private_folder(folder: str) -> None:
    """Make a folder, and any that are missing above it, that only the user can open."""
    if not os.path.isdir(folder):
        make_private_folder(os.path.dirname(os.path.abspath(folder)))
        os.makedirs(folder, mode=0o700, exist_ok=True)


class Lock:
    """A context manager that lets one process or thread in at a time. It cannot be nested.

    The system lets go of it when a process ends, so a killed one leaves no lock behind.

    Args:
        path: A folder, or a file that is made if need be.
        seconds: How long to wait before raising `LimitError`.
    """

    def __init__(self, path: str | os.PathLike[str], seconds: float) -> None:
        self._path = os.fspath(path)
        self._seconds = seconds

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()

    def acquire(self) -> None:
        """Wait for the lock, and take it."""
        deadline = time.monotonic() + self._seconds
        pause = 0.0002
        while not self._try_once():
            if time.monotonic() > deadline:
                raise LimitError(f"{self._path} stayed locked for {self._seconds:g} s")
            time.sleep(pause)
            pause = min(pause * 2, 0.005)

    def release(self) -> None:
        """Let go of the lock. Closing alone would leave it to a child that was forked meanwhile."""
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)
        os.close(self._descriptor)

    def _try_once(self) -> bool:
        flags = os.O_RDONLY if os.path.isdir(self._path) else os.O_RDWR | os.O_CREAT
        descriptor = os.open(self._path, flags, 0o600)
        is_taken = False
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The holder before may have removed the file, whose lock then keeps nobody out.
            is_taken = os.path.samestat(os.fstat(descriptor), os.stat(self._path))
        except (BlockingIOError, FileNotFoundError):
            pass
        finally:
            if is_taken:
                self._descriptor = descriptor
            else:
                os.close(descriptor)
        return is_taken
