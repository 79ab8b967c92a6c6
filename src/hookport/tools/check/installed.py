"""What `install` wrote that has gone stale, or is switched off."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path

from hookport import config
from hookport.config import Problem
from hookport.config.edits import Edits
from hookport.config.sources import SCOPES
from hookport.install import bridges
from hookport.install.installations import Installation, installations
from hookport.install.launcher import Site

_AGAIN = "run `hookport install` again"


def findings(host: str, project: Path) -> Iterator[Problem]:
    found = [bridge for scope in SCOPES for bridge in bridges.found(Site(host, scope, project))]
    for bridge in found:
        yield from (Problem(str(bridge.folder), "", what, _AGAIN) for what in _faults(bridge))
    configured = config.load(host, project)
    files = configured.files()
    switches = [file for file in files if file.settings.disable_all_hooks is not None]
    has_hooks = found or any(file.entries for file in files)
    if has_hooks and switches and switches[-1].settings.disable_all_hooks:
        what = "this turns off the hooks and mods that are configured"
        yield Problem(str(switches[-1].source.path), "$.disableAllHooks", what, "remove it")
    if host != "claude" and not found and configured.entries():
        what = f"{host} has hooks, but no bridge to run them"
        yield Problem(str(project), "", what, f"run `hookport install --host {host}`")
    seen: dict[tuple[Path, str], Installation] = {}
    for one in installations(host, project):
        file, place = one.policy[0], str(one.place)
        if off := one.switched_off():
            yield off
        if not file.is_file():
            yield Problem(place, "", f"the policy {file} does not exist", "restore or uninstall it")
        if (first := seen.setdefault(one.policy, one)) is not one:
            what = f"the policy {file} is installed twice, also in {first.place}"
            yield Problem(place, "", what, "uninstall one")
        on_path = shutil.which("hookport") or (project / ".venv/bin/hookport").exists()
        if one.site.scope == "project" and not on_path:
            what = "hookport is neither in .venv nor on PATH, where a project's hooks look for it"
            yield Problem(place, "", what, "install it in one of them")


def _faults(bridge: bridges.Bridge) -> Iterator[str]:
    if not bridge.record:
        yield "the bridge is damaged"
        return
    if not bridge.entry.exists():
        yield f"{bridge.entry} is missing, so the agent does not load the bridge"
    edits = Edits()
    for path, text in bridge.files().items():
        content = (edits.read(path) or b"").replace(b"\r\n", b"\n")  # as git may check it out
        if path.name != ".gitignore" and content != text.encode():
            yield f"the bridge is stale: {path.name} is not this version's"
            break
    if not shutil.which(program := bridge.record["argv"][0]):
        yield f"the interpreter {program} does not exist"
