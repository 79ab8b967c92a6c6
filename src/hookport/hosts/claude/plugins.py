"""Find Claude Code's enabled plugins, and the hook files of each."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field

from hookport.config.hook_file import FileReader, HookFile, Keys, Model
from hookport.config.layout import Documents, Source
from hookport.config.problem import Note, Problem
from hookport.protocol.host import DEFAULT_DIALECT

_MANIFEST = ".claude-plugin/plugin.json"
_NOT_FROM_A_MARKETPLACE = ("@builtin", "@skills-dir", "@inline")
_FRONTMATTER = re.compile(r"---\s*?\n(.*?)^---", re.DOTALL | re.MULTILINE)


class _Manifest(Model):
    name: str | None = None
    default_enabled: bool = True
    hooks: str | dict[str, Any] | list[str | dict[str, Any]] | None = None


class _Install(Model):
    install_path: str
    project_path: str | None = None


class _InstalledPlugins(Model):
    plugins: dict[str, list[_Install] | _Install] = Field(default_factory=dict)


class _Marketplace(Model):
    plugins: list[dict[str, Any]] = Field(default_factory=list)


class _KnownMarketplaces(Model, extra="allow"):
    """Its keys are the marketplaces' names."""


def in_skills_folders(folders: Sequence[Path]) -> list[Path]:
    """Plugins that load from a skills folder. hookport's own mods hold no hooks to read."""
    manifests = [
        path for folder in folders for path in sorted(folder.glob(f"skills/*/{_MANIFEST}"))
    ]
    roots = [path.parent.parent for path in manifests]
    return [root for root in roots if not root.name.startswith("hookport-")]


def frontmatter_hooks(folder: Path) -> Iterator[Problem]:
    """Name the skills and agents with hooks. Only Claude Code knows when one of them is active."""
    for pattern in ("skills/*/SKILL.md", "agents/**/*.md", "commands/**/*.md"):
        for file in sorted(folder.glob(pattern)):
            try:
                frontmatter = _FRONTMATTER.match(file.read_text("utf-8-sig", errors="replace"))
            except OSError:
                continue  # Claude Code cannot read it either
            if frontmatter and re.search(r"^hooks\s*:", frontmatter[1], re.MULTILINE):
                what = "the hooks in its frontmatter are run only by Claude Code itself"
                yield Note(str(file), "", what, "to run them elsewhere, copy them to settings")


