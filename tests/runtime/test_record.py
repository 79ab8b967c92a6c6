"""`hookport record`."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import bash, git, hookport

from hookport.session.storage import find_recordings


@pytest.mark.slow
def test_record_loses_nothing_says_nothing_and_is_private(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(lambda n: hookport("record", stdin=bash(str(n))), range(6)))
    runs += [hookport("record", stdin=given) for given in (b"bad", {"hook_event_name": "../x"})]
    assert {(run.returncode, run.stdout) for run in runs} == {(0, "")}
    assert list(project.iterdir()) == []
    (folder,) = map(Path, find_recordings(project / "a/subfolder"))
    saved = list(folder.glob("PreToolUse/*"))
    assert len({path.read_bytes() for path in saved}) == 6
    assert {path.stat().st_mode & 0o077 for path in [folder, *saved]} == {0}
    assert sorted(os.listdir(folder)) == ["PreToolUse", "___x"]


def test_fixtures_that_are_recorded_into_a_repository_stay_there_to_be_committed(project):
    git("init")
    hookport("record", "--dir", ".claude/fixtures", stdin=bash("ls"))
    hookport("log")
    assert b".claude/fixtures/PreToolUse/" in git("add", "-A", "--dry-run")
    assert find_recordings(project) == [str(project / ".claude/fixtures")]
