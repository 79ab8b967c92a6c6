"""Whether what is installed is in force for a session started in a given folder."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hookport.config.problem import Note, Problem
from hookport.errors import HookportError
from hookport.install.earlier import UNKNOWN
from hookport.install.installer import Installation, Plan, installer_of, same_policy
from hookport.install.interpreter import needs_by
from hookport.install.needs import Needs
from hookport.install.plan import installations, site_for
from hookport.runtime.environment import block_of, has_uv, names_environment
from hookport.session.workers import running_workers


@dataclass(frozen=True)
class Status:
    """One installation, what keeps it from being in force, and what else is amiss."""

    installation: Installation
    obstacles: list[Problem]
    remarks: list[Problem]

    @property
    def in_force(self) -> bool:
        """Whether nothing that files can show stands in its way."""
        return not self.obstacles


def statuses(host: str, start: Path) -> list[Status]:
    """The status of each installation in a host. This loads each policy, and so runs its code."""
    found = [status_of(one, start) for one in installations(host, start)]
    return found + [_plugin_status(one, start) for one in installer_of(host).plugins(start)]


def _plugin_status(plugin: Installation, start: Path) -> Status:
    """A plugin's files are its author's, so all that is asked is whether it would run."""
    installer = installer_of(plugin.site.host)
    obstacles = installer.obstacles(plugin, start)
    try:
        needs_by(installer.launcher(plugin.site), plugin.site.host, str(plugin.reference))
    except HookportError as error:
        fix = "correct that, or switch the plugin off under /plugin"
        obstacles.append(plugin.problem(f"it cannot be run: {error}", fix))
    return Status(plugin, obstacles, [])


def status_of(installation: Installation, start: Path) -> Status:
    """The status of one installation, for a session started in `start`."""
    if installation.launcher is None:
        return Status(installation, [_from_earlier_version(installation)], [])
    problems = [
        *_own_faults(installation, installation.launcher),
        *installer_of(installation.site.host).diagnose(installation, start),
        *_twins(installation, start),
        *_unused_block(installation, start),
    ]
    problems = list({str(problem): problem for problem in problems}.values())
    obstacles = [problem for problem in problems if not isinstance(problem, Note)]
    return Status(installation, obstacles, [one for one in problems if one not in obstacles])


def obstacles_to_removal(host: str, scope: str, project: Path, reference: str) -> list[str]:
    """Why hooks that this policy replaces cannot go yet. Empty if sessions would be guarded."""
    site = site_for(host, scope, project)
    target = site.policy_at(os.path.abspath(reference))
    found = [one for one in installations(host, project) if one.site.scope == scope]
    installation = next((one for one in found if one.target == target), None)
    if installation is None:
        command = site.command("install", shlex.quote(os.path.relpath(reference)))
        return [f"it is not installed at {scope} scope: first run `{command}`"]
    reasons = [str(problem) for problem in status_of(installation, project).obstacles]
    for process in _sessions_without(installation):
        reasons.append(f"the session in process {process} began before it was installed: end that")
    return reasons


def _sessions_without(installation: Installation) -> list[int]:
    """The open sessions whose bridge runs the configured hooks, but not this policy.

    A host loads its bridges as it starts, and each then holds a worker.
    """
    site = installation.site
    with_hooks, with_policy = set(), set()
    for worker in running_workers():
        if worker.host != site.host:
            continue
        folder = Path(worker.configured).resolve() if worker.configured else None
        if folder and (site.scope == "user" or folder.is_relative_to(site.project.resolve())):
            with_hooks.add(worker.session)
        if worker.policy and site.policy_at(worker.policy) == installation.target:
            with_policy.add(worker.session)
    return sorted(with_hooks - with_policy)


def left_behind(host: str, start: Path) -> Iterator[Problem]:
    """What is not installed here, but may be meant to be, or may still act."""
    installer, here, plan = installer_of(host), site_for(host, None, start), Plan()
    installer.remove_earlier(plan, replace(here, scope="project"), lambda _: False)
    for file in list(plan.edits.changes())[:1]:
        what = "an earlier version left entries here for a policy that this checkout lacks"
        yield Problem(str(file), "", what, "run `hookport install`")
    if old := installer.before_move(here):
        what = f"what was installed for this project is still for {old.project}"
        yield Problem(str(installer.private_folder(old)), "", what, "run `hookport install`")


def _from_earlier_version(installation: Installation) -> Problem:
    site = installation.site
    if installation.runs == UNKNOWN:
        fix = f"run `{site.command('uninstall')}`, and install its policy again"
        return installation.problem("an earlier version wrote it, and it is damaged", fix)
    return _missing_policy(installation) or installation.problem(
        "it is stale: an earlier version wrote it, and it may miss subfolders and worktrees, or "
        "let other agents run the payload as a program",
        "run `hookport install`",
    )


def _missing_policy(installation: Installation) -> Problem | None:
    if not installation.target or installation.target[0].is_file():
        return None
    removal = installation.site.command("uninstall", _as_typed(installation.reference))
    fix = f"restore it, or run `{removal}`. If it has a new name, then install that"
    return installation.problem(f"the policy {installation.target[0]} does not exist", fix)


def _own_faults(installation: Installation, launcher: Path) -> Iterator[Problem]:
    """What is wrong with the policy, or with what its entries start. They are started to see."""
    site = installation.site
    again = f"run `{site.renewal}`"
    if not launcher.is_file():
        yield Problem(str(launcher), "", "the launcher is missing", again)
    elif not os.access(launcher, os.X_OK):
        fix = f"run `chmod +x {_as_typed(launcher)}`"
        yield Problem(str(launcher), "", "the launcher may not be executed", fix)
    elif b"\r\n" in launcher.read_bytes():
        fix = f"add `.hookport* text eol=lf` to .gitattributes, and {again}"
        yield Problem(str(launcher), "", "a shell cannot run it with Windows' line endings", fix)
    elif missing := _missing_policy(installation):
        yield missing
    else:
        try:
            needs = needs_by(launcher, site.host, installation.reference or installation.runs)
        except HookportError as error:
            yield installation.problem(f"it cannot be run: {error}", "correct that")
        else:
            yield from _staleness(installation, needs.named(installation.runs))


def _staleness(installation: Installation, needs: Needs) -> Iterator[Problem]:
    """How the files differ from what installing again would write."""
    site, plan = installation.site, Plan()
    installer, again = installer_of(site.host), f"run `{site.renewal}`"
    present = [one for one in installer.entries(site) if one.runs == installation.runs]
    kinds = {one.kind for one in present}
    if lacking := [one.event for one in needs.entries if one.kind not in kinds]:
        what = f"it is stale: the policy's rules for {', '.join(lacking)} are not installed"
        yield installation.problem(what, again)
        return
    try:
        installer.change(plan, site, same_policy(site, installation.runs), needs, installation.via)
    except HookportError:
        return  # A file that does not parse is a finding of its own.
    local_file = installer.layout.hooks_file(installer.scopes[0], site.project)
    for path in plan.edits.changes():
        is_relays = site.is_shared and (site.project not in path.parents or path == local_file)
        if is_relays or path.name == ".gitignore" or path.suffix == ".md":
            continue  # The diagnosis covers the relay, and the others have no bearing on a session.
        # Git may check a file out with other line endings.
        if not path.is_file() or path.read_bytes().replace(b"\r\n", b"\n") != plan.edits.read(path):
            yield Note(str(path), "", "it is stale: this version would write it otherwise", again)
            return


def _twins(installation: Installation, start: Path) -> Iterator[Problem]:
    for other in installations(installation.site.host, start):
        if other.target and other.target == installation.target and other.site != installation.site:
            what = f"the policy is also installed in {other.place}, so its rules run twice"
            command = other.site.command("uninstall", _as_typed(other.reference))
            yield installation.problem(what, f"remove one, as with `{command}`", Note)


def _unused_block(installation: Installation, start: Path) -> Iterator[Problem]:
    """Why the policy may not run in the environment that its PEP 723 block describes."""
    file = str(installation.target[0]) if installation.target else ""
    if not block_of(file):
        return
    if not names_environment(file):
        what = "its block names no source for hookport, so no environment is built from it"
        yield Note(file, "", what, 'add "hookport @ URL" to its dependencies')
        return
    if not has_uv():
        what = "uv is not on PATH, so no environment can be built from its block"
        yield Note(file, "", what, "install uv")
    for other in installations(installation.site.host, start):
        rival = str(other.target[0]) if other.target and other.site == installation.site else file
        if block_of(rival) != block_of(file):
            what = f"{rival} has another block or none, but the two may run in one environment"
            yield Note(file, "", what, "give both the same block")


def _as_typed(path: object) -> str:
    """A path as an argument of a command that is given in the current folder."""
    return shlex.quote(str(path).removeprefix(os.path.join(os.getcwd(), "")))
