"""A guard against throwing away work of which git has no other copy."""

from __future__ import annotations

import os

from hookport import Decision, Policy, PreToolUse, ask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport import ShellCommand, TouchedPath

# The git commands that can lose work, each with the flags of which it needs one to do so.
_RISKY = {
    "branch": "-D -f --force",
    "checkout": "",
    "clean": "",
    "push": "-d --delete",
    "reset": "--hard --merge",
    "restore": "",
    "rm": "-f --force",
    "stash clear": "",
    "stash drop": "",
    "switch": "-f --force --discard-changes",
    "worktree remove": "-f --force",
}
# Without one of these, what is left of a `.git` folder is no repository.
_VITAL = ("/.git", "/.git/objects", "/.git/refs")


def no_lost_work() -> Policy:
    """Ask before a git command throws away work, and name that work.

    That is `reset --hard`, `checkout`, `restore` or a forced `switch` over uncommitted changes,
    `clean`, dropping a stash, deleting a branch with unmerged commits here or on a remote,
    `worktree remove --force`, and deleting `.git`. Git is asked what would be lost, and where
    nothing would, the guard says nothing. It cannot see into script files or git's aliases.
    """
    policy = Policy()

    @policy.on(PreToolUse, matcher="Bash|Monitor")
    def no_lost_work(event: PreToolUse) -> Decision | None:
        commands = event.shell_commands()
        risky = [command for command in commands if _is_risky(command)]
        if risky and (reason := _loss_by_git(event.args.command, commands, risky)):
            return ask(reason)
        for folder in filter(None, map(_deleted_git_folder, event.paths())):
            if reason := _loss_with(folder):
                return ask(reason)
        return None

    return policy


def _is_risky(command: ShellCommand) -> bool:
    if not command.name.startswith("git"):
        return False
    if command.runs("git", "push") and any(":" in word[:2] for word in command.operands):
        return True  # `git push origin :old` deletes that branch.
    if command.runs("git", "checkout") and command.has("-b"):
        return command.has("-f", "--force")
    return any(
        command.runs("git", *subcommand.split()) and (not flags or command.has(*flags.split()))
        for subcommand, flags in _RISKY.items()
    )


def _loss_by_git(line: str, commands: list[ShellCommand], risky: list[ShellCommand]) -> str:
    from hookport.guards.git_changes import effects_of

    for effect in effects_of(line, commands, risky):
        shown = " ".join(effect.command)[:200]
        if effect.lost:
            return f"`{shown}` would lose {effect.lost}. {effect.instead}."
        if effect.unknown:
            return f"git cannot be asked whether `{shown}` would lose work: {effect.unknown}."
    return ""


def _deleted_git_folder(touched: TouchedPath) -> str | None:
    """The `.git` folder that is deleted by its name, if any."""
    if touched.access != "delete" or touched.unknown or touched.moved:
        return None
    path = os.path.join(touched.path, ".git") if ".git" in touched.names else touched.path
    if path.endswith(_VITAL) and os.path.isdir(path) and not os.path.islink(path):
        return path.rpartition("/.git")[0] + "/.git"
    return None


def _loss_with(git_folder: str) -> str:
    from hookport.guards.git_changes import listed
    from hookport.guards.repository import Repository

    subjects = Repository(git_folder).subjects("--all", "--not", "--remotes")
    if not subjects:
        return ""
    commits = listed(f'"{subject}"' for subject in subjects)
    return (
        f"deleting {git_folder} would lose commits that are on no remote: {commits}. "
        "Push them first, or move the folder away instead."
    )
