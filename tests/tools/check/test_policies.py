"""Handwritten entries that run a hookport policy."""

import sys

import pytest
from support import bash, hook, policy_file, settings, write

from hookport import config

HERE = '"$CLAUDE_PROJECT_DIR"'
RUN = f"{sys.executable} -m hookport run {HERE}/guard.py"


@pytest.fixture(autouse=True)
def files(project):
    policy_file(project / "guard.py", "")
    write(project / "hook.py", "from hookport import run_hook\nrun_hook(print)")
    write(project / "lenient.py", "from hookport import *\nrun_hook(Policy(on_failure='continue'))")
    write(project / "other.py", "def run_hook(): pass\nrun_hook()")
    write(project / "start.sh", f"exec {RUN}")
    write(project / "bin/hookport", "#!/bin/sh\nkill -9 $$").chmod(0o755)


def before(command, **options):
    return settings("PreToolUse", hook(command, **options))


@pytest.mark.parametrize(
    "document",
    [
        before(RUN),
        before(sys.executable, args=["-m", "hookport", "run", "${CLAUDE_PROJECT_DIR}/guard.py"]),
        before(f"python3 {HERE}/hook.py"),
        before(f"sh {HERE}/start.sh"),
        settings("UserPromptSubmit", hook(RUN)),
    ],
)
def test_a_guard_needs_on_failure(the_finding, document):
    assert the_finding(document).fix.startswith('add "onFailure": "block"')


def test_the_advice_refuses_for_a_guard_that_is_killed(project, findings, the_finding):
    line = f"{HERE}/bin/hookport run {HERE}/guard.py"
    assert "onFailure" in the_finding(before(line)).fix
    assert config.load(project=project).decide(bash("ls")).verdict is None
    assert findings(before(line, onFailure="block")) == []
    assert config.load(project=project).decide(bash("ls")).verdict == "deny"


@pytest.mark.parametrize(
    "document",
    [
        before(RUN, onFailure="continue"),
        before(RUN, **{"async": True}),
        before(f"{RUN} --on-failure continue"),
        before(f"{RUN} || exit 2"),
        before(f"python3 {HERE}/lenient.py"),
        before(f"python3 {HERE}/other.py"),
        before("echo try hookport run"),
        settings("PostToolUse", hook(RUN)),
        settings("Stop", hook(RUN)),
    ],
)
def test_any_other_entry_draws_no_finding(findings, document):
    assert findings(document) == []
