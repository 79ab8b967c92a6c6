"""Follow a file by `stat`, which unlike inotify also works on network and WSL mounts."""

from __future__ import annotations

import os
import time

from hookport.limits import CONFIG_FILE_BYTES

# Timestamps can be this coarse, so a younger file may change again without `stat` showing it.
_GRANULARITY_NS = 2_100_000_000
_RENAME_SECONDS = 0.05
_USUAL_BYTES = 1 << 15


def stamp_of(path: str) -> tuple[int, ...] | None:
    """What `stat` shows of a change to a file or folder, or None if it is absent."""
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_ctime_ns, stat.st_mtime_ns, stat.st_size, stat.st_ino


class WatchedFile:
    """`content` is the bytes (cut just past the size limit), an OSError, or None if absent."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.content: bytes | OSError | None = None
        self._stamp: tuple[int, ...] | None = None
        self._stamp_is_reliable = False
        self.changed()

    def changed(self) -> bool:
        """Look again, and say whether the content differs from the last look."""
        stamp = stamp_of(self.path)
        if stamp is None and self._stamp is not None:
            time.sleep(_RENAME_SECONDS)  # Some editors move the old file away before writing.
            stamp = stamp_of(self.path)
        if stamp == self._stamp and self._stamp_is_reliable:
            return False
        self._stamp = stamp
        is_recent = stamp is not None and abs(time.time_ns() - stamp[0]) <= _GRANULARITY_NS
        self._stamp_is_reliable = not is_recent
        before, self.content = self.content, self._read()
        if isinstance(before, OSError):
            return str(before) != str(self.content)
        return before != self.content

    def _read(self) -> bytes | OSError | None:
        try:
            with open(self.path, "rb") as file:
                start = file.read(_USUAL_BYTES)  # Asking for the limit would allocate it.
                if len(start) < _USUAL_BYTES:
                    return start
                return start + file.read(CONFIG_FILE_BYTES + 1 - len(start))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            return error
