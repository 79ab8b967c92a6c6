"""`config.load` runs what real Claude Code runs, given the same files."""

import json
import re
import shlex

import pytest
from support import git, hook, settings

from hookport import config
from hookport.config.layout import file_faults
from hookport.hosts.claude.setting_types import KINDS
from hookport.testing import ClaudeCode

CONDITIONS = [
    *(f"Write({pattern})" for pattern in ("db/**", "./db/**", "/db/**", "/sub/db/**", "link/**")),
    *(f"Write({pattern})" for pattern in ("*.sql", "a.sql", "db/", "db/[ab].sql", "**/db/*")),
    *("Bash", "Bash(echo *)", "Bash(rm *)", "Monitor(echo *)", "Monitor(rm *)"),
]


@pytest.fixture
def host(monkeypatch):
    with ClaudeCode() as host:
        monkeypatch.setenv("HOME", str(host.home))
        yield host


def logging(host, text, **options):
    """A hook that adds a line to the log: the call's id if it has one, and `text`."""
    line = f'echo "$(grep -o "toolu_[0-9_]*")" {text} >> {shlex.quote(str(host.root / "log"))}'
    return hook(line, **options)


def take_log(host):
    lines = (host.root / "log").read_text().splitlines()
    (host.root / "log").unlink()
    return sorted(lines)


def test_conditions_after_cd_through_a_link_and_in_a_worktree(host):
    project = host.project
    git("init", cwd=project)
    git("commit", "--allow-empty", "-m", "first", cwd=project)
    (project / "db").mkdir()
    (project / "sub").mkdir()
    (project / "link").symlink_to("db")
    payloads = host.root / "payloads"
    handlers = [logging(host, shlex.quote(when), **{"if": when}) for when in CONDITIONS]
    host.write(".claude/settings.json", settings("PreToolUse", *handlers))
    recorder = settings("PreToolUse", hook(f"cat >> {shlex.quote(str(payloads))}"))

    def write(path):
        return ("Write", {"file_path": str(project / path), "content": ""})

    host.model.turns += [
        *map(write, ["db/a.sql", "link/b.sql", "lib/db/a.sql", "../out/db/a.sql"]),
        ("Bash", {"command": "cd sub"}),
        *map(write, ["db/c.sql", "a.sql", "sub/db/a.sql"]),
        ("Monitor", {"command": "echo a", "description": "a", "timeout_ms": 1000}),
        ("EnterWorktree", {"name": "w"}),
        write(".claude/worktrees/w/db/a.sql"),
    ]
    tools = "Write,Bash,Monitor,EnterWorktree"
    host.run("go", "--allowedTools", tools, "--settings", json.dumps(recorder))
    in_host = take_log(host)

    calls = payloads.read_text().splitlines()
    assert len(calls) == 11
    policy = config.load(project=project)
    for call in calls:
        policy.decide(call)
    assert take_log(host) == in_host


def test_sources_from_a_subfolder_with_plugins(host):
    def starts(text):
        line = f'{text} "$CLAUDE_PLUGIN_ROOT" "$CLAUDE_PLUGIN_OPTION_KEY" "$A"'
        return settings("SessionStart", logging(host, line))

    def plugin(root, **manifest):
        host.write(root / ".claude-plugin/plugin.json", {"name": root.name, **manifest})
        host.write(root / "hooks/hooks.json", starts(root.name))

    git("init", cwd=host.project)
    for file in ("settings.json", "settings.local.json"):
        for folder in ("./", "sub/"):
            name = f"{folder}.claude/{file}"
            host.write(name, starts(name) | {"env": {"A": name}})
    market, skills = host.root / "market", host.home / ".claude/skills"
    plugin(market / "a", userConfig={"key": {"type": "string", "title": "k", "description": "k"}})
    plugin(market / "b")
    entries = [{"name": "a", "source": "./a"}, {"name": "b", "source": "./b", **starts("entry")}]
    catalog = {"name": "m", "owner": {"name": "o"}, "plugins": entries}
    host.write(market / ".claude-plugin/marketplace.json", catalog)
    for words in (["marketplace", "add", market], ["install", "a@m"], ["install", "b@m"]):
        host.execute(host.binary, "plugin", *words)
    plugin(skills / "on")
    plugin(skills / "off", defaultEnabled=False)
    plugin(skills / "renamed", name="other")
    user = json.loads((host.home / ".claude/settings.json").read_text())
    user["enabledPlugins"]["other@skills-dir"] = False
    user["pluginConfigs"] = {"a@m": {"options": {"key": "value"}}}
    host.write(host.home / ".claude/settings.json", user)

    host.project /= "sub"
    host.run("go")
    in_host = take_log(host)
    assert len(in_host) == 6
    start = {"hook_event_name": "SessionStart", "source": "startup", "cwd": str(host.project)}
    config.load(project=host.project).decide(start)
    assert take_log(host) == in_host


@pytest.mark.parametrize("value", [None, "text", True, False])
@pytest.mark.parametrize("depth", [1, 2])
def test_the_settings_that_cost_a_file_are_those_that_doctor_reports(host, depth, value):
    document = {}
    for keys in KINDS:
        if len(keys) == depth == 1:
            document[keys[0]] = value
        elif len(keys) == depth == 2:
            document.setdefault(keys[0], {})[keys[1]] = value
    file = host.write(".claude/settings.json", document)
    report = host.execute(host.binary, "doctor").stdout
    in_host = re.findall(r"settings\.json \u203a (\S+): ", report)
    assert len(in_host) > 10
    assert {problem.path.removeprefix("$.") for problem in file_faults("claude", file)} == {
        *in_host
    }
