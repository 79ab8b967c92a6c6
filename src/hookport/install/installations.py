"""The policies that are wired into a host."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hookport import config
from hookport.config.json_file import ConfigError
from hookport.config.sources import SCOPES, hooks_file
from hookport.install import bridges, entries
from hookport.install.launcher import Site


@dataclass(frozen=True)
class Installation:
    site: Site
    policy: tuple[Path, str]
    place: Path
    via: str  # any bridge counts as "mod"

    @property
    def reference(self) -> str:
        return "{}:{}".format(*self.policy).removesuffix(":policy")

    def switched_off(self) -> config.Problem | None:
        """The setting that keeps Claude Code from loading this mod."""
        if (self.site.host, self.via) != ("claude", "mod"):
            return None
        name = f"{self.place.name}@skills-dir"
        for file in reversed(config.load("claude", self.site.project).files()):
            if (enabled := file.settings.enabled_plugins.get(name)) is not None:
                what, path = f"{name} is off, so {self.reference} does not run", "$.enabledPlugins"
                problem = config.Problem(str(file.source.path), path, what, "remove that key")
                return problem if enabled is False else None
        return None


def installations(host: str, project: Path) -> list[Installation]:
    found = []
    for scope in SCOPES:
        site = Site(host, scope, project)
        found += [
            Installation(site, site.policy_at(bridge.policy), bridge.folder, "mod")
            for bridge in bridges.found(site)
            if bridge.policy
        ]
        if host == "claude":
            file = hooks_file(host, scope, project)
            with suppress(ConfigError):  # the host runs nothing from such a file
                found += [
                    Installation(site, site.policy_at(owner), file, "command")
                    for owner in entries.found(site)
                    if owner != entries.RECORDER
                ]
    # In the home folder, the user's file is the project's too.
    return list({(one.policy, one.place): one for one in found}.values())
