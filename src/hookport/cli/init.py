"""`hookport init`."""

from __future__ import annotations

import os
import shlex
from argparse import Namespace
from pathlib import Path

from hookport import hosts
from hookport.cli.arguments import Commands
from hookport.cli.output import Output, shown
from hookport.config.edits import Edits
from hookport.errors import HookportError
from hookport.tools.starter import own_source, starter_policy

_DEFAULT_FILE = "guard.py"


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    command = commands.add("init", main, "Write a first policy, with the stock guards.")
    help = f"the file to create (default: {_DEFAULT_FILE})"
    command.add("file", help, nargs="?", default=_DEFAULT_FILE, metavar="FILE")
    command.host()
    command.writes()


def main(arguments: Namespace) -> int:
    """Write the policy, and print the command that installs it."""
    path = Path(arguments.file).absolute()
    host = [] if arguments.host == hosts.DEFAULT else ["--host", arguments.host]
    name = f"./{shown(path)}" if shown(path).startswith("-") else shown(path)
    install = shlex.join(["hookport", "install", name, *host])
    if path.suffix != ".py":
        raise HookportError(f"a policy is a Python file, but {name} does not end in .py")
    if os.path.lexists(path):
        raise HookportError(
            f"{name} is there already, and was left as it is. "
            f"Run `{install}`, or `hookport init OTHER.py` for a new policy."
        )
    output, edits, source = Output(arguments.json), Edits(), own_source()
    edits.write(path, starter_policy(source))
    changes = output.apply(edits, arguments.dry_run)
    if source and "file" in source.partition(":")[0]:
        output.line("note: its header names hookport by a path; give a URL before you share it")
    output.line(f"next: {install}")
    output.json(changes=changes, source=source, next=[install])
    return 0
