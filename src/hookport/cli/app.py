"""The command line: which commands there are, and errors without tracebacks."""

from __future__ import annotations

import gc
import os
import signal
import socket
import sys
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from hookport import __version__
from hookport.cli.arguments import Commands
from hookport.errors import HookportError
from hookport.runtime.streams import exit_now
from hookport.tools.text import printable

MODULES = {
    "init": "init",
    "install": "install",
    "uninstall": "install",
    "status": "status",
    "log": "log",
    "check": "check",
    "port": "port",
    "replay": "replay",
    "diff": "diff",
    "import": "importing",
    "pack": "pack",
    "vendor": "vendor",
    "run": "hooks",
    "dispatch": "hooks",
    "record": "hooks",
    "worker": "worker",
}
"""Each command, in the order of the help, and the module of `cli/` whose `declare` adds it."""
_TRYING_HOOKS = ("check", "replay", "diff")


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


def _carry_out_in_a_child(arguments: Namespace) -> int:
    """A rule that calls `os._exit(0)` in the command's own process would pass for success.

    So a child does the work and says when it has finished. It ends if its parent is killed.
    """
    to_child, to_parent = socket.socketpair()
    if child := os.fork():
        to_parent.close()
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        to_child.setblocking(False)
        with suppress(BlockingIOError):
            if code > 0 or (code == 0 and to_child.recv(1)):
                return code
        raise HookportError("inconclusive: a rule or a signal ended the process that ran the hooks")

    def end_with_parent() -> None:
        os.read(to_parent.fileno(), 1)
        exit_now(1)

    to_child.close()
    threading.Thread(target=end_with_parent, daemon=True).start()
    result: int = arguments.carry_out(arguments)
    to_parent.send(b"finished")
    return result


def main(argv: Sequence[str]) -> int:
    """Carry out a command line, and return its exit code."""
    gc.enable()  # `__main__` turns it off for the hooks that do not come here.
    arguments = parser(argv[0] if argv else "").parse_args(argv)
    signal.signal(signal.SIGINT, _interrupted)
    try:
        if argv[0] in _TRYING_HOOKS:
            return _carry_out_in_a_child(arguments)
        code: int = arguments.carry_out(arguments)
    except BrokenPipeError:
        os._exit(141)
    except (HookportError, OSError) as error:
        print(f"hookport: {printable(str(error))}", file=sys.stderr)
        return 2
    return code
