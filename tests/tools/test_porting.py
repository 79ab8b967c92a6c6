"""`record` and `port`."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import bash, event, hook, hookport, settings, write

from hookport import config
from hookport.policy.loading import load_policy
from hookport.tools.policy_source import options_of


def report(*arguments):
    run = hookport(*arguments, "--json")
    return run.returncode, json.loads(run.stdout)


def test_record_loses_nothing_says_nothing_and_is_private(project):
    write(project / ".claude/fixtures/Stop/by-hand.json", event("Stop").raw)
    with ThreadPoolExecutor(12) as pool:
        runs = list(pool.map(lambda n: hookport("record", stdin=bash(str(n))), range(12)))
    runs += [hookport("record", stdin=given) for given in (b"bad", {"hook_event_name": "../x"})]
    assert {(run.returncode, run.stdout) for run in runs} == {(0, "")}
    folder = project / ".claude/fixtures"
    saved = list(folder.glob("PreToolUse/*"))
    assert len({path.read_bytes() for path in saved}) == 12
    assert {path.stat().st_mode & 0o077 for path in [folder, *saved]} == {0}
    assert sorted(os.listdir(folder)) == [".gitignore", "PreToolUse", "Stop", "___x"]
    (folder / ".gitignore").unlink()
    hookport("record", stdin=event("Stop"))
    assert not (folder / ".gitignore").exists()


def test_port_keeps_every_option_and_any_text(project):
    nasty = 'echo "a" \'b\' \\n """ é \ud83d\n# a second line, to be long enough\r\nimport os'
    handlers = [
        hook(nasty, timeout=2.5, onFailure="block", description="x\nraise SystemExit"),
        hook("a", args=["b c"], **{"if": "Bash(git *)", "async": True}),
        hook("b", shell="powershell", asyncRewake=True, rewakeMessage="Look"),
    ]
    env = {"env": {"MODE": "strict", "API_KEY": "hunter2"}}
    write(project / ".claude/settings.json", settings("PreToolUse", *handlers, matcher="B.*") | env)
    write(project / ".claude/skills/p/.claude-plugin/plugin.json", {"name": "p"})
    write(project / ".claude/skills/p/hooks/hooks.json", settings("Stop", hook("x"), matcher="y"))
    assert hookport("port", "--out", "ported.py").returncode == 0
    old, new = config.load(project=project).rules(), load_policy("ported.py").rules()
    assert len(old) == 4
    for one, other in zip(old, new, strict=True):
        assert (one.spec, one.command) == (other.spec, other.command)
        assert options_of(one, project) == options_of(other, project)
        assert one.variables(None) == other.variables(None) | {"API_KEY": "hunter2"}
    assert "hunter2" not in (project / "ported.py").read_text()
    write(project / "ported.py", "# mine")
    assert hookport("port", "--out", "ported.py").returncode == 2


def test_port_removes_only_what_the_installed_policy_runs(project):
    staying = settings("SessionStart", hook("echo >> $CLAUDE_ENV_FILE"), {"type": "http"})["hooks"]
    staying |= settings("Elicitation", hook("true"))["hooks"]
    file = project / ".claude/settings.json"
    write(file, {"hooks": staying | settings("Stop", hook("ported"))["hooks"]})
    assert len(report("port")[1]["left"]) == 3
    write(file, {"hooks": staying | settings("Stop", hook("ported"), hook("added later"))["hooks"]})
    before = file.read_bytes()
    hookport("install", "hooks_policy.py", "--via", "mod", "--scope", "local")
    run = hookport("port", "--remove")
    assert (run.returncode, "--scope project" in run.stderr, file.read_bytes()) == (2, True, before)
    hookport("install", "hooks_policy.py", "--via", "mod", "--scope", "project")
    assert hookport("port", "--remove").returncode == 0
    left = staying | settings("Stop", hook("added later"))["hooks"]
    assert json.loads(file.read_bytes())["hooks"] == left
    assert (project / ".claude/settings.json.bak").read_bytes() == before


@pytest.mark.parametrize("fault", ["switched off", "damaged", "edited entry"])
def test_port_removes_nothing_for_a_policy_that_would_not_run(project, fault):
    file = write(project / ".claude/settings.json", settings("PreToolUse", hook("exit 2")))
    assert "next: hookport install hooks_policy.py" in hookport("port").stdout
    via = "command" if fault == "edited entry" else "mod"
    hookport("install", "hooks_policy.py", "--via", via, "--scope", "project")
    if fault == "switched off":
        off = {"enabledPlugins": {"hookport-hooks-policy@skills-dir": False}}
        write(project / ".claude/settings.local.json", off)
    elif fault == "damaged":
        next(project.glob(".claude/skills/*/hooks/hooks.json")).unlink()
    else:
        document = json.loads(file.read_bytes())
        document["hooks"]["PreToolUse"][-1]["matcher"] = "Read"
        write(file, document)
    before = file.read_bytes()
    assert (hookport("port", "--remove").returncode, file.read_bytes()) == (2, before)


def test_port_takes_only_its_own_files_env_and_only_as_defaults(project, monkeypatch):
    env = {"MODE": "shared", "CACHE": "redis://me:hunter2@cache"}
    write(project / ".claude/settings.json", settings("Stop", hook("x")) | {"env": env})
    write(project / ".claude/settings.local.json", {"env": {"MODE": "private"}})
    hookport("port", "--scope", "project")
    assert load_policy("hooks_policy.py").rules()[0].env == {"MODE": "shared"}
    monkeypatch.setenv("MODE", "private")
    assert load_policy("hooks_policy.py").rules()[0].env == {"MODE": "private"}


@pytest.mark.parametrize("line", ["sh h/setup", "cd h && sh setup", "sh h/start.sh"])
def test_port_finds_the_env_file_in_a_script(project, line):
    for name in ("setup", "lib/env.sh"):
        write(project / "h" / name, 'echo A=1 >> "$CLAUDE_ENV_FILE"')
    write(project / "h/start.sh", '. "$(dirname "$0")/lib/env.sh"')
    write(project / ".claude/settings.json", settings("SessionStart", hook(line)))
    assert "CLAUDE_ENV_FILE" in report("port")[1]["left"][0]


@pytest.mark.parametrize(
    "arguments",
    [
        ["port", "--command", "true"],
        ["check", "--plugin", "gone"],
        [],
    ],
)
def test_wrong_usage_exits_2_without_a_traceback(project, arguments):
    write(project / "a", bash("ls").raw)
    run = hookport(*arguments)
    assert (run.returncode, "Traceback" in run.stderr) == (2, False)
