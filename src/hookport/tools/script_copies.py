"""Copy an imported hook's scripts to the new agent's folder, and point its command at the copies.

A path is changed only if it names a script that exists, so a guard's pattern for the old folder
stays. A script that cannot be copied safely keeps its path, where it still runs.
`${CLAUDE_PLUGIN_ROOT}` is spelt out, since no host sets it for a hook in a settings file.
"""

from __future__ import annotations

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from hookport import hosts
from hookport.config.edits import Edits
from hookport.config.hook_file import ConfiguredHook
from hookport.config.json_file import read
from hookport.errors import HookportError
from hookport.limits import MIB
from hookport.policy.script_files import SCRIPT_SUFFIXES

# The hosts load code or prompts from folders of these names by themselves.
_AUTOLOADED = re.compile(r"(plugin|tool|skill|command|agent|extension|mode|rule)s?|node_modules")
# A script that has one of these may work out a path from its own, and so leave its folder.
_LEAVES_ITS_FOLDER = re.compile(r"\.\.|parent|dirname|__file__|BASH_SOURCE|import\.meta|\$\{?0")
_MOST_FILES = 500
_MOST_BYTES = 20 * MIB

_PLUGIN_ROOT = "CLAUDE_PLUGIN_ROOT"
_USE_OF_PLUGIN_ROOT = re.compile(rf"\$(?:\{{{_PLUGIN_ROOT}\}}|{_PLUGIN_ROOT}\b)")
_FILE_IN_PLUGIN = re.compile(rf"""{_USE_OF_PLUGIN_ROOT.pattern}["']?/([^\s"';&|)<>$*]+)""")


def words_of(handler: dict[str, Any]) -> list[str]:
    """A command handler's command and arguments."""
    return [handler["command"], *(handler.get("args") or ())]


class ScriptCopier:
    """Plans the copies for one import.

    Args:
        host: The name of the agent that the hooks go to.
        project: The project's root.
        edits: Where the copies are planned.
        notes: Gets a sentence for each script that is not copied.
    """

    def __init__(self, host: str, project: Path, edits: Edits, notes: list[str]) -> None:
        self._host = host
        self._project = project
        self._edits = edits
        self._notes = notes
        self._old_folder = hosts.get(hosts.DEFAULT).layout.folder("project", project).name
        self._script_path = _script_path_pattern(self._old_folder, project)
        self._outdated: list[str] = []
        self._copied: set[tuple[Path, str]] = set()  # Each script, with its hook's scope.
        # The commands and files of shared hooks, which show what else must be shared.
        self._shared_commands: list[bytes] = []
        self._shared_files: dict[Path, bytes] = {}

    def handler_for(self, entry: ConfiguredHook) -> dict[str, Any]:
        """The entry's handler as the new host needs it, with the copies of its scripts planned.

        Raises:
            HookportError: If it could not run there.
        """
        handler = dict(entry.raw)
        if handler["type"] != "command":
            return handler
        words = words_of(handler)
        scope = entry.source.scope
        if scope == "project":
            self._shared_commands.append(os.fsencode(" ".join(words)))
        handler["command"], *arguments = (
            self._script_path.sub(lambda found: self._new_folder(found, scope), word)
            for word in _without_plugin_root(entry, words, self._project)
        )
        if handler.get("args") is not None:
            handler["args"] = arguments
        return handler

    def outdated_copies(self, entries: list[ConfiguredHook]) -> list[str]:
        """For hooks that were imported earlier, the copies that now differ from their source."""
        rehearsal = ScriptCopier(self._host, self._project, Edits(), [])
        for entry in entries:
            with suppress(HookportError):
                rehearsal.handler_for(entry)
        return rehearsal._outdated

    def _new_folder(self, found: re.Match[str], scope: str) -> str:
        """What replaces the start of a path, once the script that it leads to is copied."""
        if scope == "user" and not found["home"]:
            return found[0]  # It means whichever project is open.
        base = Path.home() if found["home"] else self._project
        old = base / self._old_folder
        layout = hosts.get(self._host).layout
        new = layout.folder("user" if found["home"] else "project", self._project)
        # A space may be part of the path or end it, so each length is tried.
        words = found["rest"].replace("\\ ", " ").split(" ")
        paths = (old / " ".join(words[:length]) for length in range(1, len(words) + 1))
        script = next(filter(_is_script, paths), None)
        if script is None:
            return found[0]
        try:
            if not new.is_relative_to(base) or ".." in script.parts:
                raise HookportError("it has no place in the other agent's folder")
            self._copy(script, old, new, scope)
        except HookportError as error:
            self._notes.append(f"{script} still runs from where it is: {error}")
            return found[0]
        return found[0].removesuffix(self._old_folder) + str(new.relative_to(base))

    def _copy(self, script: Path, old: Path, new: Path, scope: str) -> None:
        if (script, scope) in self._copied:
            return
        copies = {file: new / file.relative_to(old) for file in _with_neighbours(script, old)}
        for file, copy in copies.items():
            if self._edits.read(copy) not in (None, file.read_bytes()):
                self._outdated.append(f"{copy} differs from {file}, and is left as it is")
                raise HookportError(f"{copy} is another file")
        ignored = _ignored_by_git(list(copies), self._project)
        for file, copy in copies.items():
            is_new = self._edits.read(copy) is None
            self._edits.write(copy, file.read_bytes(), file.stat().st_mode & 0o777)
            if scope == "project":
                self._shared_files[file] = file.read_bytes()
                self._edits.ignore(copy, file in ignored)
            elif new.parent == self._project and (
                is_new or (file == script and self._only_came_along(script, copy))
            ):
                self._edits.ignore(copy, file in ignored or scope == "local")
        self._copied.add((script, scope))

    def _only_came_along(self, script: Path, copy: Path) -> bool:
        """Whether a private hook's script was just copied only for being beside a shared one."""
        others = [text for file, text in self._shared_files.items() if file != script]
        name = os.fsencode(script.stem)
        is_needed = any(name in text for text in (*self._shared_commands, *others))
        return not is_needed and self._edits.changes().get(copy) == "create"


