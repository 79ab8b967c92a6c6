"""One table of scenarios, one policy file, every way in."""

from dataclasses import dataclass

import pytest
from support import hook, settings
from ways import ALL, BRIDGED, CLAUDE, bash, opened, param

NOT_SDK = tuple(way for way in ALL if way != "sdk")
SUBAGENT = "Agent", {"description": "Work", "prompt": "Work", "run_in_background": False}


@dataclass
class Scenario:
    """Fields of text are lists, joined by `|`."""

    turns: list
    prompts: str = "hello"
    made: str = ""
    not_made: str = ""
    model_saw: str = ""
    model_never_saw: str = ""
    user_saw: str = ""
    fired: str = ""
    requests: int | None = None
    ways: tuple = ALL
    files: dict | None = None
    allow: tuple = ("Bash", "Write", "mcp__notes__lookup")


def refused(name, reason, **more):
    return Scenario([bash(f"touch {name}")], not_made=name, model_saw=reason, **more)


# fmt: off
TABLE = {
    "no opinion": Scenario(
        [bash("touch plain")], made="plain", model_never_saw="hookport:", requests=2,
        fired="UserPromptSubmit|PreToolUse|PostToolUse|Stop"),
    "session": Scenario(
        [], model_saw="start-context startup", fired="SessionStart|SessionEnd", ways=NOT_SDK),
    "deny": refused("forbidden", "rule says no"),
    "deny after prints": refused("noisy-forbidden", "rule says no"),
    "ask with nobody there": refused("asking", ""),
    "defer": refused("deferred", ""),
    "halt": refused("halting", "", requests=1),
    "halt after a call": Scenario([bash("echo enough")], requests=1),
    "allow": Scenario([bash("touch allowed")], made="allowed", allow=()),
    "rewrite": Scenario([bash("touch original")], made="rewritten", not_made="original"),
    "context around a call": Scenario(
        [bash("echo annotated")], model_saw="before-context|after-context", requests=2),
    "feedback": Scenario([bash("echo criticised")], model_saw="that was wrong", requests=2),
    "replaced output": Scenario(
        [bash("echo hunter$((1+1))")], model_saw="[hidden]", model_never_saw="hunter2"),
    "failed call": Scenario([bash("exit 3")], model_saw="failure-context", requests=2),
    "text for the user": Scenario(
        [bash("touch announced")], made="announced", user_saw="note for the user"),
    "protected file": Scenario(
        [("Write", {"file_path": "protected.txt", "content": "x"})],
        not_made="protected.txt", model_saw="that file is protected"),
    "parallel calls": Scenario(
        [[bash("touch one"), bash("touch forbidden"), bash("touch two")]],
        made="one|two", not_made="forbidden"),
    "mcp": Scenario(
        [("mcp__notes__lookup", {"tool": "forbidden"}), ("mcp__notes__lookup", {"tool": "saw"})],
        model_saw="not that tool|got note=rewritten note tool=saw password [hidden]",
        model_never_saw="hunter2|tool=forbidden"),
    "blocked prompt": Scenario([], "a secret", user_saw="no secrets in prompts", requests=0),
    "prompt context": Scenario([], "annotate", model_saw="prompt-context", requests=1),
    "back to work": Scenario(
        ["half done", bash("touch tested"), "half done"],
        made="tested", model_saw="run the tests first", requests=3),
    "back to work has a cap": Scenario(["never done"] * 20, requests=9),
    "subagent": Scenario(
        [SUBAGENT, bash("touch forbidden")], not_made="forbidden",
        model_saw="subagent-context|rule says no", fired="SubagentStart|SubagentStop"),
    # Wrapped scripts
    "script exits 2": refused("script-exit-2", "script says no"),
    "script denies": refused("script-json", "script denies"),
    "script rewrites": Scenario([bash("touch script-rewrite")], made="rewritten"),
    "script fails": Scenario(
        [bash("touch script-fails")], made="script-fails", user_saw="script trouble"),
    "background script": Scenario(
        [bash("echo late"), bash("sleep 2"), bash("true")], model_saw="late-context"),
    "rewake": Scenario([bash("echo wake"), bash("sleep 2")], model_saw="wake-context"),
    # Broken rules
    "rule raises": refused("raises", "KeyError at|guard.py:", model_never_saw="a secret"),
    "rule exits": refused("exits", "SystemExit"),
    "rule returns True": refused("returns-true", "returned bool"),
    "rule misspells": refused("misspelt", "dney"),
    "rule hangs": refused("hangs", "TimeoutError"),
    "a broken Stop does not block": Scenario(["broken stop"], requests=1, user_saw="RuntimeError"),
    # Events of Claude Code alone
    "permission granted": Scenario([bash("touch granted")], made="granted", allow=(), ways=CLAUDE),
    "permission refused": refused("refused", "not granted", allow=(), ways=CLAUDE),
    "slash command": Scenario(
        [], "/banned", files={".claude/commands/banned.md": "Go"}, requests=0,
        user_saw="not that command", ways=CLAUDE),
    "shell in a skill": Scenario(
        [], "/shell", files={".claude/commands/shell.md": "!`touch forbidden`"},
        not_made="forbidden", fired="PreSkillShellCommand", ways=CLAUDE),
    "instructions and folders": Scenario(
        [bash("cd sub"), ("Read", {"file_path": "a"}), bash("sleep 0.5")],
        files={"sub/CLAUDE.md": "Be brief", "sub/a": "a",
               ".claude/settings.json": settings("CwdChanged", hook("true"))},
        fired="InstructionsLoaded|CwdChanged|PostToolBatch", ways=CLAUDE),
    "compaction": Scenario([], "hello|/compact", fired="PreCompact|PostCompact", ways=CLAUDE),
    "blocked compaction": Scenario(
        [], "hello|/compact", files={"want-no-compaction": ""}, user_saw="no compaction",
        ways=CLAUDE),
    "model switch": Scenario(
        [], "hello|/model haiku|hello", fired="PreModelSwitch|PostModelSwitch", ways=CLAUDE),
    "tasks": Scenario(
        [("TaskCreate", {"subject": "forbidden", "description": "x"}),
         ("TaskCreate", {"subject": "fine", "description": "x"}),
         ("TaskUpdate", {"taskId": "2", "status": "completed"})],
        model_saw="no such task", fired="TaskCreated|TaskCompleted", ways=CLAUDE),
}
# fmt: on


