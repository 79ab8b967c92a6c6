"""A host's configured hooks as a policy."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hookport.config.entry_rules import NotRun, rule_for
from hookport.config.hook_file import Entry, HookFile, disables
from hookport.config.json_file import Problem
from hookport.config.layers import Layers
from hookport.config.plugins import enabled_roots, folder_plugins, hook_file, plugin_files
from hookport.config.sources import Source, sources, user_folder
from hookport.policy.failure import failure
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.protocol.decision import Decision
from hookport.protocol.dialects import dialect_of
from hookport.protocol.table import TABLE

StrPath = str | os.PathLike[str]
Listing = tuple[list[Source], list[Path]]  # the files, and the plugin folders


class ConfiguredPolicy(Policy):
    """Looks at its files before every decision. Rules can be added to it like any policy."""

    def __init__(
        self, host: str, project: Path | None, listing: Callable[[], Listing], enable: bool = False
    ) -> None:
        super().__init__(host=host)
        self.project = project
        self._listing = listing
        self._enables_plugins = enable
        self.version = 0  # counts the changes to the files
        self._lock = threading.Lock()
        self._layers = Layers()
        self._listed: Listing | None = None
        self._entries: dict[Entry, Rule | None] = {}
        self._files: list[HookFile] = []
        self._rules: list[Rule] = []
        self._problems: list[Problem] = []
        self._untold: list[Problem] = []
        self._refresh()

    @property
    def problems(self) -> list[Problem]:
        """What is wrong with the files now. `decide` reports each once."""
        self._refresh()
        return self._problems

    @property
    def unreadable(self) -> list[Problem]:
        """The problems of files that have never been read, so that none of their hooks run."""
        self._refresh()
        with self._lock:
            layers = self._layers.broken()
            return [layer.error.problem for layer in layers if layer.error and layer.value is None]

    def files(self) -> list[HookFile]:
        """The settings files, plugins' apart. A later one's settings override an earlier one's."""
        self._refresh()
        return self._files

    def entries(self) -> dict[Entry, Rule | None]:
        """Every handler in force, with its rule if it has one."""
        self._refresh()
        return self._entries

    def rules(self, event_name: str | None = None) -> Sequence[Rule]:
        self._refresh()
        configured = [rule for rule in self._rules if event_name in (None, rule.spec.name)]
        return [*configured, *super().rules(event_name)]

    def notices(self) -> list[Decision]:
        with self._lock:
            untold, self._untold = self._untold, []
        return [*(failure(False, str(problem)) for problem in untold), *super().notices()]

    def _refresh(self) -> None:
        with self._lock:
            listed = self._listing()
            if self._layers.refresh() or listed != self._listed:
                self._listed = listed
                self.version += 1
                self._rebuild(*listed)

    def _rebuild(self, listed: list[Source], plugin_folders: list[Path]) -> None:
        self._layers.start_pass()
        problems: list[Problem] = []
        files = [
            file for source in listed if (file := hook_file(self._layers, source, self.dialect))
        ]
        by_precedence = sorted(files, key=lambda file: file.source.scope == "managed")
        env = {k: str(v) for file in by_precedence for k, v in file.settings.env.items()}
        files = self._in_force(files, by_precedence, plugin_folders, problems)
        entries: dict[Entry, Rule | None] = {}
        for file in files:
            problems += file.problems
            for entry in file.entries:
                entries[entry] = rule_for(entry, self.dialect, str(self.project or "") or None, env)
        rules = [rule for rule in entries.values() if rule]
        for layer in self._layers.broken():
            assert layer.error
            problems.append(layer.error.problem)
            if layer.error.over_limit and layer.value is None:
                rules += _refusals(layer.error.problem)
        self._untold = [p for p in problems if p in self._untold or p not in self._problems]
        self._entries, self._rules, self._problems = entries, rules, problems
        self._files = by_precedence

    def _in_force(
        self,
        files: list[HookFile],
        by_precedence: list[HookFile],
        plugin_folders: list[Path],
        problems: list[Problem],
    ) -> list[HookFile]:
        """The files whose hooks run, the plugins' included."""
        managed = [file for file in files if file.source.scope == "managed"]
        if disables(managed):
            return []
        if disables(by_precedence):
            return managed
        if any(file.settings.allow_managed_hooks_only for file in managed):
            files, by_precedence, plugin_folders = managed, managed, []
        enabled: dict[str, Any] = {}
        scopes: dict[str | None, str] = {}
        for file in by_precedence if self._enables_plugins else ():
            enabled |= file.settings.enabled_plugins
            scopes |= dict.fromkeys(file.settings.enabled_plugins, file.source.scope)
        plugins: list[tuple[str | None, Path]] = [
            *enabled_roots(self._layers, enabled, self.project, problems),
            *(
                (None, r)
                for r in plugin_folders
                if enabled.get(f"{r.name}@skills-dir") is not False
            ),
        ]
        for plugin_id, root in plugins:
            by_place = "user" if root.is_relative_to(user_folder("claude")) else "project"
            scope = scopes.get(plugin_id, by_place)
            files = files + plugin_files(self._layers, root, plugin_id, scope, problems)
        return files


def _refusals(problem: Problem) -> list[Rule]:
    """The limit is hookport's, not the host's, and the file may hold guards."""
    name = f"every hook ({problem.what})"
    return [NotRun(r, name, problem.file, on_failure="block") for r in TABLE.values() if r.gates]


def _absolute(path: StrPath | None) -> Path | None:
    return None if path is None else Path(os.path.abspath(path))


def load(host: str = "claude", project: StrPath | None = None) -> ConfiguredPolicy:
    """A host's configured hooks. A project's are its author's code, so it must be named."""
    root = _absolute(project)
    dialect_of(host)

    def listing() -> Listing:
        return sources(host, root), folder_plugins(root) if host == "claude" else []

    return ConfiguredPolicy(host, root, listing, enable=True)


def load_settings(
    file: StrPath, host: str = "claude", project: StrPath | None = None
) -> ConfiguredPolicy:
    """The hooks of one settings file."""
    source = Source(Path(os.path.abspath(file)), "file", bare=host == "opencode")
    return ConfiguredPolicy(host, _absolute(project), lambda: ([source], []))


def load_plugin(
    folder: StrPath, host: str = "claude", project: StrPath | None = None
) -> ConfiguredPolicy:
    """The hooks of one plugin."""
    root = Path(os.path.abspath(folder))
    return ConfiguredPolicy(host, _absolute(project), lambda: ([], [root]))
