"""Install a policy in Claude Code: as command entries, or as a mod with such entries behind it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hookport import config
from hookport.config import json_file, obstacles
from hookport.config.edits import Edits, remove_handlers
from hookport.config.problem import ConfigError, Problem
from hookport.hosts.claude import copies
from hookport.hosts.claude.mod import ModInstaller, events_left, is_trusted, mark_of, why_not_in_mod
from hookport.install import launcher
from hookport.install.entries import RECORDER, Entry, EntryInstaller, Placed, owner_of
from hookport.install.installer import Chosen, Installation, Plan, same_policy
from hookport.install.site import Site
from hookport.policy.policy import Policy
from hookport.protocol.table import EventSpec

if TYPE_CHECKING:
    from hookport.protocol.host import Host

# Copilot CLI reads these files too, but sends other payloads, and has entries of its own. A
# Claude Code that was started inside it inherits the variable, but is then the entry's parent.
_IS_COPILOT = '[ -n "$COPILOT_PROJECT_DIR" ] && [ "$CLAUDE_PID" != "$PPID" ]'
_MODES_WITHOUT_HOOKS = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
_BACKGROUND_KEYS = {"async": "async", "rewake": "asyncRewake"}


class Installer(EntryInstaller):
    """Entries are always written, because the host often does not load a mod, and says nothing."""

    ways = ("command", "mod")
    runs_other_hooks = False
    read_from_main_checkout = ("local",)
    has_background_entries = True
    start_folder = "${CLAUDE_PROJECT_DIR:-$PWD}"

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._mods = ModInstaller(host)

    def handler(self, entry: Entry) -> dict[str, Any]:
        handler = super().handler(entry)
        if entry.blocks:
            handler["onFailure"] = "block"
        if entry.delivery:
            handler[_BACKGROUND_KEYS[entry.delivery]] = True
        return handler

    def opening_commands(self, line: str) -> list[str]:
        """Have a shared entry tell hookport which one it is, so that `copies` can look for it."""
        label = launcher.read_label(line)
        if label["hookport"] != "project" or "policy" not in label:
            return []
        stamp = f"{_digest(label['policy'])}-{_digest(line)}"
        return [f'export {copies.VARIABLE}={stamp}:"{self.start_folder}"']

    def host_arguments(self, seconds: int) -> list[str]:
        return []  # so that a teammate's older hookport can run a committed entry

    def stand_down_tests(self, site: Site) -> list[str]:
        return [] if site.scope == "user" else [_IS_COPILOT]

    def found(self, site: Site) -> list[Installation]:
        entries = {one.policy: one for one in super().found(site)}
        mods = self._mods.found(site)
        if mods and None in entries:
            del entries[None]  # the settings file does not parse, which the mods' status says
        with_mod = [replace(mod, has_entries=mod.policy in entries) for mod in mods]
        mod_policies = {mod.policy for mod in mods}
        return [*with_mod, *(one for name, one in entries.items() if name not in mod_policies)]

    def add(self, plan: Plan, site: Site, name: str, policy: Policy, via: str) -> None:
        is_same = same_policy(site, name)
        if via == "command":
            super().add(plan, site, name, policy, via)
            self._mods.remove(plan, site, is_same)
            return
        self._mods.add(plan, site, name, policy, via)
        left = events_left(policy)
        # The value names the process and the session, since a nested `claude` inherits it.
        mod_answers = f'[ "${mark_of(site, name, left)}" = "$PPID:$CLAUDE_CODE_SESSION_ID" ]'

        def stand_down(spec: EventSpec) -> list[str]:
            return [] if spec.name in left else [mod_answers]

        wanted = self.entries_for(site, name, policy, via, stand_down)
        self.replace(plan, site, lambda owner: is_same(owner.runs), wanted)
        plan.warnings += [
            f"the {rule.spec.name} rule at {rule.place}: {why}; so that event is answered by a "
            "new process each time, as with --via command"
            for rule in policy.rules()
            if rule.spec.name != "SessionEnd" and (why := why_not_in_mod(rule))
        ]

    def remove(self, plan: Plan, site: Site, chosen: Chosen, via: str | None = None) -> None:
        if via != "command":
            self._mods.remove(plan, site, chosen)
        super().remove(plan, site, chosen, via)

    def extend_reach(self, plan: Plan, site: Site) -> None:
        """Copy the committed entries into the main checkout's local settings.

        Only that file is read in every subfolder and worktree. Where both are read, the host runs
        equal entries once.
        """
        users = replace(site, scope="user")  # in the home folder, the same file
        if not site.is_shared or self.hooks_file(site) == self.hooks_file(users):
            return
        own = self._committed_entries(plan.edits, site)
        own_policies = {policy for policy, _ in own}
        in_main = self._committed_entries(plan.edits, replace(site, project=site.main_checkout))
        wanted = [placed for _, placed in own]
        wanted += [placed for policy, placed in in_main if policy not in own_policies]
        self.replace(plan, site, lambda _: True, wanted, self.hooks_file(_copies_site(site)))

    def _committed_entries(self, edits: Edits, site: Site) -> list[tuple[str, Placed]]:
        """Each of our handlers in the project's shared settings, with what it runs."""
        found = []

        def note(event: str, matcher: str | None, handler: Any) -> bool:
            owner = owner_of(handler)
            if owner and not owner.is_old and owner.runs != RECORDER:
                found.append((owner.runs, (event, matcher, handler)))
            return False

        with edits.json(self.hooks_file(site)) as document:
            remove_handlers(document.get("hooks"), note)
        return found

    def needs_extended_reach(self, installation: Installation, start: Path) -> bool:
        return installation.site.project != start

    def obstacles_elsewhere(self, installation: Installation) -> Iterator[Problem]:
        site = installation.site
        if site.scope == "user":
            return
        what = f"it runs only in sessions started in {site.project}"
        if site.subfolder or (site.scope == "local" and site.project != site.main_checkout):
            fix = "to cover the repository, uninstall it and install from the root"
            yield installation.problem(what, fix)
        elif why := _why_local_settings_do_not_reach(site.main_checkout):
            fix = "to cover subfolders and worktrees, install with --scope user"
            yield installation.problem(f"{what}, because {why}", fix)

    def obstacles(self, installation: Installation, start: Path) -> Iterator[Problem]:
        site = installation.site
        yield from obstacles.switched_off(site.host, start, site.scope)
        yield from _modes_without_hooks(self.hooks_file(replace(site, scope="user")))
        faults = self._faults_by_file(installation, start)
        if all(faults) and not self._mod_suffices(installation, start):
            yield from chain(*faults)

    def remarks(self, installation: Installation, start: Path) -> Iterator[Problem]:
        yield from super().remarks(installation, start)
        faults = self._faults_by_file(installation, start)
        if not all(faults):  # one file is sound, which is enough
            yield from chain(*faults)
        elif faults and self._mod_suffices(installation, start):
            for fault in chain(*faults):
                yield replace(fault, what=f"{fault.what}; the policy runs only where its mod loads")
        if installation.via == "mod":
            yield from _mod_switched_off(installation, start)

    def _mod_suffices(self, installation: Installation, start: Path) -> bool:
        """Whether a mod loads for a session in `start`, and needs none of the entries behind it."""
        site = installation.site
        if installation.via != "mod" or any(_mod_switched_off(installation, start)):
            return False
        (mod,) = (one for one in self._mods.bridges(site) if one.folder == installation.place)
        if not mod.record or mod.record.get("leftToEntries"):
            return False
        return site.scope == "user" or (start == site.project and is_trusted(start))

    def _faults_by_file(self, installation: Installation, start: Path) -> list[list[Problem]]:
        """For each file that gives the entries to a session in `start`, why the host drops it."""
        site = installation.site
        sources = [site] if start == site.project or not site.is_shared else []
        if site.is_shared and self._has_copy(installation, must_be_equal=bool(sources)):
            sources.append(_copies_site(site))
        return [obstacles.file_faults(site.host, self.hooks_file(source)) for source in sources]

    def _has_copy(self, installation: Installation, must_be_equal: bool) -> bool:
        """Where the shared file is read, a copy that differs from it gives no answer."""
        copied = self.handlers_at(_copies_site(installation.site))
        shared = self.handlers_at(installation.site)
        owners = (owner_of(one) for one in copied if one in shared or not must_be_equal)
        ours = ("project", installation.policy)
        return any(owner and (owner.scope, owner.runs) == ours for owner in owners)


