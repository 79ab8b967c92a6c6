"""What `install`, `uninstall` and `status` do for Codex, Gemini CLI and Copilot CLI."""

import json
import subprocess

import pytest
from support import git, hook, hookport, policy_file, settings, snapshot_of, write

from hookport import CommandRun, hosts
from hookport.cli.app import main
from hookport.hosts import codex, copilot, gemini
from hookport.install.status import statuses
from hookport.testing import make_event

CODECS = {"codex": codex, "gemini": gemini, "copilot": copilot}
RULES = """
    policy.on(PreToolUse)(lambda e: deny("no"))
    policy.on(UserPromptSubmit)(lambda e: None)
    policy.on(Stop)(lambda e: None)
"""


@pytest.fixture(autouse=True)
def guard(project):
    (project / ".git").mkdir()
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
    return hosts.get(host).layout.hooks_file(scope, project)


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
    cli("install", "guard.py", "--host", "gemini")
    hooks = json.loads(file.read_text().replace("// mine", "").replace("/* too */", ""))["hooks"]
    assert list(hooks) == ["BeforeTool", "BeforeAgent", "AfterAgent"]
    assert hooks["BeforeTool"][0]["hooks"][0]["timeout"] > 600_000
    cli("uninstall", "--host", "gemini")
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
    assert "until you trust that folder" in cli("install", "guard.py", "--host", host)
    trust(home, project)
    assert "trust that folder" not in obstacles(host, project)


@pytest.mark.parametrize(
    ("host", "file", "content", "named"),
    [
        ("codex", ".codex/config.toml", "[features]\nhooks = false", "features.hooks"),
        ("codex", ".codex/config.toml", "[features", "config.toml"),
        ("codex", ".codex/hooks.json", {"$schema": "x"}, "drops the whole file"),
        ("codex", ".codex/hooks.json", settings("Stop", hook("x", timeout=0.5)), "0.5"),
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
    cli("install", "guard.py", "--host", host)
    assert named in obstacles(host, project)


def test_status_in_a_subfolder(cli, project, home):
    trust(home, project)
    (project / "sub").mkdir()
    assert "subfolder" in cli("install", "guard.py", "--host", "gemini", "--host", "copilot")
    assert [obstacles("gemini", project), obstacles("copilot", project / "sub")] == ["", ""]
    assert "only when it starts in" in obstacles("gemini", project / "sub")


def test_codex_in_a_worktree_that_lists_other_policies(cli, project, monkeypatch):
    git("init", cwd=project)
    flags = ("--host", "codex", "--scope", "project")
    cli("install", "guard.py", *flags)
    git("add", ".", cwd=project)
    git("commit", "-m", "guard", cwd=project)
    git("worktree", "add", "../tree", cwd=project)
    cli("install", str(policy_file(project / "more.py", RULES)), *flags)
    found = statuses("codex", project.parent / "tree")
    unlisted = [
        one.installation.policy for one in found if "does not list it" in str(one.obstacles)
    ]
    assert unlisted == ["more.py"]


def test_a_policy_among_the_claude_code_hooks_runs_once(cli, project, monkeypatch):
    cli("install", "guard.py")
    monkeypatch.setenv("COPILOT_PROJECT_DIR", str(project))
    stdin = copilot.to_command_input(make_event("PreToolUse", cwd=str(project))).encode()
    assert '"deny"' in hookport("dispatch", "--host", "copilot", stdin=stdin).stdout
    cli("install", "guard.py", "--host", "copilot")
    assert hookport("dispatch", "--host", "copilot", stdin=stdin).stdout == ""


def test_codex_keeps_the_users_hooks_in_place_and_warns_when_they_may_move(cli, project):
    mine = settings("Stop", hook("mine"))
    file = write(project / ".codex/hooks.json", mine)
    cli("install", "guard.py", "--host", "codex")
    assert json.loads(file.read_text())["hooks"]["Stop"][0] == mine["hooks"]["Stop"][0]
    assert "knows a hook by its position" in cli("uninstall", "--host", "codex")
    assert json.loads(file.read_text()) == mine


def test_paths_of_this_machine_in_a_tracked_file_are_pointed_out(cli, project):
    git("init", cwd=project)
    git("add", write(project / ".gemini/settings.json", {}), cwd=project)
    assert "git tracks this file" in cli("install", "guard.py", "--host", "gemini")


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
