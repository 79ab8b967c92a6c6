"""`hookport port`."""

from __future__ import annotations

import shlex
from argparse import Namespace
from pathlib import Path

from hookport import hosts
from hookport.cli.arguments import SCOPES, Commands
from hookport.cli.check import print_finding
from hookport.cli.output import Output, shown
from hookport.cli.targets import one_target
from hookport.tools.port import remove_ported, select_hooks, write_policy
from hookport.tools.text import counted, one_line

_DEFAULT_OUT = "hooks_policy.py"


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    does = "Write a target's hooks, or else the project's, as a policy file."
    command = commands.add("port", main, does, "--scope project --out guard.py")
    command.targets()
    command.add("--scope", "whose hooks (default: project and local)", choices=SCOPES)
    command.add("--out", f"the file (default: {_DEFAULT_OUT})", metavar="FILE")
    command.add("--event", "the event that a --command is for")
    command.switch("--force", "overwrite the file")
    command.switch("--remove", "take the ported entries out of the settings, once it is installed")
    command.writes()


def main(arguments: Namespace) -> int:
    """Write the policy, or remove what it replaces. Finding no hook to port exits 1."""
    target, output = one_target(arguments), Output(arguments.json)
    selection = select_hooks(target, arguments.host, Path.cwd(), arguments.scope, arguments.event)
    out = Path(arguments.out or _DEFAULT_OUT).absolute()
    if arguments.remove:
        port = remove_ported(selection, out)
    else:
        port = write_policy(selection, out, arguments.force)
    if arguments.dry_run and port.source:
        output.line(port.source)
    changes = output.apply(port.edits, arguments.dry_run)
    left = [shown(text) for text in port.left]
    for text in left:
        output.line(f"stays where it is: {one_line(text)}", "yellow")
    for fault in port.faults:
        print_finding(fault, output)
    for text in port.notes:
        output.line(f"note: {one_line(text)}")
    if not arguments.remove:
        output.line(f"{counted(len(selection.rules), 'hook')} ported")
    for command in port.install_commands:
        output.line(f"next: {command}")
    if port.can_remove:
        output.line(f"then: {_remove_command(arguments)}")
    output.json(
        ported=len(selection.rules),
        changes=changes,
        left=left,
        notes=port.notes,
        findings=[fault.as_dict() for fault in port.faults],
        next=port.install_commands,
    )
    return 0 if selection.rules or arguments.remove else 1


def _remove_command(arguments: Namespace) -> str:
    """The command that removes the very hooks which this one ported."""
    words = ["hookport", "port"]
    if arguments.host != hosts.DEFAULT:
        words += ["--host", arguments.host]
    for name, value in (*arguments.targets, ("scope", arguments.scope), ("out", arguments.out)):
        if value:
            words += [f"--{name}", value]
    return shlex.join([*words, "--remove"])
