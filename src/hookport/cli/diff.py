"""`hookport diff`."""

from __future__ import annotations

import json
import os
import re
from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from hookport.cli.arguments import Commands
from hookport.cli.output import Output, shown
from hookport.cli.targets import all_targets, declare_shell_lines, fixtures_of
from hookport.tools.changes import Ignored
from hookport.tools.diff import Comparison, Counts, Failure, Report, RuleCount, diff
from hookport.tools.effects import Effect
from hookport.tools.fixtures import save_fixture
from hookport.tools.replay import SIDE_EFFECTS
from hookport.tools.runs import Runner
from hookport.tools.targets import Target
from hookport.tools.text import counted, one_line
from hookport.tools.vary import Case, Vary

_SAME_IN_EVERY_PAYLOAD = (
    *("hook_event_name", "session_id", "transcript_path", "cwd", "permission_mode"),
    *("prompt_id", "effort", "context_window"),
)
# Without --verbose: how many differences, how many of any list within one, and how long a line.
_MOST_SHOWN = 10
_MOST_LINES = 4
_LONGEST_VALUE = 500
_LONGEST_NAME = 60
_CONTEXT = 40  # So many characters are kept of each end of what two long answers have in common.


def declare(commands: Commands) -> None:
    """Add this module's command, with its arguments."""
    does = "Show where two targets, the old and then the new, answer or act differently."
    example = "--settings .claude/settings.json --policy guard.py --vary"
    command = commands.add("diff", main, does, example)
    command.targets()
    command.fixtures("*")
    declare_shell_lines(command)
    command.switch("--verdicts", "ignore the wording of reasons, messages and context")
    texts = "ignore text that matches, such as a timestamp; may be repeated"
    command.add("--ignore", texts, type=_pattern, metavar="REGEX", action="append", default=[])
    files = "ignore changes to files that match, such as '*.log'; may be repeated"
    command.add("--ignore-file", files, metavar="GLOB", action="append", default=[])
    command.switch("--vary", "also try other spellings and near misses, which are never run")
    command.add("--seed", f"for --vary (default: {Vary.seed})", type=int, metavar="N")
    calls = f"how many different calls to vary, refused ones first (default: {Vary.calls})"
    command.add("--vary-calls", calls, type=int, metavar="N")
    save = "keep in this folder each payload that differs, and one of each other kind"
    command.add("--save", save, metavar="DIR")
    prestart = "start the old side's scripts cold and the new side's ahead; one target is enough"
    command.switch("--prestart", prestart)
    command.switch("--verbose", "show every difference in full, and what each rule did")


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None


def main(arguments: Namespace) -> int:
    """Compare, and print the report. The exit code is 0 only if the two sides are the same."""
    old_target, new_target = _two_targets(arguments)
    vary, fixtures = _vary(arguments), fixtures_of(arguments)
    output = Output(arguments.json)
    note = cache(output.note)  # What holds for both sides is said once.
    with (
        Runner(old_target, arguments.host, note) as old,
        Runner(new_target, arguments.host, note) as new,
    ):
        # Our entries start the rewrite, which on the old side would be compared with itself.
        old.prepare(without_our_entries=True, lists_scripts=arguments.verbose)
        new.prepare(without_our_entries=new_target == old_target, lists_scripts=arguments.verbose)
        report = diff(
            old,
            new,
            fixtures,
            jobs=arguments.jobs,
            verdicts=arguments.verdicts,
            ignored=Ignored(arguments.ignore, arguments.ignore_file),
            vary=vary,
            prestart=arguments.prestart,
            progress=output.progress,
        )
    if output.as_json:
        _print_json(report, output)
    else:
        _print_text(report, output, varied=vary is not None, verbose=arguments.verbose)
    if arguments.save:
        saved = {save_fixture(fixture, Path(arguments.save)) for fixture in report.worth_keeping}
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
        proved_nothing=[_rule_as_json(count) for count in report.rules if not count.acted],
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


def _print_text(report: Report, output: Output, *, varied: bool, verbose: bool) -> None:
    """The result, then what differs or broke, and last what the comparison does not prove."""
    output.line(_summary(report, varied), "bold")
    most = None if verbose else _MOST_SHOWN
    for found in report.differences[:most]:
        _print_difference(found, output, verbose)
    for side, problem, comparison in report.failures[:most]:
        place = shown(comparison.fixture.place)
        if comparison.case:
            place += f", varied to `{comparison.case.text}`"
        output.line(one_line(f"FAILED {place} ({side}): {shown(problem)}"), "red")
    if most and (hidden := len(report.differences[most:]) + len(report.failures[most:])):
        output.line(f"and {hidden:,} more, which --verbose shows")
    for count in report.rules if verbose else ():
        output.line(_what_it_saw(count, varied))
    for warning in _warnings(report, varied):
        output.line(one_line(warning), "yellow")


def _summary(report: Report, varied: bool) -> str:
    found = counted(len(report.differences), "difference")
    if report.result == "same":
        found = "no differences"
    elif report.failures:
        failures = counted(len(report.failures), "failure")
        found = f"inconclusive: {failures}" + (f" and {found}" if report.differences else "")
    elif report.result == "inconclusive":
        found = "inconclusive: no rule in force answered or changed anything"
    found += f" in {counted(report.fixtures, 'fixture')}"
    if varied:
        found += f" and {counted(report.variations, 'variation')}"
    if report.wording_only:
        found += f"; {counted(report.wording_only, 'fixture')} worded differently"
    return found