def items(text):
    return text.split("|") if text else []


@pytest.mark.parametrize(
    ("way", "scenario"),
    [param(way, row, id=name) for name, row in TABLE.items() for way in row.ways],
)
def test_scenario(way, scenario):
    with opened(way, scenario.turns) as session:
        for name, text in (scenario.files or {}).items():
            session.host.write(name, text)
        if "mcp__" in str(scenario.turns):
            session.add_mcp_server()
        session.host.env |= {"CLAUDE_CODE_ENABLE_TASKS": "1", "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"}
        shown = session.run(*items(scenario.prompts), allow=scenario.allow)
        print(shown[-5000:])
        fired = {event["hook_event_name"] for event in session.events()}
        model = session.model
        assert [name for name in items(scenario.made) if not session.has(name)] == []
        assert [name for name in items(scenario.not_made) if session.has(name)] == []
        assert [text for text in items(scenario.model_saw) if not model.saw(text)] == []
        assert [text for text in items(scenario.model_never_saw) if model.saw(text)] == []
        assert [text for text in items(scenario.user_saw) if text not in shown] == []
        assert set(items(scenario.fired)) <= fired
        assert scenario.requests in (None, len(model.requests))
        assert "PreToolUse" in fired or not any(isinstance(t, tuple) for t in scenario.turns)
        if way in BRIDGED:
            assert "-context" not in shown  # it is for the model alone
