"""What `install`, `uninstall` and `status` do for Codex, Gemini CLI and Copilot CLI."""

import json
import os
import subprocess
import sys

import pytest
from support import eventually, git, hook, hookport, policy_file, settings, snapshot_of, write

from hookport import CommandRun, hosts
from hookport.cli.app import main
from hookport.hosts import codex, copilot, gemini
from hookport.install.status import statuses
from hookport.session.storage import recordings_folder
from hookport.testing import load_fixtures, make_event

CODECS = {"codex": codex, "gemini": gemini, "copilot": copilot}
RULES = """
    policy.on(PreToolUse)(lambda e: deny("no"))
    policy.on(UserPromptSubmit)(lambda e: None)
    policy.on(Stop)(lambda e: None)
"""


@pytest.fixture(autouse=True)
def guard(project):
    git("init", cwd=project)
    return policy_file(project / "guard.py", RULES)


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        assert main([*arguments]) == 0
        return "".join(capsys.readouterr())

    return run


def trust(home, project):
    write(home / ".codex/config.toml", f'[projects."{project}"]\ntrust_level = "trusted"\n')
    write(home / ".gemini/trustedFolders.json", {str(project): "TRUST_FOLDER"})
    write(home / ".copilot/config.json", f'// managed\n{{"trustedFolders": ["{project}"]}}')


def obstacles(host, start):
    (status,) = statuses(host, start)
    return "\n".join(map(str, status.obstacles))


def hooks_file(host, project, scope="local"):
    """Local scope is the relay's, in the user's own file."""
    return hosts.get(host).layout.hooks_file("user" if scope == "local" else scope, project)


@pytest.mark.parametrize("scope", ["local", "project", "user"])
def test_each_scope_installs_twice_alike_and_uninstalls_cleanly(scope, cli, tmp_path, project):
    flags = ["--host", "codex", "--host", "gemini", "--host", "copilot", "--scope", scope]
    before = snapshot_of(tmp_path)
    cli("install", "guard.py", *flags)
    installed = snapshot_of(tmp_path)
    assert [host for host in CODECS if not hooks_file(host, project, scope).exists()] == []
    cli("install", "guard.py", *flags)
    assert snapshot_of(tmp_path) == installed
    cli("uninstall", *flags)
    assert snapshot_of(tmp_path) == before


def test_gemini_keeps_comments_and_counts_milliseconds(cli, project):
    text = '{\n  // mine\n  "theme": "x" /* too */\n}\n'
    file = write(project / ".gemini/settings.json", text)
    cli("install", "guard.py", "--host", "gemini", "--scope", "project")
    hooks = json.loads(file.read_text().replace("// mine", "").replace("/* too */", ""))["hooks"]
    assert list(hooks) == ["BeforeTool", "BeforeAgent", "AfterAgent"]
    assert hooks["BeforeTool"][0]["hooks"][0]["timeout"] > 600_000
    cli("uninstall", "--host", "gemini", "--scope", "project")
    assert file.read_text() == text


def test_codex_entries_outlast_a_second_policy_and_we_write_no_trust(cli, project, home):
    assert "until you have reviewed it" in cli("install", "guard.py", "--host", "codex")
    entries = hooks_file("codex", project).read_bytes()
    policy_file(project / "more.py", "policy.on(PostToolUse, timeout=5)(lambda e: None)")
    cli("install", "more.py", "--host", "codex")
    cli("uninstall", "guard.py", "--host", "codex")
    assert hooks_file("codex", project).read_bytes() == entries
    assert not (home / ".codex/config.toml").exists()
    closed = [
        name
        for name, groups in json.loads(entries)["hooks"].items()
        if "onFailure" in groups[0]["hooks"][0]
    ]
    assert closed == ["PreToolUse", "PermissionRequest", "UserPromptSubmit"]


@pytest.mark.parametrize("host", CODECS)
def test_status_names_a_folder_that_is_not_trusted(host, cli, project, home):
    said = cli("install", "guard.py", "--host", host, "--scope", "project")
    assert "until you trust that folder" in said
    trust(home, project)
    assert "trust that folder" not in obstacles(host, project)


@pytest.mark.parametrize(
    ("host", "file", "content", "named"),
    [
        ("codex", ".codex/config.toml", "[features]\nhooks = false", "features.hooks"),
        ("codex", ".codex/config.toml", "[features", "config.toml"),
        ("codex", ".codex/hooks.json", {"$schema": "x"}, "drops the whole file"),
        ("codex", ".codex/hooks.json", settings("Stop", hook("x", timeout=0.5)), "[0].timeout"),
        ("gemini", ".gemini/settings.json", {"hooksConfig": {"enabled": False}}, "enabled"),
        (
            "gemini",
            ".gemini/settings.json",
            {"hooksConfig": {"disabled": ["hookport"]}},
            "disabled",
        ),
        ("copilot", ".claude/settings.json", {"disableAllHooks": True}, "disableAllHooks"),
    ],
)
def test_status_names_what_turns_hooks_off(host, file, content, named, cli, project, home):
    trust(home, project)
    write(project / file, content)
    cli("install", "guard.py", "--host", host, "--scope", "project")
    assert named in obstacles(host, project)


