"""Gather the findings, and report them."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from hookport.cli.arguments import Commands
from hookport.cli.output import Output, shown
from hookport.cli.targets import fixtures_of, one_target
from hookport.config import ConfiguredPolicy, Problem
from hookport.install.plan import installations
from hookport.policy.loading import LoadError
from hookport.policy.script import ScriptRule
from hookport.tools.check import answers, entries, installed, matchers, scripts
from hookport.tools.runs import Runner
from hookport.tools.text import counted, one_line


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    does = "Find hooks that cannot do what their author meant. Given fixtures, run them too."
    example = ".claude/fixtures"
    command = commands.add("check", main, does, example)
    command.targets()
    command.fixtures("*")


def main(arguments: Namespace) -> int:
    target, output = one_target(arguments), Output(arguments.json)
    fixtures = fixtures_of(arguments) if arguments.fixtures else None
    try:
        subject = Runner(target, arguments.host, output.note)
        findings = list(_without_running(subject))
        if fixtures:
            subject.prepare()
    except LoadError as error:
        findings, fixtures = [Problem(str(target), "", str(error), "correct it")], None
    if not target.value:
        findings += installed.findings(arguments.host, Path.cwd())
        for one in installations(arguments.host, Path.cwd()):
            if name := one.reference:
                output.note(f"for its wrapped scripts: hookport check --policy {shown(name)}")
    if fixtures:
        first: dict[tuple[str, str], Problem] = {}
        with subject:
            tried = subject.each(
                lambda one: [*answers.findings(subject, one)], fixtures, arguments.jobs
            )
            for found in output.progress(tried):
                for problem in found:  # one fixture is enough to show each
                    first.setdefault((problem.place, problem.fix), problem)
        findings += first.values()
    return _report(list(dict.fromkeys(findings)), output)


def _without_running(subject: Runner) -> Iterator[Problem]:
    if isinstance(subject.policy, ConfiguredPolicy):
        yield from entries.findings(subject.policy)
    rules = subject.policy.rules()[: 1 if subject.target.kind == "command" else None]
    for rule in rules:
        found = [*matchers.findings(rule), *matchers.repeats(rule, rules)]
        found += scripts.findings(rule) if isinstance(rule, ScriptRule) else ()
        yield from (Problem.at(rule.place, what, fix) for what, fix in found)


def _report(findings: list[Problem], output: Output) -> int:
    for finding in findings:
        output.line(one_line(shown(finding.place)), "bold")
        output.line(f"  {one_line(finding.what, 600)}")
        output.line(f"  fix: {one_line(finding.fix)}", "green")
    output.line(counted(len(findings), "finding") if findings else "no findings", "bold")
    output.json(findings=[vars(finding) for finding in findings])
    return int(bool(findings))
