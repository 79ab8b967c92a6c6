"""Install a policy as command entries in a host's JSON hooks file."""

from __future__ import annotations

import math
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hookport import hosts
from hookport.config import obstacles
from hookport.config.edits import Edits, add_handler, remove_handlers
from hookport.config.problem import Problem
from hookport.errors import HookportError
from hookport.install import launcher, policy_list
from hookport.install.installer import Chosen, Installation, Installer, Plan, same_policy
from hookport.install.site import Site
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.protocol.table import TABLE, EventSpec
from hookport.runtime.command_hook import delivery_of, entry_key
from hookport.runtime.wiring import (
    fail_closed_events,
    fails_closed,
    host_matcher,
    time_allowed,
)

RECORDER = "the recorder"
CONFIGURED = "the configured hooks"
_RECORDER_SECONDS = 10
_START_SECONDS = 2  # the host's clock runs while Python starts
_MENTION = re.compile(rb'"hookport=|"--installed"')  # our entries, in a file that does not parse

Placed = tuple[str, str | None, dict[str, Any]]  # the host's event name, a matcher, a handler


@dataclass(frozen=True)
class Entry:
    """What one handler must do, before it is put in a host's terms."""

    spec: EventSpec
    line: str  # for a POSIX shell
    seconds: int
    blocks: bool  # whether the action is to be refused if the line fails
    delivery: str = ""  # "async" or "rewake" for rules that run in the background


@dataclass(frozen=True)
class Owner:
    """Whom `install` wrote a handler for."""

    runs: str  # a recorded policy, RECORDER or CONFIGURED
    scope: str | None = None  # the first release did not always record it
    python: str | None = None
    via: str = "command"
    is_old: bool = False


def owner_of(handler: object) -> Owner | None:
    """Whom `install` wrote this handler for, or None if it is someone else's."""
    if not isinstance(handler, dict):
        return None
    label = launcher.read_label(str(handler.get("command")))
    if runs := label.get("policy") or label.get("runs"):
        return Owner(runs, label["hookport"], label.get("python"), label.get("via", "command"))
    return _released_owner(handler)


def _released_owner(handler: dict[str, Any]) -> Owner | None:
    """The first release put three words that start hookport in `args`, and then its command."""
    args = handler.get("args")
    if not (isinstance(args, list) and "--installed" in args and "hookport" in str(args[:3])):
        return None
    python = str(handler.get("command")) if args[0] == "-P" else None
    match args[3:5]:
        case ["record", *_]:
            return Owner(RECORDER, python=python, is_old=True)
        case ["run", str(policy)]:
            return Owner(policy.removeprefix("${CLAUDE_PROJECT_DIR}/"), python=python, is_old=True)
    return None


def installed_by(handler: object) -> str | None:
    """The recorded policy that a handler runs, RECORDER or CONFIGURED. None if it is not ours."""
    owner = owner_of(handler)
    return owner.runs if owner else None


