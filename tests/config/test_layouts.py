"""Where each host's hooks load from, and what keeps them from running."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import bash, git, hook, says, settings, write

from hookport import HookportError, config, hosts
from hookport.config.layout import FileFormat, Layout, file_faults, layout_of, sources, switched_off


def notes(text, event="PreToolUse"):
    return settings(event, hook(says(event, additionalContext=text)))


def commands(project):
    return [entry.raw["command"] for entry in config.load(project=project).entries()]


def named(command, event="PreToolUse"):
    return settings(event, hook(command))


def plugin(root, hooks, **manifest):
    write(root / ".claude-plugin/plugin.json", {"name": root.name, **manifest})
    write(root / "hooks/hooks.json", hooks)


@pytest.fixture
def managed(tmp_path):
    return tmp_path / "managed/managed-settings.json"


@pytest.fixture
def market(home, tmp_path):
    """A local marketplace `m` with the plugin `a`, of which the cache holds a stale copy."""
    folder = tmp_path / "market"
    known = {"source": {"source": "directory", "path": str(folder)}, "installLocation": str(folder)}
    write(home / ".claude/plugins/known_marketplaces.json", {"m": known})
    plugin(home / "cache", named("stale"))
    installed = {"a@m": [{"installPath": str(home / "cache")}]}
    write(home / ".claude/plugins/installed_plugins.json", {"plugins": installed})
    write(folder / ".claude-plugin/marketplace.json", {"plugins": [{"name": "a", "source": "./a"}]})
    write(home / ".claude/settings.json", {"enabledPlugins": {"a@m": True}})
    plugin(folder / "a", named("market"))
    return folder


class ToyLayout(Layout):
    def user_folder(self):
        return Path.home() / ".toy"


@pytest.fixture
def toy(monkeypatch):
    layout = ToyLayout(
        project_folder=".toy",
        file_names={"user": "hooks.json", "project": "hooks.json"},
        format=FileFormat(comments=True, byte_order_mark=False, timeout_units_per_second=1000),
    )
    real, host = hosts.get, SimpleNamespace(layout=layout, ways_in=("command",))
    monkeypatch.setattr(hosts, "get", lambda name: host if name == "toy" else real(name))
    return layout


def obstacles(host, project, scope):
    file = layout_of(host).hooks_file(scope, project)
    return file_faults(host, file) + switched_off(host, project, scope)


def test_a_new_host_gets_no_files_by_default():
    with pytest.raises(TypeError, match="project_folder"):
        ToyLayout()


def test_a_host_has_only_the_scopes_that_it_names(toy, project, home):
    files = [source.path for source in sources("toy", project)]
    assert files == [home / ".toy/hooks.json", project / ".toy/hooks.json"]
    assert toy.format.timeout(1.5) == 1500
    with pytest.raises(HookportError, match="no local scope; use --scope project or user"):
        toy.hooks_file("local", project)


def test_a_host_that_runs_its_own_files_is_given_claude_codes_hooks(toy, project):
    write(project / ".toy/hooks.json", notes("its own"))
    write(project / ".claude/settings.json", notes("claude"))
    assert config.load("toy", project).decide(bash("ls")).context == ("claude",)


def test_a_hosts_format_says_which_files_it_reads(toy, project):
    file = write(project / ".toy/hooks.json", "{} // a comment")
    assert obstacles("toy", project, "project") == []
    file.write_text("{}", "utf-8-sig")
    (problem,) = obstacles("toy", project, "project")
    assert "byte order mark" in problem.what


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({}, ".omp/agent"),
        ({"PI_CODING_AGENT_DIR": "{home}/x"}, "x"),
        ({"OMP_PROFILE": "work", "PI_CODING_AGENT_DIR": "{home}/x"}, ".omp/profiles/work/agent"),
        ({"PI_PROFILE": "old", "PI_CONFIG_DIR": ".pi"}, ".pi/profiles/old/agent"),
        ({"PI_PROFILE": "old", "OMP_PROFILE": ""}, ".omp/agent"),
    ],
)
def test_omps_profiles(home, monkeypatch, variables, folder):
    for name in ("PI_CODING_AGENT_DIR", "PI_CONFIG_DIR", "PI_PROFILE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(home=home))
    assert layout_of("omp").user_folder() == home / folder


@pytest.mark.parametrize("start", ["project/sub", "worktree", "worktree/sub"])
def test_the_repositorys_local_settings_load_wherever_the_session_starts(project, tmp_path, start):
    git("init", cwd=project)
    git("commit", "--allow-empty", "-m", "first", cwd=project)
    git("worktree", "add", "../worktree", cwd=project)
    for name in ("project", "project/sub", "worktree", "worktree/sub"):
        write(tmp_path / name / ".claude/settings.json", named(f"{name} shared"))
        write(tmp_path / name / ".claude/settings.local.json", named(f"{name} local"))
    assert commands(tmp_path / start) == [f"{start} shared", f"{start} local", "project local"]


@pytest.mark.parametrize(
    ("switch", "running"),
    [
        ({}, ["managed", "project", "market", "folder"]),
        ({"disableAllHooks": True}, []),
        ({"allowManagedHooksOnly": True}, ["managed"]),
        ({"allowManagedHooksOnly": True, "enabledPlugins": {"a@m": True}}, ["managed", "market"]),
        ({"strictPluginOnlyCustomization": True}, ["managed", "market"]),
        ({"strictPluginOnlyCustomization": ["hooks"]}, ["managed", "market"]),
        ({"strictPluginOnlyCustomization": ["mcp"]}, ["managed", "project", "market", "folder"]),
    ],
)
def test_managed_switches(project, home, managed, market, switch, running):
    write(managed, named("managed") | switch)
    write(project / ".claude/settings.json", named("project"))
    plugin(home / ".claude/skills/x", named("folder"))
    assert commands(project) == running
    expected = [] if "project" in running else [f"$.{next(iter(switch))}"]
    assert [problem.path for problem in obstacles("claude", project, "project")] == expected


def test_a_switch_counts_only_where_the_host_reads_it(project, home, managed):
    write(home / ".claude/settings.json", named("user"))
    local = project / ".claude/settings.local.json"
    for document in ({"allowManagedHooksOnly": True}, {"disableAllHooks": True, "model": 5}):
        write(local, document)
        assert commands(project) == ["user"]
    write(local, {"disableAllHooks": True})
    assert [problem.file for problem in obstacles("claude", project, "user")] == [str(local)]
    write(managed, {"disableAllHooks": False})
    assert commands(project) == ["user"]


@pytest.mark.parametrize(
    ("document", "path"),
    [
        ({"permissions": {"defaultMode": "acceptedits"}}, "$.permissions.defaultMode"),
        ({"permissions": {"allow": "Bash"}}, "$.permissions.allow"),
        ({"cleanupPeriodDays": "30"}, "$.cleanupPeriodDays"),
        ({"statusLine": {"command": "x"}}, "$.statusLine.type"),
        ({"enabledPlugins": {"a@b": "yes"}}, "$.enabledPlugins.a@b"),
        (named("x")["hooks"], "$.PreToolUse"),
        (settings("PermissionRequest", {"type": "x"}), "$.hooks.PermissionRequest[0].hooks[0]"),
        (settings("PreToolUse", hook("x"), matcher=None), "$.hooks.PreToolUse[0].matcher"),
        (settings("PreToolUse", hook("x", timeout=None)), "$.hooks.PreToolUse[0].hooks[0].timeout"),
    ],
)
def test_a_mistake_that_costs_the_whole_file_is_named(project, document, path):
    write(project / ".claude/settings.json", document)
    (problem,) = obstacles("claude", project, "project")
    assert problem.path == path
    assert "Claude Code drops every hook in this file" in problem.what
    assert config.load(project=project).problems == [problem]
    assert obstacles("claude", project, "user") == []


def test_other_mistakes_cost_only_themselves(project):
    document = {"new": 1, "theme": 5, "permissions": {"deny": [2]}} | settings("Stop", {})
    write(project / ".claude/settings.json", document)
    assert obstacles("claude", project, "project") == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"{,}", "not valid JSON"),
        (b"{}" + b" " * 2**21, "over 2,097,152 bytes"),
        ("{}".encode("utf-16-be"), "UTF-16"),
    ],
    ids=["syntax", "size", "encoding"],
)
def test_a_file_that_the_host_cannot_read(project, content, cause):
    write(project / ".claude/settings.json", "").write_bytes(content)
    (problem,) = obstacles("claude", project, "project")
    assert cause in problem.what


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_claude_code_reads_a_file_as_windows_saves_it(project, encoding):
    write(project / ".claude/settings.json", "").write_text("{}", encoding)
    assert obstacles("claude", project, "project") == []


def test_a_marketplace_entry_replaces_a_plugins_hooks_event_by_event(project, market):
    plugin(market / "a", {"hooks": named("own")["hooks"] | named("own stop", "Stop")["hooks"]})
    entry = {"name": "a", "source": "./a", "hooks": named("entry")["hooks"]}
    write(market / ".claude-plugin/marketplace.json", {"plugins": [entry]})
    assert commands(project) == ["own stop", "entry"]


def test_a_folder_plugin_is_switched_by_its_manifests_name(project, home):
    skills = home / ".claude/skills"
    plugin(skills / "one", named("one"), name="first")
    plugin(skills / "two", named("two"), name="second")
    plugin(skills / "off", named("off"), defaultEnabled=False)
    plugin(skills / "on", named("on"), defaultEnabled=False)
    enabled = {"first@skills-dir": False, "two@skills-dir": False, "on@skills-dir": True}
    write(home / ".claude/settings.json", {"enabledPlugins": enabled})
    assert commands(project) == ["on", "two"]


def test_a_plugins_options_reach_its_scripts_as_text(project, home, market):
    line = 'echo "$0 $CLAUDE_PLUGIN_OPTION_MY_KEY" >&2; exit 2'
    handlers = [
        hook("sh", args=["-c", line, "${user_config.my_key}"]),
        hook("echo ${user_config.my_key}"),
        hook("echo", args=["${user_config.unset}"]),
    ]
    plugin(market / "a", settings("PreToolUse", *handlers))
    for folder, value in ((home, "$(a)"), (project, "ignored")):
        options = {"a@m": {"options": {"my_key": value}}}
        document = {"enabledPlugins": {"a@m": True}, "pluginConfigs": options}
        write(folder / ".claude/settings.json", document)
    decision = config.load(project=project).decide(bash("ls"))
    assert decision.reason == "$(a) $(a)"
    assert "only in a hook with `args`" in decision.user_message
    assert "option unset" in decision.user_message


def test_hooks_in_frontmatter_are_named(project, market):
    with_hooks = f"---\nname: x\nhooks: {json.dumps(named('x')['hooks'])}\n---\n"
    files = [market / "a/agents/x.md", project / ".claude/skills/x/SKILL.md"]
    for file in files:
        write(file, "").write_bytes(with_hooks.replace("\n", "\r\n").encode("utf-8-sig"))
    write(project / ".claude/agents/plain.md", "---\nname: x\n---\nhooks: none\n")
    assert [problem.file for problem in config.load(project=project).problems] == [*map(str, files)]
