"""A policy as hook callbacks for the Python Agent SDK."""

from __future__ import annotations

import os
import warnings
from collections.abc import Awaitable, Callable
from typing import Any

from hookport.codecs.command_writer import json_answer
from hookport.policy.loading import LoadError, load_policy, refusing
from hookport.policy.policy import Policy
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.fit import fit_to_event, refuses_call
from hookport.protocol.losses import with_losses
from hookport.protocol.table import TABLE, EventSpec
from hookport.runtime.mailbox import Mailbox
from hookport.runtime.wiring import fails_closed, host_matcher, time_allowed

try:
    from claude_agent_sdk import HookMatcher
except ImportError as error:
    raise ImportError("sdk_hooks needs the Agent SDK: install hookport's `sdk` extra") from error

_CARRY_LATE_ANSWERS = ("UserPromptSubmit", "PostToolBatch", "Stop")


def sdk_hooks(policy: Policy | str | os.PathLike[str]) -> dict[Any, list[HookMatcher]]:
    """The value for `ClaudeAgentOptions(hooks=...)`, from a policy or a policy file.

    It covers the events that the policy has rules for now. A file that does not load denies the
    events that gate an action.
    """
    if not isinstance(policy, Policy):
        try:
            policy = load_policy(os.fspath(policy))
        except LoadError as error:
            warnings.warn(str(error), stacklevel=2)
            policy = refusing(error, [name for name, spec in TABLE.items() if spec.gates])
    rules = policy.rules()
    names = dict.fromkeys(rule.spec.name for rule in rules)
    if undelivered := [name for name in names if not TABLE[name].in_sdk]:
        problem = (
            f"the Agent SDK never delivers {', '.join(undelivered)}, so those rules do not run"
        )
        warnings.warn(f"hookport: {problem}; install them as a command hook", stacklevel=2)
    if watched := [name for name in names if TABLE[name].watched]:
        problem = f"the Agent SDK delivers {', '.join(watched)} only if a settings hook asks too"
        warnings.warn(f"hookport: {problem}; install those rules as a command hook", stacklevel=2)
    if any(rule.background for rule in rules):
        names |= dict.fromkeys(_CARRY_LATE_ANSWERS)
    mailbox = Mailbox("claude", "sdk")
    return {name: [_matcher(policy, TABLE[name], mailbox)] for name in names if TABLE[name].in_sdk}


def _matcher(policy: Policy, spec: EventSpec, mailbox: Mailbox) -> HookMatcher:
    async def callback(payload: dict[str, Any], _tool_use_id: object, _context: object) -> Any:
        event = spec.event({"hook_event_name": spec.name, **payload})
        decision = await policy.decide_async(event, on_late=mailbox.put)
        return _answer(spec, event, mailbox.deliver(event, decision))

    hook: Callable[..., Awaitable[Any]] = callback
    return HookMatcher(
        matcher=host_matcher(policy, spec),
        hooks=[hook],
        timeout=time_allowed(policy.rules(spec.name), spec),
        on_failure="block" if fails_closed(policy, spec) else None,
    )


def _answer(spec: EventSpec, event: Event, decision: Decision) -> dict[str, Any]:
    decision = with_losses(event, decision, "claude", "sdk")
    said = fit_to_event(spec, event, decision)
    answer = json_answer(spec, spec.name, said, refuses_call(spec, decision))
    if "continue" in answer:
        answer["continue_"] = answer.pop("continue")
    return answer