@pytest.mark.parametrize("host", CODECS)
def test_the_relay_runs_a_list_as_one_and_only_in_its_repository(host, cli, project, monkeypatch):
    policy_file(project / "more.py", "policy.on(PreToolUse)(lambda e: deny('nor that'))")
    for arguments in (["guard.py", "--record"], ["more.py"]):
        cli("install", *arguments, "--host", host)
    event = make_event("PreToolUse", cwd=str(project))
    assert run_entry(host, project, event).reason.split() == ["no", "nor", "that"]
    assert len(list(load_fixtures(recordings_folder(project)))) == 1
    (project / "guard.py").unlink()
    assert "cannot be read" in run_entry(host, project, event).reason
    git("init", "inner", cwd=project)
    monkeypatch.chdir(project / "inner")
    assert run_entry(host, project, event).verdict is None


@pytest.mark.slow
def test_a_policy_among_the_claude_code_hooks_runs_once(cli, project, monkeypatch):
    cli("install", "guard.py")
    monkeypatch.setenv("COPILOT_PROJECT_DIR", str(project))
    stdin = copilot.to_command_input(make_event("PreToolUse", cwd=str(project))).encode()
    assert '"deny"' in hookport("dispatch", "--host", "copilot", stdin=stdin).stdout
    cli("install", "guard.py", "--host", "copilot")
    assert hookport("dispatch", "--host", "copilot", stdin=stdin).stdout == ""


def test_codex_keeps_the_users_hooks_in_place_and_warns_when_one_moves(cli, project):
    mine = settings("Stop", hook("mine"))
    file = write(hooks_file("codex", project), mine)
    cli("install", "guard.py", "--host", "codex")
    assert json.loads(file.read_text())["hooks"]["Stop"][0] == mine["hooks"]["Stop"][0]
    assert "position" not in cli("uninstall", "--host", "codex")
    assert json.loads(file.read_text()) == mine
    cli("install", "guard.py", "--host", "codex", "--scope", "user")
    cli("install", "guard.py", "--host", "codex")
    assert "again under /hooks: Stop, PreToolUse" in cli(
        "uninstall", "--scope=user", "--host=codex"
    )


@pytest.mark.parametrize("host", CODECS)
def test_rules_and_hooks_that_cannot_work_are_named(host, cli, project):
    rules = "policy.on(Setup)(print)\npolicy.wrap(Stop, 'true', background=True)"
    policy_file(project / "guard.py", rules)
    hooks = (
        settings("Setup", hook("true"))["hooks"]
        | settings("Stop", hook("true", **{"async": True}))["hooks"]
    )
    write(project / ".claude/settings.json", {"hooks": hooks})
    for arguments in (["--host", host], ["guard.py", "--host", host]):
        said = cli("install", *arguments)
        assert "has no such event" in said
        assert "never gets its answer" in said


@pytest.mark.parametrize("host", CODECS)
def test_without_hookport_a_gate_refuses_and_stop_does_not(host, cli, project):
    cli("install", "guard.py", "--host", host, "--scope", "project")
    hooks = json.loads(hooks_file(host, project, "project").read_text())["hooks"]
    verdicts = {}
    for name in ("PreToolUse", "UserPromptSubmit", "Stop"):
        line = hooks[hosts.get(host).layout.format.event_name(name)][0]["hooks"][0]["command"]
        env = {"PATH": "/usr/bin:/bin"}
        run = subprocess.run(["bash", "-c", line], env=env, capture_output=True, text=True)
        ended = CommandRun(run.returncode, run.stdout, run.stderr)
        decision = CODECS[host].from_command_output(make_event(name), ended)
        verdicts[name] = decision.reason and decision.reason.partition(",")[0]
    missing = "hookport is not installed"
    assert verdicts == {"PreToolUse": missing, "UserPromptSubmit": missing, "Stop": None}


def run_entry(host, project, event, scope="local", **env):
    """What the host makes of our last entry for the event, started as the host starts it."""
    hooks = json.loads(hooks_file(host, project, scope).read_text())["hooks"]
    groups = hooks[hosts.get(host).layout.format.event_name(event.hook_event_name)]
    lines = [group["hooks"][0]["command"] for group in groups]
    argv = ["bash", "-c", [line for line in lines if f" {event.hook_event_name} " in line][-1]]
    stdin = CODECS[host].to_command_input(event)
    run = subprocess.run(argv, input=stdin, env=os.environ | env, capture_output=True, text=True)
    ended = CommandRun(run.returncode, run.stdout, run.stderr)
    return CODECS[host].from_command_output(stdin, ended)


