"""`hookport import`."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentTypeError, Namespace
from dataclasses import asdict
from pathlib import Path

from hookport import hosts
from hookport.cli.arguments import Commands
from hookport.cli.output import Output, shown
from hookport.config.hook_file import ConfiguredHook
from hookport.errors import HookportError
from hookport.tools.importing import destinations, plan_import
from hookport.tools.text import counted, one_line

# Each column of the table, with its share of the width.
_COLUMNS = {"number": 2, "scope": 2, "event": 4, "matcher": 3, "command": 9, "status": 3}


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    does = f"Copy {hosts.get(hosts.DEFAULT).title}'s hooks into another agent's configuration."
    names = destinations()
    command = commands.add("import", main, does, f"--host {names[-1]}")
    command.add("--host", "the agent", choices=names, required=True)
    command.switch("--yes", "take every hook without asking")
    only = "take these, as numbered by --yes --dry-run"
    command.add("--only", only, metavar="N,...", type=_numbers)
    command.writes()


def _numbers(text: str) -> set[int]:
    words = [word.strip() for word in text.split(",")]
    if not all(word.isdecimal() for word in words):
        raise ArgumentTypeError("takes numbers from 1, joined by commas")
    return set(map(int, words))


def main(arguments: Namespace) -> int:
    """Offer each hook, and write those that are taken."""
    output = Output(arguments.json)

    def choose(entry: ConfiguredHook) -> ConfiguredHook | None:
        return entry if arguments.yes or arguments.only else _ask(entry, output)

    plan = plan_import(arguments.host, Path.cwd(), choose, arguments.only)
    hooks = [asdict(hook) for hook in plan.hooks]
    output.table(_COLUMNS, ([str(hook[name] or "*") for name in _COLUMNS] for hook in hooks))
    changes = output.apply(plan.edits, arguments.dry_run)
    for text in plan.left:
        output.line(f"not imported: {one_line(shown(text))}", "yellow")
    for text in plan.notes:
        output.line(f"note: {one_line(shown(text))}")
    taken = counted(sum(hook.status == "imported" for hook in plan.hooks), "hook")
    output.line(f"{taken} would be imported" if arguments.dry_run else f"{taken} imported", "bold")
    output.json(hooks=hooks, not_imported=plan.left, notes=plan.notes, changes=changes)
    return 0


def _ask(entry: ConfiguredHook, output: Output) -> ConfiguredHook | None:
    """The entry, as the user has edited it, or None to skip it."""
    matcher = one_line(entry.matcher or "*")
    output.note(f"\n{entry.spec.name} {matcher} ({shown(entry.source.path)})")
    output.note(f"  {json.dumps(entry.raw, ensure_ascii=False)}")
    while True:
        choice = _answer("[i]mport, [s]kip or [e]dit?").lower()
        if choice in ("s", "skip", "n", "no"):
            return None
        if choice in ("i", "import", "y", "yes"):
            return entry
        if choice in ("e", "edit"):
            key = "command" if entry.raw["type"] == "command" else "url"
            value = _answer(f"new {key} (empty keeps it):")
            others = {name: given for name, given in entry.raw.items() if name != "args"}
            return entry.replace(raw=others | {key: value}) if value else entry


def _answer(question: str) -> str:
    print(question, end=" ", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    if not line:
        raise HookportError("no answer came, so nothing was written; --yes takes every hook")
    return line.strip()
