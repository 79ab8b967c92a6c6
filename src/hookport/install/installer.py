"""What the installer of entries and the installer of bridges share: the launcher and the lists.

A project commits one launcher, `.hookport.sh`, and for a policy that names its own environment also
`.hookport-uv.sh`. All that is private is in the user's folder of the agent,
where git cannot undo it:

    ~/.codex/hookport/
        relay.sh
        user/               hookport.sh, hookport.conf and entries.json, for user scope
        local-CHECKSUM/     the same, for local scope in one repository
        project-CHECKSUM/   hookport.conf, which lets the relay run what that repository commits

Methods that take a plan write nothing: they add to it, and it is applied as a whole.
"""

from __future__ import annotations

import json
import os
import shlex
import subprocess
from abc import ABC, abstractmethod
from binascii import crc32
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from hookport import hosts
from hookport.config.edits import Edits, handlers_in
from hookport.config.layout import Layout
from hookport.config.problem import Note, Problem
from hookport.errors import HookportError
from hookport.install.line import (
    CONFIGURED,
    LAUNCHER,
    PLUGIN,
    RECORDER,
    Entry,
    entries_in,
    read_conf,
)
from hookport.install.needs import Needs
from hookport.install.site import Site, Target, folders_up_to_root, join_reference, shell_word
from hookport.policy.policy import Policy
from hookport.runtime.environment import BUILDER, names_environment
from hookport.session.project import checkout_of

if TYPE_CHECKING:
    from hookport.protocol.host import Host

Chosen = Callable[[str], bool]  # given a recorded policy, RECORDER or CONFIGURED

_SOURCES = Path(__file__).parent
_CONF_HEAD = "# Written by `hookport install`, for the launcher and the relay.\n"


@dataclass
class Plan:
    """Changes to files that have not been made yet, and what the user should know about them."""

    edits: Edits = field(default_factory=Edits)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Installation:
    """One thing that `install` wrote.

    Args:
        site: Where, and with which interpreter.
        runs: A recorded policy, `RECORDER` or `CONFIGURED`.
        via: "command" or "mod". Every bridge counts as a mod.
        place: The hooks file or the list that names it.
        launcher: The launcher that it starts. One that an earlier version wrote has none.
    """

    site: Site
    runs: str
    via: str
    place: Path
    launcher: Path | None = None

    @property
    def policy(self) -> str | None:
        """The policy as it is recorded, if it runs one."""
        return None if self.runs in (RECORDER, CONFIGURED, "") else self.runs

    @property
    def target(self) -> Target | None:
        """The policy's file and variable."""
        return self.site.policy_at(self.policy) if self.policy else None

    @property
    def reference(self) -> str | None:
        """The policy as a POLICY argument, with an absolute path."""
        return join_reference(*self.target) if self.target else None

    @property
    def has_entries(self) -> bool:
        """Whether it is started by hooks that `config.load` gives for its host."""
        return hosts.get(self.site.host).native

    def problem(self, what: str, fix: str, kind: type[Problem] = Problem) -> Problem:
        """A problem with this installation."""
        return kind(str(self.place), "", what, fix)


