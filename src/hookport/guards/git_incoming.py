"""The files that a git command would bring in from another commit, or from a patch."""

from __future__ import annotations

import os
import re

from hookport import ShellCommand, TouchedPath
from hookport.guards.git_changes import Effect, expanded, operands_of, subcommand_of, values_of
from hookport.guards.repository import Repository, UnknownError

# For each subcommand, what `git diff` compares to show what a revision brings.
_COMPARED = {
    **dict.fromkeys(["checkout", "reset", "restore", "switch"], "HEAD..{}"),
    **dict.fromkeys(["merge", "pull", "rebase"], "HEAD...{}"),
    **dict.fromkeys(["cherry-pick", "revert"], "{}^!"),
}
_TAKE_A_BRANCH = ("checkout", "merge", "rebase", "switch")
_FIND_COMMITS = frozenset(["describe", "log", "merge-base", "rev-list", "rev-parse", "tag"])
_MOST_BRANCHES = 50  # Each one costs a question to git.
_UNDER_WAY = ("--abort", "--continue", "--quit", "--skip")  # Its start was asked about.
_PATCH_HEADER = r"(?m)^(?:diff --git|---|\+\+\+|rename from|rename to|copy to) (.*)"


def changed_files(effect: Effect) -> list[TouchedPath]:
    """Every file that the command would change, judging by the commits that are here now."""
    command, git = effect.command, effect.repository
    unknown = [TouchedPath(" ".join(command)[:200], "write", unknown=True)]
    if effect.unknown:
        return unknown
    paths = list(effect.changed)
    try:
        if subcommand_of(command) in ("am", "apply") or command.name == "patch":
            paths += _patched(effect)
        elif git and subcommand_of(command) in _COMPARED:
            paths += [os.path.join(git.top, name) for name in _incoming(effect, git)]
    except UnknownError:
        return unknown
    return [TouchedPath(path, "write", recursive=os.path.isdir(path)) for path in paths]


def _incoming(effect: Effect, git: Repository) -> set[str]:
    command = effect.command
    subcommand = subcommand_of(command)
    if command.has(*_UNDER_WAY):
        return set()
    if subcommand == "reset" and not command.has("--hard", "--keep", "--merge"):
        return set()
    words, paths = operands_of(command), []
    if subcommand == "restore":
        words, paths = values_of(command, "-s", "--source"), words
    elif subcommand == "checkout":
        has_revision = "--" not in command or command[command.index("--") - 1] in words
        words, paths = words[:has_revision], words[has_revision:]
    revisions = expanded(command, words)
    if revisions is None and subcommand != "pull":
        revisions = _every_branch(effect, git)
    if subcommand == "pull":  # Asking the remote would be too slow for a hook.
        remote, *branches = revisions or [""]
        revisions = [name if remote == "." else f"{remote}/{name}" for name in branches]
    revisions = revisions or (["@{upstream}"] if _COMPARED[subcommand] == "HEAD...{}" else [])
    # With `--onto` a rebase can leave out commits, so what differs at all may change.
    compared = "HEAD..{}" if command.has("--onto") else _COMPARED[subcommand]
    names: set[str] = set()
    for revision in ("@{-1}" if each == "-" else each for each in revisions):
        if subcommand in ("checkout", "switch") and not git.commit(revision):
            revision = f"origin/{revision}"  # A name that no local branch has means this one.
        if paths and not git.commit(revision) and (subcommand == "restore" or "--" in command):
            names |= git.matching(expanded(command, paths) or ())  # It may be fetched first.
        span = revision if ".." in revision else compared.format(revision)
        names |= git.differing(span, paths=expanded(command, paths) or ())
    return names


def _every_branch(effect: Effect, git: Repository) -> list[str]:
    """What an unknown word stands for in a command that usually takes a branch."""
    command = effect.command
    words = " ".join(word for each in (*effect.earlier, command) for word in each).split()
    if subcommand_of(command) == "checkout" and not _FIND_COMMITS.isdisjoint(words):
        raise UnknownError  # The line may go back to a commit from before the hooks.
    has_more = "--" in command or command.has("--detach", "--onto")
    if subcommand_of(command) not in _TAKE_A_BRANCH or has_more:
        raise UnknownError
    commits = {commit for ref, commit in git.refs().items() if not ref.startswith("refs/tags/")}
    if len(commits) > _MOST_BRANCHES:
        raise UnknownError
    return sorted(commits)


def _patched(effect: Effect) -> list[str]:
    """The files that the headers of the patches name, by each ending of those names.

    How many folders git takes off a name depends on its options and on the kind of patch.
    """
    command, top = effect.command, effect.repository and effect.repository.top
    only_looks = command.has("--check", "--numstat", "--stat") and not command.has("--apply")
    if only_looks or command.has("--cached", *_UNDER_WAY):
        return []
    words = values_of(command, "-i", "--input") if command.name == "patch" else operands_of(command)
    files = expanded(command, [word for word in words if word != "-"])
    if files is None or not command.cwd or command.has("--directory"):
        raise UnknownError
    if not files and not command.redirects and (limited := _paths_of_piped_diff(command)):
        return limited
    files += [each.target for each in command.redirects if each.reads]
    texts = [each.text for each in command.redirects if each.text]
    patches = [os.path.join(command.cwd, file) for file in files]
    is_first = all(each.name == "cd" or each.runs("git", "apply") for each in effect.earlier)
    if is_first and patches and not any(map(os.path.lexists, patches)):
        return []
    texts += map(_read_patch, patches)
    headers = [header for text in texts for header in re.findall(_PATCH_HEADER, text)]
    if not headers or any('"' in header for header in headers):
        raise UnknownError
    names = {name for header in headers for name in (header.split("\t")[0], *header.split())}
    parts = [name.rstrip("\r").split("/") for name in names]
    endings = {"/".join(each[start:]) for each in parts for start in range(len(each))}
    paths = [os.path.join(start, each) for start in {top, command.cwd} if start for each in endings]
    return [path for path in sorted(paths) if not os.path.isdir(path)]


def _paths_of_piped_diff(command: ShellCommand) -> list[str]:
    """The paths to which the patch is limited, as in `git show HEAD -- src | git apply -R`."""
    source = command.piped_from
    if not source or source.shares_its_pipe or not command.cwd or source.cwd != command.cwd:
        return []
    is_a_diff = source.runs("git", "diff") or source.runs("git", "show")
    if not is_a_diff or "--" not in source or source.flags or command.has("-p"):
        return []
    paths = expanded(source, source[source.index("--") + 1 :]) or []
    if set("".join(paths)) & set(":*?["):
        return []
    return [os.path.normpath(os.path.join(command.cwd, path)) for path in paths]


def _read_patch(path: str) -> str:
    if not os.path.isfile(path):  # The line may be about to make it.
        raise UnknownError
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
