"""Find Claude Code's enabled plugins, and the hook files of each."""

from __future__ import annotations

import json
import os
import re

from hookport.config.hook_file import FileReader, HookFile
from hookport.config.json_file import Keys, Model, field
from hookport.config.layout import Documents, Source
from hookport.config.problem import Note, Problem
from hookport.protocol.host import DEFAULT_DIALECT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

_MANIFEST = ".claude-plugin/plugin.json"
_NOT_FROM_A_MARKETPLACE = ("@builtin", "@skills-dir", "@inline")


class _Manifest(Model):
    name: str | None = None
    default_enabled: bool = True
    hooks: str | dict[str, Any] | list[str | dict[str, Any]] | None = None


class _InstalledPlugins(Model):
    plugins: dict[str, list[dict[str, Any]] | dict[str, Any]] = field({})


class _Marketplace(Model):
    plugins: list[dict[str, Any]] = field([])


class _KnownMarketplaces(Model):
    """Its keys are the marketplaces' names."""


def in_skills_folders(folders: Sequence[str]) -> list[str]:
    """Plugins that load from a skills folder. hookport's own mods hold no hooks to read."""
    return [
        skill
        for folder in folders
        for skill in files_in(f"{folder}/skills")
        if os.path.exists(f"{skill}/{_MANIFEST}")
        if not os.path.basename(skill).startswith("hookport-")
    ]


def files_in(folder: str) -> list[str]:
    """The path of everything in a folder, in order. There is none if it cannot be read."""
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def frontmatter_hooks(folder: str) -> Iterator[Problem]:
    """Name the skills and agents with hooks. Only Claude Code knows when one of them is active."""
    files = [f"{skill}/SKILL.md" for skill in files_in(f"{folder}/skills")]
    for kind in ("agents", "commands"):
        for inner, _, names in sorted(os.walk(f"{folder}/{kind}")):
            files += [f"{inner}/{name}" for name in sorted(names) if name.endswith(".md")]
    for file in filter(_has_frontmatter_hooks, files):
        what = "the hooks in its frontmatter are run only by Claude Code itself"
        yield Note(file, "", what, "to run them elsewhere, copy them to settings")


def _has_frontmatter_hooks(path: str) -> bool:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            frontmatter = re.match(r"---\s*?\n(.*?)^---", file.read(), re.DOTALL | re.MULTILINE)
    except OSError:
        return False  # Claude Code cannot read it either.
    return bool(frontmatter and re.search(r"^hooks\s*:", frontmatter[1], re.MULTILINE))