class Installer(ABC):
    """How one host is given a policy. `host.installer` is one."""

    ways: tuple[str, ...]
    """The values of `--via`. The first is the default."""
    runs_other_hooks = True
    """Whether `install` has something to do without a policy."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.layout: Layout = host.layout
        self.scopes = self.layout.scopes

    @abstractmethod
    def needs(self, name: str, policy: Policy) -> Needs:
        """What the host must be told about a policy that is recorded as `name`."""

    @abstractmethod
    def needs_without_policy(self, runs: str, project: Path | None) -> Needs:
        """The same for `RECORDER` or `CONFIGURED`, with warnings on the hooks of a project."""

    @abstractmethod
    def change(
        self, plan: Plan, site: Site, dropped: Chosen, added: Needs | None = None, via: str = ""
    ) -> None:
        """Remove what `dropped` picks, add what is needed, and bring the rest up to date."""

    @abstractmethod
    def diagnose(self, installation: Installation, start: Path) -> Iterator[Problem]:
        """Why the host would not run it in a session started in `start`. A `Note` does not."""

    @abstractmethod
    def found_earlier(self, site: Site) -> list[Installation]:
        """What earlier versions installed at a site."""

    @abstractmethod
    def remove_earlier(self, plan: Plan, site: Site, chosen: Chosen) -> None:
        """Remove those of them that `chosen` picks."""

    def add_plugin(self, plan: Plan, site: Site, needs: Needs) -> None:
        """Make the site's folder a plugin that runs the policy in it."""
        raise HookportError(f"hookport writes no plugins for {self.host.title}")

    def plugins(self, start: Path) -> list[Installation]:
        """Those plugins that a session started in `start` has switched on."""
        return []

    def obstacles(self, installation: Installation, start: Path) -> list[Problem]:
        """What `diagnose` finds, less the notes."""
        return [one for one in self.diagnose(installation, start) if not isinstance(one, Note)]

    def remarks(self, installation: Installation, start: Path) -> list[Problem]:
        """Those notes."""
        return [one for one in self.diagnose(installation, start) if isinstance(one, Note)]

    def record_file(self, site: Site) -> Path:
        """The file that names what is installed at a site. Unless overridden, that is a list."""
        if site.is_shared:
            return self.layout.folder(site.scope, site.project) / "hookport.json"
        return self.private_folder(site) / "entries.json"

    def entries(self, site: Site, edits: Edits | None = None) -> list[Entry]:
        """The entries that name what is installed at a site, as `edits` would leave them."""
        return entries_in((edits or Edits()).read(self.record_file(site)))

    def found(self, site: Site) -> list[Installation]:
        """What is installed at a site."""
        found = {}
        for entry in self.entries(site):
            launcher = self.launcher(site)
            if entry.scope in ("local", "user"):  # A project that was moved keeps its launcher.
                launcher = Path(shlex.split(entry.launcher)[0]).expanduser()
            python = read_conf(Edits().read(launcher.with_suffix(".conf"))).get("python")
            own_site, place = replace(site, python=python), self.record_file(site)
            found[entry.runs] = Installation(own_site, entry.runs, self.ways[0], place, launcher)
        return list(found.values())

    def python_at(self, site: Site, edits: Edits) -> str | None:
        """The interpreter that is recorded for a site, if one is."""
        return read_conf(edits.read(self.launcher(site).with_suffix(".conf"))).get("python") or None

    def site_for(self, scope: str, start: Path) -> Site:
        """Where a command given in `start` installs.

        That is the root of the checkout, unless a nearer folder has hooks of its own, as a
        package of a monorepo may. Local scope belongs to the repository, and not to one checkout.
        """
        folders = folders_up_to_root(start)
        nearest = next(filter(self._has_hooks, folders), folders[-1])
        site = Site(self.host.name, scope, nearest)
        if scope != "local" or (site.subfolder and self.has_local_file):
            return site
        return replace(site, project=self._repository_at(start))

    def sites_at(self, start: Path) -> list[Site]:
        """The sites that bear on a session started in `start`."""
        *packages, root = folders_up_to_root(start)
        shared = self.relayed_site(start) if checkout_of(start) is None else None
        shared = shared or Site(self.host.name, "project", root)
        if not self.entries(shared):  # A worktree then goes by the main checkout.
            shared = replace(shared, project=shared.main_checkout)
        sites = [Site(self.host.name, "local", self._repository_at(start)), shared]
        scopes = ("local", "project") if self.has_local_file else ("project",)
        sites += [Site(self.host.name, scope, folder) for folder in packages for scope in scopes]
        sites.append(Site(self.host.name, "user", start))
        return [site for site in sites if site.scope in self.scopes]

    @property
    def has_local_file(self) -> bool:
        """Whether the host reads a file of the user's own anywhere in a repository."""
        return False

    def _has_hooks(self, folder: Path) -> bool:
        for scope in set(self.scopes) - {"user"}:
            file = self.layout.hooks_file(scope, folder)
            try:
                with Edits().json(file, self.layout.format.comments) as document:
                    if any(handlers_in(document.get("hooks"))):
                        return True
            except HookportError:
                continue  # The host runs nothing from such a file.
        return bool(self.entries(Site(self.host.name, "project", folder)))

    def _repository_at(self, start: Path) -> Path:
        """The main checkout. Outside git it is the nearest folder with something local."""
        if root := checkout_of(start):
            return Site(self.host.name, "local", Path(root)).main_checkout
        above = () if self.has_local_file else start.parents
        sites = (Site(self.host.name, "local", folder) for folder in (start, *above))
        return next((site.project for site in sites if self.entries(site)), start)

    def relayed_site(self, start: Path) -> Site | None:
        """The nearest project at or above `start` whose committed entries the relay may run."""
        sites = (Site(self.host.name, "project", folder) for folder in (start, *start.parents))
        return next((site for site in sites if self.private_folder(site).is_dir()), None)

    @property
    def home(self) -> Path:
        """The folder of all that is private."""
        return Path(self.layout.user_folder()) / "hookport"

    @property
    def home_word(self) -> str:
        """That folder in a line of shell."""
        return f"{shell_word(self.home.parent)}/{self.home.name}"

    def private_folder(self, site: Site) -> Path:
        """A site's folder in `home`. A plugin has the same files in its own."""
        if site.scope == PLUGIN:
            return site.project
        if site.scope == "user":
            return self.home / "user"
        return self.home / f"{site.scope}-{crc32(os.fsencode(site.main_checkout)):08x}"

    def private_sites(self, scope: str, edits: Edits) -> list[Site]:
        """The sites of a scope that have a folder in `home`, as `edits` would leave them."""
        files = {*self.home.glob(f"{scope}*/hookport.conf"), *edits.changes()}
        ours = (file for file in files if file.match(f"hookport/{scope}*/hookport.conf"))
        confs = (read_conf(edits.read(file)) for file in sorted(ours) if self.home in file.parents)
        return [Site(self.host.name, scope, Path(conf["project"])) for conf in confs if conf]

    def before_move(self, site: Site) -> Site | None:
        """The site under the path that its project had, if that was renamed or moved since.

        A new folder often gets the inode of one that was deleted, so the policies must be here too.
        """
        for old in self.private_sites(site.scope, Edits()):
            conf = read_conf(Edits().read(self.private_folder(old) / "hookport.conf"))
            if old.project.exists() or conf.get("inode") != _inode(site.main_checkout):
                continue
            policies = [one.policy for one in self.found(old) if one.policy]
            if all(site.policy_at(policy)[0].is_file() for policy in policies):
                return old
        return None

    def launcher(self, site: Site) -> Path:
        """The launcher that a site's entries start."""
        if site.is_shared:
            return site.project / f".{LAUNCHER}"
        return self.private_folder(site) / LAUNCHER

    def change_list(self, edits: Edits, site: Site, dropped: Chosen, added: list[Entry]) -> None:
        """Write a site's list. A policy that is installed again keeps its place in the order."""
        new = {entry.runs for entry in added}
        groups: dict[str, list[Entry]] = {}
        for entry in self.entries(site, edits):
            if entry.runs in new:
                groups[entry.runs] = []
            elif not dropped(entry.runs):
                groups.setdefault(entry.runs, []).append(entry)
        for entry in added:
            groups.setdefault(entry.runs, []).append(entry)
        entries = [entry for group in groups.values() for entry in group]
        self._write_list(edits, self.record_file(site), entries)

    def keep_launcher(self, edits: Edits, site: Site) -> None:
        """Write a site's launcher and what goes with it, or remove them once nothing needs them."""
        launcher, entries = self.launcher(site), self.entries(site, edits)
        conf = launcher.with_suffix(".conf")
        python = site.python or self.python_at(site, edits)
        if site.is_shared:  # Every host's entries start the same one.
            sharing = [name for name in hosts.names() if "project" in installer_of(name).scopes]
            sites = [replace(site, host=name) for name in sharing]
            served = [each for one in sites for each in installer_of(one.host).entries(one, edits)]
            values = {"python": python} if python else {}
        else:
            served, values = entries, _about(site) | {"python": python or ""}
            self._write_list(edits, launcher.with_name("entries.json"), entries)
        if script := _first_with_environment(site, served):
            values["script"] = script
        _write_conf(edits, conf, values if served else {})
        builder = launcher.with_name(f"{launcher.stem}-uv.sh")
        edits.write(builder, Path(BUILDER).read_bytes() if script else None)
        if entries or not served:
            text = (_SOURCES / LAUNCHER).read_bytes()
            edits.write(launcher, text if served else None, mode=0o755)
        if site.scope != PLUGIN:
            self._tidy_home(edits, site)

    def let_relay_run(self, edits: Edits, site: Site, reads: str, relayed: list[Entry]) -> None:
        """Let the relay run what a repository commits, or with no `relayed` entries, stop that.

        Args:
            edits: The plan's.
            site: The project's.
            reads: Where the host runs the committed entries itself. See `relay.sh`.
            relayed: The relay's own entries, by which a rule that none reaches is noticed.
        """
        folder = self.private_folder(site)
        shared = str(self.record_file(site).relative_to(site.project))
        values = _about(site) | {"shared": shared, "reads": reads}
        _write_conf(edits, folder / "hookport.conf", values if relayed else {})
        self._write_list(edits, folder / "entries.json", relayed)
        self._tidy_home(edits, site)

    def keep_relay_script(self, edits: Edits, is_needed: bool) -> None:
        """Write `relay.sh`, or remove it."""
        text = (_SOURCES / "relay.sh").read_bytes()
        edits.write(self.home / "relay.sh", text if is_needed else None)

    def has_relay_for(self, site: Site) -> bool:
        """Whether `relay.sh` is as it was written, and would find the site's folder."""
        script, conf = self.home / "relay.sh", self.private_folder(site) / "hookport.conf"
        return Edits().read(script) == (_SOURCES / script.name).read_bytes() and conf.is_file()

    def commits_any(self, edits: Edits, site: Site) -> bool:
        """Whether a project at the root of this checkout, or of the main one, has entries."""
        in_main = replace(site, project=site.main_checkout)
        return not site.subfolder and bool(
            self.entries(site, edits) or self.entries(in_main, edits)
        )

    def _write_list(self, edits: Edits, file: Path, entries: list[Entry]) -> None:
        lines = [entry.line(self.host.name) for entry in entries]
        edits.write(file, json.dumps(lines, indent=2) + "\n" if lines else None)
        edits.prune(file.parent)

    def _tidy_home(self, edits: Edits, site: Site) -> None:
        edits.prune(self.private_folder(site))
        edits.prune(self.home)


