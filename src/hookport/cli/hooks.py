"""The commands that are themselves hooks."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import NoReturn

from hookport.codecs.payload import decode_object
from hookport.errors import HookportError
from hookport.policy.loading import LoadError
from hookport.policy.policy import Policy
from hookport.protocol.events import Event
from hookport.runtime import record as recorder
from hookport.runtime.command_hook import run_file
from hookport.runtime.dispatching import Dispatcher
from hookport.runtime.streams import read_stdin
from hookport.tools.targets import one_target

_DISPATCHING = "HOOKPORT_DISPATCHING"


def _project() -> Path:
    return Path(os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd())


def run(arguments: Namespace) -> NoReturn:
    names = ("event", "on_failure", "lane", "installed", "scope")
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    run_file(arguments.policy, **given)


def dispatch(arguments: Namespace) -> NoReturn:
    target = one_target(arguments)

    def load(event: Event) -> Policy:
        # A configured hook may itself be this command, which would start itself without end.
        ids = (event.raw.get(name) for name in ("hook_event_name", "session_id", "tool_use_id"))
        mark = ascii((arguments.host, *target, *ids))[:1000]
        if mark in os.environ.get(_DISPATCHING, ""):
            return Policy()
        os.environ[_DISPATCHING] = os.environ.get(_DISPATCHING, "") + mark
        try:
            policy = target.load(arguments.host, _project())
            if target.value and (unreadable := getattr(policy, "unreadable", None)):
                raise HookportError(str(unreadable[0]))
            return policy
        except LoadError:
            raise
        except HookportError as error:
            raise LoadError(str(target), f"cannot be used: {error}") from None

    try:
        base = decode_object(arguments.base) if arguments.base else {}
    except HookportError as error:
        raise HookportError(f"--base: {error}") from None
    Dispatcher(arguments.format == "classic", base).serve(load)


def record(arguments: Namespace) -> int:
    """Always exit 0 with nothing on stdout, since anything else would act on the host."""
    folder = Path(arguments.dir or _project() / recorder.FOLDER)
    try:
        stdin = read_stdin()
        if arguments.dry_run:
            print(f"would save the payload in {folder}", file=sys.stderr)
        else:
            recorder.record(stdin, folder)
    except (HookportError, OSError) as error:
        print(f"hookport: nothing was recorded: {error}", file=sys.stderr)
    return 0
