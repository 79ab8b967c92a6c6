"""Install a policy as command entries in a host's JSON hooks file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from hookport import config
from hookport.config import json_file
from hookport.config.edits import Edits, add_handler, remove_handlers
from hookport.config.layout import file_faults, switched_off
from hookport.config.problem import ConfigError, Note, Problem
from hookport.errors import HookportError
from hookport.install import earlier
from hookport.install.installer import (
    Chosen,
    Installation,
    Installer,
    Plan,
    ignored_by_git,
    is_ignored,
)
from hookport.install.line import (
    ANY_EVENT,
    CONFIGURED,
    LAUNCHER,
    RECORDER,
    RELAY,
    Entry,
    entries_in,
    entry_in,
    relay_line,
)
from hookport.install.needs import Needs, entries_for, not_given, standing_entry
from hookport.install.site import Site
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.protocol.table import TABLE, EventSpec
from hookport.session.project import checkout_of

if TYPE_CHECKING:
    from hookport.protocol.host import Host

__all__ = ["RECORDER", "EntryInstaller", "EntrySetup", "Route", "installed_by", "read_settings"]

Handler = dict[str, Any]
Placed = tuple[str, str | None, Handler]  # the host's name for the event, a matcher, a handler

_START_SECONDS = 2  # The host's clock runs while Python starts.
_MARGIN_SECONDS = 10  # The host waits longer than hookport does, even on a machine under load.
_HOUR = 3600
_MOST_INDENTED = 3


class Mods(Protocol):
    """A faster way in, which stands in for a policy's entries where the host loads it."""

    def with_mod(self, needs: Needs, policy: Policy) -> Needs:
        """A policy's needs, with what a mod must know too."""

    def folders(self, site: Site) -> dict[str, Path]:
        """The folder of each of a site's mods, by the policy that it runs."""

    def earlier_mods(self, site: Site) -> Iterator[Installation]:
        """The mods that earlier versions wrote at a site."""

    def change(
        self, plan: Plan, site: Site, launcher: str, dropped: Chosen, added: Needs | None
    ) -> None:
        """Remove the mods that `dropped` picks, and add one for entries that start `launcher`."""


@dataclass(frozen=True)
class Route:
    """How a session would reach an installation, for a host's diagnosis to judge.

    Args:
        installation: What is to be reached.
        start: The folder in which the session starts.
        file: The hooks file from which the host must take the entries.
        is_relayed: Whether those are the relay's, and not the installation's own.
    """

    installation: Installation
    start: Path
    file: Path
    is_relayed: bool

    def goes_by(self, handler: object) -> bool:
        """Whether a handler in `file` is one of those entries."""
        entry = entry_in(handler)
        if entry is None or entry.scope != self.installation.site.scope:
            return False
        return (entry.runs == RELAY) == self.is_relayed


def _nested(document: dict[str, Any]) -> Any:
    return document.get("hooks", {})


def _put_nested(document: dict[str, Any], hooks: dict[str, Any]) -> None:
    if hooks:
        document["hooks"] = hooks
    else:
        document.pop("hooks", None)


@dataclass(frozen=True, kw_only=True)
class EntrySetup:
    """All that differs between the hosts that run command hooks.

    Args:
        diagnose: Why the host would not follow a route, besides a fault in the file or a switch.
        trusts: Whether the host's files say that the user trusts a folder.
        reads: Where the host runs a project's entries itself: in that very "folder", anywhere in
            its "checkout", or anywhere in the "repository". The relay covers the rest.
        moves_root: Whether the user has told the host to find a project's root in another way.
        project_folder: Shell text for the project's folder, with its last slash.
        has_local_file: Whether it reads a file of the user's own anywhere in a repository. If not,
            local scope and the relay go in the user's folder.
        is_reviewed: Whether the user reviews each entry. Entries then never change: they are on
            every event, and run a list.
        goes_ahead: Whether it lets an action through when a hook times out or is killed. If not,
            it has `onFailure` for that.
        refusal: Shell text that refuses the action, for a launcher that is missing or has failed.
        extra_fields: What a handler has besides the usual, or instead.
        extra_events: Further keys under `hooks` that give an event.
        hooks_of: A file's hooks, nested as in Claude Code's settings.
        put_hooks: Puts them back.
        mods: Its faster way in, if it has one.
        caveat: What `install` warns of if there is a rule for this event.
    """

    diagnose: Callable[[Route], Iterable[Problem]] = lambda route: ()
    trusts: Callable[[Path], bool] = lambda folder: True
    reads: str = "folder"
    moves_root: Callable[[], bool] = lambda: False
    project_folder: Callable[[Site], str] = lambda site: "./"
    has_local_file: bool = False
    is_reviewed: bool = False
    goes_ahead: bool = True
    refusal: Callable[[Entry], str] = lambda entry: "exit 2"
    extra_fields: Callable[[Entry], Handler] = lambda entry: {}
    extra_events: Callable[[str], list[str]] = lambda event: []
    hooks_of: Callable[[dict[str, Any]], Any] = _nested
    put_hooks: Callable[[dict[str, Any], dict[str, Any]], None] = _put_nested
    mods: Mods | None = None
    caveat: Callable[[EventSpec], str | None] = lambda spec: None


