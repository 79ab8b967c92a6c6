"""Cursor and VS Code, which run Claude Code's entries. Their payloads are from public reports."""

import json
import os
import subprocess

import pytest
from support import hookport, policy_file

RULES = """
    @policy.on(PreToolUse, matcher="Bash")
    def judge(event):
        answers = {"no": deny(event.cwd), "unsure": ask("sure?"), "old": rewrite(command="new")}
        return answers.get(event.shell_commands()[0].name)
"""


def payload_of(editor, project, command):
    call = {"tool_input": {"command": command}}
    if editor == "Cursor":
        session = {"cursor_version": "2", "conversation_id": "a", "workspace_roots": [str(project)]}
        return session | call | {"hook_event_name": "preToolUse", "cwd": "", "tool_name": "Shell"}
    session = {"timestamp": "2026-01-01T00:00:00Z", "session_id": "a", "cwd": str(project)}
    return session | call | {"hook_event_name": "PreToolUse", "tool_name": "run_in_terminal"}


@pytest.fixture
def run_entry(project):
    policy_file(project / "guard.py", RULES)
    assert hookport("install", "guard.py").returncode == 0
    settings = json.loads((project / ".claude/settings.local.json").read_text())
    entry = settings["hooks"]["PreToolUse"][0]["hooks"][0]
    argv = [entry["command"], *entry["args"]] if "args" in entry else ["sh", "-c", entry["command"]]
    env = os.environ | {"CLAUDE_PROJECT_DIR": str(project)}
    return lambda payload: subprocess.run(
        argv, input=json.dumps(payload), env=env, capture_output=True, text=True
    )


@pytest.mark.parametrize("editor", ["Cursor", "VS Code"])
def test_the_shell_tool_is_shown_to_rules_and_the_user_is_told_once(editor, project, run_entry):
    runs = [run_entry(payload_of(editor, project, line)) for line in ("ls", "no", "unsure", "old")]
    assert [run.returncode for run in runs] == [0, 2, 2, 2]
    told = [f"does not support {editor}" in run.stdout for run in runs]
    assert told == [True, False, False, False]
    answer = json.loads(runs[1].stdout)["hookSpecificOutput"]
    assert (answer["permissionDecision"], runs[1].stderr) == ("deny", f"{project}\n")


def test_another_tool_of_cursors_goes_ahead_with_the_notice(project, run_entry):
    run = run_entry(payload_of("Cursor", project, "no") | {"tool_name": "Write"})
    assert (run.returncode, "are not covered" in run.stdout) == (0, True)
