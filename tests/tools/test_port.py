"""`port`, and `port --remove`."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest
from support import bash, hook, hookport, settings, write

from hookport import HookportError, config
from hookport.config import edits
from hookport.install.installer import Plan
from hookport.install.plan import install, site_for
from hookport.policy.loading import load_policy
from hookport.tools.port import remove_ported, select_hooks, write_policy
from hookport.tools.targets import Target

REFUSE = "echo no >&2; exit 2"


@pytest.fixture(autouse=True)
def hookport_on_path(monkeypatch):
    """A project's entries look for hookport there."""
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)


def ported(project, target=None, **options):
    selection = select_hooks(target or Target(), "claude", project, **options)
    port = write_policy(selection, project / "ported.py")
    port.edits.apply()
    return port


def installed(project, scope="project", via="mod"):
    plan = Plan()
    install(plan, site_for("claude", scope, project), "ported.py", via)
    plan.edits.apply()


def removed(project):
    port = remove_ported(select_hooks(Target(), "claude", project), project / "ported.py")
    port.edits.apply()
    return port


def users_hooks(project):
    entries = config.load(project=project).entries()
    names = (entry.raw.get("command", entry.raw["type"]) for entry in entries)
    return [name for name in names if "hookport" not in name]


def test_every_option_and_any_text_is_kept(project):
    nasty = 'echo "a" \'b\' \\n """ é \ud83d\n# a second line, to be long enough\r\nimport os'
    handlers = [
        hook(nasty, timeout=2.5, onFailure="block", description="x\nraise SystemExit"),
        hook("a", args=["b c"], **{"if": "Bash(git *)", "async": True}),
        hook("b", shell="powershell", asyncRewake=True, rewakeMessage="Look"),
    ]
    write(project / ".claude/settings.json", settings("PreToolUse", *handlers, matcher="B.*"))
    ported(project)
    first, second, third = load_policy("ported.py").rules()
    assert (first.command, first.matcher) == (nasty, "B.*")
    assert (first.timeout, first.on_failure) == (2.5, "block")
    assert (second.command, second.when, second.background) == (("a", "b c"), "Bash(git *)", True)
    assert (third.shell, third.rewake, third.rewake_message) == ("powershell", True, "Look")


def test_every_key_is_carried_over_or_named(project):
    handler = hook("true", statusMessage="Linting", rewakeSummary="Lint failed", timeout=5)
    handler |= {"once": True, "env": {"A": "hunter2"}, "fromTheFuture": 1}
    document = settings("Stop", handler, matcher="Bash", description="The gate")
    write(project / ".claude/settings.json", document | {"permissions": {}, "env": {"B": "1"}})
    port = ported(project)
    assert port.notes[:2] == [
        "not carried over, except as comments: the group's matcher, the group's description, "
        "statusMessage, rewakeSummary, once, env, fromTheFuture",
        "left in .claude/settings.json, as they are not hooks: permissions",
    ]
    assert '# It had rewakeSummary: "Lint failed"' in port.source
    assert "hunter2" not in port.source


def test_a_hook_that_is_switched_off_is_named(project):
    off = settings("Stop", hook("true")) | {"disableAllHooks": True}
    write(project / ".claude/settings.json", off)
    assert "disableAllHooks" in ported(project).left[0]


def test_a_local_hooks_path_stays_out_of_a_shared_policy(project):
    mine = settings("Stop", hook(f"ls {project}/mine"), hook("pwd"))
    write(project / ".claude/settings.local.json", mine | {"env": {"NOTES": str(Path.home())}})
    assert f"{project}/mine" in ported(project).source
    (project / "ported.py").unlink()
    write(project / ".claude/settings.json", settings("Stop", hook("true")))
    port = ported(project)
    assert '"/' not in port.source.replace(" ", '"')
    assert "--scope local" in port.left[0]
    assert port.notes[0].endswith("look private: NOTES")


def plugin(folder, *handlers):
    write(folder / ".claude-plugin/plugin.json", {"name": "lint", "mcpServers": {}})
    write(folder / "skills/tidy/SKILL.md", "Tidy up.")
    write(folder / "hooks/hooks.json", settings("Stop", *handlers))
    return Target("plugin", str(folder))


def test_a_plugin_in_the_project_is_ported_with_a_warning_and_no_path(
    project, tmp_path_factory, monkeypatch
):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path_factory.mktemp("config")))
    with_option = hook("echo $CLAUDE_PLUGIN_OPTION_KEY")
    port = ported(project, plugin(project / "p", hook("true"), with_option))
    assert "run twice; turning it off also loses its skills, MCP servers" in port.notes[0]
    assert "the plugin's data" in port.notes[1]
    assert "the plugin's options" in port.left[0]
    assert '"/' not in port.source


