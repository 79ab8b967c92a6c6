"""`hookport pack`."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from hookport.cli.arguments import POLICY_HELP, Commands
from hookport.cli.output import Output
from hookport.policy.loading import split_reference
from hookport.runtime.environment import enter_environment
from hookport.tools.pack import plan_plugin


def declare(commands: Commands) -> None:
    """Add this module's command, with its arguments."""
    does = "Write a policy as a Claude Code plugin, for people who have only uv."
    command = commands.add("pack", main, does, "guard.py --out team-guard")
    command.add("policy", POLICY_HELP, metavar="POLICY")
    command.add("--out", "the plugin's folder, which also names it", metavar="DIR", required=True)
    command.writes()


def main(arguments: Namespace) -> int:
    """Write the plugin, with the very hookport that it will run."""
    enter_environment(split_reference(arguments.policy)[0])
    output = Output(arguments.json)
    plan = plan_plugin(arguments.policy, Path(os.path.abspath(arguments.out)))
    changes = output.apply(plan.edits, arguments.dry_run)
    for warning in plan.warnings:
        output.note(f"warning: {warning}")
    output.json(changes=changes, warnings=plan.warnings, dry_run=arguments.dry_run)
    return 0
