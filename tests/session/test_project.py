"""The project's root, and the private folder that goes by it."""

import json
import os
import subprocess

import pytest
from support import bash, git, hookport, policy_file

from hookport.session.project import projects_holding, root_of
from hookport.session.storage import project_storage, state_folder


def make(folder, *files):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("{}")


@pytest.mark.parametrize(
    ("files", "root"),
    [
        (["a/.git/HEAD"], "a"),
        (["a/.git/HEAD", "a/b/.claude/settings.json"], "a"),
        (["a/.git/HEAD", "a/b/.git"], "a/b"),
        (["a/.claude/settings.json"], "a"),
        ([".git/HEAD", ".claude/settings.json"], "a/b/c"),
    ],
)
def test_the_root(files, root, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", f"{tmp_path}/")
    make(tmp_path, *files)
    assert root_of(tmp_path / "a/b/c") == str(tmp_path / root)


def test_a_package_with_its_own_settings_holds_its_paths_too(tmp_path):
    make(tmp_path, ".claude/settings.json", "a/.claude/settings.json", "a/b/.claude/settings.json")
    root = f"{tmp_path}/a"
    assert projects_holding(f"{root}/b/c/key", root) == [root, f"{root}/b"]
    assert projects_holding(f"{root}/c/key", root) == [root]
    assert projects_holding(f"{tmp_path}/key", root) == [root]


@pytest.mark.slow
@pytest.mark.parametrize("scope", ["local", "user"])
def test_an_installed_guard_holds_in_a_package_with_its_own_settings(scope, project, home):
    git("init")
    make(project, "package/.claude/settings.json")
    policy_file(project / "guard.py", 'policy.include(guards.protect_paths("secrets/**"))')
    assert hookport("install", "guard.py", "--via", "command", "--scope", scope).returncode == 0
    files = {
        "local": project / ".claude/settings.local.json",
        "user": home / ".claude/settings.json",
    }
    (group,) = json.loads(files[scope].read_text())["hooks"]["PreToolUse"]
    start = str(project / "package")
    for line in ("cat ../secrets/key", "cat secrets/key"):
        run = subprocess.run(
            ["sh", "-c", group["hooks"][0]["command"]],
            input=json.dumps(bash(line, cwd=start).raw).encode(),
            cwd=start,
            env=os.environ | {"CLAUDE_PROJECT_DIR": start},
            capture_output=True,
        )
        assert b"is protected" in run.stdout


def test_a_repository_has_one_private_folder_and_its_namesake_another(tmp_path):
    for name in ("one/app", "two/app"):
        subprocess.run(["git", "init", "-q", tmp_path / name], check=True)
    git = ["git", "-C", tmp_path / "one/app", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "commit", "-qm", "first", "--allow-empty"], check=True)
    subprocess.run([*git, "worktree", "add", "-q", tmp_path / "tree"], check=True)
    (tmp_path / "link").symlink_to("one/app")
    starts = ("one/app", "one/app/src", "tree", "link")
    (folder,) = {project_storage(tmp_path / start) for start in starts}
    assert folder != project_storage(tmp_path / "two/app")


def test_a_relative_state_home_does_not_lead_into_the_project(tmp_path, monkeypatch):
    monkeypatch.delenv("HOOKPORT_SANDBOX", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", "state")
    assert state_folder() == f"{tmp_path}/.local/state/hookport"
