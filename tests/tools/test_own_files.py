"""`port`, `check`, `replay` and `diff` on the own files of Codex, Gemini CLI and Copilot CLI."""

import json

import pytest
from support import hookport, write

from hookport.policy.loading import load_policy
from hookport.testing import make_event

REFUSE = "echo no >&2; exit 2"
GEMINI = """{
  // A comment.
  "theme": "dark",
  "hooksConfig": {"disabled": ["off"]},
  "hooks": {
    "BeforeTool": [{"matcher": "run_shell_command", "sequential": true, "hooks": [
      {"name": "guard", "type": "command", "timeout": 15000,
       "env": {"WORD": "push", "WHY": "$HOME `x`"},
       "command": "sh $GEMINI_PROJECT_DIR/guard.sh"},
      {"name": "off", "type": "command", "command": "false"}]}],
    "AfterTool": [{"matcher": "*", "hooks": [{"type": "command", "command": "true"}]}],
    "AfterModel": [{"hooks": [{"type": "command", "command": "true"}]}]
  }
}"""
GEMINI_GUARD = """grep -q "run_shell_command.*$WORD" &&
printf '{"decision":"deny","reason":"%s"}' "$WHY"; :"""
COPILOT = {
    "version": 1,
    "hooks": {
        "preToolUse": [
            {"type": "command", "bash": "sh guard.sh", "powershell": "./guard.ps1"}
            | {"cwd": "my scripts", "env": {"WHERE": "$HOME/`x`"}, "timeoutSec": 5},
            {"powershell": "./windows.ps1"},
            {"bash": "true", "env": {"API_TOKEN": "hunter2"}},
        ],
        "Stop": [{"hooks": [{"exec": "true", "args": ["a b"]}]}],
    },
}
COPILOT_GUARD = """grep -q '"toolName":"bash"' &&
printf '{"permissionDecision":"deny","permissionDecisionReason":"%s"}' "$WHERE"; :"""


def grouped(event, matcher, command=REFUSE, **keys):
    handler = {"type": "command", "command": command, **keys}
    return {"hooks": {event: [{"matcher": matcher, "hooks": [handler]}]}}


def findings(*arguments):
    found = json.loads(hookport("check", "--json", *arguments).stdout)["findings"]
    return [f"{one['what']}; {one['fix']}" for one in found]


@pytest.fixture
def gemini(project):
    write(project / ".gemini/settings.json", GEMINI)
    write(project / "guard.sh", GEMINI_GUARD)


@pytest.mark.parametrize("arguments", [[], ["--settings", ".gemini/settings.json"]])
def test_a_working_gemini_hook_is_given_no_advice(gemini, arguments):
    assert findings("--host", "gemini", *arguments) == []


