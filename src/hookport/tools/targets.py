"""A TARGET: hooks in one of four forms, as a policy."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hookport.errors import HookportError
from hookport.lazy import LazyModule
from hookport.policy.loading import load_policy
from hookport.policy.policy import Policy
from hookport.policy.script import ScriptRule
from hookport.protocol.table import TABLE

if TYPE_CHECKING:
    from hookport import config
else:
    config = LazyModule("hookport.config")  # pydantic, which `dispatch --policy` has no use for


class Target(NamedTuple):
    kind: str = "configured"
    value: str = ""

    def __str__(self) -> str:
        return self.value or "the configured hooks"

    def load(self, host: str, project: Path) -> Policy:
        if self.kind == "policy":
            return load_policy(self.value)
        if self.kind == "command":
            policy = Policy(host=host)
            for spec in TABLE.values():
                options = {"dialect": policy.dialect, "project": str(project)}
                policy.add(ScriptRule(spec, self.value, "--command", **options))  # type: ignore[arg-type]
            return policy
        if self.kind == "settings":
            if not os.path.isfile(self.value):
                raise HookportError(f"{self.value}: there is no such settings file")
            return config.load_settings(self.value, host, project)
        if self.kind == "plugin":
            if not any(Path(self.value, part).is_dir() for part in ("hooks", ".claude-plugin")):
                raise HookportError(f"{self.value} is not a plugin: no hooks/ or .claude-plugin/")
            return config.load_plugin(self.value, host, project)
        return config.load(host, project)


def one_target(arguments: Namespace) -> Target:
    """The one given, or else the configured hooks."""
    if len(arguments.targets) > 1:
        arguments.parser.error("give at most one target")
    return Target(*arguments.targets[0]) if arguments.targets else Target()
