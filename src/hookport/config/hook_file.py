"""The entries of one hook file. A mistake costs only the entry that has it."""

from __future__ import annotations

import json
from collections.abc import Container
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from hookport.config.file_format import Source
from hookport.config.json_file import ModelT, RepeatedKeys, json_path, validate
from hookport.config.models import HANDLER_TYPES, CommandHandler, Group, Handler, Settings
from hookport.config.problem import ConfigError, Overlooked, Problem
from hookport.errors import HookportError
from hookport.policy.rule import Rule, known_spec
from hookport.protocol.host import Dialect
from hookport.protocol.table import TABLE, EventSpec

Keys = tuple[str | int, ...]

_EVENTS_IN_LOWER_CASE = {name.lower(): name for name in TABLE}
_HANDLER_KEYS = ("onFailure", "if", "timeout", "async")
_COMMENT_MARKS = ("$", "_", "/")  # Keys that start so are notes, such as "$comment" and "//".


@dataclass(frozen=True, eq=False)
class Entry:
    """One handler in a file."""

    source: Source
    keys: Keys  # the way to it from the top of the file
    spec: EventSpec
    matcher: str | None
    handler: Handler | None  # None if it is invalid
    raw: Any  # as it is written

    @property
    def path(self) -> str:
        """Its JSON path."""
        return json_path(self.keys)

    @property
    def place(self) -> str:
        """Its file and JSON path."""
        return f"{self.source.path}: {self.path}"

    @property
    def content(self) -> str:
        """A text that is the same for a handler wherever it is moved."""
        return json.dumps([self.spec.name, self.matcher, self.raw], sort_keys=True)

    @property
    def fails_closed(self) -> bool:
        """Whether it asks to block when it fails. This works on an invalid entry too."""
        return _asks_to_block(self.raw)

    def problem(self, what: str, fix: str) -> Problem:
        """A problem with this entry."""
        return Problem(str(self.source.path), self.path, what, fix)


