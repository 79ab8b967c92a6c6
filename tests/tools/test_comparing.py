"""`replay` and `diff` on the command line."""

import contextlib
import json
import os
import pty
import subprocess

import pytest
from support import HOOKPORT, bash, hook, hookport, policy_file, settings, write

pytestmark = pytest.mark.slow  # Each of these starts Python at least once.

GUARD = """
    @policy.on(PreToolUse, matcher="Bash")
    def no_push(event):
        print("looking")
        return deny("no") if event.args.command.startswith("git push") else None
"""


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


def test_replay_lists_the_scripts_and_exits_1_after_a_failure(project):
    line = "grep -q fails && exit 1; echo no >&2; exit 2"
    run = hookport("replay", "--command", line, fixtures(project, "ls", "fails"))
    first, _, summary = run.stdout.splitlines()
    assert first.split("\t")[:4] == ["fixtures/0.json", "PreToolUse", "deny", "no"]
    assert (run.returncode, summary) == (1, "2 fixtures, 1 with a failure")
    assert line in run.stderr


def test_replay_explains_a_line_that_has_no_fixture(project):
    others = """
    policy.on(PreToolUse, matcher="Write")(print)
    policy.on(PreToolUse, observe=True)(lambda event: ask("sure?"))
    """
    policy_file(project / "p.py", GUARD + others)
    code, found = report("replay", "--policy", "p.py", "--explain", "--bash", "git push; touch ran")
    (result,) = found["results"]
    refused, unmatched, observing = result["rules"]
    assert (code, result["verdict"]) == (0, "deny")
    assert (refused["rule"], refused["printed"]) == ("no_push", "looking\n")
    assert refused["effect"] == {"verdict": "deny", "reason": "no"}
    assert "Write" in unmatched["why_not"]
    assert (observing["observed"], observing["effect"]["verdict"]) == (True, "ask")
    assert not (project / "ran").exists()


@pytest.mark.parametrize("host", ["claude", "omp", "gemini"])
def test_with_no_target_replay_explains_the_policy_installed_in_that_host(project, host):
    policy_file(project / "p.py", GUARD)
    assert hookport("install", "p.py", "--host", host).returncode == 0
    _, found = report("replay", "--host", host, "--explain", "--bash", "git push")
    (result,) = found["results"]
    assert (result["verdict"], [rule["rule"] for rule in result["rules"]]) == ("deny", ["no_push"])


def test_diff_saves_what_vary_found_as_fixtures(project):
    policy_file(project / "old.py", GUARD.replace("startswith", "count"))
    policy_file(project / "new.py", GUARD + "    policy.on(Stop)(print)")
    targets = ["--policy", "old.py", "--policy", "new.py"]
    code, varied = report("diff", *targets, "--bash", "git push", "--vary", "--save", "found")
    assert (code, [rule["event"] for rule in varied["unreached"]]) == (1, ["Stop"])
    assert ["after cd"] in [found["changes"] for found in varied["differences"]]
    _, again = report("diff", *targets, "found")
    first, second = (
        sorted(found["payload"]["tool_input"]["command"] for found in one["differences"])
        for one in (varied, again)
    )
    assert first == second
    assert again["fixtures"] == len(second) + 1  # The call that both sides refused is kept too.


@pytest.mark.parametrize(
    "command", [["replay"], ["replay", "--explain"], ["diff", "--command", "true"]]
)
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
    assert [bad for bad in (b"\x1b]0", b"\x07", b"\xc2\x9b", b"Traceback") if bad in screen] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("replay --command true nowhere", "there is no such fixture"),
        ("replay --command true .", "no .json or .jsonl fixtures"),
        ("replay --command true", "give fixtures"),
        ("replay --settings gone.json a", "there is no such settings file"),
        ("diff --command true a", "give two targets"),
        ("diff --command true --command true --seed 1 a", "need --vary"),
    ],
)
def test_wrong_usage_exits_2_and_says_why(project, arguments, message):
    write(project / "a", bash("ls").raw)
    run = hookport(*arguments.split())
    assert run.returncode == 2
    assert message in run.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("rule", "code", "cause"),
    [
        ("policy.on(PreToolUse)(lambda event: __import__('os')._exit(0))", 2, "a rule or a signal"),
        ("__import__('os')._exit(0)", 2, "a rule or a signal"),
        ("policy.on(PreToolUse, observe=True)(lambda event: deny('no'))", 1, "no rule in force"),
    ],
)
def test_diff_does_not_vouch_for_a_rule_that_exits_or_only_observes(project, rule, code, cause):
    policy_file(project / "p.py", rule)
    run = hookport("diff", "--policy", "p.py", "--policy", "p.py", "--bash", "ls")
    assert run.returncode == code
    assert f"inconclusive: {cause}" in run.stdout + run.stderr
