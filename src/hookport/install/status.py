"""Whether what is installed is in force for a session started in a given folder."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hookport.config.obstacles import file_faults
from hookport.config.problem import Problem
from hookport.errors import HookportError
from hookport.install import launcher
from hookport.install.installer import Installation, Plan, installer_of
from hookport.install.plan import installations, load, site_for
from hookport.policy.loading import LoadError
from hookport.policy.policy import Policy

_LOAD_SECONDS = 30
_EVENT_WITHOUT_RULES = json.dumps({"hook_event_name": "HookportStatus"})


@dataclass(frozen=True)
class Status:
    """One installation, what keeps it from being in force, and what else is amiss."""

    installation: Installation
    obstacles: list[Problem]
    remarks: list[Problem]
    elsewhere: list[Problem]  # what is amiss only for sessions started in other folders

    @property
    def in_force(self) -> bool:
        """Whether nothing that files can show stands in its way."""
        return not self.obstacles


def statuses(host: str, start: Path) -> list[Status]:
    """The status of each installation in a host. This loads each policy, and so runs its code."""
    return [status_of(one, start) for one in installations(host, start)]


def status_of(installation: Installation, start: Path) -> Status:
    """The status of one installation, for a session started in `start`."""
    installer = installer_of(installation.site.host)
    if installation.is_damaged:
        fix = f"install its policy again, or run `{installation.site.command('uninstall')}`"
        causes = list(installer.obstacles(installation, start))
        return Status(installation, causes or [installation.problem("it is damaged", fix)], [], [])
    obstacles = [*_own_faults(installation), *installer.obstacles(installation, start)]
    remarks = [*installer.remarks(installation, start), *_copies(installation, start)]
    elsewhere = [*_short_reach(installation), *installer.obstacles_elsewhere(installation)]
    if installer.needs_extended_reach(installation, start):
        obstacles, elsewhere = obstacles + elsewhere, []
    return Status(installation, list(dict.fromkeys(obstacles)), remarks, elsewhere)


def obstacles_to_removal(host: str, scope: str, project: Path, reference: str) -> list[str]:
    """Why hooks that this policy replaces cannot go yet. Empty if no session would be unguarded."""
    site = site_for(host, scope, project)
    target = site.policy_at(os.path.abspath(reference))
    found = [one for one in installations(host, project) if one.site.scope == scope]
    installation = next((one for one in found if one.target == target), None)
    if installation is None:
        command = site.command("install", shlex.quote(os.path.relpath(reference)))
        return [f"it is not installed at {scope} scope: first run `{command}`"]
    reasons = [str(problem) for problem in status_of(installation, project).obstacles]
    for process in installer_of(host).open_sessions_without(installation):
        reasons.append(f"the session in process {process} began before it was installed: end that")
    return reasons


def _own_faults(installation: Installation) -> Iterator[Problem]:
    """What is wrong with the policy, its interpreter, or the files that `install` wrote."""
    site, target = installation.site, installation.target
    again = f"run `{site.command('install')}`"
    program = launcher.program_for(site)
    if program is None and site.python:
        yield installation.problem(f"the interpreter {site.python} does not exist", again)
    elif program is None:
        what = "hookport is neither in .venv nor on PATH, where a project's hooks look for it"
        yield installation.problem(what, "install it in one of them")
    if installation.is_old and installation.has_entries:
        what = (
            "these entries are stale: they keep their arguments in `args`, which older Claude Code "
            "and other agents drop, and those then run the payload as a program"
        )
        yield installation.problem(what, again)
    elif installation.is_old:
        yield installation.problem("the bridge is stale: an earlier version wrote it", again)
    if target and not target[0].is_file():
        fix = f"restore it, or if it has moved, {again}; else `{site.command('uninstall')}`"
        yield installation.problem(f"the policy {target[0]} does not exist", fix)
        return
    reference = installation.reference
    runs_here = site.python == sys.executable
    if reference and program and not runs_here and (error := _error_from(program, reference)):
        what = f"the policy does not load with {program[0]}: {error}"
        yield installation.problem(what, "correct it, or choose an interpreter with --python")
        return
    try:
        policy = load(reference) if reference else None
    except LoadError as error:
        # If its own interpreter loads it, this one only lacks what is needed to compare files.
        if runs_here or not program:
            what = f"the policy does not load with {sys.executable}: {error}"
            yield installation.problem(what, "correct it")
        return
    if not installation.is_old and (difference := _difference(installation, policy)):
        kind = "the bridge" if installation.via == "mod" else "the installation"
        yield installation.problem(f"{kind} is stale: {difference}", again)


def _error_from(program: list[str], reference: str) -> str | None:
    """What another copy of hookport says against the policy, when given an event with no rules."""
    try:
        run = subprocess.run(
            [*program, "run", reference],
            input=_EVENT_WITHOUT_RULES,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_LOAD_SECONDS,
        )
    except FileNotFoundError:  # The program exists, so what is missing is in its first line.
        return "its interpreter is gone, as when a virtual environment is moved; make that again"
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    lines = run.stderr.strip().splitlines()
    if complaints := [line for line in lines if line.startswith("hookport: ")]:
        return complaints[0].removeprefix("hookport: ")
    if run.returncode:
        return lines[-1] if lines else f"exit code {run.returncode}"
    return None


def _difference(installation: Installation, policy: Policy | None) -> str | None:
    """How the files differ from what installing again would write."""
    site, plan = installation.site, Plan()
    installer = installer_of(site.host)
    try:
        if installation.policy and policy is not None:
            installer.add(plan, site, installation.policy, policy, installation.via)
        else:
            installer.add_configured(plan, site)
    except HookportError as error:
        # A hooks file that does not parse is a finding of its own, and a bridge may outlive it.
        if not file_faults(site.host, installer.hooks_file(site)):
            return str(error)
    for path, change in plan.edits.changes().items():
        if path.name == ".gitignore" or path.suffix == ".md":
            continue  # these have no bearing on whether the policy runs
        if change == "create":
            return f"{path} is missing"
        # Git may check a file out with other line endings.
        if not path.is_file() or path.read_bytes().replace(b"\r\n", b"\n") != plan.edits.read(path):
            return f"{path.name} is not what this version writes for the policy as it is now"
    return None


def _short_reach(installation: Installation) -> Iterator[Problem]:
    site, plan = installation.site, Plan()
    fix = f"run `{site.command('install')}`"
    try:
        installer_of(site.host).extend_reach(plan, site)
    except HookportError as error:
        yield installation.problem(f"it cannot cover subfolders and worktrees: {error}", fix)
    if files := [path for path in plan.edits.changes() if path.name != ".gitignore"]:
        what = f"what covers subfolders and worktrees is missing or stale in {files[0]}"
        yield installation.problem(what, fix)


def _copies(installation: Installation, start: Path) -> Iterator[Problem]:
    for other in installations(installation.site.host, start):
        if other.target and other.target == installation.target and other.site != installation.site:
            what = f"the policy is also installed in {other.place}, so its rules run twice"
            command = other.site.command("uninstall", shlex.quote(other.reference or ""))
            yield installation.problem(what, f"remove one, as with `{command}`")
