"""`hookport log`."""

from __future__ import annotations

import json
import os
from argparse import ArgumentTypeError, Namespace
from collections import deque
from collections.abc import Iterable
from dataclasses import asdict

from hookport import hosts
from hookport.cli.arguments import Commands
from hookport.cli.output import Output, shown
from hookport.errors import HookportError
from hookport.policy.rule import known_spec
from hookport.tools.leftovers import move_out
from hookport.tools.log import Filter, LogReader, Record, count_by_rule
from hookport.tools.text import counted, one_line

_VERDICTS = ("deny", "ask", "allow", "defer", "halt", "none")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    does = "Show the project's logged decisions, oldest first."
    command = commands.add("log", main, does, "--verdict deny --since 2h")
    command.add("--verdict", "only where the decision, or a rule, gave this", choices=_VERDICTS)
    command.add("--rule", "only where a rule with this text in its name answered", metavar="TEXT")
    command.add("--event", "only this event", type=_event)
    command.add("--host", "only this agent", choices=hosts.names())
    command.add("--session", "only the session whose id starts so", metavar="ID")
    command.add("--since", "only this recent, as in 30m, 2h or 7d", metavar="AGE", type=_seconds)
    command.add("--last", "only the last N", metavar="N", type=_number)
    command.switch("--observed", "only where a rule that observes answered")
    command.switch("--counts", "count each rule's answers, and list no decisions")
    command.switch("--follow", "go on showing new decisions; with --json, one a line")
    command.switch("--json", "print JSON")


def _event(text: str) -> str:
    try:
        return known_spec(text).name
    except HookportError as error:
        raise ArgumentTypeError(str(error)) from None


def _number(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise ArgumentTypeError("must be a whole number")
    return int(text)


def _seconds(text: str) -> int:
    if text[-1:] not in _UNIT_SECONDS:
        raise ArgumentTypeError("must be a number and one of s, m, h or d, as in 2h")
    return _number(text[:-1]) * _UNIT_SECONDS[text[-1]]


def main(arguments: Namespace) -> int:
    """Print the records that pass the filters."""
    if arguments.follow and arguments.counts:
        arguments.parser.error("--counts cannot be given with --follow")
    wanted = Filter(
        verdict=arguments.verdict,
        rule=arguments.rule,
        event=arguments.event,
        host=arguments.host,
        session=arguments.session,
        seconds=arguments.since,
        observed=arguments.observed,
    )
    output = Output(arguments.json and not arguments.follow)
    _move_leftovers(output)
    reader = LogReader(os.getcwd(), lambda problem: output.note(one_line(f"warning: {problem}")))
    records = list(deque(filter(wanted.accepts, reader.read()), maxlen=arguments.last))
    if not reader.exists:
        output.note(f"there is no log in {reader.folder} yet; Policy(log=True) keeps one")
    if arguments.follow:
        _print(output, records, arguments.json)
        _print(output, filter(wanted.accepts, reader.follow()), arguments.json)
    elif arguments.counts:
        _print_counts(output, records, wanted)
    else:
        _print(output, records, as_json=False)
        output.json(decisions=(asdict(record) for record in records))
    return 0


def _move_leftovers(output: Output) -> None:
    try:
        for moved in move_out(os.getcwd()):
            output.note(one_line(moved, 1000))
    except (HookportError, OSError) as error:
        output.note(one_line(f"warning: private data is still in the project: {error}", 1000))


def _print(output: Output, records: Iterable[Record], as_json: bool) -> None:
    for record in records:
        if as_json:
            output.line(json.dumps(asdict(record)))
            continue
        about = [record.time, record.host, record.event, record.verdict or "-"]
        about += [text for text in (record.tool, record.summary) if text]
        output.line(one_line("  ".join(about), 400))
        for part in record.rules:
            answer = part.verdict or ", ".join(part.fields) or "no opinion"
            if part.observed:
                answer += " (observed)"
            details = part.problems or ([part.reason] if part.reason else [])
            said = ": ".join([answer, *details])
            output.line("    " + one_line(f"{part.rule} at {shown(part.place)}: {said}", 400))
            for line in (part.printed or "").splitlines():
                output.line(f"      | {one_line(line, 400)}")


def _print_counts(output: Output, records: list[Record], wanted: Filter) -> None:
    counts = list(filter(wanted.accepts_rule, count_by_rule(records)))
    rows = []
    for count in counts:
        answers = ", ".join(f"{number} {answer}" for answer, number in count.answers.items())
        name = f"{count.rule} (observed)" if count.observed else count.rule
        rows.append([name, shown(count.place), answers])
    output.table({"rule": 2, "defined at": 2, "answers": 2}, rows)
    output.line(counted(len(records), "decision"))
    output.json(decisions=len(records), rules=[asdict(count) for count in counts])
