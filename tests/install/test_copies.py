"""The local copy of the shared entries, after git has changed those."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from install.installing import RULES, entries, hookport, start
from release.stored import refusal
from support import git, policy_file, write

SHARED, LOCAL = ".claude/settings.json", ".claude/settings.local.json"


@pytest.fixture(autouse=True)
def installed(project):
    git("init")
    (project / "sub").mkdir()
    policy_file(project / "guard.py", RULES)
    hookport("install", "guard.py", "--scope", "project")


@contextmanager
def session(project):
    """A host that starts now. It yields a function that runs the copy as that host would."""
    (copy,) = entries(project)["PreToolUse"]
    time.sleep(0.05)  # the start of a process is known only to a hundredth of a second
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as host:
        time.sleep(0.05)
        variables = {"CLAUDE_PID": str(host.pid), "PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}
        yield lambda folder: start(copy, folder, **variables)


def pull(project, name="guard.py"):
    """Change the shared entries alone."""
    copy = (project / LOCAL).read_bytes()
    policy_file(project / name, RULES + "    policy.on(PreCompact)(print)")
    hookport("install", name, "--scope", "project")
    (project / LOCAL).write_bytes(copy)


def test_an_outdated_copy_answers_only_where_the_shared_entries_are_not_read(project):
    pull(project)
    with session(project) as run_copy:
        assert refusal(run_copy(project)) is None
        assert refusal(run_copy(project / "sub")) == "no"


@pytest.mark.parametrize("change", [pull, lambda project: (project / SHARED).unlink()])
def test_a_change_during_a_session_never_silences_the_copy(project, change):
    with session(project) as run_copy:
        change(project)
        run = run_copy(project)
    assert refusal(run) == "no"
    assert "run `hookport install`" in json.loads(run.stdout)["systemMessage"]


def test_a_policy_that_a_teammate_removed_does_not_run(project):
    write(project / SHARED, {})
    with session(project) as run_copy:
        assert [refusal(run_copy(project / folder)) for folder in (".", "sub")] == [None, None]


def test_a_missing_policy_refuses_only_while_the_checkout_has_its_entries(project):
    with session(project) as run_copy:
        (project / "guard.py").unlink()
        assert "cannot be read" in refusal(run_copy(project))
        (project / SHARED).unlink()
        assert refusal(run_copy(project)) is None


@pytest.mark.slow
def test_a_session_in_a_subfolder_is_told_of_a_policy_that_it_lacks(project):
    pull(project, "new.py")
    with session(project) as run_copy:
        assert "a new policy does not run" in run_copy(project / "sub").stdout
        assert "hookport install" not in run_copy(project).stdout


def test_an_entry_that_is_kept_in_another_file_always_answers(project):
    write(project / SHARED, {})
    with session(project) as run_copy:
        (project / LOCAL).unlink()
        assert refusal(run_copy(project)) == "no"


@pytest.mark.slow
def test_an_outdated_copy_does_not_stand_in_for_a_shared_file_that_is_dropped(project):
    pull(project)
    write(project / SHARED, json.loads((project / SHARED).read_text()) | {"cleanupPeriodDays": "1"})
    assert hookport("status").returncode == 1
