"""A settings entry as a rule."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hookport.config.hook_file import Entry
from hookport.config.models import CommandHandler
from hookport.policy.call import Call
from hookport.policy.failure import failure
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule, plugin_data_folder
from hookport.protocol.decision import Decision
from hookport.protocol.dialects import Dialect
from hookport.protocol.events import Event


class NotRun(Rule):
    """Stands where a hook cannot run, so that this is said, and counts as its failure."""

    @property
    def blocks_on_failure(self) -> bool:
        return self.on_failure == "block" and not self.spec.stopping

    def answer(self, event: Event, call: Call) -> Decision:
        return failure(self.blocks_on_failure, f"{self.name} at {self.place} was not run")


def rule_for(
    entry: Entry, dialect: Dialect, project: str | None, env: Mapping[str, str]
) -> Rule | None:
    """An invalid entry has a rule only if it asked to fail closed."""
    source, handler, place = entry.source, entry.handler, entry.place
    options: dict[str, Any] = {
        "matcher": entry.matcher if entry.spec.on else None,
        "dialect": dialect,
        "project": str(source.project) if source.project else project,
    }
    if handler is None:
        stand_in = NotRun(entry.spec, "the invalid hook", place, on_failure="block", **options)
        return stand_in if entry.fails_closed else None
    options |= {"when": handler.when, "timeout": handler.timeout, "on_failure": handler.on_failure}
    if not isinstance(handler, CommandHandler):
        return NotRun(entry.spec, f"the {handler.type} hook", place, **options)
    return ScriptRule(
        entry.spec,
        handler.command if handler.args is None else handler.words,
        place,
        shell=handler.shell,
        plugin_root=source.plugin_root,
        plugin_data=plugin_data_folder(source.plugin_id) if source.plugin_id else None,
        env=env,
        background=handler.background,
        rewake=handler.async_rewake,
        rewake_message=handler.rewake_message,
        **options,
    )
