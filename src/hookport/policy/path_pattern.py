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
    # pathspec takes longer to import than the rest of a command hook, so it is left for patterns
    # that need it: not those for a bare name, nor those whose literal text is not in the path.
    if re.fullmatch(r"[\w*?.-]+", name := pattern.removeprefix("**/")):
        return any(fnmatchcase(part, name) for part in parts)
    path = "/".join(parts)
    if re.fullmatch(r"[\w*/.-]+", pattern) and any(
        word not in path for word in re.split(r"[*/]", pattern)
    ):
        return False
    try:
        spec = pathspec.GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):
        return True  # what cannot be analysed fires
    # `src/*` takes in `src/deep/a.ts`, through the folder `src/deep`.
    folders = ("/".join(parts[:depth]) + "/" for depth in range(1, min(len(parts), 256)))
    return spec.match_file(path) or any(map(spec.match_file, folders))