def test_a_plugin_outside_the_project_is_never_in_a_shared_policy(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere")
    target = plugin(folder, hook("true"))
    installs = {"plugins": {"lint@shop": [{"installPath": str(folder)}]}}
    write(Path.home() / ".claude/plugins/installed_plugins.json", installs)
    own = settings("Stop", hook("pwd")) | {"enabledPlugins": {"lint@shop": True}}
    write(project / ".claude/settings.json", own)
    shared = ported(project)
    assert "only this machine has" in shared.left[0]
    assert "plugin_root" not in shared.source
    (project / "ported.py").unlink()
    assert ported(project, target, scope="project").source == ""
    assert ported(project, target).install_commands[0].endswith("--scope local")
    assert "/ported.py" in (project / ".gitignore").read_text()


def test_another_file_is_not_replaced(project):
    write(project / ".claude/settings.json", settings("Stop", hook("true")))
    write(project / "ported.py", "# mine")
    with pytest.raises(HookportError, match="--force"):
        ported(project)


def test_env_comes_only_from_the_ported_files_as_defaults_without_secrets(project, monkeypatch):
    env = {"MODE": "shared", "CACHE": "redis://me:hunter2@cache", "API_KEY": "hunter2"}
    write(project / ".claude/settings.json", settings("Stop", hook("true")) | {"env": env})
    write(project / ".claude/settings.local.json", {"env": {"MODE": "private"}})
    assert "hunter2" not in ported(project, scope="project").source
    assert load_policy("ported.py").rules()[0].env == {"MODE": "shared"}
    monkeypatch.setenv("MODE", "private")
    assert load_policy("ported.py").rules()[0].env == {"MODE": "private"}


def test_a_command_needs_its_event(project):
    with pytest.raises(HookportError, match="--event"):
        ported(project, Target("command", REFUSE))
    ported(project, Target("command", REFUSE), event="PreToolUse")
    assert load_policy("ported.py").decide(bash("ls")).reason == "no"


def test_a_policy_is_not_ported_again(project):
    with pytest.raises(HookportError, match="is a policy already"):
        ported(project, Target("policy", "guard.py"))


def test_a_plugins_hook_file_keeps_the_plugins_root(project):
    write(project / "p/g.sh", f"grep -q secret || exit 0; {REFUSE}")
    guard = hook('sh "${CLAUDE_PLUGIN_ROOT}/g.sh"')
    write(project / "p/hooks/hooks.json", settings("PreToolUse", guard))
    port = ported(project, Target.of("settings", "p/hooks/hooks.json"))
    assert (port.faults, port.can_remove) == ([], False)
    policy = load_policy("ported.py")
    calls = [bash(line, cwd=str(project)) for line in ("ls", "cat secret")]
    assert [policy.decide(call).reason for call in calls] == [None, "no"]


def test_a_relative_path_is_pointed_out(project):
    write(project / ".claude/hooks/g.py", "pass")
    guard = hook("python3 .claude/hooks/g.py")
    write(project / ".claude/settings.json", settings("PreToolUse", guard))
    (fault,) = ported(project).faults
    assert "relative path .claude/hooks/g.py breaks after `cd`" in fault.what


@pytest.mark.slow
def test_the_printed_steps_work_for_a_file_named_with_settings(project):
    write(project / ".claude/settings.json", settings("PreToolUse", hook(REFUSE)))
    printed = hookport("port", "--settings", ".claude/settings.json", "--out", "my guard.py").stdout
    steps = [line[6:] for line in printed.splitlines() if line.startswith(("next: ", "then: "))]
    runs = [hookport(*shlex.split(step)[1:]) for step in steps]
    assert [run.returncode for run in runs] == [0, 0], runs
    assert users_hooks(project) == []
    # A session that is open has no new mod, and runs only what the settings now hold.
    assert config.load(project=project).decide(bash("ls", cwd=str(project))).reason == "no"


def test_only_what_the_installed_policy_runs_is_removed(project):
    request = {"type": "http", "url": "http://localhost/"}
    file = write(project / ".claude/settings.json", settings("Stop", hook("ported"), request))
    assert len(ported(project).left) == 1
    write(file, settings("Stop", hook("ported"), request, hook("added later")))
    installed(project, scope="local")
    with pytest.raises(HookportError, match="--scope project"):
        removed(project)
    installed(project)
    before = file.read_bytes()
    assert "has no wrap that is the same" in removed(project).left[-1]
    assert users_hooks(project) == ["http", "added later"]
    assert (project / ".claude/settings.json.bak").read_bytes() == before


@pytest.mark.parametrize("fault", ["hooks are off", "no launcher", "edited entry"])
def test_nothing_is_removed_for_a_policy_that_would_not_run(project, fault):
    file = write(project / ".claude/settings.json", settings("PreToolUse", hook(REFUSE)))
    ported(project)
    installed(project, via="command" if fault == "edited entry" else "mod")
    selection = select_hooks(Target(), "claude", project)
    if fault == "hooks are off":
        write(project / ".claude/settings.local.json", {"disableAllHooks": True})
    elif fault == "no launcher":
        (project / ".hookport.sh").unlink()
    else:
        document = json.loads(file.read_bytes())
        document["hooks"]["PreToolUse"][-1]["matcher"] = "Read"
        write(file, document)
    with pytest.raises(HookportError, match="nothing was removed"):
        remove_ported(selection, project / "ported.py")


def test_many_hooks_are_removed_in_one_rewrite(project, monkeypatch):
    hooks = [hook(f"echo {number}") for number in range(20)]
    write(project / ".claude/settings.json", settings("Stop", *hooks))
    ported(project)
    installed(project)
    rewrites, rewrite = [], edits.rewrite
    monkeypatch.setattr(edits, "rewrite", lambda *given: rewrites.append(1) or rewrite(*given))
    removed(project)
    assert (users_hooks(project), len(rewrites)) == ([], 1)
