"""Which hooks `hookport dispatch` runs.

Codex, Gemini and Copilot start it on every event, so this path imports as little as a command hook.
"""

from __future__ import annotations

import os
import sys

from hookport import config, hosts
from hookport.config.layout import whose_hooks
from hookport.errors import HookportError
from hookport.policy.failure import failure
from hookport.policy.loading import LoadError
from hookport.policy.policy import Policy
from hookport.runtime.dispatching import dispatcher
from hookport.session.project import start_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn

    from hookport.config.configured import ConfiguredPolicy
    from hookport.policy.rule import Rule
    from hookport.protocol.decision import Decision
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
    this_call = ascii((host, named, *ids))[:1000]
    under_way = os.environ.get(_DISPATCHING, "")
    if this_call in under_way:
        return Policy()
    os.environ[_DISPATCHING] = under_way + this_call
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
    if whose_hooks(host) == host:
        return configured
    if scope == "user" and not _trusts(host, start_folder()):
        configured = _without_project(configured, host)
    # Looking at what is installed takes time, which every call of a tool would pay.
    if any("hookport" in str(entry.raw) for entry in configured.entries()):
        return _WithoutRules(configured, _installed_twice(configured, host))
    return configured


def _trusts(host: str, folder: str) -> bool:
    from pathlib import Path

    return bool(hosts.get(host).installer.setup.trusts(Path(folder).resolve()))


def _without_project(configured: ConfiguredPolicy, host: str) -> ConfiguredPolicy:
    """The user's own hooks, and a notice on each event for which the project has one.

    The host runs a user's entry in any folder. That must not start the code of a project which
    the user has not trusted.
    """
    own = config.load(host)
    places = {entry.place for entry in own.entries()}
    events = {entry.spec.name for entry in configured.entries() if entry.place not in places}
    why = f"the hooks of {start_folder()} do not run until you trust it in {hosts.get(host).title}"
    for event in events:
        own.on(event)(lambda _: failure(False, why))
    return own


def _installed_twice(configured: ConfiguredPolicy, host: str) -> list[Rule | None]:
    """The entries that start a policy which this host has its own entries for, or start none."""
    from pathlib import Path

    from hookport.install.entries import installed_by
    from hookport.install.line import RECORDER, RELAY
    from hookport.install.plan import installations
    from hookport.install.site import Site

    site = Site(host, "local", Path(start_folder()))
    own = {one.target for one in installations(host, site.project)}
    return [
        rule
        for entry, rule in configured.entries().items()
        if (runs := installed_by(entry.raw))
        if runs in (RECORDER, RELAY) or site.policy_at(runs) in own
    ]


class _WithoutRules(Policy):
    def __init__(self, whole: Policy, left_out: Sequence[Rule | None]) -> None:
        super().__init__()
        self._whole = whole
        self._left_out = left_out

    def rules(self, event_name: str | None = None) -> Sequence[Rule]:
        return [rule for rule in self._whole.rules(event_name) if rule not in self._left_out]

    def notices(self) -> list[Decision]:
        return self._whole.notices()
