"""`hookport diff`."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from hookport.cli.arguments import Commands
from hookport.cli.output import Output, shown
from hookport.codecs.effects import lets_through
from hookport.tools.runs import Fixtures, Subject, Trial
from hookport.tools.targets import Target
from hookport.tools.text import counted, one_line

_SAME_IN_EVERY_PAYLOAD = ("session_id", "transcript_path", "prompt_id", "effort", "context_window")


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    does = "Show where two targets, the old and then the new, decide differently."
    example = "--settings .claude/settings.json --policy guard.py .claude/fixtures"
    command = commands.add("diff", main, does, example)
    command.targets()
    command.fixtures("+")


class Pair(NamedTuple):
    old: Trial
    new: Trial

    @property
    def lets_through(self) -> bool:
        return lets_through(self.old.effect, self.new.effect)

    @property
    def differs(self) -> bool:
        old, new = (json.dumps(trial.effect, sort_keys=True) for trial in self)  # 1 is not true
        return old != new


def main(arguments: Namespace) -> int:
    if len(arguments.targets) != 2:
        arguments.parser.error("give two targets: the old, then the new")
    output, fixtures = Output(arguments.json), Fixtures(arguments)
    old, new = (Subject(Target(*given), arguments.host, output) for given in arguments.targets)
    old.prepare(new.target)
    new.prepare(old.target)
    differences: list[Pair] = []
    failures: list[dict[str, str]] = []
    for pair in _pairs(old, new, fixtures, output):
        differences += [pair] if pair.differs else []
        for side, trial in pair._asdict().items():
            failures += [
                {"fixture": shown(trial.path), "side": side, "problem": problem}
                for problem in trial.problems
            ]
    differences.sort(key=lambda pair: (not pair.lets_through, pair.old.verdict == "-"))
    unreached = [
        {"side": side, "event": rule.spec.name, "rule": rule.name, "place": shown(rule.place)}
        for side, subject in (("old", old), ("new", new))
        for rule in subject.unreached()
    ]
    doubt = counted(len(failures), "failure") if failures else ""
    doubt = doubt or ("" if old.reached or new.reached else "no rule ran")
    result = "inconclusive" if doubt else "different" if differences else "same"
    output.json(
        result=result,
        fixtures=len(fixtures.paths),
        differences=(_as_json(pair, fixtures) for pair in differences),
        failures=failures,
        unreached=unreached,
    )
    for pair in () if output.as_json else differences:
        _show(pair, fixtures, output)
    for failure in failures:
        output.line(one_line("FAILED {fixture} ({side}): {problem}".format(**failure)), "red")
    for rule in unreached:
        text = "no fixture reached the {side} {event} rule {rule} at {place}".format(**rule)
        output.line(one_line(text), "yellow")
    output.line(_summary(differences, doubt, len(unreached), len(fixtures.paths)), "bold")
    return int(result != "same")


def _pairs(old: Subject, new: Subject, fixtures: Fixtures, output: Output) -> Iterator[Pair]:
    def steps() -> Iterator[Pair | None]:
        for batch in fixtures.batches():
            before = []
            with old.active():
                for trial in fixtures.map(partial(old.try_on, fixtures), batch):
                    before.append(trial)
                    yield None
            with new.active():
                yield from map(Pair, before, fixtures.map(partial(new.try_on, fixtures), batch))

    return filter(None, output.progress(steps(), 2 * len(fixtures.paths)))


def _as_json(pair: Pair, fixtures: Fixtures) -> dict[str, Any]:
    return {
        "fixture": shown(pair.old.path),
        "lets_through": pair.lets_through,
        "old": pair.old.effect,
        "new": pair.new.effect,
        "payload": fixtures.load(pair.old.path).raw,
    }


def _show(pair: Pair, fixtures: Fixtures, output: Output) -> None:
    heading = "LETS THROUGH" if pair.lets_through else "differs"
    place = one_line(shown(pair.old.path))
    output.line(f"{heading}: {place}", "bold red" if pair.lets_through else "bold")
    payload = fixtures.load(pair.old.path).raw
    brief = {key: value for key, value in payload.items() if key not in _SAME_IN_EVERY_PAYLOAD}
    for label, value in (("payload", brief), ("old", pair.old.effect), ("new", pair.new.effect)):
        text = json.dumps(value, ensure_ascii=False) if value else "no opinion"
        output.line(f"  {label + ':':9}{one_line(text, 2000)}")


def _summary(differences: list[Pair], doubt: str, unreached: int, fixtures: int) -> str:
    if doubt:
        found = f"inconclusive: {doubt}"
        found += f" and {counted(len(differences), 'difference')}" * bool(differences)
    else:
        found = counted(len(differences), "difference") if differences else "no differences"
    untested = f"; {counted(unreached, 'rule')} not reached" * bool(unreached)
    return f"{found} in {counted(fixtures, 'fixture')}{untested}"
