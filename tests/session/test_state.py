"""`event.session_state()` and `event.project`."""

import asyncio
import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import bash, hookport, policy_file, write

from hookport import HookportError, LimitError, Policy, PreToolUse, deny, guards, limits
from hookport.session.state import sandbox
from hookport.testing import assert_same_both_ways, load_fixture, make_event

COUNTS = """
    @policy.on(PreToolUse)
    def count(event):
        with event.session_state() as state:
            state["calls"] = state.get("calls", 0) + 1
            return deny(str(state["calls"]))
"""


@pytest.fixture
def sessions(home):
    return home / ".local/state/hookport/sessions"


def add_one(event):
    with event.session_state() as state:
        state["calls"] = state.get("calls", 0) + 1


def read(event):
    with event.session_state() as state:
        return state


def in_a_fork(work):
    if (child := os.fork()) == 0:
        try:
            work()
        finally:
            os._exit(0)
    return child


def test_a_command_hook_and_this_process_share_one_sessions_state(project):
    file = policy_file(project / "guard.py", COUNTS)
    add_one(bash("ls"))
    assert '"2"' in hookport("run", file, stdin=bash("ls")).stdout
    assert read(bash("ls")) == {"calls": 2}
    assert read(bash("ls", session_id="another")) == {}


def test_a_rule_with_memory_acts_the_same_both_ways(project):
    file = policy_file(project / "guard.py", COUNTS)
    decisions = assert_same_both_ways(file, [make_event(PreToolUse)] * 2)
    assert [decision.reason for decision in decisions] == ["1", "2"]


def test_parallel_processes_and_threads_lose_no_update():
    event = bash("ls")
    children = [in_a_fork(lambda: [add_one(event) for _ in range(25)]) for _ in range(3)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, [event] * 25))
    for child in children:
        os.waitpid(child, 0)
    assert read(event) == {"calls": 100}


def test_a_killed_process_leaves_no_lock_and_no_change():
    def die_inside():
        with bash("ls").session_state() as state:
            state["calls"] = 99
            os.kill(os.getpid(), signal.SIGKILL)

    add_one(bash("ls"))
    os.waitpid(in_a_fork(die_inside), 0)
    assert read(bash("ls")) == {"calls": 1}


def test_a_block_that_raises_saves_nothing():
    with pytest.raises(KeyError), bash("ls").session_state() as state:
        state["half"] = state["done"] = 1
        state["missing"]
    assert read(bash("ls")) == {}


def test_a_block_within_a_block_shares_the_dict():
    with bash("ls").session_state() as state:
        add_one(bash("ls"))
        state["outer"] = state["calls"]
    assert read(bash("ls")) == {"calls": 1, "outer": 1}


@pytest.mark.parametrize("value", [{1}, float("nan"), {1: "a"}, (1, 2)], ids=repr)
def test_what_would_not_come_back_is_refused(value):
    with pytest.raises(HookportError, match="must be JSON"), bash("ls").session_state() as state:
        state["value"] = value
    assert read(bash("ls")) == {}


def test_limits(monkeypatch):
    monkeypatch.setattr(limits, "STATE_LOCK_SECONDS", 0.01)
    with bash("ls").session_state(), ThreadPoolExecutor() as pool:
        assert "stayed locked" in str(pool.submit(read, bash("ls")).exception())
    with pytest.raises(LimitError, match="4 MiB"), bash("ls").session_state() as state:
        state["big"] = "x" * limits.STATE_BYTES


@pytest.mark.parametrize("content", ["{", "[]", '{"v": 2, "state": {}, "observed": {}}'])
def test_a_damaged_file_blocks_and_is_kept(sessions, content):
    file = write(sessions / "s.json", content)
    policy = Policy()
    policy.on(PreToolUse)(add_one)
    assert str(file) in policy.decide(bash("ls", session_id="s")).reason
    assert file.read_text() == content


def test_version_1_of_the_file_opens(sessions):
    write(sessions / "s.json", '{"v": 1, "state": {"calls": 7}, "observed": {"trial": 1}}')
    assert read(bash("ls", session_id="s")) == {"calls": 7}


@pytest.mark.parametrize("session", ["../../escape", "a/b", "", "é" * 300])
def test_files_are_private_and_stay_in_their_folder(home, sessions, session):
    add_one(bash("ls", session_id=session))
    files = [path for path in home.rglob("*") if path.is_file()]
    assert {(file.parent, file.stat().st_mode & 0o777) for file in files} == {(sessions, 0o600)}


def test_old_sessions_are_cleared_when_a_new_one_starts(sessions):
    for session, days in (("old", 31), ("recent", 29)):
        add_one(bash("ls", session_id=session))
        then = time.time() - days * 86400
        os.utime(sessions / f"{session}.lock", (then, then))
    add_one(bash("ls", session_id="new"))
    assert {file.stem for file in sessions.iterdir()} == {"new", "recent"}


@pytest.mark.parametrize("made_once", [make_event(PreToolUse, session_id="shared")] * 2)
def test_each_test_has_state_of_its_own(project, sessions, made_once):
    loaded = load_fixture(write(project / "f.json", bash("ls").raw))
    for event in (make_event(PreToolUse), made_once, loaded):
        add_one(event)
        assert read(event) == {"calls": 1}
    assert not sessions.exists()


