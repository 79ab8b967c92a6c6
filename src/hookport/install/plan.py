"""What `install` and `uninstall` change."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from pathlib import Path

from hookport import hosts
from hookport.errors import HookportError
from hookport.install.earlier import UNKNOWN
from hookport.install.installer import Chosen, Installation, Plan, installer_of, same_policy
from hookport.install.interpreter import (
    NoLastingInterpreterError,
    has_hookport,
    needs_in,
    own_interpreter,
)
from hookport.install.line import CONFIGURED, RECORDER
from hookport.install.site import Site, folders_up_to_root, join_reference
from hookport.policy.loading import split_reference
from hookport.runtime.environment import has_uv, names_environment


def site_for(host: str, scope: str | None, start: Path, python: str | None = None) -> Site:
    """Where a command given in `start` installs.

    Without a `scope`, it is the host's default one. `python` is the absolute path of the
    interpreter that the user has named.
    """
    installer = installer_of(host)
    scope = scope or installer.scopes[0]
    if scope not in installer.scopes:
        choices = " or ".join(installer.scopes)
        raise HookportError(f"{hosts.get(host).title} has no {scope} scope; use {choices}")
    return _with_python(installer.site_for(scope, start), python)


def _with_python(site: Site, python: str | None) -> Site:
    return replace(site, python=site.record(python) if python and site.is_shared else python)


def installations(host: str, start: Path) -> list[Installation]:
    """The policies and configured hooks that are installed for a session started in `start`."""
    return [one for one in _everything(host, start) if one.runs != RECORDER]


def _everything(host: str, start: Path) -> list[Installation]:
    installer = installer_of(host)
    found = [one for site in installer.sites_at(start) for one in installer.found(site)]
    for site in _earlier_sites(host, start):
        found += installer.found_earlier(site)
    return found


def _earlier_sites(host: str, start: Path) -> list[Site]:
    """Earlier versions installed into any folder of a checkout, and into the main one."""
    installer, folders = installer_of(host), folders_up_to_root(start)
    sites = [Site(host, scope, folder) for folder in folders for scope in ("local", "project")]
    sites.append(Site(host, "local", sites[-1].main_checkout))
    # In the home folder, a project's files are the user's.
    users = Site(host, "user", start)
    layout = installer.layout
    own = layout.hooks_file("user", start)
    sites = [site for site in sites if site.scope in installer.scopes]
    sites = [site for site in sites if layout.hooks_file(site.scope, site.project) != own]
    return list(dict.fromkeys([*sites, users] if "user" in installer.scopes else sites))


def install(plan: Plan, site: Site, reference: str, via: str | None = None) -> None:
    """Plan to install what a POLICY argument names, `RECORDER` or `CONFIGURED`.

    A site has one interpreter. Unless one is named, it stays as it is for the sake of what else
    is installed there, or else becomes this one, if that will last.
    """
    installer = installer_of(site.host)
    runs = reference if reference in (RECORDER, CONFIGURED) else site.record_policy(reference)
    is_same = same_policy(site, runs)
    if not site.python:
        python = installer.python_at(site, plan.edits)
        others = any(not is_same(entry.runs) for entry in installer.entries(site, plan.edits))
        if not site.is_shared and not (others and python and has_hookport(python)):
            python = own_interpreter()
        site = replace(site, python=python)
    is_by_uv = has_uv() and names_environment(split_reference(reference)[0])
    if not (site.python or site.is_shared or is_by_uv):
        raise NoLastingInterpreterError(f"{sys.executable} is in a cache, from which it may vanish")
    if runs in (RECORDER, CONFIGURED):
        needs = installer.needs_without_policy(runs, site.project)
    else:
        python = str(site.locate(site.python)) if site.python else sys.executable
        needs = needs_in(python, site.host, os.path.abspath(reference)).named(runs)
    installer.change(plan, site, is_same, needs, via or installer.ways[0])
    plan.warnings += needs.warnings
    if via == "mod":
        plan.warnings += filter(None, needs.not_in_mod.values())


def migrate(plan: Plan, host: str, start: Path) -> list[Site]:
    """Plan to replace what earlier versions installed here, and return the sites concerned.

    What cannot be installed again is left as it is, so that nothing becomes unguarded.
    """
    installer, sites = installer_of(host), []
    for old_site in _earlier_sites(host, start):
        site = old_site
        if site.scope == "local":
            site = installer.site_for(site.scope, site.project)
        replaced: set[str] = set()
        for one in installer.found_earlier(old_site):
            try:
                _install_again(plan, site, one)
            except HookportError as error:
                plan.warnings.append(f"left as an earlier version wrote it: {error}")
            else:
                replaced.add(one.runs)
            sites.append(site)
        installer.remove_earlier(plan, old_site, replaced.__contains__)
    return sites


def follow_move(plan: Plan, host: str, start: Path) -> list[Site]:
    """Plan to bring over the local list of a project that was moved. Returns its site, if any."""
    installer = installer_of(host)
    site = site_for(host, None, start)
    old_site = installer.before_move(site) if site.scope == "local" else None
    if old_site is None:
        return []
    for one in installer.found(old_site):
        _install_again(plan, site, replace(one, site=replace(one.site, project=site.project)))
    installer.change(plan, old_site, lambda _: True)
    return [site]


def _install_again(plan: Plan, site: Site, earlier: Installation) -> None:
    if earlier.runs == UNKNOWN:
        raise HookportError(f"{earlier.place} is damaged")
    reference = _present_reference(earlier)
    is_same = same_policy(site, reference)
    if any(is_same(entry.runs) for entry in installer_of(site.host).entries(site, plan.edits)):
        return
    python = earlier.site.python
    keeps_python = python and has_hookport(str(site.locate(python)))
    install(plan, replace(site, python=python if keeps_python else None), reference, earlier.via)


def _present_reference(installation: Installation) -> str:
    """Earlier versions recorded a local policy by its absolute path, which a move leaves behind."""
    if installation.target is None:
        return installation.runs
    site, variable = installation.site, installation.target[1]
    file = site.project / installation.runs.removesuffix(f":{variable}")
    if site.scope == "local":
        endings = (site.project.joinpath(*file.parts[cut:]) for cut in range(1, len(file.parts)))
        file = next((one for one in (file, *endings) if one.is_file()), file)
    return join_reference(file, variable)


def renew(
    plan: Plan, host: str, scope: str | None, start: Path, python: str | None = None
) -> list[Site]:
    """Plan to write again what is installed here, and return the sites concerned.

    What is installed for the user is renewed only if `scope` says so.
    """
    installer, sites = installer_of(host), []
    for site in installer.sites_at(start):
        if site.scope not in ([scope] if scope else ["local", "project"]):
            continue
        for one in installer.found(site):
            sites.append(site)
            kept = one.site.python
            if not (site.is_shared or (kept and has_hookport(kept))):
                kept = own_interpreter()
            own = _with_python(site, python) if python else replace(site, python=kept)
            if one.target and not os.path.exists(split_reference(_present_reference(one))[0]):
                installer.change(plan, own, lambda _: False)  # `status` says what to do about it.
            else:
                install(plan, own, _present_reference(one), one.via)
    return sites


def uninstall(
    plan: Plan, site: Site, reference: str | None, via: str | None = None, record: bool = False
) -> None:
    """Plan to remove a policy, the recorder, or with neither, all at the site.

    The policy is never loaded, so this is the way out when it is broken.
    """
    installer = installer_of(site.host)
    everything = not (reference or record)
    start = Path.cwd()
    sites = [one for one in _earlier_sites(site.host, start) if one.scope == site.scope]

    def chosen_at(site: Site) -> Chosen:
        is_named = same_policy(site, os.path.abspath(reference)) if reference else lambda _: False
        ways = {one.runs: one.via for one in installer.found(site) + installer.found_earlier(site)}

        def chosen(runs: str) -> bool:
            is_meant = everything or is_named(runs) or (record and runs == RECORDER)
            return is_meant and via in (None, ways.get(runs, via))

        return chosen

    try:
        for old_site in sites:
            installer.remove_earlier(plan, old_site, chosen_at(old_site))
        installer.change(plan, site, chosen_at(site))
    except HookportError as error:
        if not plan.edits.changes():
            raise
        plan.warnings.append(f"left alone: {error}")  # A broken file must not bar the way out.
    # A worktree that loses its own installation goes by the main checkout's.
    plan.warnings += [
        f"{other.reference} stays installed in {other.place} (--scope {other.site.scope})"
        for folder in dict.fromkeys([site.project, site.main_checkout])
        for other in installations(site.host, folder)
        if other.site != site and other.site not in sites and other.reference
        if (everything or reference) and chosen_at(other.site)(other.runs)
    ]
