"""`when` for paths and for the Monitor tool. What fires here was seen to fire in Claude Code."""

import subprocess
import sys

import pytest
from support import event, git

from hookport import HookportError, Policy, PreToolUse, allow, matches
from hookport.policy.condition import Condition
from hookport.protocol.table import TABLE


@pytest.fixture
def project(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    for name in ("migrations", "docs", "sub"):
        (project / name).mkdir()
    (project / "link").symlink_to("migrations")
    (project / "docs/secret.md").symlink_to("../.env")
    (project / "docs/out").symlink_to("../sub")
    return project


def writing(path, cwd):
    arguments = {"file_path": str(path), "content": ""}
    return event("PreToolUse", tool_name="Write", tool_input=arguments, cwd=str(cwd))


def verdict_of_allow(when, call):
    policy = Policy()
    policy.on(PreToolUse, when=when)(lambda event: allow())
    return policy.decide(call).verdict


@pytest.mark.parametrize(
    ("pattern", "cwd", "path", "fired"),
    [
        ("migrations/**", ".", "link/a.sql", True),
        ("link/**", ".", "link/a.sql", True),
        ("link/**", ".", "migrations/a.sql", False),
        ("migrations/**", ".", "docs/out/../migrations/a.sql", True),
        ("migrations/**", "sub", "sub/migrations/a.sql", True),
        ("./migrations/**", "sub", "sub/migrations/a.sql", True),
        ("migrations/**", "sub", "migrations/a.sql", False),
        ("/migrations/**", "sub", "migrations/a.sql", True),
        ("/migrations/**", "sub", "sub/migrations/a.sql", False),
        ("[!b].sql", ".", "b.sql", True),
        ("a.sql", "sub", "a.sql", False),
        ("*.sql", "sub", "../a.sql", True),
    ],
)
def test_a_path_pattern_follows_cd_and_links(project, pattern, cwd, path, fired):
    assert matches(writing(project / path, project / cwd), when=f"Write({pattern})") == fired


def test_a_project_that_is_named_through_a_link(project, tmp_path):
    (alias := tmp_path / "alias").symlink_to(project)
    call = writing(project / "docs/a.md", alias)
    assert matches(call, when="Write(/docs/**)", project=alias)
    assert verdict_of_allow("Write(docs/**)", writing(alias / "docs/a.md", alias)) == "allow"


@pytest.mark.parametrize("place", [".claude/worktrees/w", "../elsewhere"])
def test_a_path_pattern_follows_the_session_into_a_worktree(project, place):
    git("init", cwd=project)
    git("commit", "--allow-empty", "-m", "first", cwd=project)
    git("worktree", "add", place, cwd=project)
    worktree = (project / place).resolve()
    (worktree / "sub").mkdir()
    file = worktree / "migrations/a.sql"
    assert matches(writing(file, worktree), when="Write(migrations/**)")
    assert matches(writing(file, worktree / "sub"), when="Write(/migrations/**)")
    assert verdict_of_allow("Write(/migrations/**)", writing(file, worktree)) == "allow"


def test_a_condition_can_keep_guarding_the_project_after_cd(project):
    condition = Condition(TABLE["PreToolUse"], "Write(migrations/**)")
    condition.also_from_project = True
    assert condition.fires(writing(project / "migrations/a.sql", project / "sub"))


def test_an_invalid_pattern_is_refused_at_registration():
    with pytest.raises(HookportError, match="the range z-a is empty"):
        Policy().on(PreToolUse, when="Edit(docs/[z-a]*.md)")


@pytest.mark.parametrize(
    ("pattern", "cwd", "path", "verdict"),
    [
        ("*.md", ".", "docs/a.md", "allow"),
        ("~/notes/**", ".", "../home/notes/a", "allow"),
        ("[!b].md", ".", "a.md", "allow"),
        ("[!b].md", ".", "b.md", None),
        ("*.md", ".", "../a.md", None),
        ("*.md", "..", "../a.md", None),
        ("docs/**", ".", "docs/secret.md", None),
        ("docs/**", ".", "docs/out/../a", None),
        ("docs/**", ".", "DOCS/a", None),
    ],
)
def test_an_allow_counts_only_for_a_certain_match(project, pattern, cwd, path, verdict):
    call = writing(project / path, project / cwd)
    assert verdict_of_allow(f"Write({pattern})", call) == verdict


@pytest.mark.parametrize(
    "fields",
    [
        {"tool_name": None},
        {"tool_input": None},
        {"tool_input": {"file_path": 5}},
        {"tool_input": {"file_path": "other/\0"}},
        {"tool_input": {"file_path": "docs/\0"}},
        {"tool_input": {"file_path": "docs/\ud83d"}},
        {"tool_input": {"file_path": "docs/" * 1000}},
    ],
)
def test_doubt_fires_and_never_allows(project, fields):
    call = PreToolUse(writing("x", project).raw | fields)
    condition = Condition(TABLE["PreToolUse"], "Write(docs/**)")
    assert condition.fires(call)
    assert not condition.covers(call)


@pytest.mark.parametrize(
    ("name", "when", "fired"),
    [
        ("PreToolUse", "Bash", True),
        ("PreToolUse", "Bash(git push *)", True),
        ("PreToolUse", "Bash(rm *)", False),
        ("PreToolUse", "Monitor(git push *)", True),
        ("PreToolUse", "Monitor(rm *)", False),
        ("PostToolUse", "Bash(git push *)", False),
        ("PostToolUse", "Monitor(git push *)", True),
    ],
)
def test_monitor_runs_a_shell_command(name, when, fired):
    call = event(name, tool_name="Monitor", tool_input={"command": "ls; git push -f"})
    assert matches(call, when=when) == fired


def test_a_monitor_without_a_command_is_not_bash():
    call = event("PreToolUse", tool_name="Monitor", tool_input={"ws": {}})
    assert not matches(call, when="Bash(git *)")


def test_a_path_pattern_imports_nothing_slow():
    code = """if True:
        import sys
        before = set(sys.modules)
        from hookport import PreToolUse, matches
        edit = {"tool_name": "Edit", "tool_input": {"file_path": "a/b"}}
        call = PreToolUse({"hook_event_name": "PreToolUse", **edit})
        print(matches(call, when="Edit(**/[a-c]/?*)"))
        print(sorted({"pathspec", "pathlib", "typing", "dataclasses"} & set(sys.modules) - before))
    """
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stdout + run.stderr == "True\n[]\n"
