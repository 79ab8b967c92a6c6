"""Faults in how a hook is configured, and hooks that cannot work on their event."""

import json

import pytest
from support import hook, hookport, policy_file, settings, write

from hookport.tools.check.report import check
from hookport.tools.targets import Target

TRUE = hook("true")
PROMPT = {"type": "prompt", "prompt": "Is this safe?"}
MAKE = 'd=$(mktemp -d); git worktree add "$d" >&2'


def before(*handlers, **group):
    return settings("PreToolUse", *handlers, **group)


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (before({"type": "command"}), "is missing"),
        (before({"type": "comand", "command": "true"}), "drops every hook"),
        (settings("Stop", {"type": "http"}), "url"),
        (settings("Stop", TRUE, matcher="Bash"), "ignores the matcher"),
        (before(hook("true", timeout=5000)), "milliseconds; write 5"),
        (before(hook("true", timeout=1_800_000)), "divide it by 1000"),
        (before(hook("true\0")), "NUL"),
        (before(TRUE, TRUE), "twice"),
        (before(hook("true", onfailure="block")), 'write "onFailure"'),
        (before(hook("true", timout=5)), 'write "timeout"'),
        (before(hook("true", matcher="Bash")), "inside a handler"),
        (settings("SessionStart", PROMPT), "type prompt cannot work on SessionStart"),
        (settings("PreModelSwitch", PROMPT), "cannot work on PreModelSwitch"),
        (settings("SessionStart", {"type": "mcp_tool", "server": "a", "tool": "b"}), "cannot work"),
        (before(hook("echo no >&2; exit 2", **{"async": True})), "an async hook cannot refuse"),
        (settings("PreCompact", PROMPT), "type prompt cannot work on PreCompact"),
        (settings("PermissionRequest", PROMPT | {"type": "agent"}), "type agent cannot work"),
        (settings("Setup", {"type": "http", "url": "http://localhost/"}), "http cannot work"),
        (settings("WorktreeCreate", hook("mktemp -d", **{"async": True})), "an async hook cannot"),
        (settings("WorktreeCreate", TRUE), "prints no path"),
        (settings("WorktreeCreate", hook("cat >> /dev/null")), "prints no path"),
        (settings("WorktreeCreate", hook(MAKE)), "prints no path"),
        (settings("WorktreeCreate", hook(f'{MAKE}; echo "Made $d"')), "prints no path"),
    ],
)
def test_a_fault_is_named(the_finding, document, expected):
    assert expected in str(the_finding(document))


@pytest.mark.parametrize(
    "document",
    [
        settings("Stop", PROMPT, matcher=""),
        settings("PermissionRequest", PROMPT),
        before(hook("true", statusMessage="Checking", description="A guard", timeout=5)),
        settings("WorktreeCreate", hook(f'{MAKE}; echo "$d"')),
        settings("WorktreeCreate", hook("mktemp -d"), hook("true", **{"async": True})),
        settings("WorktreeCreate", hook("echo 'not in this project' >&2; exit 2")),
    ],
)
def test_a_correct_entry_draws_no_finding(findings, document):
    assert findings(document) == []


def test_making_a_worktree_cannot_be_observed(project):
    policy_file(project / "p.py", "policy.on(WorktreeCreate, observe=True)(print)")
    (finding,) = check(Target("policy", "p.py"), "claude").findings
    assert "cannot only observe" in finding.what


def test_an_event_that_the_host_lacks(the_finding):
    finding = the_finding(settings("TaskCreated", TRUE), host="omp")
    assert finding.what == "omp never raises TaskCreated"


def test_a_plugins_hook_file_is_checked_as_a_plugin(project):
    write(project / "p/scripts/g.sh", "true")
    right, relative = hook('sh "${CLAUDE_PLUGIN_ROOT}/scripts/g.sh"'), hook("sh scripts/g.sh")
    write(project / "p/hooks/hooks.json", before(right, relative))
    found = check(Target.of("settings", "p/hooks/hooks.json"), "claude").findings
    assert [(finding.path, finding.fix) for finding in found] == [
        ("$.hooks.PreToolUse[0].hooks[1]", 'write "$CLAUDE_PLUGIN_ROOT/scripts/g.sh"')
    ]


@pytest.mark.slow
def test_the_command_reports_an_installed_policy_that_stops_loading(project):
    policy_file(project / "guard.py", "policy.on(PreToolUse)(lambda e: None)")
    hookport("install", "guard.py", "--record")
    run = hookport("check")
    assert (run.returncode, run.stdout) == (0, "no findings\n")
    write(project / "guard.py", "import no_such_package")
    run = hookport("check", "--json")
    assert run.returncode == 1
    assert "no_such_package" in json.loads(run.stdout)["findings"][0]["what"]
