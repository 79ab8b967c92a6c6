"""Offer each hook, and write those that are taken."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from hookport import hosts
from hookport.cli.arguments import Commands
from hookport.cli.output import Output, shown
from hookport.config.edits import Edits, add_handler
from hookport.config.hook_file import Entry, HookFile
from hookport.config.json_file import parse
from hookport.config.sources import Source, layout_of, sources, user_folder
from hookport.errors import HookportError
from hookport.install.plan import installations
from hookport.tools.importing.agents_table import keep_table
from hookport.tools.importing.candidates import candidates, fingerprint, shortfalls
from hookport.tools.importing.script_copies import Mover, words_of
from hookport.tools.text import counted, one_line

_MARK = "importedFrom"


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    does = "Copy Claude Code's hooks into another agent's configuration."
    copy = commands.add("import", main, does, "--host opencode")
    copy.add("--host", "the agent", choices=("omp", "opencode"), required=True)
    copy.switch("--yes", "take every hook without asking")
    copy.add("--only", "take these, as numbered by --yes --dry-run", metavar="N,...")
    copy.writes()


class Import:
    def __init__(self, host: str, project: Path) -> None:
        self.host = host
        self.project = project
        self.edits = Edits()
        self.left: list[str] = []
        self.notes: list[str] = []
        self.mover = Mover(host, project, self.edits, self.notes)

    def entries_in(self, source: Source) -> list[Entry]:
        """As planned so far."""
        content = self.edits.read(source.path)
        document = parse(str(source.path), content) if content and content.strip() else {}
        found = HookFile(source, hosts.get(self.host).dialect).read(document).entries
        return [entry for entry in found if entry.handler]

    def has(self, entry: Entry, handler: dict[str, Any]) -> bool:
        return any(
            other.raw.get(_MARK) == fingerprint(entry)
            or (other.spec, other.matcher, other.raw) == (entry.spec, entry.matcher, handler)
            for other in self.entries_in(self._destination(entry))
        )

    def add(self, entry: Entry, handler: dict[str, Any]) -> None:
        source = self._destination(entry)
        file, is_new = source.path, self.edits.read(source.path) is None
        with self.edits.json(file) as document:
            bare = source.bare and "hooks" not in document
            events = document if bare else document.setdefault("hooks", {})
            marked = handler | {_MARK: fingerprint(entry)}
            add_handler(events, entry.spec.name, entry.matcher, marked, file)
        if is_new and source.scope == "local":
            self.edits.ignore(file)
        # Without a config.yml, OMP takes settings.json for an old format and moves it away.
        config = user_folder("omp") / "config.yml"
        if file == config.with_name("settings.json") and self.edits.read(config) is None:
            self.edits.write(config, _carried_settings(document))

    def _destination(self, entry: Entry) -> Source:
        scope = entry.source.scope
        return layout_of(self.host).source(scope, self.project)

    def finish(self, found: list[Entry]) -> None:
        active = [source for source in sources(self.host, self.project) if not source.retired]
        entries = [entry for source in active for entry in self.entries_in(source)]
        current = [None, *map(fingerprint, found)]
        self.notes += [
            f"{entry.place}: its source has changed or gone; delete this copy if it is outdated"
            for entry in entries
            if entry.raw.get(_MARK) not in current
        ]
        keep_table(self.project / "AGENTS.md", entries, self.edits)
        if entries and not installations(self.host, self.project):
            self.notes.append(f"the hooks run only after `hookport install --host {self.host}`")


def _carried_settings(document: dict[str, Any]) -> str:
    """JSON is YAML. These are the settings that OMP would have moved there."""
    return json.dumps({k: v for k, v in document.items() if k != "hooks"}, indent=2) + "\n"


def _answer(question: str) -> str:
    print(question, end=" ", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise HookportError("no answer came, so nothing was written; --yes takes every hook")
    return line.strip()


def _ask(entry: Entry, output: Output) -> Entry | None:
    """The entry, as edited, or None to skip it."""
    output.note(
        f"\n{entry.spec.name} {one_line(entry.matcher or '*')} ({shown(entry.source.path)})"
    )
    output.note(f"  {json.dumps(entry.raw, ensure_ascii=False)}")
    while True:
        choice = _answer("[i]mport, [s]kip or [e]dit?").lower()
        if choice in ("s", "skip", "n", "no"):
            return None
        if choice in ("i", "import", "y", "yes"):
            return entry
        if choice in ("e", "edit"):
            command = _answer("new command (empty keeps it):")
            others = {key: value for key, value in entry.raw.items() if key != "args"}
            return replace(entry, raw=others | {"command": command}) if command else entry


def _numbers(text: str, most: int) -> set[int]:
    words = [word.strip() for word in text.split(",")]
    if not all(word.isdecimal() and 1 <= int(word) <= most for word in words):
        raise HookportError(f"--only takes numbers from 1 to {most}, joined by commas")
    return set(map(int, words))


def main(arguments: Namespace) -> int:
    output, job = Output(arguments.json), Import(arguments.host, Path.cwd())
    found = list(candidates(job.host, job.project, job.left))
    only = _numbers(arguments.only, len(found)) if arguments.only else None
    hooks: list[dict[str, Any]] = []
    for number, entry in enumerate(found, 1):
        status, handler = "imported", entry.raw
        if job.has(entry, handler):
            status = "there already"
            job.mover.compare(entry)
        elif only is not None and number not in only:
            status = "skipped"
        elif chosen := entry if arguments.yes or only else _ask(entry, output):
            try:
                handler = job.mover.moved(chosen)
            except HookportError as error:
                job.left.append(f"{entry.place}: {error}")
                continue
            if job.has(entry, handler):
                status = "there already"
            else:
                job.add(entry, handler)
                job.notes += shortfalls(entry, job.host)
        else:
            status = "skipped"
        command = " ".join(words_of(handler))
        where = {"scope": entry.source.scope, "event": entry.spec.name, "matcher": entry.matcher}
        hooks.append({"number": number, **where, "command": command, "status": status})
    job.finish(found)
    columns = {"number": 2, "scope": 2, "event": 4, "matcher": 3, "command": 9, "status": 3}
    output.table(columns, ([str(hook[name] or "*") for name in columns] for hook in hooks))
    changes = output.apply(job.edits, arguments.dry_run)
    for text in job.left:
        output.line(f"not imported: {one_line(shown(text))}", "yellow")
    for text in dict.fromkeys(job.notes):
        output.line(f"note: {one_line(shown(text))}")
    taken = counted(sum(hook["status"] == "imported" for hook in hooks), "hook")
    output.line(f"{taken} {'would be ' * arguments.dry_run}imported", "bold")
    output.json(hooks=hooks, not_imported=job.left, notes=job.notes, changes=changes)
    return 0
