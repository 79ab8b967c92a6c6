"""A policy runs in the environment that its PEP 723 block names."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from install.installing import entries, start
from support import git, hookport, policy_file, write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("with_uv")]

RULE = 'import sys\npolicy.on(PreToolUse)(lambda event: deny(f"decided in {sys.prefix}"))'
NO_UV = "/usr/bin:/bin"


@pytest.fixture
def ask(project, home, sources):
    """Starts the committed entry as a teammate's agent would, who has no environment yet."""
    git("init")
    write(project / "my rules/guard.py", sources.policy(RULE))
    assert hookport("install", "my rules/guard.py", "--scope", "project").returncode == 0
    shutil.rmtree(home / ".cache/hookport")
    (home / "uv-calls").write_text("")
    (handler,) = entries(project, "settings.json")["PreToolUse"]

    def ask(**variables):
        run = start(handler, project, **{"PATH": os.environ["PATH"]} | variables)
        if not run.stdout:
            return None
        answer = json.loads(run.stdout)
        return answer.get("hookSpecificOutput", answer)["permissionDecisionReason"]

    return ask


def builds(home):
    return len((home / "uv-calls").read_text().split())


def test_it_is_built_once_and_again_for_a_new_block_or_when_gone(ask, project, home, sources):
    guard, decided = project / "my rules/guard.py", f"decided in {home}/.cache/hookport/"
    assert ask().startswith(decided)
    guard.write_text(sources.policy(f"{RULE}\n# an edit"), newline="\r\n")
    assert ask(PATH=NO_UV).startswith(decided)
    assert ask().startswith(decided)
    assert builds(home) == 1

    guard.write_text(sources.policy(f"import iniconfig\n{RULE}", "iniconfig"), newline="\r\n")
    assert ask().startswith(decided)
    assert ask().startswith(decided)
    assert builds(home) == 2

    (python,) = home.glob(".cache/hookport/**/bin/python")
    python.unlink()
    python.symlink_to("a Python that was removed")
    assert ask().startswith(decided)


def test_several_first_events_build_it_once(ask, home):
    with ThreadPoolExecutor() as pool:
        (answer,) = set(pool.map(lambda _: ask(SYNC_LOG=str(home / "log")), range(4)))
    assert answer.startswith("decided in")
    assert (home / "log").read_text().count("Installed ") == 1


def test_each_failure_refuses_with_its_cause_until_it_is_mended(ask, project, sources, tmp_path):
    guard = project / "my rules/guard.py"
    assert "Install uv" in ask(PATH=NO_UV)
    assert ask(PATH=NO_UV, HOOKPORT_OPTIONAL="1") is None
    (tmp_path / "empty").mkdir()
    offline = {"UV_CACHE_DIR": str(tmp_path / "cache"), "UV_FIND_LINKS": str(tmp_path / "empty")}
    assert "network was disabled" in ask(**offline)
    assert "decided in" in ask()

    write(guard, sources.policy(RULE, "no-such-package"))
    for _ in ("in the old environment", "in the launcher"):
        assert "no-such-package was not found" in ask()
    assert ask(HOOKPORT_OPTIONAL="1") is None
    assert "no-such-package" in hookport("status").stdout
    write(guard, sources.policy(RULE).replace(f" @ {sources.wheel}", ""))
    assert "names no source for hookport" in ask()
    write(guard, sources.policy(RULE))
    assert "decided in" in ask()


def test_without_uv_an_installed_hookport_stands_in(project, sources, monkeypatch):
    monkeypatch.setenv("PATH", NO_UV)
    write(project / "guard.py", sources.policy(RULE))
    assert "uv is not on PATH" in hookport("install", "guard.py").stderr
    assert "decided in" in start(entries(project)["PreToolUse"][0], project).stdout


