"""`hookport status`, and the same findings in `check`."""

import json
import os
import sys

import pytest
from install.installing import RULES, WAYS, hookport
from release.stored import restore
from support import git, policy_file, write

from hookport.install.status import obstacles_to_removal


@pytest.fixture(autouse=True)
def guard(project):
    return policy_file(project / "guard.py", RULES)


def the_status():
    run = hookport("status", "--json")
    (one,) = json.loads(run.stdout)["installations"]
    assert run.returncode == (0 if one["in_force"] else 1)
    return one


def texts(problems):
    return "\n".join(f"{problem['path']} {problem['what']}" for problem in problems)


def test_nothing_installed_is_not_a_success():
    run = hookport("status")
    assert run.returncode == 1
    assert "hookport install POLICY" in run.stdout


def test_a_named_host_with_nothing_installed_is_not_a_success():
    hookport("install", "guard.py")
    assert hookport("status", "--host", "claude").returncode == 0
    assert hookport("status", "--host", "claude", "--host", "omp").returncode == 1


def test_it_says_what_it_cannot_know():
    hookport("install", "guard.py")
    assert len(hookport("status").stdout.splitlines()) == 1
    assert "--setting-sources" in hookport("status", "--verbose").stdout


@pytest.mark.parametrize("scope", ["local", pytest.param("project", marks=pytest.mark.slow)])
@pytest.mark.parametrize("way", WAYS[:3], ids=lambda way: way[1])
def test_a_policy_that_does_not_load(guard, way, scope):
    hookport("install", "guard.py", *way, "--scope", scope)
    assert the_status()["obstacles"] == []
    guard.write_text("import absent")
    assert "ModuleNotFoundError" in texts(the_status()["obstacles"])


@pytest.mark.slow
def test_check_has_the_same_findings(project, home, guard):
    hookport("install", "guard.py", "--via", "mod")
    assert "no findings" in hookport("check").stdout
    hookport("install", "guard.py", "--scope", "user")
    (code,) = project.glob(".claude/skills/*/hooks")
    (code / "worker.ts").write_text("// an older one")
    record = home / ".claude/hookport/user/hookport.conf"
    record.write_text(record.read_text().replace(sys.executable, "/gone/python"))
    found = hookport("check").stdout
    for expected in ("stale", "interpreter is gone", "twice"):
        assert expected in found
    guard.write_text("1 / 0")
    assert "ZeroDivisionError" in hookport("check").stdout


def test_check_flags_the_entries_of_the_release(project, home):
    restore("command-project", project, home)
    assert "run the payload" in hookport("check").stdout


@pytest.mark.parametrize(
    ("file", "setting", "named"),
    [
        ("project/.claude/settings.local.json", {"cleanupPeriodDays": "30"}, "cleanupPeriodDays"),
        ("project/.claude/settings.json", {"disableAllHooks": True}, "disableAllHooks"),
        ("managed/managed-settings.json", {"allowManagedHooksOnly": True}, "allowManagedHooksOnly"),
    ],
)
def test_a_setting_that_stops_the_hooks(tmp_path, file, setting, named):
    write(tmp_path / file, setting)
    assert named in hookport("install", "guard.py").stderr
    assert named in texts(the_status()["obstacles"])


def test_a_settings_file_that_no_longer_parses_is_named(project):
    hookport("install", "guard.py")
    with (project / ".claude/settings.local.json").open("a") as file:
        file.write(",")
    run = hookport("status")
    assert run.returncode == 1
    assert "not valid JSON" in run.stdout


def test_a_rule_for_a_new_event_makes_the_entries_stale(guard):
    hookport("install", "guard.py")
    policy_file(guard, RULES + "    policy.on(UserPromptSubmit)(lambda e: None)")
    assert "stale" in texts(the_status()["obstacles"])
    hookport("install")
    assert the_status()["obstacles"] == []


