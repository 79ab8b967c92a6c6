"""`hookport record`."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import bash, event, hookport, write


@pytest.mark.slow
def test_record_loses_nothing_says_nothing_and_is_private(project):
    write(project / ".claude/fixtures/Stop/by-hand.json", event("Stop").raw)
    with ThreadPoolExecutor(12) as pool:
        runs = list(pool.map(lambda n: hookport("record", stdin=bash(str(n))), range(12)))
    runs += [hookport("record", stdin=given) for given in (b"bad", {"hook_event_name": "../x"})]
    assert {(run.returncode, run.stdout) for run in runs} == {(0, "")}
    folder = project / ".claude/fixtures"
    saved = list(folder.glob("PreToolUse/*"))
    assert len({path.read_bytes() for path in saved}) == 12
    assert {path.stat().st_mode & 0o077 for path in [folder, *saved]} == {0}
    assert sorted(os.listdir(folder)) == [".gitignore", "PreToolUse", "Stop", "___x"]
    (folder / ".gitignore").unlink()
    hookport("record", stdin=event("Stop"))
    assert not (folder / ".gitignore").exists()
