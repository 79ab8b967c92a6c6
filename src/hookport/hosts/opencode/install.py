"""Install a policy in OpenCode, as a plugin."""

from __future__ import annotations

import shlex
from pathlib import Path

from hookport.config.edits import Edits
from hookport.install.bridges import Bridge, BridgeInstaller, delete_file
from hookport.install.installer import Installation
from hookport.install.site import folders_up_to_root

_IMPORT_COMMAND = "import-claude-hooks.md"
# OpenCode calls every export of a file in `plugins`, so the rest lives beside that folder.
_USERS_PLUGIN = """\
import { hookport } from '../hookport/NAME/opencode.ts'

export const plugin: typeof hookport = input => hookport(input)
"""
_PROJECTS_PLUGIN = """\
import { resolve } from 'node:path'
import { hookport } from '../hookport/NAME/opencode.ts'

const project = resolve(import.meta.dirname, '../..')
export const plugin: typeof hookport = input => hookport(input, project)
"""


class Installer(BridgeInstaller):
    """Besides the bridge, it adds a slash command that guides the user through `import`."""

    own_folder = Path(__file__).parent
    read_from_main_checkout = ("local",)

    def files(self, bridge: Bridge) -> dict[Path, str]:
        text = _USERS_PLUGIN if bridge.site.scope == "user" else _PROJECTS_PLUGIN
        return super().files(bridge) | {_plugin(bridge): text.replace("NAME", bridge.folder.name)}

    def write(self, edits: Edits, bridge: Bridge) -> None:
        super().write(edits, bridge)
        site = bridge.site
        is_private = site.scope == "local"
        edits.ignore(_plugin(bridge), is_private)
        if is_private and any(other.site.is_shared for other in self.neighbours(site, edits)):
            return  # the committed command must not get this machine's paths
        program = ["hookport"] if site.is_shared else [str(site.python), "-P", "-m", "hookport"]
        text = (self.own_folder / "bridge" / _IMPORT_COMMAND).read_text("utf-8")
        edits.write(_command(bridge), text.replace("HOOKPORT", shlex.join(program)))
        edits.ignore(_command(bridge), is_private)

    def delete(self, edits: Edits, bridge: Bridge) -> None:
        super().delete(edits, bridge)
        edits.ignore(_plugin(bridge), False)
        if not any(self.neighbours(bridge.site, edits)):
            edits.ignore(_command(bridge), False)
            delete_file(edits, _command(bridge), top=bridge.folder.parent.parent)

    def finder_folders(self) -> list[Path]:
        return [self.layout.folder("user", Path()) / "plugins"]

    def needs_extended_reach(self, installation: Installation, start: Path) -> bool:
        return installation.site.project not in folders_up_to_root(start)


def _plugin(bridge: Bridge) -> Path:
    return bridge.folder.parent.with_name("plugins") / f"{bridge.folder.name}.ts"


def _command(bridge: Bridge) -> Path:
    return bridge.folder.parent.with_name("commands") / _IMPORT_COMMAND
