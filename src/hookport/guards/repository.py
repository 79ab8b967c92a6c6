"""Questions to git about a repository. None of them changes it, or contacts a remote."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable, Sequence

_SECONDS = 10
# A guard must not start the repository's file monitor, or take a lock that the agent needs.
_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false")
_MAIN_LINES = ("HEAD", "origin/HEAD", "origin/main", "origin/master", "main", "master")


class UnknownError(Exception):
    """Git cannot be asked. The message says why, and what to do."""


class Repository:
    """A repository as git sees it from `folder`. Files are named from its `top` folder.

    Where git fails, as outside a repository, the answer is empty: the agent's command fails too.
    """

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.top = self.ask("rev-parse", "--show-toplevel").removesuffix("\n")

    def ask(self, *arguments: str) -> str:
        """What git prints."""
        try:
            run = subprocess.run(
                [*_GIT, "-C", self.folder, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
                env=os.environ | {"LC_ALL": "C"},
            )
        except subprocess.TimeoutExpired:
            raise UnknownError(f"git did not answer in {_SECONDS} seconds. Try again") from None
        except FileNotFoundError:
            raise UnknownError("git is not on the hook's PATH. Tell the user") from None
        return os.fsdecode(run.stdout)

    def names(self, subcommand: str, *arguments: str) -> list[str]:
        """The names of files that a subcommand lists."""
        return self.ask(subcommand, "-z", *arguments).split("\0")[:-1]

    def status(self) -> dict[str, str]:
        """Each file with uncommitted changes, and its two letters in `git status --short`."""
        options = ("--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules")
        return {line[3:]: line[:2] for line in self.names("status", *options)}

    def matching(self, paths: Sequence[str]) -> set[str]:
        """The files that git takes these paths to name, but for ignored ones."""
        options = ("--cached", "--others", "--exclude-standard", "--full-name")
        return set(self.names("ls-files", *options, "--", *paths))

    def differing(self, *revisions: str, paths: Sequence[str] = (), kinds: str = "") -> set[str]:
        """The files that `git diff` shows. `kinds` is as for its `--diff-filter`."""
        options = ("--name-only", "--no-renames", "--no-relative", f"--diff-filter={kinds or 'u'}")
        return set(self.names("diff", *options, "--end-of-options", *revisions, "--", *paths))

    def commit(self, revision: str) -> str:
        """The commit that a revision names, or "" if it names none."""
        options = ("--verify", "--quiet", "--end-of-options")
        return self.ask("rev-parse", *options, f"{revision}^{{commit}}").strip()

    def refs(self) -> dict[str, str]:
        """The commit of each branch, remote branch and tag, by its full name."""
        shape = "--format=%(if)%(symref)%(then)%(else)%(refname) %(objectname)%(end)"
        lines = self.ask("for-each-ref", shape, "refs/heads", "refs/remotes", "refs/tags")
        return dict(line.split(" ") for line in lines.split("\n") if line)

    def current_branch(self) -> str:
        """The full name of the branch that is checked out, or ""."""
        return self.ask("symbolic-ref", "--quiet", "HEAD").strip()

    def subjects(self, *revisions: str) -> list[str]:
        """The subjects of the commits that `git log` shows."""
        log = self.ask("log", "--no-show-signature", "--format=%s", *revisions, "--")
        return log.split("\n")[:-1]

    def commits_only_on(self, ref: str, going: Iterable[str], keeping: Iterable[str]) -> list[str]:
        """The subjects of the commits whose changes are nowhere else, once the refs `going` are.

        Work that was squashed or rebased onto a main line is there, though its commits are not.
        `keeping` are more revisions whose commits stay.
        """
        going = {ref, *going}
        others = []
        for kind, prefix in (("--branches", "refs/heads/"), ("--remotes", "refs/remotes/")):
            names = [each.removeprefix(prefix) for each in going if each.startswith(prefix)]
            others += [*(f"--exclude={name}" for name in [*names, "*/HEAD"]), kind]
        subjects = self.subjects(ref, "--not", *others, "--tags", *keeping)
        for name in _MAIN_LINES if subjects else ():
            line = self.ask("rev-parse", "--verify", "-q", "--symbolic-full-name", name).strip()
            if line and line not in going and self._has_changes_of(line, ref):
                return []
        return subjects

    def _has_changes_of(self, line: str, ref: str) -> bool:
        changed = self.differing(f"{line}...{ref}")
        if changed and not changed & self.differing(line, ref):
            return True
        # `git cherry` puts a `-` before each commit that has an equal on the other side.
        signs = {each[0] for each in self.ask("cherry", line, ref).splitlines()}
        return signs == {"-"}
