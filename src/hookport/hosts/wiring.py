"""What a host must be told in advance about a policy."""

from __future__ import annotations

from collections.abc import Iterable

from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.protocol.table import TABLE, Row

_MARGIN_SECONDS = 5  # so that a rule's own timeout, with its better message, comes first


def fails_closed(policy: Policy, row: Row) -> bool:
    """Whether the event is denied when the policy cannot be asked at all."""
    return row.gates and any(
        not rule.background and (rule.on_failure or policy.on_failure) == "block"
        for rule in policy.rules(row.name)
    )


def closed_events(policy: Policy, may_grow: bool = True) -> list[str]:
    """The same for a bridge, which also serves rules that are written after it is installed."""
    closed = [name for name, row in TABLE.items() if fails_closed(policy, row)]
    if may_grow and policy.on_failure == "block" and not policy.rules("PreToolUse"):
        closed.insert(0, "PreToolUse")
    return closed


def time_allowed(rules: Iterable[Rule], row: Row) -> float:
    timeouts = (rule.timeout or row.timeout for rule in rules)
    return max(timeouts, default=row.timeout) + _MARGIN_SECONDS


def host_matcher(policy: Policy, row: Row) -> str | None:
    """None, so that a rule added later is reached; but FileChanged's names the files to watch."""
    if row.on != "file_path":
        return None
    matchers = (rule.matcher if rule.compiled_matcher else ".*" for rule in policy.rules(row.name))
    return "|".join(dict.fromkeys(filter(None, matchers)))
