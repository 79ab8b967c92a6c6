"""What `pack` puts in a plugin, and what it refuses."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import git, hookport, policy_file, snapshot_of, write

pytestmark = pytest.mark.slow

BLOCK = '# /// script\n# dependencies = ["hookport @ git+https://example.com/hookport"]\n# ///\n'
HEAD = f"{BLOCK}from pathlib import Path\nfrom hookport import *\nhere = Path(__file__).parent\n"


@pytest.fixture(autouse=True)
def without_uv(monkeypatch):
    """This hookport then does the packing, and nothing is fetched."""
    monkeypatch.setenv("PATH", "/usr/bin:/bin")


def pack(project, text):
    write(project / "guard.py", HEAD + text)
    return hookport("pack", "guard.py", "--out", "My Guard")


def test_it_takes_what_the_policy_needs_and_nothing_else(project, tmp_path):
    needed = {
        "rules/__init__.py": "",
        "rules/first.py": "def rule(event):\n    from . import late",
        "rules/late.py": "",
        "words.txt": "",
        "later/list.txt": "",
        "hooks/check.sh": '. "$(dirname "$0")/lib.sh"',
        "hooks/lib.sh": "",
    }
    for name, text in (needed | {"secret.key": "", "app.py": ""}).items():
        write(project / name, text)
    (project / "hooks/check.sh").chmod(0o755)
    text = """\
from rules.first import rule
policy = Policy(watch=here / "later")
(here / "words.txt").read_text()
policy.on(Stop)(rule)
policy.wrap(PreToolUse, [here / "hooks/check.sh"])
policy.include(guards.protect_paths("secret.key"))
"""
    run = pack(project, text)
    out = project / "My Guard"
    assert run.stderr.startswith("warning: secret.key is mentioned but not packed"), run.stderr
    assert set(snapshot_of(out / "policy")) == {"guard.py", *needed}
    assert (out / "policy/hooks/check.sh").stat().st_mode & 0o100
    assert [name for name, data in snapshot_of(out).items() if bytes(tmp_path) in data] == []
    assert pack(project, text).stdout == "nothing to change\n"

    manifest = out / ".claude-plugin/plugin.json"
    write(manifest, json.loads(manifest.read_text()) | {"description": "ours"})
    pack(project, "policy = Policy()\npolicy.on(Stop)(print)")
    assert list(snapshot_of(out / "policy")) == ["guard.py"]
    kept = {"name": "my-guard", "version": "0.1.1", "description": "ours"}
    assert kept.items() <= json.loads(manifest.read_text()).items()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("policy.wrap(Stop, 'sh ' + 'bin/check.sh')", "Path(__file__).parent / 'bin/check.sh'"),
        ("policy.wrap(Stop, 'shellcheck bin/check.sh')", "another project"),
        ("policy.wrap(Stop, [here / 'bin/outer.sh'])", '"$(dirname "$0")/check.sh"'),
        ("policy.wrap(Stop, 'PROJECT/bin/check.sh')", "a path of this machine"),
        ("(here / '.env').read_text()", "git ignores"),
        ("", "has no rules"),
    ],
)
def test_it_refuses_what_would_break_or_leak(project, line, cause):
    git("init")
    for name in ("bin/check.sh", ".env", ".gitignore"):
        write(project / name, ".env\n")
    write(project / "bin/outer.sh", '. "$CLAUDE_PROJECT_DIR"/bin/check.sh')
    run = pack(project, f"policy = Policy()\n{line.replace('PROJECT/', f'{project}/')}")
    assert (run.returncode, cause in run.stderr) == (2, True), run.stderr
    assert not (project / "My Guard").exists()


def test_a_script_named_from_the_root_runs_from_the_plugin(project, tmp_path):
    commands = [
        "sh .claude/0.sh",
        '"$CLAUDE_PROJECT_DIR"/.claude/1.sh é && true',
        "${CLAUDE_PROJECT_DIR}/.claude/2.sh",
        ["sh", "./.claude/3.sh"],
        ["${CLAUDE_PROJECT_DIR}/.claude/4.sh"],
    ]
    for number in range(len(commands)):
        write(project / f".claude/{number}.sh", f"#!/bin/sh\ntouch ran-{number}").chmod(0o755)
    rules = "".join(f"policy.wrap(\n    Stop, {one!r}\n)\n" for one in commands)
    assert pack(project, f"policy = Policy()\n{rules}").stderr == ""
    shutil.rmtree(project / ".claude")
    other, plugin = tmp_path / "other", project / "My Guard"
    other.mkdir()
    subprocess.run(
        [
            sys.executable,
            "-m",
            "hookport",
            "hook",
            plugin / "hookport.sh",
            "claude",
            "Stop",
            "policy/guard.py",
        ],
        input=json.dumps({"hook_event_name": "Stop", "cwd": str(other)}).encode(),
        env=os.environ | {"CLAUDE_PLUGIN_ROOT": str(plugin), "CLAUDE_PROJECT_DIR": str(other)},
        check=True,
    )
    assert len(list(other.glob("ran-*"))) == len(commands)


def test_the_lines_that_it_asks_for_are_enough(project):
    guard = policy_file(project / "guard.py", "policy.on(Stop)(print)")
    refusal, _, lines = hookport("pack", "guard.py", "--out", "out").stderr.partition("\n")
    assert "names no source for hookport" in refusal
    guard.write_text(lines + guard.read_text())
    assert "other files" in hookport("pack", "guard.py", "--out", ".").stderr
    assert hookport("pack", "guard.py", "--out", "out").returncode == 0
