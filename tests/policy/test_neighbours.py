"""Each policy imports the modules beside it, whatever else has the same name."""

import json
import subprocess
import sys

import pytest
from support import bash, hookport, policy_file, write

from hookport import CommandRun, read_command_output

IMPORTS = {
    "at the top": "import rules\npolicy.on(PreToolUse)(lambda e: deny(rules.WHO))",
    "in the rule": """
        @policy.on(PreToolUse)
        def rule(event):
            from rules import WHO
            return deny(WHO)
    """,
    "through importlib": """
        import importlib
        rules = importlib.import_module("rules")
        policy.on(PreToolUse)(lambda e: deny(rules.WHO))
    """,
    "through importlib, late": """
        from importlib import import_module
        policy.on(PreToolUse)(lambda e: deny(import_module("rules").WHO))
    """,
    "through importlib, relative": """
        import importlib, team
        policy.on(PreToolUse)(lambda e: deny(importlib.import_module(".late", "team").WHO))
    """,
    "through __import__": "policy.on(PreToolUse)(lambda e: deny(__import__('rules').WHO))",
    "through the standard library": """
        import pkgutil
        policy.on(PreToolUse)(lambda e: deny(pkgutil.resolve_name("rules:WHO")))
    """,
    "from a package, late": """
        import team
        @policy.on(PreToolUse)
        def rule(event):
            import team.late
            return deny(team.late.WHO + team.who()[:0])
    """,
    "back from the policy's own file": "import registers",
}
BOTH = """
import json, sys
from hookport.policy.loading import load_policy
from hookport.testing import make_event
policies = [load_policy(file) for file in sys.argv[1:]]
print(json.dumps([policy.decide(make_event("PreToolUse")).reason for policy in policies]))
"""


def test_policies_in_one_process_each_get_their_own_modules(project):
    files, expected = [], []
    for number, source in enumerate(IMPORTS.values()):
        for team in ("red", "blue"):
            who = f"{team}{number}"
            write(project / who / "rules.py", f"WHO = {who!r}")
            write(
                project / who / "team/__init__.py",
                "def who():\n from . import late\n return late.WHO",
            )
            write(project / who / "team/late.py", "from rules import WHO")
            registers = f"""
                from guard import policy
                policy.on("PreToolUse")(lambda e: {{"deny": {who!r}}})
            """
            write(project / who / "registers.py", registers)
            files.append(policy_file(project / who / "guard.py", source))
            expected.append(who)
    files.append(files[0])
    run = subprocess.run([sys.executable, "-c", BOTH, *files], capture_output=True, text=True)
    assert json.loads(run.stdout or "null") == [*expected, "red0"], run.stderr


UNTOUCHED = """
import builtins, importlib, sys
from hookport.policy.loading import load_policy
before = builtins.__import__, importlib.import_module, dict(vars(importlib._bootstrap))
for file in sys.argv[1:]:
    load_policy(file)
assert before == (builtins.__import__, importlib.import_module, vars(importlib._bootstrap))
"""


def test_importing_is_left_alone_while_no_name_is_contested(project):
    for team in ("red", "blue"):
        write(project / team / f"{team}_rules.py", "")
        (project / team / "__pycache__").mkdir()
        policy_file(project / team / f"{team}.py", f"import {team}_rules")
    files = ["red/red.py", "blue/blue.py", "red/red.py"]
    subprocess.run([sys.executable, "-P", "-c", UNTOUCHED, *files], check=True)


@pytest.mark.parametrize("file", ["guard.py", "msgspec.py", "my-guard.py", "json.py"])
def test_a_module_named_like_a_library_hides_nothing(project, file):
    write(project / "regress.py", "WHO = 'mine'")
    rules = """
        import regress
        policy.on(PreToolUse, matcher="^Ba.h$")(lambda e: {"deny": regress.WHO})
    """
    policy_file(project / file, rules)
    run = hookport("run", file, stdin=bash("ls"))
    decision = read_command_output("PreToolUse", CommandRun(run.returncode, run.stdout, run.stderr))
    assert decision.reason == "mine"


def test_a_missing_module_names_the_interpreter_and_the_fix(project):
    policy_file(project / "guard.py", "import only_in_the_projects_venv")
    message = json.loads(hookport("run", "guard.py", stdin=bash("ls")).stdout)["systemMessage"]
    assert sys.executable in message
    assert "hookport install --python" in message


@pytest.mark.parametrize("second", ["red", "blue"], ids=["loaded again", "another policy"])
def test_a_plain_folder_does_not_hide_the_library_of_its_name(project, second):
    rule = """
        import regress
        @policy.on(PreToolUse)
        def rule(event):
            from regress import Regex
            return deny(Regex.__name__)
    """
    for team in ("red", "blue"):
        write(project / team / "regress/notes.txt", "")
        policy_file(project / team / "guard.py", rule)
    argv = [sys.executable, "-c", BOTH, "red/guard.py", f"{second}/guard.py"]
    run = subprocess.run(argv, capture_output=True, text=True)
    assert json.loads(run.stdout or "null") == ["Regex", "Regex"], run.stderr


def test_a_policys_folder_never_comes_before_the_standard_library(project):
    policy_file(project / "guard.py", "")
    write(project / "other/colorsys.py", "raise SystemExit")
    rule = "import colorsys\npolicy.on(PreToolUse)(lambda e: deny(colorsys.rgb_to_hsv.__name__))"
    policy_file(project / "other/guard.py", rule)
    script = f"import os, sys; sys.path.insert(0, os.getcwd()){BOTH}"
    argv = [sys.executable, "-c", script, "guard.py", "other/guard.py"]
    run = subprocess.run(argv, capture_output=True, text=True)
    assert json.loads(run.stdout or "null") == [None, "rgb_to_hsv"], run.stderr