def _digest(text: str) -> str:
    return sha256(os.fsencode(text)).hexdigest()[:8]


def _copies_site(site: Site) -> Site:
    """Where the copies of a project's committed entries go."""
    return Site(site.host, "local", site.main_checkout)


def _why_local_settings_do_not_reach(root: Path) -> str | None:
    """Why the host does not read this checkout's local settings from other folders."""
    dot_git = root / ".git"
    if dot_git.is_file() and re.search(rb"/worktrees/[^/]+$", dot_git.read_bytes()):
        return "its repository has no main checkout"
    for path in (root, dot_git, root / ".claude") if dot_git.exists() else ():
        if path.exists() and path.lstat().st_uid != os.geteuid():
            return f"{path} belongs to another user"
    return None


def _modes_without_hooks(user_settings: Path) -> Iterator[Problem]:
    """The variables that stand for --bare and --safe-mode. A project's `env` cannot set them."""
    places: dict[str, Any] = {"the environment": dict(os.environ)}
    with suppress(ConfigError):
        places[str(user_settings)] = json_file.read(user_settings, False).get("env")
    for place, variables in places.items():
        for name in _MODES_WITHOUT_HOOKS if isinstance(variables, dict) else ():
            if str(variables.get(name)).strip().lower() in ("1", "true", "yes", "on"):
                yield Problem(place, "", f"{name} is set, so no hook of yours runs", "unset it")


def _mod_switched_off(installation: Installation, start: Path) -> Iterator[Problem]:
    name = f"{installation.place.name}@skills-dir"
    for file in reversed(config.load(installation.site.host, start).files()):
        enabled = file.settings.enabled_plugins.get(name)
        if enabled is False:
            what = f"{name} is off, so the mod does not run; only the entries behind it do"
            yield Problem(str(file.source.path), "$.enabledPlugins", what, "remove that key")
        if enabled is not None:
            return
