"""A guard against overwriting a remote's history."""

from __future__ import annotations

from hookport import Decision, Policy, PreToolUse, ask, deny

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport import ShellCommand

_PUSHING = ("push", "send-pack", "subtree push")
_FORCING_FLAGS = ("-f", "--force", "--force-with-lease", "--mirror")
# These run a line that they are given as text, but not in a shell that hookport follows.
_RUN_ELSEWHERE = ("docker", "kubectl", "podman", "screen", "ssh", "tmux")


def no_force_push() -> Policy:
    """Deny `git push` with `--force`, `--force-with-lease`, `--mirror` or a `+refspec`.

    It asks where a variable or a pipe leaves that unknown. It cannot see into script files, other
    programs, or the aliases and settings in git's configuration files.
    """
    policy = Policy()

    @policy.on(PreToolUse, matcher="Bash|Monitor")
    def no_force_push(event: PreToolUse) -> Decision | None:
        commands = event.shell_commands()
        if any(_forces(command) for command in commands):
            return deny("force-pushing is not allowed here. Push without force, or ask the user.")
        for command in commands:
            if _may_force(command):
                return ask(f"force-pushing cannot be ruled out for `{' '.join(command)[:200]}`")
        return None

    return policy


def _pushes(command: ShellCommand) -> bool:
    return any(command.runs("git", *subcommand.split()) for subcommand in _PUSHING)


def _forces(command: ShellCommand) -> bool:
    if not _pushes(command):
        return False
    if command.has(*_FORCING_FLAGS):
        return True
    # A setting can force too, as in `git -c remote.origin.push=+main push`.
    if any(".push=+" in word or ".mirror" in word for word in command if "remote." in word):
        return True
    return any(operand.startswith("+") for operand in command.operands)


def _may_force(command: ShellCommand) -> bool:
    if command.unknown:
        return True
    if _pushes(command):
        operands = set(command.operands)
        has_unknown_flag = any(sign in flag for flag in command.flags for sign in "$`")
        return has_unknown_flag or any(command.may_start_with(each, "-", "+") for each in operands)
    if command.name == "git":
        return any(command.may_start_with(each, "push") for each in command.operands[:1])
    # A program that hookport does not know may run its arguments, as `docker exec` does.
    words = " ".join(command).split() if command.name in _RUN_ELSEWHERE else command
    if command.name not in ("echo", "printf") and "git" in words and "push" in words:
        after_push = words[words.index("push") :]
        return any(word.startswith(("-f", "--force", "--mirror", "+")) for word in after_push)
    return False
