import json
import sys

import pytest
from support import event, hook, hookport, policy_file, says, settings, write


@pytest.fixture(autouse=True)
def files(project):
    write(project / "ok.sh", "#!/bin/sh\n# $CLAUDE_NOT_REAL\nexit 0").chmod(0o755)
    write(project / "plain.sh", "exit 0")
    write(project / "ghost.sh", "#!/usr/bin/env no-such-shell").chmod(0o755)
    write(project / "crlf.sh", "#!/bin/sh\r\nexit 0").chmod(0o755)
    write(project / "reads.sh", 'echo "$CLAUDE_CHANGED_FILE"')
    write(project / "reads.py", 'import os; os.environ.get("CLAUDE_FILE_PATH")')
    for name in ("PreToolUse", "PostToolUse", "Stop"):
        write(project / f"fixtures/{name}.json", event(name, cwd=str(project)).raw)


def findings(project, document=None, *arguments):
    if document:
        write(project / ".claude/settings.json", document)
    run = hookport("check", *arguments, "--json")
    found = json.loads(run.stdout)["findings"]
    assert run.returncode == bool(found)
    assert all(finding["file"] and finding["fix"] for finding in found)
    return [f"{finding['what']}; {finding['fix']}" for finding in found]


def before(*handlers, **group):
    return settings("PreToolUse", *handlers, **group)


def prints(answer):
    return hook(f"echo '{json.dumps(answer)}'")


TRUE = hook("true")
WITHOUT_RUNNING = {
    "is missing": before({"type": "command"}),
    'write "Bash"': before(TRUE, matcher="bash"),
    'write "Write"': before(TRUE, matcher="Edit|write"),
    '"if": "Bash(git *)"': before(TRUE, matcher="Bash(git *)"),
    '"mcp__server__.*"': before(TRUE, matcher="mcp__server"),
    "one of startup": settings("SessionStart", TRUE, matcher="start"),
    "ignores the matcher": settings("Stop", TRUE, matcher="Bash"),
    "together with": before(hook("true", **{"if": "Edit(*.py)"}), matcher="Bash"),
    "gone.sh does not exist": before(hook('"$CLAUDE_PROJECT_DIR"/gone.sh')),
    "gone.py does not exist": before(hook(sys.executable, args=["gone.py"])),
    "not executable": before(hook("./plain.sh")),
    "not on PATH": before(hook("no-such-program x")),
    "no-such-shell": before(hook("./ghost.sh")),
    "CRLF": before(hook("./crlf.sh")),
    "unquoted": before(hook("$CLAUDE_PROJECT_DIR/ok.sh")),
    "no shell to expand": before(hook("sh", args=["$CLAUDE_PROJECT_DIR/ok.sh"])),
    ".tool_name": before(hook('echo "$CLAUDE_TOOL_NAME"')),
    "$CLAUDE_CHANGED_FILE in reads.sh": before(hook("sh reads.sh")),
    "milliseconds": before(hook("true", timeout=5000)),
    "twice": before(TRUE, TRUE),
    "drops every hook": before({"type": "comand", "command": "true"}),
    'no "url"': settings("Stop", {"type": "http"}),
    'write "onFailure"': before(hook("true", onfailure="block")),
    'write "timeout"': before(hook("true", timout=5)),
    "inside a handler": before(hook("true", matcher="Bash")),
    "turns off": before(TRUE) | {"disableAllHooks": True},
    '"if": "Bash(rm *)"': before(TRUE, matcher="Edit|Bash(rm *)"),
    'write "Read"': before(TRUE, matcher="^(read|Edit)$"),
    "strict.sh does not exist": before(hook("bash -eo pipefail strict.sh")),
    "guard does not exist": before(hook("sh guard")),
    "closed.sh does not exist": before(hook("./closed.sh || exit 2")),
    "$CLAUDE_TOOL_NAME does not": before(hook("bash -c 'echo \"$CLAUDE_TOOL_NAME\"'")),
    "$CLAUDE_TOOL_INPUT does not": before(hook('echo "${CLAUDE_TOOL_INPUT:-}"')),
    "$CLAUDE_FILE_PATH in reads.py": before(hook(sys.executable, args=["reads.py"])),
}
ON_FIXTURES = {
    "exit 1 does not block": before(hook("echo no >&2; exit 1")),
    "other text": before(hook(f"echo hi; {says('PreToolUse', permissionDecision='deny')}")),
    "more than one JSON": before(hook("""echo '{"continue":true}'; echo '{"continue":true}'""")),
    'add "hookEventName": "PreToolUse"': before(prints({"hookSpecificOutput": {}})),
    '"decision": "block"': before(prints({"decision": "deny"})),
    "continue_": before(prints({"continue_": False})),
    "lets the tool run": before(prints({"continue": False})),
    "drops command": before(hook(says("PreToolUse", updatedInput={"timeout": 1}))),
    "stop_hook_active": settings("Stop", hook("exit 2")),
    "inside hookSpecificOutput": before(prints({"permissionDecision": "deny"})),
    "ignored on PostToolUse": settings(
        "PostToolUse", hook(says("PostToolUse", permissionDecision="deny"))
    ),
    'write "permissionDecision"': before(hook(says("PreToolUse", permission_decision="deny"))),
    "a mod's": before(prints({"block": True})),
    "on stderr": before(hook("""echo '{"decision":"block"}' >&2""")),
}


