"""Install a policy in OMP, as an extension."""

from __future__ import annotations

import os
from pathlib import Path

from hookport.hosts.omp.files import LAYOUT
from hookport.install.bridges import BridgeInstaller, BridgeSetup
from hookport.protocol.host import Host


def installer(host: Host) -> BridgeInstaller:
    """Each profile has extensions of its own, so each gets the user's loader."""
    setup = BridgeSetup(
        loader=Path(__file__).with_name("loader.ts"),
        loads_from="extensions",
        loads_in_subfolders=False,
        user_folders=_agent_folders,
        home=_top_folder,
    )
    return BridgeInstaller(host, setup)


def _top_folder() -> Path:
    return Path.home() / (os.environ.get("PI_CONFIG_DIR") or ".omp").lstrip("/")


def _agent_folders() -> list[Path]:
    """The user's folder under the present variables, and that of each other profile."""
    others = [*_top_folder().glob("agent"), *sorted(_top_folder().glob("profiles/*/agent"))]
    return list(dict.fromkeys([LAYOUT.user_folder(), *others]))
