"""A guard against deleting what is not the project's."""

from __future__ import annotations

import os

from hookport import Decision, Policy, PreToolUse, ask, deny
from hookport.guards.unreadable import ask_if_unreadable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport import TouchedPath


def no_delete_outside_project(*also_inside: str | os.PathLike[str]) -> Policy:
    """Deny deleting or moving away anything outside the project, or the project's own folder.

    It asks where the text leaves the path unknown. Scratch files pass: one that the call itself
    makes, one in `$TMPDIR`, and one that is moved out of `/tmp`. So do files in the repository's
    other worktrees. It cannot see what script files and programs that hookport does not know
    delete, and overwriting a file is not deleting it.

    Args:
        also_inside: More folders in which deleting is fine, such as `"/tmp"`.
    """
    policy = Policy()

    @policy.on(PreToolUse)
    def no_delete_outside_project(event: PreToolUse) -> Decision | None:
        paths = event.paths()
        written = {touched.path for touched in paths if touched.access == "write"}
        deleted = [each for each in paths if each.access == "delete"]
        deleted = [each for each in deleted if not _is_scratch(each, written)]
        if not deleted:
            return None
        project = os.path.realpath(event.project)
        for touched in deleted:
            if _takes_away(touched, project):
                return deny(
                    f"deleting {touched.path} would delete the project itself. "
                    "Delete only what is in it, by name."
                )
        more = [os.path.join(project, os.path.expanduser(each)) for each in also_inside]
        folders = [project, *more, *_temporary_folders(project)]
        outside = [touched for touched in deleted if not any(map(touched.is_inside, folders))]
        if known := _not_in_a_worktree([each for each in outside if not each.unknown], event):
            return deny(
                f"{known[0].path} is outside the project, so you may not delete or move it. "
                f"Leave it, copy it, or ask the user. You may delete in {', '.join(folders)}."
            )
        if unknown := [each for each in outside if each.unknown]:
            if (unreadable := ask_if_unreadable(event.shell_commands())) is not None:
                return unreadable
            return ask(
                f"the line does not tell where `{unknown[0].path}` is, so it may delete outside "
                "the project. Write the path out."
            )
        return None

    return policy


def _takes_away(touched: TouchedPath, project: str) -> bool:
    """Whether it is the project's folder or one above it, or a search from there may find one."""
    if touched.unknown or not f"{project}/".startswith(os.path.join(touched.path, "")):
        return False
    from fnmatch import fnmatch  # Few calls come this far.

    on_the_way = project.removeprefix(touched.path).split("/")
    found = (fnmatch(name, glob) for name in on_the_way if name for glob in touched.names)
    return not touched.names or any(found)


def _temporary_folders(project: str) -> list[str]:
    """`$TMPDIR`, unless the project or the home folder is in it, and so it is more than that."""
    named = os.environ.get("TMPDIR", "")
    if not os.path.isabs(named):
        return []
    inside = os.path.join(os.path.realpath(named), "")
    lasting = (project, os.path.realpath(os.path.expanduser("~")))
    return [] if any(f"{each}/".startswith(inside) for each in lasting) else [named]


def _not_in_a_worktree(paths: list[TouchedPath], event: PreToolUse) -> list[TouchedPath]:
    """The paths that are not among the files of any worktree of the project's repository."""
    if not paths:
        return []
    worktrees = _worktrees(event.project)
    # Git removes nothing but a worktree, and by itself refuses one that has changes.
    removed_by_git = {
        os.path.realpath(os.path.join(command.cwd, value))
        for command in event.shell_commands()
        if command.runs("git", "worktree", "remove") and command.cwd
        for operand in command.operands[2:]
        for value in command.values(operand) or ()
    }

    def is_in_one(touched: TouchedPath) -> bool:
        if touched.path in removed_by_git:
            return touched.path in worktrees[1:] or not os.path.lexists(touched.path)
        return ".git" not in touched.path.split("/") and any(map(touched.is_inside, worktrees))

    return [touched for touched in paths if not is_in_one(touched)]


def _worktrees(project: str) -> list[str]:
    """The folders of the repository's checkouts, the main one first."""
    # Only a call that is about to be refused pays for starting git.
    from hookport.guards.repository import Repository, UnknownError

    try:
        listed = Repository(project).ask("worktree", "list", "--porcelain")
    except UnknownError:
        return []
    records = [record.splitlines() for record in listed.split("\n\n")]
    folders = [
        lines[0].removeprefix("worktree ") for lines in records if lines and "bare" not in lines
    ]
    # A project in a home folder that is kept in git does not make all of that folder its own.
    return folders if os.path.realpath(project) in map(os.path.realpath, folders) else []


def _is_scratch(touched: TouchedPath, written: set[str]) -> bool:
    """Whether nothing that was there before the call is lost."""
    if touched.example:
        return "/tmp.XXXXXXXXXX" in touched.example.path  # `mktemp` has just made it.
    if touched.unknown or os.path.isdir(touched.path):
        return False
    is_new = touched.path in written and not os.path.lexists(touched.path)
    if is_new and (touched.moved or not touched.recursive):
        return True
    temporary = [os.path.realpath(each) for each in ("/tmp", os.environ.get("TMPDIR") or "/tmp")]
    return touched.moved and os.path.dirname(touched.path) in temporary
