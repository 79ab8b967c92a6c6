"""The mod's folder, and the events that it leaves to the command entries behind it."""

from __future__ import annotations

import json
import linecache
import os
import re
from hashlib import sha256
from pathlib import Path
from typing import Any

from hookport import __version__
from hookport.config.edits import Edits
from hookport.install.bridges import Bridge, BridgeInstaller, delete_file
from hookport.install.installer import Chosen, Plan
from hookport.install.site import Site
from hookport.policy.function import FunctionRule
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import text_of
from hookport.session.checkouts import git_root

_WRITTEN_BY_CLAUDE = ("tsconfig.json", ".claude-plugin/types")
_MARK_IN_SOURCE = "HOOKPORT_MOD_MARK"  # a mod must spell out the name of each variable it sets


class ModInstaller(BridgeInstaller):
    """Writes the plugin folder that holds the mod."""

    own_folder = Path(__file__).parent
    runs_other_hooks = False
    shared_sources = ("worker.ts",)
    parent_name = "skills"
    code_folder = "hooks"

    def record(self, site: Site, name: str | None, policy: Policy) -> dict[str, Any]:
        return super().record(site, name, policy) | {"leftToEntries": events_left(policy)}

    def files(self, bridge: Bridge) -> dict[Path, str]:
        files = super().files(bridge)
        code = bridge.folder / self.code_folder
        mark = mark_of(bridge.site, bridge.policy, bridge.record.get("leftToEntries", []))
        files[code / "register.ts"] = files[code / "register.ts"].replace(_MARK_IN_SOURCE, mark)
        files[code / "hooks.json"] = '{ "modules": ["./register.ts"] }\n'
        manifest = {
            "name": bridge.folder.name,
            "version": __version__,
            "description": "Runs a hookport policy",
            "author": {"name": "hookport"},
        }
        files[bridge.folder / ".claude-plugin/plugin.json"] = json.dumps(manifest, indent=2) + "\n"
        ignored = "".join(f"/{path}\n" for path in _WRITTEN_BY_CLAUDE)
        files.setdefault(bridge.folder / ".gitignore", ignored)
        return files

    def remove(self, plan: Plan, site: Site, chosen: Chosen, via: str | None = None) -> None:
        if any(chosen(bridge.policy) for bridge in self.bridges(site)):
            plan.warnings.append(
                "a session that has loaded the mod goes on running it, beside any command hook, "
                "until it is restarted"
            )
        super().remove(plan, site, chosen, via)

    def delete(self, edits: Edits, bridge: Bridge) -> None:
        super().delete(edits, bridge)
        for written in (bridge.folder / name for name in _WRITTEN_BY_CLAUDE):
            for path in filter(Path.is_file, [written, *written.rglob("*")]):
                delete_file(edits, path, top=bridge.folder.parent)


def is_trusted(folder: Path) -> bool:
    """Whether the user has told Claude Code to trust a folder, as a project's mod requires."""
    file = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")
    try:
        projects = json.loads(file.read_bytes())["projects"]
        return projects[git_root(folder) or str(folder)]["hasTrustDialogAccepted"] is True
    except (OSError, ValueError, LookupError, TypeError):
        return False


def mark_of(site: Site, name: str | None, left: list[str]) -> str:
    """The variable by which a mod tells its own entries that it is answering.

    It changes with the events that the mod leaves to them, so that a mod loaded before the last
    `install` never silences an entry for an event that it does not answer.
    """
    subfolder = "" if site.scope == "user" else site.subfolder
    digest = sha256(json.dumps([site.scope, subfolder, name, left]).encode()).hexdigest()
    return f"HOOKPORT_MOD_{digest[:12].upper()}"


def events_left(policy: Policy) -> list[str]:
    """The events that command entries answer even while the mod is loaded."""
    return sorted({rule.spec.name for rule in policy.rules() if why_not_in_mod(rule)})


def why_not_in_mod(rule: Rule) -> str | None:
    """Why the rule would not act in a mod as it does in a command hook."""
    spec = rule.spec
    if spec.name == "SessionEnd":
        return "the host gives a mod only 1.5 s there"
    if spec.name.startswith("Worktree"):
        return "an entry for this event takes over the host's work, so it cannot stand by"
    if spec.watched:
        return "the host watches for this event only on behalf of a command hook"
    if "action" in spec.not_in_mods:
        return "a mod can refuse an elicitation, but not answer it"
    if spec.plain in spec.not_in_mods:
        return f"a mod's answer cannot carry {spec.plain}"
    if isinstance(rule, ScriptRule) and "CLAUDE_ENV_FILE" in text_of(rule):
        return "it uses CLAUDE_ENV_FILE, which a mod does not have"
    if spec.name == "PreToolUse" and re.search(r"\bmcp_server\b", _source(rule)):
        return "it may read `mcp_server`, which a mod's tool call does not have"
    return None


def _source(rule: Rule) -> str:
    if isinstance(rule, FunctionRule):
        linecache.checkcache(rule.file)
        return "".join(linecache.getlines(rule.file))
    return text_of(rule) if isinstance(rule, ScriptRule) else ""
