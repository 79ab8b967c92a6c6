"""Guards for files: secrets, and the hooks themselves."""

from __future__ import annotations

import os
import sys

import hookport
from hookport import Decision, HookportError, PathPatterns, Policy, PreToolUse, ask, deny

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport import ShellCommand, TouchedPath

_REWIRING = ("install", "uninstall", "port", "import")


def protect_paths(*patterns: str | os.PathLike[str]) -> Policy:
    """Deny reading, writing or deleting the paths that match, by any tool.

    It asks where the text leaves a path unknown, and before a recursive command on a folder that
    holds a protected path. It cannot see what a program opens without being given its name, nor
    what MCP tools do.

    Args:
        patterns: Such as `".env*"`, `"!.env.example"` or `"~/.ssh/**"`. See `PathPatterns`.
    """
    if not patterns:
        raise HookportError("protect_paths needs at least one pattern")
    protected = PathPatterns(*patterns)
    policy = Policy()

    @policy.on(PreToolUse)
    def protect_paths(event: PreToolUse) -> Decision | None:
        if not (paths := event.paths()):
            return None
        if named := protected.matching(paths, event.project):
            return deny(f"{_shown(named[0])} is protected, so you may not {named[0].access} it")
        if doubtful := protected.maybe_matching(paths, event.project):
            touched = doubtful[0]
            return ask(f"this may {touched.access} a protected path through {_shown(touched)}")
        return None

    return policy


def protect_hooks(*patterns: str | os.PathLike[str]) -> Policy:
    """Ask before the agent changes the policy, the files that wire it in, or hookport itself.

    The policy is the file that calls this, and the modules beside it that have been imported.
    It cannot see changes that a script file makes, or git when it switches or resets a branch.

    Args:
        patterns: More files to protect, such as the scripts that the policy wraps.
    """
    callers = _calling_files()
    PathPatterns(*patterns)  # An invalid pattern is raised now, on the line that has it.
    policy = Policy()

    @policy.on(PreToolUse)
    def protect_hooks(event: PreToolUse) -> Decision | None:
        if any(_rewires(command) for command in event.shell_commands()):
            return ask("this changes how the hooks that guard this session are installed")
        changed = [touched for touched in event.paths() if touched.access != "read"]
        if not changed:
            return None
        code = [_exactly(path) for path in _code_of(callers)]
        hooks = PathPatterns(*hookport.wiring_patterns(), *code, *patterns)
        if doubtful := hooks.maybe_matching(changed, event.project):
            return ask(f"this may change the hooks that guard this session: {_shown(doubtful[0])}")
        return None

    return policy


def _shown(touched: TouchedPath) -> str:
    return os.path.join(touched.path, *touched.names[:1])


def _rewires(command: ShellCommand) -> bool:
    """Whether it is `hookport uninstall` or the like, however hookport is started."""
    if command.name.startswith(("pip", "python", "uv", "hookport")):
        names = [os.path.basename(word) for word in command]
        return "hookport" in names and any(word in (*_REWIRING, "remove") for word in command)
    return False


def _calling_files() -> list[str]:
    """The file that called the guard, and those that were importing it."""
    frame = sys._getframe(2)
    files = [frame.f_code.co_filename]
    while frame.f_back and not frame.f_back.f_globals.get("__name__", "").startswith("hookport."):
        frame = frame.f_back
        if frame.f_code.co_name == "<module>":
            files.append(frame.f_code.co_filename)
    return [os.path.abspath(file) for file in files if not file.startswith("<")]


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