class Plugins:
    """Reads plugins as the settings in `documents` choose and configure them."""

    def __init__(self, reader: FileReader, user_folder: Path, documents: Documents) -> None:
        self._reader = reader
        self._user_folder = user_folder
        self._enabled: dict[str, Any] = {}
        self._scopes: dict[str, str] = {}  # of the file that has the last word on each plugin
        self._options: dict[str, dict[str, Any]] = {}
        for source, document in documents.items():
            enabled = _object_at(document, "enabledPlugins")
            self._enabled |= enabled
            self._scopes |= dict.fromkeys(enabled, source.scope)
            if source.scope in ("user", "managed"):  # a project may not configure a plugin
                for plugin_id in _object_at(document, "pluginConfigs"):
                    options = _object_at(document, "pluginConfigs", plugin_id, "options")
                    self._options.setdefault(plugin_id, {}).update(options)

    def alone(self, root: Path) -> list[HookFile]:
        """The hook files of the plugin in a folder, whether or not it is enabled."""
        origin = "skills-dir" if root.parent.name == "skills" else "inline"
        plugin_id = f"{self._manifest(root).name or root.name}@{origin}"
        return self._files(self._source(root, plugin_id))

    def from_folders(self, roots: Sequence[Path]) -> list[HookFile]:
        """The hook files of those plugins in a skills folder that are on."""
        files = []
        for root in roots:
            manifest = self._manifest(root)
            plugin_id = f"{manifest.name or root.name}@skills-dir"
            if self._enabled.get(plugin_id, manifest.default_enabled) is not False:
                files += self._files(self._source(root, plugin_id))
        return files

    def from_marketplaces(self, project: Path | None) -> list[HookFile]:
        """The hook files of the marketplace plugins that the settings turn on."""
        files = []
        for plugin_id, on in self._enabled.items():
            if on is True and not plugin_id.endswith(_NOT_FROM_A_MARKETPLACE):
                files += self._marketplace_plugin(plugin_id, project)
        return files

    def _marketplace_plugin(self, plugin_id: str, project: Path | None) -> list[HookFile]:
        name, _, marketplace_name = plugin_id.rpartition("@")
        index = self._user_folder / "plugins/known_marketplaces.json"
        known = self._reader.validated(index, _KnownMarketplaces)
        marketplace = _object_at(known.model_extra if known else None, marketplace_name)
        catalog, position, entry = self._catalog_entry(marketplace, name)

        is_local = _object_at(marketplace, "source").get("source") in ("directory", "file")
        if is_local and isinstance(entry.get("source"), str):
            root: Path | None = catalog.parent.parent / entry["source"]  # it runs in place
        else:
            root = self._installed_copy(plugin_id, project)
        if root is None or not root.is_dir():
            what = f"the plugin {plugin_id} is enabled but not installed, so its hooks do not run"
            file = str(index.with_name("installed_plugins.json"))
            self._reader.problems.append(Note(file, "", what, "install it or turn it off"))
            return []

        source = self._source(root, plugin_id)
        files = self._files(source)
        keys = ("plugins", position, "hooks")
        added = self._declared(replace(source, path=catalog), entry.get("hooks"), keys)
        # For an event that the marketplace's entry has hooks for, the plugin's own do not run.
        replaced = {entry.spec for file in added for entry in file.entries}
        own = [
            replace(file, entries=[entry for entry in file.entries if entry.spec not in replaced])
            for file in files
        ]
        return own + added

    def _catalog_entry(
        self, marketplace: dict[str, Any], name: str
    ) -> tuple[Path, int, dict[str, Any]]:
        """The marketplace's list of plugins, and the index and content of one plugin's entry."""
        location = marketplace.get("installLocation")
        if not isinstance(location, str):
            return Path(), 0, {}
        origin = _object_at(marketplace, "source")
        catalog = Path(origin.get("path", location) if origin.get("source") == "file" else location)
        if catalog.is_dir():
            catalog /= ".claude-plugin/marketplace.json"
        listed = self._reader.validated(catalog, _Marketplace)
        for position, entry in enumerate(listed.plugins if listed else ()):
            if entry.get("name") == name:
                return catalog, position, entry
        return catalog, 0, {}

    def _installed_copy(self, plugin_id: str, project: Path | None) -> Path | None:
        index = self._user_folder / "plugins/installed_plugins.json"
        installed = self._reader.validated(index, _InstalledPlugins)
        found = installed.plugins.get(plugin_id, []) if installed else []
        installs = found if isinstance(found, list) else [found]
        for_project = [one for one in installs if project and one.project_path == str(project)]
        for_user = [one for one in installs if not one.project_path]
        best = for_project or for_user or installs
        return Path(best[0].install_path) if best else None

    def _manifest(self, root: Path) -> _Manifest:
        return self._reader.validated(root / _MANIFEST, _Manifest) or _Manifest()

    def _source(self, root: Path, plugin_id: str) -> Source:
        """The plugin's manifest. Its other files differ only in their path."""
        by_place = "user" if root.is_relative_to(self._user_folder) else "project"
        options = self._options.get(plugin_id, {})
        return Source(
            root / _MANIFEST,
            self._scopes.get(plugin_id, by_place),
            plugin_root=root,
            plugin_id=plugin_id,
            plugin_options={name: _as_text(value) for name, value in options.items()},
        )

    def _files(self, source: Source) -> list[HookFile]:
        """`hooks/hooks.json`, then whatever the manifest names or holds."""
        root = source.plugin_root
        assert root
        self._reader.problems += frontmatter_hooks(root)
        usual = self._reader.hook_file(
            replace(source, path=root / "hooks/hooks.json"), DEFAULT_DIALECT
        )
        files = [usual] if usual else []
        declared = self._declared(source, self._manifest(root).hooks, ("hooks",))
        files += [file for file in declared if file is not usual]
        for file in files:
            if file.document.get("modules"):
                what, fix = "a mod is not run", "only Claude Code can run it"
                self._reader.problems.append(Note(str(file.source.path), "$.modules", what, fix))
        return files

    def _declared(self, source: Source, hooks: object, keys: Keys) -> list[HookFile]:
        """The hooks that a `hooks` key holds, or whose files it names."""
        assert source.plugin_root
        if isinstance(hooks, list):
            parts = [self._declared(source, part, (*keys, n)) for n, part in enumerate(hooks)]
            return [file for part in parts for file in part]
        if isinstance(hooks, str):
            path = source.plugin_root / hooks
            if not path.exists():
                what, fix = f"{path} is missing", "correct the path"
                self._reader.problems.append(Problem(str(source.path), "$.hooks", what, fix))
            named = self._reader.hook_file(replace(source, path=path), DEFAULT_DIALECT)
            return [named] if named else []
        if not isinstance(hooks, dict):
            return []
        inline = HookFile(source, DEFAULT_DIALECT)
        if isinstance(hooks.get("hooks"), dict):
            inline.read_events(hooks["hooks"], (*keys, "hooks"))
        else:
            inline.read_events(hooks, keys)
        return [inline]


def _object_at(value: object, *keys: str) -> dict[str, Any]:
    """The object at these keys, or an empty one if anything else is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _as_text(option: object) -> str:
    """As JavaScript writes a value into a string."""
    if isinstance(option, list):
        return ",".join(map(_as_text, option))
    return option if isinstance(option, str) else json.dumps(option)
