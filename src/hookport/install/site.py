"""Where something is installed, and how paths are recorded there."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from hookport import hosts
from hookport.errors import HookportError
from hookport.install.line import quote
from hookport.policy.loading import split_reference
from hookport.session.project import checkout_of, main_checkout

Target = tuple[Path, str]  # a policy's file, and the name of its variable


@dataclass(frozen=True)
class Site:
    """One scope of one host, in one project.

    `python` is the interpreter that runs hookport. At project scope it is relative to the
    project, and None leaves it to the launcher to find one.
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
    def checkout(self) -> Path:
        """The git checkout that the project is in. Outside git it is the project itself."""
        return Path(checkout_of(self.project) or self.project)

    @property
    def subfolder(self) -> str:
        """The project's path within its checkout. It is empty for a project at the root."""
        return "/".join(self.project.relative_to(self.checkout).parts)

    @property
    def main_checkout(self) -> Path:
        """The project in the repository's main checkout, if this one is in a worktree."""
        return Path(main_checkout(self.checkout), self.subfolder)

    def record(self, path: str) -> str:
        """An absolute path, as it is written into this site's files.

        One in the project is relative, so that a project that is moved or copied runs its own.
        """
        # The last part stays as it is, because a virtual environment's `python` is a link.
        file = Path(path).parent.resolve() / Path(path).name
        if self.scope != "user" and file.is_relative_to(self.project):
            relative = str(file.relative_to(self.project))
            return f"./{relative}" if relative.startswith(("-", "@", "|")) else relative
        if self.is_shared:
            raise HookportError(f"{path} is outside the project, so teammates would not have it")
        return path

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

    @property
    def renewal(self) -> str:
        """The command that writes this site's files again, and installs nothing new."""
        return "hookport install --scope user" if self.scope == "user" else "hookport install"


def join_reference(path: object, variable: str) -> str:
    """A POLICY argument, from its file and its variable."""
    return str(path) if variable == "policy" else f"{path}:{variable}"


def folders_up_to_root(start: Path) -> list[Path]:
    """`start` and the folders above it in its checkout, nearest first."""
    root = checkout_of(start) or start
    return [folder for folder in (start, *start.parents) if folder.is_relative_to(root)]


def shell_word(folder: Path) -> str:
    """A folder of the user's in a line of shell, with `~` where it can be, so dotfiles travel."""
    if Path.home() in folder.parents:
        return f"~/{quote(str(folder.relative_to(Path.home())))}"
    return quote(str(folder))
