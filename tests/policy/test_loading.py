"""A policy imports the modules beside it, and never another file of the same name."""

import json
import subprocess
import sys

import pytest
import regress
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
        from importlib import import_module
        policy.on(PreToolUse)(lambda e: deny(import_module("rules").WHO))
    """,
    "from a plain folder": """
        from team import rules
        policy.on(PreToolUse)(lambda e: deny(rules.WHO))
    """,
}
BOTH = """
import json, sys
from hookport.policy.loading import load_policy
from hookport.testing import make_event
policies = [load_policy(file) for file in sys.argv[1:]]
print(json.dumps([policy.decide(make_event("PreToolUse")).reason for policy in policies]))
"""


def in_one_process(*files):
    return subprocess.run([sys.executable, "-c", BOTH, *files], capture_output=True, text=True)


@pytest.mark.parametrize("source", IMPORTS.values(), ids=IMPORTS)
def test_a_name_that_two_policies_contest_is_an_error_that_names_both(project, source):
    for team in ("red", "blue"):
        for module in ("rules.py", "team/rules.py"):
            write(project / team / module, f"WHO = {team!r}")
        policy_file(project / team / "guard.py", source)
    run = in_one_process("red/guard.py", "blue/guard.py")
    said = json.loads(run.stdout)[1] if run.stdout else run.stderr.splitlines()[-1]
    assert f"{project}/red/guard.py and by the folder of {project}/blue/guard.py" in said


def test_policies_may_share_their_own_name_and_names_that_neither_imports(project):
    teams = ["red", "blue", "green"]
    for team in teams:
        write(project / team / "setup.py", "")
        registers = f"""
            from guard import policy
            policy.on("PreToolUse")(lambda e: {{"deny": {team!r}}})
        """
        write(project / team / f"{team}_rules.py", registers)
        policy_file(project / team / "guard.py", f"import {team}_rules")
    run = in_one_process(*(f"{team}/guard.py" for team in teams))
    assert json.loads(run.stdout or "null") == teams, run.stderr


def reason_of(file):
    run = hookport("run", file, stdin=bash("ls"))
    output = CommandRun(run.returncode, run.stdout, run.stderr)
    return read_command_output("PreToolUse", output).reason


@pytest.mark.parametrize("file", ["guard.py", "msgspec.py", "my-guard.py", "json.py"])
def test_a_file_named_like_a_library_hides_nothing(project, file):
    write(project / "regress.py", "raise SystemExit")
    policy_file(project / file, 'policy.on(PreToolUse, "^Ba.h$")(lambda e: {"deny": "mine"})')
    assert reason_of(file) == "mine"


def test_importing_a_module_that_a_library_hides_is_an_error_that_names_both(project):
    write(project / "regress.py", "")
    policy_file(project / "guard.py", "import regress")
    assert f"{project}/regress.py and by {regress.__file__}" in reason_of("guard.py")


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
    run = in_one_process("red/guard.py", f"{second}/guard.py")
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


@pytest.mark.parametrize("file", ["syrupy.py", "syrupy/__init__.py"])
def test_a_module_beside_the_policy_comes_before_a_library_and_the_current_folder(project, file):
    write(project / "hooks" / file, "WHO = 'mine'")
    write(project / file, "WHO = 'the project'")
    write(project / "hooks/helper.py", "from syrupy import WHO")
    rule = "import helper\npolicy.on(PreToolUse)(lambda e: deny(helper.WHO))"
    policy_file(project / "hooks/guard.py", rule)
    argv = [sys.executable, "-m", "hookport", "run", "hooks/guard.py"]
    run = subprocess.run(argv, input=json.dumps(bash("ls").raw), capture_output=True, text=True)
    assert read_command_output("PreToolUse", run).reason == "mine"


def test_a_package_whose_name_the_program_has_imported_already_is_an_error(project):
    write(project / "red/syrupy/__init__.py", "")
    policy_file(project / "red/guard.py", "from syrupy.rules import WHO")
    argv = [sys.executable, "-c", f"import syrupy{BOTH}", "red/guard.py"]
    run = subprocess.run(argv, capture_output=True, text=True)
    assert f"{project}/red/syrupy/__init__.py and by " in run.stderr
