"""The commands and flags of release 3d85c25 are still accepted, and its JSON keys still printed."""

import json
import sys
from importlib.metadata import entry_points

import pytest
from release.stored import bash_payload, hookport, refusal, restore, run

from hookport.cli.app import parser

HOSTS = ["--host claude", "--host omp", "--host opencode"]
SCOPES = ["--scope local", "--scope project", "--scope user"]
TARGETS = [*HOSTS, "--policy a.py:name", "--command true", "--settings a.json", "--plugin folder"]
WRITING = ["--dry-run", "--json"]
REPORTING = [*TARGETS, "--jobs 1", "--jobs 64", "--cwd folder", "--json"]
INSTALLING = ["guard.py", *HOSTS, *SCOPES, *WRITING, "--via command", "--via mod", "--record"]

# The shortest form of each command, and what may follow it.
COMMANDS = {
    "install": INSTALLING,
    "uninstall": INSTALLING,
    "import --host omp": [*WRITING, "--yes", "--only 1,3"],
    "import --host opencode": [],
    "port": [*TARGETS, *SCOPES, *WRITING, "--out a.py", "--event Stop", "--force", "--remove"],
    "replay one two": REPORTING,
    "diff --command true one two": REPORTING,
    "check": [*REPORTING, "one two"],
    "run guard.py": [
        *SCOPES,
        "--event PreToolUse",
        "--on-failure block",
        "--on-failure continue",
        "--lane async",
        "--lane rewake",
        "--installed PreToolUse,Stop:rewake,FileChanged:.env",
    ],
    "dispatch": [*TARGETS, "--format command", "--format classic", "--base {}"],
    "record": ["--dir folder", "--dry-run", "--installed"],
    "worker": [
        *HOSTS,
        *SCOPES,
        "--policy guard.py",
        "--configured",
        "--configured=folder",
        "--closed=",
        "--closed=PreToolUse,UserPromptSubmit",
        "--guard=a.json --guard=b.json",
        "--drain",
    ],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_takes_its_flags(command):
    command_line = parser()
    refused = []
    for flags in ["", *COMMANDS[command]]:
        try:
            command_line.parse_args(f"{command} {flags}".split())
        except SystemExit:
            refused.append(flags)
    assert refused == []


def test_the_entry_point(project):
    (script,) = entry_points(group="console_scripts", name="hookport")
    assert script.value == "hookport.__main__:main"
    finished = run(
        [sys.executable, "-c", "from hookport.__main__ import main; main()", "--version"]
    )
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.startswith("hookport ")


def printed_json(*arguments, exit_code=0):
    finished = hookport(*arguments, "--json")
    assert finished.returncode == exit_code, finished.stdout + finished.stderr
    return json.loads(finished.stdout)


def assert_has(printed, keys):
    assert set(keys.split()) <= set(printed)


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_json_of_install_and_uninstall(command, project, home):
    restore("command-local", project, home)
    flags = ["--via", "mod"] if command == "install" else []
    printed = printed_json(command, "guard.py", *flags, "--dry-run")
    assert_has(printed, "changes warnings dry_run")
    assert_has(printed["changes"][0], "file action")
    assert printed["dry_run"] is True


def test_json_of_port(project, home):
    restore("ported", project, home)
    printed = printed_json("port", "--dry-run")
    assert_has(printed, "ported changes left notes")
    assert_has(printed["changes"][0], "file action")
    assert printed["ported"] == 3


def test_json_of_import(project, home):
    restore("imported-omp", project, home)
    printed = printed_json("import", "--host", "opencode", "--yes", "--dry-run")
    assert_has(printed, "hooks not_imported notes changes")
    assert_has(printed["hooks"][0], "number scope event matcher command status")
    assert_has(printed["changes"][0], "file action")
    assert printed["hooks"][0]["status"] == "imported"


def test_json_of_check(project):
    printed = printed_json("check", "--command", "./missing.sh", exit_code=1)
    assert_has(printed["findings"][0], "file path what fix")


def test_json_of_replay_on_a_released_fixture_and_ported_policy(project, home):
    restore("fixture", project, home)
    restore("ported", project, home)
    printed = printed_json("replay", "--policy", "ported.py", "--cwd", ".", ".claude/fixtures")
    assert printed["failed"] == 0
    (result,) = printed["results"]
    assert_has(result, "fixture event verdict reason effect problems ms")
    assert result["verdict"] == "deny"
    assert result["effect"] == {"verdict": "deny", "reason": "the ported script refuses"}


def test_json_of_diff(project, home):
    restore("fixture", project, home)
    restore("command-local", project, home)
    targets = ["--policy", "guard.py", "--command", "exit 1"]
    printed = printed_json("diff", *targets, "--cwd", ".", ".claude/fixtures", exit_code=1)
    assert_has(printed, "result fixtures differences failures unreached")
    assert_has(printed["differences"][0], "fixture lets_through old new payload")
    assert_has(printed["failures"][0], "fixture side problem")
    assert_has(printed["unreached"][0], "side event rule place")
    assert printed["result"] == "inconclusive"
    assert printed["differences"][0]["lets_through"] is True


def test_dispatch_answers_in_both_formats(project):
    arguments = ["dispatch", "--command", "echo no >&2; exit 2"]
    messages = [bash_payload("ls")]
    assert refusal(hookport(*arguments, messages=messages)) == "no"
    classic = hookport(*arguments, "--format", "classic", messages=messages)
    assert json.loads(classic.stdout) == {"deny": "no"}
