"""The commands that are themselves hooks."""

from __future__ import annotations

import os
import sys
from argparse import SUPPRESS, Namespace
from typing import NoReturn

from hookport.cli.arguments import POLICY_HELP, Command, Commands
from hookport.cli.targets import one_target
from hookport.codecs.payload import decode_object
from hookport.errors import HookportError
from hookport.runtime import record as recorder
from hookport.runtime.command_hook import run_file
from hookport.runtime.dispatching import dispatcher
from hookport.runtime.streams import read_stdin
from hookport.session.project import start_folder
from hookport.session.storage import recordings_folder
from hookport.tools.dispatch import policy_to_dispatch


def declare(commands: Commands) -> None:
    """Add this module's commands, with their arguments."""
    does = "Answer one event as a command hook."
    command = commands.add("run", run, does, "guard.py < payload.json")
    command.add("policy", POLICY_HELP, metavar="POLICY")
    command.host()
    _add_entry_flags(command)
    meaning = "what a policy that does not load means: block (the default) or continue"
    command.add("--on-failure", meaning, metavar="MODE")
    # `install` records these two in an entry, and nobody types them.
    command.add("--lane", SUPPRESS)
    command.add("--installed", SUPPRESS)

    does = "Run a target, or else the configured hooks, on the payload on stdin."
    example = "--command ./guard.sh --format classic < payload.json"
    command = commands.add("dispatch", dispatch, does, example)
    command.targets()
    _add_entry_flags(command)
    command.add("--format", "the answer's (default: command)", choices=("command", "classic"))
    command.add("--base", "fields that the payload lacks, such as session_id", metavar="JSON")

    does = "As a hook, save each payload as a fixture."
    command = commands.add("record", record, does, "< payload.json")
    command.host()
    command.add("--dir", "save here, to keep fixtures in a repository (default: your state folder)")
    command.switch("--dry-run", "save nothing")
    command.switch("--installed", SUPPRESS)


def _add_entry_flags(command: Command) -> None:
    command.add("--event", "the event to assume if stdin is unreadable", default="")
    command.add("--seconds", "refuse when this time is up, for a host that would go on", default="")
    command.add("--scope", SUPPRESS)  # `install` records it in an entry.


def run(arguments: Namespace) -> NoReturn:
    """`hookport run`, for the spellings that `__main__` leaves to this parser."""
    names = ("host", "event", "on_failure", "seconds", "lane", "installed", "scope")
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    run_file(arguments.policy, **given)


def dispatch(arguments: Namespace) -> NoReturn:
    """`hookport dispatch`."""
    target = one_target(arguments)

    try:
        base = decode_object(arguments.base) if arguments.base else {}
    except HookportError as error:
        raise HookportError(f"--base: {error}") from None
    classic = arguments.format == "classic"
    options = {name: getattr(arguments, name) for name in ("event", "seconds", "scope")}
    hook = dispatcher(arguments.host, classic, base, **options)
    hook.serve(lambda event: [policy_to_dispatch(target, arguments.host, arguments.scope, event)])


def record(arguments: Namespace) -> int:
    """Always exit 0 with nothing on stdout, since anything else would act on the host."""
    # A hook's own folder follows the model's `cd`, which would scatter the files.
    folder = os.path.join(start_folder(), arguments.dir) if arguments.dir else None
    try:
        stdin = read_stdin()
        if arguments.dry_run:
            place = folder or recordings_folder(start_folder())
            print(f"would save the payload in {place}", file=sys.stderr)
        else:
            recorder.record(stdin, folder, arguments.host)
    except (HookportError, OSError) as error:
        print(f"hookport: nothing was recorded: {error}", file=sys.stderr)
    return 0
