"""The settings that keep Claude Code from running hooks: its switches, and invalid values."""

from __future__ import annotations

from hookport.config.hook_file import HookFile
from hookport.config.json_file import invalid_value, json_path
from hookport.config.layout import SCOPES, Documents, Source, Switch
from hookport.config.problem import ConfigError, Problem, ToleratedMistake
from hookport.hosts.claude.setting_types import wrong_values
from hookport.protocol.host import DEFAULT_DIALECT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# A mistake in a hook for one of these costs the whole file. For other events it costs the entry.
_GUARD_EVENTS = ("PreToolUse", "PermissionRequest")
_NEVER_NULL = ("args", "if", "onFailure", "shell", "timeout")
_ASK_THE_ADMINISTRATOR = "ask the administrator to change it, or to install the hook there"


def rejections(source: Source, document: dict[str, Any]) -> list[Problem]:
    """The mistakes for which Claude Code drops a whole settings file."""
    if source.scope == "managed" or source.plugin_folder:
        return []
    file = str(source.file)
    found = [
        invalid_value(file, json_path(keys), value, wanted)
        for keys, value, wanted in wrong_values(document)
    ]
    found += _invalid_guards(source, document)
    consequence = "so Claude Code drops every hook in this file"
    return [problem.replace(what=f"{problem.what}, {consequence}") for problem in found]


def _invalid_guards(source: Source, document: dict[str, Any]) -> Iterator[Problem]:
    guards = {event: document[event] for event in _GUARD_EVENTS if document.get(event)}
    events = document.get("hooks", {})
    if isinstance(events, dict):
        events = {event: events[event] for event in _GUARD_EVENTS if event in events}
    try:
        file = HookFile(source, DEFAULT_DIALECT).read({"hooks": events, **guards})
    except ConfigError as error:
        yield error.problem
        return
    yield from (problem for problem in file.problems if not isinstance(problem, ToleratedMistake))
    # hookport reads null as an absent key, and Claude Code does not.
    nulls = []
    for entry in file.entries:
        if entry.handler:
            _, event, index, *_ = entry.keys
            if events[event][index].get("matcher", "") is None:
                nulls.append((*entry.keys[:3], "matcher"))
            nulls += [(*entry.keys, key) for key in _NEVER_NULL if entry.raw.get(key, "") is None]
    for keys in dict.fromkeys(nulls):
        yield Problem(str(source.file), json_path(keys), "null is not valid here", "remove the key")


def switches(documents: Documents) -> Iterator[Switch]:
    """The settings that turn hooks off."""
    managed = _managed(documents)
    source, value = _last_setting(managed, "disableAllHooks")
    if source and value is True:
        problem = _problem(source, "disableAllHooks", "no hook runs", _ASK_THE_ADMINISTRATOR)
        yield Switch(problem, scopes=(*SCOPES, "managed"))
    elif source is None:
        source, value = _last_setting(documents, "disableAllHooks")
        if source and value is True:
            yield Switch(_problem(source, "disableAllHooks", "no hook runs", "remove it"))

    only_managed = "only managed hooks run"
    source, value = _last_setting(managed, "allowManagedHooksOnly")
    if source and value is True:
        yield Switch(
            _problem(source, "allowManagedHooksOnly", only_managed, _ASK_THE_ADMINISTRATOR)
        )
    if source := plugins_only(documents):
        key, effect = "strictPluginOnlyCustomization", f"{only_managed}, and marketplace plugins'"
        yield Switch(_problem(source, key, effect, _ASK_THE_ADMINISTRATOR), spares_plugins=True)


def plugins_only(documents: Documents) -> Source | None:
    """The managed file that leaves a user no hooks but those of marketplace plugins, if any."""
    source, value = _last_setting(_managed(documents), "strictPluginOnlyCustomization")
    return source if value is True or (isinstance(value, list) and "hooks" in value) else None


def _managed(documents: Documents) -> Documents:
    return {source: documents[source] for source in documents if source.scope == "managed"}


def _last_setting(documents: Documents, key: str) -> tuple[Source | None, Any]:
    """The file that has the last word on a key, and its value. A dropped file has none."""
    for source, document in reversed(list(documents.items())):
        if document.get(key) is not None and not rejections(source, document):
            return source, document[key]
    return None, None


def _problem(source: Source, key: str, effect: str, fix: str) -> Problem:
    return Problem(str(source.file), f"$.{key}", f"{key} is set, so {effect}", fix)