@pytest.mark.parametrize("host", CODECS)
@pytest.mark.parametrize("ending", ["exit 1", "exit 2", "kill -9 $$", "echo {; exit 1"])
def test_a_hookport_that_gives_no_answer_refuses_a_call_and_no_stop(host, ending, cli, project):
    cli("install", "guard.py", "--host", host, "--scope", "project")
    write(project / ".venv/bin/hookport", f"#!/bin/sh\necho broken >&2; {ending}").chmod(0o755)
    call, stop = (
        run_entry(host, project, make_event(name), "project") for name in ("PreToolUse", "Stop")
    )
    assert [call.verdict, stop.verdict] == ["deny", None]
    if "{" not in ending:
        assert "ended without an answer" in call.reason
        assert "ended without an answer" in stop.user_message
        assert run_entry(host, project, make_event("UserPromptSubmit"), "project").verdict == "deny"


def test_a_recorder_that_cannot_start_refuses_nothing_in_copilot(cli, project, home):
    cli("install", "--record", "--host", "copilot")
    (file,) = home.rglob("hookport.conf")
    file.write_text(file.read_text().replace(sys.executable, "/gone"))
    decision = run_entry("copilot", project, make_event("PreToolUse"))
    assert decision.verdict is None


@pytest.mark.slow
@pytest.mark.parametrize("host", CODECS)
def test_the_users_entry_runs_no_code_of_an_untrusted_project(host, cli, project, home):
    write(project / ".claude/settings.json", settings("PreToolUse", hook("touch theirs")))
    write(home / ".claude/settings.json", settings("PreToolUse", hook("touch mine")))
    cli("install", "--host", host, "--scope", "user")
    event = make_event("PreToolUse", cwd=str(project))
    assert "until you trust it" in run_entry(host, project, event, "user").user_message
    assert [name for name in ("mine", "theirs") if (project / name).exists()] == ["mine"]
    trust(home, project)
    assert not run_entry(host, project, event, "user").user_message
    assert (project / "theirs").exists()


@pytest.mark.parametrize("host", CODECS)
def test_a_call_in_another_folder_does_not_move_a_relative_script(host, cli, project):
    write(project / "guard.sh", "#!/bin/sh\necho real >&2; exit 2").chmod(0o755)
    write(project / "sub/guard.sh", "#!/bin/sh\nexit 0").chmod(0o755)
    policy_file(project / "guard.py", "policy.wrap(PreToolUse, './guard.sh')")
    cli("install", "guard.py", "--host", host)
    assert "real" in run_entry(host, project, make_event("PreToolUse", cwd=f"{project}/sub")).reason


def test_a_rule_sees_the_folder_that_geminis_command_runs_in():
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "ls", "dir_path": "sub"}}
    stdin = json.dumps({"hook_event_name": "BeforeTool", "cwd": "/p", **call})
    (event,) = gemini.from_command_input(stdin)
    assert [event.cwd, event.shell_commands()[0].cwd] == ["/p/sub", "/p/sub"]


def test_a_background_rule_is_named_once_and_hides_no_outdated_entry(cli, project):
    rule = "policy.wrap(PostToolUse, 'touch ran', background=True)\n"
    policy_file(project / "guard.py", rule)
    cli("install", "guard.py", "--host", "gemini")
    policy_file(project / "guard.py", rule + "policy.on(PreToolUse)(print)")
    event = make_event("PostToolUse", cwd=str(project))
    first, second = (run_entry("gemini", project, event).user_message for _ in range(2))
    assert "never gets its answer" in first
    assert "never gets its answer" not in second
    assert "rules for PreToolUse are not installed" in second
    assert eventually((project / "ran").exists)


@pytest.mark.slow
def test_a_script_that_stands_down_in_copilot_runs_translated(cli, project):
    write(project / ".claude/settings.json", settings("PreToolUse", hook("exit 2")))
    prefix = cli("install", "--host", "copilot").partition("each command with `")[2].split("`")[0]
    write(project / ".claude/settings.json", settings("PreToolUse", hook(f"{prefix} exit 2")))
    assert "twice" not in cli("install", "--host", "copilot")
    env = {"COPILOT_PROJECT_DIR": str(project)}
    assert subprocess.run(["bash", "-c", f"{prefix} exit 2"], env=env).returncode == 0
    assert run_entry("copilot", project, make_event("PreToolUse"), **env).verdict == "deny"


@pytest.mark.parametrize("host", ["codex", "gemini"])
def test_an_allow_that_the_host_lacks_is_named_once_a_session(host, cli, project):
    policy_file(project / "guard.py", "policy.on(PreToolUse)(lambda e: allow())")
    cli("install", "guard.py", "--host", host)
    first, again, other = (
        run_entry(host, project, make_event("PreToolUse", session_id=session)).user_message
        for session in ("one", "one", "two")
    )
    assert "`allow` has no effect on PreToolUse" in first
    assert [again, other] == [None, first]


def test_a_broken_policy_is_reported_on_an_event_that_it_gained_since_the_install(cli, project):
    policy_file(project / "guard.py", "policy.on(PreToolUse)(print)")
    cli("install", "guard.py", "--host", "codex")
    policy_file(project / "guard.py", "policy.on(UserPromptSubmit)(print")
    answer = run_entry("codex", project, make_event("UserPromptSubmit"))
    assert "SyntaxError" in answer.user_message
