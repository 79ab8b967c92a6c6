"""`hookport replay`."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from hookport.cli.arguments import Commands
from hookport.cli.output import Output, shown
from hookport.cli.targets import declare_shell_lines, fixtures_of, one_target
from hookport.tools.effects import Effect
from hookport.tools.replay import Options, Result, RulePart, replay, verdict_of
from hookport.tools.runs import Runner
from hookport.tools.text import counted, one_line

_COLUMNS = {"fixture": 6, "event": 4, "decision": 2, "reason": 8, "ms": 2}
_LONGEST_LINE = 600


def declare(commands: Commands) -> None:
    """Add this module's command, with its arguments."""
    does = "Show what a target decides on each fixture."
    example = "--policy guard.py --explain --bash 'git push -f'"
    command = commands.add("replay", main, does, example)
    command.targets()
    command.fixtures("*")
    declare_shell_lines(command)
    command.switch("--explain", "show each rule's part, and the files that were changed")


class _Totals:
    """Counts the results as they stream past."""

    fixtures = 0
    failed = 0

    def counting(self, results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            self.fixtures += 1
            if result.problems:
                self.failed += 1
            yield result


def main(arguments: Namespace) -> int:
    """Print each result as it comes. The exit code is 1 if a hook failed or nothing was tried."""
    target, fixtures = one_target(arguments), fixtures_of(arguments)
    output, totals = Output(arguments.json), _Totals()
    with Runner(target, arguments.host, output.note) as runner:
        runner.prepare()
        options = Options(arguments.jobs, arguments.explain, side_effects=arguments.explain)
        results = totals.counting(output.progress(replay(runner, fixtures, options)))
        if output.as_json:
            as_json = partial(_as_json, explain=arguments.explain)
            output.json(results=map(as_json, results), failed=lambda: totals.failed)
        elif arguments.explain:
            for result in results:
                _explain(result, output)
        else:
            output.table(_COLUMNS, map(_as_cells, results))
    output.line(f"{counted(totals.fixtures, 'fixture')}, {totals.failed} with a failure")
    return 1 if totals.failed or not totals.fixtures else 0


def _details(effect: Effect, problems: list[str]) -> list[str]:
    """What there is to tell beside the verdict."""
    if problems:
        return [f"FAILED: {shown(problem)}" for problem in problems]
    reasons = [str(effect[name]) for name in ("reason", "halt_reason") if name in effect]
    others = sorted(effect.keys() - {"verdict", "reason", "halt", "halt_reason", "files"})
    details = [*dict.fromkeys(reasons), *(f"{name}: {effect[name]}" for name in others)]
    return [*details, f"changed {', '.join(effect['files'])}"] if "files" in effect else details


def _as_cells(result: Result) -> list[str]:
    details = "; ".join(_details(result.effect, result.problems) + result.losses)
    milliseconds = f"{result.seconds * 1000:.1f}"
    return [shown(result.fixture.place), result.event, result.verdict, details, milliseconds]


def _answer(effect: Effect, problems: list[str]) -> str:
    details = _details(effect, problems)
    if verdict_of(effect) != "-":
        details.insert(0, verdict_of(effect))
    return "; ".join(details) or "no opinion"


def _explain(result: Result, output: Output) -> None:
    def line(text: str, style: str = "") -> None:
        output.line(one_line(text, _LONGEST_LINE), style)

    line(f"{shown(result.fixture.place)}: {_answer(result.effect, result.problems)}", "bold")
    if result.event == "?":
        return
    line(f"  {_event_in_brief(result)}")
    for part in result.parts:
        rule = f"  {part.rule.name} ({shown(part.rule.place)})"
        if part.why_not:
            line(f"{rule}: not matched: {part.why_not}", "dim")
            continue
        mode = "only observes: " if part.rule.observe else ""
        line(f"{rule}: {mode}{_answer(part.effect, part.problems)} [{part.seconds * 1000:.1f} ms]")
        for printed in part.printed.splitlines():
            line(f"    printed: {printed}")
    if not result.parts:
        line(f"  there is no rule for {result.event}", "dim")
    for loss in result.losses:
        line(f"  {loss}", "yellow")


def _event_in_brief(result: Result) -> str:
    payload = result.fixture.load().raw
    if "tool_name" not in payload:
        return result.event
    arguments = json.dumps(payload.get("tool_input"), ensure_ascii=False)
    return f"{result.event} {payload['tool_name']} {arguments}"


def _as_json(result: Result, explain: bool) -> dict[str, Any]:
    fields = {
        "fixture": shown(result.fixture.place),
        "event": result.event,
        "verdict": result.effect.get("verdict"),
        "reason": result.effect.get("reason"),
        "effect": result.effect,
        "problems": result.problems,
        "losses": result.losses,
        "ms": round(result.seconds * 1000, 3),
    }
    if explain:
        return fields | {"rules": [_part_as_json(part) for part in result.parts]}
    return fields


def _part_as_json(part: RulePart) -> dict[str, Any]:
    return {
        "rule": part.rule.name,
        "place": shown(part.rule.place),
        "matched": part.why_not is None,
        "why_not": part.why_not,
        "observed": part.rule.observe,
        "effect": part.effect,
        "problems": part.problems,
        "printed": part.printed,
        "ms": round(part.seconds * 1000, 3),
    }