def _about(site: Site) -> dict[str, str]:
    """What a private folder says about whose it is."""
    if site.scope in ("user", PLUGIN):
        return {"scope": site.scope, "project": ""}
    place = {"project": str(site.main_checkout), "subfolder": site.subfolder}
    return {"scope": site.scope, **place, "inode": _inode(site.main_checkout)}


def _first_with_environment(site: Site, entries: list[Entry]) -> str | None:
    """The recorded file of the policy whose environment the site's launcher starts, if any."""
    for entry in entries:
        file, variable = site.policy_at(entry.runs)
        if site.scope == PLUGIN or names_environment(str(file)):  # A plugin's is not written yet.
            return entry.runs.removesuffix(f":{variable}")
    return None


def _inode(folder: Path) -> str:
    """The number by which a folder is known again after a move."""
    return str(folder.stat().st_ino) if folder.exists() else ""


def is_plugin(folder: Path) -> bool:
    """Whether `pack` wrote this folder."""
    return read_conf(Edits().read(folder / "hookport.conf")).get("scope") == PLUGIN


def _write_conf(edits: Edits, file: Path, values: dict[str, str]) -> None:
    text = _CONF_HEAD + "".join(f"{name}={shlex.quote(value)}\n" for name, value in values.items())
    edits.write(file, os.fsencode(text) if values else None)