class EntryInstaller(Installer):
    """Writes a handler for each event under `hooks`, nested as in Claude Code's settings.

    A host's subclass overrides the attributes, and the methods above `found`. If its file has
    another shape, it also overrides `handlers_at` and `replace`.
    """

    # For a host that has the user review each entry: they then never change. They are put on
    # every event, and run the policies that a file beside them lists.
    one_entry_for_all = False
    has_background_entries = False  # whether `handler` can honour `Entry.delivery`
    start_folder = "$(pwd)"  # shell text for the folder where the session started

    def events(self) -> list[EventSpec]:
        """The events that the host raises."""
        return [spec for spec in TABLE.values() if self.host.effects(spec, "command") is not None]

    def event_names(self, spec: EventSpec) -> list[str]:
        """The keys under `hooks` that give this event."""
        return [self.layout.format.event_name(spec.name)]

    def handler(self, entry: Entry) -> dict[str, Any]:
        """The entry as the host wants it written."""
        timeout = self.layout.format.timeout(entry.seconds)
        return {"type": "command", "command": entry.line, "timeout": timeout}

    def refusal(self, spec: EventSpec, message: str) -> str:
        """Shell text that refuses the event with this message, without hookport's help."""
        return f"echo {launcher.quote(message)} >&2; exit 2"

    def start(self, site: Site, spec: EventSpec, arguments: str, blocks: bool) -> list[str]:
        """Shell commands that run hookport with these arguments, or answer if it is missing."""
        message = launcher.missing_message(site)
        complaint = f"echo {launcher.quote(message)} >&2; exit 1"
        if_missing = self.refusal(spec, message) if blocks else complaint
        return launcher.start_hookport(site, arguments, launcher.unless_opted_out(site, if_missing))

    def host_arguments(self, seconds: int) -> list[str]:
        """The arguments that tell hookport who calls it, and how long that waits."""
        in_time = max(seconds - _START_SECONDS, seconds / 2)
        return ["--host", self.host.name, "--seconds", f"{in_time:.1f}".removesuffix(".0")]

    def stand_down_tests(self, site: Site) -> list[str]:
        """Shell tests. If one succeeds, the entry ends at once without an answer."""
        return []

    def opening_commands(self, line: str) -> list[str]:
        """Shell commands to put right after the label of an entry that is otherwise this `line`."""
        return []

    def obstacles(self, installation: Installation, start: Path) -> Iterator[Problem]:
        site = installation.site
        yield from obstacles.file_faults(site.host, self.hooks_file(site))
        yield from obstacles.switched_off(site.host, start, site.scope)

    def remarks(self, installation: Installation, start: Path) -> Iterator[Problem]:
        site = installation.site
        file = self.hooks_file(site)
        is_ignored = _ask_git(file, "check-ignore")
        if site.scope == "project" and is_ignored:
            what = "git ignores this file, so teammates will not get the hooks"
            yield Problem(str(file), "", what, "remove it from .gitignore")
        if site.scope == "local" and is_ignored is False and file.exists():
            is_tracked = _ask_git(file, "ls-files", "--error-unmatch")
            how = "tracks" if is_tracked else "does not ignore"
            what = f"git {how} this file, and our entries in it hold paths of this machine"
            yield Problem(
                str(file), "", what, "keep it out of git, or install with --scope project"
            )

    def found(self, site: Site) -> list[Installation]:
        file = self.hooks_file(site)
        handlers = self.handlers_at(site)
        if not handlers and file.is_file() and _MENTION.search(file.read_bytes()):
            return [Installation(site, None, "command", file, is_damaged=True)]
        found: dict[str | None, Installation] = {}
        for owner in map(owner_of, handlers):
            if owner is None or owner.runs == RECORDER or owner.scope not in (None, site.scope):
                continue
            own_site = replace(site, python=owner.python)
            one = Installation(own_site, None, owner.via, file, True, owner.is_old)
            if owner.runs == CONFIGURED:
                found[None] = one
            elif not self.one_entry_for_all:
                found[owner.runs] = replace(one, policy=owner.runs)
            elif listed := policy_list.read(Edits(), self._list_file(site)):
                found |= {name: replace(one, policy=name) for name in listed}
            else:
                found[owner.runs] = replace(one, is_damaged=True)
        return list(found.values())

    def add(self, plan: Plan, site: Site, name: str, policy: Policy, via: str) -> None:
        if not policy.rules():
            raise HookportError(f"{name} has no rules, so there is nothing to install")
        is_same = same_policy(site, name)
        if self.one_entry_for_all:
            self._change_list(plan, site, is_same, {name: fail_closed_events(policy)})
        else:
            self.replace(plan, site, _policies(is_same), self.entries_for(site, name, policy))

    def add_configured(self, plan: Plan, site: Site) -> None:
        wanted = []
        for spec in self._watchable_events():
            label = launcher.label(site, runs=CONFIGURED)
            seconds = math.ceil(time_allowed((), spec))
            flags = ["--event", spec.name, "--scope", site.scope, *self.host_arguments(seconds)]
            line = self._line(site, spec, label, _words(["dispatch", *flags]), spec.gates)
            wanted += self._place(Entry(spec, line, seconds, spec.gates))
        self.replace(plan, site, lambda owner: owner.runs == CONFIGURED, wanted)

    def set_recorder(self, plan: Plan, site: Site, wanted: bool) -> None:
        arguments = ["record", "--installed"]
        if site.host != hosts.DEFAULT:
            arguments += ["--host", site.host]
        placed = []
        for spec in self._watchable_events() if wanted else ():
            label = launcher.label(site, runs=RECORDER)
            line = self._line(site, spec, label, _words(arguments), blocks=False)
            placed += self._place(Entry(spec, line, _RECORDER_SECONDS, blocks=False))
        self.replace(plan, site, lambda owner: owner.runs == RECORDER, placed)

    def remove(self, plan: Plan, site: Site, chosen: Chosen, via: str | None = None) -> None:
        is_chosen_policy = _policies(chosen)

        def unwanted(owner: Owner) -> bool:
            if via not in (None, owner.via):
                return False
            if owner.runs == CONFIGURED:
                return chosen(None)
            return not self.one_entry_for_all and is_chosen_policy(owner)

        self.replace(plan, site, unwanted, [])
        if self.one_entry_for_all:
            self._change_list(plan, site, chosen, {})

    def entries_for(
        self,
        site: Site,
        name: str,
        policy: Policy,
        via: str | None = None,
        stand_down: Callable[[EventSpec], list[str]] = lambda _: [],
    ) -> list[Placed]:
        """The handlers that run a policy. `stand_down` gives an event's further shell tests."""
        raised = self.events()
        rules = [rule for rule in policy.rules() if rule.spec in raised]
        # Given these keys, `run` answers only for its entry's rules, and reports rules added since.
        keys = ["--installed", ",".join(dict.fromkeys(map(entry_key, policy.rules())))]
        groups: dict[tuple[EventSpec, str], list[Rule]] = {}
        for rule in rules:
            delivery = delivery_of(rule) if self.has_background_entries else ""
            groups.setdefault((rule.spec, delivery), []).append(rule)
        placed = []
        for (spec, delivery), group in groups.items():
            blocks = not delivery and fails_closed(policy, spec)
            seconds = math.ceil(time_allowed(group, spec))
            more = ["--lane", delivery, *keys] if delivery else keys
            arguments = self._run_arguments(site, spec, blocks, seconds, more)
            label = launcher.label(site, policy=name, via=via)
            line = self._line(site, spec, label, arguments, blocks, stand_down(spec))
            entry = Entry(spec, line, seconds, blocks, delivery)
            placed += self._place(entry, host_matcher(policy, spec))
        return placed

    def replace(
        self,
        plan: Plan,
        site: Site,
        unwanted: Callable[[Owner], bool],
        wanted: list[Placed],
        file: Path | None = None,
    ) -> None:
        """Make `wanted` the only handlers of the owners at the site that `unwanted` picks.

        Those that are already right stay where they are. `file` is for copies kept elsewhere.
        """
        scopes = (site.scope,) if file else (site.scope, None)
        is_copy = file is not None
        file = file or self.hooks_file(site)
        missing = list(wanted)

        def is_outdated(event: str, matcher: Any, handler: Any) -> bool:
            if (event, matcher, handler) in missing:
                missing.remove((event, matcher, handler))
                return False
            owner = owner_of(handler)
            if owner is None or owner.scope not in scopes or not unwanted(owner):
                return False
            # A host may know hooks by their position, so a successor takes this one's place.
            successor = next((new for new in missing if new[:2] == (event, matcher)), None)
            if successor is None:
                return True
            missing.remove(successor)
            handler.clear()
            handler.update(successor[2])
            return False

        with plan.edits.json(file, self.layout.format.comments) as document:
            had_hooks = bool(document.get("hooks"))
            remove_handlers(document.get("hooks"), is_outdated)
            for event, matcher, handler in missing:
                add_handler(document.setdefault("hooks", {}), event, matcher, handler, file)
            if had_hooks and not document["hooks"]:
                del document["hooks"]
        is_private = is_copy or site.scope == "local"
        if is_private and plan.edits.changes().get(file) == "create":
            plan.edits.ignore(file)
        elif had_hooks and _holds_nothing(plan.edits, file):
            plan.edits.write(file, None)
            plan.edits.prune(file.parent)
            if is_private and _is_ignored_by_us(plan.edits, file):
                plan.edits.ignore(file, False)

    def _watchable_events(self) -> list[EventSpec]:
        """A hook on a Worktree event takes over the host's work, so none is put there unasked."""
        return [spec for spec in self.events() if not spec.name.startswith("Worktree")]

    def _place(self, entry: Entry, matcher: str | None = None) -> list[Placed]:
        return [(name, matcher, self.handler(entry)) for name in self.event_names(entry.spec)]

    def _run_arguments(
        self, site: Site, spec: EventSpec, blocks: bool, seconds: int, more: list[str]
    ) -> str:
        flags = ["--event", spec.name, "--on-failure", "block" if blocks else "continue"]
        flags += ["--scope", site.scope, *self.host_arguments(seconds), *more]
        return f"run {launcher.POLICY} {_words(flags)}"

    def _line(
        self,
        site: Site,
        spec: EventSpec,
        label: str,
        arguments: str,
        blocks: bool,
        more_tests: list[str] | None = None,
    ) -> str:
        tests = [*(more_tests or ()), *self.stand_down_tests(site)]
        commands = [
            *(f"{test} && exit 0" for test in tests),
            *launcher.find_project(site, self.start_folder),
            *self.start(site, spec, arguments, blocks),
        ]
        opening = self.opening_commands("; ".join([label, *commands]))
        return "; ".join([label, *opening, *commands])

    def _list_file(self, site: Site) -> Path:
        return self.hooks_file(site).with_name(f"hookport_{site.scope}.py")

    def _change_list(
        self, plan: Plan, site: Site, dropped: Chosen, added: policy_list.Listed
    ) -> None:
        file = self._list_file(site)
        before = policy_list.read(plan.edits, file)
        listed = {name: before[name] for name in before if name in added or not dropped(name)}
        listed |= added
        policy_list.write(plan.edits, site, file, listed)
        label = launcher.label(site, policy=site.record(str(file)))
        wanted = []
        for spec in self._watchable_events() if listed else ():
            seconds = math.ceil(time_allowed((), spec))
            arguments = self._run_arguments(site, spec, spec.gates, seconds, [])
            line = self._line(site, spec, label, arguments, spec.gates)
            wanted += self._place(Entry(spec, line, seconds, spec.gates))
        self.replace(plan, site, _policies(lambda _: True), wanted)


def _ask_git(file: Path, *question: str) -> bool | None:
    """Git's yes or no about a file. None if there is no git, or no repository."""
    try:
        run = subprocess.run(
            ["git", *question, "--", file.name], cwd=file.parent, capture_output=True
        )
    except OSError:
        return None
    return {0: True, 1: False}.get(run.returncode)


def _holds_nothing(edits: Edits, file: Path) -> bool:
    """Whether the file has neither a setting nor a comment. A link is the user's own doing."""
    return b"".join((edits.read(file) or b"").split()) == b"{}" and not file.is_symlink()


def _is_ignored_by_us(edits: Edits, file: Path) -> bool:
    """A private file that `install` creates gets a line in a `.gitignore` that ignores itself."""
    lines = (edits.read(file.with_name(".gitignore")) or b"").decode(errors="replace").split()
    return {"/.gitignore", f"/{file.name}"} <= set(lines)


def _policies(chosen: Chosen) -> Callable[[Owner], bool]:
    return lambda owner: owner.runs not in (RECORDER, CONFIGURED) and chosen(owner.runs)


def _words(arguments: list[str]) -> str:
    return " ".join(map(launcher.quote, arguments))
