"""Git checkouts, found by reading `.git`, since starting git would slow every hook."""

from __future__ import annotations

import os


def git_root(folder: str | os.PathLike[str]) -> str | None:
    """The nearest folder at or above this one that has a `.git`, even an empty one."""
    current = os.path.abspath(folder)
    while not os.path.exists(os.path.join(current, ".git")):
        parent = os.path.dirname(current)
        if parent == current:
            return None
        current = parent
    return current


def main_checkout(root: str | os.PathLike[str]) -> str:
    """The checkout that `git worktree add` made `root` from, or else `root` itself."""
    try:
        pointer = _read_line(os.path.join(root, ".git"))
        own = os.path.join(root, pointer.removeprefix("gitdir: "))
        shared = os.path.join(own, _read_line(os.path.join(own, "commondir")))
    except (OSError, ValueError):
        return os.fspath(root)  # an ordinary checkout, or a submodule
    checkout, name = os.path.split(os.path.realpath(shared))
    return checkout if name == ".git" else os.fspath(root)  # a bare repository has no checkout


def _read_line(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline(8192)).rstrip("\r\n")
