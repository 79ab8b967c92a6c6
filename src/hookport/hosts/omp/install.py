"""Install a policy in OMP, as an extension."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from hookport.config.edits import Edits
from hookport.config.problem import Problem
from hookport.install.bridges import Bridge, BridgeInstaller
from hookport.install.installer import Installation


class Installer(BridgeInstaller):
    """OMP skips an extension that git ignores unless it is a link, so the bridge is linked."""

    own_folder = Path(__file__).parent
    read_from_main_checkout = ("local",)

    def files(self, bridge: Bridge) -> dict[Path, str]:
        index = {bridge.folder / "index.ts": "export { default } from './omp.ts'\n"}
        return super().files(bridge) | index

    def write(self, edits: Edits, bridge: Bridge) -> None:
        super().write(edits, bridge)
        edits.ignore(_link(bridge), bridge.site.scope == "local")
        edits.link(_link(bridge), f"../{self.parent_name}/{bridge.folder.name}")

    def delete(self, edits: Edits, bridge: Bridge) -> None:
        super().delete(edits, bridge)
        edits.ignore(_link(bridge), False)
        edits.link(_link(bridge), None)
        edits.prune(_link(bridge).parent)

    def finder_folders(self) -> list[Path]:
        return [folder / "extensions" for folder in self._agent_folders()]

    def needs_extended_reach(self, installation: Installation, start: Path) -> bool:
        return installation.site.project != start

    def remarks(self, installation: Installation, start: Path) -> Iterator[Problem]:
        if installation.site.scope != "user":
            return
        for folder in self._agent_folders():
            if not (folder / "extensions" / installation.place.name).exists():
                what = f"it does not run under the profile in {folder}"
                yield installation.problem(what, "install it with that profile's variables set too")

    def _agent_folders(self) -> list[Path]:
        """The user's folder under the present variables, and that of each other profile."""
        top = Path.home() / (os.environ.get("PI_CONFIG_DIR") or ".omp")
        others = [*top.glob("agent"), *sorted(top.glob("profiles/*/agent"))]
        return list(dict.fromkeys([self.layout.folder("user", Path()), *others]))


def _link(bridge: Bridge) -> Path:
    return bridge.folder.parent.with_name("extensions") / bridge.folder.name