def _script_path_pattern(folder: str, project: Path) -> re.Pattern[str]:
    """Matches a path up to the old agent's folder. The group `rest` is what follows that."""
    homes = ["~", "$HOME", "${HOME}", str(Path.home())]
    projects = [".", "$CLAUDE_PROJECT_DIR", "${CLAUDE_PROJECT_DIR}", str(project)]
    home = "|".join(map(re.escape, homes))
    root = "|".join(map(re.escape, projects))
    at_start_of_word = r"""(?<![^\s"'=;&|(])"""
    base = rf"""(?:(?:{root}|(?P<home>{home}))["']?/)?"""
    rest = r"""(?=["']?/(?P<rest>[^"';&|)<>\n]+))"""
    return re.compile(at_start_of_word + base + re.escape(folder) + rest)


def _is_script(path: Path) -> bool:
    return os.path.isfile(path) and (path.suffix in SCRIPT_SUFFIXES or os.access(path, os.X_OK))


def _with_neighbours(script: Path, old: Path) -> list[Path]:
    """The files in the script's folder under `old`, and in those beside it that they mention."""
    wanted = [script.relative_to(old).parts[0]]
    files: list[Path] = []
    for name in wanted:  # The list grows as it is read.
        added = _files_in(old / name)
        # The user's own folder also holds credentials and conversations.
        is_private = name.startswith(".") or old.parent == Path.home()
        if files and is_private and not all(map(_is_script, added)):
            raise HookportError(f"it may need {name}, which is not copied")
        files += added
        if len(files) > _MOST_FILES or sum(file.stat().st_size for file in files) > _MOST_BYTES:
            raise HookportError("its folder is too large to copy")
        wanted += [other for other in _mentioned_by(old / name, added) if other not in wanted]
    return files


