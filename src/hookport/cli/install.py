"""`hookport install` and `uninstall`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from hookport.cli.arguments import POLICY_HELP, SCOPES, Commands
from hookport.cli.output import Output
from hookport.install import plan
from hookport.install.launcher import Site


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    for name, action, does, via in (
        ("install", install, "Wire a policy into an agent.", "default: command"),
        (
            "uninstall",
            uninstall,
            "Remove what install wrote, or all of it.",
            "default: both",
        ),
    ):
        command = commands.add(name, action, does, "guard.py --via mod")
        command.add("policy", POLICY_HELP, nargs="?", metavar="POLICY")
        command.host()
        command.add("--via", f"the way into Claude Code ({via})", choices=("command", "mod"))
        command.add("--scope", "whose it is (default: local)", choices=SCOPES, default="local")
        command.switch("--record", "the hook that saves payloads as fixtures")
        command.writes()


def install(arguments: Namespace) -> int:
    site, output = _site(arguments), Output(arguments.json)
    if site.host == "claude" and not (arguments.policy or arguments.record):
        arguments.parser.error("name a POLICY, or give --record")
    planned = plan.install(site, arguments.policy, arguments.via or "command", arguments.record)
    _carry_out(planned, arguments, output)
    if planned.edits.changes() and not arguments.dry_run:
        output.line("This applies from the agent's next session.")
        if arguments.via == "mod" and site.scope != "user":
            output.line("The mod loads only if that starts in this very folder, and trusts it.")
    return 0


def uninstall(arguments: Namespace) -> int:
    planned = plan.uninstall(_site(arguments), arguments.policy, arguments.via, arguments.record)
    _carry_out(planned, arguments, Output(arguments.json))
    return 0


def _site(arguments: Namespace) -> Site:
    if arguments.host != "claude" and (arguments.via or arguments.record):
        arguments.parser.error("--via and --record are for Claude Code")
    return Site(arguments.host, arguments.scope, Path.cwd())


def _carry_out(planned: plan.Plan, arguments: Namespace, output: Output) -> None:
    changes = output.apply(planned.edits, arguments.dry_run)
    for warning in planned.warnings:
        output.note(f"warning: {warning}")
    output.json(changes=changes, warnings=planned.warnings, dry_run=arguments.dry_run)
