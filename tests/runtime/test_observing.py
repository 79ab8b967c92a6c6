"""A function that only observes changes no decision."""

import asyncio
import json
import threading

import pytest
from support import bash, hookport, policy_file

from hookport import Policy, PreToolUse, deny
from hookport.tools.log import LogReader

# Each observed rule does its harm while the rules in force are still at work.
RULES = """
    import time

    @policy.on(PreToolUse, observe=True, timeout=1)
    def hangs(event):
        print("so far")
        time.sleep(60)

    @policy.on(PreToolUse, observe=True)
    def crashes(event):
        raise SystemExit(0)

    @policy.on(PreToolUse, observe=True)
    async def meddles(event):
        return deny(event.shell_commands()[0].name)

    policy.wrap(PreToolUse, "cat > /dev/null")

    @policy.on(PreToolUse)
    def in_force(event):
        event.shell_commands()
        time.sleep(0.1)
        return context("untouched")
"""


def ask_a_worker(**fields):
    request = {"v": 1, "id": 1, "event": "PreToolUse", "input": {"tool": "Bash", "command": "ls"}}
    run = hookport("worker", "--policy", "guard.py", "--drain", stdin=request | fields)
    (reply,) = (message for message in map(json.loads, run.stdout.splitlines()) if "id" in message)
    return reply["answer"]


@pytest.mark.slow
@pytest.mark.parametrize("way", ["command", "worker"])
def test_the_rules_in_force_answer_as_if_alone(project, monkeypatch, way):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    policy_file(project / "guard.py", RULES)
    if way == "worker":
        assert ask_a_worker() == {"additionalContext": ["untouched"]}
    else:
        run = hookport("run", "guard.py", stdin=bash("ls"))
        own = {"hookEventName": "PreToolUse", "additionalContext": "untouched"}
        assert json.loads(run.stdout) == {"hookSpecificOutput": own}
    (record,) = LogReader(str(project)).read()
    parts = {part.rule: part for part in record.rules}
    assert "TimeoutError" in parts["hangs"].problems[0]
    assert parts["hangs"].printed == "so far\n"
    assert "SystemExit" in parts["crashes"].problems[0]
    assert (parts["meddles"].verdict, parts["meddles"].reason) == ("deny", "ls")


@pytest.mark.slow
def test_one_that_outlasts_the_hosts_patience_refuses_nothing(project):
    rules = """
        import time
        policy.on(PreToolUse)(lambda event: None)
        policy.on(PreToolUse, observe=True, timeout=60)(lambda event: time.sleep(60))
        policy.wrap(PreToolUse, "sleep 60", observe=True)
    """
    policy_file(project / "guard.py", rules)
    assert ask_a_worker(seconds=1.5) == {}


@pytest.mark.parametrize(
    "meddle",
    [
        lambda event: event.raw["tool_input"].update(command="ls"),
        lambda event: event.raw.clear(),
        lambda event: event.shell_commands()[0].clear(),
    ],
)
def test_in_the_users_own_program_it_has_its_own_copy_of_the_event(project, meddle):
    done = threading.Event()
    policy = Policy()

    @policy.on(PreToolUse, observe=True, timeout=60)
    def trial(event):
        meddle(event)
        done.set()

    @policy.on(PreToolUse)
    def in_force(event):
        assert done.wait(60)
        return deny(" ".join(event.shell_commands()[0]))

    event = bash("rm x", cwd=str(project))
    assert policy.decide(event) == deny("rm x")
    assert event == bash("rm x", cwd=str(project))


def test_an_async_one_stays_off_the_callers_loop_which_it_could_block(project):
    loops = []
    policy = Policy()

    @policy.on(PreToolUse, observe=True, timeout=60)
    async def trial(event):
        loops.append(asyncio.get_running_loop())

    async def main():
        await policy.decide_async(bash("ls", cwd=str(project)))
        assert loops[0] is not asyncio.get_running_loop()

    asyncio.run(main())
