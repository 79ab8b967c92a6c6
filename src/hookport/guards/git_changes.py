"""Ask git which files a command such as `git reset --hard` would change."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable

from hookport import ShellCommand, TouchedPath

Question = tuple[str, ...]  # The arguments of a git command that prints names of files.

_SECONDS = 10
_DIFF = ("diff", "--name-only", "--no-renames", "--no-relative", "-z")
_UNTRACKED = ("ls-files", "--others", "--full-name", "-z")


def changed_by(command: ShellCommand) -> list[TouchedPath]:
    """The files that differ between what is there now and what the command would put there."""
    questions = _questions(command)
    if not questions:
        return []
    unknown = [TouchedPath(" ".join(command)[:200], "write", unknown=True)]
    if not command.cwd or not all(map(_are_plain, questions)):
        return unknown
    try:
        top = _git(command.cwd, "rev-parse", "--show-toplevel").removesuffix("\n")
        names = "".join(_git(command.cwd, *question) for question in questions) if top else ""
    except subprocess.TimeoutExpired:
        return unknown
    return [TouchedPath(os.path.join(top, name), "write") for name in names.split("\0") if name]


def _questions(command: ShellCommand) -> list[Question]:
    """The git commands that list those files, and change nothing."""
    subcommand, *operands = command.operands
    if subcommand == "stash":
        return _questions_for_stash(command, operands)
    # What starts with a dash is no revision, and must not reach git as an option.
    given = ["@{-1}" if each == "-" else each for each in operands]
    revisions = [each for each in given if not each.startswith("-")]
    if subcommand in ("cherry-pick", "revert"):
        return [(*_DIFF, each if ".." in each else f"{each}^!", "--") for each in revisions]
    if subcommand in ("checkout", "reset", "switch"):
        return _questions_for_checkout(command, revisions)
    if command.has("--abort", "--continue", "--quit", "--skip"):
        return []
    if command.has("--onto"):  # It can leave out commits, so what differs at all may change.
        return [(*_DIFF, "HEAD", each, "--") for each in revisions]
    if subcommand == "pull":
        revisions = _as_last_fetched(revisions)
    return [(*_DIFF, f"HEAD...{each}", "--") for each in revisions or ["@{upstream}"]]


def _as_last_fetched(operands: list[str]) -> list[str]:
    """The branches of `git pull remote branch`. Asking the remote would be too slow for a hook."""
    if not operands:
        return []
    remote, *branches = operands
    return [branch if remote == "." else f"{remote}/{branch}" for branch in branches]


def _questions_for_checkout(command: ShellCommand, revisions: list[str]) -> list[Question]:
    target = revisions[0] if revisions else "HEAD"
    if command.has("--hard", "--keep", "--merge", "-f", "--force", "--discard-changes"):
        return [(*_DIFF, target, "--")]
    if command.runs("git", "reset") or "--" in command[:-1] or len(revisions) != 1:
        return []  # It changes no file, or only those that it names.
    # A name that no local branch has stands for the remote one.
    is_local = _git(command.cwd or "/", "rev-parse", "--verify", "--quiet", target)
    return [(*_DIFF, "HEAD", target if is_local else f"origin/{target}", "--")]


def _questions_for_stash(command: ShellCommand, operands: list[str]) -> list[Question]:
    action = operands[0] if operands else "push"
    if action in ("pop", "apply"):
        entry = operands[1] if operands[1:] else "0"
        entry = f"stash@{{{entry}}}" if entry.isdigit() else entry
        if entry.startswith("-"):
            return []
        # The third parent of an entry holds its untracked files.
        untracked = ("ls-tree", "-r", "--name-only", "--full-tree", "-z", f"{entry}^3")
        return [(*_DIFF, f"{entry}^", entry, "--"), untracked]
    if action in ("list", "show", "drop", "clear", "create", "store"):
        return []
    named = operands[1:] if action == "push" else []
    is_exact = _are_plain(named) and not any(each[:1] == "~" or "{" in each for each in named)
    paths = ("--", *named) if named and is_exact else ("--", ":/")
    questions: list[Question] = [(*_DIFF, "HEAD", *paths)]
    if command.has("-a", "--all"):
        questions.append((*_UNTRACKED, *paths))
    elif command.has("-u", "--include-untracked"):
        questions.append((*_UNTRACKED, "--exclude-standard", *paths))
    return questions


def _are_plain(words: Iterable[str]) -> bool:
    """Whether git gets the words as they are written."""
    return not any("$" in word or "`" in word for word in words)


def _git(folder: str, *arguments: str) -> str:
    """What git prints. Where it fails, as for a branch that is not there, so will the command."""
    argv = ["git", "--no-optional-locks", "-C", folder, *arguments]
    try:
        run = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
    except FileNotFoundError:
        return ""
    return os.fsdecode(run.stdout)
