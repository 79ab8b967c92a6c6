"""The codecs of the hosts with command hooks, against what the real hosts were seen to do."""

import itertools
import json

import pytest
from support import ROOT

from hookport import CommandRun, Decision, allow, ask, context, deny, halt
from hookport.hosts import codex, copilot, gemini

FIXTURES = ROOT / "fixtures/hosts"
CODECS = {"codex": codex, "gemini": gemini, "copilot": copilot}


def rows(host):
    lines = (FIXTURES / host / "effects.jsonl").read_text().split("\n")
    return [json.loads(line) for line in lines if line]


def payload(host, name):
    """A real payload of this event, about a shell command if it is about a tool."""
    folder = FIXTURES / host / "payloads"
    if name[0].islower():
        folder /= "camelCase"
    endings = ("", ".run_shell_command", ".Bash", ".bash")
    files = [folder / f"{name}{ending}.json" for ending in endings]
    return next(file for file in files if file.exists()).read_text()


def read(host, row, stdin=None):
    run = CommandRun(row["exit_code"], row["stdout"], row["stderr"] or "")
    return CODECS[host].from_command_output(stdin or payload(host, row["event"]), run)


def test_every_row_is_here():
    assert {host: len(rows(host)) for host in CODECS} == {
        "codex": 262,
        "gemini": 120,
        "copilot": 246,
    }


def codex_effect(row):
    """What the row's answer means to us, in the terms of its measured effect."""
    event, tool = row["event"], row.get("tool") or ""
    name = f"{event}.{tool}" if tool in ("apply_patch", "mcp") else event
    decision = read("codex", row, payload("codex", name))
    if decision.problems:
        status = "blocked" if "onFailure" in row["handler"] else "failed"
    elif decision.halt or '"continue": false' in row["stdout"]:
        status = "stopped"
    else:
        status = "blocked" if decision.verdict == "deny" or decision.updated_output else "completed"
    kinds = {"context": "".join(decision.context), "warning": decision.user_message}
    return decision, status, {kind: text for kind, text in kinds.items() if text}


def test_codex_is_read_as_it_behaved():
    for row in rows("codex"):
        if row["handler"].get("async"):  # Codex does not wait for this one at all.
            continue
        decision, status, texts = codex_effect(row)
        effect = row["effect"]
        assert status == effect["status"], row
        if decision.problems:
            continue
        entries = {e["kind"]: e["text"] for e in effect["entries"]}
        assert texts == {k: entries[k] for k in ("context", "warning") if k in entries}, row
        if row["event"] == "PostToolUse" and "exec" not in row["tool"]:
            seen = effect["model_saw"]["tool_result"]
            assert decision.updated_output == (None if "TOOL_2" in seen else seen), row
        if effect["tool_ran"] == "rewritten":
            assert "rewritten" in str(decision.updated_input), row
        if row["event"] == "PermissionRequest":
            outcomes = {(True, False): "allow", (False, False): "deny", (False, True): None}
            assert decision.verdict == outcomes[effect["tool_ran"], effect["user_asked"]], row


def in_words(event, decision):
    """A decision as the tables of Gemini and Copilot put it."""
    refuses = not decision.may_proceed
    if event in ("BeforeTool", "PreToolUse", "preToolUse", "PermissionRequest"):
        if refuses:
            return "tool does not run"
        if decision.updated_input is None:
            return "tool runs"
        return "rewritten call runs" if "command" in decision.updated_input else "tool does not run"
    if event in ("AfterTool", "PostToolUse", "postToolUse"):
        kept = "output kept" if decision.updated_output is None else "output replaced"
        return "turn ends" if decision.halt else kept
    if event in ("BeforeAgent", "UserPromptSubmit", "userPromptSubmitted"):
        return "model not called" if refuses else "prompt sent"
    if event in ("AfterAgent", "Stop", "agentStop"):
        return "model answers again" if decision.verdict == "deny" else "turn ends"
    return "model not called" if refuses else "session goes on"


# No decision says these two: run another tool for the output, and replace the prompt.
NOT_EXPRESSIBLE = {"tailcall": "output kept", "modifiedprompt": "model not called"}


