"""`hookport install` and `uninstall`."""

import json
import os
import re
import shlex
import site
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor

import pytest
from install.installing import RULES, WAYS, entries, hookport, start
from release.stored import bash_payload, refusal, restore
from support import HOOKPORT, git, hook, policy_file, settings, snapshot_of, write

from hookport import hosts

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
        new = {name: text for name, text in installed.items() if text != before.get(name)}
        written = b"".join(text for name, text in new.items() if name.startswith("project"))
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
    assert "guard.py" in behind_the_mod["command"]
    assert len(list(project.glob(".claude/skills/*"))) == 1
    hookport("install", "guard.py")
    assert len(entries(project)["Stop"]) == 2
    assert list(project.glob(".claude/skills/*")) == []
    assert "run twice" in hookport("install", "guard.py", "--scope", "user").stderr
    hookport("uninstall")
    assert not (project / ".claude").exists()


def test_a_bridge_keeps_its_policy_when_none_is_named(project):
    for arguments in ([], ["guard.py"], []):
        hookport("install", "--host", "omp", *arguments)
    (one,) = json.loads(hookport("status", "--json").stdout)["installations"]
    assert one["policy"] == str(project / "guard.py")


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
    [{"disableAllHooks": True}, {"enabledPlugins": {"hookport-guard-local-mod@skills-dir": False}}],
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
    name = "settings.local.json" if scope == "local" else "settings.json"
    (handler,) = entries(home if scope == "user" else project, name)["PreToolUse"]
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
    stop = start(found["Stop"][0], project)
    assert (stop.returncode, list(json.loads(stop.stdout))) == (0, ["systemMessage"])
    assert refusal(start(found["PreToolUse"][0], project, HOOKPORT_OPTIONAL="1")) is None


def test_an_entry_whose_interpreter_is_gone_refuses(project, home):
    hookport("install", "guard.py")
    (handler,) = entries(project)["PreToolUse"]
    (conf,) = home.rglob("hookport.conf")
    conf.write_text(conf.read_text().replace(sys.executable, "/gone/python"))
    assert "interpreter is gone" in refusal(start(handler, project, HOOKPORT_OPTIONAL="1"))
    assert "interpreter is gone" in hookport("status").stdout
    hookport("install")
    assert refusal(start(handler, project)) == "no"


def test_a_missing_launcher_refuses_a_call_and_no_stop(project):
    hookport("install", "guard.py", "--scope", "project")
    (project / ".hookport.sh").unlink()
    found = entries(project, "settings.json")
    codes = {event: start(found[event][0], project).returncode for event in found}
    assert codes == {"PreToolUse": 2, "Stop": 127}


def test_a_hookport_that_is_too_old_refuses_a_call_and_no_stop(project):
    hookport("install", "guard.py", "--scope", "project")
    write(project / ".venv/bin/hookport", "#!/bin/sh\necho invalid choice >&2; exit 2").chmod(0o700)
    found = entries(project, "settings.json")
    assert "too old" in refusal(start(found["PreToolUse"][0], project))
    assert start(found["Stop"][0], project).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("host", hosts.names())
def test_what_a_team_commits_is_short(project, guard, host):
    git("init")
    events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]
    policy_file(guard, f"for name in {events}: policy.on(name)(print)")
    via = ["--via", "mod"] if host == "claude" else []
    hookport("install", "guard.py", "--scope", "project", "--host", host, *via)
    git("add", "-A", ":!guard.py")
    texts = [(project / name).read_text() for name in git("ls-files").decode().split()]
    lines = [line for text in texts for line in text.splitlines()]
    assert len(lines) < 100
    commands = [json.loads(text) for text in re.findall(r'"command": (".*?[^\\]")', "".join(texts))]
    assert max(map(len, commands), default=0) <= 126


def test_the_relay_follows_the_checkout_and_starts_nothing_without_need(project):
    git("init")
    hookport("install", "guard.py", "--scope", "project")
    relay, sub = entries(project), write(project / "sub/file", "").parent
    path = f"{sys.prefix}/bin:{os.environ['PATH']}"
    assert refusal(start(relay["PreToolUse"][0], sub, PATH=path)) == "no"
    # No hookport is on this PATH, so a launcher that was started would complain.
    for event, folder in (("PreToolUse", project), ("UserPromptSubmit", sub)):
        assert start(relay[event][0], folder).stderr == ""
    assert "not installed" in refusal(start(relay["PreToolUse"][0], sub))
    shared = project / ".claude/settings.json"
    shared.write_bytes(shared.read_text().encode("utf-16"))
    assert refusal(start(relay["PreToolUse"][0], sub, PATH=path)) == "no"


def test_a_background_rule_that_the_relay_cannot_reach_is_told(project, guard):
    git("init")
    hookport("install", "guard.py", "--scope", "project")
    sub, path = write(project / "sub/file", "").parent, f"{sys.prefix}/bin:{os.environ['PATH']}"
    policy_file(guard, RULES + "    policy.wrap(Stop, 'true', rewake=True)")
    told = start(entries(project)["PreToolUse"][0], sub, PATH=path).stdout
    assert "rules for Stop are not installed" in told
    hookport("install")
    assert [one.get("asyncRewake") for one in entries(project)["Stop"]] == [None, True]