@dataclass
class HookFile:
    """What one file holds. It is empty until `read` is given the file's document."""

    source: Source
    dialect: Dialect
    document: dict[str, Any] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    entries: list[Entry] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # The text of each part that could not be read, and of those that came as a hook went.
    _broken: set[str] = field(default_factory=set)
    _broken_with_loss: set[str] = field(default_factory=set)

    def read(self, document: dict[str, Any]) -> HookFile:
        """Take in the whole file. Raises ConfigError if, as a whole, it makes no sense."""
        if self.source.retired:
            if document.get("hooks"):
                self._note(("hooks",), "hooks in this file do not run", self.source.retired)
            return self
        self.document = document
        if self.source.format.has_settings:
            self._read_settings(document)
        self._note_repeated_keys(document, (), among={"hooks", *TABLE})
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
        """Take in an object of events, which stands at `keys` in the file."""
        if not isinstance(events, dict):
            fix = 'write {"PreToolUse": [{"matcher": "Bash", "hooks": [...]}]}'
            file = str(self.source.path)
            raise ConfigError(Problem(file, json_path(keys), "not an object of events", fix))
        self._note_repeated_keys(events, keys)
        for name, groups in events.items():
            if not name.startswith(_COMMENT_MARKS):
                self._read_event(name, groups, (*keys, name))

    def keep_last_good(self, earlier: HookFile) -> None:
        """A hook that goes in the edit that brings a mistake runs on until that is mended."""
        present = {entry.content for entry in self.entries if entry.handler}
        lost = [e for e in earlier.entries if e.handler and e.content not in present]
        harmless = earlier._broken - earlier._broken_with_loss
        if lost and self._broken - harmless:
            self._broken_with_loss = self._broken - harmless
            places = {entry.keys for entry in lost}
            self.entries = [e for e in self.entries if e.handler or e.keys not in places] + lost

    def _read_settings(self, document: dict[str, Any]) -> None:
        """Each setting is validated alone, and each variable too, so that the others apply."""

        def is_valid(key: str, value: object) -> bool:
            return self._validate(Settings, {key: value}, ()) is not None

        known = {field.alias for field in Settings.model_fields.values()}
        given = {key: value for key, value in document.items() if key in known}
        if isinstance(env := given.get("env"), dict):
            given["env"] = {name: env[name] for name in env if is_valid("env", {name: env[name]})}
        valid = {key: value for key, value in given.items() if is_valid(key, value)}
        self.settings = Settings.model_validate(valid)

    def _read_event(self, name: str, groups: object, keys: Keys) -> None:
        if self.source.format.snake_case_events and name.islower():
            name = _EVENTS_IN_LOWER_CASE.get(name.replace("_", ""), name)
        try:
            spec = known_spec(name)
        except HookportError as error:
            what, _, hint = str(error).partition("; ")
            self._skip(keys, groups, what, hint or "use one of the documented events")
            return
        if not isinstance(groups, list):
            self._keep_failing_closed(spec, groups, keys)
            self._skip(keys, groups, "not a list", 'write [{"matcher": ..., "hooks": [...]}]')
            return
        for index, group in enumerate(groups):
            self._read_group(spec, group, (*keys, index))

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
            self._keep_failing_closed(spec, raw, keys)
            return
        self._note_repeated_keys(raw, keys)
        for key in _HANDLER_KEYS:
            if key in raw:
                what = "this key is ignored here"
                self._note((*keys, key), what, "put it in each handler", Overlooked)
        for index, handler in enumerate(group.hooks):
            self._read_handler(spec, group.matcher, handler, (*keys, "hooks", index))

    def _read_handler(self, spec: EventSpec, matcher: str | None, raw: Any, keys: Keys) -> None:
        self._note_repeated_keys(raw, keys)
        handler = self._valid_handler(raw, keys)
        fault = handler and self._why_it_never_fires(spec, matcher, handler.when)
        if isinstance(handler, CommandHandler) and not handler.command.strip():
            fault = "the command is empty"
        if fault:
            self._note(keys, fault, "correct it", Overlooked)
            self._broken.add(json.dumps([matcher, raw]))
            handler = None
        if handler is None and self._why_it_never_fires(spec, matcher):
            matcher = None
        self.entries.append(Entry(self.source, keys, spec, matcher, handler, raw))

    def _valid_handler(self, raw: Any, keys: Keys) -> Handler | None:
        if not (isinstance(raw, dict) and isinstance(kind := raw.get("type"), str)):
            return self._validate(Handler, raw, keys)
        if kind not in HANDLER_TYPES:
            fix = f"use one of {', '.join(HANDLER_TYPES)}"
            self._skip(keys, raw, f"there is no handler type {kind!r}", fix)
            return None
        model, needed = HANDLER_TYPES[kind]
        for key in needed:
            if not isinstance(raw.get(key), str):
                self._skip(keys, raw, f'the {kind} hook has no "{key}"', f'add "{key}"')
                return None
        return self._validate(model, raw, keys)

    def _why_it_never_fires(
        self, spec: EventSpec, matcher: str | None, when: str | None = None
    ) -> str | None:
        if not spec.on:
            matcher = None
        try:
            Rule(spec, "", "", matcher=matcher, when=when, dialect=self.dialect)
        except HookportError as error:
            return str(error)
        return None

    def _keep_failing_closed(self, spec: EventSpec, raw: object, keys: Keys) -> None:
        """A guard that asked to fail closed does so, even if its whole group is invalid."""
        if not _asks_to_block(raw):
            return
        matcher = raw.get("matcher") if isinstance(raw, dict) else None
        if not isinstance(matcher, str) or self._why_it_never_fires(spec, matcher):
            matcher = None
        self.entries.append(Entry(self.source, keys, spec, matcher, None, raw))

    def _validate(self, model: type[ModelT], value: object, keys: Keys) -> ModelT | None:
        try:
            return validate(model, value, str(self.source.path), json_path(keys))
        except ConfigError as error:
            self.problems.append(error.problem)
            if keys:  # An invalid setting is no reason to hold on to a deleted hook.
                self._broken.add(json.dumps(value))
            return None

    def _note_repeated_keys(
        self, raw: object, keys: Keys, among: Container[str] | None = None
    ) -> None:
        for key in raw.repeated if isinstance(raw, RepeatedKeys) else ():
            if not key.startswith(_COMMENT_MARKS) and (among is None or key in among):
                what = "this key is there more than once, and only the last counts"
                self._note((*keys, key), what, "merge them", Overlooked)

    def _note(self, keys: Keys, what: str, fix: str, kind: type[Problem] = Problem) -> None:
        self.problems.append(kind(str(self.source.path), json_path(keys), what, fix))

    def _skip(self, keys: Keys, raw: object, what: str, fix: str) -> None:
        self._note(keys, what, fix)
        self._broken.add(json.dumps(raw))


def disables(files: list[HookFile]) -> bool:
    """Whether the last file to set `disableAllHooks` turns it on."""
    for file in reversed(files):
        if file.settings.disable_all_hooks is not None:
            return file.settings.disable_all_hooks
    return False


def _asks_to_block(raw: object) -> bool:
    return '"onFailure": "block"' in json.dumps(raw)  # In a string, the quotes would be escaped.


def _is_meant_as_event(key: str, value: object) -> bool:
    if key in TABLE:
        return True
    if '"command": ' not in json.dumps(value):
        return False
    return bool(get_close_matches(key.lower().replace("_", ""), _EVENTS_IN_LOWER_CASE, cutoff=0.85))


def _looks_like_groups(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(g, dict) and "hooks" in g for g in value)