@pytest.mark.slow
def test_other_line_endings_do_not_make_a_bridge_stale(project):
    hookport("install", "guard.py", "--via", "mod", "--scope", "project")
    for file in project.glob(".claude/skills/*/hooks/*"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert the_status()["obstacles"] == []


def test_a_damaged_loader_is_mended(home):
    hookport("install", "guard.py", "--host", "omp")
    (home / ".omp/agent/extensions/hookport.ts").write_text("<<<<<<< HEAD")
    assert "relay is not set up" in texts(the_status()["obstacles"])
    hookport("install")
    assert the_status()["obstacles"] == []


@pytest.mark.slow
def test_what_a_release_put_in_a_worktree_moves_to_the_repository(project, home, monkeypatch):
    git("init")
    git("commit", "--allow-empty", "-m", "first")
    worktree = project.with_name("worktree")
    git("worktree", "add", worktree)
    restore("command-local", worktree, home)
    monkeypatch.chdir(worktree)
    assert hookport("install").stderr == ""
    assert the_status()["place"] == str(project / ".claude/settings.local.json")


@pytest.mark.slow
def test_omp_in_a_subfolder_needs_the_loader_of_the_present_profile(project, monkeypatch):
    git("init")
    hookport("install", "guard.py", "--host", "omp", "--scope", "project")
    monkeypatch.setenv("OMP_PROFILE", "new")
    assert "subfolders" in texts(the_status()["notes"])
    (project / "sub").mkdir()
    monkeypatch.chdir(project / "sub")
    assert "relay is not set up" in texts(the_status()["obstacles"])
    hookport("install")
    assert the_status()["obstacles"] == []


def test_hooks_may_not_go_before_the_policy_that_replaces_them_is_installed(project):
    def reasons():
        return obstacles_to_removal("omp", "local", project, "guard.py")

    assert "first run `hookport install guard.py --host omp`" in reasons()[0]
    hookport("install", "guard.py", "--host", "omp")
    assert reasons() == []


def test_it_goes_by_the_hookport_that_the_entries_would_start(project, monkeypatch):
    hookport("install", "guard.py", "--scope", "project")
    assert the_status()["obstacles"] == []
    write(project / ".venv/bin/hookport", "#!/bin/sh\nexit 0").chmod(0o700)
    assert "ended before the policy had loaded" in texts(the_status()["obstacles"])
    (project / ".hookport.sh").chmod(0o600)
    assert the_status()["obstacles"][0]["fix"] == "run `chmod +x .hookport.sh`"


def test_configured_hooks_that_do_not_parse_are_not_in_force(project, home):
    write(home / ".gemini/trustedFolders.json", {str(project): "TRUST_FOLDER"})
    hookport("install", "--host", "gemini")
    assert the_status()["obstacles"] == []
    write(project / ".claude/settings.json", "{,}")
    assert "not valid JSON" in texts(the_status()["obstacles"])


def test_a_venv_that_has_moved_is_named(project):
    hookport("install", "guard.py", "--scope", "project")
    write(project / ".venv/bin/hookport", "#!/gone/python\n").chmod(0o700)
    assert "its environment moved" in texts(the_status()["obstacles"])


def test_a_repository_of_another_user_is_covered_only_at_its_root(project, monkeypatch):
    git("init")
    monkeypatch.setattr(os, "geteuid", lambda: project.stat().st_uid + 1)
    assert "belongs to another user" in hookport("install", "guard.py").stderr
    assert the_status()["obstacles"] == []
    monkeypatch.chdir(write(project / "sub/file", "").parent)
    assert "belongs to another user" in texts(the_status()["obstacles"])


@pytest.mark.parametrize("name", ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"])
def test_a_variable_that_turns_hooks_off(home, monkeypatch, name):
    hookport("install", "guard.py")
    monkeypatch.setenv(name, "0")
    assert the_status()["obstacles"] == []
    write(home / ".claude/settings.json", {"env": {name: "true"}})
    assert name in texts(the_status()["obstacles"])


def test_an_agent_that_a_move_left_unguarded_is_not_a_success(project, monkeypatch):
    hookport("install", "guard.py", "--host", "claude", "--host", "omp")
    monkeypatch.chdir(project.rename(project.with_name("renamed")))
    run = hookport("status")
    assert run.returncode == 1
    assert "OMP: nothing is installed for a session here\n  note:" in run.stdout


def test_install_mends_a_launcher_that_git_has_spoilt(project):
    hookport("install", "guard.py", "--scope", "project")
    launcher = project / ".hookport.sh"
    launcher.chmod(0o644)
    hookport("install")
    assert the_status()["obstacles"] == []
    launcher.write_bytes(launcher.read_bytes().replace(b"\n", b"\r\n"))
    assert "eol=lf" in the_status()["obstacles"][0]["fix"]
    hookport("install")
    assert the_status()["obstacles"] == []
