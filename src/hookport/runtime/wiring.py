"""What a host must be told in advance about a policy."""

from __future__ import annotations

from collections.abc import Iterable

from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.protocol.table import TABLE, EventSpec

_MARGIN_SECONDS = 5  # so that a rule's own timeout, with its better message, comes first


def fails_closed(policy: Policy, spec: EventSpec) -> bool:
    """Whether the event is denied when the policy cannot be asked at all."""
    return spec.gates and any(
        not rule.background and (rule.on_failure or policy.on_failure) == "block"
        for rule in policy.rules(spec.name)
    )


def fail_closed_events(policy: Policy, may_grow: bool = True) -> list[str]:
    """The same for a bridge, which also serves rules that are written after it is installed."""
    closed = [name for name, spec in TABLE.items() if fails_closed(policy, spec)]
    if may_grow and policy.on_failure == "block" and not policy.rules("PreToolUse"):
        closed.insert(0, "PreToolUse")
    return closed


def time_allowed(rules: Iterable[Rule], spec: EventSpec) -> float:
    timeouts = (rule.timeout or spec.timeout for rule in rules)
    return max(timeouts, default=spec.timeout) + _MARGIN_SECONDS


def host_matcher(policy: Policy, spec: EventSpec) -> str | None:
    """None, so that a rule added later is reached; but FileChanged's names the files to watch."""
    if spec.on != "file_path":
        return None
    matchers = (rule.matcher if rule.compiled_matcher else ".*" for rule in policy.rules(spec.name))
    return "|".join(dict.fromkeys(filter(None, matchers)))
