"""Check that a policy acts the same as a command hook and in-process."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterable

from hookport.codecs.command_reader import read_command_output
from hookport.codecs.command_writer import to_command_output
from hookport.codecs.effects import effect_of
from hookport.codecs.payload import to_command_input
from hookport.policy.answers import losses
from hookport.policy.loading import load_policy
from hookport.policy.policy import Policy
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.table import name_of, spec_of
from hookport.runtime.wiring import time_allowed


def assert_same_both_ways(
    policy: Policy | str | os.PathLike[str], events: Event | Iterable[Event]
) -> list[Decision]:
    """Returns the decisions. Also fails if a rule breaks, or says what a mod cannot carry.

    A policy file is run in a new process for each event, which shows a rule that depends on
    globals. For a `Policy` object, its decision goes through the command hook's codecs.
    """
    __tracebackhide__ = True
    loaded = policy if isinstance(policy, Policy) else load_policy(os.fspath(policy))
    argv = [sys.executable, "-P", "-m", "hookport", "run"]
    argv += [] if isinstance(policy, Policy) else [os.path.abspath(policy)]
    decisions = []
    for event in [events] if isinstance(events, Event) else events:
        folder = cwd if os.path.isdir(cwd := str(event.raw.get("cwd"))) else os.getcwd()
        with contextlib.chdir(folder):  # where the host starts a hook
            decision = loaded.decide(event)
        if decision.problems:
            raise AssertionError(f"a rule failed on {event}: {'; '.join(decision.problems)}")
        if lost := losses(event, decision, via="mod"):
            raise AssertionError(f"in a mod, {', '.join(lost)} would have no effect on {event}")
        if isinstance(policy, Policy):
            as_command = read_command_output(event, to_command_output(event, decision))
        else:
            stdin = to_command_input(event, event).encode()
            seconds = time_allowed(loaded.rules(name_of(event)), spec_of(event))
            run = subprocess.run(
                argv, input=stdin, capture_output=True, cwd=folder, timeout=seconds, check=False
            )
            as_command = read_command_output(event, run)
        one, other = effect_of(event, as_command), effect_of(event, decision)
        if one != other:
            raise AssertionError(f"on {event}\nas a command hook: {one}\nin-process: {other}")
        decisions.append(decision)
    if not decisions:
        raise AssertionError("there were no events to compare on")
    return decisions