def _print_difference(found: Comparison, output: Output, verbose: bool) -> None:
    heading = "LETS THROUGH" if found.lets_through else "differs"
    heading += f": {shown(found.fixture.place)}"
    if found.case:
        heading += f", varied: {' and '.join(found.case.changes)}"
        if found.alike:
            heading += f" ({found.alike:,} more like it)"
    output.line(one_line(heading), "bold red" if found.lets_through else "bold")
    width = None if verbose else _LONGEST_VALUE
    output.line(f"  payload: {one_line(_payload_in_brief(found), width)}")
    if set(found.differing) - set(SIDE_EFFECTS):
        answers = [_answer_in_words(found.old.effect), _answer_in_words(found.new.effect)]
        if not verbose:
            answers = _without_common_start(answers)
        for side, text in zip(("old", "new"), answers, strict=True):
            output.line(f"  {side}:     {one_line(text, width)}")
    for kind, sign in zip(SIDE_EFFECTS, ("", "$"), strict=True):
        old, new = found.old.effect.get(kind, {}), found.new.effect.get(kind, {})
        names = [name for name in old | new if old.get(name) != new.get(name)]
        for name in _first(names, verbose):
            output.line(f"  {one_line(sign + name)}")
            for line in _side_by_side(old.get(name), new.get(name), verbose):
                output.line(f"    {one_line(line, width)}")
        if not verbose and names[_MOST_LINES:]:
            output.line(f"  and {len(names[_MOST_LINES:]):,} more")


def _answer_in_words(effect: Effect) -> str:
    answer = {name: one for name, one in effect.items() if name not in SIDE_EFFECTS}
    return json.dumps(answer, ensure_ascii=False) if answer else "no opinion"


def _without_common_start(texts: list[str]) -> list[str]:
    """Two test reports may differ only in their last line, which must not be the part cut off."""
    common = len(os.path.commonprefix(texts))  # noqa: RUF071 (These are no paths.)
    if common < 3 * _CONTEXT:
        return texts
    return [f"{text[:_CONTEXT]}...{text[common - _CONTEXT :]}" for text in texts]


def _payload_in_brief(found: Comparison) -> str:
    event = found.fixture.load()
    if call := found.case or Case.of(found.fixture, event):
        text = call.text if call.argument == "command" else call.text.removeprefix(f"{call.cwd}/")
        brief = f"{call.tool} {json.dumps(text, ensure_ascii=False)}"
        return brief if found.old.event == "PreToolUse" else f"{found.old.event} {brief}"
    own = {name: one for name, one in event.raw.items() if name not in _SAME_IN_EVERY_PAYLOAD}
    return f"{found.old.event} {json.dumps(own, ensure_ascii=False)}"


def _side_by_side(old: str | None, new: str | None, verbose: bool) -> Iterator[str]:
    """What each side did to a file or a variable, without the lines that they have in common."""
    for side, own, other in (("old", old, new), ("new", new, old)):
        if own is None:
            yield f"{side}: (unchanged)"
            continue
        common = set(other.split("\n")) if other else set()
        lines = [line for line in own.split("\n") if line not in common] or own.split("\n")
        # A line that starts with @@ says where a change is, which matters if nothing else differs.
        lines = [line for line in lines if not line.startswith("@@")] or lines
        for line in _first(lines, verbose):
            yield f"{side}: {line}"
        if not verbose and lines[_MOST_LINES:]:
            yield f"{side}: and {counted(len(lines[_MOST_LINES:]), 'more line')}"


def _first(lines: list[str], verbose: bool) -> list[str]:
    return lines if verbose else lines[:_MOST_LINES]


def _rule_in_words(count: RuleCount) -> str:
    rule = count.rule
    text = f"{count.side} {rule.spec.name} rule {one_line(rule.name, _LONGEST_NAME)}"
    return f"{text} (only observes)" if rule.observe else text


def _what_it_saw(count: RuleCount, varied: bool) -> str:
    def in_words(counts: Counts, noun: str) -> str:
        text = f"saw {counted(counts.seen, noun)}, refused {counts.refused:,}"
        if counts.asked:
            text += f", asked about {counts.asked:,}"
        return f"{text}, acted on {counts.acted:,}"

    text = f"{_rule_in_words(count)} ({shown(count.rule.place)}): "
    text += in_words(count.fixtures, "fixture")
    return one_line(f"{text}; {in_words(count.variations, 'variation')}" if varied else text)


def _warnings(report: Report, varied: bool) -> list[str]:
    def named(counts: list[RuleCount]) -> str:
        more = counts[_MOST_LINES:]
        names = ", ".join(map(_rule_in_words, counts[:_MOST_LINES]))
        return f"{names}, and {len(more):,} more" if more else names

    warnings = []
    if varied and not report.variations:
        warnings.append("nothing was varied: no rule saw a command or a path before its call")
    if report.calls_not_varied:
        calls = counted(report.calls_not_varied, "other call")
        warnings.append(f"not varied: {calls}, too long or past --vary-calls")
    if lenient := [count for count in report.rules if count.acted and count.never_refused]:
        warnings.append(f"never refused, so untested as a guard: {named(lenient)}")
    if idle := [count for count in report.rules if not count.acted]:
        rules, proves = counted(len(idle), "rule"), "proves" if len(idle) == 1 else "prove"
        what = f"{rules} neither answered nor changed anything, and so {proves} nothing"
        warnings.append(f"{what}: {named(idle)}")
    return warnings
