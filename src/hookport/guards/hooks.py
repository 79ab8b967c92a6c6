"""A guard for the hooks themselves."""

from __future__ import annotations

import json
import os
import sys

import hookport
from hookport import Decision, Policy, PreToolUse, ask
from hookport.guards.unreadable import ask_if_unreadable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport import ShellCommand, TouchedPath

_REWIRING = ("install", "uninstall", "port", "import")
_INSTALLERS = ("conda", "pdm", "pip", "poetry", "uv")
_REQUIREMENTS = tuple(f"hookport{sign}" for sign in "=<>~@[")
# The git commands that change files which their arguments do not name. Git is asked which.
_GIT_CHANGES = (
    "am apply checkout cherry-pick clean merge pull rebase reset restore revert stash switch"
)
# To `event.paths()`, these change all that is in a folder.
_GIT_SWEEPS = "am apply checkout clean restore"
# With these, `patch` changes other files than its headers name, or none.
_PATCH_ELSEWHERE = ("-d", "-o", "-r", "--dry-run")
_MAY_CHANGE = "this may change the hooks that guard this session"
_ASK_THE_USER = "If the hooks must change, tell the user what and why."


def protect_hooks(*patterns: str | os.PathLike[str]) -> Policy:
    """Ask before the agent changes the policy, the files that wire it in, or hookport itself.

    The policy is the file that calls this, the modules beside it that have been imported, and the
    scripts that it wraps. A git command such as `checkout`, `stash` or `pull` is asked about only
    if it would change one of them, judging by the repository as it is before the line runs.

    It cannot see what a script file changes. Nor can it see commits that are not fetched yet, as
    `git pull` may bring, or what an interactive rebase leaves out.

    Args:
        patterns: More files to protect, such as those that a wrapped script reads.
    """
    callers = _calling_files()
    if patterns:
        hookport.PathPatterns(*patterns)  # An invalid one is raised now, on the line that has it.
    more = [os.fspath(pattern) for pattern in patterns]
    policy = Policy()

    @policy.on(PreToolUse)
    def protect_hooks(event: PreToolUse) -> Decision | None:
        commands = event.shell_commands()
        if any(_rewires(command) for command in commands):
            return ask(f"this changes how the session's hooks are installed. {_ASK_THE_USER}")
        if not (changed := _changed_paths(event, commands)):
            return None
        files = [*_code_of(list(callers)), *_scripts_of(callers, event)]
        protected = [*hookport.wiring_patterns(), *map(_exactly, files), *more]
        if (unreadable := ask_if_unreadable(commands)) is not None:
            return unreadable
        hooks = hookport.PathPatterns(*protected)
        for touched in hooks.maybe_matching(changed, event.project):
            if not touched.unknown:
                file = next(iter(hooks.matches_below(touched, event.project)), touched.path)
                return ask(f"{_MAY_CHANGE}: {file}. Leave that out. {_ASK_THE_USER}")
            if _may_be_named(touched, protected):
                return ask(
                    f"{_MAY_CHANGE}: the line does not tell what `{touched.path}` changes. "
                    "Write each path and revision out, and save a patch to a file first."
                )
        return None

    return policy


def _changed_paths(event: PreToolUse, commands: list[ShellCommand]) -> list[TouchedPath]:
    """What the call writes or deletes, with git's own word for what git changes."""
    asked = [command for command in commands if _changes_unnamed_files(command)]
    if not asked:
        return list(filter(_is_a_change, event.paths()))
    from hookport.guards.git_changes import effects_of
    from hookport.guards.git_incoming import changed_files

    line = event.args.command
    by_git = [
        path for effect in effects_of(line, commands, asked) for path in changed_files(effect)
    ]
    paths = _without_sweeps(event, asked).paths()
    if any(_runs_git(command, "am apply") or command.name == "patch" for command in asked):
        # A patch that the line itself writes is not the one that was read.
        inputs = [each.target for command in asked for each in command.redirects if each.reads]
        names = {os.path.basename(word) for words in (*asked, inputs) for word in words}
        if any(each.access == "write" and os.path.basename(each) in names for each in paths):
            paths = event.paths()
    return by_git + list(filter(_is_a_change, paths))


def _is_a_change(touched: TouchedPath) -> bool:
    """A deletion that exposes nothing takes only what is empty, as `find -empty -delete` does."""
    return touched.access == "write" or (touched.access == "delete" and touched.exposed)


def _changes_unnamed_files(command: ShellCommand) -> bool:
    if command.name == "patch":
        return not command.operands and not command.has(*_PATCH_ELSEWHERE)
    if not _runs_git(command, _GIT_CHANGES):
        return False
    only_branches = command.flags == ["-b"] and command.operands == ["checkout"]
    only_looks = command.runs("git", "stash", "list") or command.runs("git", "stash", "show")
    return not (only_branches or only_looks)


def _runs_git(command: ShellCommand, subcommands: str) -> bool:
    is_git = command.name.startswith("git")
    return is_git and any(command.runs("git", each) for each in subcommands.split())


def _without_sweeps(event: PreToolUse, commands: list[ShellCommand]) -> PreToolUse:
    """The call with `true` in place of each git command on a folder, such as `git restore .`."""
    line = event.args.command
    for command in commands:
        is_a_sweep = command.name == "patch" or _runs_git(command, _GIT_SWEEPS)
        if not (command.span and command.cwd and is_a_sweep):
            continue
        start, end = command.span
        files = [os.path.join(command.cwd, operand) for operand in command.operands]
        names_a_file = _runs_git(command, "checkout restore") and any(map(os.path.isfile, files))
        if not names_a_file and not set(line[start:end]) & set("$`<>("):
            line = line[:start] + "true".ljust(end - start) + line[end:]
    return _call({**event.raw, "tool_input": {**event.raw["tool_input"], "command": line}})


def _may_be_named(touched: TouchedPath, patterns: list[str]) -> bool:
    """Whether an unknown path may be a protected one. `$OUT/report.txt` is not, by its name."""
    from fnmatch import fnmatchcase

    *folders, name = (touched.shape or "*").lower().split("/")
    if not name.strip("*.") or ("*" in name and "." not in name):
        return True
    inside = [pattern.lower().removesuffix("/**").split("/") for pattern in patterns]
    if any(fnmatchcase(folder, names[-1]) for folder in folders for names in inside):
        return True
    # Deleting or replacing a folder takes what is below it, so each name on the way counts.
    known = [each for names in inside for each in (names if touched.recursive else names[-1:])]
    return any(
        fnmatchcase(name, each) or fnmatchcase(each.replace("*", ""), name)
        for each in known
        if each != "**"
    )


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
    try:
        return [word for command in _call(call).shell_commands() for word in command]
    except hookport.HookportError:  # It may be a line for PowerShell.
        return line.split()


def _call(payload: object) -> PreToolUse:
    event = hookport.from_command_input(json.dumps(payload))
    assert isinstance(event, PreToolUse)
    return event


def _code_of(callers: list[str]) -> list[str]:
    """The policy's files, and hookport's own folder."""
    folders = tuple(os.path.join(os.path.dirname(file), "") for file in callers[:1])
    loaded = [getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()]]
    beside = [file for file in loaded if isinstance(file, str) and file.startswith(folders)]
    package = os.path.dirname(hookport.__file__)
    own = [file for file in beside if file not in callers and not hookport.is_library(file)]
    return [*callers, *own, package]


def _exactly(path: str) -> str:
    """A pattern for just this absolute path."""
    return "/" + "".join(
        f"\\{each}" if each in "*?[\\" else each for each in os.path.normpath(path)
    )
