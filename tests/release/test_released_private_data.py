"""The log and the recordings that earlier releases kept in the project."""

import json
from pathlib import Path

import pytest
from support import ROOT, bash, git, hookport, policy_file, snapshot_of, write

from hookport.session.storage import find_recordings, project_storage
from hookport.testing import load_fixtures

WRITTEN = ROOT / "fixtures/release/written"
LOGS = "policy.log = True\npolicy.on(PreToolUse)(lambda event: None)"


def restore(name, project):
    for place, stored in json.loads((WRITTEN / f"{name}.json").read_text())["files"].items():
        path = project / place.removeprefix("project/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(stored["text"].replace("@PROJECT@", str(project)))


@pytest.fixture
def used(project, monkeypatch):
    """A repository in which 3d85c25 recorded, and ef9e641 logged and recorded."""
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    git("init")
    restore("fixture", project)
    restore("ef9e641-log-and-recordings", project)
    return project


def summaries(**options):
    shown = json.loads(hookport("log", "--json", **options).stdout)
    return [record["summary"] for record in shown["decisions"]]


def payloads(project):
    return [event.raw for event in load_fixtures(*find_recordings(project))]


def test_log_shows_it_and_moves_it_out(used):
    recorded = payloads(used)
    hookport("run", policy_file(used / "guard.py", LOGS), stdin=bash("today"))
    (used / "src").mkdir()
    wanted = ["ls", "NPM_TOKEN=*** npm publish", "today"]
    assert summaries(cwd=used / "src") == wanted
    assert [name for name in snapshot_of(used) if not name.startswith(".git/")] == ["guard.py"]
    assert payloads(used) == recorded
    assert len(recorded) == 3

    restore("ef9e641-log-and-recordings", used)  # As if it had been stopped before it deleted.
    assert summaries() == wanted
    assert payloads(used) == recorded


def test_a_recording_that_was_committed_stays_and_no_other_can_follow_it(used):
    shared = min(used.glob(".claude/fixtures/*/*.json"))
    by_hand = write(used / ".claude/fixtures/PreToolUse/by-hand.json", bash("ls").raw)
    (used / ".claude/fixtures/.gitignore").unlink()
    git("add", shared)
    assert "moved the recordings" in hookport("log").stderr
    assert sorted(used.glob(".claude/fixtures/*/*")) == [shared, by_hand]

    hookport("record", stdin=bash("today"))
    hookport("run", policy_file(used.parent / "guard.py", LOGS), stdin=bash("today"))
    assert git("add", "-A", "--dry-run") == b"add '.claude/fixtures/PreToolUse/by-hand.json'\n"
    assert len(payloads(used)) == 5


def test_what_a_session_left_in_a_package_is_moved_out_from_the_root(project):
    git("init")
    git("add", write(project / "package/code.py", ""))
    restore("ef9e641-log-and-recordings", project / "package")
    assert len(summaries()) == len(payloads(project)) == 2
    assert list(snapshot_of(project / "package")) == ["code.py"]


@pytest.mark.parametrize("link", [".hookport", ".hookport/log.jsonl"])
def test_a_link_in_the_repository_is_not_followed(project, home, link):
    target = write(home / "elsewhere/log.jsonl", "mine\n")
    (project / link).parent.mkdir(exist_ok=True)
    (project / link).symlink_to(target if "log" in link else target.parent)
    hookport("log")
    assert target.read_text() == "mine\n"
    assert not Path(project_storage(project)).exists()


def test_a_log_that_cannot_be_moved_is_kept_and_shown(used, home):
    write(home / ".local/state", "a file, where a folder belongs")
    run = hookport("log")
    assert "private data is still in the project" in run.stderr
    assert "releases are made by CI" in run.stdout
    assert (used / ".hookport/log.jsonl").exists()
