"""A policy as hook callbacks for the Python Agent SDK."""

from __future__ import annotations

import os

from hookport import hosts
from hookport.codecs import Message
from hookport.policy.loading import LoadError, load_policy, refusing
from hookport.policy.policy import Policy
from hookport.protocol.table import TABLE, EventSpec
from hookport.runtime.pipeline import Pipeline

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from claude_agent_sdk import HookMatcher

    from hookport.runtime.mailbox import Mailbox

_CARRY_LATE_ANSWERS = ("UserPromptSubmit", "PostToolBatch", "Stop")


def sdk_hooks(policy: Policy | str | os.PathLike[str]) -> dict[Any, list[HookMatcher]]:
    """The value for `ClaudeAgentOptions(hooks=...)`. It needs hookport's `sdk` extra.

    It covers the events that the policy has rules for now.

    Args:
        policy: A policy, or its file. A file that does not load denies the events that gate an
            action.
    """
    # These are imported here so that `from hookport import *` neither needs nor pays for them.
    from hookport.runtime.mailbox import Mailbox
    from hookport.runtime.wiring import fails_closed, host_matcher, time_allowed

    try:
        from claude_agent_sdk import HookMatcher
    except ImportError as error:
        raise ImportError("sdk_hooks needs the package claude-agent-sdk") from error

    if not isinstance(policy, Policy):
        try:
            policy = load_policy(os.fspath(policy))
        except LoadError as error:
            _warn(str(error))
            policy = refusing(error, [name for name, spec in TABLE.items() if spec.gates])
    rules = policy.rules()
    names = dict.fromkeys(rule.spec.name for rule in rules)
    if undelivered := ", ".join(name for name in names if not TABLE[name].in_sdk):
        problem = f"the Agent SDK never delivers {undelivered}, so those rules do not run"
        _warn(f"hookport: {problem}; install them as a command hook")
    if watched := ", ".join(name for name in names if TABLE[name].watched):
        problem = f"the Agent SDK delivers {watched} only if a settings hook asks too"
        _warn(f"hookport: {problem}; install those rules as a command hook")
    if any(rule.background for rule in rules):
        names |= dict.fromkeys(_CARRY_LATE_ANSWERS)
    mailbox = Mailbox(hosts.get(hosts.DEFAULT), "sdk")
    callbacks = _Callbacks(policy, mailbox)
    hooks = {}
    for spec in (TABLE[name] for name in names if TABLE[name].in_sdk):
        matcher = HookMatcher(
            matcher=host_matcher(policy, spec),
            hooks=[callbacks.for_event(spec)],
            timeout=time_allowed(policy.rules(spec.name), spec),
            on_failure="block" if fails_closed(policy, spec) else None,
        )
        hooks[spec.name] = [matcher]
    return hooks


def _warn(message: str) -> None:
    import warnings

    warnings.warn(message, stacklevel=3)


class _Callbacks:
    """The callbacks of one policy, which share what is remembered between events."""

    def __init__(self, policy: Policy, mailbox: Mailbox) -> None:
        self._policy = policy
        self._mailbox = mailbox
        self._pipeline = Pipeline(mailbox=mailbox)

    def for_event(self, spec: EventSpec) -> Any:
        import asyncio

        from hookport.policy.awaiting import off_the_loop

        host = hosts.get(hosts.DEFAULT)
        codec, pipeline, policies = host.codec("sdk"), self._pipeline, [self._policy]

        async def callback(payload: dict[str, Any], _tool_use_id: object, _context: object) -> Any:
            request = codec.decode(Message(host, "sdk", spec.name, payload))
            loop = asyncio.get_running_loop()
            call = pipeline.call_for(request, policies, self._mailbox.put, loop=loop)
            decision = await off_the_loop(lambda: pipeline.answer(request, policies, call), call)
            return codec.encode(request, decision)

        return callback
