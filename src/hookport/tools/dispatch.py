"""Which hooks `hookport dispatch` runs.

Codex, Gemini and Copilot start it on every event, so this path imports as little as a command hook.
"""

from __future__ import annotations

import os
import sys

from hookport import config, hosts
from hookport.config.layout import whose_hooks
from hookport.errors import HookportError
from hookport.policy.loading import LoadError
from hookport.policy.policy import Policy
from hookport.runtime.dispatching import dispatcher
from hookport.session.project import start_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from hookport.protocol.events import Event
    from hookport.tools.targets import Target

_DISPATCHING = "HOOKPORT_DISPATCHING"


def dispatch_configured(
    host: str = hosts.DEFAULT, event: str = "", seconds: str = "", scope: str | None = None
) -> NoReturn:
    """Answer the event on stdin with the configured hooks. The arguments are those of the flags."""
    try:
        hook = dispatcher(host, False, {}, event=event, seconds=seconds, scope=scope)
    except HookportError as error:
        print(f"hookport: {error}", file=sys.stderr)
        sys.exit(2)  # A host would go ahead on any other code.
    hook.serve(lambda event: [policy_to_dispatch(None, host, scope, event)])


def policy_to_dispatch(target: Target | None, host: str, scope: str | None, event: Event) -> Policy:
    """The target's hooks, or else the configured ones. Raises `LoadError` if they are broken.

    `scope` is that of the installed entry which asks, if one does.
    """
    named = target if target and target.value else None
    # A configured hook may itself be this command, which would start itself without end.
    ids = (event.raw.get(name) for name in ("hook_event_name", "session_id", "tool_use_id"))
    mark = ascii((host, named, *ids))[:1000]
    under_way = os.environ.get(_DISPATCHING, "")
    if mark in under_way:
        return Policy()
    os.environ[_DISPATCHING] = under_way + mark
    try:
        return _named_hooks(named, host) if named else _configured_hooks(host, scope)
    except LoadError:
        raise
    except HookportError as error:
        raise LoadError(str(named or "the configured hooks"), f"cannot be used: {error}") from None


def _named_hooks(target: Target, host: str) -> Policy:
    from pathlib import Path

    policy = target.load(host, Path(start_folder()))
    if isinstance(policy, config.ConfiguredPolicy) and policy.unreadable:
        raise HookportError(str(policy.unreadable[0]))
    return policy


def _configured_hooks(host: str, scope: str | None) -> Policy:
    """A host that runs another's hooks may have its own entries for some, or distrust them."""
    configured = config.load(host, start_folder())
    # Looking at what is installed takes time, which every call of a tool would pay.
    may_hold_a_policy = any("hookport" in str(entry.raw) for entry in configured.entries())
    if whose_hooks(host) == host or not (may_hold_a_policy or scope == "user"):
        return configured
    from pathlib import Path

    installer = hosts.get(host).installer
    policy: Policy = installer.configured_to_run(configured, Path(start_folder()), scope)
    return policy
