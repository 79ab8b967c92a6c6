"""A hook's `if`: one permission rule, `Tool` or `Tool(pattern)`, as Claude Code tests it."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase

from hookport.errors import HookportError
from hookport.policy.matcher import as_host_spells, spellings
from hookport.session.project import git_root, main_checkout, start_folder
from hookport.shell.paths.globs import Glob, split_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.protocol.events import Event
    from hookport.protocol.table import EventSpec
    from hookport.shell.commands.outline import Outline

# The tools that take a pattern, and the argument it is tried on.
_ARGUMENTS = {
    "Bash": "command",
    "Monitor": "command",
    "Read": "file_path",
    "Write": "file_path",
    "Edit": "file_path",
    "NotebookEdit": "notebook_path",
    "Glob": "pattern",
    "Grep": "pattern",
}
_BEFORE_A_CALL = ("PreToolUse", "PermissionRequest")
_LONGEST_ANALYSED = 10_000  # The host counts UTF-16 code units.
_LONGEST_PATH = 4096  # No file system takes a longer one.


class Condition:
    """One condition. Raises HookportError for one that can never fire.

    Args:
        spec: The event that it is for.
        text: The condition, such as `Bash(git push *)` or `Edit(docs/**)`.
        project: The root of a path pattern such as `/x`. By default each event gives it.
        home: The root of a path pattern such as `~/x`. By default it is this user's.
        ignore_case: Whether the tool may be named in any case, or as the host itself names it.
    """

    also_from_project = False
    """Whether a path pattern for the current folder is tried from the project too.

    The host does not do so, which lets a `cd` take a call out of a guard's sight.
    """

    def __init__(
        self,
        spec: EventSpec,
        text: str,
        project: str | os.PathLike[str] | None = None,
        home: str | os.PathLike[str] | None = None,
        ignore_case: bool = False,
    ) -> None:
        if not spec.has_tool:
            raise HookportError(f"{spec.name} has no tool, so the condition {text!r} never fires")
        tool, bracket, rest = text.partition("(")
        is_name = tool.replace("-", "_").replace(".", "_").isidentifier()
        if not is_name or (bracket and not rest.endswith(")")):
            raise HookportError(f"the condition {text!r} is not one `Tool` or `Tool(pattern)`")
        if ignore_case:
            tool = next((name for name in _ARGUMENTS if name.lower() == tool.lower()), tool)
        self.tool = tool
        self.pattern = "" if rest == "*)" else rest.removesuffix(")")
        if self.pattern and tool not in _ARGUMENTS:
            raise HookportError(
                f"the condition {text!r} never fires: only {', '.join(_ARGUMENTS)} take a pattern"
            )
        self._spec = spec
        self._ignore_case = ignore_case
        self._project = project
        self._home = home
        self._path_pattern: PathPattern | None = None
        if self.pattern and _ARGUMENTS[tool].endswith("_path"):
            self._path_pattern = PathPattern(self.pattern)

    def names_several_tools(self) -> bool:
        """Whether it is written like `Bash(a)|Bash(b)`, which the host reads as one pattern."""
        packed = self.pattern.replace(" ", "").replace(",", "").replace("|", "")
        return any(f"){tool}(" in packed for tool in _ARGUMENTS)

    def fires(self, event: Event) -> bool:
        """True for a match, and for a call that cannot be analysed, as a refusal needs."""
        return self._test(event, certain=False)

    def covers(self, event: Event) -> bool:
        """True only if all that the call does is known to match, as an `allow` needs."""
        return self._test(event, certain=True)

    def _test(self, event: Event, certain: bool) -> bool:
        in_doubt = not certain
        tool = event.raw.get("tool_name")
        if not isinstance(tool, str):
            return in_doubt
        arguments = event.raw.get("tool_input")
        if not isinstance(arguments, dict):
            arguments = {}
        if not (self._names(tool, event) or self._sees_as_bash(tool, arguments)):
            return False
        if not self.pattern:
            return True
        value = arguments.get(_ARGUMENTS[self.tool])
        if not isinstance(value, str):
            return in_doubt
        if self._path_pattern:
            return self._test_path(self._path_pattern, value, event, certain)

        if _ARGUMENTS[self.tool] == "pattern":
            return _wildcard_match(self.pattern, value)
        if certain:
            return _covers_line(self.pattern, value)
        return _fires_on_line(self.pattern, value)

    def _names(self, tool: str, event: Event) -> bool:
        if self.tool in spellings(tool):
            return True
        if as_host_spells(event, self.tool) == tool:
            return True
        if not self._ignore_case:
            return False
        # A pattern is for hookport's arguments, so it does not go with the host's own tool.
        own_name = "" if self.pattern else str(event.raw.get("host_tool_name") or "")
        return self.tool.lower() in (tool.lower(), own_name.lower())

    def _sees_as_bash(self, tool: str, arguments: dict[str, object]) -> bool:
        """Monitor runs a shell command, so conditions for Bash apply before it starts."""
        runs_a_command = tool == "Monitor" and "command" in arguments
        return runs_a_command and self.tool == "Bash" and self._spec.name in _BEFORE_A_CALL

    def _test_path(self, pattern: PathPattern, path: str, event: Event, certain: bool) -> bool:
        folders = Folders(
            cwd=str(event.raw.get("cwd") or os.getcwd()),
            project=os.fspath(self._project or start_folder(event)),
            home=os.fspath(self._home or os.path.expanduser("~")),
        )
        if certain:
            return pattern.covers(path, folders)
        return pattern.fires(path, folders, self.also_from_project)


def _wildcard_match(pattern: str, text: str) -> bool:
    """`*` is any text and `\\*` a star. `x:*` means `x *`, which alone also matches bare `x`."""
    pattern, text = _one_space(pattern.strip()), _one_space(text)
    if pattern.endswith(":*"):
        pattern = pattern[:-2] + " *"
    glob = ""
    characters = iter(pattern)
    stars = 0
    for character in characters:
        if character == "\\":
            escaped = next(characters, "")
            glob += _literal(escaped if escaped in ("*", "\\", "(", ")") else "\\" + escaped)
        elif character == "*":
            glob += "*"
            stars += 1
        else:
            glob += _literal(character)
    if stars == 1 and glob.endswith(" *") and fnmatchcase(text, glob[:-2]):
        return True
    return fnmatchcase(text, glob)


def _fires_on_line(pattern: str, line: str) -> bool:
    """Whether some command of the line matches, or may."""
    outline = _outline(line)
    if outline is None:
        return True
    # Only a one-word prefix is decided by the command's name alone.
    if outline.has_unknown_argument and not re.fullmatch(r"[\w./=-]+[ :]?\*", pattern):
        return True
    spellings = outline.spellings()
    return spellings is None or any(_wildcard_match(pattern, text) for text in spellings)


def _covers_line(pattern: str, line: str) -> bool:
    """Whether every command matches as written, and the line does nothing else."""
    outline = _outline(line)
    if outline is None or outline.has_effects or not outline.commands:
        return False
    texts = (" ".join(word.text for word in command.words) for command in outline.commands)
    return all(_wildcard_match(pattern, text) for text in texts)


def _outline(line: str) -> Outline | None:
    """What the host sees in the line, or `None` if it does not analyse it."""
    # A pattern for Glob or Grep needs only `_wildcard_match`, and so does not pay for the reader.
    from hookport.shell.commands.outline import Outline

    if len(line) > _LONGEST_ANALYSED:
        return None
    if len(line.encode("utf-16-le", "surrogatepass")) > 2 * _LONGEST_ANALYSED:
        return None
    try:
        outline = Outline(line)
    except HookportError:
        return None
    return None if outline.is_opaque else outline


def _literal(text: str) -> str:
    return "".join(f"[{character}]" if character in "*?[" else character for character in text)


def _one_space(text: str) -> str:
    return " ".join(filter(None, text.replace("\t", " ").split(" ")))


class Folders:
    """Where a call is made: the session's current folder, the project and the user's home."""

    def __init__(self, cwd: str, project: str, home: str) -> None:
        self.cwd = os.path.abspath(cwd)
        self.project = os.path.abspath(project)
        self.home = home

    def checkouts(self) -> list[str]:
        """The project, and the worktree of it that the session has moved into, if any."""
        worktree = git_root(self.cwd)
        if worktree is None or (main := main_checkout(worktree)) == worktree:
            return [self.project]
        own = git_root(self.project)
        if own is None or own == worktree or os.path.realpath(main_checkout(own)) != main:
            return [self.project]
        return [self.project, worktree]

    def spellings(self, path: str) -> set[str]:
        """The path made absolute: as written, and with links resolved before and after `..` is."""
        joined = os.path.join(self.cwd, self.home + path[1:] if path.startswith("~/") else path)
        written = os.path.normpath("/" + joined.lstrip("/"))  # `normpath` keeps a leading `//`.
        return {written, os.path.realpath(written), os.path.realpath(joined)}


class PathPattern:
    """A gitignore pattern with a root folder. An invalid one raises HookportError.

    `//x` starts at the file system's root, `~/x` at home, `/x` at the project, and any other at
    the session's current folder.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        _, rest = split_root(text, "", "")
        self._strict = Glob(rest, ignore_case=False)
        # To git `[!b]` is anything but b, and to Claude Code it is ! or b. Both readings fire.
        if "[!" in rest or "[^" in rest:
            rest = re.sub(r"(?<!\\)\[[!^].[^\]]*\]", "?", rest)
        self._loose = Glob(rest)

    def fires(self, path: str, folders: Folders, also_from_project: bool = False) -> bool:
        """Whether some spelling of the path matches, as in the host. What is unclear fires.

        With `also_from_project`, a pattern for the current folder is tried from the project too.
        """
        if not _is_possible(path, folders):
            return True
        roots = self._roots(folders, also_from_project)
        if self._text.startswith("*"):
            roots.append("/")  # Such a pattern matches outside the project too.
        return any(
            self._loose.matches(relative)
            for spelling in folders.spellings(path)
            for relative in _from_roots(spelling.lower(), [root.lower() for root in roots])
        )

    def covers(self, path: str, folders: Folders) -> bool:
        """Whether every spelling matches beyond doubt: in its case, and under the pattern's root.

        Only a pattern that starts with `//` or `~/` can cover a path outside the project.
        """
        if not _is_possible(path, folders):
            return False
        roots = self._roots(folders, also_from_project=True)
        if not self._text.startswith(("//", "~/")):
            inside = _with_links_resolved(folders.checkouts())
            roots = [root for root in roots if _from_roots(os.path.realpath(root) + "/", inside)]
        return all(
            any(map(self._strict.matches, _from_roots(spelling, roots)))
            for spelling in folders.spellings(path)
        )

    def _roots(self, folders: Folders, also_from_project: bool) -> list[str]:
        if self._text.startswith(("//", "~/")):
            roots = [split_root(self._text, "", folders.home)[0]]
        elif self._text.startswith("/"):
            roots = folders.checkouts()
        elif also_from_project:
            roots = [folders.cwd, *folders.checkouts()]
        else:
            roots = [folders.cwd]
        return _with_links_resolved(roots)


def _is_possible(path: str, folders: Folders) -> bool:
    """Whether a file system could have this path, so that its links can be looked up."""
    whole = os.path.join(folders.cwd, path)
    try:
        return b"\0" not in os.fsencode(whole) and len(whole) <= _LONGEST_PATH
    except UnicodeError:
        return False


def _with_links_resolved(folders: list[str]) -> list[str]:
    return [*folders, *map(os.path.realpath, folders)]


def _from_roots(path: str, roots: list[str]) -> list[str]:
    """The path as it is from each root that it lies under."""
    prefixes = {root.rstrip("/") + "/" for root in roots}
    return [path.removeprefix(prefix) for prefix in prefixes if path.startswith(prefix)]
