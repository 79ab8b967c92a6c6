"""Install into Codex, which runs a hook only after the user has reviewed it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from hookport.config import json_file
from hookport.config.edits import Edits
from hookport.config.problem import ConfigError, Problem
from hookport.hosts.codex import trust
from hookport.hosts.codex.files import read_config
from hookport.install import policy_list
from hookport.install.entries import CONFIGURED, RECORDER, Entry, Owner, Placed, owner_of
from hookport.install.installer import Installation, Plan
from hookport.install.site import Site
from hookport.install.translated import TranslatedInstaller
from hookport.session.checkouts import git_root

_BRIEF_EVENTS = ("SessionEnd", "Interrupt")  # Codex gives these three seconds at most.
_NOT_RUN = {
    "untrusted": (
        "Codex silently skips a hook until you have reviewed it, and these are not trusted",
        "start `codex` here and trust them on the review screen, or under /hooks",
    ),
    "disabled": ("these hooks are disabled in Codex", "enable them under /hooks"),
}


class Installer(TranslatedInstaller):
    """A changed entry needs a new review, so the entries never name a policy."""

    one_entry_for_all = True

    def site_for(self, scope: str, start: Path) -> Site:
        """Codex takes a worktree's hooks from the main checkout, even if it has its own."""
        site = super().site_for(scope, start)
        return dataclasses.replace(site, project=site.main_checkout)

    def host_arguments(self, seconds: int) -> list[str]:
        # Codex itself refuses when a hook that gates runs out of time, so we need not watch that.
        return ["--host", self.host.name]

    def handler(self, entry: Entry) -> dict[str, Any]:
        handler = super().handler(entry)
        if entry.spec.name in _BRIEF_EVENTS:
            handler["timeout"] = 3
        if entry.blocks:  # Otherwise a hook that is killed, or times out, lets the action through.
            handler["onFailure"] = "block"
        return handler

    def replace(
        self,
        plan: Plan,
        site: Site,
        unwanted: Callable[[Owner], bool],
        wanted: list[Placed],
        file: Path | None = None,
    ) -> None:
        """Also name the events on which a hook has moved, which voids its review."""
        file = self.hooks_file(site)
        before = _positions(plan.edits, file)
        super().replace(plan, site, unwanted, wanted)
        moved = [
            position.event
            for position, handler in _positions(plan.edits, file).items()
            if handler in before.values() and before.get(position) != handler
        ]
        if moved:
            plan.warnings.append(
                f"Codex knows a hook by its position, and some have moved up in {file}. It skips "
                f"them until you trust them again under /hooks: {', '.join(dict.fromkeys(moved))}"
            )

    def trusts(self, start: Path) -> bool:
        try:
            return trust.trusts_folder(read_config(self.layout.user_folder()), start)
        except ConfigError:
            return False

    def obstacles(self, installation: Installation, start: Path) -> Iterator[Problem]:
        site = dataclasses.replace(installation.site, project=installation.site.main_checkout)
        installation = dataclasses.replace(installation, site=site, place=self.hooks_file(site))
        if not self.found(site):
            what = "Codex takes a worktree's hooks from the main checkout, which has none of ours"
            yield installation.problem(what, "install there too")
        yield from super().obstacles(installation, start)
        try:
            config = read_config(self.layout.user_folder())
            document = json_file.read(self.hooks_file(site), False)
        except ConfigError:
            return  # That has been reported above.
        if site.scope != "user":
            if not self.trusts(site.project):
                what = f"Codex loads no hooks from {site.project} until you trust that folder"
                yield installation.problem(what, "start `codex` there and accept its question")
            if start != site.project and git_root(str(start)) is None:
                yield self.elsewhere_only(installation)
        yield from self._unreviewed(installation, config, document)
        if site.is_shared and installation.policy:
            # A shared entry runs the list of policies in the session's own checkout, if it has one.
            own = self._list_file(super().site_for(site.scope, start))
            if own.exists() and installation.policy not in policy_list.read(Edits(), own):
                what = f"this worktree runs the policies in {own}, which does not list it"
                yield installation.problem(
                    what, "bring that file up to date from the main checkout"
                )

    def _unreviewed(
        self, installation: Installation, config: dict[str, Any], document: dict[str, Any]
    ) -> Iterator[Problem]:
        site = installation.site
        events: dict[str, list[str]] = {}
        for event, handler, state in trust.reviews(config, self.hooks_file(site), document):
            owner = owner_of(handler)
            if owner is None or owner.scope != site.scope or owner.runs == RECORDER:
                continue
            if (owner.runs == CONFIGURED) == (installation.policy is None):
                events.setdefault(state, []).append(event)
        for state, (what, fix) in _NOT_RUN.items():
            if state in events:
                yield installation.problem(f"{what}: {', '.join(events[state])}", fix)


def _positions(edits: Edits, file: Path) -> dict[trust.Position, dict[str, Any]]:
    """The handlers in the file, as the edits would leave it."""
    with edits.json(file) as document:
        return {position: handler for position, _, handler in trust.handlers(document)}
