"""What is a library: code that was installed, as opposed to code that the user edits."""

from __future__ import annotations

import os
import site
from functools import cache


def is_library(path: str) -> bool:
    """Whether a file or folder is part of Python, of an installed package, or of hookport.

    Args:
        path: The file or folder, which need not exist.
    """
    # Some installers link each file to a cache, so the path as it is written counts too.
    spellings = (os.path.abspath(path), os.path.realpath(path))
    return any(os.path.join(each, "").startswith(_library_folders()) for each in spellings)


@cache
def _library_folders() -> tuple[str, ...]:
    import sysconfig  # `from hookport import *` must not pay for this.

    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages(), os.path.dirname(__file__)]
    return tuple({os.path.join(each, "") for each in (*folders, *map(os.path.realpath, folders))})
