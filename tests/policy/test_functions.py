"""What a function can do in place of a script: run programs, read edits, and answer late."""

import asyncio
import json
import os
import pickle
import subprocess

import pytest
from support import (
    HOOKPORT,
    alive,
    decoded,
    event,
    eventually,
    hookport,
    pid_in,
    policy_file,
    write,
)

from hookport import (
    CommandRun,
    Decision,
    FileChange,
    Policy,
    context,
    deny,
    to_classic,
)

# The shell's child ignores SIGTERM, so it is gone only if the whole group is killed.
LINGERS = "(trap '' TERM; exec sleep 60) & echo $! > pid; wait"


@pytest.fixture
def call(project):
    return event("PreToolUse", cwd=str(project))


def policy_of(function, name="PreToolUse", host="claude", **options):
    policy = Policy(host=host)
    policy.on(name, **options)(function)
    return policy


def has_ended(project):
    pid = pid_in(project / "pid")
    return eventually(lambda: not alive(pid))


def test_run_takes_a_list_or_a_line_and_starts_in_the_project(project, call):
    (project / "sub").mkdir()
    assert call.run(["echo", "a; $HOME"]) == CommandRun(0, "a; $HOME\n", "")
    assert call.run("pwd; echo no > /dev/stderr; exit 3") == CommandRun(3, f"{project}\n", "no\n")
    assert call.run("cat; pwd", cwd="sub").stdout == f"{project}/sub\n"
    with pytest.raises(FileNotFoundError):
        call.run(["no-such-program"])


def test_what_a_program_leaves_running_is_ended(project, call):
    assert call.run(LINGERS.removesuffix("; wait")).exit_code == 0
    assert has_ended(project)


@pytest.mark.parametrize(("of_rule", "of_run"), [(1, None), (None, 1)])
def test_a_program_ends_at_a_timeout(project, call, of_rule, of_run):
    decision = policy_of(lambda e: e.run(LINGERS, of_run), timeout=of_rule).decide(call)
    assert (decision.verdict, "TimeoutError" in decision.reason) == ("deny", True)
    assert has_ended(project)


async def in_a_thread(event):
    return await asyncio.to_thread(event.run, LINGERS)


@pytest.mark.parametrize("rule", [lambda e: e.run(LINGERS), in_a_thread], ids=["plain", "async"])
def test_a_program_ends_when_the_call_is_cancelled(project, call, rule):
    async def cancel():
        task = asyncio.create_task(policy_of(rule).decide_async(call))
        await asyncio.to_thread(pid_in, project / "pid")
        task.cancel()
        return await asyncio.to_thread(has_ended, project)

    assert asyncio.run(cancel())


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_program_ends_when_the_hook_is_killed(project, call, kill):
    file = policy_file(project / "p.py", f"policy.on(PreToolUse)(lambda e: e.run({LINGERS!r}))")
    with write(project / "event.json", call.raw).open() as stdin:
        hook = subprocess.Popen([*HOOKPORT, "run", file], stdin=stdin, start_new_session=True)
    pid_in(project / "pid")
    kill(hook.pid, 9)
    hook.wait()
    assert has_ended(project)


def test_run_refuses_to_stop_an_event_loop(call):
    async def blocking(event):
        return event.run("true")

    async def decide_on_a_loop():
        return policy_of(lambda e: e.run("true")).decide(call)

    assert "asyncio.to_thread" in policy_of(blocking).decide(call).reason
    assert asyncio.run(decide_on_a_loop()) == Decision()


def test_a_rules_event_can_be_sent_to_another_process(call):
    policy = policy_of(lambda e: context(pickle.loads(pickle.dumps(e)).tool_name))
    assert policy.decide(call) == context("Bash")


NOTEBOOK = {"cells": [{"id": "a", "source": ["x\n", "y"]}]}
EDITS = [{"old_string": "a", "new_string": "b"}, {"old_string": "c", "new_string": "d"}]


@pytest.mark.parametrize(
    ("tool", "arguments", "on_disk", "response", "old", "new"),
    [
        ("Edit", EDITS[0], "a c", {}, "a", "b"),
        ("MultiEdit", {"edits": EDITS}, "a c", {}, "a\nc", "b\nd"),
        ("Write", {"content": "b"}, "a", {"type": "update", "originalFile": "a"}, "a", "b"),
        ("Write", {"content": "b"}, None, {"type": "create", "originalFile": None}, "", "b"),
        ("NotebookEdit", {"cell_id": "a", "new_source": "z"}, NOTEBOOK, {"old_source": "x\ny"},
         "x\ny", "z"),
        ("NotebookEdit", {"cell_id": "a", "new_source": "z", "edit_mode": "insert"}, NOTEBOOK, {},
         "", "z"),
        ("NotebookEdit", {"cell_id": "cell-0", "new_source": "z", "edit_mode": "delete"}, NOTEBOOK,
         {"old_source": "x\ny"}, "x\ny", ""),
    ],
)  # fmt: skip
def test_changes_are_the_same_before_and_after(
    project, tool, arguments, on_disk, response, old, new
):
    if on_disk:
        write(project / "f", on_disk)
    key = "notebook_path" if tool == "NotebookEdit" else "file_path"
    fields = {"cwd": str(project), "tool_name": tool, "tool_input": {key: "f", **arguments}}
    expected = [FileChange(str(project / "f"), old, new)]
    assert event("PreToolUse", **fields).changes() == expected
    write(project / "f", "changed")
    assert event("PostToolUse", **fields, tool_response=response).changes() == expected


