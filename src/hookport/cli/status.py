"""`hookport status`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from hookport import hosts
from hookport.cli.arguments import Commands
from hookport.cli.output import Output, shown
from hookport.config import Problem
from hookport.config.layout import layout_of
from hookport.install.status import Status, left_behind, statuses
from hookport.tools.text import one_line

_LONGEST_TEXT = 600


def declare(commands: Commands) -> None:
    """Add this module's command, with its arguments."""
    does = "Show whether each installed policy is in force for a session started here."
    command = commands.add("status", status, does, "--json")
    agent = "the agent; may be repeated (default: all)"
    command.add("--host", agent, choices=hosts.names(), action="append")
    command.switch("--verbose", "also list what files cannot show")
    command.switch("--json", "print JSON")


def status(arguments: Namespace) -> int:
    """Exit 0 only if something is installed, in each host that was named, and all is in force."""
    output = Output(arguments.json)
    by_host = {name: statuses(name, Path.cwd()) for name in arguments.host or hosts.names()}
    found = [one for some in by_host.values() for one in some]
    left = {name: list(left_behind(name, Path.cwd())) for name in by_host if not by_host[name]}
    lacking = [name for name in left if arguments.host or left[name]]
    unknown = {name: list(layout_of(name).unknowable) for name in by_host if by_host[name]}
    for one in found:
        _print(one, output)
    for name in lacking:
        output.line(f"{hosts.get(name).title}: nothing is installed for a session here", "red")
        for problem in left[name]:
            _print_problem("note", problem, output)
    if not (found or lacking):
        output.line(
            "Nothing is installed for a session here; run `hookport install POLICY`.", "red"
        )
    for name, sentences in unknown.items() if arguments.verbose else ():
        if sentences:
            output.line(f"\nWhat files cannot show about {hosts.get(name).title}:")
        for sentence in sentences:
            output.line(f"  {sentence}")
    in_force = bool(found) and not lacking and all(one.in_force for one in found)
    output.json(in_force=in_force, installations=list(map(_as_json, found)), unknown=unknown)
    return 0 if in_force else 1


def _print(status: Status, output: Output) -> None:
    installation, site = status.installation, status.installation.site
    name = one_line(shown(installation.reference or "the configured hooks"), _LONGEST_TEXT)
    where = f"{hosts.get(site.host).title} ({site.scope} scope, {installation.via})"
    if status.in_force:
        gap = layout_of(site.host).in_force_but
        output.line(f"{name} in {where}: in force" + (f", but {gap}" if gap else ""), "green")
    elif installation.launcher is None:
        output.line(f"{name} in {where}: written by an earlier version", "yellow")
    else:
        output.line(f"{name} in {where}: NOT in force", "red")
    for kind, problems in (("why", status.obstacles), ("note", status.remarks)):
        for problem in problems:
            _print_problem(kind, problem, output)


def _print_problem(kind: str, problem: Problem, output: Output) -> None:
    described = one_line(f"{shown(problem.place)}: {problem.what}", _LONGEST_TEXT)
    output.line(f"  {kind}: {described}")
    output.line(f"  fix: {one_line(problem.fix, _LONGEST_TEXT)}")


def _as_json(status: Status) -> dict[str, object]:
    installation = status.installation
    return {
        "policy": installation.reference,
        "host": installation.site.host,
        "scope": installation.site.scope,
        "via": installation.via,
        "place": str(installation.place),
        "in_force": status.in_force,
        "obstacles": [vars(problem) for problem in status.obstacles],
        "notes": [vars(problem) for problem in status.remarks],
    }