@pytest.mark.parametrize("host", ["gemini", "copilot"])
def test_gemini_and_copilot_are_read_as_they_behaved(host):
    for row in rows(host):
        if row["case"] == "killed":  # The shell that starts a hook reports a signal so.
            row |= {"exit_code": 137 if host == "copilot" else None}
        decision, when = read(host, row), row.get("when", "")
        effect = NOT_EXPRESSIBLE.get(row["case"], row["effect"].partition(";")[0])
        if effect.startswith("user is"):
            assert decision.verdict == ("ask" if effect.startswith("user is asked") else None), row
        elif "no tool is approved" in when or "not on the allow list" in when:
            assert (effect == "tool runs") == (decision.verdict == "allow"), row
        else:
            assert in_words(row["event"], decision) == effect, row
        if "model_sees" in row:
            assert ("context" in row["model_sees"]) == bool(decision.context), row


VERDICTS = [Decision(), allow(), ask("why"), Decision(verdict="defer"), deny(" "), deny("\ud83d")]
VERDICTS += [halt("why"), Decision(halt=True, halt_after_call=True)]
EXTRAS = [{}, {"context": "more"}, {"user_message": "note"}, {"suppress_output": True}]
EXTRAS += [{"updated_input": {"command": "new"}}, {"updated_permissions": []}]
EXTRAS += [{"session_title": "t", "suppress_original_prompt": True, "watch_paths": ["a"]}]
GATES = {
    "codex": "PreToolUse PermissionRequest UserPromptSubmit",
    "gemini": "BeforeTool BeforeAgent",
    "copilot": "PreToolUse preToolUse PermissionRequest UserPromptSubmit userPromptSubmitted",
}


def through(host, name, decision):
    """What the host, by the reader that the tests above hold to it, makes of our answer."""
    stdin = payload(host, name)
    run = CODECS[host].to_command_output(stdin, decision)
    return CODECS[host].from_command_output(stdin, run)


@pytest.mark.parametrize(
    ("host", "name"), [(host, name) for host in GATES for name in GATES[host].split()]
)
def test_nothing_that_we_print_fails_open(host, name):
    for verdict, extra in itertools.product(VERDICTS, EXTRAS):
        decision = verdict.replace(**extra)
        acted = through(host, name, decision)
        assert acted.problems == (), decision
        if not decision.may_proceed:
            assert not acted.may_proceed, decision
        if decision.verdict != "allow":
            assert acted.verdict != "allow", decision
        if "updated_input" in extra and acted.may_proceed and "tool" in payload(host, name):
            assert acted.updated_input["command"] == "new", decision
        if decision.may_proceed and "updated_input" not in extra:
            assert acted.may_proceed, decision


def test_codex_takes_whatever_we_print_on_any_event():
    for file in (FIXTURES / "codex/payloads").glob("*.json"):
        if len(codex.from_command_input(file.read_text())) == 1:
            for verdict, extra in itertools.product(VERDICTS, EXTRAS):
                acted = through("codex", file.stem, verdict.replace(**extra))
                assert acted.problems == (), (file.name, verdict, extra)


@pytest.mark.parametrize(
    ("host", "name"),
    [("codex", "PostToolUse"), ("gemini", "AfterTool"), ("copilot", "PostToolUse")],
)
def test_after_a_call(host, name):
    feedback = through(host, name, deny("wrong", context="more"))
    assert (feedback.context, feedback.updated_output) == (("wrong\nmore",), None)
    assert (
        "clean" in through(host, name, deny("x", updated_output={"stdout": "clean"})).updated_output
    )
    assert "(no output)" in through(host, name, Decision(updated_output="")).updated_output


@pytest.mark.parametrize(
    ("host", "name"), [("codex", "Stop"), ("gemini", "AfterAgent"), ("copilot", "Stop")]
)
def test_on_stop(host, name):
    assert through(host, name, deny("go on", context="more")) == deny("go on\nmore")
    assert through(host, name, context("more")) == deny("more")
    assert through(host, name, deny("go on", halt=True)).verdict is None