def test_project_scope_is_not_for_the_home_folder(home, monkeypatch):
    monkeypatch.chdir(policy_file(home / "guard.py", RULES).parent)
    assert "use --scope user" in hookport("install", "guard.py", "--scope", "project").stderr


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
    assert ("`hookport install`" if "omp" in way else "in force") in hookport("status").stdout
    hookport("install", *named, *(way if named else []))
    assert hookport("status").returncode == 0
    assert str(project).encode() not in b"".join(snapshot_of(renamed.parent).values())


def test_several_hosts_at_once():
    both = ["--host", "claude", "--host", "omp"]
    hookport("install", "guard.py", *both, "--via", "mod")
    found = json.loads(hookport("status", "--json").stdout)["installations"]
    assert [one["host"] for one in found] == ["claude", "omp"]
    hookport("uninstall", *both)
    assert json.loads(hookport("status", "--json").stdout)["installations"] == []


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
    handlers = [entries(project), entries(package, "settings.json")]
    path = f"{sys.prefix}/bin:{os.environ['PATH']}"
    reasons = [refusal(start(one["PreToolUse"][0], package, PATH=path)) for one in handlers]
    assert reasons == ["no", "not here"]


def test_a_home_folder_that_is_a_repository_is_not_the_project(home, monkeypatch):
    git("init", cwd=home)
    monkeypatch.chdir(policy_file(home / "work/guard.py", RULES).parent)
    hookport("install", "guard.py", "--scope", "project")
    assert not (home / ".claude").exists()
    (handler,) = entries(home / "work", "settings.json")["PreToolUse"]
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
    name = "settings.json" if scope == "project" else "settings.local.json"
    assert refusal(start(entries(project, name)["PreToolUse"][0], project)) == "no"
    assert hookport("status").returncode == 0


@pytest.mark.parametrize("scope", ["local", "project", "user"])
@pytest.mark.slow
def test_uninstall_leaves_no_file_that_install_created(tmp_path, scope):
    before = snapshot_of(tmp_path)
    hookport("install", "guard.py", "--scope", scope, "--via", "mod")
    hookport("uninstall", "--scope", scope)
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
    assert hookport("install").returncode == 0
    warning = hookport("install", "rules.py").stderr
    assert f"{guard} does not exist" in warning
    assert hookport(*shlex.split(warning.split("`")[1])[1:]).returncode == 0
    assert hookport("status").returncode == 0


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


def test_a_new_project_with_the_inode_of_a_deleted_one_is_not_taken_for_it(project, monkeypatch):
    hookport("install", "guard.py", "--host", "omp")
    other = project.rename(project.with_name("other"))  # This is a sure way to get the inode.
    (other / "guard.py").rename(other / "rules.py")
    monkeypatch.chdir(other)
    assert str(project) not in hookport("status").stdout
    run = hookport("install", "rules.py", "--host", "omp")
    assert (run.returncode, run.stderr) == (0, "")


@pytest.mark.slow
def test_an_upgrade_does_not_say_that_its_new_entries_lose_a_review(project, home):
    restore("ef9e641-codex-project", project, home)
    run = hookport("install")
    assert re.search(r"^edited .*\.codex/hooks\.json$", run.stdout, re.M)
    assert "moved up" not in run.stderr


def test_uninstall_names_the_other_agents_that_still_have_the_policy():
    hookport("install", "guard.py", "--host", "claude", "--host", "omp")
    assert hookport("uninstall", "other.py").stderr == ""
    warning = hookport("uninstall", "guard.py").stderr
    hookport(*shlex.split(warning.split("`")[1])[1:])
    assert "Nothing is installed" in hookport("status").stdout


@pytest.mark.slow
def test_the_main_checkout_is_not_made_to_depend_on_a_worktree(project, guard, monkeypatch):
    git("init")
    git("add", "-A")
    git("commit", "-m", "first")
    git("worktree", "add", project.with_name("worktree"))
    monkeypatch.chdir(project.with_name("worktree"))
    run = hookport("install", "guard.py")
    assert run.returncode == 2
    assert "--scope project" in run.stderr
    assert not (project / ".claude").exists()
    assert hookport("install", guard).returncode == 0


def test_uninstall_names_the_hooks_that_lose_their_review(project):
    arguments = ["guard.py", "--host", "codex", "--scope", "project"]
    hookport("install", *arguments)
    file = project / ".codex/hooks.json"
    document = json.loads(file.read_text())
    document["hooks"]["Stop"].append({"hooks": [hook("true")]})
    write(file, document)
    assert "again under /hooks: Stop" in hookport("uninstall", *arguments).stderr


@pytest.mark.slow
def test_the_relay_is_not_reported_as_a_hook_that_another_agent_cannot_run(project):
    git("init")
    write(project / ".claude/settings.json", settings("Setup", hook("true")))
    hookport("install", "guard.py", "--scope", "project")
    warnings = hookport("install", "--host", "codex").stderr.splitlines()
    (lost,) = (line for line in warnings if "never runs" in line)
    assert "the Setup hook at" in lost
