"""The public codecs take what a library user has in hand, and name what they cannot take."""

import json
import subprocess

import pytest
from support import bash

from hookport import (
    CommandRun,
    Decision,
    HookportError,
    Policy,
    deny,
    fold,
    from_classic,
    from_command_input,
    from_command_output,
    from_tool_call,
    hosts,
    losses,
    to_classic,
    to_command_input,
    to_command_output,
    to_tool_call,
)
from hookport.codecs import Message

NESTED = {
    "hookEventName": "PreToolUse",
    "permissionDecision": "deny",
    "permissionDecisionReason": "no",
}
REFUSALS = [
    deny("no"),
    {"deny": "no"},
    {"block": "no"},
    {"decision": "block", "reason": "no"},
    {"hookSpecificOutput": NESTED},
    CommandRun(2, "", "no\n"),
    CommandRun(0, json.dumps({"hookSpecificOutput": NESTED})),
]


def returning(answer):
    policy = Policy()
    policy.on("PreToolUse")(lambda event: answer)
    return policy.decide(bash("ls"))


@pytest.mark.parametrize("answer", REFUSALS, ids=repr)
def test_a_rule_and_the_codecs_take_the_same_forms(answer):
    assert returning(answer) == fold("PreToolUse", [None, answer]) == deny("no")
    assert to_classic("PreToolUse", answer) == {"deny": "no"}
    printed = to_command_output("PreToolUse", answer).stdout
    assert json.loads(printed) == {"hookSpecificOutput": NESTED}
    assert losses("PreToolUse", answer) == []


@pytest.mark.parametrize("answer", [None, {}, {"continue": True}, CommandRun()], ids=repr)
def test_no_opinion(answer):
    assert returning(answer) == Decision()
    assert to_classic("Stop", answer) is None
    assert to_command_output("Stop", answer) == CommandRun()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"decision": "deny"}, "decision"),
        ({"hookSpecificOutput": {"permissionDecision": "deny"}}, "hookEventName"),
        ({"systemMessage": "hello", "deny": "no"}, "'deny' has no effect"),
        ({"reason": object()}, "not JSON"),
        (CommandRun(0, '{"decision": "deny"}'), "decision"),
    ],
)
def test_what_the_host_would_pass_over_is_a_broken_rule(answer, cause):
    decision = returning(answer)
    assert decision.verdict == "deny"
    assert cause in decision.reason


@pytest.mark.parametrize(
    "run",
    [
        {"exitCode": 2, "stdout": "", "stderr": "no"},
        {"exitCode": 2, "stderr": "no", "signal": None},
        subprocess.CompletedProcess([], 2, None, b"no"),
    ],
)
def test_a_run_in_any_form(run):
    assert from_command_output("Stop", run) == {"block": "no"}


@pytest.mark.parametrize(
    ("function", "arguments", "named"),
    [
        (to_classic, ("Stop", "no"), "decision must be"),
        (to_classic, ("Stop", {"blokc": "no"}), "blokc"),
        (to_classic, (None, None), "event"),
        (to_classic, ("PreToolUse", CommandRun(0, '{"decision": "deny"}')), "would not accept"),
        (to_command_output, ("Stop", False), "decision must be"),
        (from_command_output, ("Stop", None), "run must be"),
        (from_command_output, ("Stop", {"exit_code": 2}), "exitCode"),
        (from_command_output, ("Stop", {"exitCode": "2"}), "exit code"),
        (from_command_output, ("Stop", {"exitCode": 0, "stdout": {}}), "stdout"),
        (from_command_input, ({"hook_event_name": "Stop"},), "stdin must be"),
        (to_command_input, ("Stop", "{}"), "e must be"),
        (to_command_input, ("Stop", {}, "x"), "base must be"),
        (to_command_input, ("Stop", {"x": {1}}), "not JSON"),
        (from_classic, ("Stop", "no"), "answer must be"),
        (from_tool_call, (None,), "call must be"),
        (to_tool_call, ({},), "event must be"),
        (fold, ("Stop", deny("no")), "decisions must be"),
    ],
)
def test_a_wrong_argument_is_named(function, arguments, named):
    with pytest.raises(HookportError, match=named):
        function(*arguments)


def test_base_gives_any_event_of_a_mod_what_it_lacks():
    host = hosts.get("claude")
    message = Message(host, "mod", "Stop", {"cwd": "/own"}, {"session_id": "s", "cwd": "/base"})
    (event,) = host.codec("mod").decode(message).events
    assert (event.session_id, event.cwd) == ("s", "/own")


def test_a_failed_run_still_warns_the_user():
    printed = to_command_output("PreToolUse", CommandRun(1, "", "oops")).stdout
    assert json.loads(printed) == {"systemMessage": "exit code 1: oops"}
