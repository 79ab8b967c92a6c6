"""Functions and unchanged scripts are given the conversation in each real host."""

import json
import shutil

from support import ROOT
from ways import BRIDGED, TRANSLATED, bash, each_way, native, opened

KEEPS = """
import json
from hookport import *

policy = Policy()

def keep(event):
    messages = [
        [message.role, message.text, [[call.tool_name, call.tool_input] for call in message.calls]]
        for message in event.transcript()
    ]
    with open(f"{event.project}/events.jsonl", "a") as file:
        print(json.dumps(event.payload | {"messages": messages}), file=file)

for kind in (SessionStart, UserPromptSubmit, PreToolUse, Stop, SubagentStop):
    policy.on(kind)(keep)
"""
LOOP = 'policy.wrap(Stop, "sh until_finished.sh")\n'


def tools_of(event):
    return [tool for _, _, calls in event["messages"] for tool, _ in calls]


def answers_of(event):
    return [text for role, text, _ in event["messages"] if role == "assistant" and text]


@each_way("command", "mod", "sdk", *TRANSLATED, *BRIDGED, long=["mod", "sdk"])
def test_a_loop_ends_at_the_answer_that_has_the_phrase(way):
    with opened(way, install=False) as session:
        file = str(session.project / "notes.txt")
        turns = [["I will say FINISHED later.", bash("echo FINISHED")]]
        turns += [("Write", {"file_path": file, "content": "x"}), "Not yet, café."]
        turns += ["All FINISHED.", "One too many."]
        session.model.turns = [native(way, turn) for turn in turns]
        shutil.copy(ROOT / "fixtures/scenarios/until_finished.sh", session.project)
        is_claude = way not in TRANSLATED + BRIDGED
        # Claude Code may run a hook before it has saved the answer, so the script is not run there.
        second_round = 'policy.on(Stop)(lambda e: None if e.stop_hook_active else deny("Go on"))'
        session.host.write("guard.py", KEEPS + (second_round if is_claude else LOOP))
        session.install()
        shown = session.run("hello")

        assert way == "sdk" or "hookport:" not in shown  # The SDK warns of SessionStart.
        assert len(session.model.requests) == 4
        assert session.events("UserPromptSubmit")[0]["messages"] == [["user", "hello", []]]
        assert session.events("PreToolUse")[0]["messages"][0] == ["user", "hello", []]
        first, last = session.events("Stop")
        prompt, command, write, answer = first["messages"]
        assert prompt == ["user", "hello", []]
        assert command[1] == "I will say FINISHED later."
        assert command[2][0][1]["command"] == "echo FINISHED"
        assert write[2][0][1]["file_path"] == file
        assert tools_of(first) == ["Bash", "Write"]
        assert answer == ["assistant", "Not yet, café.", []]
        assert answers_of(last)[1:] == ["Not yet, café.", "All FINISHED."]
        assert last["last_assistant_message"] == "All FINISHED."
        if not is_claude:
            rounds = (session.project / "rounds").read_text().splitlines()
            assert list(map(json.loads, rounds)) == ["Not yet, café.", "All FINISHED."]
            assert list(session.host.home.glob(".local/state/hookport/transcripts/*")) == []


@each_way("command", "codex", "copilot", *BRIDGED, long=["codex", "copilot", *BRIDGED])
def test_a_subagent_has_a_conversation_of_its_own(way):
    job = {"description": "Work", "prompt": "Work", "run_in_background": False}

    def reply(request):
        """Codex runs the two agents side by side, so the order of their requests is open."""
        said = json.dumps(request.get("messages") or request["input"])
        if "outer-task" in said:
            return native(way, bash("sleep 5")) if "sleep 5" not in said else "outer answer"
        return "inner answer" if "echo inner" in said else native(way, bash("echo inner"))

    with opened(way, [("Agent", job), *[reply] * 8], install=False) as session:
        session.host.write("guard.py", KEEPS)
        session.install()
        session.run("outer-task")

        inner = session.events("SubagentStop")[0]
        assert (tools_of(inner), answers_of(inner)) == (["Bash"], ["inner answer"])
        assert "Work" in inner["messages"][0][1]
        calls = [event for event in session.events("PreToolUse") if event.get("agent_id")]
        if way != "command":  # Claude Code may not have saved anything of the subagent by then.
            assert "Work" in calls[0]["messages"][0][1]
        outer = session.events("Stop")[0]
        assert (tools_of(outer), answers_of(outer)) == (["Agent", "Bash"], ["outer answer"])


@each_way(*TRANSLATED, "omp", long=[*TRANSLATED, "omp"])
def test_an_mcp_tool_has_claude_codes_name(way):
    with opened(way, [("mcp__notes__lookup", {"note": "x"})], install=False) as session:
        session.add_mcp_server()
        session.host.write("guard.py", KEEPS)
        session.install()
        session.run()
        assert tools_of(session.events("Stop")[0]) == ["mcp__notes__lookup"]


@each_way("codex")
def test_the_calls_that_codex_makes_from_javascript_are_there(way):
    _, patch = native(way, ("Write", {"file_path": "notes.txt", "content": "x"}))
    script = 'await tools.exec_command({cmd: "echo inner", login: false});'
    script += f"await tools.apply_patch({json.dumps(patch)})"
    with opened(way, [("exec", script)], install=False) as session:
        del session.host.config["model"]
        session.host.write("guard.py", KEEPS)
        session.install()
        session.host.trust()
        session.host.run("hello")

        (stop,) = session.events("Stop")
        assert stop["messages"][0] == ["user", "hello", []]
        assert [call for _, _, calls in stop["messages"] for call in calls][1:] == [
            ["Bash", {"command": "echo inner"}],
            ["Write", {"file_path": str(session.project / "notes.txt"), "content": "x\n"}],
        ]


@each_way("command", "codex", long=["command"])
def test_a_compaction_takes_nothing_out_and_its_summary_is_no_reply(way):
    with opened(way, ["first", "the summary"], install=False) as session:
        session.host.write("guard.py", KEEPS)
        session.install()
        session.run("one", "/compact", "two")
        texts = [text for _, text, _ in session.events("Stop")[-1]["messages"]]
        assert texts == ["one", "first", "two", "done"]
