"""Where an agent keeps events from a policy that is rightly installed, the user is told."""

import pytest
from support import hookport, policy_file


@pytest.mark.parametrize(
    ("host", "event", "words"),
    [("gemini", "PreToolUse", "gemini --acp"), ("codex", "PostToolUse", "unredacted")],
)
def test_install_warns_only_a_policy_that_it_bears_on(host, event, words, project):
    for name, count in (("Stop", 0), (event, 1)):
        policy_file(project / "guard.py", f"policy.on({name})(print)\npolicy.on({name})(repr)")
        run = hookport("install", "guard.py", "--host", host)
        assert (run.returncode, run.stderr.count(words)) == (0, count), run.stderr


def test_status_names_geminis_gap_in_its_one_line(project, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    policy_file(project / "guard.py", "policy.on(PreToolUse)(print)")
    hookport("install", "guard.py", "--host", "gemini")
    (line,) = hookport("status").stdout.splitlines()
    assert "in force, but no call is checked under `gemini --acp`" in line
