"""`hookport init`, and the policy that it writes."""

import json
import re
import runpy
import subprocess
import sys
import tomllib

import pytest
from support import ROOT, bash, git, hookport, write

from hookport.tools.starter import own_source, starter_policy

EVERYDAY = (ROOT / "fixtures/guards/everyday.txt").read_text().splitlines()
GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc123", "requested_revision": "main"}}


@pytest.fixture
def starter(project, monkeypatch):
    """The policy, in a repository with a secret, a few branches and an uncommitted change."""
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    write(project / "guard.py", starter_policy(None))
    write(project / ".gitignore", ".env\n")
    for name in (".env", ".envrc", ".env.example", ".claude/settings.json", "package-lock.json"):
        write(project / name, "{}")
    write(project / "fix.patch", "--- a/src/util.py\n+++ b/src/util.py\n")
    git("init", "-b", "main", cwd=project)
    for name in ("src/app.py", "src/util.py", "docs/guide.md"):
        write(project / name, "1\n")
        git("add", "-A", cwd=project)
        git("commit", "-m", name, cwd=project)
    for ref in ("heads/feature", "heads/merged", "remotes/origin/main", "remotes/origin/merged"):
        git("update-ref", f"refs/{ref}", "HEAD", cwd=project)
    write(project / "src/app.py", "2\n")
    policy = runpy.run_path(str(project / "guard.py"))["policy"]
    return lambda line: policy.decide(bash(line, cwd=str(project)))


def test_it_lets_everyday_work_pass_in_silence(starter):
    lines = [line.replace("\\n", "\n") for line in EVERYDAY if not line.startswith("#")]
    said = {line: (each := starter(line)).reason or each.user_message for line in lines}
    assert [f"{line}  ->  {text}" for line, text in said.items() if text] == []


def test_each_of_its_guards_is_in_force(starter):
    expected = {
        "git reset --hard": "src/app.py",
        "git push -f": "Push with --force-with-lease",
        "cat .env": ".env",
        "rm -r /srv/data": "/srv/data",
        "echo > guard.py": "the hooks",
    }
    assert [line for line in expected if expected[line] not in (starter(line).reason or "")] == []


def test_its_commented_examples_load(project):
    text = re.sub(r"(?m)^# (?=from |policy\.)", "", starter_policy(None))
    rules = runpy.run_path(str(write(project / "guard.py", text)))["policy"].rules()
    assert {"PostToolUse", "Stop"} <= {rule.spec.name for rule in rules}


def test_a_call_with_no_question_to_git_does_not_load_the_means_to_ask(project):
    write(project / "guard.py", starter_policy(None))
    call = json.dumps(bash("git status && git checkout -b x", cwd=str(project)).raw)
    argv = [sys.executable, "-X", "importtime", "-m", "hookport", "run", "guard.py"]
    imported = subprocess.run(argv, input=call, text=True, capture_output=True).stderr
    assert "hookport.guards.lost_work" in imported
    assert "subprocess" not in imported


def test_init_writes_the_policy_and_overwrites_nothing(project):
    assert hookport("init", "--dry-run").returncode == 0
    assert not (project / "guard.py").exists()
    assert hookport("init").stdout.endswith("next: hookport install guard.py\n")
    assert "no_lost_work" in (project / "guard.py").read_text()
    write(project / "guard.py", "mine")
    again = hookport("init")
    assert (again.returncode, (project / "guard.py").read_text()) == (2, "mine")
    assert "guard.py is there already" in again.stderr
    other = hookport("init", "my hooks/rules.py", "--host", "codex")
    assert other.stdout.endswith("next: hookport install 'my hooks/rules.py' --host codex\n")
    assert (project / "my hooks/rules.py").exists()


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        ({"url": "https://me:t0ken@example.com/h", **GIT}, "git+https://example.com/h@abc123"),
        ({"url": "https://t0ken@example.com:8/h", **GIT}, "git+https://example.com:8/h@abc123"),
        (
            {"url": "ssh://git:t0ken@example.com/h", "subdirectory": "a b", **GIT},
            "git+ssh://git@example.com/h@abc123#subdirectory=a%20b",
        ),
        ({"url": "https://example.com/h.whl?key=t0ken"}, "https://example.com/h.whl"),
        ({"url": ROOT.as_uri(), "dir_info": {}}, ROOT.as_uri()),
        ({"url": ROOT.as_uri(), "dir_info": {"editable": True}}, None),
        ({"url": "file:///deleted/hookport.whl", "archive_info": {}}, None),
        (None, None),
    ],
)
def test_the_header_names_where_hookport_came_from(tmp_path, monkeypatch, origin, source):
    folder = tmp_path / "site/hookport-0.2.0.dist-info"
    write(folder / "METADATA", "Name: hookport\nVersion: 0.2.0\n")
    if origin:
        write(folder / "direct_url.json", origin)
    monkeypatch.syspath_prepend(folder.parent)
    block = starter_policy(own_source()).partition("# /// script\n")[2].partition("# ///\n")[0]
    header = tomllib.loads("\n".join(line[2:] for line in block.splitlines()))
    assert header.get("dependencies") == (source and [f"hookport @ {source}"])
