"""`hookport dispatch`."""

import json
import sys

import pytest
from support import bash, event, hook, hookport, says, settings, write


@pytest.mark.slow
def test_dispatch_formats_and_a_flat_call(project):
    write(project / ".claude/settings.json", settings("PreToolUse", hook("cat >&2; exit 2")))
    call = {"tool": "Bash", "command": "ls"}
    run = hookport("dispatch", "--format", "classic", "--base", '{"session_id": "s"}', stdin=call)
    seen = json.loads(json.loads(run.stdout)["deny"])
    assert (seen["tool_input"], seen["session_id"]) == ({"command": "ls"}, "s")
    assert '"permissionDecision":"deny"' in hookport("dispatch", stdin=bash("ls")).stdout
    assert hookport("dispatch", "--format", "classic", stdin=event("Stop")).stdout == "{}\n"


@pytest.mark.parametrize("kind", ["--policy", "--settings", "--plugin"])
def test_dispatch_refuses_when_its_target_is_missing(project, kind):
    run = hookport("dispatch", kind, "gone", "--format", "classic", stdin=bash("ls"))
    assert "gone" in json.loads(run.stdout)["deny"]


def test_dispatch_refuses_when_its_settings_do_not_parse(project):
    file = write(project / "settings.json", "{,}")
    run = hookport("dispatch", "--settings", file, "--format", "classic", stdin=bash("ls"))
    assert "line 1" in json.loads(run.stdout)["deny"]


@pytest.mark.slow
def test_dispatch_as_a_configured_hook_does_not_start_itself_forever(project):
    itself = hook(sys.executable, args=["-m", "hookport", "dispatch"])
    other = hook(says("PreToolUse", additionalContext="once"))
    write(project / ".claude/settings.json", settings("PreToolUse", itself, other))
    run = hookport("dispatch", "--format", "classic", stdin=bash("ls", cwd=str(project)))
    assert json.loads(run.stdout) == {"additionalContext": ["once"]}
