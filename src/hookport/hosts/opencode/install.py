"""Install a policy in OpenCode, as a plugin."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path

from hookport.hosts.opencode.files import LAYOUT
from hookport.install.bridges import BridgeInstaller, BridgeSetup
from hookport.protocol.host import Host

_IMPORT_COMMAND = "import-claude-hooks.md"


def installer(host: Host) -> BridgeInstaller:
    """Besides the loader, the user gets a slash command that guides them through `import`."""
    setup = BridgeSetup(
        loader=Path(__file__).with_name("loader.ts"),
        loads_from="plugins",
        loads_in_subfolders=True,
        user_folders=lambda: [LAYOUT.user_folder()],
        home=LAYOUT.user_folder,
        user_files=_import_command,
    )
    return BridgeInstaller(host, setup)


def _import_command() -> dict[str, str]:
    text = Path(__file__).with_name("bridge").joinpath(_IMPORT_COMMAND).read_text("utf-8")
    program = shlex.join([sys.executable, "-P", "-m", "hookport"])
    return {f"commands/{_IMPORT_COMMAND}": text.replace("HOOKPORT", program)}
