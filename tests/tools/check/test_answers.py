"""Faults that show only when a hook is run on a fixture."""

import json

import pytest
from support import event, hook, policy_file, says, settings, write

from hookport import config
from hookport.tools.check.report import check
from hookport.tools.fixtures import read_fixtures
from hookport.tools.targets import Target


@pytest.fixture(autouse=True)
def fixtures(project):
    for name in ("PreToolUse", "PostToolUse", "Stop", "WorktreeCreate"):
        write(project / f"fixtures/{name}.json", event(name, cwd=str(project)).raw)


def before(line):
    return settings("PreToolUse", hook(line))


def after(line, **options):
    return settings("PostToolUse", hook(line, **options))


def prints(answer):
    return f"echo '{json.dumps(answer)}'"


DENY = says("PreToolUse", permissionDecision="deny", permissionDecisionReason="no")
FAULTS = {
    "exit 1 does not block": before("echo no >&2; exit 1"),
    "other text": before(f"echo hi; {DENY}"),
    "more than one JSON": before(f"{prints({'continue': True})}; {prints({'continue': True})}"),
    'add "hookEventName": "PreToolUse"': before(prints({"hookSpecificOutput": {}})),
    '"decision": "block"': before("""printf '{"decision": "%s"}' deny"""),
    "continue_": before(prints({"continue_": False})),
    "lets the tool run": before(prints({"continue": False})),
    "drops command": before(says("PreToolUse", updatedInput={"timeout": 1})),
    "stop_hook_active": settings("Stop", hook("echo no >&2; exit 2")),
    "inside hookSpecificOutput": before(prints({"permissionDecision": "ask"})),
    "ignored on PostToolUse": settings(
        "PostToolUse", hook(says("PostToolUse", permissionDecision="deny"))
    ),
    'write "permissionDecision"': before(says("PreToolUse", permission_decision="deny")),
    "a mod's": before(prints({"block": True})),
    "on stderr, where": before(prints({"continue": True}) + " >&2"),
    "denies with no reason": before("ls / > /dev/null; exit 2"),
    "read from stderr": before("pwd; exit 2"),
    "never hears this, as it is printed with exit 0: out": after("echo out"),
    "never hears this, as it is printed with exit 0: err": after("echo err >&2"),
    "never hears this, as it is printed with exit 0: warning": after("cat; echo warning >&2"),
    "exit 1 does not block, so the model never hears this: E501": after("echo E501; exit 1"),
    "exit 3 does not block, so the model never hears": after("echo E501 >&2; exit 3"),
    'never hears this: "approve"': before(prints({"approve": False})),
    'never hears this: "message"': after(prints({"continue": True, "message": "Look"})),
    'never hears this: "feedback"': after(says("PostToolUse", feedback="Look")),
    'never hears this: "reason"': settings("Stop", hook(prints({"reason": "Go on"}))),
    "prints no path": settings("WorktreeCreate", hook("sed -n ''")),
    "its last line is 'All done'": settings("WorktreeCreate", hook("pwd; echo All done")),
}


@pytest.mark.parametrize("expected", FAULTS)
def test_a_fault_shows_on_a_fixture(findings, the_finding, expected):
    assert findings(FAULTS[expected]) == []
    assert expected in str(the_finding(FAULTS[expected], "fixtures"))


def test_a_fault_that_is_found_both_ways_is_reported_once(the_finding):
    finding = the_finding(before(says("PreToolUse", permissionDecision="deny")), "fixtures")
    assert finding.fix.startswith('add "permissionDecisionReason"')


@pytest.mark.parametrize(
    "document",
    [
        before(DENY),
        before("cat"),
        before("echo checking >&2"),
        after("echo '{}'"),
        after("echo done", **{"async": True}),
        after(f"echo log >&2; {prints({'continue': True, 'suppressOutput': True})}"),
        after(prints({"systemMessage": "Formatted"})),
        before("echo no >&2; exit 2"),
        before(says("PreToolUse", updatedInput={"command": "ls"})),
        settings("Stop", hook("""grep -q '_active":true' || { echo no >&2; exit 2; }""")),
        settings("WorktreeCreate", hook("echo Making it; pwd"), hook("true")),
    ],
)
def test_a_correct_answer_draws_no_finding(findings, document):
    assert findings(document, "fixtures") == []


def test_the_advice_makes_the_model_hear(project, findings, the_finding):
    fix = the_finding(after("echo Look"), "fixtures").fix
    assert fix.startswith("print the text on stderr and exit 2, or print {")
    answer = fix.rpartition("print ")[2].replace("...", "Look")
    assert findings(after(f"echo '{answer}'"), "fixtures") == []
    assert list(config.load(project=project).decide(event("PostToolUse")).context) == ["Look"]


def test_a_fixture_that_cannot_be_read_is_a_finding(project, the_finding):
    write(project / "fixtures/bad.json", "{")
    assert the_finding(before("true"), "fixtures").file.endswith("bad.json")


def test_a_function_that_raises_is_a_finding(project):
    policy_file(project / "guard.py", "policy.on(PreToolUse)(lambda e: 1 / 0)")
    (finding,) = check(Target("policy", "guard.py"), "claude", read_fixtures("fixtures")).findings
    assert "ZeroDivisionError" in finding.what
