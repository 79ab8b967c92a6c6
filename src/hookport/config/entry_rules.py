"""A settings entry as a rule."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from hookport import hosts
from hookport.config.hook_file import Entry, HookFile
from hookport.config.models import CommandHandler, HttpHandler
from hookport.policy.call import Call
from hookport.policy.failure import failure
from hookport.policy.rule import Rule
from hookport.policy.script import HttpRule, ScriptRule
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.host import Dialect

_PLUGIN_OPTION = re.compile(r"\$\{user_config\.([^}]*)\}")
_EVENTS_WITHOUT_HTTP = ("SessionStart", "Setup")


class NotRun(Rule):
    """Stands where a hook cannot run, so that this is said, and counts as its failure."""

    fails_as_in_host = True
    why = ""

    def answer(self, event: Event, call: Call) -> Decision:
        cause = f"{self.name} at {self.place} was not run"
        return failure(self.blocks_on_failure, cause, self.why)


@dataclass(frozen=True)
class RuleMaker:
    """Makes the rules of one configuration."""

    dialect: Dialect
    project: str | None
    files: Sequence[HookFile]  # whose settings apply; a later file overrides an earlier one

    def rule_for(self, entry: Entry) -> Rule | None:
        """An invalid entry has a rule only if it asked to fail closed."""
        handler = entry.handler
        if handler is None:
            return self._not_run(entry) if entry.fails_closed else None
        if isinstance(handler, CommandHandler):
            return self._script(entry, handler)
        if isinstance(handler, HttpHandler):
            return self._request(entry, handler)
        return self._not_run(entry)

    def _options(self, entry: Entry) -> dict[str, Any]:
        """What every kind of rule takes."""
        handler, project = entry.handler, entry.source.project
        return {
            "matcher": entry.matcher if entry.spec.on else None,
            "when": handler.when if handler else None,
            "timeout": handler.timeout if handler else None,
            "on_failure": handler.on_failure if handler else "block",
            "dialect": self.dialect,
            "project": str(project) if project else self.project,
        }

    def _not_run(self, entry: Entry, why: str = "") -> NotRun:
        kind = entry.handler.type if entry.handler else "invalid"
        rule = NotRun(entry.spec, f"the {kind} hook", entry.place, **self._options(entry))
        rule.why = why
        return rule

    def _env(self, entry: Entry) -> dict[str, str]:
        env = {name: str(text) for file in self.files for name, text in file.settings.env.items()}
        for name, text in entry.source.plugin_options.items():
            env["CLAUDE_PLUGIN_OPTION_" + re.sub(r"\W", "_", name).upper()] = text
        return env

    def _script(self, entry: Entry, handler: CommandHandler) -> Rule:
        source, words = entry.source, handler.words
        if source.plugin_root and (used := _PLUGIN_OPTION.findall(" ".join(words))):
            if handler.args is None:
                return self._not_run(entry, "${user_config.*} works only in a hook with `args`")
            if unset := [name for name in used if name not in source.plugin_options]:
                return self._not_run(entry, f"no settings file has the plugin's option {unset[0]}")
            options = source.plugin_options
            words = [_PLUGIN_OPTION.sub(lambda found: options[found[1]], word) for word in words]
        plugin_data = None
        if source.plugin_id:
            plugin_data = hosts.get(hosts.DEFAULT).plugin_data_folder(source.plugin_id)
        return ScriptRule(
            entry.spec,
            handler.command if handler.args is None else words,
            entry.place,
            shell=handler.shell,
            plugin_root=source.plugin_root,
            plugin_data=plugin_data,
            env=self._env(entry),
            background=handler.background,
            rewake=handler.async_rewake,
            rewake_message=handler.rewake_message,
            **self._options(entry),
        )

    def _request(self, entry: Entry, handler: HttpHandler) -> Rule:
        if entry.spec.name in _EVENTS_WITHOUT_HTTP:
            return self._not_run(entry, f"{entry.spec.name} takes no http hooks")
        urls = self._allowed(entry, "allowed_http_hook_urls")
        if urls is not None and not any(_url_matches(pattern, handler.url) for pattern in urls):
            return self._not_run(entry, "its URL is not in allowedHttpHookUrls")
        variables = set(handler.allowed_env_vars)
        if (allowed := self._allowed(entry, "http_hook_allowed_env_vars")) is not None:
            variables.intersection_update(allowed)
        return HttpRule(
            entry.spec,
            handler.url,
            entry.place,
            headers=handler.headers,
            allowed_variables=variables,
            env=self._env(entry),
            plugin_root=entry.source.plugin_root,
            **self._options(entry),
        )

    def _allowed(self, entry: Entry, setting: str) -> list[str] | None:
        """All that the files list under a setting, or None if none of them restricts the entry."""
        files = [file for file in self.files if getattr(file.settings, setting) is not None]
        scopes = {file.source.scope for file in files}
        # A user's list alone must not turn off a managed hook.
        if not files or (entry.source.scope == "managed" and "managed" not in scopes):
            return None
        return [item for file in files for item in getattr(file.settings, setting)]


def _url_matches(pattern: str, url: str) -> bool:
    """Only `*` is special in the pattern."""
    return fnmatchcase(url, re.sub(r"[?\[]", r"[\g<0>]", pattern))
