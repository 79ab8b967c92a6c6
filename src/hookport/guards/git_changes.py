"""Ask git which files a command such as `git reset --hard` would change."""

from __future__ import annotations

import os
import subprocess

from hookport import ShellCommand, TouchedPath

_SECONDS = 10
_DIFF = ("diff", "--name-only", "--no-renames", "--no-relative", "-z")
_UNTRACKED = ("ls-files", "--others", "--full-name", "-z")


def changed_by(command: ShellCommand) -> list[TouchedPath]:
    """The files that differ between what is there now and what the command would put there."""
    questions = _questions(command)
    if not questions:
        return []
    unknown = [TouchedPath(" ".join(command)[:200], "write", unknown=True)]
    if not command.cwd or any(sign in word for each in questions for word in each for sign in "$`"):
        return unknown
    try:
        top = _git(command.cwd, "rev-parse", "--show-toplevel").removesuffix("\n")
        names = "".join(_git(top, *question) for question in questions) if top else ""
    except subprocess.TimeoutExpired:
        return unknown
    return [TouchedPath(os.path.join(top, name), "write") for name in names.split("\0") if name]


def _questions(command: ShellCommand) -> list[tuple[str, ...]]:
    """The git commands that list those files, and change nothing."""
    subcommand, *operands = command.operands
    if subcommand == "stash":
        return _questions_for_stash(command, operands)
    # What starts with a dash is no revision, and must not reach git as an option.
    given = ["@{-1}" if each == "-" else each for each in operands]
    revisions = [each for each in given if not each.startswith("-")]
    if subcommand in ("cherry-pick", "revert"):
        return [(*_DIFF, each if ".." in each else f"{each}^!", "--") for each in revisions]
    if subcommand in ("merge", "rebase"):
        return [(*_DIFF, f"HEAD...{each}", "--") for each in revisions]
    target = revisions[0] if revisions else "HEAD"
    if command.has("--hard", "--keep", "--merge", "-f", "--force", "--discard-changes"):
        return [(*_DIFF, target, "--")]
    if subcommand == "reset" or "--" in command or len(revisions) != 1:
        return []  # It changes no file, or only those that it names.
    # A name that no local branch has stands for the remote one.
    is_local = _git(command.cwd or "/", "rev-parse", "--verify", "--quiet", target)
    return [(*_DIFF, "HEAD", target if is_local else f"origin/{target}", "--")]


def _questions_for_stash(command: ShellCommand, operands: list[str]) -> list[tuple[str, ...]]:
    action = operands[0] if operands else "push"
    if action in ("pop", "apply"):
        entry = operands[1] if operands[1:] else "0"
        entry = f"stash@{{{entry}}}" if entry.isdigit() else entry
        return [] if entry.startswith("-") else [(*_DIFF, f"{entry}^", entry, "--")]
    if action in ("list", "show", "drop", "clear", "create", "store"):
        return []
    questions: list[tuple[str, ...]] = [(*_DIFF, "HEAD", "--")]
    if command.has("-a", "--all"):
        return [*questions, _UNTRACKED]
    if command.has("-u", "--include-untracked"):
        return [*questions, (*_UNTRACKED, "--exclude-standard")]
    return questions


def _git(folder: str, *arguments: str) -> str:
    """What git prints. Where it fails, as for a branch that is not there, so will the command."""
    argv = ["git", "--no-optional-locks", "-C", folder, *arguments]
    try:
        run = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
    except FileNotFoundError:
        return ""
    return os.fsdecode(run.stdout)
