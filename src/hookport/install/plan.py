"""What `install` and `uninstall` change."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from pathlib import Path

from hookport import hosts
from hookport.errors import HookportError
from hookport.install import launcher
from hookport.install.installer import (
    Chosen,
    Installation,
    Installer,
    Plan,
    installer_of,
    same_policy,
)
from hookport.install.site import Site, folders_up_to_root, join_reference
from hookport.policy.loading import load_policy
from hookport.policy.policy import Policy
from hookport.runtime.streams import without_silent_exit


def site_for(host: str, scope: str | None, start: Path, python: str | None = None) -> Site:
    """Where a command given in `start` installs, and with which interpreter.

    Without a `scope`, it is the host's default one. `python` is an absolute path.
    """
    installer = installer_of(host)
    scope = scope or installer.scopes[0]
    if scope not in installer.scopes:
        choices = " or ".join(installer.scopes)
        raise HookportError(f"{hosts.get(host).title} has no {scope} scope; use {choices}")
    site = installer.site_for(scope, start)
    if python:
        return replace(site, python=site.record(python))
    return replace(site, python=None if site.is_shared else sys.executable)


def installations(host: str, start: Path) -> list[Installation]:
    """All that is installed for the user, and for the checkout that `start` is in."""
    installer = installer_of(host)
    folders = folders_up_to_root(start)
    main = Site(host, "local", folders[-1]).main_checkout
    found: dict[object, Installation] = {}
    for folder in dict.fromkeys([*folders, main]):
        # A worktree's copy of a committed installation stands for the main checkout's.
        place = folders[-1] if folder == main else folder
        for scope in installer.scopes:
            site = Site(host, scope, folder)
            if scope == "user" or _is_users_own(installer, site):
                continue
            for one in installer.found(site):
                found.setdefault((place if site.is_shared else folder, scope, one.policy), one)
    users = installer.found(Site(host, "user", start)) if "user" in installer.scopes else []
    return [*found.values(), *users]


def _is_users_own(installer: Installer, site: Site) -> bool:
    """In the home folder, the project's hooks file is the user's."""
    return installer.hooks_file(site) == installer.hooks_file(replace(site, scope="user"))


def install(plan: Plan, site: Site, reference: str, via: str | None = None) -> None:
    """Plan to install the policy that a POLICY argument names."""
    host = hosts.get(site.host)
    via = via or host.installer.ways[0]
    policy = load(reference)
    host.installer.add(plan, site, site.record_policy(reference), policy, via)
    plan.warnings += [
        f"the {rule.spec.name} rule at {rule.place} never runs: {host.title} has no such event"
        for rule in policy.rules()
        if host.effects(rule.spec, via) is None
    ]
    host.installer.extend_reach(plan, site)


def install_configured(plan: Plan, site: Site) -> None:
    """Plan to have the host run the hooks that the user has configured."""
    installer = installer_of(site.host)
    installer.add_configured(plan, site)
    installer.extend_reach(plan, site)


def install_recorder(plan: Plan, site: Site) -> None:
    """Plan to install the hook that saves payloads as fixtures."""
    installer = installer_of(site.host)
    installer.set_recorder(plan, site, wanted=True)
    installer.extend_reach(plan, site)


def install_without_policy(
    plan: Plan, named: list[str] | None, scope: str | None, start: Path, python: str | None = None
) -> list[Site]:
    """Plan to renew what is installed here, and return the sites that this concerns.

    A host that is `named` is also made to run the user's configured hooks. What is installed for
    the user is renewed only if `scope` says so.
    """
    sites = []
    scopes = [scope] if scope else ["local", "project"]
    for host in dict.fromkeys(named or hosts.names()):
        installer = installer_of(host)
        present = [one for one in installations(host, start) if one.site.scope in scopes]
        for installation in present:
            renew(plan, installation, python)
            sites.append(installation.site)
        # Every bridge runs the configured hooks, whereas an entry runs one thing.
        has_bridge = any(one.via == "mod" and not one.is_damaged for one in present)
        if named and installer.runs_other_hooks and not has_bridge:
            sites.append(site_for(host, scope, start, python))
            install_configured(plan, sites[-1])
        elif not present and "project" in installer.scopes and "project" in scopes:
            # A teammate may have removed the last shared policy, which is still copied here.
            installer.extend_reach(plan, site_for(host, "project", start))
    return list(dict.fromkeys(sites))


def renew(plan: Plan, installation: Installation, python: str | None = None) -> None:
    """Plan to write an installation again, as this version would for this machine."""
    site = installation.site
    installer = installer_of(site.host)
    if installation.is_damaged:
        return
    # The first release's interpreter may hold the first release, which lacks today's options.
    if not site.is_shared and (python or installation.is_old or not launcher.program_for(site)):
        site = replace(site, python=python or sys.executable)
    if installation.target is None:
        install_configured(plan, site)
        return
    file, variable = installation.target
    name = installation.policy
    if not (file.exists() or site.is_shared) and (moved := _moved_to(site.project, file)):
        name = join_reference(moved, variable)
    assert name is not None
    policy = load(join_reference(*site.policy_at(name)))
    installer.add(plan, site, name, policy, installation.via)
    installer.extend_reach(plan, site)


def _moved_to(project: Path, file: Path) -> Path | None:
    """The file in the project that has the most of a vanished path's ending."""
    endings = (Path(*file.parts[start:]) for start in range(1, len(file.parts)))
    return next((project / ending for ending in endings if (project / ending).is_file()), None)


def load(reference: str) -> Policy:
    """Load a policy, which cannot end the command as if it had succeeded."""
    return without_silent_exit(lambda: load_policy(reference))


def uninstall(
    plan: Plan, site: Site, reference: str | None, via: str | None = None, record: bool = False
) -> None:
    """Plan to remove a policy, the recorder, or with neither, all at the site.

    The policy is never loaded, so this is the way out when it is broken.
    """
    installer = installer_of(site.host)
    everything = not (reference or record)
    chosen: Chosen = same_policy(site, os.path.abspath(reference)) if reference else lambda _: True
    try:
        if reference or everything:
            installer.remove(plan, site, chosen, via)
        if record or (everything and via != "mod"):
            installer.set_recorder(plan, site, wanted=False)
        installer.extend_reach(plan, site)
    except HookportError as error:
        if not plan.edits.changes():
            raise
        plan.warnings.append(f"left alone: {error}")  # a broken file must not bar the way out
    # A worktree that loses its own installation goes by the main checkout's.
    folders = dict.fromkeys([site.project, site.main_checkout])
    plan.warnings += [
        f"{other.reference} stays installed in {other.place} (--scope {other.site.scope})"
        for folder in folders
        for other in installations(site.host, folder)
        if other.site != site and other.reference and (everything or reference)
        if chosen(other.reference)
    ]
