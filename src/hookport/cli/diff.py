"""`hookport diff`."""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hookport.cli.arguments import Commands
from hookport.cli.output import Output, shown
from hookport.cli.targets import all_targets, declare_shell_lines, fixtures_of
from hookport.tools.diff import Comparison, Failure, Report, diff
from hookport.tools.fixtures import save_fixture
from hookport.tools.rule_counts import Counts, RuleCount
from hookport.tools.runs import Runner
from hookport.tools.targets import Target
from hookport.tools.text import counted, one_line
from hookport.tools.vary import Vary

_SAME_IN_EVERY_PAYLOAD = ("session_id", "transcript_path", "prompt_id", "effort", "context_window")
_LONGEST_VALUE = 2000
_LONGEST_NAME = 100


def declare(commands: Commands) -> None:
    """Add this module's command, with its arguments."""
    does = "Show where two targets, the old and then the new, decide differently."
    example = "--settings .claude/settings.json --policy guard.py --vary .claude/fixtures"
    command = commands.add("diff", main, does, example)
    command.targets()
    command.fixtures("*")
    declare_shell_lines(command)
    command.switch("--verdicts", "ignore the wording of reasons, messages and context")
    command.switch("--vary", "also try other spellings and near misses, which are never run")
    command.add("--seed", f"for --vary (default: {Vary.seed})", type=int, metavar="N")
    calls = f"how many different calls to vary, refused ones first (default: {Vary.calls})"
    command.add("--vary-calls", calls, type=int, metavar="N")
    command.add("--save", "write each difference's payload to this folder", metavar="DIR")
    prestart = "start the old side's scripts cold and the new side's ahead; one target is enough"
    command.switch("--prestart", prestart)


def main(arguments: Namespace) -> int:
    """Compare, and print the report. The exit code is 0 only if the two sides are the same."""
    old_target, new_target = _two_targets(arguments)
    vary, fixtures = _vary(arguments), fixtures_of(arguments)
    output = Output(arguments.json)
    with (
        Runner(old_target, arguments.host, output.note) as old,
        Runner(new_target, arguments.host, output.note) as new,
    ):
        old.prepare(new_target)
        new.prepare(old_target)
        report = diff(
            old,
            new,
            fixtures,
            jobs=arguments.jobs,
            verdicts=arguments.verdicts,
            vary=vary,
            prestart=arguments.prestart,
            progress=output.progress,
        )
    if output.as_json:
        _print_json(report, output)
    else:
        _print_text(report, output, varied=vary is not None)
    if arguments.save and report.differences:
        saved = {save_fixture(found.fixture, Path(arguments.save)) for found in report.differences}
        output.note(f"saved {counted(len(saved), 'fixture')} in {arguments.save}")
    return 0 if report.result == "same" else 1


def _two_targets(arguments: Namespace) -> list[Target]:
    targets = all_targets(arguments)
    if arguments.prestart and len(targets) < 2:
        target = targets[0] if targets else Target()
        return [target, target]
    if len(targets) != 2:
        arguments.parser.error("give two targets: the old, then the new")
    return targets


def _vary(arguments: Namespace) -> Vary | None:
    options = {"seed": arguments.seed, "calls": arguments.vary_calls}
    given = {name: value for name, value in options.items() if value is not None}
    if given and not arguments.vary:
        arguments.parser.error("--seed and --vary-calls need --vary")
    if given.get("calls", 1) < 1:
        arguments.parser.error("--vary-calls must be at least 1")
    return Vary(**given) if arguments.vary else None


def _print_json(report: Report, output: Output) -> None:
    output.json(
        result=report.result,
        fixtures=report.fixtures,
        variations=report.variations,
        calls_not_varied=report.calls_not_varied,
        wording_only=report.wording_only,
        differences=map(_difference_as_json, report.differences),
        failures=map(_failure_as_json, report.failures),
        rules=map(_count_as_json, report.rules),
        unreached=[_rule_as_json(count) for count in report.rules if not count.reached],
        never_refused=[_rule_as_json(count) for count in report.rules if count.never_refused],
    )


def _difference_as_json(found: Comparison) -> dict[str, Any]:
    return {
        "fixture": shown(found.fixture.place),
        "changes": found.case.changes if found.case else [],
        "alike": found.alike,
        "lets_through": found.lets_through,
        "old": found.old.effect,
        "new": found.new.effect,
        "payload": found.fixture.load().raw,
    }


def _failure_as_json(failure: Failure) -> dict[str, Any]:
    case = failure.comparison.case
    return {
        "fixture": shown(failure.comparison.fixture.place),
        "varied_to": case.text if case else None,
        "side": failure.side,
        "problem": shown(failure.problem),
    }


