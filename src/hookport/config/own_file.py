"""A file of hooks that were written for Codex, Gemini CLI or Copilot CLI, read in their terms."""

from __future__ import annotations

from hookport import hosts
from hookport.config.hook_file import CommandHandler, ConfiguredHook, HookFile, Source
from hookport.config.json_file import Keys, field
from hookport.config.problem import Note, ToleratedMistake
from hookport.errors import HookportError
from hookport.protocol.table import TABLE, EventSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hookport.protocol.host import Dialect


class OwnHandler(CommandHandler):
    """A command of such a file, in Claude Code's keys and units. It may set variables itself."""

    env: dict[str, str] = field({})


class OwnHookFile(HookFile):
    """The agent's `NativeHook` class knows its events, matchers and handlers."""

    def __init__(self, source: Source, dialect: Dialect) -> None:
        super().__init__(source, dialect)
        self._host = hosts.get(source.written_for)
        self._hook = self._host.native_hook

    def _read_event(self, name: str, groups: object, keys: Keys) -> None:
        if name in self._hook.untranslated_events:
            what = f"only {self._host.title} has {name}, so hookport cannot run these hooks"
            self._note(keys, what, "leave them here", Note)
        elif name not in self._hook.events:
            listed = groups if isinstance(groups, list) else [groups]
            if any(isinstance(each, dict) for each in listed):  # Otherwise it is a setting.
                what = f"{self._host.title} has no event {name!r}, so these hooks never run"
                self._skip(keys, groups, what, self._better_event(name))
        elif not isinstance(groups, list):
            self._skip(keys, groups, "not a list", 'write [{"hooks": [...]}]')
        else:
            spec = TABLE[self._hook.events[name]]
            for index, group in enumerate(groups):
                is_handler = isinstance(group, dict) and "hooks" not in group
                if is_handler and self.source.format.flat_handlers:
                    self._read_handler(spec, group.get("matcher"), group, (*keys, index))
                else:
                    self._read_group(spec, group, (*keys, index))

    def _better_event(self, name: str) -> str:
        from difflib import get_close_matches

        own_names = {claudes: own for own, claudes in self._hook.events.items()}
        close = get_close_matches(name, self._hook.events, n=1, cutoff=0.8)
        if better := own_names.get(name) or next(iter(close), None):
            return f"write {better}"
        return f"use one of {', '.join(own_names.values())}"

    def _read_handler(self, spec: EventSpec, matcher: str | None, raw: Any, keys: Keys) -> None:
        self._note_repeated_keys(raw, keys)
        try:
            handler = self._own_handler(spec, matcher, raw, keys)
        except HookportError as error:
            what, _, fix = str(error).partition("; ")
            self._note(keys, what, fix or "correct it", ToleratedMistake)
            handler = None
        if not isinstance(handler, OwnHandler):
            matcher = None  # What stands in for it would read the matcher as Claude Code does.
        self.entries.append(ConfiguredHook(self.source, keys, spec, matcher, handler, raw))

    def _own_handler(self, spec: EventSpec, matcher: object, raw: Any, keys: Keys) -> Any:
        if not isinstance(raw, dict):
            return self._valid_handler(raw, keys)
        if not isinstance(matcher, str | None):
            raise HookportError("the matcher is not text")
        self._hook(self._host, keys[1], matcher)  # This raises for a matcher that is invalid.
        form = self._hook.in_claudes_form(raw, str(self.source.file))
        if form.get("type") != "command":
            return self._valid_handler(raw, keys)
        handler = self._validate(OwnHandler, form, keys)
        if handler and not handler.command.strip():
            raise HookportError("the command is empty")
        return handler
