"""What a module of `cli/` declares its commands with, and the arguments that several share."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from functools import partial
from typing import Any

from hookport import hosts

SCOPES = ("local", "project", "user")
POLICY_HELP = "a Python file with a Policy named `policy`, or file.py:name"
_TARGETS = {
    "policy": ("POLICY", POLICY_HELP),
    "command": ("LINE", "a shell line, run on every event"),
    "settings": ("FILE", "a settings file"),
    "plugin": ("DIR", "a plugin's folder"),
}
_MOST_JOBS = 64


class Commands:
    """The subcommands of a parser."""

    def __init__(self, parser: ArgumentParser) -> None:
        self._subparsers = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(
        self, name: str, action: Callable[[Namespace], int], does: str, example: str = ""
    ) -> Command:
        """A new command. `action` carries it out and returns the exit code."""
        parser = self._subparsers.add_parser(
            name,
            help=does,
            description=does,
            epilog=f"example:\n  hookport {name} {example}".rstrip(),
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        parser.set_defaults(carry_out=action, parser=parser)
        return Command(parser)


class Command:
    """One subcommand, to which arguments are added."""

    def __init__(self, parser: ArgumentParser) -> None:
        self.parser = parser

    def add(self, name: str, help: str, **options: Any) -> None:
        """An argument. The options are those of argparse."""
        self.parser.add_argument(name, help=help, **options)

    def switch(self, name: str, help: str) -> None:
        """A flag that takes no value."""
        self.add(name, help, action="store_true")

    def host(self) -> None:
        """`--host`."""
        help = f"the agent (default: {hosts.DEFAULT})"
        self.add("--host", help, choices=hosts.names(), default=hosts.DEFAULT)

    def targets(self) -> None:
        """The flags that name hooks to run. `targets` lists each kind and value in their order."""
        self.host()
        group = self.parser.add_argument_group("targets")
        self.parser.set_defaults(targets=[])
        for kind, (metavar, help) in _TARGETS.items():
            group.add_argument(
                f"--{kind}",
                metavar=metavar,
                help=help,
                dest="targets",
                action="append",
                type=partial(_with_kind, kind),
            )

    def fixtures(self, count: str) -> None:
        """The fixtures to run on, as many as argparse's `nargs` says, and how to run them."""
        self.add(
            "fixtures",
            "payload files, JSON Lines, transcripts, or folders of them",
            nargs=count,
            metavar="FIXTURE",
        )
        self.add("--jobs", "fixtures to run at once (default: 1)", type=_jobs, default=1)
        self.add("--cwd", "use this folder for the one they were recorded in", metavar="DIR")
        self.switch("--json", "print JSON")

    def writes(self) -> None:
        """The flags of a command that changes files."""
        self.switch("--dry-run", "show what would change, and change nothing")
        self.switch("--json", "print JSON")


def _with_kind(kind: str, value: str) -> tuple[str, str]:
    return kind, value


def _jobs(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= _MOST_JOBS):
        raise ArgumentTypeError(f"must be a number from 1 to {_MOST_JOBS}")
    return int(text)
