"""Find Claude Code's enabled plugins, and the hook files of each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hookport.config.hook_file import HookFile
from hookport.config.json_file import Problem, validate
from hookport.config.layers import Layers
from hookport.config.models import InstalledPlugins, PluginManifest
from hookport.config.sources import Source, user_folder
from hookport.protocol.dialects import CLAUDE, Dialect

MANIFEST = ".claude-plugin/plugin.json"


def hook_file(layers: Layers, source: Source, dialect: Dialect) -> HookFile | None:
    def read(document: dict[str, Any], earlier: HookFile | None) -> HookFile:
        file = HookFile(source, dialect).read(document)
        if earlier:
            file.keep_last_good(earlier)
        return file

    return layers.get(source, source.path, read)


def folder_plugins(project: Path | None) -> list[Path]:
    """Plugins that load from a skills folder. hookport's own mods hold no hooks to read."""
    folders = [user_folder("claude"), *([project / ".claude"] if project else [])]
    manifests = (path for folder in folders for path in sorted(folder.glob(f"skills/*/{MANIFEST}")))
    roots = dict.fromkeys(path.parent.parent for path in manifests)
    return [root for root in roots if not root.name.startswith("hookport-")]


def enabled_roots(
    layers: Layers, enabled: Mapping[str, Any], project: Path | None, problems: list[Problem]
) -> Iterator[tuple[str, Path]]:
    """The id and folder of each marketplace plugin that the settings turn on."""
    wanted = [name for name, on in enabled.items() if on is True]
    if not wanted:
        return
    index = user_folder("claude") / "plugins/installed_plugins.json"
    installed = layers.get(
        index, index, lambda d, _: validate(InstalledPlugins, d, str(index), "$")
    )
    for plugin_id in wanted:
        found = installed.plugins.get(plugin_id, []) if installed else []
        installs = found if isinstance(found, list) else [found]
        here = [i for i in installs if project and i.project_path == str(project)]
        best = here or [install for install in installs if not install.project_path] or installs
        if best and Path(best[0].install_path).is_dir():
            yield plugin_id, Path(best[0].install_path)
        elif not plugin_id.endswith(("@builtin", "@skills-dir", "@inline")):
            what = f"the plugin {plugin_id} is enabled but not installed, so its hooks do not run"
            problems.append(Problem(str(index), "", what, "install it or turn it off"))


def plugin_files(
    layers: Layers, root: Path, plugin_id: str | None, scope: str, problems: list[Problem]
) -> list[HookFile]:
    """`hooks/hooks.json`, then whatever the manifest names or holds."""
    path = root / MANIFEST
    manifest = layers.get(path, path, lambda d, _: validate(PluginManifest, d, str(path), "$"))
    name = manifest.name if manifest and manifest.name else root.name
    plugin_id = plugin_id or f"{name}@{'skills-dir' if root.parent.name == 'skills' else 'inline'}"

    def source(file: Path) -> Source:
        return Source(file, scope, plugin_root=root, plugin_id=plugin_id)

    declared = (manifest.hooks if manifest else None) or []
    parts = declared if isinstance(declared, list) else [declared]
    named = [root / part for part in parts if isinstance(part, str)]
    files = []
    for file in dict.fromkeys([root / "hooks/hooks.json", *named]):
        if found := hook_file(layers, source(file), CLAUDE):
            files.append(found)
        elif file in named and not file.exists():
            problems.append(Problem(str(path), "$.hooks", f"{file} is missing", "correct the path"))
    for index, part in enumerate(parts):
        if isinstance(part, dict):
            keys = ("hooks", index) if isinstance(declared, list) else ("hooks",)
            files.append(inline := HookFile(source(path), CLAUDE))
            wrapped = isinstance(part.get("hooks"), dict)
            inline.read_events(part["hooks"] if wrapped else part, keys + ("hooks",) * wrapped)
    return files
