"""A hook file: where it is, what a valid entry is, the entries that it has, and its changes.

A mistake costs only the entry that has it.
"""

from __future__ import annotations

import json
import sys

from hookport.config.json_file import Keys, Model, RepeatedKeys, StrPath, field, json_path, parse
from hookport.config.problem import ConfigError, Problem, ToleratedMistake
from hookport.config.record import Record
from hookport.errors import HookportError
from hookport.policy.rule import Rule, known_spec
from hookport.protocol.table import TABLE, EventSpec
from hookport.watching import WatchedFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Mapping
    from pathlib import Path
    from typing import Any, TypeVar

    from hookport.protocol.host import Dialect

    T = TypeVar("T")
    ModelT = TypeVar("ModelT", bound=Model)

_EVENTS_IN_LOWER_CASE = {name.lower(): name for name in TABLE}
_HANDLER_KEYS = ("onFailure", "if", "timeout", "async")
_SETTINGS_WITH_A_COMMAND = ("statusLine", "fileSuggestion", "mcpServers")
_COMMENT_MARKS = ("$", "_", "/")  # Keys that start so are notes, such as "$comment" and "//".


class FileFormat(Record):
    """How a host's hook files differ from plain JSON with a `hooks` object in seconds."""

    # The host's name for each event that it does not call what hookport calls it.
    event_names: Mapping[str, str] = {}
    timeout_units_per_second: int = 1
    comments: bool = False  # `//` and `/* */` are allowed
    byte_order_mark: bool = True  # the host reads a file that starts with one
    largest_file: int | None = None  # in bytes
    bare: bool = False  # events may be top-level keys, with no `hooks` around them
    snake_case_events: bool = False  # `pre_tool_use` means PreToolUse
    has_settings: bool = False  # the keys of `Settings`, such as `env`, apply
    flat_handlers: bool = False  # a handler may stand right under its event, with its own matcher
    known_by_position: bool = False  # a handler that moves is skipped until it is reviewed again

    def event_name(self, name: str) -> str:
        """The key under which this host looks for an event's hooks."""
        return self.event_names.get(name, name)

    def timeout(self, seconds: float) -> int:
        """A handler's `timeout`, in whole units of this host, rounded up."""
        from math import ceil

        return ceil(seconds * self.timeout_units_per_second)


class Source(Record):
    """One file that may hold hooks."""

    file: StrPath
    scope: str  # "local", "project", "user", "managed", or "file" for one named by itself
    format: FileFormat = FileFormat()
    retired: str = ""  # if hooks here do not run, what the user should do with them
    project: StrPath | None = None  # the project that its scripts see, if not the policy's
    plugin_folder: str | None = None  # a plugin has the scope of the file that enables it
    plugin_id: str | None = None
    plugin_options: Mapping[str, str] = {}
    written_for: str = ""  # the agent whose own hooks it holds, if they are not Claude Code's

    @property
    def path(self) -> Path:
        """The file, for commands that edit or compare it."""
        from pathlib import Path

        return Path(self.file)

    @property
    def plugin_root(self) -> Path | None:
        """The plugin's folder, likewise."""
        from pathlib import Path

        return Path(self.plugin_folder) if self.plugin_folder else None

    @property
    def bare(self) -> bool:
        """Whether events may be top-level keys."""
        return self.format.bare


def _one_of(*choices: str) -> tuple[str, Callable[[Any], bool]]:
    return " or ".join(map(repr, choices)), lambda value: value in choices


def _is_duration(seconds: float) -> bool:
    return 0 < seconds <= sys.float_info.max


def _is_web_address(url: str) -> bool:
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


class Handler(Model):
    """What every type of hook has."""

    type: str
    when: str | None = field(None, spelled="if")
    timeout: float | None = field(None, must_be=("greater than 0", _is_duration))
    on_failure: str | None = field(None, must_be=_one_of("continue", "block"))


class CommandHandler(Handler):
    """A hook that runs a shell line, or a program with `args`."""

    command: str
    args: list[str] | None = None
    shell: str | None = field(None, must_be=_one_of("bash", "powershell"))
    background: bool = field(False, spelled="async")
    async_rewake: bool = False
    rewake_message: str | None = None

    @property
    def words(self) -> list[str]:
        """The command and its arguments."""
        return [self.command, *(self.args or ())]


class HttpHandler(Handler):
    """A hook that posts the event to a URL."""

    url: str = field(must_be=("a URL that starts with http:// or https://", _is_web_address))
    headers: dict[str, str] = field({})
    allowed_env_vars: list[str] = field([])


# Each type of handler, with its model and the text keys that it needs.
HANDLER_TYPES: dict[str, tuple[type[Handler], tuple[str, ...]]] = {
    "command": (CommandHandler, ()),
    "http": (HttpHandler, ("url",)),
    "prompt": (Handler, ("prompt",)),
    "agent": (Handler, ("prompt",)),
    "mcp_tool": (Handler, ("server", "tool")),
}


class Group(Model):
    """The handlers that share a matcher."""

    matcher: str | None = None
    hooks: list[Any]


class Settings(Model):
    """The keys of a settings file that bear on hooks, besides `hooks` itself."""

    env: dict[str, str | int | float | bool] = field({})
    disable_all_hooks: bool | None = None
    enabled_plugins: dict[str, Any] = field({})
    allowed_http_hook_urls: list[str] | None = None
    http_hook_allowed_env_vars: list[str] | None = None


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class ConfiguredHook(Record):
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
        return f"{self.source.file}: {self.path}"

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
        return Problem(str(self.source.file), self.path, what, fix)


