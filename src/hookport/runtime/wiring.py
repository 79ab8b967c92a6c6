"""What a host must be told in advance about a policy."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from hookport.policy.failure import failure_blocks
from hookport.policy.loading import LoadError, load_policy
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.protocol.decision import Decision
from hookport.protocol.table import TABLE, EventSpec

_MARGIN_SECONDS = 5  # A rule's own timeout has the better message, so it must come first.


def fails_closed(policy: Policy, spec: EventSpec) -> bool:
    """Whether the event is denied when the policy cannot be asked at all."""
    acting = [rule for rule in policy.rules(spec.name) if not (rule.background or rule.observe)]
    return any(failure_blocks(spec, rule.on_failure or policy.on_failure) for rule in acting)


def fail_closed_events(policy: Policy, may_grow: bool = True) -> list[str]:
    """The events that are denied when the policy cannot be asked at all.

    A bridge also serves rules that are written after it is installed, so if the policy `may_grow`,
    tool calls count as guarded already.
    """
    events = [name for name, spec in TABLE.items() if fails_closed(policy, spec)]
    if may_grow and policy.on_failure == "block" and not policy.rules("PreToolUse"):
        events.insert(0, "PreToolUse")
    return events


def time_allowed(rules: Iterable[Rule], spec: EventSpec) -> float:
    """How many seconds the host must wait for these rules, which run side by side."""
    timeouts = (rule.timeout or spec.timeout for rule in rules)
    return max(timeouts, default=spec.timeout) + _MARGIN_SECONDS


def host_matcher(policy: Policy, spec: EventSpec) -> str | None:
    """The matcher for the policy's entry.

    There is none, so that a rule added later is reached. Only FileChanged has one, which tells the
    host what files to watch.
    """
    if spec.on != "file_path":
        return None
    matchers = (rule.matcher if rule.compiled_matcher else ".*" for rule in policy.rules(spec.name))
    return "|".join(dict.fromkeys(filter(None, matchers)))


def listed_policies(file: str, to_project: str, listed: dict[str, list[str]]) -> Policy:
    """The policies that `install` has listed in `file`, as one.

    Relative names start from `to_project`, which is itself relative to the file's folder. Each
    policy comes with the events to refuse if it does not load.
    """
    combined = Policy()
    for name, refused in listed.items():
        try:
            combined.include(load_policy(os.path.join(os.path.dirname(file), to_project, name)))
        except LoadError as error:
            for event in TABLE:
                combined.on(event)(_always(error.decision(event in refused)))
    return combined


def _always(answer: Decision) -> Callable[[object], Decision]:
    return lambda _: answer
