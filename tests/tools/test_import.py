import json
import shutil
from pathlib import Path

import pytest
from support import bash, git, hook, hookport, settings, snapshot_of, write

from hookport import config
from hookport.tools.importing import plan_import

FILES = {"omp": ".omp/settings", "opencode": ".opencode/hooks"}


def refusing(text):
    return f"echo {text} >&2; exit 2"


def imported(host="opencode"):
    plan = plan_import(host, Path.cwd())
    plan.edits.apply()
    return plan


def notes(plan):
    return "\n".join(plan.notes)


def reasons(project, host="opencode"):
    return config.load(host, project).decide(bash("ls", cwd=str(project))).reason.split("\n")


@pytest.mark.parametrize("host", FILES)
def test_each_hook_goes_to_its_own_scope_once(project, home, tmp_path, host):
    git("init")
    for name, file in {
        "user": home / ".claude/settings.json",
        "shared": project / ".claude/settings.json",
        "hunter2": project / ".claude/settings.local.json",
        "old": project / ".opencode/settings.json",
    }.items():
        write(file, settings("PreToolUse", hook(refusing(name), timeout=5), matcher="Bash"))
    sources = snapshot_of(tmp_path)
    plan_import(host, project)
    assert snapshot_of(tmp_path) == sources
    imported(host=host)
    after = snapshot_of(tmp_path)
    assert sources.items() <= after.items()
    assert reasons(project, host) == ["user", "shared", "old", "hunter2"]
    holders = {name for name in after.keys() - sources.keys() if b"hunter2" in after[name]}
    assert holders == {f"project/{FILES[host]}.local.json"}
    assert git("check-ignore", f"{FILES[host]}.local.json")
    assert (home / ".omp/agent/config.yml").exists() == (host == "omp")
    assert {hook.status for hook in imported(host=host).hooks} == {"there already"}
    assert snapshot_of(tmp_path) == after


@pytest.mark.slow
def test_import_skip_and_edit(project):
    write(
        project / ".claude/settings.json", settings("PreToolUse", *map(hook, map(refusing, "abc")))
    )
    assert hookport("import", "--host", "opencode", stdin=b"i\n").returncode == 2
    assert not (project / ".opencode").exists()
    answers = f"what\ni\ns\ne\n{refusing('edited')}\n"
    hookport("import", "--host", "opencode", stdin=answers.encode())
    assert reasons(project) == ["a", "edited"]
    report = json.loads(hookport("import", "--host", "opencode", "--only", "2,3", "--json").stdout)
    statuses = [hook["status"] for hook in report["hooks"]]
    assert statuses == ["there already", "imported", "there already"]
    assert reasons(project) == ["a", "edited", "b"]


@pytest.mark.parametrize(
    "handler",
    [
        hook('"$CLAUDE_PROJECT_DIR"/.claude/hooks/my.sh'),
        hook('sh "${CLAUDE_PROJECT_DIR}/.claude/hooks/my.sh" arg'),
        hook("sh ./.claude/hooks/my.sh"),
        hook("sh", args=["${CLAUDE_PROJECT_DIR}/.claude/hooks/my.sh"]),
        hook("${CLAUDE_PLUGIN_ROOT}/hooks/my.sh"),
        hook('sh "$CLAUDE_PLUGIN_ROOT/hooks/my.sh"'),
        hook("${CLAUDE_PLUGIN_ROOT}/hooks/my.sh", args=[]),
    ],
)
def test_scripts_move_with_what_they_need(tmp_path, monkeypatch, handler):
    project = tmp_path / "my project"
    write(project / ".claude/hooks/my.sh", '#!/bin/sh\n. "$(dirname "$0")/../lib/x.sh"').chmod(
        0o755
    )
    write(project / ".claude/lib/x.sh", refusing("moved"))
    write(project / ".claude/settings.json", settings("PreToolUse", handler))
    monkeypatch.chdir(project)
    imported()
    shutil.rmtree(project / ".claude")
    assert reasons(project) == ["moved"]


def test_a_guards_pattern_and_a_name_that_is_taken_are_left_as_they_are(project):
    write(project / ".claude/hooks/a.sh", refusing("mine"))
    write(project / ".opencode/hooks/a.sh", refusing("another"))
    line = "grep -q .claude/settings.json; sh .claude/hooks/a.sh"
    write(project / ".claude/settings.json", settings("PreToolUse", hook(line)))
    assert "still runs from where it is" in notes(imported())
    assert line in (project / ".opencode/hooks.json").read_text()
    assert reasons(project) == ["mine"]


