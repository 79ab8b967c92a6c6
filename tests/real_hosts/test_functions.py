"""Functions that do what scripts did, and the ready-made checks, in the real hosts."""

import json

from support import alive, eventually, pid_in
from ways import CLAUDE, TRANSLATED, bash, each_way, native, opened

START = "from hookport import *\npolicy = Policy()\n"
CHECKS = """
policy.include(checks.after_edit("*.py", "echo formatted >> {path}; echo lint-$((6 * 7)); false"))
policy.include(checks.before_commit("echo commit-$((6 * 7)); false"))
policy.include(checks.before_stop("echo tests-$((6 * 7)); false", when_edited="*.py"))

@policy.on(PostToolUse)
def show(event):
    for change in event.changes():
        return context(f"{change.path} got {change.new.strip()}")
"""
ENVIRONMENT = """
@policy.on(SessionStart)
def greet(event):
    event.run("sh setup.sh")
"""
LATE = """
def is_first(event):
    return event.args.command == "echo first"

@policy.on(PostToolUse, background=True)
def slow(event):
    return context(event.run("echo late-context").stdout) if is_first(event) else None

@policy.on(PostToolUse, rewake=True)
def wake(event):
    return deny("wake-context") if is_first(event) else None

@policy.on(PreToolUse, timeout=1)
def hangs(event):
    return event.run("sleep 60 & echo $! > pid; wait") if "hang" in event.args.command else None
"""
HIDES = 'policy.on(PostToolUse)(lambda e: Decision(updated_output=f"hidden-{e.tool_name}"))'


def install(session, rules):
    session.host.write("guard.py", START + rules)
    session.install()


@each_way("command", "mod", *TRANSLATED, long=["mod"])
def test_the_checks_reach_the_model(way):
    with opened(way, install=False) as session:
        file = session.project / "my app.py"
        turns = [("Write", {"file_path": str(file), "content": "x = 1"})]
        turns += [bash("git commit -m x; touch committed"), "finished", "finished again"]
        session.model.turns = [native(way, turn) for turn in turns]
        install(session, CHECKS)
        shown = session.run()

        assert file.read_text().endswith("formatted\n")
        assert session.model.saw(f"{file} got x = 1")
        assert not session.has("committed")
        heard = [session.model.first_saw(f"{name}-42") for name in ("lint", "commit", "tests")]
        assert heard == [1, 2, 3]
        assert len(session.model.requests) == 4
        assert "at the end of the turn" in shown


@each_way("command", "mod")
def test_a_function_sets_variables_for_the_session(way):
    with opened(way, [bash("echo $GREETING-world")], install=False) as session:
        install(session, ENVIRONMENT)
        # Nothing that `install` could have read says that the variable is used.
        session.host.write("setup.sh", 'echo "export GREETING=hello" >>"$CLAUDE_ENV_FILE"')
        session.run()
        assert session.model.saw("hello-world")


@each_way(*CLAUDE)
def test_functions_answer_late_and_their_programs_end(way):
    turns = [bash("echo first"), bash("sleep 2"), bash("echo hang"), bash("sleep 2"), bash("true")]
    with opened(way, turns, install=False) as session:
        install(session, LATE)
        session.run()
        assert session.model.saw("late-context")
        assert session.model.saw("wake-context")
        assert session.model.saw("TimeoutError")
        pid = pid_in(session.project / "pid")
        assert eventually(lambda: not alive(pid))


@each_way(*CLAUDE, long=["sdk"])
def test_a_text_replaces_the_output_of_each_tool(way):
    with opened(way, install=False) as session:
        file = str(session.host.write("a", "hunter2 one\n"))
        session.host.write("hunter2.md", "")
        job = {"description": "Work", "prompt": "Work", "run_in_background": False}
        calls = [
            bash("cat a"),
            ("Read", {"file_path": file}),
            ("Grep", {"pattern": "one", "output_mode": "content"}),
            ("Glob", {"pattern": "*.md"}),
            ("Edit", {"file_path": file, "old_string": "one", "new_string": "two"}),
            ("Write", {"file_path": file, "content": "three"}),
            ("ToolSearch", {"query": "select:WebFetch"}),
            ("Agent", job),
        ]
        session.model.turns = [calls[:4], *calls[4:], "hunter2"]
        install(session, HIDES)
        session.run(allow=[tool for tool, _ in calls])

        last = json.dumps(session.model.requests[-1]["messages"])
        assert [tool for tool, _ in calls if f"hidden-{tool}" not in last] == []
        assert "hunter2" not in last
        assert "tool_reference" not in last
        assert way == "sdk" or "does not match" not in session.host.log.read_text()
