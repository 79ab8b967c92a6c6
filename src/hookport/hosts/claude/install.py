"""Install a policy in Claude Code: as command entries, which a private mod may stand in for."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hookport import config
from hookport.config import json_file
from hookport.config.edits import add_handler
from hookport.config.layout import switched_off
from hookport.config.problem import ConfigError, Note, Problem
from hookport.hosts.claude import mod, user_folder
from hookport.install.entries import EntryInstaller, EntrySetup, Route
from hookport.install.installer import Installation, Plan, is_plugin
from hookport.install.line import LAUNCHER, PLUGIN, Entry, mod_variable
from hookport.install.needs import Needs
from hookport.install.site import Site
from hookport.protocol.host import Host

_MODES_WITHOUT_HOOKS = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
_BACKGROUND_KEYS = {"async": "async", "rewake": "asyncRewake"}
_IN_PLUGIN = f'"${{CLAUDE_PLUGIN_ROOT}}"/{LAUNCHER}'


class _Installer(EntryInstaller):
    """Also writes plugins, and finds them again."""

    def add_plugin(self, plan: Plan, site: Site, needs: Needs) -> None:
        edits, runs = plan.edits, needs.entries[0].runs
        name = "-".join(re.findall("[a-z0-9]+", site.project.name.lower())) or "policy"
        self.change_list(edits, site, lambda _: True, needs.entries)
        self.keep_launcher(edits, site)
        variable = mod_variable(PLUGIN, name, runs)
        for path, text in mod.code_files(site, _IN_PLUGIN, needs, variable).items():
            edits.write(site.project / path, text)
        file, hooks = site.project / "hooks/hooks.json", dict[str, Any]()
        # A mod cannot hide a plugin's entries, so each ends by itself while the mod answers for it.
        marked = " ".join(["$CLAUDE_PID $CLAUDE_CODE_SESSION_ID", *sorted(needs.not_in_mod)])
        for entry in needs.entries:
            line = entry.line(self.host.name, _IN_PLUGIN) + (" || exit 2" if entry.closed else "")
            if entry.event not in needs.not_in_mod:
                line = f'[ "${variable}" = "{marked}" ] || {line}'
            for event, matcher, handler in self._handlers(entry, line):
                add_handler(hooks, event, matcher, handler, file)
        document = {"modules": ["./register.ts"], "hooks": hooks}
        edits.write(file, json.dumps(document, indent=2) + "\n")
        _keep_manifest(plan, site.project / ".claude-plugin/plugin.json", name)
        plan.warnings += needs.warnings

    def plugins(self, start: Path) -> list[Installation]:
        handlers = config.load(self.host.name, start).entries()
        folders = dict.fromkeys(one.source.plugin_root for one in handlers)
        sites = [Site(self.host.name, PLUGIN, one) for one in folders if one and is_plugin(one)]
        return [replace(one, via="mod") for site in sites for one in self.found(site)]

    def record_file(self, site: Site) -> Path:
        if site.scope == PLUGIN:
            return site.project / "entries.json"
        return super().record_file(site)

    def diagnose(self, installation: Installation, start: Path) -> Iterator[Problem]:
        if installation.site.scope != PLUGIN:
            yield from super().diagnose(installation, start)
            return
        yield from switched_off(self.host.name, start, "user")
        yield from _modes_without_hooks()


def _keep_manifest(plan: Plan, file: Path, name: str) -> None:
    """What the author has put there stays. Users get an update only with a new version."""
    has_changed = bool(plan.edits.changes())
    with plan.edits.json(file) as manifest:
        if has_changed and (old := re.fullmatch(r"(.*\.)(\d+)", str(manifest.get("version")))):
            manifest["version"] = f"{old[1]}{int(old[2]) + 1}"
        manifest.setdefault("name", name)
        manifest.setdefault("version", "0.1.0")
        manifest.setdefault("description", "Runs a hookport policy. It needs uv on PATH.")
        manifest.setdefault("author", {"name": name})


def installer(host: Host) -> EntryInstaller:
    """Only `settings.local.json` is read in every subfolder and worktree, so it has the relay."""
    setup = EntrySetup(
        diagnose=_diagnose,
        project_folder=lambda site: '"${CLAUDE_PROJECT_DIR:-.}"/',
        has_local_file=True,
        goes_ahead=False,
        extra_fields=_background_fields,
        mods=mod,
    )
    return _Installer(host, setup)


def _background_fields(entry: Entry) -> dict[str, Any]:
    return {_BACKGROUND_KEYS[entry.lane]: True} if entry.lane else {}


def _diagnose(route: Route) -> Iterator[Problem]:
    installation, site = route.installation, route.installation.site
    yield from _modes_without_hooks()
    if installation.via == "mod":
        yield from _mod_switched_off(route)
    if site.scope == "user" or (site.is_shared and not route.is_relayed):
        return
    why = _why_local_settings_do_not_reach(site.main_checkout)
    if why or site.subfolder:
        what = f"it runs only in sessions started in {site.project}"
        fix = "to cover subfolders and worktrees, install with --scope user"
        if route.start != site.project:
            yield installation.problem(f"{what}, because {why or 'that is not the root'}", fix)
        elif why:
            yield installation.problem(f"{what}, because {why}", fix, Note)


def _why_local_settings_do_not_reach(root: Path) -> str | None:
    """Why the host does not read this checkout's local settings from other folders."""
    dot_git = root / ".git"
    if dot_git.is_file() and re.search(rb"/worktrees/[^/]+$", dot_git.read_bytes()):
        return "its repository has no main checkout"
    for path in (root, dot_git, root / ".claude") if dot_git.exists() else ():
        if path.exists() and path.lstat().st_uid != os.geteuid():
            return f"{path} belongs to another user"
    return None


def _modes_without_hooks() -> Iterator[Problem]:
    """The variables that stand for --bare and --safe-mode. A project's `env` cannot set them."""
    places: dict[str, Any] = {"the environment": dict(os.environ)}
    settings = Path(user_folder(), "settings.json")
    with suppress(ConfigError):
        places[str(settings)] = json_file.read(settings, False).get("env")
    for place, variables in places.items():
        for name in _MODES_WITHOUT_HOOKS if isinstance(variables, dict) else ():
            if str(variables.get(name)).strip().lower() in ("1", "true", "yes", "on"):
                yield Problem(place, "", f"{name} is set, so no hook of yours runs", "unset it")


def _mod_switched_off(route: Route) -> Iterator[Problem]:
    site = route.installation.site
    name = f"{mod.folders(site)[route.installation.runs].name}@skills-dir"
    for file in reversed(config.load(site.host, route.start).files()):
        enabled = file.settings.enabled_plugins.get(name)
        if enabled is False:
            what = f"{name} is off, so the mod does not run; only the entries behind it do"
            yield Note(str(file.source.path), "$.enabledPlugins", what, "remove that key")
        if enabled is not None:
            return
