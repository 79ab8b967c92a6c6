"""`hookport vendor`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from hookport.cli.arguments import Commands
from hookport.cli.output import Output
from hookport.tools.vendor import ADAPTER, plan_adapter


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    does = f"Write {ADAPTER}, the codecs for a TypeScript mod of your own."
    command = commands.add("vendor", main, does, "adapter")
    command.add("what", "what to write", choices=["adapter"])
    command.add("--out", "the plugin's folder (default: the current one)", metavar="DIR")
    command.switch("--force", "overwrite a file that hookport did not write")
    command.writes()


def main(arguments: Namespace) -> int:
    """Write the adapter."""
    output = Output(arguments.json)
    edits = plan_adapter(Path(arguments.out or ".").absolute(), arguments.force)
    output.json(changes=output.apply(edits, arguments.dry_run))
    return 0
