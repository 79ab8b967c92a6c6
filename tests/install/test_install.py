import json
import subprocess
import sys

import pytest
from support import bash, git, hook, hookport, policy_file, settings, snapshot_of, write

RULES = """
    policy.on(PreToolUse, matcher="Bash")(lambda e: deny("no"))
    policy.on(Stop)(lambda e: None)
"""
WAYS = [["--via", "command"], ["--via", "mod"], ["--host", "omp"], ["--host", "opencode"]]
THEIRS = '\ufeff{\r\n\t"model":   "é",\r\n\t"hooks": {"Stop": [{"hooks": [%s]}]}\r\n}'


@pytest.fixture(autouse=True)
def guard(project):
    return policy_file(project / "guard.py", RULES)


def entries(project, name="settings.local.json"):
    hooks = json.loads((project / ".claude" / name).read_bytes()).get("hooks", {})
    return {event: [h for group in hooks[event] for h in group["hooks"]] for event in hooks}


def test_entries_are_for_just_the_policys_events_and_fail_closed(project):
    assert hookport("install", "guard.py").returncode == 0
    found = entries(project)
    assert {name: found[name][0].get("onFailure") for name in found} == {
        "PreToolUse": "block",
        "Stop": None,
    }
    assert found["Stop"][0]["command"] == sys.executable


def test_a_rule_that_the_entries_cannot_reach_is_told(project, guard):
    hookport("install", "guard.py")
    policy_file(guard, RULES + "    policy.on(UserPromptSubmit)(lambda e: None)")
    (entry,) = entries(project)["PreToolUse"]
    stdin = json.dumps(bash("ls").raw).encode()
    run = subprocess.run([entry["command"], *entry["args"]], input=stdin, capture_output=True)
    assert "UserPromptSubmit are not installed" in json.loads(run.stdout)["systemMessage"]


@pytest.mark.parametrize("scope", ["local", "project", "user"])
@pytest.mark.parametrize("way", WAYS, ids=lambda way: way[1])
def test_install_repeats_safely_and_uninstall_restores_every_byte(
    project, home, tmp_path, guard, way, scope
):
    for file in (project / ".claude/settings.json", project / ".claude/settings.local.json"):
        write(file, "").write_bytes((THEIRS % json.dumps(hook("true"))).encode())
    write(home / ".claude/settings.json", '{"model": "x"}')
    arguments = ["guard.py", *way, "--scope", scope]
    before = snapshot_of(tmp_path)
    assert "would" in hookport("install", *arguments, "--dry-run").stdout
    assert snapshot_of(tmp_path) == before
    hookport("install", *arguments)
    installed = snapshot_of(tmp_path)
    assert installed != before
    assert json.loads(hookport("install", *arguments, "--json").stdout)["changes"] == []
    if scope == "project":
        written = b"".join(
            content for name, content in installed.items() if content != before.get(name)
        )
        assert str(tmp_path).encode() not in written
        assert sys.prefix.encode() not in written
    source = guard.read_text()
    guard.write_text("open('loaded', 'w')")
    assert hookport("uninstall", *arguments).returncode == 0
    guard.write_text(source)
    assert snapshot_of(tmp_path) == before


@pytest.mark.parametrize("way", WAYS, ids=lambda way: way[1])
def test_a_local_install_stays_out_of_git(project, way):
    git("init")
    hookport("install", "guard.py", *way)
    assert git("status", "--porcelain", "-uall") == b"?? guard.py\n"


def test_one_way_replaces_the_other_and_leaves_other_policies(project):
    policy_file(project / "other.py", RULES)
    for arguments in (["other.py"], ["guard.py"], ["./guard.py", "--via", "mod"]):
        hookport("install", *arguments)
    assert ["other.py" in str(entry) for entry in entries(project)["Stop"]] == [True]
    hookport("install", "guard.py")
    assert (len(entries(project)["Stop"]), list(project.glob(".claude/skills/*"))) == (2, [])
    assert "run twice" in hookport("install", "guard.py", "--scope", "user").stderr
    hookport("uninstall")
    assert entries(project) == {}


def test_a_bridge_keeps_its_policy_when_none_is_named(project):
    for arguments in ([], ["guard.py"], []):
        hookport("install", "--host", "omp", *arguments)
    assert [path.name for path in project.glob(".omp/extensions/hook*")] == ["hookport-guard-local"]


@pytest.mark.parametrize(
    ("rule", "way", "warning"),
    [
        ("policy.on(Elicitation)(print)", WAYS[1], "--via command"),
        ("policy.on(CwdChanged)(print)", WAYS[1], "--via command"),
        ("policy.wrap(SessionStart, 'echo >> $CLAUDE_ENV_FILE')", WAYS[1], "CLAUDE_ENV_FILE"),
        ("policy.on(PreToolUse)(lambda e: e.mcp_server)", WAYS[1], "mcp_server"),
        ("policy.on(TaskCreated)(print)", WAYS[2], "never runs"),
    ],
)
def test_rules_that_cannot_be_served_draw_a_warning(guard, rule, way, warning):
    assert hookport("install", "guard.py", *way).stderr == ""
    assert warning in hookport("install", policy_file(guard, rule), *way).stderr


@pytest.mark.parametrize("way", WAYS[:2], ids=lambda way: way[1])
def test_a_settings_file_that_does_not_parse_is_left_alone(project, way):
    write(project / ".claude/settings.local.json", '{\n"a": 1,\n"b": oops\n}')
    before = snapshot_of(project)
    run = hookport("install", "guard.py", *way)
    assert (run.returncode, "line 3" in run.stderr, snapshot_of(project)) == (2, True, before)


@pytest.mark.parametrize(
    "off",
    [{"disableAllHooks": True}, {"enabledPlugins": {"hookport-guard-local@skills-dir": False}}],
)
def test_a_setting_that_switches_the_mod_off_draws_a_warning(project, guard, off):
    write(project / ".claude/settings.json", off)
    assert "does not run" in hookport("install", "guard.py", "--via", "mod").stderr


def test_a_linked_settings_file_stays_linked_and_private(project, home):
    real = write(home / "dotfiles/settings.json", settings("Stop", hook("true")))
    real.chmod(0o600)
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").symlink_to(real)
    hookport("install", "guard.py", "--scope", "user")
    assert ("guard.py" in real.read_text(), real.stat().st_mode & 0o777) == (True, 0o600)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py"], "cannot be read"),
        ([], "name a POLICY"),
        (["guard.py", "--host", "omp", "--via", "mod"], "for Claude Code"),
        (["../outside.py", "--scope", "project"], "outside the project"),
    ],
)
def test_mistakes_exit_2_without_a_traceback(tmp_path, arguments, message):
    policy_file(tmp_path / "outside.py", RULES)
    run = hookport("install", *arguments)
    assert (run.returncode, message in run.stderr, "Traceback" in run.stderr) == (2, True, False)
