"""Install into Codex, which runs a hook only after the user has reviewed it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hookport.config import json_file
from hookport.config.problem import ConfigError, Problem
from hookport.hosts.codex import trust
from hookport.hosts.codex.files import LAYOUT, read_config
from hookport.install.entries import EntryInstaller, EntrySetup, Route
from hookport.install.line import Entry, quote
from hookport.install.site import Site
from hookport.protocol.host import Host

_BRIEF_EVENTS = ("SessionEnd", "Interrupt")  # Codex gives these three seconds at most.
_EARLY_OUTPUT = (
    "after about 10 s Codex gives the model a running command's output so far, unredacted: no "
    "PostToolUse rule sees it first"
)
_NOT_RUN = {
    "untrusted": (
        "Codex silently skips a hook until you have reviewed it, and these are not trusted",
        "start `codex` here and trust them on the review screen, or under /hooks",
    ),
    "disabled": ("these hooks are disabled in Codex", "enable them under /hooks"),
}


def installer(host: Host) -> EntryInstaller:
    """A changed entry needs a new review, so the entries never name a policy."""
    setup = EntrySetup(
        caveat=lambda spec: _EARLY_OUTPUT if spec.name == "PostToolUse" else None,
        diagnose=_diagnose,
        trusts=_trusts,
        reads="repository",
        moves_root=lambda: "project_root_markers" in _users_config(),
        project_folder=_project_folder,
        is_reviewed=True,
        goes_ahead=False,
        extra_fields=_brief_timeout,
    )
    return EntryInstaller(host, setup)


def _project_folder(site: Site) -> str:
    """No variable names the project, and a worktree's hooks are those of the main checkout."""
    below = quote(f"{site.subfolder}/") if site.subfolder else ""
    if (Site(site.host, site.scope, site.checkout).main_checkout / ".git").is_dir():
        return f'"$(git rev-parse --git-common-dir)"/../{below}'
    return f"./$(git rev-parse --show-cdup 2>/dev/null){below}"


def _brief_timeout(entry: Entry) -> dict[str, Any]:
    return {"timeout": 3} if entry.event in _BRIEF_EVENTS else {}


def _users_config() -> dict[str, Any]:
    try:
        return read_config(LAYOUT.user_folder())
    except ConfigError:
        return {}  # `status` names the mistake, as one that switches every hook off.


def _trusts(folder: Path) -> bool:
    return trust.trusts_folder(_users_config(), folder)


def _diagnose(route: Route) -> Iterator[Problem]:
    site = route.installation.site
    if site.is_shared and not route.is_relayed and not _trusts(route.start):
        what = f"Codex loads no hooks from {site.project} until you trust that folder"
        yield route.installation.problem(what, "start `codex` there and accept its question")
    try:
        document = json_file.read(route.file, False)
    except ConfigError:
        return  # That is a finding of its own.
    events: dict[str, list[str]] = {}
    for event, handler, state in trust.reviews(_users_config(), route.file, document):
        if route.goes_by(handler):
            events.setdefault(state, []).append(event)
    for state, (what, fix) in _NOT_RUN.items():
        if state in events:
            yield Problem(str(route.file), "", f"{what}: {', '.join(events[state])}", fix)
