"""The folders that hold a mod, an OMP extension or an OpenCode plugin."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from itertools import count
from pathlib import Path
from typing import Any

from hookport import __version__
from hookport.config.edits import Edits
from hookport.config.sources import folder
from hookport.install.launcher import Site
from hookport.runtime.pipeline import way_out

_RECORD = (
    "// Written by `hookport install`, which replaces this folder when it is run again.\n"
    "import type { Installed } from './worker.ts'\n\nexport const installed: Installed = "
)
_SOURCES = {
    "claude": ("register.ts", "fold.ts", "worker.ts"),
    "omp": ("omp.ts", "resident.ts", "worker.ts"),
    "opencode": (
        "opencode.ts",
        "opencode_context.ts",
        "opencode_run.ts",
        "resident.ts",
        "worker.ts",
    ),
}
_WRITTEN_BY_CLAUDE = ("tsconfig.json", ".claude-plugin/types")
_IMPORT_COMMAND = "import-claude-hooks.md"


def _source(name: str) -> str:
    return resources.files("hookport.hosts").joinpath("bridges", name).read_text("utf-8")


@dataclass(frozen=True)
class Bridge:
    site: Site
    folder: Path
    record: dict[str, Any]  # `Installed` in worker.ts

    @property
    def policy(self) -> str | None:
        return self.record.get("policy")

    def files(self) -> dict[Path, str]:
        host, name = self.site.host, self.folder.name
        code = self.folder / "hooks" if host == "claude" else self.folder
        files = {code / file: _source(file) for file in _SOURCES[host]}
        files[code / "installed.ts"] = _RECORD + json.dumps(self.record, indent=2) + "\n"
        if host == "claude":
            about = {"description": "Runs a hookport policy", "author": {"name": "hookport"}}
            manifest = json.dumps({"name": name, "version": __version__, **about}, indent=2)
            files[self.folder / ".claude-plugin/plugin.json"] = manifest + "\n"
            files[code / "hooks.json"] = '{ "modules": ["./register.ts"] }\n'
            files[self.folder / ".gitignore"] = "".join(f"/{p}\n" for p in _WRITTEN_BY_CLAUDE)
        elif host == "omp":
            files[code / "index.ts"] = "export { default } from './omp.ts'\n"
        else:
            # Every export of a file in `plugins` is called, so the rest lives beside that folder.
            project = "" if self.site.scope == "user" else ", resolve(import.meta.dirname, '../..')"
            files[self.entry] = (
                "import { resolve } from 'node:path'\n" * bool(project)
                + f"import {{ hookport }} from '../hookport/{name}/opencode.ts'\n\n"
                + f"export const plugin: typeof hookport = input => hookport(input{project})\n"
            )
        if self.site.scope == "local":
            files[self.folder / ".gitignore"] = "*\n"
        return files

    @property
    def entry(self) -> Path:
        """What the host finds."""
        if self.site.host == "omp":  # a link, since OMP skips other extensions that git ignores
            return self.folder.parent.with_name("extensions") / self.folder.name
        if self.site.host == "opencode":
            return self.folder.parent.with_name("plugins") / f"{self.folder.name}.ts"
        return self.folder

    @property
    def _command(self) -> Path:
        return self.folder.parent.with_name("commands") / _IMPORT_COMMAND

    def write(self, edits: Edits) -> None:
        for path, text in self.files().items():
            edits.write(path, text)
        host, private = self.site.host, self.site.scope == "local"
        if host != "claude":
            edits.ignore(self.entry, private)
        if host == "omp":
            edits.link(self.entry, f"../hookport/{self.folder.name}")
        shared = any(other.site.scope == "project" for other in self._neighbours())
        if host == "opencode" and not (private and shared):
            program = self.record["argv"][: self.record["argv"].index("worker")]
            command = "hookport" if self.site.scope == "project" else shlex.join(program)
            edits.write(self._command, _source(_IMPORT_COMMAND).replace("HOOKPORT", command))
            edits.ignore(self._command, private)

    def remove(self, edits: Edits) -> None:
        host, paths = self.site.host, list(self.files())
        if host == "claude":
            for written in (self.folder / name for name in _WRITTEN_BY_CLAUDE):
                paths += [path for path in (written, *written.rglob("*")) if path.is_file()]
        else:
            edits.ignore(self.entry, False)
        if host == "omp":
            edits.link(self.entry, None)
            paths.append(self.entry)
        if host == "opencode" and not any(edits.read(other.entry) for other in self._neighbours()):
            paths.append(self._command)
            edits.ignore(self._command, False)
        for path in paths:
            edits.write(path, None)
            for parent in path.parents[: len(path.parts) - len(self.folder.parts) + 1]:
                edits.prune(parent)

    def _neighbours(self) -> list[Bridge]:
        return [other for other in _in_folder(self.site) if other.folder != self.folder]


def _parent(site: Site) -> Path:
    return folder(site.host, site.scope, site.project) / (
        "skills" if site.host == "claude" else "hookport"
    )


def _in_folder(site: Site) -> Iterator[Bridge]:
    for place in sorted(_parent(site).glob("hookport*")):
        file = place / ("hooks/installed.ts" if site.host == "claude" else "installed.ts")
        try:
            record = json.loads(file.read_bytes().partition(b"Installed = ")[2])
            yield Bridge(Site(site.host, record["scope"], site.project), place, record)
        except (OSError, ValueError, KeyError, TypeError):
            if file.exists():  # damaged, but still there to be removed or written again
                scope = "local" if place.name.endswith("-local") else "project"
                scope = "user" if site.scope == "user" else scope
                yield Bridge(Site(site.host, scope, site.project), place, {})


def found(site: Site) -> list[Bridge]:
    return [bridge for bridge in _in_folder(site) if bridge.site == site]


def new(site: Site, reference: str | None, closed: list[str], old: Bridge | None) -> Bridge:
    policy = site.name_of(reference) if reference else None
    advice = way_out(site.scope, site.host)
    argv = [*site.worker_argv(), "worker", f"--host={site.host}", f"--scope={site.scope}"]
    argv += [f"--policy={policy}"] * bool(policy)
    record = {"policy": policy, "scope": site.scope, "argv": argv}
    record |= {"closed": closed, "wayOut": advice}
    return Bridge(site, old.folder if old else _free_folder(site, policy), record)


def _free_folder(site: Site, policy: str | None) -> Path:
    stem = "-".join(re.findall("[a-z0-9]+", Path(policy or "hooks").stem.lower()))[:40].strip("-")
    scope = "" if site.scope == "project" else f"-{site.scope}"
    damaged = [bridge.folder for bridge in found(site) if not bridge.record]
    names = (f"hookport-{stem or 'policy'}{f'-{n}' * (n > 1)}{scope}" for n in count(1))
    places = (_parent(site) / name for name in names)
    return next(place for place in places if place in damaged or not place.exists())
