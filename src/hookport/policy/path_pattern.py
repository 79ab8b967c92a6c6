"""`Edit(pattern)` and its like against a path: gitignore's rules, ignoring case."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase

from hookport.lazy import LazyModule

TYPE_CHECKING = False
if TYPE_CHECKING:
    import pathspec
else:
    pathspec = LazyModule("pathspec")


def fires(pattern: str, path: str, cwd: str, project: str, home: str) -> bool:
    path = os.path.normpath(os.path.join(cwd, home + path[1:] if path[:2] == "~/" else path))
    anywhere = pattern.startswith("*")
    if pattern.startswith("//"):
        root, pattern = "/", pattern[1:]
    elif pattern.startswith("~/"):
        root, pattern = home, pattern[1:]
    else:
        root, pattern = os.path.abspath(project), pattern.removeprefix("./")
    prefix = os.path.normpath(root).rstrip("/").lower() + "/"
    path, pattern = path.lower(), pattern.lower()
    if not path.startswith(prefix):
        if not anywhere:
            return False
        prefix = "/"
    return _ignores(pattern, path.removeprefix(prefix).split("/"))


def _ignores(pattern: str, parts: list[str]) -> bool:
    # pathspec takes longer to import than the rest of a command hook, so the usual shapes go
    # without it: one name, in or under some plain folders.
    plain = re.fullmatch(r"(/?(?:[\w.-]+/)*)(\*\*/)?([\w*?.-]+)", pattern)
    if not plain:
        return by_pathspec(pattern, parts)
    folders = [folder for folder in plain[1].split("/") if folder]
    below = parts[len(folders) :] if parts[: len(folders)] == folders else []
    at_any_depth = plain[2] or not plain[1]
    return any(fnmatchcase(part, plain[3]) for part in below[: None if at_any_depth else 1])


def by_pathspec(pattern: str, parts: list[str]) -> bool:
    try:
        spec = pathspec.GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):
        return True  # what cannot be analysed fires
    # `src/*` takes in `src/deep/a.ts`, through the folder `src/deep`.
    folders = ("/".join(parts[:depth]) + "/" for depth in range(1, min(len(parts), 256)))
    return spec.match_file("/".join(parts)) or any(map(spec.match_file, folders))