def test_changes_of_a_patch(project):
    write(project / "gone", "was\n")
    patch = "*** Add File: new\n+a\n*** Update File: f\n@@\n same\n-b\n+c\n*** Delete File: gone"
    arguments = {"command": f"*** Begin Patch\n{patch}\n*** End Patch\n"}

    def changes(name):
        body = event(name, cwd=str(project), tool_name="apply_patch", tool_input=arguments).raw
        events = decoded("codex", "command", name, body | {"tool_response": "Success"}).events
        return [(os.path.basename(c.path), c.old, c.new) for e in events for c in e.changes()]

    assert changes("PreToolUse") == [("new", "", "a\n"), ("f", "b", "c"), ("gone", "was\n", "")]
    assert changes("PostToolUse") == [("new", None, "a\n"), ("f", "b", "c"), ("gone", None, "")]
    assert event("PreToolUse").changes() == event("Stop").changes() == []


@pytest.mark.parametrize("host", ["claude", "omp"])
@pytest.mark.parametrize("on_failure", [None, "block"])
@pytest.mark.parametrize("name", ["PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop"])
def test_a_returned_run_does_what_the_script_does(project, name, on_failure, host):
    lines = [
        "echo plain",
        "echo warning >&2; exit 1",
        "echo no >&2; exit 2",
        """echo '{"decision": "block", "reason": "no"}'""",
        """echo '{"decision": "block", "reason": "no"}'; exit 1""",
        """echo '{"continue": false, "stopReason": "enough", "systemMessage": "hello"}'""",
    ]
    given = event(name, cwd=str(project))

    def effect(policy):
        decision = policy.decide(given)
        if decision.problems:  # They name the rule, which differs.
            return decision.verdict, decision.user_message.partition("failed: ")[2]
        return decision

    for line in lines:
        wrapped = Policy(host=host)
        wrapped.wrap(name, line, on_failure=on_failure)
        moved = policy_of(lambda e, line=line: e.run(line), name, host, on_failure=on_failure)
        assert effect(moved) == effect(wrapped), line


def late_answer(policy, given):
    assert policy.decide(given) == Decision()
    (late,) = eventually(policy.late_answers)
    return late.decision, late.rewake


def test_a_background_function_answers_late(call):
    assert late_answer(policy_of(lambda e: context("x"), background=True), call) == (
        context("x"),
        False,
    )
    assert late_answer(policy_of(lambda e: deny("red"), rewake=True), call) == (
        context("red"),
        True,
    )


@pytest.mark.parametrize(
    ("rule", "options", "told"),
    [
        (lambda e: deny("no"), {"background": True}, "cannot block or rewrite: no"),
        (lambda e: 1 / 0, {"rewake": True}, "ZeroDivisionError"),
        (lambda e: e.run("sleep 60"), {"rewake": True, "timeout": 0.2}, "TimeoutError"),
    ],
)
def test_the_user_hears_what_a_background_function_could_not_do(call, rule, options, told):
    decision, wakes = late_answer(policy_of(rule, **options), call)
    assert (decision.may_proceed, wakes, told in decision.user_message) == (True, False, True)


@pytest.mark.parametrize("output", ["hidden", {"other": "hidden"}, ["hidden"]])
def test_the_output_of_a_tool_with_no_place_for_text_is_withheld(output):
    response = {"status": "done", "query": "q", "log": "secret", "rows": ["secret"], "count": 1}
    after = event("PostToolUse", tool_name="New", tool_input={"q": "q"}, tool_response=response)
    answer = to_classic(after, Decision(updated_output=output))
    assert answer["updatedToolOutput"].items() >= (response | {"log": "", "rows": []}).items()
    assert "hidden" in json.dumps(answer)


def test_a_hook_that_was_not_installed_says_that_a_late_answer_is_lost(project, call):
    rule = "policy.on(PreToolUse, background=True)(lambda e: context('x'))"
    run = hookport("run", policy_file(project / "p.py", rule), stdin=call)
    assert "never gets its answer" in json.loads(run.stdout)["systemMessage"]
