"""`hookport install` and `uninstall`."""

import json
import os
import site
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor

import pytest
from install.installing import RULES, WAYS, entries, hookport, start
from release.stored import bash_payload, refusal, restore
from support import HOOKPORT, git, hook, policy_file, settings, snapshot_of, write

THEIRS = '\ufeff{\r\n\t"model":   "é",\r\n\t"hooks": {"Stop": [{"hooks": [%s]}]}\r\n}'


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.fixture(autouse=True)
def guard(project):
    return policy_file(project / "guard.py", RULES)


def test_entries_are_for_just_the_policys_events_and_fail_closed(project):
    assert hookport("install", "guard.py").returncode == 0
    found = entries(project)
    assert {name: found[name][0].get("onFailure") for name in found} == {
        "PreToolUse": "block",
        "Stop": None,
    }


def test_a_rule_that_the_entries_cannot_reach_is_told(project, guard):
    hookport("install", "guard.py")
    policy_file(guard, RULES + "    policy.on(UserPromptSubmit)(lambda e: None)")
    (entry,) = entries(project)["PreToolUse"]
    run = start(entry, project)
    assert "UserPromptSubmit are not installed" in json.loads(run.stdout)["systemMessage"]


@pytest.mark.parametrize("scope", ["local", slow("project"), slow("user")])
@pytest.mark.parametrize("way", WAYS, ids=lambda way: way[1])
def test_install_repeats_safely_and_uninstall_restores_every_byte(
    project, home, tmp_path, guard, way, scope
):
    for file in (project / ".claude/settings.json", project / ".claude/settings.local.json"):
        write(file, "").write_bytes((THEIRS % json.dumps(hook("true"))).encode())
    write(home / ".claude/settings.json", '{"model": "x"}')
    arguments = ["guard.py", *way, "--scope", scope]
    before = snapshot_of(tmp_path)
    assert "would" in hookport("install", *arguments, "--dry-run").stdout
    assert snapshot_of(tmp_path) == before
    hookport("install", *arguments)
    installed = snapshot_of(tmp_path)
    assert installed != before
    assert json.loads(hookport("install", *arguments, "--json").stdout)["changes"] == []
    if scope == "project":
        written = b"".join(text for name, text in installed.items() if text != before.get(name))
        assert str(tmp_path).encode() not in written
        assert sys.prefix.encode() not in written
    source = guard.read_text()
    guard.write_text("open('loaded', 'w')")
    assert hookport("uninstall", *arguments).returncode == 0
    guard.write_text(source)
    assert snapshot_of(tmp_path) == before


@pytest.mark.parametrize("way", WAYS, ids=lambda way: way[1])
def test_a_local_install_stays_out_of_git(project, way):
    git("init")
    hookport("install", "guard.py", *way)
    assert git("status", "--porcelain", "-uall") == b"?? guard.py\n"


@pytest.mark.slow
def test_one_way_replaces_the_other_and_leaves_other_policies(project):
    policy_file(project / "other.py", RULES)
    for arguments in (["other.py"], ["guard.py"], ["./guard.py", "--via", "mod"]):
        hookport("install", *arguments)
    other, behind_the_mod = entries(project)["Stop"]
    assert "other.py" in other["command"]
    assert "via=mod" in behind_the_mod["command"]
    hookport("install", "guard.py")
    assert len(entries(project)["Stop"]) == 2
    assert list(project.glob(".claude/skills/*")) == []
    assert "run twice" in hookport("install", "guard.py", "--scope", "user").stderr
    hookport("uninstall")
    assert not (project / ".claude").exists()


def test_a_bridge_keeps_its_policy_when_none_is_named(project):
    for arguments in ([], ["guard.py"], []):
        hookport("install", "--host", "omp", *arguments)
    assert [path.name for path in project.glob(".omp/extensions/hook*")] == ["hookport-guard-local"]