def ignored_by_git(*files: Path) -> Iterator[Problem]:
    """A note on each of a project's files that teammates will not get."""
    for file in filter(is_ignored, files):
        what = "git ignores this file, so teammates will not get the hooks"
        yield Note(str(file), "", what, "remove it from .gitignore")


def is_ignored(file: Path) -> bool | None:
    """Git's yes or no. None if there is no git, or no repository."""
    try:
        question = ["git", "check-ignore", "--", file.name]
        run = subprocess.run(question, cwd=file.parent, capture_output=True)
    except OSError:
        return None
    return {0: True, 1: False}.get(run.returncode)


def installer_of(host: str) -> Installer:
    """The installer of the host with this name."""
    installer: Installer = hosts.get(host).installer
    return installer


def same_policy(site: Site, name: str) -> Chosen:
    """Picks what `name` stands for. A policy is also picked at the place that it has moved from."""
    if name in (RECORDER, CONFIGURED):
        return lambda runs: runs == name
    file, variable = site.policy_at(name)

    def is_same(runs: str) -> bool:
        if runs in (RECORDER, CONFIGURED, ""):
            return False
        other_file, other_variable = site.policy_at(runs)
        has_moved = other_file.name == file.name and not other_file.exists()
        return other_variable == variable and (other_file == file or has_moved)

    return is_same
