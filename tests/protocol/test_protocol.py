"""Decisions, events and losses."""

import pytest
from support import bash

from hookport import Decision, allow, ask, context, deny, halt, losses


def test_a_decision_is_frozen_and_has_no_truth_value():
    with pytest.raises(AttributeError):
        deny("no").verdict = "allow"
    with pytest.raises(TypeError):
        bool(allow())
    with pytest.raises(TypeError, match="dney"):
        Decision(dney="x")
    answers = [allow(), context("x"), deny("x"), ask("x"), halt("x"), Decision(verdict="defer")]
    assert [answer for answer in answers if answer.may_proceed] == [allow(), context("x")]


def test_an_event_is_read_only_and_fails_only_when_read():
    typed = bash("ls", cwd=7)
    assert (typed.args.command, typed.args.timeout) == ("ls", None)
    with pytest.raises(TypeError):
        typed.tool_input["command"] = "rm"
    with pytest.raises(AttributeError, match="file_path"):
        _ = typed.args.file_path


@pytest.mark.parametrize(
    ("name", "decision", "where", "lost"),
    [
        ("PreToolUse", ask("x", context="c"), {}, []),
        ("SessionStart", deny("x"), {}, ["deny"]),
        ("SessionStart", halt("x"), {}, ["halt"]),
        ("SessionStart", context("x"), {"via": "sdk"}, ["context"]),
        (
            "PreCompact",
            Decision(compact_instructions="x"),
            {"via": "mod"},
            ["compact_instructions"],
        ),
        ("PreToolUse", ask("x"), {"host": "opencode"}, []),
        ("PermissionRequest", deny("x"), {"host": "omp"}, ["deny"]),
        ("TaskCreated", deny("x"), {"host": "omp"}, ["deny"]),
    ],
)
def test_losses(name, decision, where, lost):
    assert losses(name, decision, **where) == lost