def installed_by(handler: object) -> str | None:
    """What a handler of hookport's own runs, as `Entry.runs` has it. None for anyone else's."""
    owner = entry_in(handler) or earlier.owner_of(handler)
    return owner.runs if owner else None


class EntryInstaller(Installer):
    """Writes entries, and a relay for wherever the host would not read them."""

    def __init__(self, host: Host, setup: EntrySetup) -> None:
        super().__init__(host)
        self.setup = setup
        self.ways = ("command", "mod") if setup.mods else ("command",)
        self.runs_other_hooks = not host.native

    @property
    def has_local_file(self) -> bool:
        return self.setup.has_local_file

    # What a policy needs

    def needs(self, name: str, policy: Policy) -> Needs:
        if not policy.rules():
            raise HookportError(f"{name} has no rules, so there is nothing to install")
        served = [rule for rule in policy.rules() if self.host.effects(rule.spec) is not None]
        entries = entries_for(name, policy, served, lanes=self.host.runs_late_entries)
        if self.setup.is_reviewed:
            closed = [Entry(entry.event, name, closed=True) for entry in entries if entry.closed]
            entries = [Entry(ANY_EVENT, name), *closed]
        needs = Needs(list(map(self._in_time, entries)), self._losses(policy.rules(), "rule"))
        return self.setup.mods.with_mod(needs, policy) if self.setup.mods else needs

    def needs_without_policy(self, runs: str, project: Path | None) -> Needs:
        is_guard = runs == CONFIGURED
        entries = [standing_entry(spec, runs, is_guard and spec.gates) for spec in self._events()]
        configured = config.load(self.host.name, project).entries() if is_guard else {}
        # The relay and the recorder are on every event, and are not run from here.
        rules = [
            rule
            for entry, rule in configured.items()
            if rule and installed_by(entry.raw) not in (RELAY, RECORDER)
        ]
        return Needs(list(map(self._in_time, entries)), self._losses(rules, "hook"))

    def _events(self) -> list[EventSpec]:
        """A hook on a Worktree event takes over the host's work, so none is put there unasked."""
        raised = (spec for spec in TABLE.values() if self.host.effects(spec) is not None)
        return [spec for spec in raised if not spec.name.startswith("Worktree")]

    def _in_time(self, entry: Entry) -> Entry:
        """Have hookport give up, and refuse, before a host would go ahead."""
        if self.setup.goes_ahead and entry.timeout:
            seconds = max(entry.timeout - _START_SECONDS, entry.timeout / 2)
            entry.seconds = f"{seconds:.1f}".removesuffix(".0")
        return entry

    def _losses(self, rules: Sequence[Rule], noun: str) -> list[str]:
        losses = []
        for rule in rules:
            which = f"the {rule.spec.name} {noun} at {rule.place}"
            if self.host.effects(rule.spec) is None:
                if not rule.is_repeat:
                    losses.append(f"{which} never runs: {self.host.title} has no such event")
            elif rule.background and not self.host.runs_late_entries:
                lost = f"{self.host.title} never gets its answer"
                losses.append(f"{which} runs in the background, and {lost}")
            if (caveat := self.setup.caveat(rule.spec)) and caveat not in losses:
                losses.append(caveat)
        return losses + not_given(self.host, rules)

    # What is installed

    def _is_listed(self, site: Site) -> bool:
        """Whether a list names the site's policies, and not the host's own file."""
        return self.setup.is_reviewed or (site.scope == "local" and not self.has_local_file)

    def hooks_file(self, site: Site) -> Path:
        """The host's file that holds a site's entries. For a local list, those are the relay's."""
        in_users = site.scope == "local" and not self.has_local_file
        return Path(self.layout.hooks_file("user" if in_users else site.scope, site.project))

    def relay_file(self, site: Site) -> Path:
        """The host's file that holds the relay."""
        return self.hooks_file(Site(site.host, "local", site.main_checkout))

    def record_file(self, site: Site) -> Path:
        return super().record_file(site) if self._is_listed(site) else self.hooks_file(site)

    def entries(self, site: Site, edits: Edits | None = None) -> list[Entry]:
        entries = super().entries(site, edits)
        return [one for one in entries if one.runs != RELAY and one.scope in ("", site.scope)]

    def found(self, site: Site) -> list[Installation]:
        mods = self.setup.mods.folders(site) if self.setup.mods else {}
        return [replace(one, via="mod") if one.runs in mods else one for one in super().found(site)]

    # Writing

    def change(
        self, plan: Plan, site: Site, dropped: Chosen, added: Needs | None = None, via: str = ""
    ) -> None:
        entries = added.entries if added else []
        if entries and site.is_shared:
            self._require_own_file(site)
        if self.setup.mods:
            for_mod = added if via == "mod" else None
            self.setup.mods.change(plan, site, self._launcher_word(site), dropped, for_mod)
        if self._is_listed(site):
            self.change_list(plan.edits, site, dropped, entries)
            dropped, entries = (lambda _: True), self._entries_for_list(plan.edits, site)

        def is_unwanted(handler: object) -> bool:
            entry = entry_in(handler)
            is_own = entry and entry.scope == site.scope and entry.runs != RELAY
            return bool(entry and is_own and dropped(entry.runs))

        wanted = [each for entry in entries for each in self._own_handlers(site, entry)]
        self.edit_hooks(plan, self.hooks_file(site), is_unwanted, wanted, site.scope == "local")
        self.keep_launcher(plan.edits, site)
        self._keep_relay(plan, site)

    def _require_own_file(self, site: Site) -> None:
        """In the home folder the project's file is the user's, which every project reads."""
        if self.hooks_file(site) == self.hooks_file(replace(site, scope="user")):
            raise HookportError(f"{self.hooks_file(site)} is your own file; use --scope user")

    def _entries_for_list(self, edits: Edits, site: Site) -> list[Entry]:
        """The entries that run a site's list. The relay runs a local one."""
        if site.scope == "local" or not self.entries(site, edits):
            return []
        name = self.record_file(site).relative_to(self.launcher(site).parent)
        return [standing_entry(spec, f"@{name}", spec.gates) for spec in self._events()]

    def _launcher_word(self, site: Site) -> str:
        if site.is_shared:
            return f"{self.setup.project_folder(site)}.{LAUNCHER}"
        return f"{self.home_word}/{self.private_folder(site).name}/{LAUNCHER}"

    def _own_handlers(self, site: Site, entry: Entry) -> list[Placed]:
        """The end of the line answers for a launcher that is missing."""
        line = entry.line(self.host.name, self._launcher_word(site))
        if entry.closed:
            line += f" || {self.setup.refusal(entry)}"
        elif self.setup.goes_ahead:  # Any other code may refuse there, even every Stop.
            line += " || exit 0"
        return self._handlers(entry, line)

    def _handlers(self, entry: Entry, line: str) -> list[Placed]:
        margin = 0 if self.host.native else _MARGIN_SECONDS
        timeout = self.layout.format.timeout(entry.timeout + margin)
        handler = {"type": "command", "command": line, "timeout": timeout}
        if entry.closed and not self.setup.goes_ahead:
            handler["onFailure"] = "block"
        handler |= self.setup.extra_fields(entry)
        names = [self.layout.format.event_name(entry.event), *self.setup.extra_events(entry.event)]
        return [(name, entry.files or None, handler) for name in names]

    def _keep_relay(self, plan: Plan, site: Site) -> None:
        """Write the relay for the site's scope, or remove it once it has nothing to run."""
        edits = plan.edits
        if site.scope == "user" or site.subfolder or (self.has_local_file and not site.is_shared):
            return
        entries = self._relay_entries(edits, site)
        if self.has_local_file:  # The file is the repository's, so it can name the very folder.
            name = self.private_folder(site).name
            is_wanted = self.commits_any(edits, site) and checkout_of(site.project) is not None
            self.let_relay_run(edits, site, self.setup.reads, entries if is_wanted else [])
        else:
            name = site.scope
            if site.is_shared:
                relayed = entries if self.commits_any(edits, site) else []
                self.let_relay_run(edits, site, self.setup.reads, relayed)
            is_wanted = bool(self.private_sites(site.scope, edits))
        wanted = []
        for entry in entries if is_wanted else ():
            wanted += self._handlers(entry, relay_line(self.home_word, site.host, name, entry))

        def is_relay(handler: object) -> bool:
            entry = entry_in(handler)
            return bool(entry and entry.runs == RELAY and entry.scope == site.scope)

        self.edit_hooks(plan, self.relay_file(site), is_relay, wanted, is_private=True)
        scopes = ("project",) if self.has_local_file else ("local", "project")
        self.keep_relay_script(edits, any(self.private_sites(scope, edits) for scope in scopes))

    def _relay_entries(self, edits: Edits, site: Site) -> list[Entry]:
        """One for each event, so that a policy which a pull brings is reached too."""
        # A host watches files, or holds back what it displays, for as long as it has such a hook.
        usual = [one for one in self._events() if not (one.watched or one.name == "MessageDisplay")]
        entries = {(spec.name, "", ""): standing_entry(spec, RELAY, spec.gates) for spec in usual}
        for entry in entries.values() if self.setup.goes_ahead else ():
            entry.timeout = _HOUR  # hookport gives up in time, at the limit of what it runs.
        if not self.has_local_file:
            return list(entries.values())
        for project in dict.fromkeys([site.project, site.main_checkout]):
            file = self.hooks_file(replace(site, project=project))
            for handler in self._positions(edits, file).values():
                one = entry_in(handler)
                if one and one.event in TABLE and isinstance(handler.get("timeout"), int):
                    twin = Entry(one.event, RELAY, one.closed, one.lane, files=one.files)
                    twin = entries.setdefault(one.kind, twin)
                    twin.timeout = max(twin.timeout, handler["timeout"])
        return list(entries.values())

    def _positions(self, edits: Edits, file: Path) -> dict[tuple[str, int, int], Any]:
        """Each handler in a file, by its event, its group and its place in that."""
        with edits.json(file, self.layout.format.comments) as document:
            hooks = self.setup.hooks_of(document)
        return {
            (event, group_number, number): handler
            for event, groups in (hooks.items() if isinstance(hooks, dict) else ())
            for group_number, group in enumerate(groups if isinstance(groups, list) else ())
            if isinstance(group, dict) and isinstance(group.get("hooks"), list)
            for number, handler in enumerate(group["hooks"])
        }

    def edit_hooks(
        self,
        plan: Plan,
        file: Path,
        is_unwanted: Callable[[object], bool],
        wanted: list[Placed],
        is_private: bool,
    ) -> None:
        """Put `wanted` in place of the unwanted handlers. Those that are right stay where they are.

        A private file that this creates in a project is kept out of git.
        """
        edits, missing = plan.edits, list(wanted)
        before = edits.read(file)
        if not wanted and b"hookport" not in (before or b"").replace(b"\0", b""):
            return  # A file of the user's that does not parse must not stand in the way.

        def is_outdated(event: str, matcher: Any, handler: Any) -> bool:
            if (event, matcher, handler) in missing:
                missing.remove((event, matcher, handler))
                return False
            if not is_unwanted(handler):
                return False
            # A host may know hooks by their position, so a successor takes this one's place.
            successor = next((new for new in missing if new[:2] == (event, matcher)), None)
            if successor is None:
                return True
            missing.remove(successor)
            handler.clear()
            handler.update(successor[2])
            return False

        positions = self._positions(edits, file)

        def on_one_line(value: Any) -> bool:
            """Indented, each entry takes about ten lines, and many would bury a pull request."""
            is_group = isinstance(value, dict) and isinstance(value.get("hooks"), list)
            return is_group and len(missing) > _MOST_INDENTED

        with edits.json(file, self.layout.format.comments, on_one_line) as document:
            hooks = self.setup.hooks_of(document)
            remove_handlers(hooks, is_outdated)
            for event, matcher, handler in missing:
                add_handler(hooks, event, matcher, handler, file)
            if positions or hooks:
                self.setup.put_hooks(document, hooks)
        if self.setup.is_reviewed:
            reviewed = self._positions(Edits(), file)  # What this plan added has no review to lose.
            plan.warnings += _lost_reviews(file, reviewed, self._positions(edits, file))
        is_ignorable = is_private and self.home.parent not in file.parents
        if before is None and is_ignorable:
            edits.ignore(file)
        elif positions and _holds_nothing(edits, file):
            edits.write(file, None)
            edits.prune(file.parent)
            if is_ignorable:
                earlier.stop_ignoring(edits, file)

    # What earlier versions wrote

    def found_earlier(self, site: Site) -> list[Installation]:
        mods = self.setup.mods.earlier_mods(site) if self.setup.mods else ()
        found = [*earlier.entries_at(self.layout, site), *mods]
        return list({one.runs: one for one in found}.values())

    def remove_earlier(self, plan: Plan, site: Site, chosen: Chosen) -> None:
        for mod in self.setup.mods.earlier_mods(site) if self.setup.mods else ():
            if chosen(mod.runs):
                earlier.remove_folder(plan.edits, mod.place)
        file = Path(self.layout.hooks_file(site.scope, site.project))
        kept_list = earlier.shorten_list(plan.edits, file, site, chosen)

        def is_chosen(handler: object) -> bool:
            owner = earlier.owner_of(handler)
            if owner is None or owner.scope not in (None, site.scope):
                return False
            return not kept_list if earlier.is_list(owner.runs, site) else chosen(owner.runs)

        if any(one.scope in (None, site.scope) for one in earlier.owners_in(self.layout, file)):
            self.edit_hooks(plan, file, is_chosen, [], site.scope == "local")
            left = earlier.owners_in(self.layout, file, plan.edits)
            if not self.has_local_file and all(one.scope != "local" for one in left):
                earlier.stop_ignoring(plan.edits, file)  # Git would overwrite it on a pull.
        if site.is_shared and self.has_local_file:
            self._remove_copies(plan, site)

    def _remove_copies(self, plan: Plan, site: Site) -> None:
        """Format 2 copied shared entries to the local file. A copy goes once its original has."""
        projects = (site.project, site.main_checkout)
        files = [self.hooks_file(replace(site, project=project)) for project in projects]
        shared = [one for file in files for one in earlier.owners_in(self.layout, file, plan.edits)]

        def is_left_over(handler: object) -> bool:
            owner = earlier.owner_of(handler)
            return bool(owner and owner.scope == "project" and owner not in shared)

        if earlier.owners_in(self.layout, self.relay_file(site), plan.edits):
            self.edit_hooks(plan, self.relay_file(site), is_left_over, [], is_private=True)

    # Diagnosis

    def route(self, installation: Installation, start: Path) -> Route:
        """How a session started in `start` would reach an installation, as `relay.sh` sees it."""
        site = installation.site
        if not site.is_shared:
            is_relayed = site.scope == "local" and not self.has_local_file
            return Route(installation, start, self.hooks_file(site), is_relayed)
        root, file = checkout_of(start), self.hooks_file(site)
        if root is None or self.setup.reads == "folder":
            is_read = start == site.project
        elif self.setup.reads == "checkout":
            is_read = Path(root) == site.project
        else:
            in_main = replace(site, project=site.main_checkout)
            own_folder = Path(root, site.subfolder, self.layout.project_folder)
            is_moved = self.setup.moves_root() and start != own_folder.parent
            is_read = self.record_file(in_main).exists() and own_folder.is_dir() and not is_moved
            file = self.hooks_file(in_main)
        return Route(installation, start, file if is_read else self.relay_file(site), not is_read)

    def diagnose(self, installation: Installation, start: Path) -> Iterator[Problem]:
        site, route = installation.site, self.route(installation, start)
        if site.is_shared and site.subfolder and route.is_relayed:
            what = f"{self.host.title} does not load the hooks of {site.project} from here"
            yield installation.problem(what, "install from the root of the repository")
            return
        yield from self._faults_of(route)
        if site.subfolder and site.scope != "user":
            what = f"it may run only in sessions started in {site.project}"
            yield installation.problem(what, "to cover the repository, install from its root", Note)
        elif site.is_shared and not route.is_relayed and checkout_of(start):
            relayed = replace(route, file=self.relay_file(site), is_relayed=True)
            for fault in self._faults_of(relayed):
                if not isinstance(fault, Note):
                    what = f"some subfolders and worktrees are not covered: {fault.what}"
                    yield Note(fault.file, fault.path, what, fault.fix)
        yield from self._git_remarks(installation)

    def _faults_of(self, route: Route) -> Iterator[Problem]:
        installation, site = route.installation, route.installation.site
        file_scope = site.scope
        if route.is_relayed:
            file_scope = "local" if self.has_local_file else "user"
        yield from switched_off(site.host, route.start, file_scope)
        if faults := file_faults(site.host, route.file):
            yield from faults
        elif lack := self._lack(route) or self._narrowing(route):
            yield Problem(str(route.file), "", lack, f"run `{site.renewal}`")
        yield from self.setup.diagnose(route)
        if installation.runs == CONFIGURED:
            # They are the hooks of another host, which is not asked.
            yield from config.load(site.host, self.project_at(installation, route.start)).unreadable

    def project_at(self, installation: Installation, start: Path) -> Path:
        """The folder whose hooks `CONFIGURED` stands for, in a session started in `start`."""
        site = installation.site
        root = checkout_of(start)
        if site.scope == "user":
            return Path(root) if root and self.setup.reads == "checkout" else start
        return Path(root, site.subfolder) if root else site.project

    def _lack(self, route: Route) -> str | None:
        """What is missing of the entries that lead from the host's file to the installation."""
        site, edits = route.installation.site, Edits()
        if not (route.is_relayed or self._is_listed(site)):
            return None  # It was found by those very entries.
        present = [one for one in entries_in(edits.read(route.file)) if one.scope == site.scope]
        present = [one for one in present if (one.runs == RELAY) == route.is_relayed]
        try:
            needed = self._relay_entries(edits, site) if route.is_relayed else []
        except HookportError:
            needed = []  # The project's file does not parse, and the relay reads it all the same.
        needed = needed or self._entries_for_list(edits, site)
        kinds = {one.kind for one in present}
        if lacking := [one.event for one in needed if one.kind not in kinds]:
            whose = "the relay" if route.is_relayed else "hookport"
            return f"{whose} has no entries" + (f" for {', '.join(lacking)}" if present else "")
        if route.is_relayed:
            starts_ours = all(one.launcher == f"{self.home_word}/relay.sh" for one in present)
            if not (starts_ours and self.has_relay_for(site)):
                return "the relay is not set up for this repository"
        return None

    def _narrowing(self, route: Route) -> str | None:
        """How someone has edited an entry, so that the host starts it for fewer events."""

        def is_narrowed(event: str, matcher: object, handler: Any) -> bool:
            entry = entry_in(handler)
            is_ours = entry and route.goes_by(handler)
            if entry and is_ours and (matcher not in (entry.files or None, "*") or "if" in handler):
                narrowed.append(event)
            return False

        narrowed: list[str] = []
        with Edits().json(route.file, self.layout.format.comments) as document:
            remove_handlers(self.setup.hooks_of(document), is_narrowed)
        return f"the entry for {narrowed[0]} has been given a filter" if narrowed else None

    def _git_remarks(self, installation: Installation) -> Iterator[Problem]:
        site = installation.site
        if site.is_shared:
            yield from ignored_by_git(self.hooks_file(site), self.launcher(site))
        elif site.scope == "local" and self.has_local_file:
            file = self.hooks_file(site)
            if is_ignored(file) is False:
                what = "git does not ignore this file, and our entries in it are yours alone"
                yield Note(str(file), "", what, "keep it out of git, or use --scope project")


def read_settings(file: Path) -> dict[str, Any]:
    """One of a host's own JSON files. It takes nothing from one that does not parse."""
    try:
        return json_file.read(file, True)
    except ConfigError:
        return {}


def _lost_reviews(
    file: Path, before: dict[tuple[str, int, int], Any], after: dict[tuple[str, int, int], Any]
) -> list[str]:
    """A review belongs to a position, so a hook that moves up loses it."""
    kept = [place for place, handler in after.items() if handler in before.values()]
    moved = dict.fromkeys(place[0] for place in kept if before.get(place) != after[place])
    advice = f"They are skipped until you trust them again under /hooks: {', '.join(moved)}"
    warning = f"some hooks have moved up in {file}, and are known by position. {advice}"
    return [warning] if moved else []


def _holds_nothing(edits: Edits, file: Path) -> bool:
    """Whether the file has neither a setting nor a comment. A link is the user's own doing."""
    return b"".join((edits.read(file) or b"").split()) == b"{}" and not file.is_symlink()