@pytest.mark.parametrize("others", [[], ["our-hookport @ git+file:///our/hookport@v1"]])
def test_a_bare_name_is_never_installed(project, home, sources, others):
    write(project / "guard.py", sources.policy(RULE, *others).replace(f" @ {sources.wheel}", ""))
    assert "names no source" in hookport("install", "guard.py").stderr
    handler = entries(project)["PreToolUse"][0]
    assert "decided in" in start(handler, project, PATH=os.environ["PATH"]).stdout
    assert not (home / "uv-calls").exists()


def test_a_byte_order_mark_is_named(project, sources):
    (project / "guard.py").write_text(sources.policy(RULE), "utf-8-sig")
    assert "byte order mark" in hookport("install", "guard.py").stderr


def test_uvx_leaves_no_trace_in_what_is_installed(project, home, sources):
    def uvx(*arguments):
        argv = ["uvx", "--quiet", "--from", sources.wheel, "hookport", *arguments]
        return subprocess.run(argv, capture_output=True, text=True)

    policy_file(project / "guard.py", RULE)
    assert f"uv tool install {sources.wheel}" in uvx("install", "guard.py").stderr
    assert list(project.iterdir()) == [project / "guard.py"]
    assert "does not run" in uvx("install", "guard.py", "--scope", "project").stderr
    assert "NOT in force" in uvx("status").stdout
    uvx("uninstall", "--scope", "project")

    write(project / "guard.py", sources.policy(RULE))
    assert uvx("install", "guard.py").stderr == ""
    assert uvx("status").returncode == 0
    (conf,) = home.glob(".claude/hookport/*/hookport.conf")
    assert os.environ["UV_CACHE_DIR"] not in conf.read_text()
    assert f"decided in {home}" in start(entries(project)["PreToolUse"][0], project).stdout


def test_a_host_that_goes_ahead_waits_for_a_build(project, sources):
    write(project / "guard.py", sources.policy("policy.on(PreToolUse, timeout=1)(print)"))
    hookport("install", "guard.py", "--scope", "project", "--host", "gemini")
    hooks = json.loads((project / ".gemini/settings.json").read_text())["hooks"]
    assert hooks["BeforeTool"][0]["hooks"][0]["timeout"] > 300_000


def test_a_slow_build_is_refused_before_codex_would_go_ahead(project, home, sources, tmp_path):
    git("init")
    write(project / "guard.py", sources.policy("policy.on(UserPromptSubmit)(lambda event: None)"))
    hookport("install", "guard.py", "--scope", "project", "--host", "codex")
    shutil.rmtree(home / ".cache/hookport")
    hooks = json.loads((project / ".codex/hooks.json").read_text())["hooks"]
    (handler,) = hooks["UserPromptSubmit"][0]["hooks"]
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    write(tmp_path / "slow/uv", f'#!/bin/sh\ncat "{gate}"\nexec "{sources.uv}" "$@"').chmod(0o755)

    def prompt(path):
        payload = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "hi"})
        options = {"capture_output": True, "text": True, "timeout": handler["timeout"]}
        variables = os.environ | {"PATH": f"{path}:{NO_UV}"}
        return subprocess.run(
            handler["command"], shell=True, input=payload, env=variables, **options
        )

    try:
        refused = prompt(tmp_path / "slow")
    finally:
        gate.write_text("")  # This returns only if the build is still there to read it.
    assert (refused.returncode, "still building" in refused.stderr) == (2, True)
    assert prompt(sources.folder / "bin").returncode == 0


def test_what_a_team_commits_for_the_starter_policy_is_short(project, sources):
    git("init")
    for arguments in (["init"], ["install", "guard.py", "--scope", "project"]):
        subprocess.run(["uvx", "--from", sources.wheel, "hookport", *arguments], check=True)
    git("add", "-A", ":!guard.py")
    names = git("ls-files").decode().split()
    assert ".hookport-uv.sh" in names
    assert sum(len((project / name).read_text().splitlines()) for name in names) < 100
    hookport("uninstall", "--scope", "project")
    assert list(project.glob(".hookport*")) == []
