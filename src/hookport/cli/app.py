"""The command line: which commands there are, and errors without tracebacks."""

from __future__ import annotations

import os
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from hookport import __version__
from hookport.cli.arguments import Commands
from hookport.errors import HookportError
from hookport.runtime.streams import exit_now
from hookport.tools.text import printable

MODULES = {
    "install": "install",
    "uninstall": "install",
    "status": "status",
    "log": "log",
    "check": "check",
    "port": "port",
    "replay": "replay",
    "diff": "diff",
    "import": "importing",
    "vendor": "vendor",
    "run": "hooks",
    "dispatch": "hooks",
    "record": "hooks",
    "worker": "worker",
}
"""Each command, in the order of the help, and the module of `cli/` whose `declare` adds it."""


def parser(command: str = "") -> ArgumentParser:
    """The parser of every command, or of just one, which spares importing the others."""
    top = ArgumentParser(prog="hookport", description="One hook policy, in any agent.")
    top.add_argument("--version", action="version", version=f"hookport {__version__}")
    commands = Commands(top)
    modules = [MODULES[command]] if command in MODULES else dict.fromkeys(MODULES.values())
    for module in modules:
        import_module(f"hookport.cli.{module}").declare(commands)
    return top


def _interrupted(*_: object) -> NoReturn:
    exit_now(130)  # A KeyboardInterrupt inside a rule would only count as that rule's failure.


def main(argv: Sequence[str]) -> int:
    """Carry out a command line, and return its exit code."""
    arguments = parser(argv[0] if argv else "").parse_args(argv)
    signal.signal(signal.SIGINT, _interrupted)
    try:
        code: int = arguments.carry_out(arguments)
    except BrokenPipeError:
        os._exit(141)
    except (HookportError, OSError) as error:
        print(f"hookport: {printable(str(error))}", file=sys.stderr)
        return 2
    return code