def test_geminis_hooks_port_and_act_the_same(gemini, project, home):
    told = hookport("port", "--host", "gemini").stdout
    assert "2 hooks ported" in told
    assert "only Gemini CLI has AfterModel" in told
    assert "switched it off" in told
    guard = load_policy("hooks_policy.py").rules()[0]
    assert (guard.written_for, guard.timeout, guard.env) == ("gemini", 15, {"WORD": "push"})
    call = {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command"}
    write(project / "push.json", call | {"tool_input": {"command": "git push"}})
    done = make_event("PostToolUse", cwd=str(project)).raw
    write(project / "done.json", done)
    assert f"{home} `x`" in hookport("replay", "--host", "gemini", "push.json").stdout
    compare = "diff", "--host", "gemini", "--settings", ".gemini/settings.json", "push.json"
    same = hookport(*compare, "done.json", "--policy", "hooks_policy.py")
    assert same.returncode == 0, same.stdout
    assert hookport(*compare, "done.json", "--command", "true").returncode == 1


def test_copilots_hooks_port_with_their_folder_and_variables(project):
    write(project / ".github/hooks/guard.json", COPILOT)
    write(project / "my scripts/guard.sh", COPILOT_GUARD)
    told = hookport("port", "--settings", ".github/hooks/guard.json").stdout
    assert "2 hooks ported" in told
    assert "--host copilot --scope project" in told
    assert 'no "bash" or "command"' in told
    assert "version" not in told
    assert "hunter2" not in (project / "hooks_policy.py").read_text()
    event = make_event("PreToolUse", cwd=str(project))
    assert load_policy("hooks_policy.py").decide(event).reason == "$HOME/`x`"


@pytest.mark.parametrize(
    ("file", "document", "finding"),
    [
        (".gemini/settings.json", grouped("PreToolUse", "*"), "write BeforeTool"),
        (".gemini/settings.json", grouped("BeforeTool", "Bash"), "run_shell_command"),
        (".gemini/settings.json", grouped("BeforeTool", "*", timeout=15), "write 15000"),
        (".codex/hooks.json", grouped("PreToolUse", "Bash,Edit"), "never fires"),
        (".codex/hooks.json", grouped("Stop", "", "cd $CLAUDE_PROJECT_DIR"), "git rev-parse"),
        (".codex/hooks.json", grouped("Stop", "", timeout=1.5), "drops the whole file"),
        (".github/hooks/a.json", {"hooks": {"preTooluse": [{"bash": "true"}]}}, "write preToolUse"),
        (".github/hooks/a.json", grouped("preToolUse", "*"), "leave it out"),
        (".github/hooks/a.json", grouped("PreToolUse", "*", "grep toolArgs"), "read tool_name"),
    ],
)
def test_plain_check_finds_mistakes_in_every_agents_terms(project, file, document, finding):
    write(project / file, document)
    (found,) = findings()
    assert finding in found


def test_a_refusal_in_another_agents_format_is_found_on_a_fixture(project):
    write(project / "own.json", grouped("BeforeTool", "*", "exit 2"))
    write(project / "call.json", make_event("PreToolUse", cwd=str(project)).raw)
    (found,) = findings("--host", "gemini", "--settings", "own.json", "call.json")
    assert found.endswith('print {"decision":"deny","reason":"why"}')


def test_a_file_of_claude_codes_stays_claude_codes(project):
    write(project / ".claude/settings.json", grouped("PreToolUse", "Bash"))
    for named in ([], ["--settings", ".claude/settings.json"]):
        source = hookport("port", "--host", "gemini", "--dry-run", *named).stdout
        assert "policy.wrap(PreToolUse" in source
        assert "written_for" not in source


@pytest.mark.parametrize("arguments", [{"command": "git push"}, '{"command": "git push"}'])
def test_copilots_own_payload_is_a_fixture(project, arguments):
    write(project / ".github/hooks/guard.json", COPILOT)
    write(project / "my scripts/guard.sh", COPILOT_GUARD)
    write(project / "call.json", {"toolName": "bash", "toolArgs": arguments})
    assert "PreToolUse\tdeny" in hookport("replay", "--host", "copilot", "call.json").stdout


def test_replay_does_not_run_our_own_entries_after_a_failed_call(project):
    write(project / ".gemini/settings.json", grouped("BeforeTool", "*"))
    hookport("port", "--host", "gemini", "--out", "p.py")
    assert hookport("install", "p.py", "--host", "gemini", "--scope", "project").returncode == 0
    listed = hookport("replay", "--host", "gemini", "--bash", "ls").stderr
    assert REFUSE in listed
    assert "relay.sh" not in listed


@pytest.mark.parametrize(("matcher", "ported"), [("", 0), ("auto", 0), ("manual", 1)])
def test_a_hook_for_geminis_automatic_compression_stays(project, matcher, ported):
    write(project / ".gemini/settings.json", grouped("PreCompress", matcher, "true"))
    told = hookport("port", "--host", "gemini", "--dry-run").stdout
    assert told.count("policy.wrap(") == ported
    assert ("on an automatic PreCompress" in told) != ported
