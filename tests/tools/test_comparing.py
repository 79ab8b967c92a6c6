"""`replay` and `diff`."""

import contextlib
import json
import os
import pty
import subprocess

import pytest
from support import HOOKPORT, bash, event, hook, hookport, policy_file, says, settings, write


def fixtures(project, *commands):
    for number, command in enumerate(commands):
        write(project / f"fixtures/{number}.json", bash(command, cwd=str(project)).raw)
    return "fixtures"


def report(*arguments):
    run = hookport(*arguments, "--json")
    return run.returncode, json.loads(run.stdout)


def test_the_new_policy_and_the_recorder_are_no_part_of_the_old_side(project):
    write(project / ".claude/settings.json", settings("PreToolUse", hook("true")))
    policy_file(project / "new.py", "policy.on(PreToolUse)(lambda e: deny('no'))")
    hookport("install", "new.py", "--scope", "project", "--record")
    targets = ["--settings", ".claude/settings.json", "--policy", "new.py"]
    assert report("diff", *targets, fixtures(project, "ls"))[1]["result"] == "different"
    assert not (project / ".claude/fixtures").exists()


def test_a_run_that_reached_no_rule_is_inconclusive(project):
    policy_file(project / "p.py", "policy.on(Stop)(print)")
    code, found = report("diff", "--policy", "p.py", "--policy", "p.py", fixtures(project, "ls"))
    assert (code, found["result"]) == (1, "inconclusive")


def test_jobs_keep_each_fixture_in_its_own_folder(project):
    rules = "import os, time\npolicy.on(Stop)(lambda e: time.sleep(0.05) or deny(os.getcwd()))"
    policy_file(project / "p.py", rules)
    folders = [str(project / name) for name in "aabbc"]
    for number, folder in enumerate(folders):
        os.makedirs(folder, exist_ok=True)
        write(project / f"fixtures/{number}.json", event("Stop", cwd=folder).raw)
    _, found = report("replay", "--policy", "p.py", "fixtures", "--jobs", "4")
    assert [result["reason"] for result in found["results"]] == folders


def test_exit_2_and_a_json_deny_are_no_difference(project):
    policy_file(project / "new.py", "policy.on(PreToolUse)(lambda e: print('x') or deny('no'))")
    arguments = ["--command", "echo no >&2; exit 2", "--policy", "new.py", fixtures(project, "ls")]
    code, found = report("diff", *arguments)
    assert (code, found["result"], found["unreached"]) == (0, "same", [])
    assert "echo no >&2; exit 2" in hookport("diff", *arguments).stderr


def test_what_is_let_through_comes_first_and_unreached_rules_are_named(project):
    rules = """
        @policy.on(PreToolUse)
        def rule(event):
            import answers
            return answers.BY_COMMAND.get(event.args.command)

        policy.on(Stop)(print)
    """
    for side, answers in (
        ("old", "'b': deny('x'), 'c': deny('x')"),
        ("new", "'a': deny('x'), 'b': deny('y')"),
    ):
        policy_file(project / side / "guard.py", rules)
        write(project / side / "answers.py", f"from hookport import *\nBY_COMMAND = {{{answers}}}")
    targets = ["--policy", "old/guard.py", "--policy", "new/guard.py"]
    code, found = report("diff", *targets, fixtures(project, *"abcd"), "--jobs", "2")
    order = [
        (d["payload"]["tool_input"]["command"], d["lets_through"]) for d in found["differences"]
    ]
    assert (code, order) == (1, [("c", True), ("b", False), ("a", False)])
    assert [rule["event"] for rule in found["unreached"]] == ["Stop", "Stop"]
    assert hookport("diff", *targets, "fixtures").stdout.startswith("LETS THROUGH: fixtures/2.json")


def test_a_failure_on_either_side_is_inconclusive(project):
    folder = fixtures(project, "ls")
    code, found = report("diff", "--command", "exit 1", "--command", "true", folder)
    assert (code, found["result"], found["differences"]) == (1, "inconclusive", [])
    write(project / "fixtures/bad.json", "{")
    assert report("diff", "--command", "true", "--command", "true", folder)[0] == 1


def test_replay(project):
    line = f"grep -q fails && exit 1; {says('PreToolUse', permissionDecision='ask')}"
    code, found = report("replay", "--command", line, fixtures(project, "ls", "fails"))
    results = [(result["verdict"], bool(result["problems"])) for result in found["results"]]
    assert (code, results, found["failed"]) == (1, [("ask", False), (None, True)], 1)
    run = hookport("replay", "--command", line, "fixtures/0.json")
    assert (run.returncode, run.stdout.split("\t")[:3]) == (
        0,
        ["fixtures/0.json", "PreToolUse", "ask"],
    )


def test_fixtures_run_one_at_a_time(project):
    line = "mkdir lock && sleep 0.05 && rmdir lock"
    assert hookport("replay", "--command", line, fixtures(project, *"abcd")).returncode == 0


def test_cwd_moves_a_fixture_from_another_machine(project):
    given = {"tool_name": "Write", "tool_input": {"file_path": "/far/src/a"}, "cwd": "/far"}
    write(project / "a.json", event("PreToolUse", **given).raw)
    policy_file(
        project / "p.py", "policy.wrap(PreToolUse, 'pwd >&2; exit 2', when='Write(/src/*)')"
    )
    assert "--cwd" in hookport("replay", "--policy", "p.py", "a.json").stderr
    _, found = report("replay", "--policy", "p.py", "a.json", "--cwd", ".")
    assert found["results"][0]["reason"] == str(project)


@pytest.mark.parametrize("command", [["replay"], ["diff", "--command", "true"]])
def test_a_payload_is_never_markup_or_escapes_on_a_terminal(project, command):
    policy_file(project / "p.py", "policy.on(PreToolUse)(lambda e: deny(e.args.command))")
    folder = fixtures(project, *["[/b] \x1b]0;title\x07 \x9b \ud83d"] * 12)
    ours, theirs = pty.openpty()
    argv = [*HOOKPORT, *command, "--policy", "p.py", folder]
    screen = b""
    with subprocess.Popen(argv, stdout=theirs, stderr=theirs, env=os.environ | {"COLUMNS": "200"}):
        os.close(theirs)
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert b"[/b]" in screen
    assert not any(bad in screen for bad in (b"\x1b]0", b"\x07", b"\xc2\x9b", b"Traceback"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["replay", "--command", "true", "nowhere"],
        ["replay", "--command", "true", "."],
        ["replay", "--settings", "gone.json", "a"],
        ["diff", "--command", "true", "a"],
    ],
)
def test_wrong_usage_exits_2_without_a_traceback(project, arguments):
    write(project / "a", bash("ls").raw)
    run = hookport(*arguments)
    assert (run.returncode, "Traceback" in run.stderr) == (2, False)