def test_a_sandbox_neither_sees_nor_changes_real_state():
    add_one(bash("ls"))
    with sandbox():
        assert read(bash("ls")) == {}
        add_one(bash("ls"))
    assert read(bash("ls")) == {"calls": 1}


def test_what_an_observing_rule_writes_only_observing_rules_see(project):
    def trial(event):
        add_one(event)
        return deny(json.dumps(read(event)))

    policy = Policy()
    policy.on(PreToolUse, observe=True)(trial)
    with bash("ls").session_state() as state:
        state["real"] = True
    policy.explain(bash("ls"))
    assert policy.explain(bash("ls"))[0].decision.reason == '{"real": true, "calls": 2}'
    assert read(bash("ls")) == {"real": True}


def test_an_observing_rule_that_hangs_in_its_block_holds_up_nobody(monkeypatch):
    monkeypatch.setattr(limits, "STATE_LOCK_SECONDS", 0.5)
    inside, done = threading.Event(), threading.Event()

    def trial(event):
        with event.session_state() as state:
            state["trial"] = 1
            inside.set()
            done.wait(5)

    def in_force(event):
        inside.wait(5)
        add_one(event)
        done.set()

    policy = Policy()
    policy.on(PreToolUse, observe=True)(trial)
    policy.on(PreToolUse)(in_force)
    assert [outcome.decision for outcome in policy.explain(bash("ls"))] == [None, None]
    assert read(bash("ls")) == {"calls": 1}


async def add_one_slowly(event):
    await asyncio.sleep(0)
    with event.session_state() as state:
        calls = state.get("calls", 0)
        await asyncio.sleep(0.005)
        state["calls"] = calls + 1


def test_async_rules_on_one_loop_take_turns_with_the_state():
    async def half_done(event):
        with event.session_state() as state:
            state["half"] = True
            await asyncio.sleep(0.005)
            raise KeyError

    async def in_parallel():
        return await asyncio.gather(*(policy.decide_async(bash("ls")) for _ in range(4)))

    policy = Policy()
    policy.on(PreToolUse)(add_one_slowly)
    policy.on(PreToolUse, on_failure="continue")(half_done)
    policy.on(PreToolUse, observe=True)(add_one_slowly)
    policy.on(PreToolUse)(add_one_slowly)
    assert [decision.verdict for decision in asyncio.run(in_parallel())] == [None] * 4
    assert read(bash("ls")) == {"calls": 8}


def test_tasks_of_one_rule_that_overlap_in_the_state_fail_at_once():
    async def both(event):
        await asyncio.gather(add_one_slowly(event), add_one_slowly(event))

    policy = Policy()
    policy.on(PreToolUse)(both)
    assert "open across an `await`" in policy.decide(bash("ls")).reason


def test_a_task_that_outlasts_the_block_it_was_started_in_loses_nothing():
    async def starts_a_task(event):
        with event.session_state():
            task = asyncio.create_task(add_one_slowly(event))
            await asyncio.sleep(0.001)
        await task

    asyncio.run(starts_a_task(bash("ls")))
    assert read(bash("ls")) == {"calls": 1}


def test_a_fixture_that_names_no_session_has_state_too(project):
    event = load_fixture(write(project / "f.json", {"hook_event_name": "Stop"}))
    add_one(event)
    assert read(event) == {"calls": 1}


def test_the_project_is_the_root_wherever_the_session_starts_or_goes(project, monkeypatch):
    (project / ".git").mkdir()
    assert bash("ls", cwd=str(project / "src/deep")).project == str(project)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project / "src"))
    assert bash("ls", cwd="/tmp").project == str(project)
    write(project / "src/.claude/settings.json", {})
    assert bash("ls", cwd="/tmp").project == str(project)


@pytest.mark.parametrize("start", ["", "package", "package/src"])
@pytest.mark.parametrize(
    ("path", "verdict"),
    [("secrets/key", "deny"), ("package/secrets/key", "deny"), ("docs/secrets/key", None)],
)
def test_a_package_with_settings_loses_no_guard_wherever_the_session_starts(
    project, monkeypatch, start, path, verdict
):
    (project / ".git").mkdir()
    write(project / "package/.claude/settings.json", {})
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project / start))
    event = bash(f"cat {project / path}", cwd=str(project / start))
    assert guards.protect_paths("secrets/**").decide(event).verdict == verdict


def test_a_script_is_given_the_start_folder_as_by_its_host(project, monkeypatch):
    (project / ".git").mkdir()
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project / "package"))
    policy = Policy()
    policy.wrap(PreToolUse, 'echo "$CLAUDE_PROJECT_DIR" >&2; exit 2')
    assert policy.decide(bash("ls", cwd=str(project))).reason == str(project / "package")


def test_a_home_that_is_kept_in_git_is_no_project(home):
    (home / ".git").mkdir()
    assert bash("ls", cwd=str(home / "notes")).project == str(home / "notes")