@pytest.mark.parametrize(
    ("rule", "way", "warning"),
    [
        ("policy.on(Elicitation)(print)", WAYS[1], "--via command"),
        ("policy.on(CwdChanged)(print)", WAYS[1], "--via command"),
        ("policy.wrap(SessionStart, 'echo >> $CLAUDE_ENV_FILE')", WAYS[1], "CLAUDE_ENV_FILE"),
        ("policy.on(PreToolUse)(lambda e: e.mcp_server)", WAYS[1], "mcp_server"),
        ("policy.on(TaskCreated)(print)", WAYS[2], "never runs"),
    ],
)
def test_rules_that_cannot_be_served_draw_a_warning(guard, rule, way, warning):
    assert hookport("install", "guard.py", *way).stderr == ""
    assert warning in hookport("install", policy_file(guard, rule), *way).stderr


@pytest.mark.parametrize("way", WAYS[:2], ids=lambda way: way[1])
def test_a_settings_file_that_does_not_parse_is_left_alone(project, way):
    write(project / ".claude/settings.local.json", '{\n"a": 1,\n"b": oops\n}')
    before = snapshot_of(project)
    run = hookport("install", "guard.py", *way)
    assert run.returncode == 2
    assert "line 3" in run.stderr
    assert snapshot_of(project) == before


@pytest.mark.parametrize(
    "off",
    [{"disableAllHooks": True}, {"enabledPlugins": {"hookport-guard-local@skills-dir": False}}],
)
def test_a_setting_that_switches_the_mod_off_draws_a_warning(project, guard, off):
    write(project / ".claude/settings.json", off)
    assert "does not run" in hookport("install", "guard.py", "--via", "mod").stderr


def test_a_linked_settings_file_stays_linked_and_private(project, home):
    real = write(home / "dotfiles/settings.json", settings("Stop", hook("true")))
    real.chmod(0o600)
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").symlink_to(real)
    hookport("install", "guard.py", "--scope", "user")
    assert "guard.py" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py"], "cannot be read"),
        ([], "name a POLICY"),
        (["guard.py", "--host", "omp", "--via", "mod"], "for Claude Code"),
        (["--host", "omp", "--record"], "not for OMP"),
        (["guard.py", "--python", "absent"], "not an interpreter"),
        (["../outside.py", "--scope", "project"], "outside the project"),
    ],
)
def test_mistakes_exit_2_without_a_traceback(tmp_path, arguments, message):
    policy_file(tmp_path / "outside.py", RULES)
    run = hookport("install", *arguments)
    assert run.returncode == 2
    assert message in run.stderr
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize(
    ("scope", "shell"), [("local", "sh"), ("project", "sh"), ("project", "bash"), ("user", "bash")]
)
def test_an_entry_runs_neither_the_payload_nor_a_file_name(project, home, scope, shell):
    odd = policy_file(project / "it's `touch ran` $(touch ran) ; é\n.py", RULES)
    hookport("install", odd, "--scope", scope)
    (handler,) = entries(*([home, "settings.json"] if scope == "user" else [project]))["PreToolUse"]
    payload = bash_payload("echo `touch ran`")
    run = start(handler, project, payload, shell, PATH=f"{sys.prefix}/bin:{os.environ['PATH']}")
    assert refusal(run) == "no"
    assert "args" not in handler
    assert not (project / "ran").exists()
    assert hookport("status").returncode == 0


def test_an_entry_stands_down_in_copilot_but_not_in_a_claude_started_from_it(project):
    hookport("install", "guard.py")
    (handler,) = entries(project)["PreToolUse"]
    assert refusal(start(handler, project, COPILOT_PROJECT_DIR="x")) is None
    nested = start(handler, project, COPILOT_PROJECT_DIR="x", CLAUDE_PID=str(os.getpid()))
    assert refusal(nested) == "no"


def test_a_teammate_without_hookport_is_refused_and_may_opt_out(project):
    hookport("install", "guard.py", "--scope", "project")
    found = entries(project, "settings.json")
    reason = refusal(start(found["PreToolUse"][0], project))
    assert "HOOKPORT_OPTIONAL=1" in reason
    assert "pip install" not in reason
    assert start(found["Stop"][0], project).returncode == 1
    assert refusal(start(found["PreToolUse"][0], project, HOOKPORT_OPTIONAL="1")) is None


