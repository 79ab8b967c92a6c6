"""A guard against overwriting a remote's history."""

from __future__ import annotations

from hookport import Decision, Policy, PreToolUse, ask, deny
from hookport.guards.unreadable import ask_if_unreadable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport import ShellCommand

_PUSHING = ("push", "send-pack", "subtree push")
_LEASE = "--force-with-lease"
# These run a line that they are given as text, but not in a shell that hookport follows.
_RUN_ELSEWHERE = ("docker", "kubectl", "podman", "screen", "ssh", "tmux")


def no_force_push(allow_lease: bool = False) -> Policy:
    """Deny `git push` with `--force`, `--force-with-lease`, `--mirror` or a `+refspec`.

    It asks where a variable or a pipe leaves that unknown. It cannot see into script files, other
    programs, or the aliases and settings in git's configuration files.

    Args:
        allow_lease: Let `--force-with-lease` pass, which overwrites only what has been fetched.
    """
    flags = ["-f", "--force", "--mirror", *([] if allow_lease else [_LEASE])]
    instead = f"Push with {_LEASE} instead" if allow_lease else "Push without force"
    policy = Policy()

    @policy.on(PreToolUse, matcher="Bash|Monitor")
    def no_force_push(event: PreToolUse) -> Decision | None:
        commands = event.shell_commands()
        if any(_forces(command, flags) for command in commands):
            return deny(f"force-pushing is not allowed here. {instead}, or ask the user.")
        for command in (each for each in commands if not each.unknown):
            shown = " ".join(command)[:200]
            if _may_force(command):
                return ask(
                    f"`{shown}` may force-push, since a part of it is not known. "
                    "Write its flags and its branch out, or push `HEAD`."
                )
            if _hands_on_a_forced_push(command, allow_lease):
                return ask(f"`{shown}` seems to force-push. {instead}.")
        return ask_if_unreadable(commands)

    return policy


def _pushes(command: ShellCommand) -> bool:
    return any(command.runs("git", *subcommand.split()) for subcommand in _PUSHING)


def _forces(command: ShellCommand, flags: list[str]) -> bool:
    if not _pushes(command):
        return False
    if command.has(*flags):
        return True
    # A setting can force too, as in `git -c remote.origin.push=+main push`.
    if any(".push=+" in word or ".mirror" in word for word in command if "remote." in word):
        return True
    return any(operand.startswith("+") for operand in command.operands)


def _may_force(command: ShellCommand) -> bool:
    if _pushes(command):
        operands = set(command.operands)
        has_unknown_flag = any(sign in flag for flag in command.flags for sign in "$`")
        return has_unknown_flag or any(command.may_start_with(each, "-", "+") for each in operands)
    subcommands = command.operands[:1] if command.name == "git" else []
    return any(command.may_start_with(each, "push") for each in subcommands)


def _hands_on_a_forced_push(command: ShellCommand, allow_lease: bool) -> bool:
    """A program that hookport does not know may run its arguments, as `docker exec` does."""
    words = " ".join(command).split() if command.name in _RUN_ELSEWHERE else command
    if command.name in ("echo", "git", "printf") or "git" not in words or "push" not in words:
        return False
    harmless = ("--force-if-includes", *([_LEASE] if allow_lease else []))
    after_push = [word for word in words[words.index("push") :] if not word.startswith(harmless)]
    return any(word.startswith(("-f", "--force", "--mirror", "+")) for word in after_push)