@pytest.mark.parametrize("text", WITHOUT_RUNNING)
def test_found_without_running(project, text):
    assert [text in finding for finding in findings(project, WITHOUT_RUNNING[text])] == [True]


@pytest.mark.parametrize("text", ON_FIXTURES)
def test_found_on_fixtures(project, text):
    assert findings(project, ON_FIXTURES[text]) == []
    assert [text in finding for finding in findings(project, None, "fixtures")] == [True]


def test_a_correct_configuration_draws_no_finding(project):
    lines = [
        '"$CLAUDE_PROJECT_DIR"/ok.sh',
        'sh "${CLAUDE_PROJECT_DIR}/plain.sh"',
        'D=$CLAUDE_PROJECT_DIR; "$D/ok.sh"',
        "[ -x ./optional.sh ] && ./optional.sh; exit 0",
        'echo "${CLAUDE_MAYBE:-x} $CLAUDE_MINE" > /dev/null',
        "cat",
        "export A=1; ./ok.sh --ignore=old.py",
        "bash -c '[[ -d $CLAUDE_PROJECT_DIR ]]'",
        "case $CLAUDE_PROJECT_DIR in /*) ;; esac",
        ': "${CLAUDE_LEVEL:=0}" "$CLAUDE_LEVEL" "${CLAUDE_LOG_FILE:-}"',
        "env -C / ./bin/true",
        "echo no >&2; exit 2",
        says("PreToolUse", updatedInput={"command": "ls"}),
    ]
    matchers = ("Edit|Write", "mcp__a__.*", "Task(Create|Update)", "^(Read|Grep)$")
    groups = [{"matcher": "Bash|mcp__a__b", "hooks": [hook(line, timeout=1800) for line in lines]}]
    groups += [{"matcher": matcher, "hooks": [TRUE]} for matcher in matchers]
    stop = settings("Stop", hook("""grep -q '"stop_hook_active":true' || exit 2"""), matcher="")
    document = {"env": {"CLAUDE_MINE": "1"}, "hooks": {"PreToolUse": groups} | stop["hooks"]}
    write(project / ".claude/settings.json", document)
    policy_file(project / "guard.py", "policy.on(PreToolUse)(lambda e: None)")
    hookport("install", "guard.py", "--record")
    assert findings(project, None, "fixtures") == []


def test_what_install_wrote(project):
    guard = policy_file(project / "guard.py", "policy.on(PreToolUse)(lambda e: None)")
    hookport("install", "guard.py", "--via", "mod")
    assert findings(project) == []
    hookport("install", "guard.py", "--scope", "user")
    (code,) = project.glob(".claude/skills/*/hooks")
    (code / "worker.ts").write_text("// an older one")
    record = code / "installed.ts"
    record.write_text(record.read_text().replace(sys.executable, "/gone/python"))
    guard.unlink()
    found = "\n".join(findings(project))
    assert all(x in found for x in ("stale", "/gone/python", "twice", "guard.py does not exist"))


def test_a_mod_is_run_on_fixtures_unless_it_is_switched_off(project):
    policy_file(project / "guard.py", "policy.on(PreToolUse)(lambda e: 1 / 0)")
    hookport("install", "guard.py", "--via", "mod")
    assert ["ZeroDivisionError" in found for found in findings(project, None, "fixtures")] == [True]
    off = {"enabledPlugins": {"hookport-guard-local@skills-dir": False}}
    assert ["is off" in found for found in findings(project, off, "fixtures")] == [True]
