"""Matchers that never fire. Each piece of advice is followed, and must then work."""

import re

import pytest
from support import bash, event, hook, policy_file, settings

from hookport import config
from hookport.tools.check.report import check
from hookport.tools.targets import Target

REFUSE = "echo no >&2; exit 2"


def guard(matcher, *handlers):
    return settings("PreToolUse", *(handlers or [hook(REFUSE)]), matcher=matcher)


def call(tool, path="/a"):
    return event("PreToolUse", tool_name=tool, tool_input={"file_path": path})


def following(fix):
    matcher = re.search(r'(?:match|write) "(.*?)"', fix)[1]
    conditions = re.findall(r'"if": "(.*?)"', fix)
    return guard(matcher, *(hook(REFUSE, **{"if": one}) for one in conditions))


# A faulty matcher, a call that it was meant for, and one that it was not.
MEANT = {
    'tool == "Bash"': (bash("ls"), call("Read")),
    "tool_name == 'Edit' || tool_name == 'Write'": (call("Write"), bash("ls")),
    'tool == "Bash" && tool_input.command matches "git"': (bash("git log"), call("Read")),
    "tool:Bash": (bash("ls"), call("Read")),
    "git add": (bash("git add ."), bash("git log")),
    "Git": (bash("git log"), bash("ls")),
    "tool_name in ['Edit', 'Write']": (call("Write"), bash("ls")),
    ".py": (call("Write", "/a/b.py"), call("Write", "/a/b.js")),
    "git": (bash("git log"), bash("ls")),
    "git commit.*": (bash("git commit -m x"), bash("git log")),
    r"^rm\s+-rf": (bash("rm -rf x"), bash("rm x")),
    "Bash:git*": (bash("git log"), bash("ls")),
    "Bash git push": (bash("git push"), bash("git log")),
    "Bash(git *)": (bash("git log"), bash("ls")),
    "Bash(git commit:*)": (bash("git commit -a"), bash("git log")),
    "Bash(git add.*)": (bash("git add src"), bash("git log")),
    r"Bash\(git add.*\)": (bash("git add src"), bash("git log")),
    "Bash(git (add|rm).*)": (bash("git rm x"), bash("git log")),
    "Bash(npm *|yarn *)": (bash("yarn add x"), bash("ls")),
    "Bash.*git push": (bash("git push origin"), bash("git log")),
    "Bash(*)": (bash("ls"), call("Read")),
    "Edit(*.py)": (call("Edit", "/a/b.py"), call("Edit", "/a/b.js")),
    "Edit:*.py": (call("Edit", "/a/b.py"), call("Edit", "/a/b.js")),
    r"Edit.*\.py$": (call("Edit", "/a/b.py"), call("Edit", "/a/b.js")),
    "Write(*.{js,ts})": (call("Write", "/a/b.ts"), call("Write", "/a/b.py")),
    "*.py": (call("Write", "/a/b.py"), call("Write", "/a/b.js")),
    r"\.(ts|tsx)$": (call("Edit", "/a/b.tsx"), call("Edit", "/a/b.js")),
    "WebFetch(domain:example.com)": (call("WebFetch"), call("Read")),
    "Wirte": (call("Write"), call("Read")),
    "Writ": (call("Write"), call("Read")),
    "^Bsah$": (bash("ls"), call("Read")),
    "WebSerch": (call("WebSearch"), call("Read")),
    "bash": (bash("ls"), call("Read")),
    "Shell": (bash("ls"), call("Read")),
    "write_file": (call("Write"), call("Read")),
    "Edit or Write": (call("Write"), call("Read")),
    "Edit/Write": (call("Write"), call("Read")),
    "Edit&Write": (call("Write"), call("Read")),
    "Edit+Write": (call("Write"), call("Read")),
    "Bash;Edit": (call("Edit"), call("Read")),
    '["Bash"]': (bash("ls"), call("Read")),
    "/Bash/": (bash("ls"), call("Read")),
    "Edit Write": (call("Write"), call("Read")),
    "mcp__server": (call("mcp__server__run"), call("mcp__other__run")),
}


@pytest.mark.parametrize("matcher", MEANT)
def test_the_advice_makes_the_hook_fire_for_what_was_meant(project, findings, the_finding, matcher):
    assert findings(following(the_finding(guard(matcher)).fix)) == []
    policy = config.load(project=project)
    assert [policy.decide(one).verdict for one in MEANT[matcher]] == ["deny", None]


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (guard("all"), 'write "*"'),
        (guard("PreToolUse"), 'write "*"'),
        (guard("*", hook("true", **{"if": "bash(git *)"})), 'write "if": "Bash(git *)"'),
        (guard("*", hook("true", **{"if": "Wirte"})), 'write "if": "Write"'),
        (guard("(Edit):*.py"), '"if": "Edit(*.py)"'),
        (guard("Edit|write"), 'write "Write"'),
        (guard("Edit|Wirte"), "'Wirte' never fires"),
        (guard("^(read|Edit)$"), 'write "Read"'),
        (guard("Edit |mcp__a__.*"), 'write "Edit"'),
        (guard("Edit|Bash(rm *)"), 'in a group of its own, with "if": "Bash(rm *)"'),
        (guard('tool == "Edit" || tool == "Write"'), "fires for every tool"),
        (guard("Bash(git [a-c]+)"), "test its input in the script"),
        (guard("Bash", hook("true", **{"if": "Edit(*.py)"})), "together with"),
        (guard("Bash", hook("true", **{"if": "Bash(git add.*)"})), '"if": "Bash(git add*)"'),
        (settings("SessionStart", hook("true"), matcher="start"), "one of startup"),
        (settings("SessionStart", hook("true"), matcher="^start$"), "one of startup"),
    ],
)
def test_a_dead_part_is_named(the_finding, document, expected):
    assert expected in str(the_finding(document))


@pytest.mark.parametrize(
    "matcher",
    [
        "Edit|Write|MultiEdit",
        "Edit, Write",
        "Write|write",
        "Bash|apply_patch|run_shell_command",
        "SomeToolOfNextYear",
        "SendUserMessage|TaskDelete",
        "GetTask",
        "memory_write",
        "Task(Create|Update)",
        "^(Read|Grep)$",
        "^(?:Edit|Write)$",
        "^(?!Read$).*",
        "(?<!Notebook)Edit",
        "Notebook.*",
        "Bash.*",
        "Bash(.*)",
        "mcp__.*",
        "mcp__a__b",
        "mcp__my-server__(read|write)_.*",
        r"mcp__[\w.:]+__get_\w{2,9}",
        "^mcp__",
        ".*(delete|remove).*",
        "Edit.*File",
    ],
)
def test_a_matcher_that_can_fire_draws_no_finding(findings, matcher):
    assert findings(guard(matcher)) == []


def test_a_host_that_ignores_case_has_names_of_its_own(findings, the_finding):
    for matcher in ("bash", "eval", "ask|web_search", "mcp__server_tool"):
        assert findings(guard(matcher), host="omp") == []
    assert the_finding(guard("wirte"), host="omp").fix == 'write "Write"'


def test_the_advice_for_a_policy_is_python(project):
    policy_file(project / "p.py", "policy.on(PreToolUse, matcher='Bash:git*')(print)")
    fixes = [finding.fix for finding in check(Target("policy", "p.py"), "claude").findings]
    assert fixes == ['match "Bash", with when="Bash(git*)"']
