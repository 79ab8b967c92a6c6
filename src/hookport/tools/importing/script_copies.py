"""Copy a hook's scripts out of `.claude/`, and point its command at the copies.

A path is changed only if it names a script that exists, so a guard's pattern for `.claude/` stays.
Whatever cannot be copied safely keeps its path, where it still runs.
"""

from __future__ import annotations

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from hookport.config.edits import Edits
from hookport.config.hook_file import Entry
from hookport.config.json_file import read
from hookport.config.sources import user_folder
from hookport.errors import HookportError
from hookport.limits import MIB
from hookport.policy.script_files import SCRIPT_SUFFIXES

_PLUGIN_ROOT = re.compile(r"\$(?:\{CLAUDE_PLUGIN_ROOT\}|CLAUDE_PLUGIN_ROOT\b)")
_PROJECT = "${CLAUDE_PROJECT_DIR}"
# The hosts load code or prompts from folders of these names by themselves.
_AUTOLOADED = re.compile(r"(plugin|tool|skill|command|agent|extension|mode|rule)s?|node_modules")
_WAY_UP = re.compile(r"\.\.|parent|dirname|__file__|BASH_SOURCE|import\.meta|\$\{?0")
_MOST_FILES, _MOST_BYTES = 500, 20 * MIB


def words_of(handler: dict[str, Any]) -> list[str]:
    return [handler["command"], *(handler.get("args") or ())]


class Mover:
    def __init__(self, host: str, project: Path, edits: Edits, notes: list[str]) -> None:
        self._host = host
        self._project = project
        self._edits = edits
        self._notes = notes
        self._differing: list[str] = []
        self._shared: list[tuple[Path | None, bytes]] = []  # shared hooks' commands and files

    def compare(self, entry: Entry) -> None:
        """For a hook that is there already: note a script that is no longer like its copy."""
        trial = Mover(self._host, self._project, Edits(), [])
        with suppress(HookportError):
            trial.moved(entry)
        self._notes += trial._differing

    def moved(self, entry: Entry) -> dict[str, Any]:
        """The handler for the new host. Raises HookportError if it could not run there."""
        handler, is_line = dict(entry.raw), entry.raw.get("args") is None
        words = words_of(handler)
        if entry.source.scope == "project":
            self._shared.append((None, os.fsencode(" ".join(words))))
        if any(map(_PLUGIN_ROOT.search, words)):
            words = self._without_plugin_root(entry, words, is_line)
        handler["command"], *args = (self._move_all(entry, word) for word in words)
        return handler if is_line else handler | {"args": args}

    def _without_plugin_root(self, entry: Entry, words: list[str], is_line: bool) -> list[str]:
        root = self._plugin_root(entry, " ".join(words))
        inside = root.is_relative_to(self._project) and entry.source.scope != "user"
        base, rest = (_PROJECT, str(root)[len(str(self._project)) :]) if inside else ("", str(root))
        if not is_line:
            return [_PLUGIN_ROOT.sub(lambda _: base + rest, word) for word in words]
        spelt = base + re.sub(r'([$`"\\])', r"\\\1", rest)

        def spell(found: re.Match[str]) -> str:
            in_quotes = len(re.findall(r'(?<!\\)"', found.string[: found.start()])) % 2
            return spelt if in_quotes else f'"{spelt}"'

        line = _PLUGIN_ROOT.sub(spell, words[0])
        scripts = [root / name for name in _after_plugin_root(words[0]) if (root / name).is_file()]
        if any(b"CLAUDE_PLUGIN_ROOT" in script.read_bytes() for script in scripts):
            line = f'export CLAUDE_PLUGIN_ROOT="{spelt}"; {line}'
        return [line]

    def _plugin_root(self, entry: Entry, text: str) -> Path:
        """In a settings file the variable is unset, so the root is where the files are."""
        env = read(entry.source.path).get("env")
        named = [Path(env["CLAUDE_PLUGIN_ROOT"])] if "CLAUDE_PLUGIN_ROOT" in (env or ()) else []  # type: ignore[index]
        near = [entry.source.path.parent, entry.source.path.parent / "hooks", self._project]
        plugins = [
            manifest.parent
            for home in dict.fromkeys([self._project / ".claude", user_folder("claude")])
            for pattern in ("*/*/", "plugins/cache/*/*/*/")
            for manifest in home.glob(f"{pattern}.claude-plugin")
        ]
        needed = _after_plugin_root(text)
        for group in (*([root] for root in named + near), plugins):
            fitting = [root for root in group if all((root / name).exists() for name in needed)]
            if len(fitting) == 1 and (needed or fitting == named):
                return self._project / fitting[0]
        raise HookportError("it is not clear which folder ${CLAUDE_PLUGIN_ROOT} stands for")

    def _move_all(self, entry: Entry, text: str) -> str:
        homes = "|".join([r"~", r"\$HOME", r"\$\{HOME\}", re.escape(str(Path.home()))])
        projects = rf"\.|\$CLAUDE_PROJECT_DIR|{re.escape(_PROJECT)}|{re.escape(str(self._project))}"
        start = rf"""(?<![^\s"'=;&|(])(?:(?:(?P<project>{projects})|(?P<home>{homes}))["']?/)?"""
        pattern = rf"""{start}(?P<folder>\.claude)(?=["']?/(?P<rest>[^"';&|)<>\n]+))"""
        return re.sub(pattern, lambda found: self._move(entry, found), text)

    def _move(self, entry: Entry, found: re.Match[str]) -> str:
        if entry.source.scope == "user" and not found["home"]:
            return found[0]  # it means whichever project is open
        base = Path.home() if found["home"] else self._project
        old = base / ".claude"
        new = user_folder(self._host) if found["home"] else base / f".{self._host}"
        words = found["rest"].replace("\\ ", " ").split(" ")
        paths = (old / " ".join(words[:count]) for count in range(1, len(words) + 1))
        script = next(filter(_is_script, paths), None)
        if script is None:
            return found[0]
        try:
            if not new.is_relative_to(base) or ".." in script.parts:
                raise HookportError("it has no place in the other agent's folder")
            self._copy(script, old, new, entry.source.scope)
        except HookportError as error:
            self._notes.append(f"{script} still runs from where it is: {error}")
            return found[0]
        return found[0].removesuffix(".claude") + str(new.relative_to(base))

    def _copy(self, script: Path, old: Path, new: Path, scope: str) -> None:
        files = {file: new / file.relative_to(old) for file in _with_neighbours(script, old)}
        for file, copy in files.items():
            if self._edits.read(copy) not in (None, file.read_bytes()):
                self._differing.append(f"{copy} differs from {file}, and is left as it is")
                raise HookportError(f"{copy} is another file")
        private = _ignored_by_git(list(files), self._project)
        for file, copy in files.items():
            is_new = self._edits.read(copy) is None
            self._edits.write(copy, file.read_bytes(), file.stat().st_mode & 0o777)
            if scope == "project":
                self._shared.append((file, file.read_bytes()))
                self._edits.ignore(copy, file in private)
            elif new.parent == self._project and (is_new or self._came_along(file, script, copy)):
                self._edits.ignore(copy, file in private or scope == "local")

    def _came_along(self, file: Path, script: Path, copy: Path) -> bool:
        """A private hook's script, copied just now only because a shared one is in its folder."""
        name = os.fsencode(file.stem)
        needed = any(name in text for other, text in self._shared if other != file)
        return file == script and not needed and self._edits.changes().get(copy) == "create"


