"""Check that a policy acts the same as a command hook and in-process."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterable

from hookport.codecs.answers import losses, read_command_output, to_command_output
from hookport.codecs.payload import to_command_input
from hookport.policy.loading import load_policy
from hookport.policy.policy import Policy
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.table import name_of, spec_of
from hookport.runtime.wiring import time_allowed
from hookport.session.state import sandbox
from hookport.tools.effects import effect_of


def assert_same_both_ways(
    policy: Policy | str | os.PathLike[str], events: Event | Iterable[Event]
) -> list[Decision]:
    """Fail unless a policy has the same effect as a command hook and in-process.

    It also fails if a rule breaks, or says what a mod cannot carry. Each way has session state of
    its own, which starts empty.

    Args:
        policy: A policy file, which is run in a new process for each event and so shows a rule
            that depends on globals. A `Policy` only goes through the command hook's codecs.
        events: One event, or several in the order of a session.

    Returns:
        The decisions.
    """
    __tracebackhide__ = True
    file = None if isinstance(policy, Policy) else os.path.abspath(policy)
    loaded = policy if isinstance(policy, Policy) else load_policy(os.fspath(policy))
    decisions = []
    with sandbox() as own_folder:
        for event in [events] if isinstance(events, Event) else events:
            cwd = str(event.raw.get("cwd"))
            with contextlib.chdir(cwd if os.path.isdir(cwd) else "."):  # A hook starts there.
                decision = loaded.decide(event)
                if decision.problems:
                    raise AssertionError(
                        f"a rule failed on {event}: {'; '.join(decision.problems)}"
                    )
                if lost := ", ".join(losses(event, decision, via="mod")):
                    raise AssertionError(f"in a mod, {lost} would have no effect on {event}")
                with sandbox(os.path.join(own_folder, "command")):
                    run = _run(file, loaded, event) if file else to_command_output(event, decision)
            as_command = effect_of(event, read_command_output(event, run))
            in_process = effect_of(event, decision)
            if as_command != in_process:
                both = f"as a command hook: {as_command}\nin-process: {in_process}"
                raise AssertionError(f"on {event}\n{both}")
            decisions.append(decision)
    if not decisions:
        raise AssertionError("there were no events to compare on")
    return decisions


def _run(file: str, policy: Policy, event: Event) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        [sys.executable, "-P", "-m", "hookport", "run", file],
        input=to_command_input(event, event).encode(),
        capture_output=True,
        timeout=time_allowed(policy.rules(name_of(event)), spec_of(event)),
        check=False,
    )
