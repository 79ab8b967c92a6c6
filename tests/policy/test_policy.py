import asyncio
import sys
import threading
from pathlib import Path

import pytest
from support import bash, event

from hookport import (
    Decision,
    HookportError,
    Policy,
    PreToolUse,
    Stop,
    allow,
    context,
    deny,
)
from hookport.policy.condition import Condition


def policy_of(*functions, event=PreToolUse, **options):
    policy = Policy()
    for function in functions:
        assert policy.on(event, **options)(function) is function
    return policy


def test_answers_fold_in_order_and_every_reason_is_kept():
    policy = policy_of(
        lambda e: context("one"),
        lambda e: {"deny": "first"},
        lambda e: allow(context="two"),
        lambda e: deny("second"),
        lambda e: None,
    )
    assert policy.decide(bash("ls")) == deny("first\nsecond", context=("one", "two"))
    assert policy.decide(event("Stop")) == Decision()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("PreToolUs", {}, "did you mean PreToolUse"),
        ("Stop", {"matcher": "Bash"}, "ignores matchers"),
        ("Stop", {"when": "Bash"}, "no tool"),
        ("PreToolUse", {"matcher": "*.py("}, "regular expression"),
        ("PreToolUse", {"when": "Bash(git"}, "Tool\\(pattern\\)"),
        ("PreToolUse", {"when": "Bash(rm *)|Bash(git push*)"}, "a rule for each"),
        ("PreToolUse", {"matcher": "Bash(rm *)"}, "only the tool's name"),
        ("PreToolUse", {"matcher": "Write", "when": "Bash(rm *)"}, "together"),
        ("PreToolUse", {"matcher": "|"}, "names nothing"),
        ("PreToolUse", {"timeout": 0}, "timeout"),
        ("PreToolUse", {"on_failure": "ignore"}, "on_failure"),
    ],
)
def test_a_rule_that_can_never_work_is_refused(name, options, message):
    with pytest.raises(HookportError, match=message):
        Policy().on(name, **options)
    with pytest.raises(HookportError, match=message):
        Policy().wrap(name, "true", **options)


async def exits_later(event):
    sys.exit(0)


BROKEN = {
    "ZeroDivisionError": lambda e: 1 / 0,
    "SystemExit": lambda e: sys.exit(0),
    "SystemExit at": exits_later,
    "bool": lambda e: True,
    "dney": lambda e: {"dney": "x"},
    "not JSON": lambda e: Decision(updated_input={"x": {1}}),
}


@pytest.mark.parametrize("cause", BROKEN)
@pytest.mark.parametrize("name", ["PreToolUse", "UserPromptSubmit", "PostToolUse", "Stop"])
def test_a_broken_rule_blocks_what_gates_an_action(name, cause):
    decision = policy_of(BROKEN[cause], event=name).decide(event(name))
    assert decision.verdict == ("deny" if name in ("PreToolUse", "UserPromptSubmit") else None)
    assert cause in decision.user_message
    assert "test_policy.py:" in decision.problems[0]
    relaxed = policy_of(BROKEN[cause], event=name, on_failure="continue").decide(event(name))
    assert relaxed.may_proceed
    assert relaxed.problems


def test_an_exceptions_text_is_for_the_user_alone():
    decision = policy_of(lambda e: {}["hunter2"]).decide(bash("ls"))
    assert "hunter2" not in decision.reason
    assert "hunter2" in decision.user_message


def test_a_rule_past_its_timeout_blocks():
    release = threading.Event()
    decision = policy_of(lambda e: release.wait(), timeout=0.05).decide(bash("ls"))
    release.set()
    assert "TimeoutError" in decision.reason


def test_an_allow_counts_only_if_every_command_matches():
    policy = policy_of(lambda e: allow(), when="Bash(git status*)")
    lines = ["git status", "git status && rm x", "git status > x", "git status $(id)", "$X"]
    assert [policy.decide(bash(line)).verdict for line in lines] == ["allow"] + [None] * 4


@pytest.mark.parametrize("line", ["echo " + "x" * 200_000, "echo 'unclosed"], ids=["long", "bad"])
def test_a_line_that_cannot_be_read_blocks(line):
    policy = policy_of(lambda e: deny("no") if ["rm"] in e.shell_commands() else None)
    assert "shell line" in policy.decide(bash(line)).reason


def test_include_follows_the_other_policy():
    outer, inner = Policy(), Policy()
    outer.include(inner)
    inner.on(Stop)(lambda e: deny("later"))
    assert outer.decide(event("Stop")).reason == "later"
    with pytest.raises(HookportError, match="itself"):
        inner.include(outer)


def test_async_rules_and_running_loops():
    async def rule(event):
        await asyncio.sleep(0)
        return deny("async no")

    async def main():
        policy = policy_of(rule)
        return policy.decide(bash("ls")), await policy.decide_async(bash("ls"))

    assert asyncio.run(main()) == (deny("async no"), deny("async no"))


def test_decide_async_leaves_the_loop_free():
    loop_ran = threading.Event()
    policy = policy_of(lambda e: None if loop_ran.wait(10) else deny("the loop was blocked"))

    async def main():
        asyncio.get_running_loop().call_later(0.01, loop_ran.set)
        return await policy.decide_async(bash("ls"))

    assert asyncio.run(main()) == Decision()


def test_an_unreadable_payload_is_a_refusal():
    assert "not JSON" in Policy().decide(b"nope").reason


def test_a_condition_that_cannot_be_tested_fires(monkeypatch):
    policy = policy_of(lambda e: deny("no"), when="Bash(rm *)")
    assert policy.decide(bash("ls")) == Decision()
    monkeypatch.setattr(Condition, "fires", lambda *_: 1 / 0)
    assert policy.decide(bash("ls")) == deny("no")


@pytest.mark.parametrize(("name", "verdict"), [("PreToolUse", "deny"), ("Stop", None)])
def test_rules_that_could_not_be_run_block_whatever_they_chose(monkeypatch, name, verdict):
    def no_more_threads(_):
        raise RuntimeError("can't start new thread")

    policy = policy_of(print, print, event=name, timeout=5, on_failure="continue")
    monkeypatch.setattr(threading.Thread, "start", no_more_threads)
    decision = policy.decide(event(name))
    assert decision.verdict == verdict
    assert "running the rules raised RuntimeError" in decision.user_message


def test_an_async_rule_needs_no_session():
    async def rule(event):
        return deny("no")

    payload = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {}}
    assert policy_of(rule).decide(payload) == deny("no")


@pytest.mark.parametrize("name", ["PreToolUse", "PostToolUse"])
def test_a_refusal_stands_beside_a_field_that_is_not_json(name):
    policy = policy_of(lambda e: deny("no", updated_output=b""), event=name, on_failure="continue")
    decision = policy.decide(event(name))
    assert decision.reason == "no"
    assert "not JSON" in decision.user_message


@pytest.mark.parametrize("command", [Path("check.sh"), None, ["check", 3]], ids=repr)
def test_a_command_of_the_wrong_type_is_named(command):
    with pytest.raises(HookportError, match="command must be a shell line or a list"):
        Policy().wrap(Stop, command)