def _rule_as_json(count: RuleCount) -> dict[str, Any]:
    rule = count.rule
    return {
        "side": count.side,
        "event": rule.spec.name,
        "rule": rule.name,
        "place": shown(rule.place),
    }


def _count_as_json(count: RuleCount) -> dict[str, Any]:
    return _rule_as_json(count) | asdict(count.fixtures) | {"variations": asdict(count.variations)}


def _print_text(report: Report, output: Output, varied: bool) -> None:
    for found in report.differences:
        _print_difference(found, output)
    for side, problem, comparison in report.failures:
        place = shown(comparison.fixture.place)
        if comparison.case:
            place += f", varied to `{comparison.case.text}`"
        output.line(one_line(f"FAILED {place} ({side}): {shown(problem)}"), "red")
    for count in report.rules:
        if count.reached:
            output.line(_what_it_saw(count, varied))
    for warning in _warnings(report, varied):
        output.line(one_line(warning), "yellow")
    output.line(_summary(report, varied), "bold")


def _print_difference(found: Comparison, output: Output) -> None:
    heading = "LETS THROUGH" if found.lets_through else "differs"
    heading += f": {shown(found.fixture.place)}"
    if found.case:
        heading += f", varied: {' and '.join(found.case.changes)}"
        if found.alike:
            heading += f" ({found.alike:,} more like it)"
        payload = f"{found.case.tool} {json.dumps(found.case.text, ensure_ascii=False)}"
    else:
        fields = found.fixture.load().raw.items()
        brief = {name: value for name, value in fields if name not in _SAME_IN_EVERY_PAYLOAD}
        payload = json.dumps(brief, ensure_ascii=False)
    output.line(one_line(heading), "bold red" if found.lets_through else "bold")
    output.line(f"  payload: {one_line(payload, _LONGEST_VALUE)}")
    for side, result in (("old", found.old), ("new", found.new)):
        answer = json.dumps(result.effect, ensure_ascii=False) if result.effect else "no opinion"
        output.line(f"  {side}:     {one_line(answer, _LONGEST_VALUE)}")


def _rule_in_words(count: RuleCount) -> str:
    rule = count.rule
    text = f"{count.side} {rule.spec.name} rule {one_line(rule.name, _LONGEST_NAME)}"
    return f"{text} (only observes)" if rule.observe else text


def _what_it_saw(count: RuleCount, varied: bool) -> str:
    def in_words(counts: Counts, noun: str) -> str:
        text = f"saw {counted(counts.seen, noun)}, refused {counts.refused:,}"
        return f"{text}, asked about {counts.asked:,}" if counts.asked else text

    text = f"{_rule_in_words(count)}: {in_words(count.fixtures, 'fixture')}"
    return f"{text}; {in_words(count.variations, 'variation')}" if varied else text


def _warnings(report: Report, varied: bool) -> list[str]:
    warnings = []
    for count in report.rules:
        rule = f"the {_rule_in_words(count)} at {shown(count.rule.place)}"
        if not count.reached:
            warnings.append(f"no fixture reached {rule}")
        elif count.never_refused:
            warnings.append(f"warning: {rule} never refused; if it is a guard, it is untested")
    if varied and not report.variations:
        warnings.append("warning: no fixture that reached a rule has a command or a path to vary")
    if report.calls_not_varied:
        calls = counted(report.calls_not_varied, "other call")
        warnings.append(f"not varied: {calls}, too long or past --vary-calls")
    return warnings


def _summary(report: Report, varied: bool) -> str:
    found = counted(len(report.differences), "difference")
    if report.result == "same":
        found = "no differences"
    elif report.result == "inconclusive":
        cause = "no rule ran"
        if report.failures:
            cause = counted(len(report.failures), "failure")
        elif any(count.reached for count in report.rules):
            cause = "no rule in force ran"
        causes = [cause, found] if report.differences else [cause]
        found = f"inconclusive: {' and '.join(causes)}"
    tried = counted(report.fixtures, "fixture")
    if varied:
        tried += f" and {counted(report.variations, 'variation')}"
    parts = [f"{found} in {tried}"]
    if report.wording_only:
        parts.append(f"{counted(report.wording_only, 'fixture')} worded differently")
    if unreached := [count for count in report.rules if not count.reached]:
        parts.append(f"{counted(len(unreached), 'rule')} not reached")
    if silent := [count for count in report.rules if count.never_refused]:
        parts.append(f"{counted(len(silent), 'rule')} never refused")
    return "; ".join(parts)
