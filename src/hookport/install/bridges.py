"""Install a policy as a bridge: TypeScript that the host loads, and that asks a Python worker."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

from hookport import config
from hookport.config.edits import Edits
from hookport.install import launcher
from hookport.install.installer import Chosen, Installation, Installer, Plan, same_policy
from hookport.install.site import Site
from hookport.policy.policy import Policy
from hookport.runtime.pipeline import way_out
from hookport.runtime.wiring import fail_closed_events

_SHARED = Path(__file__).with_name("typescript")
_RECORD_FILE = "installed.ts"
_RECORD_STARTS = "export const installed: Installed = "
_RECORD_HEAD = """\
// Written by `hookport install`, which replaces this folder when it is run again.
import type { Installed } from './worker.ts'

"""


@dataclass(frozen=True)
class Bridge:
    """One folder of TypeScript. `record` is `Installed` in worker.ts, and empty if damaged."""

    site: Site
    folder: Path
    record: dict[str, Any]

    @property
    def policy(self) -> str | None:
        """The policy as recorded, or None if the bridge runs only the configured hooks."""
        return self.record.get("policy")


class BridgeInstaller(Installer):
    """Copies the files of the host's `bridge` folder, and those that several hosts share.

    A host's subclass overrides the attributes, and the methods above `found`.
    """

    own_folder: Path  # the host's folder in this package
    ways: tuple[str, ...] = ("mod",)
    shared_sources: tuple[str, ...] = ("resident.ts", "worker.ts")
    parent_name = "hookport"  # the folder of all bridges, in the host's folder
    code_folder = ""  # where the TypeScript goes, in a bridge's folder

    def files(self, bridge: Bridge) -> dict[Path, str]:
        """What to write, by path."""
        code = bridge.folder / self.code_folder
        sources = [_SHARED / name for name in self.shared_sources]
        sources += self.own_folder.glob("bridge/*.ts")
        files = {code / source.name: source.read_text("utf-8") for source in sources}
        record = json.dumps(bridge.record, indent=2)
        files[code / _RECORD_FILE] = f"{_RECORD_HEAD}{_RECORD_STARTS}{record}\n"
        if bridge.site.scope == "local":
            files[bridge.folder / ".gitignore"] = "*\n"
        return dict(sorted(files.items()))

    def write(self, edits: Edits, bridge: Bridge) -> None:
        """Plan to write the bridge."""
        for path, text in self.files(bridge).items():
            edits.write(path, text)

    def delete(self, edits: Edits, bridge: Bridge) -> None:
        """Plan to delete the bridge."""
        for path in self.files(bridge):
            delete_file(edits, path, self.parent_folder(bridge.site).parent)

    def record(self, site: Site, name: str | None, policy: Policy) -> dict[str, Any]:
        """What the bridge needs to know before it has a worker."""
        closed = fail_closed_events(policy)
        if self.runs_other_hooks:
            closed += self._configured_guards(site)
        return {
            "policy": name,
            "scope": site.scope,
            "python": site.python,
            "argv": launcher.worker_argv(site, name),
            "closed": sorted(set(closed)),
            "wayOut": way_out(site.scope, site.host),
        }

    def finder_folders(self) -> list[Path]:
        """The user's folders from which the host loads code, wherever a session starts."""
        return []

    def found(self, site: Site) -> list[Installation]:
        return [
            Installation(
                bridge.site,
                bridge.policy,
                "mod",
                bridge.folder,
                is_old="python" not in bridge.record,
                is_damaged=not bridge.record,
            )
            for bridge in self.bridges(site)
        ]

    def add(self, plan: Plan, site: Site, name: str, policy: Policy, via: str) -> None:
        is_same = same_policy(site, name)
        kept = next((bridge for bridge in self.bridges(site) if is_same(bridge.policy)), None)
        for bridge in self.bridges(site):
            # Any bridge runs the configured hooks, so one that does nothing else can go.
            is_replaced = bridge.policy is None or is_same(bridge.policy)
            if bridge.record and is_replaced and bridge != kept:
                self.delete(plan.edits, bridge)
        folder = kept.folder if kept else self._free_folder(site, name)
        self.write(plan.edits, Bridge(site, folder, self.record(site, name, policy)))

    def add_configured(self, plan: Plan, site: Site) -> None:
        present = [bridge for bridge in self.bridges(site) if bridge.record]
        if any(bridge.policy for bridge in present):
            return
        folder = present[0].folder if present else self._free_folder(site, "hooks")
        self.write(plan.edits, Bridge(site, folder, self.record(site, None, Policy())))

    def remove(self, plan: Plan, site: Site, chosen: Chosen, via: str | None = None) -> None:
        for bridge in self.bridges(site):
            if chosen(bridge.policy):
                self.delete(plan.edits, bridge)

    def extend_reach(self, plan: Plan, site: Site) -> None:
        """Give the user a finder for each of the project's bridges.

        A finder loads its bridge in the project's subfolders and worktrees, where the host would
        not, and does nothing anywhere else.
        """
        if site.scope == "user" or not self.finder_folders():
            return
        is_checkout = (site.project / ".git").exists()
        project = site.main_checkout if is_checkout else site.project
        # A digest stands for the path, since people share their agent's folder as dotfiles.
        digest = sha256(os.fsencode(project)).hexdigest()
        ending = f"-{digest[:8]}.ts"
        finders = {
            bridge.folder.name + ending: self._finder(digest, bridge.folder.name)
            for checkout in {site.project, project}
            for bridge in self.neighbours(replace(site, project=checkout), plan.edits)
        }
        for folder in self.finder_folders():
            for name in {path.name for path in folder.glob(f"hookport-*{ending}")} | set(finders):
                plan.edits.write(folder / name, finders.get(name))

    def _finder(self, digest: str, name: str) -> str:
        parts = [_SHARED / "checkout.ts", self.own_folder / "finder.ts"]
        text = "\n".join(part.read_text("utf-8") for part in parts)
        values = json.dumps({"projectDigest": digest, "name": name})
        return text.replace("{ projectDigest: '', name: '' }", values, 1)

    def open_sessions_without(self, installation: Installation) -> list[int]:
        """A host loads its bridges as it starts, and each then holds a worker."""
        site = installation.site
        in_project = re.compile(f" --configured={re.escape(str(site.project))}(/|$)")
        open_sessions, served = set(), set()
        for parent, command in _processes():
            if f" worker --host={site.host} " not in command:
                continue
            if site.scope == "user" or in_project.search(command):
                open_sessions.add(parent)
            if f"{installation.policy} --" in command:
                served.add(parent)
        return sorted(open_sessions - served)

    def parent_folder(self, site: Site) -> Path:
        """The folder that holds the site's bridges."""
        return self.layout.folder(site.scope, site.project) / self.parent_name

    def bridges(self, site: Site) -> list[Bridge]:
        """The bridges at a site."""
        return [bridge for bridge in self.neighbours(site) if bridge.site == site]

    def neighbours(self, site: Site, edits: Edits | None = None) -> Iterator[Bridge]:
        """The bridges of any scope in the site's folder, as `edits` would leave them."""
        edits = edits or Edits()
        parent = self.parent_folder(site)
        planned = {path.relative_to(parent).parts[0] for path in _under(parent, edits)}
        names = planned | {folder.name for folder in parent.glob("hookport*") if folder.is_dir()}
        for folder in (parent / name for name in sorted(names)):
            content = edits.read(folder / self.code_folder / _RECORD_FILE)
            if content is not None:
                yield _read_bridge(site, folder, content)

    def _free_folder(self, site: Site, name: str) -> Path:
        words = re.findall("[a-z0-9]+", Path(name).stem.lower())
        stem = "-".join(words)[:40].strip("-") or "policy"
        ending = "" if site.is_shared else f"-{site.scope}"
        damaged = [bridge.folder for bridge in self.bridges(site) if not bridge.record]
        stems = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        folders = (self.parent_folder(site) / f"hookport-{stem}{ending}" for stem in stems)
        return next(folder for folder in folders if folder in damaged or not folder.exists())

    def _configured_guards(self, site: Site) -> list[str]:
        """The events that configured hooks guard. A shared record leaves out this user's own."""
        scopes = ("project",) if site.is_shared else self.scopes
        entries = config.load(site.host, site.project).entries()
        return [e.spec.name for e in entries if e.spec.gates and e.source.scope in scopes]


