"""Notice changes to files, by `stat`, which unlike inotify also works on network and WSL mounts."""

from __future__ import annotations

import os
import time

from hookport.limits import CONFIG_FILE_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import TypeAlias

    Watch: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

# Timestamps can be this coarse, so a younger file may change again without `stat` showing it.
_GRANULARITY_NS = 2_100_000_000
_RENAME_SECONDS = 0.05
_USUAL_BYTES = 1 << 15


def metadata_of(path: str) -> tuple[int, ...] | None:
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
        self._metadata: tuple[int, ...] | None = None
        self._can_trust_metadata = False
        self.changed()

    def changed(self) -> bool:
        """Look again, and say whether the content differs from the last look."""
        metadata = metadata_of(self.path)
        if metadata is None and self._metadata is not None:
            time.sleep(_RENAME_SECONDS)  # Some editors move the old file away before writing.
            metadata = metadata_of(self.path)
        if metadata == self._metadata and self._can_trust_metadata:
            return False
        self._metadata = metadata
        self._can_trust_metadata = not _is_recent(metadata)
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


class Snapshot:
    """How some paths were at one moment, so as to tell later whether any of them has changed.

    Args:
        paths: Files and folders, which need not exist. Of a folder, only the names in it count.
        watch: What a user gave as `watch=`: paths or glob patterns. A folder means all below it.
        root: Where the relative ones of `watch` start.
    """

    def __init__(
        self, paths: Iterable[str] = (), watch: Iterable[str] = (), root: str = "."
    ) -> None:
        self._states: dict[str, _State] = {}
        self._matches: dict[tuple[str, str], set[str]] = {}
        for path in paths:
            self.add(path)
        for pattern in watch:
            self.watch(pattern, root)

    def add(self, path: str) -> None:
        """Note how a path is now, unless it was noted before."""
        if path not in self._states:
            self._states[path] = _State(path)

    def watch(self, pattern: str, root: str) -> None:
        """Note all that one item of `watch=` names now."""
        for path in self._matches.setdefault((pattern, root), matching(pattern, root)):
            if not os.path.isdir(path):
                self.add(path)

    def changed(self) -> str | None:
        """A path that is no longer as it was noted, or None."""
        for path, state in tuple(self._states.items()):
            if state.differs():
                return path
        for (pattern, root), before in tuple(self._matches.items()):
            if come_or_gone := before ^ matching(pattern, root):
                return min(come_or_gone)
        return None


class _State:
    """One path of a snapshot. As in git, a file is read only while `stat` cannot be trusted."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._names = _names_in(path)
        self._metadata = metadata_of(path)
        self._digest = _digest_of(path) if _is_recent(self._metadata) else None

    def differs(self) -> bool:
        if self._names is not None:
            return self._names != _names_in(self._path)
        if metadata_of(self._path) != self._metadata:
            return True
        if (digest := self._digest) is None:
            return False
        is_last_reading = not _is_recent(self._metadata)
        if _digest_of(self._path) != digest:
            return True
        if is_last_reading:
            self._digest = None
        return False


def _is_recent(metadata: tuple[int, ...] | None) -> bool:
    return metadata is not None and abs(time.time_ns() - metadata[0]) <= _GRANULARITY_NS


def _names_in(folder: str) -> set[str] | None:
    try:
        return set(os.listdir(folder)) - {"__pycache__"}
    except OSError:
        return None


def _digest_of(path: str) -> int | None:
    if not os.path.isfile(path):
        return None  # Reading a pipe would take what another reader is meant to get.
    try:
        with open(path, "rb") as file:
            return hash(file.read())
    except OSError:
        return None


def matching(pattern: str, root: str) -> set[str]:
    """The paths that exist of a name or a glob pattern, with all that is below its folders."""
    import glob

    pattern = os.path.expanduser(pattern)
    names = glob.glob(pattern, root_dir=root, recursive=True, include_hidden=True)
    # The pattern counts as a plain name too, since a name may have brackets in it.
    found = set(filter(os.path.lexists, (os.path.join(root, name) for name in (pattern, *names))))
    for top in tuple(found):
        for folder, _, files in os.walk(top):
            found.update(os.path.join(folder, name) for name in files)
    return {path for path in found if "__pycache__" not in path.split(os.sep)}