def _after_plugin_root(text: str) -> list[str]:
    return re.findall(rf"""{_PLUGIN_ROOT.pattern}["']?/([^\s"';&|)<>$*]+)""", text)


def _is_script(path: Path) -> bool:
    return os.path.isfile(path) and (path.suffix in SCRIPT_SUFFIXES or os.access(path, os.X_OK))


def _with_neighbours(script: Path, old: Path) -> list[Path]:
    """The script's folder under `.claude/`, and those beside it that these files reach for."""
    wanted = [script.relative_to(old).parts[0]]
    files: list[Path] = []
    for name in wanted:
        if _AUTOLOADED.fullmatch(name) or name.startswith("settings"):
            raise HookportError(f"the other agent has its own use for {name}")
        found = [old / name, *(old / name).rglob("*")]
        if link := next(filter(Path.is_symlink, found), None):
            raise HookportError(f"{link} is a link")
        added = [path for path in found if path.is_file() and "__pycache__" not in path.parts]
        # The user's own folder also holds credentials and conversations.
        is_private = name.startswith(".") or old == Path.home() / ".claude"
        if files and is_private and not all(map(_is_script, added)):
            raise HookportError(f"it may need {name}, which is not copied")
        files += added
        if len(files) > _MOST_FILES or sum(file.stat().st_size for file in files) > _MOST_BYTES:
            raise HookportError("its folder is too large to copy")
        text = b"\n".join(file.read_bytes() for file in added).decode(errors="replace")
        at_top = (old / name).is_file()
        lead = r"(?<!\w)" if at_top else r"""(?:[/"']|import |from )"""
        for other in sorted(os.listdir(old)) if at_top or _WAY_UP.search(text) else ():
            stem = re.escape(other.removesuffix(".py"))
            if other not in wanted and re.search(rf"{lead}(?<!\.claude/){stem}\b", text):
                wanted.append(other)
    return files


def _ignored_by_git(files: list[Path], project: Path) -> set[Path]:
    with suppress(OSError):
        names = b"\0".join(map(os.fsencode, files))
        argv = ["git", "check-ignore", "-z", "--stdin"]
        run = subprocess.run(argv, input=names, cwd=project, capture_output=True, check=False)
        return {Path(os.fsdecode(name)) for name in run.stdout.split(b"\0")}
    return set()
