"""`hookport check`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from hookport.cli.arguments import Commands
from hookport.cli.output import Output, shown
from hookport.cli.targets import fixtures_of, one_target, recordings
from hookport.config import Problem
from hookport.tools.check.report import check
from hookport.tools.text import counted, one_line


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    does = "Find hooks that cannot do what their author meant. Run them on fixtures too."
    command = commands.add("check", main, does, ".claude/fixtures")
    command.targets()
    command.fixtures("*")
    command.switch("--no-run", "only read the hooks, even if the project has recordings")


def main(arguments: Namespace) -> int:
    """Print each finding, and then the notes. The exit code is 1 if there is any finding."""
    target, output = one_target(arguments), Output(arguments.json)
    if arguments.no_run and arguments.fixtures:
        arguments.parser.error("--no-run takes no fixtures")
    runs_hooks = not arguments.no_run and (arguments.fixtures or _has_recordings())
    fixtures = output.progress(fixtures_of(arguments)) if runs_hooks else None
    findings, notes = check(target, arguments.host, fixtures, arguments.jobs, output.note)
    for finding in findings:
        print_finding(finding, output)
    for note in notes:
        output.line(f"note: {one_line(shown(note), 800)}")
    output.line(counted(len(findings), "finding") if findings else "no findings", "bold")
    output.json(
        findings=[finding.as_dict() for finding in findings],
        notes=[note.as_dict() for note in notes],
    )
    return 1 if findings else 0


def _has_recordings() -> bool:
    """An empty folder of them is no reason for `check` to fail."""
    files = (file for folder in recordings() for file in Path(folder).rglob("*"))
    return any(file.suffix in (".json", ".jsonl") for file in files)


def print_finding(finding: Problem, output: Output) -> None:
    """Its place, what is wrong there, and the fix."""
    output.line(one_line(shown(finding.place)), "bold")
    output.line(f"  {one_line(finding.what, 600)}")
    output.line(f"  fix: {one_line(finding.fix)}", "green")
