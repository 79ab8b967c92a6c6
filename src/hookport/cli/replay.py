"""`hookport replay`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from hookport.cli.arguments import Commands
from hookport.cli.output import Output, shown
from hookport.tools.runs import Fixtures, Subject, Trial
from hookport.tools.targets import one_target
from hookport.tools.text import counted

_COLUMNS = {"fixture": 6, "event": 4, "decision": 2, "reason": 8, "ms": 2}


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    does = "Show what a target decides on each fixture."
    example = "--policy guard.py .claude/fixtures"
    command = commands.add("replay", main, does, example)
    command.targets()
    command.fixtures("+")


def main(arguments: Namespace) -> int:
    target, output = one_target(arguments), Output(arguments.json)
    fixtures = Fixtures(arguments)
    subject = Subject(target, arguments.host, output)
    subject.prepare()
    failed = 0

    def trials() -> Iterator[Trial]:
        nonlocal failed
        done = fixtures.each(lambda path: subject.try_on(fixtures, path))
        for trial in output.progress(done, len(fixtures.paths)):
            failed += bool(trial.problems)
            yield trial

    with subject.active():
        if output.as_json:
            output.json(results=map(_as_json, trials()), failed=lambda: failed)
        else:
            output.table(_COLUMNS, map(_as_row, trials()))
    output.line(f"{counted(len(fixtures.paths), 'fixture')}, {failed} with a failure")
    return int(failed > 0)


def _as_row(trial: Trial) -> list[str]:
    said = [str(trial.effect[name]) for name in ("reason", "halt_reason") if name in trial.effect]
    others = trial.effect.keys() - {"verdict", "reason", "halt", "halt_reason"}
    notes = [f"FAILED: {problem}" for problem in trial.problems]
    notes = notes or [*dict.fromkeys(said), *(f"{n}: {trial.effect[n]}" for n in sorted(others))]
    milliseconds = f"{trial.seconds * 1000:.1f}"
    return [shown(trial.path), trial.event, trial.verdict, "; ".join(notes), milliseconds]


def _as_json(trial: Trial) -> dict[str, Any]:
    return {
        "fixture": shown(trial.path),
        "event": trial.event,
        "verdict": trial.effect.get("verdict"),
        "reason": trial.effect.get("reason"),
        "effect": trial.effect,
        "problems": trial.problems,
        "ms": round(trial.seconds * 1000, 3),
    }
