"""Guards whose refusal is lost. Each piece of advice is followed, and the guard is then run."""

import pytest
from support import bash, hook, settings, write

from hookport import config

HERE = '"$CLAUDE_PROJECT_DIR"'
SH, PYTHON = f"sh {HERE}/g.sh", f"python3 {HERE}/g.py"
NAMED = '"hookEventName": "PreToolUse", '
DENY = '"permissionDecision": "deny", "permissionDecisionReason": "no"'


@pytest.fixture
def guard(project):
    """The settings for a line, whose script is saved with this text."""

    def document(line, text, event="PreToolUse", **options):
        write(project / ("g.py" if "g.py" in line else "g.sh"), text)
        return settings(event, hook(line, **options))

    return document


def decided(project):
    return config.load(project=project).decide(bash("ls", cwd=str(project)))


@pytest.mark.parametrize(
    ("line", "text", "advice", "old", "new"),
    [
        ("true && echo 'BLOCK: no' >&2 && exit 1 || exit 0", "", "exit 2", "exit 1", "exit 2"),
        (SH, "# Use exit 2 to refuse.\necho Blocked >&2\nexit 1", "exit 2", "exit 1", "exit 2"),
        (PYTHON, "import sys\nsys.stderr.write('not allowed')\nsys.exit(1)", "exit 2", "1", "2"),
        (SH, """echo '{"decision": "deny", "reason": "no"}'""", '"block"', "deny", "block"),
        (
            PYTHON,
            "import json\nprint(json.dumps({\n'decision': 'deny', 'reason': 'no'}))",
            '"decision": "block"',
            "deny",
            "block",
        ),
        (SH, f"""echo '{{"hookSpecificOutput": {{{DENY}}}}}'""", "add", DENY, NAMED + DENY),
        (SH, f"echo '{{{DENY}}}'", NAMED[:-2], DENY, f'"hookSpecificOutput": {{{NAMED}{DENY}}}'),
        (f"{SH} || true", "echo Blocked >&2; exit 2", "remove `|| true`", "|| true", ""),
        (f"{SH}; exit 0", "echo Blocked >&2; exit 2", "remove `; exit 0`", "; exit 0", ""),
    ],
)
def test_the_advice_makes_a_guard_refuse(project, findings, guard, line, text, advice, old, new):
    (finding,) = findings(guard(line, text))
    assert advice in finding.fix
    assert decided(project).verdict is None
    assert findings(guard(line.replace(old, new), text.replace(old, new))) == []
    assert decided(project).verdict == "deny"


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (SH, "command -v jq || { echo 'jq is missing' >&2; exit 1; }"),
        (SH, "echo 'this would be blocked in CI' >&2; exit 1"),
        (SH, "echo Blocked >&2; exit 2\nexit 1"),
        (SH, """echo '{"decision": "block", "reason": "Blocked"}'; exit 1"""),
        (f"{SH} || true", """echo '{"decision": "block", "reason": "Blocked"}'; exit 2"""),
        (f"{SH} || exit 2", "echo Blocked >&2; exit 1"),
        (f"{SH} count || true", '[ "$1" = count ] || { echo Blocked >&2; exit 2; }'),
        (SH, """echo '{"decision": "deny"}' >> /tmp/dry-run.log"""),
        (SH, """echo '{"decision": "deny"}' | python3 /opt/answer.py"""),
        (SH, f""". /opt/answers\nanswer '{{{DENY}}}'"""),
        (PYTHON, f"from answers import send\nsend({{{DENY}}})"),
    ],
)
def test_a_guard_that_may_work_draws_no_finding(findings, guard, line, text):
    assert findings(guard(line, text)) == []


def test_exit_1_is_right_where_it_blocks_or_nothing_is_held_back(findings, guard):
    text = "echo Blocked >&2; exit 1"
    assert findings(guard(SH, text, onFailure="block")) == []
    assert findings(guard(SH, text, "PostToolUse")) == []
