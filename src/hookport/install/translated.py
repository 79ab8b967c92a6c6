"""What the installers of hosts with translated command hooks have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hookport import config
from hookport.codecs import Message, Request
from hookport.config import json_file
from hookport.config.configured import ConfiguredPolicy
from hookport.config.problem import ConfigError, Problem
from hookport.install import launcher
from hookport.install.entries import (
    RECORDER,
    Entry,
    EntryInstaller,
    Owner,
    Placed,
    installed_by,
    owner_of,
)
from hookport.install.installer import Chosen, Installation, Plan
from hookport.install.plan import installations
from hookport.install.site import Site
from hookport.policy.failure import failure
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.protocol.decision import Decision
from hookport.protocol.fit import fit
from hookport.protocol.table import EventSpec

_MARGIN_SECONDS = 10


class TranslatedInstaller(EntryInstaller):
    """Such a host goes ahead when a hook times out, and may have one file for two scopes."""

    def handler(self, entry: Entry) -> dict[str, Any]:
        """The host waits longer than the hook takes to give up, even on a machine under load."""
        timeout = self.layout.format.timeout(entry.seconds + _MARGIN_SECONDS)
        return {**super().handler(entry), "timeout": timeout}

    def start(self, site: Site, spec: EventSpec, arguments: str, blocks: bool) -> list[str]:
        """The shell stays, to answer for a hookport that crashes, is killed, or is too old.

        In these hosts hookport always answers with exit code 0. Left to the host, another code
        could let the action through, or refuse every Stop.
        """
        status = f"hookport status --host {site.host}"
        say = self.refusal if blocks else self._complaint
        if_missing = launcher.unless_opted_out(site, say(spec, launcher.missing_message(site)))
        if_failed = say(spec, f"hookport ended without an answer. See `{status}`.")
        commands = "; ".join(launcher.start_hookport(site, arguments, "exit 127"))
        return [f"({commands})", f"case $? in 0) ;; 127) {if_missing};; *) {if_failed};; esac"]

    def _complaint(self, spec: EventSpec, message: str) -> str:
        return f"{self.printing(spec, Decision(user_message=message))}; exit 0"

    def printing(self, spec: EventSpec, decision: Decision) -> str:
        """A shell command that prints a decision in the host's format."""
        request = Request(Message(self.host, "command", spec.name, {}))
        fitted, _ = fit(self.host, "command", spec.name, decision)
        run = self.host.codec("command").encode(request, fitted)
        return f"printf '%s\\n' {launcher.quote(run.stdout.rstrip())}"

    def trusts(self, start: Path) -> bool:
        """Whether the host's files say that the user trusts the folder where a session starts."""
        raise NotImplementedError

    def add(self, plan: Plan, site: Site, name: str, policy: Policy, via: str) -> None:
        super().add(plan, site, name, policy, via)
        plan.warnings += [
            f"the background rule at {rule.place} runs, but {self.host.title} never gets its answer"
            for rule in policy.rules()
            if rule.background
        ]

    def add_configured(self, plan: Plan, site: Site) -> None:
        super().add_configured(plan, site)
        for rule in config.load(site.host, site.project).rules():
            if self.host.effects(rule.spec) is None:
                loss = f"never runs: {self.host.title} has no such event"
            elif rule.background:
                loss = f"runs in the background, and {self.host.title} never gets its answer"
            else:
                continue
            plan.warnings.append(f"the {rule.spec.name} hook at {rule.place} {loss}")

    def configured_to_run(
        self, configured: ConfiguredPolicy, project: Path, scope: str | None
    ) -> Policy:
        """The user's Claude Code hooks, less those that this host has its own entries for.

        The host runs an entry of `scope` "user" in any folder. That must not start the code of a
        project which the user has not trusted.
        """
        if scope == "user" and not self.trusts(project.resolve()):
            configured = self._without_project(configured, project)
        here = {one.target for one in installations(self.host.name, project)}
        site = Site(self.host.name, "local", project)
        doubled = [
            rule
            for entry, rule in configured.entries().items()
            if (runs := installed_by(entry.raw))
            if runs == RECORDER or site.policy_at(runs) in here
        ]
        return _WithoutRules(configured, doubled)

    def _without_project(self, configured: ConfiguredPolicy, project: Path) -> ConfiguredPolicy:
        """The user's own hooks, and a notice on each event for which the project has one."""
        own = config.load(self.host.name)
        places = {entry.place for entry in own.entries()}
        events = {entry.spec.name for entry in configured.entries() if entry.place not in places}
        why = f"the hooks of {project} do not run until you trust it in {self.host.title}"
        for event in events:
            own.on(event)(lambda _: failure(False, why))
        return own

    def remove(self, plan: Plan, site: Site, chosen: Chosen, via: str | None = None) -> None:
        super().remove(plan, site, chosen, via)
        self._tidy(plan, site)

    def set_recorder(self, plan: Plan, site: Site, wanted: bool) -> None:
        super().set_recorder(plan, site, wanted)
        self._tidy(plan, site)

    def replace(
        self,
        plan: Plan,
        site: Site,
        unwanted: Callable[[Owner], bool],
        wanted: list[Placed],
        file: Path | None = None,
    ) -> None:
        """One event of the host's may be two of Claude Code's, and is still recorded only once."""
        unique = [each for index, each in enumerate(wanted) if each not in wanted[:index]]
        super().replace(plan, site, unwanted, unique, file)

    def _tidy(self, plan: Plan, site: Site) -> None:
        """Once our entries are gone, git must not go on ignoring what others put in the file."""
        file = self.hooks_file(site)
        if file not in plan.edits.changes():
            return
        owners = filter(None, map(owner_of, self.handlers_at(site, plan.edits)))
        if site.scope == "local" and all(owner.scope != "local" for owner in owners):
            plan.edits.ignore(file, False)

    def elsewhere_only(self, installation: Installation) -> Problem:
        """The host does not look for these hooks from the folder where the session starts."""
        project = installation.site.project
        what = f"{self.host.title} loads these hooks only when it starts in {project}"
        return installation.problem(what, "start it there, or install with --scope user")


class _WithoutRules(Policy):
    def __init__(self, whole: Policy, left_out: Sequence[Rule | None]) -> None:
        super().__init__()
        self._whole = whole
        self._left_out = left_out

    def rules(self, event_name: str | None = None) -> Sequence[Rule]:
        return [rule for rule in self._whole.rules(event_name) if rule not in self._left_out]

    def notices(self) -> list[Decision]:
        return self._whole.notices()


def read_settings(file: Path) -> dict[str, Any]:
    """One of the host's own JSON files. It takes nothing from one that does not parse."""
    try:
        return json_file.read(file, True)
    except ConfigError:
        return {}
