"""The command line: arguments, help, and errors without tracebacks."""

from __future__ import annotations

import os
import signal
import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from hookport import __version__
from hookport.errors import HookportError
from hookport.protocol.dialects import DIALECTS
from hookport.runtime.streams import exit_now
from hookport.tools.text import printable

_SCOPES = ("local", "project", "user")  # config.sources has them too, but would import pydantic
_TARGETS = {
    "policy": ("POLICY", "a Python file with a Policy named `policy`, or file.py:name"),
    "command": ("LINE", "a shell line, run on every event"),
    "settings": ("FILE", "a settings file"),
    "plugin": ("DIR", "a plugin's folder"),
}


class _Command:
    """Adds a subcommand, and the arguments that several share."""

    def __init__(self, commands: Any, name: str, home: str, does: str, example: str) -> None:
        self.parser: ArgumentParser = commands.add_parser(
            name,
            help=does,
            description=does,
            epilog=f"example:\n  hookport {name} {example}".rstrip(),
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self.parser.set_defaults(home=home, parser=self.parser)

    def add(self, name: str, help: str, **options: Any) -> None:
        self.parser.add_argument(name, help=help, **options)

    def switch(self, name: str, help: str) -> None:
        self.add(name, help, action="store_true")

    def host(self) -> None:
        self.add("--host", "the agent (default: claude)", choices=DIALECTS, default="claude")

    def targets(self) -> None:
        self.host()
        group = self.parser.add_argument_group("targets")
        self.parser.set_defaults(targets=[])
        for kind, (metavar, help) in _TARGETS.items():
            tagged = {"dest": "targets", "action": "append", "type": lambda v, k=kind: (k, v)}
            options: dict[str, Any] = {"metavar": metavar, "help": help, **tagged}
            group.add_argument(f"--{kind}", **options)

    def fixtures(self, count: str) -> None:
        self.add("fixtures", "payload files, or folders of them", nargs=count, metavar="FIXTURE")
        self.add("--jobs", "fixtures to run at once (default: 1)", type=_jobs, default=1)
        self.add("--cwd", "use this folder for the one they were recorded in", metavar="DIR")
        self.switch("--json", "print JSON")

    def writes(self) -> None:
        self.switch("--dry-run", "show what would change, and change nothing")
        self.switch("--json", "print JSON")


def _jobs(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 64):
        raise ArgumentTypeError("must be a number from 1 to 64")
    return int(text)


def _hook_commands(commands: Any) -> None:
    does = "Answer one event as a command hook."
    run = _Command(commands, "run", "hooks.run", does, "guard.py < payload.json")
    run.add("policy", _TARGETS["policy"][1], metavar="POLICY")
    run.add("--event", "the event to assume if stdin is unreadable")
    run.add("--on-failure", "what a policy that does not load means", choices=("block", "continue"))
    for recorded in ("--lane", "--installed", "--scope"):
        run.add(recorded, SUPPRESS)

    does = "Run a target, or else the configured hooks, on the payload on stdin."
    example = "--command ./guard.sh --format classic < payload.json"
    dispatch = _Command(commands, "dispatch", "hooks.dispatch", does, example)
    dispatch.targets()
    dispatch.add("--format", "the answer's (default: command)", choices=("command", "classic"))
    dispatch.add("--base", "fields that the payload lacks, such as session_id", metavar="JSON")

    does = "As a hook, save each payload as a fixture."
    record = _Command(commands, "record", "hooks.record", does, "< payload.json")
    record.add("--dir", "where to save (default: .claude/fixtures)")
    record.switch("--dry-run", "save nothing")
    record.switch("--installed", SUPPRESS)

    does = "Answer a bridge's events on stdio. Bridges start this themselves."
    worker = _Command(commands, "worker", "worker.serve", does, "--policy guard.py")
    worker.host()
    worker.add("--policy", _TARGETS["policy"][1])
    configured = "also run the hooks that are configured for this folder (default: the current one)"
    worker.add("--configured", configured, metavar="DIR", nargs="?", const=".")
    worker.add("--closed", "events to deny until the policy has loaded", metavar="EVENT,...")
    guard = "a configuration file that, if it is broken, denies those events too"
    worker.add("--guard", guard, metavar="FILE", action="append", default=[])
    worker.add("--scope", "for the advice to uninstall", choices=_SCOPES, default="local")
    worker.switch("--drain", "at the end of stdin, answer what is pending before exiting")


def _writing_commands(commands: Any) -> None:
    for name, does, via in (
        ("install", "Wire a policy into an agent.", "default: command"),
        ("uninstall", "Remove what install wrote; with no POLICY, all of it.", "default: both"),
    ):
        command = _Command(commands, name, f"install.{name}", does, "guard.py --via mod")
        command.add("policy", _TARGETS["policy"][1], nargs="?", metavar="POLICY")
        command.host()
        command.add("--via", f"the way into Claude Code ({via})", choices=("command", "mod"))
        command.add("--scope", "whose it is (default: local)", choices=_SCOPES, default="local")
        command.switch("--record", "the hook that saves payloads as fixtures")
        command.writes()

    does = "Copy Claude Code's hooks into another agent's configuration."
    copy = _Command(commands, "import", "importing.main", does, "--host opencode")
    copy.add("--host", "the agent", choices=("omp", "opencode"), required=True)
    copy.switch("--yes", "take every hook without asking")
    copy.add("--only", "take these, as numbered by --yes --dry-run", metavar="N,...")
    copy.writes()

    does = "Write a target's hooks, or else the project's, as a policy file."
    port = _Command(commands, "port", "port.main", does, "--scope project --out guard.py")
    port.targets()
    port.add("--scope", "whose hooks (default: project and local)", choices=_SCOPES)
    port.add("--out", "the file (default: hooks_policy.py)", metavar="FILE")
    port.add("--event", "the event that a --command is for")
    port.switch("--force", "overwrite the file")
    port.switch("--remove", "take the ported entries out of the settings, once it is installed")
    port.writes()


def _reporting_commands(commands: Any) -> None:
    does = "Show what a target decides on each fixture."
    replay = _Command(commands, "replay", "replay.main", does, "--policy guard.py .claude/fixtures")
    does = "Show where two targets, the old and then the new, decide differently."
    example = "--settings .claude/settings.json --policy guard.py .claude/fixtures"
    diff = _Command(commands, "diff", "diff.main", does, example)
    does = "Find hooks that cannot do what their author meant. Given fixtures, run them too."
    check = _Command(commands, "check", "check.main", does, ".claude/fixtures")
    for command, count in ((replay, "+"), (diff, "+"), (check, "*")):
        command.targets()
        command.fixtures(count)


def parser() -> ArgumentParser:
    top = ArgumentParser(prog="hookport", description="One hook policy, in any agent.")
    top.add_argument("--version", action="version", version=f"hookport {__version__}")
    commands = top.add_subparsers(metavar="COMMAND", required=True)
    _writing_commands(commands)
    _reporting_commands(commands)
    _hook_commands(commands)
    return top


def _interrupted(*_: object) -> NoReturn:
    exit_now(130)  # a KeyboardInterrupt inside a rule would only count as that rule's failure


def main(argv: Sequence[str]) -> int:
    arguments = parser().parse_args(argv)
    signal.signal(signal.SIGINT, _interrupted)
    module, _, function = arguments.home.rpartition(".")
    try:
        code: int = getattr(import_module(f"hookport.cli.{module}"), function)(arguments)
    except BrokenPipeError:
        os._exit(141)
    except (HookportError, OSError) as error:
        print(f"hookport: {printable(str(error))}", file=sys.stderr)
        return 2
    return code
