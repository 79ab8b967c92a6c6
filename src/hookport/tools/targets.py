"""A target: hooks in one of several forms, which a command loads as a policy."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from hookport import hosts
from hookport.errors import HookportError
from hookport.policy.loading import load_policy
from hookport.policy.policy import Policy
from hookport.policy.script import ScriptRule
from hookport.protocol.table import TABLE

# `hookport.config` is imported only where it is used. It brings pydantic, which a
# `dispatch --policy` would otherwise pay for on every event.

# How many folders above a hooks file its plugin's root is looked for.
_PLUGIN_DEPTH = 3


class Target(NamedTuple):
    """Hooks that the user named. The default is all that are configured for the host."""

    kind: str = "configured"
    """Or `policy`, `command`, `settings` or `plugin`."""
    value: str = ""
    """The policy's reference, the shell line, the settings file or the plugin's folder."""

    @classmethod
    def of(cls, kind: str, value: str) -> Target:
        """The target that the user means. A plugin's hooks file stands for its plugin."""
        if kind == "settings" and (root := _plugin_that_reads(Path(os.path.abspath(value)))):
            return cls("plugin", str(root) if os.path.isabs(value) else os.path.relpath(root))
        return cls(kind, value)

    def __str__(self) -> str:
        return self.value or "the configured hooks"

    def load(self, host: str, project: Path) -> Policy:
        """The hooks as a policy, for the agent named `host` and the project in that folder."""
        if self.kind == "policy":
            return load_policy(self.value)
        if self.kind == "command":
            return _on_every_event(self.value, host, project)

        from hookport import config

        if self.kind == "settings":
            if not os.path.isfile(self.value):
                raise HookportError(f"{self.value}: there is no such settings file")
            return config.load_settings(self.value, host, project)
        if self.kind == "plugin":
            if not any(Path(self.value, part).is_dir() for part in ("hooks", ".claude-plugin")):
                raise HookportError(f"{self.value} is not a plugin: no hooks/ or .claude-plugin/")
            return config.load_plugin(self.value, host, project)
        return config.load(host, project)

    def load_as_written(self, host: str, project: Path) -> Policy:
        """As `load`, but an agent that has a format of its own has its files read in that.

        With no file named, these are its own hooks if it has any, and else Claude Code's.
        """
        from hookport.config.configured import load_own
        from hookport.config.layout import author_of

        if self.kind == "settings" and os.path.isfile(self.value):
            if author := author_of(self.value, host):
                return load_own(author, project, self.value)
        elif self.kind == "configured" and (own := own_hooks(host, project)):
            return own
        return self.load(host, project)


def own_hooks(host: str, project: Path) -> Policy | None:
    """The hooks in the host's own format, if it has one, and the user has written any in it."""
    from hookport.config.configured import load_own
    from hookport.install.entries import installed_by

    if not hosts.get(host).native_hook:
        return None
    own = load_own(host, project)
    handlers = (entry.raw for file in own.files() for entry in file.entries)
    has_any = own.problems or any(installed_by(handler) is None for handler in handlers)
    return own if has_any else None


def _on_every_event(line: str, host: str, project: Path) -> Policy:
    policy = Policy(host=host)
    for spec in TABLE.values():
        rule = ScriptRule(spec, line, "--command", dialect=policy.dialect, project=str(project))
        policy.add(rule)
    return policy


def _plugin_that_reads(file: Path) -> Path | None:
    """The root of the plugin whose hooks are in this file, if there is one."""
    from hookport import config

    for root in file.parents[:_PLUGIN_DEPTH] if file.is_file() else ():
        # An agent's own folder may hold a `hooks/hooks.json` too, and is no plugin.
        if root.name.startswith(".") and b"PLUGIN_ROOT" not in file.read_bytes():
            continue
        if any(entry.source.path == file for entry in config.load_plugin(root).entries()):
            return root
    return None
