"""The files that git's arguments name."""

from __future__ import annotations

import os

from hookport.shell.commands.arguments import Argument, literal
from hookport.shell.paths.touched import IGNORED
from hookport.shell.programs.use import HERE, Use, each_used

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.shell.commands.command import Command

_LOG_WITHOUT_CONTENTS = (
    *("-n", "--all", "--diff-filter", "--follow", "--format", "--full-history", "--name-only"),
    *("--name-status", "--oneline", "--pretty", "--stat"),
)


def uses_of_git(command: Command) -> list[Use]:
    """The files that a git command is given."""
    subcommand, *operands = command.options.operands or [literal("")]
    match subcommand.text:
        case "add":
            if command.has("-f", "--force"):
                return each_used(operands or [HERE], "read", True)
            return [Use(each, "read", True, skips=[IGNORED]) for each in operands]
        case "config":
            is_read = command.has("-l", "--list", "--get", "--get-all", "--get-regexp")
            return each_used(command.options.values("-f"), "read" if is_read else "write")
        case "stash" if command.has("-a", "--all"):  # It takes ignored files away too.
            named = [each for each in operands if _is_file_for_git(each, command)]
            return [Use(each, "delete", True, ["*"]) for each in named or [HERE]]
        case "archive" | "commit" | "hash-object" | "stash" | "update-index":
            return each_used([each for each in operands if _is_file_for_git(each, command)], "read")
        case "rm" if not command.has("--cached"):
            return each_used(operands, "delete", True)
        case "mv":
            return each_used(operands[:-1], "delete", True) + each_used(operands[-1:], "write")
        case "clean" if not command.has("-n", "--dry-run"):
            skips = [] if command.has("-x", "-X") else [IGNORED]
            return [Use(each, "delete", True, ["*"], skips) for each in operands or [HERE]]
        case "worktree" if operands and operands[0].text == "remove":
            return each_used(operands[1:], "delete", True)
        case "restore" if command.has("--worktree", "-W") or not command.has("--staged", "-S"):
            return [Use(each, "write", True, skips=[IGNORED]) for each in operands]
        case "am" | "apply" if not command.has("--check", "--stat"):
            return [*each_used(operands, "read"), Use(HERE, "write", True)]
        case "checkout":
            files = [each for each in operands if _is_file_for_git(each, command)]
            if command.options.are_ended:  # What comes before the `--` is a revision.
                texts = [argument.text for argument in command.arguments]
                files = command.arguments[texts.index("--") + 1 :]
            return [Use(each, "write", True, skips=[IGNORED]) for each in files]
        case "grep":
            files = operands if command.has("-e", "-f") else operands[1:]
            return [Use(each, "read", True, skips=[IGNORED]) for each in files or [HERE]]
        case "log" if _shows_no_contents(command, operands):
            return []
        case "blame" | "cat-file" | "diff" | "log" | "show":
            # `HEAD:.env` is that file in a commit.
            files = [each for each in operands if _is_file_for_git(each, command)]
            paths = [each.text.partition(":")[2] for each in operands]
            if subcommand.text == "log":  # `-L 1,5:.env` shows those lines of that file.
                paths += [each.text.rpartition(":")[2] for each in command.options.values("-L")]
            files += [Argument(path, None) if "$" in path else literal(path) for path in paths]
            return each_used(files, "read")
    return []


def _shows_no_contents(log: Command, operands: list[Argument]) -> bool:
    if any(operand.may_start_with("-") for operand in operands):
        return False  # `$OPTIONS` may be `-p`.
    return all(flag in _LOG_WITHOUT_CONTENTS or flag[1:].isdigit() for flag in log.flags)


def _is_file_for_git(argument: Argument, command: Command) -> bool:
    """Whether it is a path and not a revision such as `origin/main`."""
    path = os.path.join(command.cwd or "/", argument.text)
    return argument.text.startswith(".") or os.path.lexists(path)
