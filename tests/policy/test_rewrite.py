"""`rewrite`, and the calls that a rule is shown under another name."""

import json

import pytest
from support import event

from hookport import (
    Decision,
    Policy,
    PreToolUse,
    deny,
    fold,
    losses,
    matches,
    rewrite,
    to_classic,
)
from hookport.hosts import codex

CALL = event("PreToolUse", tool_input={"command": "npm test", "timeout": 5})
WATCH = {"command": "git push -f", "description": "watch", "persistent": True}


def monitor(name="PreToolUse", arguments=WATCH):
    return event(name, tool_name="Monitor", tool_input=arguments)


def test_a_rewrite_keeps_the_other_arguments_and_approves_nothing():
    answer = to_classic(CALL, rewrite(command="pnpm test"))
    assert answer == {"updatedInput": {"command": "pnpm test", "timeout": 5}}


@pytest.mark.parametrize("host", ["claude", "omp"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "other", [rewrite(timeout=9), Decision(updated_input={"command": "npm test", "timeout": 9})]
)
def test_rewrites_of_different_arguments_both_apply(host, order, other):
    folded = fold(CALL, [rewrite(command="pnpm test"), other][::order], host)
    assert folded == Decision(updated_input={"command": "pnpm test", "timeout": 9})


@pytest.mark.parametrize("later", [rewrite(command="b"), Decision(updated_input={"command": "b"})])
def test_an_overridden_rewrite_is_reported(later):
    folded = fold(CALL, [rewrite(command="a"), later])
    assert folded.updated_input["command"] == "b"
    assert "rewrite of command was overridden" in folded.user_message


def test_a_rewrite_that_cannot_be_made_refuses_or_is_named():
    assert "deny" in to_classic("PreToolUse", rewrite(command="x"))
    assert "block" in to_classic(event("PreSkillShellCommand"), rewrite(command="x"))
    assert losses(event("Stop"), rewrite(command="x")) == ["changed_arguments"]


def seen_by(matcher, shown, **options):
    policy = Policy()
    policy.on(shown.hook_event_name, matcher, **options)(lambda e: deny(e.tool_name))
    return policy.decide(shown).reason


@pytest.mark.parametrize("name", ["PreToolUse", "PermissionRequest"])
@pytest.mark.parametrize(
    ("matcher", "tool"),
    [("Bash", "Bash"), ("^Bash$", "Bash"), ("Bash|Monitor", "Monitor"), (None, "Monitor")],
)
def test_a_monitor_call_is_shown_as_the_host_shows_it(name, matcher, tool):
    assert seen_by(matcher, monitor(name)) == tool
    assert seen_by(matcher, monitor(name), when="Bash(git push *)") == tool
    assert matches(monitor(name), matcher)


def test_only_a_monitor_that_is_about_to_run_a_command_passes_for_bash():
    assert seen_by("Bash", monitor("PostToolUse")) is None
    assert seen_by("Bash", monitor(arguments={"ws": {"url": "wss://example.com"}})) is None
    assert seen_by("Edit", monitor()) is None
    assert monitor().shell_commands() == [["git", "push", "-f"]]


def test_a_wrapped_script_is_given_the_bash_form():
    policy = Policy()
    policy.wrap(PreToolUse, "cat >&2; exit 2", matcher="Bash")
    shown = '"tool_name":"Bash","tool_input":{"command":"git push -f","description":"watch"}'
    assert shown in policy.decide(monitor()).reason


@pytest.mark.parametrize(
    "answer", [rewrite(command="git push"), Decision(updated_input={"command": "git push"})]
)
def test_a_rewrite_of_the_bash_form_keeps_monitors_own_arguments(answer):
    policy = Policy()
    policy.on(PreToolUse, matcher="Bash")(lambda e: answer)
    assert policy.decide(monitor()) == Decision(updated_input=WATCH | {"command": "git push"})


@pytest.mark.parametrize(
    ("matcher", "when", "seen"),
    [
        ("mcp__my-notes__look-up", None, "mcp__my-notes__look-up"),
        ("mcp__my-notes__[a-z]+.*", None, "mcp__my_notes__look_up"),
        (None, "mcp__my-notes__look-up", "mcp__my_notes__look_up"),
        ("mcp__my-mail__.*", None, None),
    ],
)
def test_a_name_with_dashes_fires_in_a_host_that_drops_them(matcher, when, seen):
    payload = event("PreToolUse", tool_name="mcp__my_notes__look_up")
    assert seen_by(matcher, codex.from_command_input(json.dumps(payload.raw))[0], when=when) == seen
    assert seen_by(matcher, payload, when=when) is None