class HookFile:
    """What one file holds. It is empty until `read` is given the file's document."""

    def __init__(self, source: Source, dialect: Dialect) -> None:
        self.source = source
        self.dialect = dialect
        self.document: dict[str, Any] = {}
        self.settings = Settings({})
        self.entries: list[ConfiguredHook] = []
        self.problems: list[Problem] = []
        # The text of each part that could not be read, and of those that came as a hook went.
        self._broken: set[str] = set()
        self._broken_with_loss: set[str] = set()

    def without_events(self, specs: Container[EventSpec]) -> HookFile:
        """A copy that has no entries for these events."""
        other = HookFile(self.source, self.dialect)
        other.document, other.settings, other.problems = self.document, self.settings, self.problems
        other.entries = [entry for entry in self.entries if entry.spec not in specs]
        return other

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
            example = self.source.format.event_name("PreToolUse")
            fix = f'write {{"{example}": [{{"hooks": [...]}}]}}'
            file = str(self.source.file)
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

        known = Settings.json_keys()
        given = {key: value for key, value in document.items() if key in known}
        if isinstance(env := given.get("env"), dict):
            names = [name for name in env if is_valid("env", {name: env[name]})]
            given["env"] = {name: _as_text(env[name]) for name in names}
        valid = {key: value for key, value in given.items() if is_valid(key, value)}
        self.settings = Settings(valid)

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
                self._note((*keys, key), what, "put it in each handler", ToleratedMistake)
        for index, handler in enumerate(group.hooks):
            self._read_handler(spec, group.matcher, handler, (*keys, "hooks", index))

    def _read_handler(self, spec: EventSpec, matcher: str | None, raw: Any, keys: Keys) -> None:
        self._note_repeated_keys(raw, keys)
        handler = self._valid_handler(raw, keys)
        fault = handler and self._why_it_never_fires(spec, matcher, handler.when)
        if isinstance(handler, CommandHandler) and not handler.command.strip():
            fault = "the command is empty"
        if fault:
            self._note(keys, fault, "correct it", ToleratedMistake)
            self._broken.add(json.dumps([matcher, raw]))
            handler = None
        if handler is None and self._why_it_never_fires(spec, matcher):
            matcher = None
        self.entries.append(ConfiguredHook(self.source, keys, spec, matcher, handler, raw))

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
        self.entries.append(ConfiguredHook(self.source, keys, spec, matcher, None, raw))

    def _validate(self, model: type[ModelT], value: object, keys: Keys) -> ModelT | None:
        try:
            return model(value, str(self.source.file), keys)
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
                self._note((*keys, key), what, "merge them", ToleratedMistake)

    def _note(self, keys: Keys, what: str, fix: str, kind: type[Problem] = Problem) -> None:
        self.problems.append(kind(str(self.source.file), json_path(keys), what, fix))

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
    if '"command": ' not in json.dumps(value) or key in _SETTINGS_WITH_A_COMMAND:
        return False
    from difflib import get_close_matches

    return bool(get_close_matches(key.lower().replace("_", ""), _EVENTS_IN_LOWER_CASE, cutoff=0.85))


def _looks_like_groups(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(g, dict) and "hooks" in g for g in value)


class _FollowedFile:
    """`value` is what `read` made of the last good content, or None if there is no file.

    `read` is given the file's content and the value before, and may raise ConfigError.
    """

    def __init__(self, path: StrPath, read: Callable[[bytes | OSError, Any], Any]) -> None:
        self.value: Any = None
        self.error: ConfigError | None = None
        self._file = WatchedFile(str(path))
        self._read = read
        self._take_content()

    def refresh(self) -> bool:
        """Look at the file again, and say whether it changed."""
        changed = self._file.changed()
        if changed:
            self._take_content()
        return changed

    def _take_content(self) -> None:
        self.error = None
        if self._file.content is None:
            self.value = None
            return
        try:
            self.value = self._read(self._file.content, self.value)
        except ConfigError as error:
            self.error = error


class FileReader:
    """Reads the files of one configuration, and follows those that its last pass asked for."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []  # what this pass found wrong outside any hooks file
        self._files: dict[object, _FollowedFile] = {}
        self._earlier: dict[object, _FollowedFile] = {}

    def refresh(self) -> bool:
        """Look at every file again, and say whether any changed."""
        changes = [file.refresh() for file in self._files.values()]
        return any(changes)

    def start_pass(self) -> None:
        """Begin reading the configuration anew."""
        self._earlier, self._files = self._files, {}
        self.problems = []

    def hook_file(
        self, source: Source, dialect: Dialect, kind: type[HookFile] = HookFile
    ) -> HookFile | None:
        """The hooks in a file, or None if it is absent or has never parsed."""

        def read(content: bytes | OSError, earlier: HookFile | None) -> HookFile:
            document = parse(str(source.file), content, source.format.comments)
            file = kind(source, dialect).read(document)
            if earlier:
                file.keep_last_good(earlier)
            return file

        return self._follow(source, source.file, read)

    def validated(self, path: str, model: type[ModelT]) -> ModelT | None:
        """Any other JSON file as a model, or None if it is absent or has never been valid."""

        def read(content: bytes | OSError, _: ModelT | None) -> ModelT:
            return model(parse(path, content), path)

        return self._follow(path, path, read)

    def errors(self) -> list[ConfigError]:
        """What is wrong with each file that cannot be used as it is now."""
        return [file.error for file in self._files.values() if file.error]

    def never_read(self) -> list[ConfigError]:
        """The errors of those files that have no last good content either."""
        return [file.error for file in self._files.values() if file.error and file.value is None]

    def _follow(
        self, key: object, path: StrPath, read: Callable[[bytes | OSError, T | None], T]
    ) -> T | None:
        file = self._files.get(key) or self._earlier.get(key) or _FollowedFile(path, read)
        self._files[key] = file
        value: T | None = file.value
        return value
