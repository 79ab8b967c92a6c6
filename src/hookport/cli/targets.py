"""Turn the arguments that name hooks and fixtures into what the tools take."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

from hookport.errors import HookportError
from hookport.session.storage import find_recordings
from hookport.tools.targets import Target

if TYPE_CHECKING:
    from hookport.cli.arguments import Command
    from hookport.tools.fixtures import Fixture


def all_targets(arguments: Namespace) -> list[Target]:
    """The targets, in the order in which they were given."""
    return [Target.of(kind, value) for kind, value in arguments.targets]


def one_target(arguments: Namespace) -> Target:
    """The target that was given, or else the configured hooks."""
    if len(arguments.targets) > 1:
        arguments.parser.error("give at most one target")
    return all_targets(arguments)[0] if arguments.targets else Target()


def declare_shell_lines(command: Command) -> None:
    """`--bash`, which stands in for a fixture."""
    help = "try the agent's call to run this shell line, which is never run; may be repeated"
    command.add("--bash", help, metavar="LINE", action="append", default=[])


def recordings() -> list[str]:
    """The folders of fixtures that this project has, which a command uses when none is named."""
    return find_recordings(os.getcwd())


def fixtures_of(arguments: Namespace) -> Iterator[Fixture]:
    """The fixtures that were given, and then each `--bash` line; or else the recordings."""
    # `dispatch` takes a target too, and has no use for this import.
    from hookport.tools.fixtures import read_fixtures, shell_call

    lines = getattr(arguments, "bash", [])
    places = arguments.fixtures if arguments.fixtures or lines else recordings()
    if not (places or lines):
        advice = "give fixtures or --bash LINE, or record some with `hookport install --record`"
        arguments.parser.error(f"this project has no recordings; {advice}")
    if arguments.cwd and not os.path.isdir(arguments.cwd):
        raise HookportError(f"--cwd {arguments.cwd}: there is no such folder")
    calls = [shell_call(line, arguments.cwd or ".") for line in lines]
    return chain(read_fixtures(*places, cwd=arguments.cwd or None), calls)
