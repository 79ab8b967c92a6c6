"""`sdk_hooks`."""

import asyncio

import pytest
from support import payload

from hookport import Policy, deny, halt, sdk_hooks

pytestmark = pytest.mark.slow  # Importing the SDK takes seconds.


def answer(hooks, name):
    return asyncio.run(hooks[name][0].hooks[0](payload(name), None, None))


def test_callbacks_speak_the_sdks_keys_and_fail_closed():
    policy = Policy()
    policy.on("PreToolUse")(lambda e: halt("enough"))
    policy.on("Stop")(lambda e: deny("go on"))
    hooks = sdk_hooks(policy)
    assert {name: found[0].on_failure for name, found in hooks.items()} == {
        "PreToolUse": "block",
        "Stop": None,
    }
    assert answer(hooks, "Stop") == {"decision": "block", "reason": "go on"}
    halted = answer(hooks, "PreToolUse")
    assert halted["continue_"] is False
    assert halted["hookSpecificOutput"]["permissionDecision"] == "deny"


@pytest.mark.parametrize("name", ["SessionStart", "SessionEnd", "CwdChanged"])
def test_rules_for_events_that_do_not_come_draw_a_warning(name):
    policy = Policy()
    policy.on(name)(lambda e: None)
    with pytest.warns(UserWarning, match=name):
        sdk_hooks(policy)
