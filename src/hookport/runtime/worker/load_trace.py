"""What a policy reads, lists or looks for as it loads, which `sys.modules` does not show.

A command hook loads its policy for every event. To answer as that would, the worker has to load
it again whenever one of these paths changes. Python's audit events name most of them. A test of
whether a path exists raises no such event, so the functions that make one are wrapped.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

_NEVER_EDITED = ("-packages/", "/lib/python", "/__pycache__/")
_OUR_CODE = f"{Path(__file__).parents[2]}/"
_NOT_THE_USERS = ("/proc/", "/sys/", "/dev/", _OUR_CODE)


class LoadTrace:
    """The paths that one load depended on, whether or not they exist."""

    def __init__(self) -> None:
        self.files: set[str] = set()
        self.folders: set[str] = set()
        self.looked_for: set[str] = set()
        self._imports: set[str] = set()

    @contextmanager
    def recording(self, folder: str) -> Iterator[None]:
        """Record what this thread does. A module that is not found is expected in `folder`."""
        _traces[threading.get_ident()] = self
        try:
            yield
        finally:
            del _traces[threading.get_ident()]
            for name in self._imports.difference(sys.modules):
                stem = os.path.join(folder, *name.split("."))
                self.files |= {f"{stem}.py", os.path.join(stem, "__init__.py")}

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Note the path in one audit event, if it has one."""
        if event == "open":
            path, _, flags = arguments
            if flags & os.O_ACCMODE == os.O_RDONLY:
                _add(self.files, path)
        elif event == "exec":
            # A module that is loaded by its path may come from bytecode, with no `open`.
            path = getattr(arguments[0], "co_filename", "")
            if os.path.isabs(path):
                _add(self.files, path)
        elif event == "import":
            self._imports.add(arguments[0])
        elif event in ("os.listdir", "os.scandir", "pathlib.Path.glob", "pathlib.Path.rglob"):
            # Importing and loading list the policy's folder, where most new files mean nothing.
            caller = sys._getframe(2).f_code.co_filename
            if not caller.startswith(("<frozen importlib", _OUR_CODE)):
                _add(self.folders, "." if arguments[0] is None else arguments[0])


class WatchedFolder:
    """A folder whose names are followed, as a `WatchedFile` follows a file's content."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._names = self._list()

    def changed(self) -> bool:
        """Look again, and say whether the names differ from the last look."""
        before, self._names = self._names, self._list()
        return before != self._names

    def _list(self) -> set[str] | None:
        try:
            return set(os.listdir(self._path)) - {"__pycache__"}
        except OSError:
            return None


class WatchedPresence:
    """A path of which only the existence matters."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._exists = os.path.exists(path)

    def changed(self) -> bool:
        """Look again, and say whether it has come or gone since the last look."""
        before, self._exists = self._exists, os.path.exists(self._path)
        return before != self._exists


_traces: dict[int, LoadTrace] = {}  # by thread


def _add(paths: set[str], path: object) -> None:
    if isinstance(path, str | bytes | os.PathLike):  # It may be a descriptor.
        whole = os.path.abspath(os.fsdecode(path))
        inside = os.path.join(whole, "")
        is_installed = any(part in inside for part in _NEVER_EDITED)
        if not (is_installed or inside.startswith(_NOT_THE_USERS) or "\0" in whole):
            paths.add(whole)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if _traces and (trace := _traces.get(threading.get_ident())):
        trace.hear(event, arguments)


def _traced(test: Callable[..., bool]) -> Callable[..., bool]:
    """A test such as `os.path.exists`, which also notes the path while a policy loads."""

    @wraps(test)
    def traced(*arguments: Any, **options: Any) -> bool:
        if _traces and arguments and (trace := _traces.get(threading.get_ident())):
            caller = sys._getframe(1).f_code.co_filename
            if not caller.startswith(_OUR_CODE):
                _add(trace.looked_for, arguments[0])
        return test(*arguments, **options)

    return traced


def _start_listening() -> None:
    sys.addaudithook(_hear)
    for name in ("exists", "isfile", "isdir"):
        setattr(os.path, name, _traced(getattr(os.path, name)))
    for name in ("exists", "is_file", "is_dir"):
        setattr(Path, name, _traced(getattr(Path, name)))


_start_listening()
