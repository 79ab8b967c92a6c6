"""Spell out `${CLAUDE_PLUGIN_ROOT}`, which no host sets for a hook in a settings file."""

from __future__ import annotations

import re
from pathlib import Path

from hookport import hosts
from hookport.config.hook_file import Entry
from hookport.config.json_file import read
from hookport.errors import HookportError

_NAME = "CLAUDE_PLUGIN_ROOT"
_VARIABLE = re.compile(rf"\$(?:\{{{_NAME}\}}|{_NAME}\b)")
_FILE_UNDER_IT = re.compile(rf"""{_VARIABLE.pattern}["']?/([^\s"';&|)<>$*]+)""")


def without_plugin_root(entry: Entry, words: list[str], project: Path) -> list[str]:
    """A hook's command and arguments, with the variable replaced by the folder it stands for.

    Raises:
        HookportError: If it is not clear which folder that is.
    """
    if not any(map(_VARIABLE.search, words)):
        return words
    files = _FILE_UNDER_IT.findall(" ".join(words))
    root = _folder_holding(files, entry, project)
    start, rest = "", str(root)
    if root.is_relative_to(project) and entry.source.scope != "user":
        start, rest = "${CLAUDE_PROJECT_DIR}", rest.removeprefix(str(project))
    if entry.raw.get("args") is not None:
        return [_VARIABLE.sub(lambda _: start + rest, word) for word in words]
    escaped = start + re.sub(r'([$`"\\])', r"\\\1", rest)

    def quoted(found: re.Match[str]) -> str:
        quotes_before = re.findall(r'(?<!\\)"', found.string[: found.start()])
        return escaped if len(quotes_before) % 2 == 1 else f'"{escaped}"'

    line = _VARIABLE.sub(quoted, words[0])
    scripts = [root / name for name in files if (root / name).is_file()]
    if any(_NAME.encode() in script.read_bytes() for script in scripts):
        line = f'export {_NAME}="{escaped}"; {line}'
    return [line]


def _folder_holding(files: list[str], entry: Entry, project: Path) -> Path:
    """The folder that the settings name, or one near them, or else the one plugin that fits."""

    def fits(root: Path) -> bool:
        return all((root / name).exists() for name in files)

    env = read(entry.source.path).get("env")
    named = env.get(_NAME) if isinstance(env, dict) else None
    if isinstance(named, str) and fits(project / named):
        return project / named
    beside = entry.source.path.parent
    near = [root for root in (beside, beside / "hooks", project) if fits(root)]
    if files and near:
        return near[0]
    plugins = [root for root in _plugin_folders(project) if fits(root)]
    if files and len(plugins) == 1:
        return plugins[0]
    raise HookportError(f"it is not clear which folder ${{{_NAME}}} stands for")


def _plugin_folders(project: Path) -> set[Path]:
    layout = hosts.get(hosts.DEFAULT).layout
    return {
        manifest.parent
        for scope in ("project", "user")
        for pattern in ("*/*/.claude-plugin", "plugins/cache/*/*/*/.claude-plugin")
        for manifest in layout.folder(scope, project).glob(pattern)
    }
