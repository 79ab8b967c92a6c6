"""What `when="Bash(...)"` lets an `allow` cover. What it fires on is in the measured table."""

import json

import pytest
from support import ROOT, bash

from hookport import Policy, allow, matches

MESSAGE = "git commit -m \"$(cat <<'EOF'\nrm -rf it\nEOF\n)\""


def verdict(when, line):
    policy = Policy()
    policy.on("PreToolUse", when=when)(lambda _: allow())
    return policy.decide(bash(line)).verdict


@pytest.mark.parametrize(
    "line",
    [
        "for PATH in bin; do ls; done",
        "ls $((PATH=1)); ls",
        "PATH=bin ls",
        "ls > file",
        "ls; rm x",
        'ls "a $(rm x)"',
        'ls "$(cat <<EOF\n$(rm x)\nEOF\n)"',
        "ls \"$(cat <<'EOF' >file\nx\nEOF\n)\"",
        "ls \"$(cat <<'EOF' | sh\nrm x\nEOF\n)\"",
        "ls 'unterminated",
    ],
)
def test_an_allow_does_not_cover_a_line_that_does_more(line):
    assert [verdict("Bash(ls *)", text) for text in ("ls 2>&1", line)] == ["allow", None]


def test_the_usual_commit_message_is_only_text():
    assert verdict("Bash(git commit *)", MESSAGE) == "allow"
    assert not matches(bash(MESSAGE), when="Bash(rm -rf *)")
    assert matches(bash("git \"$(cat <<'E'\npush\nE\n)\""), when="Bash(git push)")


@pytest.mark.parametrize("line", ["ls " * 4000, "$(" * 3000, "sudo $X", "env -S 'ls'"], ids=len)
def test_what_is_not_analysed_fires(line):
    assert matches(bash(line), when="Bash(rm *)")


def test_variables_fire_as_they_were_seen_to_in_claude_code():
    for text in (ROOT / "fixtures/shell/conditions.jsonl").read_text().splitlines():
        row = json.loads(text)
        fired = {when: matches(bash(row["command"]), when=when) for when in row["fired"]}
        assert {**row, "fired": fired} == row


@pytest.mark.parametrize(
    "line",
    [
        *("A=push; git $A", 'A=git; "$A" push', "A=log; read A; git $A", "A=pu; A+=sh; git $A"),
        *("A=log git $A", "git $A; A=log", "A=log; . x; git $A", "(A=log); git $A"),
    ],
)
def test_a_variable_that_the_line_sets_hides_no_command(line):
    assert matches(bash(line), when="Bash(git push*)")