class Plugins:
    """Reads plugins as the settings in `documents` choose and configure them."""

    def __init__(self, reader: FileReader, user_folder: str, documents: Documents) -> None:
        self._reader = reader
        self._user_folder = user_folder
        self._installs = f"{user_folder}/plugins/installed_plugins.json"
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

    def alone(self, root: str) -> list[HookFile]:
        """The hook files of the plugin in a folder, whether or not it is enabled."""
        origin = "skills-dir" if os.path.dirname(root).endswith("/skills") else "inline"
        plugin_id = f"{self._manifest(root).name or os.path.basename(root)}@{origin}"
        return self._files(self._source(root, plugin_id))

    def from_folders(self, roots: Sequence[str]) -> list[HookFile]:
        """The hook files of those plugins in a skills folder that are on."""
        files = []
        for root in roots:
            manifest = self._manifest(root)
            plugin_id = f"{manifest.name or os.path.basename(root)}@skills-dir"
            if self._enabled.get(plugin_id, manifest.default_enabled) is not False:
                files += self._files(self._source(root, plugin_id))
        return files

    def from_marketplaces(self, project: str | None) -> list[HookFile]:
        """The hook files of the marketplace plugins that the settings turn on."""
        files = []
        for plugin_id, on in self._enabled.items():
            if on is True and not plugin_id.endswith(_NOT_FROM_A_MARKETPLACE):
                files += self._marketplace_plugin(plugin_id, project)
        return files

    def _marketplace_plugin(self, plugin_id: str, project: str | None) -> list[HookFile]:
        name, _, marketplace_name = plugin_id.rpartition("@")
        index = f"{self._user_folder}/plugins/known_marketplaces.json"
        known = self._reader.validated(index, _KnownMarketplaces)
        marketplace = _object_at(known.raw if known else None, marketplace_name)
        catalog, position, entry = self._catalog_entry(marketplace, name)

        is_local = _object_at(marketplace, "source").get("source") in ("directory", "file")
        if is_local and isinstance(entry.get("source"), str):
            # It runs in place.
            root: str | None = _joined(os.path.dirname(os.path.dirname(catalog)), entry["source"])
        else:
            root = self._installed_copy(plugin_id, project)
        if root is None or not os.path.isdir(root):
            what = f"the plugin {plugin_id} is enabled but not installed, so its hooks do not run"
            self._reader.problems.append(
                Note(self._installs, "", what, "install it or turn it off")
            )
            return []

        source = self._source(root, plugin_id)
        files = self._files(source)
        keys = ("plugins", position, "hooks")
        added = self._declared(source.replace(file=catalog), entry.get("hooks"), keys)
        # For an event that the marketplace's entry has hooks for, the plugin's own do not run.
        replaced = {entry.spec for file in added for entry in file.entries}
        return [file.without_events(replaced) for file in files] + added

    def _catalog_entry(
        self, marketplace: dict[str, Any], name: str
    ) -> tuple[str, int, dict[str, Any]]:
        """The marketplace's list of plugins, and the index and content of one plugin's entry."""
        location = marketplace.get("installLocation")
        if not isinstance(location, str):
            return "", 0, {}
        origin = _object_at(marketplace, "source")
        catalog = str(origin.get("path", location) if origin.get("source") == "file" else location)
        if os.path.isdir(catalog):
            catalog = _joined(catalog, ".claude-plugin/marketplace.json")
        listed = self._reader.validated(catalog, _Marketplace)
        for position, entry in enumerate(listed.plugins if listed else ()):
            if entry.get("name") == name:
                return catalog, position, entry
        return catalog, 0, {}

    def _installed_copy(self, plugin_id: str, project: str | None) -> str | None:
        installed = self._reader.validated(self._installs, _InstalledPlugins)
        found = installed.plugins.get(plugin_id, []) if installed else []
        listed = found if isinstance(found, list) else [found]
        installs = [one for one in listed if isinstance(one.get("installPath"), str)]
        for_project = [one for one in installs if project and one.get("projectPath") == project]
        for_user = [one for one in installs if not one.get("projectPath")]
        best = for_project or for_user or installs
        return os.path.normpath(best[0]["installPath"]) if best else None

    def _manifest(self, root: str) -> _Manifest:
        return self._reader.validated(_joined(root, _MANIFEST), _Manifest) or _Manifest({})

    def _source(self, root: str, plugin_id: str) -> Source:
        """The plugin's manifest. Its other files differ only in their path."""
        by_place = "user" if root.startswith(f"{self._user_folder}/") else "project"
        options = self._options.get(plugin_id, {})
        return Source(
            _joined(root, _MANIFEST),
            self._scopes.get(plugin_id, by_place),
            plugin_folder=root,
            plugin_id=plugin_id,
            plugin_options={name: _as_text(value) for name, value in options.items()},
        )

    def _files(self, source: Source) -> list[HookFile]:
        """`hooks/hooks.json`, then whatever the manifest names or holds."""
        root = str(source.plugin_folder)
        self._reader.problems += frontmatter_hooks(root)
        usual = self._reader.hook_file(
            source.replace(file=_joined(root, "hooks/hooks.json")), DEFAULT_DIALECT
        )
        files = [usual] if usual else []
        declared = self._declared(source, self._manifest(root).hooks, ("hooks",))
        files += [file for file in declared if file is not usual]
        for file in files:
            if file.document.get("modules"):
                what, fix = "a mod is not run", "only Claude Code can run it"
                self._reader.problems.append(Note(str(file.source.file), "$.modules", what, fix))
        return files

    def _declared(self, source: Source, hooks: object, keys: Keys) -> list[HookFile]:
        """The hooks that a `hooks` key holds, or whose files it names."""
        if isinstance(hooks, list):
            parts = [self._declared(source, part, (*keys, n)) for n, part in enumerate(hooks)]
            return [file for part in parts for file in part]
        if isinstance(hooks, str):
            path = _joined(str(source.plugin_folder), hooks)
            if not os.path.exists(path):
                what, fix = f"{path} is missing", "correct the path"
                self._reader.problems.append(Problem(str(source.file), "$.hooks", what, fix))
            named = self._reader.hook_file(source.replace(file=path), DEFAULT_DIALECT)
            return [named] if named else []
        if not isinstance(hooks, dict):
            return []
        inline = HookFile(source, DEFAULT_DIALECT)
        if isinstance(hooks.get("hooks"), dict):
            inline.read_events(hooks["hooks"], (*keys, "hooks"))
        else:
            inline.read_events(hooks, keys)
        return [inline]


def _joined(folder: str, path: str) -> str:
    """The path from a folder, in one spelling, so that a file that is named twice is read once."""
    return os.path.normpath(os.path.join(folder, path))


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
