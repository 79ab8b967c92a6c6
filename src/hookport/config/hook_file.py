"""The entries of one hook file. A mistake costs only the entry that has it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from hookport.config.json_file import ConfigError, Problem, validate
from hookport.config.models import CommandHandler, Group, Handler, Settings
from hookport.config.sources import Source
from hookport.policy.rule import known_row
from hookport.protocol.dialects import Dialect
from hookport.protocol.limits import HookportError
from hookport.protocol.table import TABLE, Row

Keys = tuple[str | int, ...]
_SNAKE_CASE = {name.lower(): name for name in TABLE}


@dataclass(frozen=True, eq=False)
class Entry:
    """One handler. `handler` is None if it is invalid."""

    source: Source
    keys: Keys
    row: Row
    matcher: str | None
    handler: Handler | None
    raw: Any

    @property
    def path(self) -> str:
        return json_path(self.keys)

    def problem(self, what: str, fix: str) -> Problem:
        return Problem(str(self.source.path), self.path, what, fix)


def json_path(keys: Keys) -> str:
    return "$" + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)


@dataclass
class HookFile:
    source: Source
    dialect: Dialect
    settings: Settings = field(default_factory=Settings)
    entries: list[Entry] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    broken: list[Keys] = field(default_factory=list)  # the parts that could not be read

    def read(self, document: dict[str, Any]) -> HookFile:
        """Raises ConfigError if the file as a whole makes no sense."""
        if self.source.retired:
            if document.get("hooks"):
                fix = f"move them with `hookport import --host {self.dialect.name}`"
                self._note(("hooks",), "hooks in this file do not run", fix)
            return self
        if self.dialect.name == "claude" and not self.source.plugin_root:
            self._read_settings(document)
        if self.source.plugin_root and document.get("modules"):
            self._note(("modules",), "a mod is not run", "only Claude Code can run it")
        for key, value in document.items():
            if key == "hooks":
                self.read_events(value, (key,))
            elif self.source.bare and (key in TABLE or _looks_like_groups(value)):
                self._read_event(key, value, (key,))
            elif key in TABLE:
                self._note((key,), "an event at the top level is ignored", 'put it inside "hooks"')
        return self

    def read_events(self, events: object, keys: Keys) -> None:
        if not isinstance(events, dict):
            fix = 'write {"PreToolUse": [{"matcher": "Bash", "hooks": [...]}]}'
            problem = Problem(
                str(self.source.path), json_path(keys), "not an object of events", fix
            )
            raise ConfigError(problem)
        for name, groups in events.items():
            if name in TABLE or not name.startswith(("$", "_", "/")):
                self._read_event(name, groups, (*keys, name))

    def _read_settings(self, document: dict[str, Any]) -> None:
        valid = {}
        for key in ("env", "disableAllHooks", "allowManagedHooksOnly", "enabledPlugins"):
            if key in document and self._validate(Settings, {key: document[key]}, ()):
                valid[key] = document[key]
        self.settings = Settings.model_validate(valid)

    def _read_event(self, name: str, groups: object, keys: Keys) -> None:
        if self.dialect.snake_case_events and name.islower():
            name = _SNAKE_CASE.get(name.replace("_", ""), name)
        try:
            row = known_row(name)
        except HookportError as error:
            what, _, hint = str(error).partition("; ")
            return self._note(keys, what, hint or "use one of the documented events")
        if not isinstance(groups, list):
            return self._note(keys, "not a list", 'write [{"matcher": ..., "hooks": [...]}]')
        for index, group in enumerate(groups):
            self._read_group(row, group, (*keys, index))
        return None

    def _read_group(self, row: Row, raw: object, keys: Keys) -> None:
        if isinstance(raw, dict) and "hooks" not in raw and raw.keys() & {"type", "command"}:
            fix = 'wrap it as {"hooks": [{"type": "command", ...}]}'
            return self._note(keys, "a handler with no enclosing `hooks` list", fix)
        if isinstance(raw, dict) and isinstance(raw.get("hooks"), dict):
            fix = 'write "hooks": [{...}], with brackets'
            return self._note((*keys, "hooks"), "an object where a list belongs", fix)
        if group := self._validate(Group, raw, keys):
            for index, given in enumerate(group.hooks):
                at = (*keys, "hooks", index)
                is_command = isinstance(given, dict) and given.get("type") == "command"
                handler = self._validate(CommandHandler if is_command else Handler, given, at)
                self.entries.append(Entry(self.source, at, row, group.matcher, handler, given))
        return None

    def _validate(self, model: Any, value: object, keys: Keys) -> Any:
        try:
            return validate(model, value, str(self.source.path), json_path(keys))
        except ConfigError as error:
            self.problems.append(error.problem)
            self.broken += [keys] if keys else []
            return None

    def _note(self, keys: Keys, what: str, fix: str) -> None:
        self.problems.append(Problem(str(self.source.path), json_path(keys), what, fix))
        self.broken.append(keys)

    def keep_last_good(self, earlier: HookFile) -> None:
        """An edit that breaks a guard leaves it running as it was."""
        nothing_works = bool(self.broken) and not any(entry.handler for entry in self.entries)
        kept = [
            entry
            for entry in earlier.entries
            if entry.handler
            and (nothing_works or any(entry.keys[: len(keys)] == keys for keys in self.broken))
        ]
        replaced = {entry.keys for entry in kept}
        self.entries = [e for e in self.entries if e.handler or e.keys not in replaced] + kept


def _looks_like_groups(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(g, dict) and "hooks" in g for g in value)
