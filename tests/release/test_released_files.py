"""What release 3d85c25 wrote on a user's disk still works, and can still be removed."""

import json
import runpy
import shutil

import pytest
from release.stored import (
    bash_payload,
    bash_request,
    hookport,
    payload,
    refusal,
    replies,
    restore,
    run,
)

from hookport import PreToolUse, config
from hookport.session.storage import find_recordings
from hookport.testing import load_fixtures, make_event

SCOPES = ["local", "project", "user"]
HOST_OF = {"command": "claude", "mod": "claude", "omp": "omp", "opencode": "opencode"}


def entry_argv(paths, event, project):
    """The program and arguments that Claude Code starts for the event's one entry."""
    (settings,) = (path for path in paths if path.name.startswith("settings"))
    (group,) = json.loads(settings.read_text())["hooks"][event]
    (entry,) = group["hooks"]
    words = [entry["command"], *entry["args"]]
    return [word.replace("${CLAUDE_PROJECT_DIR}", str(project)) for word in words]


def worker_argv(paths, host, project):
    """The program and arguments that a released bridge starts. `--drain` lets it finish."""
    (file,) = (path for path in paths if path.name == "installed.ts")
    installed = json.loads(file.read_text().partition("Installed = ")[2])
    argv = [*installed["argv"], "--closed=" + ",".join(installed["closed"]), "--drain"]
    return argv if host == "claude" else [*argv, f"--configured={project}"]


def mentions_of_hookport(*folders):
    """The files and links whose name or text shows that hookport wrote them."""
    found = []
    for folder in folders:
        for path in folder.rglob("*"):
            if path.name == "guard.py" or "__pycache__" in path.parts:
                continue
            name = str(path.relative_to(folder))
            if path.is_symlink() or (path.is_file() and "hookport" in name + path.read_text()):
                found.append(name)
    return found


@pytest.mark.parametrize("scope", SCOPES)
def test_an_entry_refuses_only_what_the_policy_does(scope, project, home):
    argv = entry_argv(restore(f"command-{scope}", project, home), "PreToolUse", project)
    assert refusal(run(argv, bash_payload("touch forbidden"))) == "the policy refuses"
    assert refusal(run(argv, bash_payload("touch fine"))) is None


def test_an_entry_blocks_when_the_policy_is_broken(project, home):
    argv = entry_argv(restore("command-local", project, home), "PreToolUse", project)
    (project / "guard.py").write_text("import absent")
    assert "ModuleNotFoundError" in refusal(run(argv, bash_payload("touch fine")))


def test_background_entries_run_their_scripts(project, home):
    paths = restore("command-local", project, home)
    written = payload("PostToolUse", tool_name="Write", tool_input={}, tool_response={})
    finished = run(entry_argv(paths, "PostToolUse", project), written)
    assert finished.returncode == 0, finished.stderr
    assert (project / "background-ran").exists()

    (project / "unfinished").touch()
    finished = run(entry_argv(paths, "Stop", project), payload("Stop", stop_hook_active=False))
    assert finished.returncode == 2
    assert "wake up" in finished.stderr


# A scope starts the worker in the same way for every host, so each is tried with one.
@pytest.mark.parametrize(
    ("way", "scope"), [("mod", "project"), ("omp", "local"), ("opencode", "user")]
)
def test_the_worker_that_a_bridge_starts_answers_it(way, scope, project, home):
    host = HOST_OF[way]
    argv = worker_argv(restore(f"{way}-{scope}", project, home), host, project)
    requests = bash_request(1, host, "touch forbidden"), bash_request(2, host, "touch fine")
    replied = replies(run(argv, *requests))
    assert replied[1]["answer"] == {"deny": "the policy refuses"}
    assert replied[2]["answer"] == {}


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("way", HOST_OF)
def test_uninstall_removes_an_installation(way, scope, project, home):
    restore(f"{way}-{scope}", project, home)
    assert mentions_of_hookport(project, home) != []
    finished = hookport("uninstall", "guard.py", "--host", HOST_OF[way], "--scope", scope)
    assert finished.returncode == 0, finished.stderr
    assert mentions_of_hookport(project, home) == []


def test_the_recorder_records_and_can_be_removed(project, home):
    argv = entry_argv(restore("recorder", project, home), "PreToolUse", project)
    finished = run(argv, bash_payload("ls"))
    assert (finished.returncode, finished.stdout) == (0, "")
    (recorded,) = load_fixtures(*find_recordings(project))
    assert recorded.payload == bash_payload("ls")

    assert hookport("uninstall", "--record").returncode == 0
    assert mentions_of_hookport(project) == []


def test_a_fixture_opens_whole(project, home):
    (file,) = (path for path in restore("fixture", project, home) if path.suffix == ".json")
    (event,) = load_fixtures(project / ".claude/fixtures")
    assert isinstance(event, PreToolUse)
    assert event.payload == json.loads(file.read_text())


def test_a_ported_policy_keeps_its_options(project, home):
    restore("ported", project, home)
    policy = runpy.run_path("ported.py")["policy"]

    def decide(**arguments):
        return policy.decide(make_event(PreToolUse, cwd=str(project), **arguments))

    assert decide(command="touch forbidden").reason == "the ported script refuses"
    assert decide(command="touch fine").verdict is None
    # One of the hooks for Write fails and blocks; the other is only for *.lock files.
    plain = decide(tool_name="Write", file_path=str(project / "a.txt"), content="")
    assert plain.verdict == "deny"
    assert "not selected" not in plain.reason
    lock = decide(tool_name="Write", file_path=str(project / "a.lock"), content="")
    assert "not selected" in lock.reason


@pytest.mark.parametrize("host", ["omp", "opencode"])
def test_an_imported_configuration_refuses_without_its_source(host, project, home):
    restore(f"imported-{host}", project, home)
    shutil.rmtree(project / ".claude")
    policy = config.load(host, project)
    assert policy.problems == []
    assert policy.decide(bash_payload("touch forbidden")).reason == "the script refuses"
    assert policy.decide(bash_payload("touch fine")).verdict is None


@pytest.mark.parametrize("host", ["omp", "opencode"])
def test_import_knows_a_released_copy_even_after_an_edit(host, project, home):
    paths = restore(f"imported-{host}", project, home)
    (copy,) = (path for path in paths if "importedFrom" in path.read_text())
    copy.write_text(copy.read_text().replace('"sh ', '"bash '))
    printed = json.loads(hookport("import", "--host", host, "--yes", "--json").stdout)
    assert [hook["status"] for hook in printed["hooks"]] == ["there already"]