def _files_in(place: Path) -> list[Path]:
    """The files at or under a path. Raises HookportError if they cannot be copied safely."""
    if _AUTOLOADED.fullmatch(place.name) or place.name.startswith("settings"):
        raise HookportError(f"the other agent has its own use for {place.name}")
    found = [place, *place.rglob("*")]
    if link := next(filter(Path.is_symlink, found), None):
        raise HookportError(f"{link} is a link")
    return [path for path in found if path.is_file() and "__pycache__" not in path.parts]


def _mentioned_by(place: Path, files: list[Path]) -> list[str]:
    """The names beside `place` that its files seem to reach by a path relative to their own."""
    text = b"\n".join(file.read_bytes() for file in files).decode(errors="replace")
    if place.is_file():
        before = r"(?<!\w)"
    elif _LEAVES_ITS_FOLDER.search(text):
        before = r"""(?:[/"']|import |from )"""
    else:
        return []
    # A path that names the old folder goes on pointing there, so it needs no copy.
    before += f"(?<!{re.escape(place.parent.name)}/)"
    return [
        name
        for name in sorted(os.listdir(place.parent))
        if re.search(rf"{before}{re.escape(name.removesuffix('.py'))}\b", text)
    ]


def _ignored_by_git(files: list[Path], project: Path) -> set[Path]:
    names = b"\0".join(map(os.fsencode, files))
    argv = ["git", "check-ignore", "-z", "--stdin"]
    try:
        run = subprocess.run(argv, input=names, cwd=project, capture_output=True, check=False)
    except OSError:
        return set()  # Without git, nothing is ignored.
    return {Path(os.fsdecode(name)) for name in run.stdout.split(b"\0")}


def _without_plugin_root(entry: ConfiguredHook, words: list[str], project: Path) -> list[str]:
    """A hook's command and arguments, with the variable replaced by the folder it stands for.

    Raises:
        HookportError: If it is not clear which folder that is.
    """
    if not any(map(_USE_OF_PLUGIN_ROOT.search, words)):
        return words
    files = _FILE_IN_PLUGIN.findall(" ".join(words))
    root = _folder_holding(files, entry, project)
    start, rest = "", str(root)
    if root.is_relative_to(project) and entry.source.scope != "user":
        start, rest = "${CLAUDE_PROJECT_DIR}", rest.removeprefix(str(project))
    if entry.raw.get("args") is not None:
        return [_USE_OF_PLUGIN_ROOT.sub(lambda _: start + rest, word) for word in words]
    escaped = start + re.sub(r'([$`"\\])', r"\\\1", rest)

    def quoted(found: re.Match[str]) -> str:
        quotes_before = re.findall(r'(?<!\\)"', found.string[: found.start()])
        return escaped if len(quotes_before) % 2 == 1 else f'"{escaped}"'

    line = _USE_OF_PLUGIN_ROOT.sub(quoted, words[0])
    scripts = [root / name for name in files if (root / name).is_file()]
    if any(_PLUGIN_ROOT.encode() in script.read_bytes() for script in scripts):
        line = f'export {_PLUGIN_ROOT}="{escaped}"; {line}'
    return [line]


def _folder_holding(files: list[str], entry: ConfiguredHook, project: Path) -> Path:
    """The folder that the settings name, or one near them, or else the one plugin that fits."""

    def fits(root: Path) -> bool:
        return all((root / name).exists() for name in files)

    env = read(entry.source.path).get("env")
    named = env.get(_PLUGIN_ROOT) if isinstance(env, dict) else None
    if isinstance(named, str) and fits(project / named):
        return project / named
    beside = entry.source.path.parent
    near = [root for root in (beside, beside / "hooks", project) if fits(root)]
    if files and near:
        return near[0]
    plugins = [root for root in _plugin_folders(project) if fits(root)]
    if files and len(plugins) == 1:
        return plugins[0]
    raise HookportError(f"it is not clear which folder ${{{_PLUGIN_ROOT}}} stands for")


def _plugin_folders(project: Path) -> set[Path]:
    layout = hosts.get(hosts.DEFAULT).layout
    return {
        manifest.parent
        for scope in ("project", "user")
        for pattern in ("*/*/.claude-plugin", "plugins/cache/*/*/*/.claude-plugin")
        for manifest in layout.folder(scope, project).glob(pattern)
    }
