"""Install a policy in a host that loads TypeScript in place of hooks.

The host gets one short file, the *loader*. That starts the launcher or the relay, which answers
with the path of the bridge in hookport's own package, and with the policies on a list. So no code
is copied, and the bridge is always of the same version as the worker that it asks.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from hookport import config
from hookport.config.edits import Edits
from hookport.config.layout import SCOPES
from hookport.config.problem import Note, Problem
from hookport.errors import HookportError
from hookport.install import earlier
from hookport.install.installer import Chosen, Installation, Installer, Plan, ignored_by_git
from hookport.install.line import ANY_EVENT, CONFIGURED, LAUNCHER, RECORDER, RELAY, Entry
from hookport.install.needs import Needs, not_given
from hookport.install.site import Site, folders_up_to_root
from hookport.policy.policy import Policy
from hookport.runtime.wiring import fail_closed_events

if TYPE_CHECKING:
    from hookport.protocol.host import Host

_LOADER = "hookport.ts"
_LINES_IN_SOURCE = "const lines: string[] = []"
_REFUSED = "PreToolUse"  # All that a loader can refuse by itself, when there is no bridge.


@dataclass(frozen=True, kw_only=True)
class BridgeSetup:
    """All that differs between the hosts that load a bridge.

    Args:
        loader: The source of its loader.
        loads_from: The folder, within each of its own, whose files it loads.
        loads_in_subfolders: Whether it loads a project's files in the project's subfolders too.
        user_folders: The user's folders that a session may read, such as one for each profile.
        home: The one of the user's folders that all sessions share.
        user_files: Further files for the user's folder, by their path in it.
    """

    loader: Path
    loads_from: str
    loads_in_subfolders: bool
    user_folders: Callable[[], list[Path]]
    home: Callable[[], Path]
    user_files: Callable[[], dict[str, str]] = dict


class BridgeInstaller(Installer):
    """Writes the lists, a loader in a project that commits one, and a loader for the user.

    The user's loader is the relay. Where the host loads both, the bridge runs a policy once.
    """

    ways = ("mod",)

    def __init__(self, host: Host, setup: BridgeSetup) -> None:
        super().__init__(host)
        self.setup = setup

    @property
    def home(self) -> Path:
        return self.setup.home() / "hookport"

    def needs(self, name: str, policy: Policy) -> Needs:
        closed = [Entry(event, name, closed=True) for event in fail_closed_events(policy)]
        warnings = [
            f"the {rule.spec.name} rule at {rule.place} never runs: "
            f"{self.host.title} has no such event"
            for rule in policy.rules()
            if self.host.effects(rule.spec, "mod") is None and not rule.is_repeat
        ]
        warnings += not_given(self.host, policy.rules())
        return Needs([Entry(ANY_EVENT, name), *closed], warnings)

    def needs_without_policy(self, runs: str, project: Path | None) -> Needs:
        if runs == RECORDER:
            raise HookportError(f"--record is not for {self.host.title}: it has no command hooks")
        needs = self.needs(runs, Policy())
        needs.warnings += not_given(self.host, config.load(self.host.name, project).rules())
        return needs

    def change(
        self, plan: Plan, site: Site, dropped: Chosen, added: Needs | None = None, via: str = ""
    ) -> None:
        edits = plan.edits
        entries = self._with_configured_guards(site, added.entries) if added else []
        self.change_list(edits, site, dropped, entries)
        if any(entry.runs != CONFIGURED for entry in self.entries(site, edits)):
            # Any bridge runs the configured hooks, so one that does nothing else can go.
            self.change_list(edits, site, lambda runs: runs == CONFIGURED, [])
        self.keep_launcher(edits, site)
        if site.is_shared:
            file = self._loader_file(site)
            edits.write(file, self._projects_loader(site, edits))
            edits.prune(file.parent)
            edits.prune(file.parent.parent)
        if site.is_shared and not site.subfolder:
            relayed = [Entry(ANY_EVENT, RELAY)] if self.commits_any(edits, site) else []
            self.let_relay_run(edits, site, "", relayed)
        self._keep_users_files(edits)

    def _with_configured_guards(self, site: Site, entries: list[Entry]) -> list[Entry]:
        """Add the events that configured hooks guard. A shared list leaves out this user's own."""
        scopes = ("project",) if site.is_shared else self.scopes
        hooks = config.load(site.host, site.project).entries()
        guarded = {one.spec.name for one in hooks if one.spec.gates and one.source.scope in scopes}
        more = sorted(guarded - {entry.event for entry in entries})
        return [*entries, *(Entry(event, entries[0].runs, closed=True) for event in more)]

    def _loader_file(self, site: Site) -> Path:
        folder = self.layout.folder("project" if site.is_shared else "user", site.project)
        return Path(folder, self.setup.loads_from, _LOADER)

    def _loader(self, lines: list[str]) -> str:
        listed = "".join(f"  {json.dumps(line)},\n" for line in lines)
        source = self.setup.loader.read_text("utf-8")
        return source.replace(_LINES_IN_SOURCE, f"const lines: string[] = [\n{listed}]")

    def _projects_loader(self, site: Site, edits: Edits) -> str | None:
        entries = self.entries(site, edits)
        closed = any(entry.closed for entry in entries if entry.event == _REFUSED)
        entry = Entry(_REFUSED, f"@{self.record_file(site).relative_to(site.project)}", closed)
        line = entry.line(site.host, f'"$0"/../../.{LAUNCHER}')  # `$0` is the loader's folder.
        return self._loader([f"{line} --bridge"]) if entries else None

    def _users_loader(self) -> str:
        script = f"{self.home_word}/relay.sh"
        start = f"[ ! -f {script} ] || sh {script} {self.host.name} {_REFUSED}"
        return self._loader([f"{start} {scope} --bridge" for scope in SCOPES])

    def _keep_users_files(self, edits: Edits) -> None:
        is_needed = any(self.private_sites(scope, edits) for scope in SCOPES)
        self.keep_relay_script(edits, is_needed)
        files = {f"{self.setup.loads_from}/{_LOADER}": self._users_loader()}
        for folder in self.setup.user_folders():
            for name, text in (files | self.setup.user_files()).items():
                edits.write(folder / name, text if is_needed else None)
                edits.prune((folder / name).parent)

    def found_earlier(self, site: Site) -> list[Installation]:
        parent = Path(self.layout.folder(site.scope, site.project), "hookport")
        return list(earlier.bridges_in(parent, site))

    def remove_earlier(self, plan: Plan, site: Site, chosen: Chosen) -> None:
        """Each had a link or a file where the host looks, and a finder in the user's folders."""
        edits = plan.edits
        for one in self.found_earlier(site):
            if not chosen(one.runs):
                continue
            earlier.remove_folder(edits, one.place)
            own = one.place.parent.parent
            link = own / self.setup.loads_from / one.place.name
            if link.is_symlink():
                edits.link(link, None)
            files = [link.with_suffix(".ts")]
            if site.scope != "user":
                files += [own / name for name in self.setup.user_files()]
                finder = earlier.finder_name(one.place.name, site)
                files += [
                    each / self.setup.loads_from / finder for each in self.setup.user_folders()
                ]
            for file in files:
                edits.write(file, None)
            for file in (link, *files):
                earlier.stop_ignoring(edits, file)
                edits.prune(file.parent)
            edits.prune(own)

    def diagnose(self, installation: Installation, start: Path) -> Iterator[Problem]:
        site, edits = installation.site, Edits()
        folders = folders_up_to_root(start) if self.setup.loads_in_subfolders else [start]
        is_loaded = site.is_shared and site.project in folders
        again = f"run `{site.renewal}`"
        users = self._loader_file(replace(site, scope="user"))
        has_relay = self.has_relay_for(site) and _holds(users, self._users_loader())
        if site.is_shared:
            own = self._loader_file(site)
            yield from ignored_by_git(own, self.record_file(site), self.launcher(site))
            if not _holds(own, self._projects_loader(site, edits)):
                is_loaded, kind = False, Note if has_relay else Problem
                yield kind(str(own), "", "it is not what this version writes", again)
        if site.is_shared and site.subfolder:
            what = f"it runs only in sessions started in {site.project}"
            fix = "to cover the repository, install from its root"
            yield installation.problem(what, fix, Note if is_loaded else Problem)
        elif not has_relay and is_loaded:
            what = "some subfolders and worktrees are not covered: the relay is not set up"
            yield Note(str(users), "", what, again)
        elif not has_relay:
            yield Problem(str(users), "", "the relay is not set up", again)


def _holds(file: Path, text: str | None) -> bool:
    """Git may check a file out with other line endings."""
    return file.is_file() and file.read_text("utf-8", "replace") == text
