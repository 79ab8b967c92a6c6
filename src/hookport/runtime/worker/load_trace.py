"""The files that a policy reads or looks for as it loads, which `sys.modules` does not show."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_traces: dict[int, set[str]] = {}  # by thread
_INSTALLED = ("-packages/", "/lib/python", "/__pycache__/")


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not _traces or (paths := _traces.get(threading.get_ident())) is None:
        return
    if event == "open" and isinstance(arguments[0], str) and not arguments[2] & os.O_ACCMODE:
        paths.add(os.path.abspath(arguments[0]))
    elif event == "exec":  # a module loaded by its path may come from bytecode
        paths.add(getattr(arguments[0], "co_filename", ""))
    elif event == "import":
        paths.add(arguments[0].replace(".", "/") + ".py")


sys.addaudithook(_hear)


@contextmanager
def tracing(folder: str, found: set[str]) -> Iterator[None]:
    """Adds to `found` the paths under `folder`, whether or not they exist."""
    paths = _traces[threading.get_ident()] = set()
    try:
        yield
    finally:
        del _traces[threading.get_ident()]
        for path in paths:
            imported = path.removesuffix(".py").replace("/", ".") in sys.modules
            whole = os.path.join(folder, path)
            is_beside = whole.startswith(os.path.join(folder, "")) and "<" not in path
            if is_beside and not imported and not any(part in whole for part in _INSTALLED):
                found.add(whole)
