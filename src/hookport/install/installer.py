"""What `host.installer` is: how one host is given a policy, and what keeps it from running."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from hookport import hosts
from hookport.config.edits import Edits, handlers_in
from hookport.config.layout import Layout
from hookport.config.problem import Problem
from hookport.errors import HookportError
from hookport.install.site import Site, Target, folders_up_to_root, join_reference
from hookport.policy.policy import Policy

if TYPE_CHECKING:
    from hookport.protocol.host import Host

Chosen = Callable[[str | None], bool]  # given a recorded policy, or None for the configured hooks


@dataclass
class Plan:
    """Changes to files that have not been made yet, and what the user should know about them."""

    edits: Edits = field(default_factory=Edits)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Installation:
    """One thing that `install` wrote."""

    site: Site
    policy: str | None  # as recorded; None if only the user's configured hooks are run
    via: str  # "command" or "mod"; every bridge counts as a mod
    place: Path  # the hooks file, or the bridge's folder
    has_entries: bool = False  # the host's hooks file starts it, at least as a fallback
    is_old: bool = False  # written by the first release
    is_damaged: bool = False  # what it ran can no longer be read

    @property
    def target(self) -> Target | None:
        """The policy's file and variable."""
        return self.site.policy_at(self.policy) if self.policy else None

    @property
    def reference(self) -> str | None:
        """The policy as a POLICY argument, with an absolute path."""
        return join_reference(*self.target) if self.target else None

    def problem(self, what: str, fix: str) -> Problem:
        """A problem with this installation."""
        return Problem(str(self.place), "", what, fix)


class Installer:
    """The base of each host's installer. Most hosts need only `EntryInstaller`, a little changed.

    Methods that take a plan write nothing: they add to it, and it is applied as a whole.
    """

    ways: tuple[str, ...] = ("command",)  # the values of --via; the first is the default
    runs_other_hooks = True  # whether `install` has something to do without a policy
    read_from_main_checkout: tuple[str, ...] = ()  # the scopes that a worktree takes from there

    def __init__(self, host: Host) -> None:
        self.host = host
        self.layout: Layout = host.layout

    @property
    def scopes(self) -> tuple[str, ...]:
        """The scopes that the host has. The first is the default."""
        return self.layout.scopes

    def found(self, site: Site) -> list[Installation]:
        """What is installed at the site."""
        raise NotImplementedError

    def add(self, plan: Plan, site: Site, name: str, policy: Policy, via: str) -> None:
        """Install a policy under its recorded `name`, in place of any earlier copy at the site."""
        raise NotImplementedError

    def add_configured(self, plan: Plan, site: Site) -> None:
        """Have the host run the hooks that the user has configured."""
        raise NotImplementedError

    def remove(self, plan: Plan, site: Site, chosen: Chosen, via: str | None = None) -> None:
        """Remove what `chosen` picks. With `via`, only if it was installed that way."""
        raise NotImplementedError

    def set_recorder(self, plan: Plan, site: Site, wanted: bool) -> None:
        """Add or remove the hook that saves payloads as fixtures."""
        if wanted:
            raise HookportError(f"--record is not for {self.host.title}: it has no command hooks")

    def extend_reach(self, plan: Plan, site: Site) -> None:
        """Bring up to date the files, never committed, that cover subfolders and worktrees."""

    def needs_extended_reach(self, installation: Installation, start: Path) -> bool:
        """Whether a session started in `start` gets it only through those files."""
        return False

    def obstacles(self, installation: Installation, start: Path) -> Iterator[Problem]:
        """Why the host would not run it, for a session started in `start`."""
        return iter(())

    def obstacles_elsewhere(self, installation: Installation) -> Iterator[Problem]:
        """Why the host would not run it where `needs_extended_reach`, whatever `install` adds."""
        return iter(())

    def remarks(self, installation: Installation, start: Path) -> Iterator[Problem]:
        """What is amiss, though it would run for a session started in `start`."""
        return iter(())

    def unknowns(self) -> Iterable[str]:
        """Sentences on what files cannot show about whether the host runs a policy."""
        return self.layout.unknowable

    def open_sessions_without(self, installation: Installation) -> list[int]:
        """The processes of open sessions that will not run it until they are started again."""
        return []

    def hooks_file(self, site: Site) -> Path:
        """The file that holds the hooks of the site's scope."""
        return self.layout.hooks_file(site.scope, site.project)

    def site_for(self, scope: str, start: Path) -> Site:
        """Where a command given in `start` installs.

        That is the root of the checkout, unless a nearer folder has hooks of its own, as a
        package of a monorepo may.
        """
        folders = folders_up_to_root(start)
        project = next((folder for folder in folders if self._has_hooks(folder)), folders[-1])
        site = Site(self.host.name, scope, project)
        if scope in self.read_from_main_checkout and project == folders[-1]:
            in_main = Site(self.host.name, scope, site.main_checkout)
            # An earlier release installed into the worktree itself.
            return site if self.found(site) else in_main
        return site

    def _has_hooks(self, folder: Path) -> bool:
        sites = [Site(self.host.name, scope, folder) for scope in self.scopes if scope != "user"]
        return any(self.found(site) or self.handlers_at(site) for site in sites)

    def handlers_at(self, site: Site, edits: Edits | None = None) -> list[object]:
        """Every handler in the site's hooks file, as `edits` would leave it."""
        comments = self.layout.format.comments
        try:
            with (edits or Edits()).json(self.hooks_file(site), comments) as document:
                return list(handlers_in(document.get("hooks")))
        except HookportError:
            return []  # the host runs nothing from such a file


def installer_of(host: str) -> Installer:
    """The installer of the host with this name."""
    installer: Installer = hosts.get(host).installer
    return installer


def same_policy(site: Site, name: str) -> Chosen:
    """Picks the policy `name`, also under a path that it had before the project was moved."""
    file, variable = site.policy_at(name)

    def is_same(recorded: str | None) -> bool:
        if recorded is None:
            return False
        other_file, other_variable = site.policy_at(recorded)
        has_moved = other_file.name == file.name and not other_file.exists()
        return other_variable == variable and (other_file == file or has_moved)

    return is_same
