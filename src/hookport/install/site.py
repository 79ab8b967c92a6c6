"""Where something is installed, and how paths are recorded there."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from hookport import hosts
from hookport.errors import HookportError
from hookport.policy.loading import split_reference
from hookport.session.checkouts import git_root, main_checkout

Target = tuple[Path, str]  # a policy's file, and the name of its variable


@dataclass(frozen=True)
class Site:
    """One scope of one host, in one project.

    `python` is the interpreter that runs hookport. At project scope it is relative to the
    project, and None means the project's `.venv/bin/hookport`, or else `hookport` on PATH.
    """

    host: str
    scope: str
    project: Path
    python: str | None = field(default=None, compare=False)

    @property
    def is_shared(self) -> bool:
        """Whether its files are committed, and so must hold no path of this machine."""
        return self.scope == "project"

    @property
    def main_checkout(self) -> Path:
        """The project in the repository's main checkout, if this one is in a worktree."""
        root = git_root(str(self.project))
        if root is None:
            return self.project
        return Path(main_checkout(root)) / self.project.relative_to(root)

    @property
    def subfolder(self) -> str:
        """The project's path within its checkout. It is empty for a project at the root."""
        root = folders_up_to_root(self.project)[-1]
        return "/".join(self.project.relative_to(root).parts)

    def record(self, path: str) -> str:
        """An absolute path, as it is written into this site's files."""
        if not self.is_shared:
            return path
        # The last part stays as it is, because a virtual environment's `python` is a link.
        file = Path(path).parent.resolve() / Path(path).name
        if not file.is_relative_to(self.project):
            raise HookportError(f"{path} is outside the project, so teammates would not have it")
        return str(file.relative_to(self.project))

    def record_policy(self, reference: str) -> str:
        """A POLICY argument, as it is written into this site's files."""
        path, variable = split_reference(reference)
        return join_reference(self.record(path), variable)

    def locate(self, recorded: str) -> Path:
        """The file that a recorded path stands for. A worktree falls back on the main checkout."""
        own = self.project / recorded
        in_main = self.main_checkout / recorded
        return in_main if os.path.exists(in_main) and not os.path.exists(own) else own

    def policy_at(self, recorded: str) -> Target:
        """The file and the variable that a recorded policy stands for."""
        path, colon, variable = recorded.rpartition(":")
        if not (colon and variable.isidentifier()):
            path, variable = recorded, "policy"
        return self.locate(path).resolve(), variable

    def command(self, *words: str) -> str:
        """A hookport command for this site, to be shown as advice."""
        flags = [] if self.host == hosts.DEFAULT else ["--host", self.host]
        if self.scope != "local":
            flags += ["--scope", self.scope]
        return " ".join(["hookport", *words, *flags])


def join_reference(path: object, variable: str) -> str:
    """A POLICY argument, from its file and its variable."""
    return str(path) if variable == "policy" else f"{path}:{variable}"


def folders_up_to_root(start: Path) -> list[Path]:
    """`start` and the folders above it in its checkout, nearest first.

    A home folder that is a repository, as it is for dotfiles, is not the checkout of what lies
    below it.
    """
    root = git_root(start)
    folders = [folder for folder in (start, *start.parents) if root and folder.is_relative_to(root)]
    return [start] if not folders or Path.home().resolve() in folders else folders