def delete_file(edits: Edits, path: Path, top: Path) -> None:
    """Plan to delete a file, and the folders below `top` that this leaves empty."""
    edits.write(path, None)
    for folder in path.parents:
        if top in folder.parents:
            edits.prune(folder)


def _under(folder: Path, edits: Edits) -> list[Path]:
    return [path for path in edits.changes() if folder in path.parent.parents]


def _read_bridge(site: Site, folder: Path, content: bytes) -> Bridge:
    with suppress(ValueError, LookupError, TypeError):
        record = json.loads(content.partition(_RECORD_STARTS.encode())[2])
        python = record["python"] if "python" in record else _released_python(record)
        return Bridge(replace(site, scope=record["scope"], python=python), folder, record)
    # It is damaged, but still there to be removed or written again.
    if site.scope == "user":
        return Bridge(site, folder, {})
    scope = "local" if folder.name.endswith("-local") else "project"
    return Bridge(replace(site, scope=scope), folder, {})


def _released_python(record: dict[str, Any]) -> str | None:
    return None if record["scope"] == "project" else str(record["argv"][0])


def _processes() -> Iterator[tuple[int, str]]:
    """For each process, its parent's id and its command line."""
    if sys.platform != "linux":
        listing = ["ps", "-A", "-ww", "-o", "ppid=", "-o", "args="]
        for line in subprocess.check_output(listing, text=True, errors="replace").splitlines():
            parent, _, command = line.strip().partition(" ")
            yield int(parent), command
        return
    for folder in Path("/proc").glob("[0-9]*"):  # a container often has no `ps`
        with suppress(OSError):
            _state, parent_id = (folder / "stat").read_bytes().rpartition(b")")[2].split()[:2]
            words = os.fsdecode((folder / "cmdline").read_bytes())
            yield int(parent_id), words.replace("\0", " ").strip()
