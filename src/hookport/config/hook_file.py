"""The entries of one hook file. A mistake costs only the entry that has it."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from hookport.config.json_file import ConfigError, Overlooked, Problem, validate
from hookport.config.models import CommandHandler, Group, Handler, Settings
from hookport.config.sources import Source
from hookport.errors import HookportError
from hookport.policy.rule import Rule, known_spec
from hookport.protocol.dialects import Dialect
from hookport.protocol.table import TABLE, EventSpec

Keys = tuple[str | int, ...]
_SNAKE_CASE = {name.lower(): name for name in TABLE}
_HANDLER_KEYS = ("onFailure", "if", "timeout", "async")


@dataclass(frozen=True, eq=False)
class Entry:
    """One handler. `handler` is None if it is invalid."""

    source: Source
    keys: Keys
    spec: EventSpec
    matcher: str | None
    handler: Handler | None
    raw: Any

    @property
    def path(self) -> str:
        return json_path(self.keys)

    @property
    def place(self) -> str:
        return f"{self.source.path}: {self.path}"

    @property
    def content(self) -> str:
        """The same for a handler wherever it is moved."""
        return json.dumps([self.spec.name, self.matcher, self.raw], sort_keys=True)

    @property
    def fails_closed(self) -> bool:
        return _asks_to_block(self.raw)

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
    broken: set[str] = field(default_factory=set)  # the text of each part that could not be read
    suspect: set[str] = field(default_factory=set)  # those that came with the loss of a hook

    def read(self, document: dict[str, Any]) -> HookFile:
        """Raises ConfigError if the file as a whole makes no sense."""
        if self.source.retired:
            if document.get("hooks"):
                fix = f"move them with `hookport import --host {self.dialect.name}`"
                self._note(("hooks",), "hooks in this file do not run", f"{fix}, then delete them")
            return self
        if self.dialect.name == "claude" and not self.source.plugin_root:
            self._read_settings(document)
        if self.source.plugin_root and document.get("modules"):
            self._note(("modules",), "a mod is not run", "only Claude Code can run it")
        for key, value in document.items():
            if key == "hooks":
                self.read_events(value, (key,))
            elif self.source.bare and (_is_meant_as_event(key, value) or _looks_like_groups(value)):
                self._read_event(key, value, (key,))
            elif _is_meant_as_event(key, value):
                what = "an event at the top level is ignored"
                self._skip((key,), value, what, 'put it inside "hooks"')
            elif key.lower() in ("hooks", "hook") and isinstance(value, dict):
                self._skip((key,), value, "this key is ignored", 'write "hooks"')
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
        def is_valid(key: str, value: object) -> bool:
            return bool(self._validate(Settings, {key: value}, ()))

        if isinstance(env := document.get("env"), dict):
            document = document | {"env": {k: v for k, v in env.items() if is_valid("env", {k: v})}}
        valid = {}
        for key in ("env", "disableAllHooks", "allowManagedHooksOnly", "enabledPlugins"):
            if key in document and is_valid(key, document[key]):
                valid[key] = document[key]
        self.settings = Settings.model_validate(valid)

    def _read_event(self, name: str, groups: object, keys: Keys) -> None:
        if self.dialect.snake_case_events and name.islower():
            name = _SNAKE_CASE.get(name.replace("_", ""), name)
        try:
            spec = known_spec(name)
        except HookportError as error:
            what, _, hint = str(error).partition("; ")
            return self._skip(keys, groups, what, hint or "use one of the documented events")
        if not isinstance(groups, list):
            self._stand_in(spec, groups, keys)
            return self._skip(
                keys, groups, "not a list", 'write [{"matcher": ..., "hooks": [...]}]'
            )
        for index, group in enumerate(groups):
            self._read_group(spec, group, (*keys, index))
        return None

    def _read_group(self, spec: EventSpec, raw: Any, keys: Keys) -> None:
        group = None
        if isinstance(raw, dict) and "hooks" not in raw and raw.keys() & {"type", "command"}:
            fix = 'wrap it as {"hooks": [{"type": "command", ...}]}'
            self._skip(keys, raw, "a handler with no enclosing `hooks` list", fix)
        elif isinstance(raw, dict) and isinstance(raw.get("hooks"), dict):
            fix = 'write "hooks": [{...}], with brackets'
            self._skip((*keys, "hooks"), raw, "an object where a list belongs", fix)
        else:
            group = self._validate(Group, raw, keys)
        if group is None:
            return self._stand_in(spec, raw, keys)
        for key in filter(raw.__contains__, _HANDLER_KEYS):
            self._note(
                (*keys, key), "this key is ignored here", "put it in each handler", Overlooked
            )
        for index, given in enumerate(group.hooks):
            self._read_handler(spec, group.matcher, given, (*keys, "hooks", index))
        return None

    def _read_handler(self, spec: EventSpec, matcher: str | None, raw: Any, keys: Keys) -> None:
        is_command = isinstance(raw, dict) and raw.get("type") == "command"
        handler = self._validate(CommandHandler if is_command else Handler, raw, keys)
        fault = handler and self._never_fires(spec, matcher, handler.when)
        if handler and is_command and not handler.command.strip():
            fault = "the command is empty"
        if fault:
            self._note(keys, fault, "correct it", Overlooked)
            self.broken.add(json.dumps([matcher, raw]))
            handler = None
        if handler is None and self._never_fires(spec, matcher):
            matcher = None
        self.entries.append(Entry(self.source, keys, spec, matcher, handler, raw))

    def _never_fires(
        self, spec: EventSpec, matcher: str | None, when: str | None = None
    ) -> str | None:
        try:
            Rule(
                spec, "", "", matcher=matcher if spec.on else None, when=when, dialect=self.dialect
            )
        except HookportError as error:
            return str(error)
        return None

    def _stand_in(self, spec: EventSpec, raw: object, keys: Keys) -> None:
        """A guard that asked to fail closed does so, even if its whole group is invalid."""
        if _asks_to_block(raw):
            matcher = raw.get("matcher") if isinstance(raw, dict) else None
            usable = isinstance(matcher, str) and not self._never_fires(spec, matcher)
            self.entries.append(
                Entry(self.source, keys, spec, matcher if usable else None, None, raw)
            )

    def _validate(self, model: Any, value: object, keys: Keys) -> Any:
        try:
            return validate(model, value, str(self.source.path), json_path(keys))
        except ConfigError as error:
            self.problems.append(error.problem)
            if keys:
                self.broken.add(json.dumps(value))
            return None

    def _note(self, keys: Keys, what: str, fix: str, kind: type[Problem] = Problem) -> None:
        self.problems.append(kind(str(self.source.path), json_path(keys), what, fix))

    def _skip(self, keys: Keys, raw: object, what: str, fix: str) -> None:
        self._note(keys, what, fix)
        self.broken.add(json.dumps(raw))

    def keep_last_good(self, earlier: HookFile) -> None:
        """A hook that goes in the edit that brings a mistake runs on until that is mended."""
        present = {entry.content for entry in self.entries if entry.handler}
        lost = [e for e in earlier.entries if e.handler and e.content not in present]
        self.suspect = self.broken - (earlier.broken - earlier.suspect) if lost else set()
        if self.suspect:
            places = {entry.keys for entry in lost}
            self.entries = [e for e in self.entries if e.handler or e.keys not in places] + lost


def disables(files: list[HookFile]) -> bool:
    """Whether the last file to set `disableAllHooks` turns it on."""
    settings = (file.settings.disable_all_hooks for file in reversed(files))
    return next((setting for setting in settings if setting is not None), False)


def _asks_to_block(raw: object) -> bool:
    return '"onFailure": "block"' in json.dumps(raw)  # in a string, the quotes would be escaped


def _is_meant_as_event(key: str, value: object) -> bool:
    alike = get_close_matches(key.lower().replace("_", ""), _SNAKE_CASE, cutoff=0.85)
    return key in TABLE or (bool(alike) and '"command": ' in json.dumps(value))


def _looks_like_groups(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(g, dict) and "hooks" in g for g in value)
