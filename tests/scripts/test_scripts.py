"""Wrapped scripts."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import pytest
from support import alive, bash, event, eventually, pid_in, says, write

from hookport import (
    CommandRun,
    Decision,
    Policy,
    PreToolUse,
    deny,
    from_command_output,
    limits,
    process,
)

DENIES = says("PreToolUse", permissionDecision="deny", permissionDecisionReason="no")


@pytest.fixture
def decide(project):
    def decide(*commands, line="ls", **options):
        policy = Policy()
        for command in commands:
            policy.wrap(PreToolUse, command, **options)
        return policy.decide(bash(line, cwd=str(project)))

    return decide


def test_a_script_is_started_as_the_host_starts_it(decide, project):
    line = 'cat > in; echo "$CLAUDE_PROJECT_DIR $CLAUDE_PLUGIN_ROOT $A" > env; test -S /dev/stdin'
    assert decide(line, line="é", plugin_root="/plugin", env={"A": "b"}) == Decision()
    expected = bash("é", cwd=str(project)).raw
    compact = json.dumps(expected, separators=(",", ":"), ensure_ascii=False)
    assert (project / "in").read_text() == compact + "\n"
    assert (project / "env").read_text() == f"{project} /plugin b\n"


def test_an_argument_vector_has_no_shell(decide, project):
    decide(["touch", "${CLAUDE_PROJECT_DIR}/a b; $HOME"])
    assert os.listdir(project) == ["a b; $HOME"]


@pytest.mark.parametrize("form", [str, lambda path: [path]])
def test_a_script_without_a_shebang_runs(decide, project, form):
    write(project / "guard", DENIES).chmod(0o755)
    assert decide(form(str(project / "guard"))) == deny("no")


def test_an_answer_counts_without_the_payload_being_read(decide):
    assert decide(DENIES, line="x" * 900_000) == deny("no")


def test_a_background_child_does_not_hold_up_the_answer(decide, project):
    assert decide(f"sleep 600 & echo $! > pid; {DENIES}", timeout=30) == deny("no")
    os.kill(pid_in(project / "pid"), signal.SIGKILL)


def test_scripts_run_in_parallel(decide):
    meeting = 'touch {}; until [ "$(ls | wc -l)" -eq 8 ]; do sleep 0.02; done'
    assert decide(*map(meeting.format, range(8)), timeout=20) == Decision()


@pytest.mark.slow
def test_a_timeout_ends_the_whole_group_and_discards_the_answer(decide, project):
    decision = decide(f"trap '' TERM; sleep 600 & echo $! > pid; {DENIES}; wait", timeout=1)
    assert decision.may_proceed
    assert "timed out" in decision.user_message
    eventually(lambda: not alive(pid_in(project / "pid")))


def test_cancelling_ends_the_whole_group(project):
    policy = Policy()
    policy.wrap(PreToolUse, "sleep 600 & echo $! > pid; wait")

    async def main():
        task = asyncio.create_task(policy.decide_async(bash("ls", cwd=str(project))))
        await asyncio.to_thread(pid_in, project / "pid")
        task.cancel()

    asyncio.run(main())
    eventually(lambda: not alive(pid_in(project / "pid")))


@pytest.mark.parametrize("command", ["exit 1", "echo '{bad}'", ["/missing"], "kill -9 $$"])
def test_a_failure_is_told_and_blocks_only_if_asked(decide, command):
    assert decide(command).may_proceed
    assert decide(command).user_message
    assert decide(command, on_failure="block").verdict == "deny"


def test_a_failure_never_blocks_a_stop():
    policy = Policy()
    policy.wrap("Stop", "exit 1", on_failure="block")
    assert policy.decide(event("Stop")).may_proceed


def test_a_script_that_prints_without_end_is_refused(decide):
    assert "printed over" in decide("yes").reason


@pytest.mark.parametrize(
    ("extra", "reason"),
    [("[" * 200_000 + "]" * 200_000, "nested too deeply"), ("9" * 5000, "off limits")],
    ids=["deep", "long number"],
)
def test_a_refusal_that_python_cannot_parse_still_refuses(decide, project, extra, reason):
    answer = '{"decision": "block", "reason": "off limits", "extra": ' + extra + "}"
    write(project / "answer", answer)
    assert reason in decide("cat answer").reason
    assert reason in from_command_output(PreToolUse, CommandRun(0, answer, ""))["deny"]


@pytest.fixture
def room_for_one_script():
    """Take all the other places, waiting for any that an earlier test's script still has."""
    for _ in range(limits.SCRIPTS_AT_ONCE):
        assert process._capacity.acquire(timeout=20)
    process._capacity.release()
    yield
    process._capacity.release(limits.SCRIPTS_AT_ONCE - 1)


@pytest.mark.slow
def test_too_many_scripts_at_once_are_refused(decide, project, room_for_one_script):
    assert decide("until [ -e go ]; do sleep 0.02; done", background=True) == Decision()
    refusal = decide("true")
    write(project / "go", "")
    assert refusal.verdict == "deny"
    assert "256 scripts are running already" in refusal.reason
    eventually(lambda: decide("true") == Decision())


FORKS = """
import os
from hookport import Policy, limits

limits.SCRIPTS_AT_ONCE = 1
policy = Policy()
policy.wrap("Stop", "sleep 600", background=True)
policy.wrap("PreCompact", "true")
policy.decide({"hook_event_name": "Stop"})
if os.fork():
    os.wait()
print(len(policy.decide({"hook_event_name": "PreCompact"}).problems))
"""


def test_a_parents_scripts_take_no_room_in_its_forked_child():
    run = subprocess.run([sys.executable, "-c", FORKS], capture_output=True, text=True)
    assert run.stdout.split() == ["0", "1"], run.stderr


@pytest.mark.parametrize(
    ("command", "options", "context", "rewake"),
    [
        (says("PreToolUse", additionalContext="late"), {"background": True}, "late", False),
        ("echo now >&2; exit 2", {"rewake": True, "rewake_message": "Look:"}, "Look: now", True),
    ],
)
def test_late_answers(project, command, options, context, rewake):
    policy = Policy()
    policy.wrap(PreToolUse, f"until [ -e go ]; do sleep 0.02; done; {command}", **options)
    assert policy.decide(bash("ls", cwd=str(project))) == Decision()
    write(project / "go", "")
    (late,) = eventually(policy.late_answers)
    assert (late.decision.context, late.rewake) == ((context,), rewake)


def test_a_background_script_cannot_block_and_that_is_said():
    policy, heard = Policy(), []
    policy.wrap(PreToolUse, DENIES, background=True)
    assert policy.decide(bash("ls"), on_late=heard.append).may_proceed
    assert "cannot block" in eventually(lambda: heard)[0].decision.user_message