@pytest.mark.parametrize("line", ['. "${0%/*/*}/lib/x.sh"', '. "$(dirname "$0")/linked/x.sh"'])
def test_a_script_still_finds_what_it_reaches_for(project, line):
    write(project / ".claude/lib/x.sh", refusing("found"))
    write(project / ".claude/hooks/a.sh", line)
    if "linked" in line:
        (project / ".claude/hooks/linked").symlink_to("../lib")
    write(project / ".claude/settings.json", settings("PreToolUse", hook("sh .claude/hooks/a.sh")))
    imported()
    assert reasons(project) == ["found"]


def test_private_files_stay_private(project, home):
    git("init")
    write(home / ".claude/.credentials.json", "hunter2")
    write(home / ".claude/g.sh", "grep -q .credentials.json && exit 2")
    write(home / ".claude/settings.json", settings("PreToolUse", hook("sh ~/.claude/g.sh")))
    for name, file in {"ours": "settings.json", "mine": "settings.local.json"}.items():
        write(project / f".claude/hooks/{name}.sh", "true")
        write(project / ".claude" / file, settings("Stop", hook(f"sh .claude/hooks/{name}.sh")))
    imported()
    assert not (home / ".config/opencode/.credentials.json").exists()
    shared = git("status", "--short", "--untracked-files=all", ".opencode")
    assert b"ours.sh" in shared
    assert b"mine.sh" not in shared


def test_a_later_run_names_the_copies_that_are_outdated(project):
    script, first = write(project / ".claude/hooks/a.sh", "true"), hook("sh .claude/hooks/a.sh")
    write(project / ".claude/settings.json", settings("Stop", first, hook("old")))
    imported()
    assert ".opencode" not in notes(imported())
    write(script, "false")
    write(project / ".claude/settings.json", settings("Stop", first, hook("new")))
    said = notes(imported())
    assert "a.sh differs from" in said
    assert "Stop[1].hooks[0]: its source has changed" in said


def test_what_the_host_cannot_do_is_named(project):
    write(project / ".claude/settings.json", settings("SubagentStop", hook("x", timeout=60)))
    said = notes(imported(host="omp"))
    assert "cannot refuse" in said
    assert "after 27 s" in said


def test_an_http_hook_is_copied_unless_the_settings_restrict_it(project):
    request = {"type": "http", "url": "http://localhost/hunter2", "headers": {"A": "b"}}
    file = project / ".claude/settings.json"
    write(file, settings("Stop", request) | {"allowedHttpHookUrls": []})
    assert "restrict" in imported().left[0]
    write(file, settings("Stop", request))
    imported()
    (entry,) = config.load("opencode", project).entries()
    assert request.items() <= entry.raw.items()
    assert "hunter2" not in (project / "AGENTS.md").read_text()


def test_hooks_that_another_file_switches_off_stay_behind(project):
    write(project / ".claude/settings.json", settings("Stop", hook("true")))
    write(project / ".claude/settings.local.json", {"disableAllHooks": True})
    plan = imported()
    assert plan.hooks == []
    assert "disableAllHooks" in plan.left[0]


def test_what_is_not_carried_over_is_named(project):
    prompt = {"type": "prompt", "prompt": "Done?"}
    hooks = settings("Stop", prompt, hook("${CLAUDE_PLUGIN_ROOT}/gone.sh"))["hooks"]
    hooks |= settings("TaskCreated", hook("true"))["hooks"]
    rest = {"permissions": {"deny": ["Read(.env)"]}, "enabledPlugins": {"a@b": True}}
    write(project / ".claude/settings.json", {"hooks": hooks, **rest})
    left = "\n".join(imported().left)
    for name in ("type prompt", "PLUGIN_ROOT", "TaskCreated", "Read(.env)", "a@b"):
        assert name in left


@pytest.mark.parametrize(
    "table", [b"", b"<!-- Hooks_START -->\r\nold\r\n<!-- Hooks_END -->\r\nEnd"]
)
def test_agents_md_changes_only_between_the_markers(project, table):
    head = b"\xef\xbb\xbf# Caf\xe9 \r\n"
    (project / "AGENTS.md").write_bytes(head + table)
    nasty = "a | `b`\n<!-- Hooks_END -->"
    for commands in ([nasty], [nasty, "second"]):
        write(project / ".claude/settings.json", settings("Stop", *map(hook, commands)))
        imported()
    text = (project / "AGENTS.md").read_bytes()
    assert text.startswith(head)
    assert text.endswith(b"<!-- Hooks_END -->\r\nEnd" if table else b"<!-- Hooks_END -->\r\n")
    assert (text.count(b"<!-- Hooks_END -->"), text.count(b"\r\n| Stop |")) == (1, 2)
    assert text.count(b"\n") == text.count(b"\r\n")
