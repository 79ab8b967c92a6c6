import pytest
from support import PAYLOADS, payload, policy_file

from hookport import Decision, Policy, PreToolUse
from hookport.protocol.table import TABLE
from hookport.testing import assert_same_both_ways, load_fixtures, make_event


@pytest.mark.parametrize("name", TABLE)
def test_a_made_event_has_the_types_of_a_real_one(name):
    made, real = make_event(name), payload(name)
    assert type(made).__name__ == name
    assert made.raw.keys() - real.keys() <= {"permission_mode"}
    for key in made.raw.keys() & real.keys():
        assert isinstance(made.raw[key], type(real[key])) or type(made.raw[key]) is float


def test_tool_arguments_pick_the_tool_and_a_typo_is_refused():
    assert make_event(PreToolUse, command="rm x").shell_commands() == [["rm", "x"]]
    assert make_event(PreToolUse, file_path="/a", content="x").tool_name == "Write"
    with pytest.raises(TypeError, match="comand"):
        make_event(PreToolUse, comand="x")


def test_paths_and_responses_follow_the_folder_and_the_tool():
    made = make_event("PostToolUse", tool_name="Write", cwd="/here")
    assert made.tool_response["filePath"] == made.args.file_path == "/here/notes.txt"


def test_both_ways_run_in_the_events_folder(project, home):
    file = policy_file(project / "p.py", "import os\npolicy.on(Stop)(lambda e: deny(os.getcwd()))")
    assert assert_same_both_ways(file, make_event("Stop", cwd=str(home)))[0].reason == str(home)


def test_same_both_ways(project):
    rules = "seen = []\npolicy.on(Stop)(lambda e: seen.append(1) or deny(str(len(seen))))"
    file = policy_file(project / "guard.py", rules)
    assert assert_same_both_ways(file, make_event("Stop"))[0].reason == "1"
    with pytest.raises(AssertionError, match="in-process"):
        assert_same_both_ways(file, [make_event("Stop")] * 2)


def test_a_loss_or_a_failure_is_not_the_same():
    policy = Policy()
    assert len(assert_same_both_ways(policy, load_fixtures(PAYLOADS))) == len(TABLE)
    policy.on("PreCompact")(lambda e: Decision(compact_instructions="x"))
    policy.on("Stop")(lambda e: 1 / 0)
    for name, cause in (("PreCompact", "compact_instructions"), ("Stop", "ZeroDivisionError")):
        with pytest.raises(AssertionError, match=cause):
            assert_same_both_ways(policy, make_event(name))
