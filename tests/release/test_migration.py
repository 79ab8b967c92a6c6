"""`install` replaces all that earlier releases installed, and until then that still refuses."""

import json
import subprocess
from importlib import import_module

import pytest
from release.stored import hookport, host_environment, restore
from support import git, snapshot_of, write

from hookport import hosts
from hookport.config.edits import handlers_in
from hookport.install.line import RECORDER, entries_in
from hookport.testing import make_event

SCOPES = ["local", "project", "user"]
FIRST_WAYS = ["command", "mod", "omp", "opencode"]
SECOND_WAYS = [f"ef9e641-{way}" for way in (*FIRST_WAYS, "codex", "gemini", "copilot")]
SIGNS_OF_OLD = (b"hookport=", b'"--installed"', b"listed_policies", b"projectDigest", b"/hookport-")


def host_of(way):
    name = way.removeprefix("ef9e641-")
    return "claude" if name in ("command", "mod") else name


def installed():
    return json.loads(hookport("status", "--json").stdout)["installations"]


def left_over(folder):
    """The files that still have a sign of an earlier release, other than the mod's own code."""
    files = {name: text for name, text in snapshot_of(folder).items() if "-mod/" not in name}
    return [name for name, text in files.items() if any(sign in text for sign in SIGNS_OF_OLD)] + [
        name for name in files if "/hookport-" in name
    ]


def refusals(host, project):
    """How many of the entries in the host's files refuse a forbidden command."""
    layout = hosts.get(host).layout
    event = make_event("PreToolUse", command="touch forbidden", cwd=str(project))
    module = import_module(f"hookport.hosts.{host}")
    stdin = json.dumps(event.raw) if host == "claude" else module.to_command_input(event)
    lines = set()
    for file in filter(lambda file: file.exists(), (layout.hooks_file(s, project) for s in SCOPES)):
        groups = json.loads(file.read_bytes())["hooks"].get(layout.format.event_name("PreToolUse"))
        lines |= {handler["command"] for handler in handlers_in({"event": groups})}
    options = {"input": stdin, "env": host_environment(), "capture_output": True, "text": True}
    runs = [subprocess.run(["bash", "-c", line], **options) for line in lines]
    return sum("the policy refuses" in run.stdout for run in runs)


@pytest.mark.parametrize(
    "scope", ["project", *(pytest.param(one, marks=pytest.mark.slow) for one in ("local", "user"))]
)
@pytest.mark.parametrize("way", FIRST_WAYS + SECOND_WAYS)
def test_a_bare_install_replaces_it(way, scope, project, home, tmp_path):
    restore(f"{way}-{scope}", project, home)
    host, has_lines = host_of(way), way in SECOND_WAYS and host_of(way) not in ("omp", "opencode")
    assert "earlier version" in hookport("status").stdout
    if has_lines:
        assert refusals(host, project) == 1
    finished = hookport("install")
    assert finished.returncode == 0, finished.stderr
    (one,) = installed()
    assert (one["policy"], one["host"], one["scope"]) == (str(project / "guard.py"), host, scope)
    assert one["via"] == ("mod" if way.endswith(("mod", "omp", "opencode")) else "command")
    assert [each for each in one["obstacles"] if "trust" not in each["what"]] == []
    assert left_over(tmp_path) == []
    if has_lines:
        assert refusals(host, project) == 1
    if scope == "local" and host != "claude":
        assert list(snapshot_of(project)) == ["guard.py"]


@pytest.mark.slow
@pytest.mark.parametrize("way", SECOND_WAYS)
def test_uninstall_removes_it_without_a_trace(way, project, home, tmp_path):
    restore(f"{way}-project", project, home)
    hookport("uninstall", "guard.py", "--host", host_of(way), "--scope", "project")
    assert list(snapshot_of(tmp_path)) == ["project/guard.py"]


@pytest.mark.parametrize("name", ["recorder-project", "ef9e641-recorder-project"])
def test_the_recorder_is_replaced_too(name, project, home):
    restore(name, project, home)
    assert hookport("install").returncode == 0
    settings = (project / ".claude/settings.json").read_bytes()
    handlers = list(handlers_in(json.loads(settings)["hooks"]))
    assert [entry.runs for entry in entries_in(settings)] == [RECORDER] * 33
    assert len(handlers) == 33
    assert not any("args" in handler for handler in handlers)


def test_all_that_codex_ran_is_kept_and_the_users_own_file_is_no_longer_ignored(project, home):
    git("init")
    restore("ef9e641-codex-everything", project, home)
    file = project / ".codex/hooks.json"
    write(file, json.loads(file.read_bytes()) | {"description": "mine"})
    hookport("install", "guard.py", "--host", "codex")
    (listed,) = home.rglob("entries.json")
    runs = {entry.runs for entry in entries_in(listed.read_bytes())}
    assert runs == {"guard.py", "second.py", "--configured", "--record"}
    assert json.loads(file.read_bytes()) == {"description": "mine"}
    assert b".codex/hooks.json" in git("status", "--porcelain", "-uall")


def test_a_policy_that_does_not_load_keeps_its_entries(project, home):
    restore("ef9e641-command-project", project, home)
    before = snapshot_of(project / ".claude")
    write(project / "guard.py", "import absent")
    assert "left as an earlier version wrote it" in hookport("install").stderr
    assert snapshot_of(project / ".claude") == before


def test_copies_that_a_branch_has_left_behind_are_named_and_removed(project, home):
    restore("ef9e641-command-project", project, home)
    (project / ".claude/settings.json").unlink()
    assert "left entries here" in hookport("status").stdout
    assert hookport("install").returncode == 0
    assert list(snapshot_of(project)) == ["guard.py"]
