"""`hookport worker`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from typing import NoReturn

from hookport.cli.arguments import POLICY_HELP, SCOPES, Commands
from hookport.protocol.table import TABLE
from hookport.runtime.pipeline import way_out
from hookport.runtime.streams import claim_stdin, claim_stdout, exit_now
from hookport.runtime.worker.deciding import Options
from hookport.runtime.worker.server import Server
from hookport.session.workers import RunningWorker, announced


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    does = "Answer a bridge's events on stdio. Bridges start this themselves."
    worker = commands.add("worker", serve, does, "--policy guard.py")
    worker.host()
    worker.add("--policy", POLICY_HELP)
    configured = "also run the hooks that are configured for this folder (default: the current one)"
    worker.add("--configured", configured, metavar="DIR", nargs="?", const=".")
    worker.add("--closed", "events to deny until the policy has loaded", metavar="EVENT,...")
    guard = "a configuration file that, if it is broken, denies those events too"
    worker.add("--guard", guard, metavar="FILE", action="append", default=[])
    worker.add(
        "--scope", "for the advice to uninstall", choices=(*SCOPES, "plugin"), default="local"
    )
    worker.switch("--drain", "at the end of stdin, answer what is pending before exiting")


def serve(arguments: Namespace) -> NoReturn:
    """Be the worker, until the bridge closes stdin."""
    stdin = claim_stdin()
    stdout = claim_stdout()
    sys.stdout = sys.stderr  # A rule's prints would otherwise be held back in a buffer.
    project = os.environ.setdefault("CLAUDE_PROJECT_DIR", os.getcwd())
    named = TABLE if arguments.closed is None else arguments.closed.split(",")
    options = Options(
        host=arguments.host,
        policy=arguments.policy and os.path.join(project, arguments.policy),
        configured=arguments.configured,
        fail_closed=[name for name, spec in TABLE.items() if spec.gates and name in named],
        guard_files=arguments.guard,
        way_out=way_out(arguments.scope, arguments.host),
    )
    configured = options.configured and os.path.abspath(options.configured)
    with announced(RunningWorker(options.host, os.getppid(), options.policy, configured)):
        Server(options, stdin, stdout).serve(arguments.drain)
    exit_now(0)
