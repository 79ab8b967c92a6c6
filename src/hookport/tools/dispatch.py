"""Which hooks `hookport dispatch` runs."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from hookport import hosts
from hookport.errors import HookportError
from hookport.policy.loading import LoadError
from hookport.policy.policy import Policy
from hookport.protocol.events import Event
from hookport.session.project import project_of
from hookport.tools.targets import Target

_DISPATCHING = "HOOKPORT_DISPATCHING"


def policy_to_dispatch(target: Target, host: str, scope: str | None, event: Event) -> Policy:
    """The target's hooks, for an entry installed at `scope`. Raises `LoadError` if it is broken."""
    # A configured hook may itself be this command, which would start itself without end.
    ids = (event.raw.get(name) for name in ("hook_event_name", "session_id", "tool_use_id"))
    mark = ascii((host, *target, *ids))[:1000]
    under_way = os.environ.get(_DISPATCHING, "")
    if mark in under_way:
        return Policy()
    os.environ[_DISPATCHING] = under_way + mark
    try:
        policy = target.load(host, Path(project_of(None)))
        if not target.value:
            return _fit_to_run(policy, host, scope)
        if unreadable := getattr(policy, "unreadable", None):
            raise HookportError(str(unreadable[0]))
        return policy
    except LoadError:
        raise
    except HookportError as error:
        raise LoadError(str(target), f"cannot be used: {error}") from None


def _fit_to_run(configured: Any, name: str, scope: str | None) -> Policy:
    """A host that runs another's hooks may have its own entries for some, or distrust them."""
    host = hosts.get(name)
    policy: Policy = configured
    # Looking at what is installed takes time, which every call of a tool would pay.
    may_hold_a_policy = any("hookport" in str(entry.raw) for entry in configured.entries())
    if host.layout.runs_hooks_of and (may_hold_a_policy or scope == "user"):
        policy = host.installer.configured_to_run(configured, Path(project_of(None)), scope)
    return policy
