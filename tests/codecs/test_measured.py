"""hookport against the tables of what Claude Code really did."""

import pytest
from support import event, measured

from hookport import (
    CommandRun,
    fold,
    from_command_output,
    matches,
    read_command_output,
    to_classic,
)

REFUSALS = ("deny", "block")


def assert_agrees(got, expected):
    """A refusal's text need only hold the hook's words, and makes a rewrite moot."""
    if any(key in expected for key in REFUSALS):
        moot = ("updatedInput", "permissionDecision", "permissionDecisionReason")
        expected = {key: value for key, value in expected.items() if key not in moot}
    for key in REFUSALS:
        if key in got and key in expected and expected[key] in got[key]:
            got = got | {key: expected[key]}
    assert got == expected


def run_of(row):
    return CommandRun(row["exit_code"], row["stdout"], row["stderr"])


@pytest.mark.parametrize("row", measured("outputs"), ids=lambda row: row["id"])
def test_output(row):
    assert_agrees(from_command_output(row["event"], run_of(row)), row["expect"])
    if "no usable answer" in row["effect"]:
        assert read_command_output(row["event"], run_of(row)).problems


@pytest.mark.parametrize("row", measured("folds"), ids=lambda row: row["id"])
def test_fold(row):
    decisions = [read_command_output(row["event"], run_of(run)) for run in row["runs"]]
    assert_agrees(to_classic(row["event"], fold(row["event"], decisions)) or {}, row["expect"])


def test_matchers():
    wrong = [
        row
        for row in measured("matchers")
        if matches(event(row["event"], **row["fields"]), matcher=row["matcher"]) != row["fired"]
    ]
    assert wrong == []


def test_conditions():
    wrong = [
        row
        for row in measured("conditions")
        if matches(event(row["event"], **row["fields"]), when=row["if"], home="/home/user")
        != row["fired"]
    ]
    assert wrong == []