def test_an_entry_whose_interpreter_is_gone_refuses(project):
    hookport("install", "guard.py")
    (handler,) = entries(project)["PreToolUse"]
    gone = {"command": handler["command"].replace(sys.executable, "/gone/python")}
    assert "interpreter is gone" in refusal(start(gone, project))


@pytest.mark.slow
def test_installs_at_the_same_time_all_count(project):
    names = [policy_file(project / f"guard{number}.py", RULES) for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        codes = list(pool.map(lambda name: subprocess.call([*HOOKPORT, "install", name]), names))
    assert codes == [0, 0, 0, 0]
    assert len(entries(project)["PreToolUse"]) == 4


def test_a_file_with_duplicate_keys_loses_nothing(project):
    text = json.dumps(settings("Stop", hook("first"))).removesuffix("}") + ', "hooks": {}}'
    file = write(project / ".claude/settings.local.json", text)
    hookport("install", "guard.py")
    assert "first" in file.read_text()


@pytest.mark.parametrize("named", [slow(["guard.py"]), []], ids=["named", "bare"])
@pytest.mark.parametrize("way", WAYS[:3], ids=lambda way: way[1])
def test_install_after_the_project_is_renamed(project, monkeypatch, way, named):
    hookport("install", "guard.py", *way)
    renamed = project.rename(project.with_name("renamed"))
    monkeypatch.chdir(renamed)
    assert "does not exist" in hookport("status").stdout
    hookport("install", *named, *(way if named else []))
    assert hookport("status").returncode == 0
    assert str(project).encode() not in b"".join(snapshot_of(renamed).values())


@pytest.mark.parametrize(
    ("scope", "named"), [("local", []), slow("project", []), slow("user", ["guard.py"])]
)
@pytest.mark.parametrize("way", WAYS, ids=lambda way: way[1])
def test_what_the_release_wrote_is_flagged_and_replaced(project, home, way, scope, named):
    restore(f"{way[1]}-{scope}", project, home)
    assert "stale" in hookport("status").stdout
    hookport("install", *named, *(way if named else []), "--scope", scope)
    (one,) = json.loads(hookport("status", "--json").stdout)["installations"]
    assert one["obstacles"] == []
    assert one["via"] == ("command" if way[1] == "command" else "mod")


def test_several_hosts_at_once():
    both = ["--host", "claude", "--host", "omp"]
    hookport("install", "guard.py", *both, "--via", "mod")
    found = json.loads(hookport("status", "--json").stdout)["installations"]
    assert [one["host"] for one in found] == ["claude", "omp"]
    hookport("uninstall", *both)
    assert json.loads(hookport("status", "--json").stdout)["installations"] == []


def test_a_bare_install_drops_the_copies_of_a_policy_that_a_teammate_removed(project):
    hookport("install", "guard.py", "--scope", "project")
    assert entries(project) == entries(project, "settings.json")
    write(project / ".claude/settings.json", {})
    assert hookport("install").returncode == 0
    assert os.listdir(project / ".claude") == ["settings.json"]


def test_a_package_with_hooks_of_its_own_is_a_project_and_the_user_is_told(project, monkeypatch):
    git("init")
    package = write(project / "package/.claude/settings.json", settings("Stop", hook("true")))
    monkeypatch.chdir(project / "package")
    policy_file(project / "package/guard.py", RULES)
    assert "only in sessions started in" in hookport("install", "guard.py").stderr
    assert package.with_name("settings.local.json").exists()


@pytest.mark.slow
def test_a_package_with_a_policy_of_the_same_name_does_not_replace_the_roots(project, monkeypatch):
    git("init")
    hookport("install", "guard.py", "--scope", "project")
    package = write(project / "it's/.claude/settings.json", settings("Stop", hook("true"))).parents[
        1
    ]
    monkeypatch.chdir(package)
    policy_file(package / "guard.py", 'policy.on(PreToolUse)(lambda e: deny("not here"))')
    hookport("install", "guard.py", "--scope", "project")
    reasons = [
        refusal(start(entries(folder)["PreToolUse"][0], package, PATH=f"{sys.prefix}/bin"))
        for folder in (project, package)
    ]
    assert reasons == ["no", "not here"]


def test_a_home_folder_that_is_a_repository_is_not_the_project(home, monkeypatch):
    git("init", cwd=home)
    monkeypatch.chdir(policy_file(home / "work/guard.py", RULES).parent)
    hookport("install", "guard.py", "--scope", "project")
    assert not (home / ".claude").exists()
    (handler,) = entries(home / "work")["PreToolUse"]
    assert refusal(start(handler, home / "work", PATH=f"{sys.prefix}/bin")) == "no"


@pytest.mark.slow
@pytest.mark.parametrize("scope", ["local", "project"])
def test_a_policy_that_needs_the_projects_packages(project, guard, scope):
    venv.create(project / ".venv", symlinks=True)
    (packages,) = project.glob(".venv/lib/*/site-packages")
    write(packages / "only_here.py", "")
    policy_file(guard, "    import only_here" + RULES)
    plain = ["install", "guard.py", "--scope", scope]
    advice = hookport(*plain).stderr
    assert sys.executable in advice
    assert "--python" in advice
    assert "lacks hookport" in hookport(*plain, "--python", ".venv/bin/python").stderr
    write(packages / "ours.pth", f"import site; site.addsitedir({site.getsitepackages()[0]!r})")
    assert hookport(*plain, "--python", ".venv/bin/python").stderr == ""
    assert refusal(start(entries(project)["PreToolUse"][0], project)) == "no"
    assert hookport("status").returncode == 0


@pytest.mark.parametrize("scope", ["local", "project", "user"])
@pytest.mark.slow
def test_uninstall_leaves_no_file_that_install_created(tmp_path, scope):
    before = snapshot_of(tmp_path)
    hookport("install", "guard.py", "--scope", scope, "--via", "mod")
    assert "until it is restarted" in hookport("uninstall", "--scope", scope).stderr
    assert snapshot_of(tmp_path) == before


@pytest.mark.slow
def test_a_package_in_a_worktree_finds_the_venv_at_the_main_checkouts_root(project, monkeypatch):
    git("init")
    write(project / "a/it's/.claude/settings.json", settings("Stop", hook("true")))
    monkeypatch.chdir(policy_file(project / "a/it's/guard.py", RULES).parent)
    hookport("install", "guard.py", "--scope", "project")
    git("add", "-A")
    git("commit", "-m", "first")
    git("worktree", "add", project.with_name("worktree"))
    (project / ".venv").symlink_to(sys.prefix)
    package = project.with_name("worktree") / "a/it's"
    assert refusal(start(entries(package, "settings.json")["PreToolUse"][0], package)) == "no"


def test_the_entries_of_a_policy_that_was_renamed_are_pointed_out(project, guard):
    hookport("install", "guard.py")
    guard.rename(project / "rules.py")
    assert f"{guard} does not exist" in hookport("install", "rules.py").stderr


def test_a_policy_that_ends_the_process_as_it_loads_is_no_success(guard):
    policy_file(guard, "import os; os._exit(0)")
    assert hookport("install", "guard.py").returncode == 2


@pytest.mark.slow
def test_a_file_that_git_would_treat_wrongly_is_pointed_out(project):
    git("init")
    write(project / ".claude/settings.local.json", {"model": "x"})
    assert "git does not ignore" in hookport("install", "guard.py").stderr
    write(project / ".gitignore", ".claude/")
    assert hookport("install", "guard.py").stderr == ""
    assert "teammates will not" in hookport("install", "guard.py", "--scope", "project").stderr


@pytest.mark.slow
def test_uninstall_in_a_worktree_says_that_the_main_checkouts_stays(project, monkeypatch):
    git("init")
    hookport("install", "guard.py", "--scope", "project")
    git("add", "-A")
    git("commit", "-m", "first")
    git("worktree", "add", project.with_name("worktree"))
    monkeypatch.chdir(project.with_name("worktree"))
    assert f"stays installed in {project}/" in hookport("uninstall", "--scope", "project").stderr
