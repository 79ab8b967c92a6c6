"""Find and remove what earlier versions installed, so that `install` can write it anew.

Format 1 (version 3d85c25) kept an entry's arguments in `args`. Format 2 (0.1.0) wrote a long line
that starts with `hookport=SCOPE`, and copied a project's entries into the local settings. Both
copied a bridge's code into a folder of its own, with its record in `installed.ts`.
"""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from hookport.config.edits import Edits, handlers_in
from hookport.config.layout import Layout
from hookport.errors import HookportError
from hookport.install.installer import Chosen, Installation
from hookport.install.line import CONFIGURED, RECORDER
from hookport.install.site import Site

UNKNOWN = ""
"""What a bridge is said to run when its record can no longer be read."""

_NAMES = {"the recorder": RECORDER, "the configured hooks": CONFIGURED}
_RECORD_STARTS = "export const installed: Installed = "
_LIST_STARTS, _LIST_ENDS = "LISTED = ", "\npolicy = "


class Owner(NamedTuple):
    """Whom a handler was written for. Format 1 does not say at which scope."""

    runs: str
    scope: str | None = None
    python: str | None = None


def owner_of(handler: object) -> Owner | None:
    """Whom an earlier version wrote a handler for, or None if none did."""
    if not isinstance(handler, dict):
        return None
    command, args = str(handler.get("command")), handler.get("args")
    if command.startswith("hookport="):
        label = _read_label(command)
        runs = label.get("policy") or _NAMES.get(label.get("runs", ""))
        return Owner(runs, label["hookport"], label.get("python")) if runs else None
    if not (isinstance(args, list) and "--installed" in args and "hookport" in str(args[:3])):
        return None
    python = command if args[0] == "-P" else None
    match args[3:5]:
        case ["record", *_]:
            return Owner(RECORDER, python=python)
        case ["run", str(policy)]:
            return Owner(policy.removeprefix("${CLAUDE_PROJECT_DIR}/"), python=python)
    return None


def _read_label(line: str) -> dict[str, str]:
    """The assignments before a line's first semicolon."""
    words = shlex.shlex(line, posix=True)
    words.whitespace_split = True
    try:
        assignments = [word.partition("=") for word in takewhile(lambda word: word != ";", words)]
    except ValueError:
        return {}
    return {name: value for name, _, value in assignments}


def entries_at(layout: Layout, site: Site) -> list[Installation]:
    """What a site's hooks file runs by earlier entries."""
    file = Path(layout.hooks_file(site.scope, site.project))
    found = {}
    for owner in owners_in(layout, file):
        if owner.scope in (None, site.scope):
            listed = _read_list(Edits(), _list_file(file, site)) or [UNKNOWN]
            for runs in listed if is_list(owner.runs, site) else [owner.runs]:
                found[runs] = Installation(
                    replace(site, python=owner.python), runs, "command", file
                )
    return list(found.values())


def owners_in(layout: Layout, file: Path, edits: Edits | None = None) -> list[Owner]:
    """The owner of each earlier entry in a hooks file. A file that does not parse has none."""
    edits = edits or Edits()
    with suppress(HookportError), edits.json(file, layout.format.comments) as document:
        return list(filter(None, map(owner_of, handlers_in(document.get("hooks")))))
    return []


def shorten_list(edits: Edits, file: Path, site: Site, dropped: Chosen) -> bool:
    """Take policies off the list that reviewed entries ran. Returns whether the list stays."""
    list_file = _list_file(file, site)
    listed = _read_list(edits, list_file)
    left = {name: events for name, events in listed.items() if not dropped(name)}
    if not (listed or dropped(UNKNOWN)):
        return True  # It is damaged, or there is none.
    if not left:
        edits.write(list_file, None)
        stop_ignoring(edits, list_file)
        return False
    text = (edits.read(list_file) or b"").decode()
    head, tail = text.partition(_LIST_STARTS)[0], text.rpartition(_LIST_ENDS)[2]
    data = json.dumps(left, indent=4, ensure_ascii=False)
    edits.write(list_file, f"{head}{_LIST_STARTS}{data}{_LIST_ENDS}{tail}")
    return True


def is_list(runs: str, site: Site) -> bool:
    """Whether an entry ran the site's list of policies."""
    return Path(runs).name == _list_file(Path("file"), site).name


def _list_file(hooks_file: Path, site: Site) -> Path:
    return hooks_file.with_name(f"hookport_{site.scope}.py")


def _read_list(edits: Edits, file: Path) -> dict[str, list[str]]:
    text = (edits.read(file) or b"").decode(errors="replace")
    try:
        return dict(json.loads(text.partition(_LIST_STARTS)[2].rpartition(_LIST_ENDS)[0]))
    except (TypeError, ValueError):
        return {}


def bridges_in(parent: Path, site: Site) -> Iterator[Installation]:
    """A site's earlier bridges, each with its folder in `parent` as its place."""
    for folder in sorted(parent.glob("hookport-*")):
        for file in [*folder.glob("installed.ts"), *folder.glob("hooks/installed.ts")]:
            record = read_record(file)
            is_local = folder.name.endswith("-local")
            guessed = "user" if site.scope == "user" else "local" if is_local else "project"
            is_present_form = "format" in record if record else folder.name.endswith("-mod")
            if is_present_form or record.get("scope", guessed) != site.scope:
                continue
            runs = (record.get("policy") or CONFIGURED) if record else UNKNOWN
            python = None if site.is_shared else record.get("argv", [None])[0]
            own_site = replace(site, python=record.get("python", python))
            yield Installation(own_site, runs, "mod", folder)


def finder_name(bridge: str, site: Site) -> str:
    """The file in the user's folder that loaded a project's bridge in subfolders and worktrees."""
    project = site.project if site.subfolder else site.main_checkout
    return f"{bridge}-{sha256(os.fsencode(project)).hexdigest()[:8]}.ts"


def read_record(file: Path) -> dict[str, Any]:
    """What an `installed.ts` holds. It is empty if the file is damaged."""
    try:
        return dict(json.loads(file.read_bytes().partition(_RECORD_STARTS.encode())[2]))
    except (OSError, ValueError, TypeError):
        return {}


def remove_folder(edits: Edits, folder: Path) -> None:
    """Plan to remove a bridge's folder with all that is in it, and the one above if it is empty."""
    for path in folder.rglob("*"):
        if path.is_symlink():
            edits.link(path, None)
        elif path.is_dir():
            edits.prune(path)
        else:
            edits.write(path, None)
    edits.prune(folder)
    edits.prune(folder.parent)


def stop_ignoring(edits: Edits, file: Path) -> None:
    """Take a file's line out of a `.gitignore` that `install` made, which ignores itself."""
    if (edits.read(file.with_name(".gitignore")) or b"").startswith(b"/.gitignore\n"):
        edits.ignore(file, False)
