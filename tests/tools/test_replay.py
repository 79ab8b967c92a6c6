"""`replay`, as a function."""

import os

import pytest
from support import bash, event, policy_file, says, write

from hookport.tools.fixtures import read_fixtures, shell_call
from hookport.tools.replay import Options, replay
from hookport.tools.runs import Runner
from hookport.tools.targets import Target

COUNTING = """
    policy = Policy(log=True)

    @policy.on(PreToolUse)
    def count(event):
        with event.session_state() as state:
            state["calls"] = state.get("calls", 0) + 1
            return deny(f"call {state['calls']}")
"""


def replayed(kind, value, fixtures, **options):
    with Runner(Target(kind, value)) as runner:
        runner.prepare()
        return list(replay(runner, fixtures, Options(**options)))


def calls(*lines):
    return [shell_call(line, ".") for line in lines]


def test_a_failure_is_a_result_too(project):
    line = f"grep -q fails && exit 1; {says('PreToolUse', permissionDecision='ask')}"
    asked, failed = replayed("command", line, calls("ls", "fails"))
    assert (asked.verdict, asked.problems) == ("ask", [])
    assert (failed.verdict, len(failed.problems)) == ("-", 1)


def test_fixtures_run_one_at_a_time(project):
    results = replayed("command", "mkdir lock && sleep 0.05 && rmdir lock", calls(*"abcd"))
    assert [result.problems for result in results] == [[]] * 4


def test_jobs_keep_each_fixture_in_its_own_folder(project):
    rules = "import os, time\npolicy.on(Stop)(lambda e: time.sleep(0.05) or deny(os.getcwd()))"
    policy_file(project / "p.py", rules)
    folders = [str(project / name) for name in "aabbc"]
    for number, folder in enumerate(folders):
        os.makedirs(folder, exist_ok=True)
        write(project / f"fixtures/{number}.json", event("Stop", cwd=folder).raw)
    results = replayed("policy", "p.py", read_fixtures("fixtures"), jobs=4)
    assert [result.effect["reason"] for result in results] == folders
    assert os.getcwd() == str(project)


def test_a_result_comes_before_the_next_fixture_is_read(project):
    fixtures = iter(calls("a", "b", "c"))
    with Runner(Target("command", "true")) as runner:
        runner.prepare()
        results = replay(runner, fixtures, Options())
        next(results)
        results.close()
    assert [fixture.place for fixture in fixtures] == ["b", "c"]


def test_state_and_log_are_its_own(project, home):
    policy_file(project / "p.py", COUNTING)
    for _ in range(2):
        results = replayed("policy", "p.py", calls("a", "b"))
        assert [result.effect["reason"] for result in results] == ["call 1", "call 2"]
    assert [path.name for path in home.rglob("*")] == [".cache"]
    assert os.listdir(project) == ["p.py"]


@pytest.mark.parametrize("cwd", [None, "."])
def test_a_fixture_from_another_machine_is_moved_here(project, cwd):
    given = {"tool_name": "Write", "tool_input": {"file_path": "/far/src/a"}, "cwd": "/far"}
    write(project / "a.json", event("PreToolUse", **given).raw)
    rules = "policy.wrap(PreToolUse, 'pwd >&2; exit 2', when='Write(/src/*)')"
    policy_file(project / "p.py", rules)
    (result,) = replayed("policy", "p.py", read_fixtures("a.json", cwd=cwd))
    assert result.effect["reason"] == str(project)


def test_a_misspelt_event_is_named(project):
    write(project / "a.json", {"hook_event_name": "PreTooluse"})
    notes = []
    with Runner(Target("command", "exit 2"), note=notes.append) as runner:
        runner.prepare(lists_scripts=False)
        list(replay(runner, read_fixtures("a.json"), Options()))
    assert notes[1:] == [f"{project}/a.json: there is no event 'PreTooluse'"]


def test_what_the_host_ignores_is_told_and_is_no_failure(project):
    policy_file(project / "p.py", "policy.on(SessionEnd)(lambda e: deny('no'))")
    write(project / "f/a.json", event("SessionEnd").raw)
    write(project / "f/b.json", bash("ls").raw)
    ended, other = replayed("policy", "p.py", read_fixtures("f"))
    assert (ended.verdict, ended.problems, other.losses) == ("-", [], [])
    assert "no effect on SessionEnd" in ended.losses[0]
