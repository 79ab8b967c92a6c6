"""A guard for the hooks themselves."""

from __future__ import annotations

import json
import os
import sys

import hookport
from hookport import Decision, PathPatterns, Policy, PreToolUse, ask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport import ShellCommand, TouchedPath

_REWIRING = ("install", "uninstall", "port", "import")
_INSTALLERS = ("conda", "pdm", "pip", "poetry", "uv")
_REQUIREMENTS = tuple(f"hookport{sign}" for sign in "=<>~@[")
# These change files that their arguments do not name.
_GIT_CHANGES = "checkout cherry-pick merge pull rebase reset revert stash switch"
_UNSEEN = "protect_hooks cannot see which files git will change here. They may include the hooks."


def protect_hooks(*patterns: str | os.PathLike[str]) -> Policy:
    """Ask before the agent changes the policy, the files that wire it in, or hookport itself.

    The policy is the file that calls this, the modules beside it that have been imported, and the
    scripts that it wraps. A git command such as `checkout`, `stash` or `pull` is asked about only
    if it would change one of them, judging by the repository as it is before the line runs.

    It cannot see what a script file changes. Nor can it see commits that are not fetched yet, as
    `git pull` may bring, or what an interactive rebase leaves out; there it tells the user so.

    Args:
        patterns: More files to protect, such as those that a wrapped script reads.
    """
    callers = _calling_files()
    PathPatterns(*patterns)  # An invalid pattern is raised now, on the line that has it.
    policy = Policy()

    @policy.on(PreToolUse)
    def protect_hooks(event: PreToolUse) -> Decision | None:
        commands = event.shell_commands()
        if any(_rewires(command) for command in commands):
            return ask("this changes how the hooks that guard this session are installed")
        changed = [touched for touched in event.paths() if touched.access != "read"]
        changed += [touched for command in commands for touched in _changed_by_git(command)]
        if changed:
            files = [*_code_of(list(callers)), *_scripts_of(callers, event)]
            hooks = PathPatterns(*hookport.wiring_patterns(), *map(_exactly, files), *patterns)
            if doubtful := hooks.maybe_matching(changed, event.project):
                return ask(f"this may change the hooks that guard this session: {doubtful[0].path}")
        return Decision(user_message=_UNSEEN) if _changes_unseen(commands) else None

    return policy


def _changes_unseen(commands: list[ShellCommand]) -> bool:
    """Whether git is to check out commits that nothing can show yet."""
    has_fetched = False
    for command in commands:
        if command.runs("git", "pull") or command.runs("gh", "pr", "checkout"):
            return True
        if command.runs("git", "rebase") and command.has("-i", "--interactive"):
            return True
        if has_fetched and _changes_unnamed_files(command):
            return True
        has_fetched = has_fetched or command.runs("git", "fetch")
    return False


def _changes_unnamed_files(command: ShellCommand) -> bool:
    return command.name == "git" and any(command.runs("git", each) for each in _GIT_CHANGES.split())


def _changed_by_git(command: ShellCommand) -> list[TouchedPath]:
    if not _changes_unnamed_files(command):
        return []
    from hookport.guards.git_changes import changed_by

    return changed_by(command)


def _rewires(command: ShellCommand) -> bool:
    """Whether it is `hookport uninstall` or the like, or installs or removes the package."""
    if command.has("-h", "--help", "--dry-run"):
        return False
    program, operands = command.name, command.operands
    if command.runs("python") and operands:  # As in `python .venv/bin/hookport`.
        program, *operands = operands
    if os.path.basename(program) in ("hookport", "hookport.__main__"):
        may_rewire = any(command.may_start_with(each, *_REWIRING) for each in operands[:1])
        return may_rewire or any(operand in _REWIRING for operand in operands)
    if command.name.startswith(_INSTALLERS) and any(map(_is_the_package, command.operands)):
        return any(operand in ("install", "uninstall", "remove") for operand in command.operands)
    return False


def _is_the_package(requirement: str) -> bool:
    """Whether it is `hookport`, alone or as in `hookport==1.0` and `hookport[sdk]`."""
    return requirement.lower() == "hookport" or requirement.lower().startswith(_REQUIREMENTS)


def _calling_files() -> dict[str, dict[str, object]]:
    """The file that called the guard and those that were importing it, each with its globals."""
    frame = sys._getframe(2)
    files = {frame.f_code.co_filename: frame.f_globals}
    while frame.f_back and not frame.f_back.f_globals.get("__name__", "").startswith("hookport."):
        frame = frame.f_back
        if frame.f_code.co_name == "<module>":
            files[frame.f_code.co_filename] = frame.f_globals
    return {os.path.abspath(file): files[file] for file in files if not file.startswith("<")}


def _scripts_of(callers: dict[str, dict[str, object]], event: PreToolUse) -> list[str]:
    """The files that are named in the commands that those files' policies wrap."""
    values = [value for names in callers.values() for value in [*names.values()]]
    rules = [rule for value in values if isinstance(value, Policy) for rule in value.rules()]
    words: list[str] = []
    for rule in rules:
        if hasattr(rule, "command") and hasattr(rule, "variables"):
            named = _words_of(rule.command) if isinstance(rule.command, str) else rule.command
            for name, value in rule.variables(event).items():
                named = [w.replace(f"${{{name}}}", value).replace(f"${name}", value) for w in named]
            words += named
    paths = [os.path.join(event.project, os.path.expanduser(os.path.expandvars(w))) for w in words]
    return [path for path in paths if os.path.isfile(path)]


def _words_of(line: str) -> list[str]:
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": line}}
    event = hookport.from_command_input(json.dumps(call))
    assert isinstance(event, PreToolUse)
    try:
        return [word for command in event.shell_commands() for word in command]
    except hookport.HookportError:  # It may be a line for PowerShell.
        return line.split()


def _code_of(callers: list[str]) -> list[str]:
    """The policy's files, and hookport's own folder."""
    folders = tuple(os.path.join(os.path.dirname(file), "") for file in callers[:1])
    loaded = [getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()]]
    beside = [file for file in loaded if isinstance(file, str) and file.startswith(folders)]
    package = os.path.dirname(hookport.__file__)
    own = [file for file in beside if "-packages" not in file and not file.startswith(package)]
    return [*callers, *own, package]


def _exactly(path: str) -> str:
    """A pattern for just this absolute path."""
    return "/" + "".join(
        f"\\{each}" if each in "*?[\\" else each for each in os.path.normpath(path)
    )
