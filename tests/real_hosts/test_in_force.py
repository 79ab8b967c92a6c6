"""Installed means in force: the policy decides each event once, wherever the session starts."""

import json
import os
import re
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import eventually, git, hook, policy_file, settings
from ways import MODULES, bash, native

from hookport.testing import ClaudeCode, Omp, OpenCode

EVENTS = ["SessionStart", "UserPromptSubmit", "PreToolUse", "Stop", "SessionEnd"]
RULES = f"""
    import json, os, sys

    def note(event):
        way = "mod" if "worker" in sys.argv else "command"
        with open(os.path.expanduser("~/decided"), "a") as log:
            line = [event.hook_event_name, way, os.environ["CLAUDE_PROJECT_DIR"]]
            print(json.dumps(line), file=log)

    for name in {EVENTS}:
        policy.on(name)(note)
    policy.on(PreToolUse, when="Bash(touch *)")(lambda event: deny("the policy refuses"))
"""
# The SDK releases that `scripts/test --all-hosts` fetches for the Claude Code inside them.
OLD_SDKS = {"knows neither mods nor args": "0.1.80", "skips the mod in silence": "0.2.150"}


class Repository:
    """A host whose project is a repository with the policy, a subfolder and a `.venv`."""

    def __init__(self, host):
        self.host = host
        self.root = host.project
        policy_file(self.root / "guard.py", RULES)
        host.write("sub/guard.py", "raise SystemExit('another file of the same name')")
        host.write(".gitignore", ".venv\nnode_modules\n")
        (self.root / ".venv/bin").mkdir(parents=True)
        (self.root / ".venv/bin/hookport").symlink_to(Path(sys.executable).with_name("hookport"))
        git("init", cwd=self.root)
        self.commit()

    def commit(self):
        git("add", "-A", cwd=self.root)
        git("commit", "--allow-empty", "-m", "work", cwd=self.root)

    def worktree(self, name):
        folder = self.host.root / name
        git("worktree", "add", "--detach", folder, cwd=self.root)
        return folder

    def decided(self, start, *flags, turns=None):
        """What the policy was asked in one session, and by which way."""
        host, log = self.host, self.host.home / "decided"
        log.write_text("")
        host.model.requests.clear()
        host.model.turns = turns or [native(self.way_name, bash("touch forbidden"))]
        host.project = start
        allowed = ["--allowedTools", "Bash"] if host.name == "claude" else []
        host.run("hello", *allowed, *flags)
        return [json.loads(line) for line in log.read_text().splitlines()]

    @property
    def way_name(self):
        return "command" if self.host.name == "claude" else self.host.name

    def assert_guarded(self, start, project, *flags):
        """Returns the way by which the tool call was decided."""
        decided = self.decided(start, *flags)
        assert [event for event, _, _ in decided] == EVENTS, start
        assert self.host.model.saw("the policy refuses"), start
        assert list(self.host.root.rglob("forbidden")) == []
        _, way, seen_project = decided[EVENTS.index("PreToolUse")]
        if project:
            assert seen_project == str(project)
        return way

    def status(self, start):
        self.host.project = start
        return self.host.hookport("status")


@contextmanager
def repository(name="claude"):
    kinds = {"omp": Omp, "opencode": OpenCode}
    project = "a project's $HOME"
    with kinds[name]([], MODULES, project) if name in kinds else ClaudeCode([], project) as host:
        yield Repository(host)


def row(host, way, scope):
    marks = [] if host == "claude" else [pytest.mark.other_host]
    return pytest.param(host, way, scope, marks=marks, id=f"{host}-{way}-{scope}")


@pytest.mark.parametrize(
    ("host", "way", "scope"),
    [
        row("claude", "command", "local"),
        row("claude", "command", "project"),
        row("claude", "command", "user"),
        row("claude", "mod", "local"),
        row("claude", "mod", "project"),
        row("claude", "mod", "user"),
        row("omp", "mod", "local"),
        row("omp", "mod", "project"),
        row("omp", "mod", "user"),
        row("opencode", "mod", "local"),
        row("opencode", "mod", "project"),
    ],
)
def test_wherever_the_session_starts(host, way, scope):
    with repository(host) as repo:
        root, via = repo.root, ["--via", way] if host == "claude" else []
        repo.host.project = root / "sub"
        repo.host.install("../guard.py", "--scope", scope, *via)
        earlier = repo.worktree("made before the commit")
        repo.commit()
        later = repo.worktree("made after it")
        starts = {root: root, root / "sub": root, earlier: earlier, later / "sub": later}
        if scope == "user":  # nothing in the project matters then
            starts = {root: root, later / "sub": later}
        elif host == "claude":
            starts[later] = later
        ways = {}
        for start, project in starts.items():
            ways[start] = repo.assert_guarded(start, None if scope == "user" else project)
            status = repo.status(start)
            assert status.returncode == 0, status.stdout
        assert ways[root] == way
        if host == "claude":
            repo.assert_guarded(root, None, "--worktree", "its-own")
            (repo.host.home / ".claude.json").write_text("{}")  # no folder is trusted now
            repo.assert_guarded(root, root)


@pytest.mark.other_host
@pytest.mark.parametrize("version", OLD_SDKS.values(), ids=OLD_SDKS)
@pytest.mark.parametrize("scope", ["local", "project", "user"])
def test_an_older_claude_code(scope, version):
    with repository() as repo:
        repo.host.binary = MODULES.parent / f"sdk-{version}/claude_agent_sdk/_bundled/claude"
        for way in ("command", "mod"):
            repo.host.install("guard.py", "--scope", scope, "--via", way)
            assert repo.assert_guarded(repo.root, repo.root) == "command"


@pytest.mark.parametrize("way", ["command", "mod"])
def test_the_local_copy_follows_what_git_checks_out(way):
    with repository() as repo:
        root = repo.root
        repo.host.install("guard.py", "--scope", "project")
        repo.commit()
        clone = repo.host.root / "clone"
        git("clone", root, clone)
        repo.host.env["PATH"] += f":{os.path.dirname(sys.executable)}"
        repo.host.project = clone
        repo.host.install()

        repo.host.project = root
        policy_file(root / "guard.py", RULES + "    policy.on(PreCompact)(print)")
        repo.host.install("guard.py", "--scope", "project", "--via", way)
        repo.commit()
        git("pull", cwd=clone)
        repo.assert_guarded(clone, clone)
        repo.assert_guarded(clone / "sub", clone)

        git("switch", "--detach", "HEAD~2", cwd=clone)  # before the policy was installed
        (clone / "guard.py").unlink()
        assert repo.decided(clone) == []
        assert (clone / "forbidden").exists()
        assert "Nothing is installed" in repo.status(clone).stdout


def test_an_open_session_stays_guarded_while_the_shared_entries_change():
    with repository() as repo:
        repo.host.install("guard.py", "--scope", "project")
        shared = repo.root / ".claude/settings.json"

        def pull(_):
            shared.write_text(re.sub(r"(HOOKPORT_ENTRY=\w+-)\w", r"\1x", shared.read_text()))
            return bash("touch forbidden")

        repo.decided(repo.root, turns=[pull])
        assert "-x" in shared.read_text()
        assert repo.host.model.saw("the policy refuses")
        assert not (repo.root / "forbidden").exists()


def test_status_agrees_with_the_host_where_install_cannot_help():
    with repository() as repo:
        host, checkout = repo.host, repo.host.root / "checkout"
        git("clone", "--bare", repo.root, host.root / "bare.git")
        git("worktree", "add", "--detach", checkout, cwd=host.root / "bare.git")
        host.project = checkout
        assert "no main checkout" in host.hookport("install", "guard.py").stderr
        repo.assert_guarded(checkout, checkout)
        assert repo.status(checkout).returncode == 0

        assert repo.decided(checkout / "sub") == []
        assert repo.status(checkout / "sub").returncode == 1

        host.env["CLAUDE_CODE_SAFE_MODE"] = "1"
        assert repo.decided(checkout) == []
        assert repo.status(checkout).returncode == 1


def test_status_agrees_with_the_host_about_a_mod_whose_entries_are_dropped():
    with repository() as repo:
        policy_file(repo.root / "guard.py", RULES.replace(", 'SessionEnd'", ""))
        repo.host.install("guard.py", "--via", "mod")
        with (repo.root / ".claude/settings.local.json").open("a") as file:
            file.write(",")
        for start, is_guarded in ((repo.root, True), (repo.root / "sub", False)):
            repo.decided(start)
            assert (start / "forbidden").exists() is not is_guarded
            assert repo.status(start).returncode == (0 if is_guarded else 1)


def test_a_fresh_clone_is_guarded_at_its_root_and_a_bare_install_covers_the_rest():
    with repository() as repo:
        repo.host.install("guard.py", "--scope", "project", "--via", "mod")
        repo.commit()
        clone = repo.host.root / "clone"
        git("clone", repo.root, clone)
        repo.host.env["PATH"] += f":{os.path.dirname(sys.executable)}"
        repo.assert_guarded(clone, clone)
        assert repo.status(clone).returncode == 0
        assert "hookport install" in repo.status(clone / "sub").stdout
        assert repo.status(clone / "sub").returncode == 1
        assert repo.host.hookport("install").returncode == 0
        repo.assert_guarded(clone / "sub", clone)
        assert git("status", "--porcelain", cwd=clone) == b""


@pytest.mark.other_host
@pytest.mark.parametrize("variable", ["OMP_PROFILE", "PI_CODING_AGENT_DIR"])
def test_omp_under_its_profile_variables(variable):
    with repository("omp") as repo:
        host = repo.host
        agent = host.home / ".omp/profiles/work/agent"
        shutil.copytree(host.home / ".omp/agent", agent)
        host.env[variable] = "work" if variable == "OMP_PROFILE" else str(agent)
        for scope in ("user", "local"):
            host.install(repo.root / "guard.py", "--scope", scope)
            repo.assert_guarded(repo.root / "sub", None)
            host.hookport("uninstall", "--host", "omp", "--scope", scope)


def test_a_nested_claude_is_not_fooled_by_the_outer_mod():
    """A settings hook of the outer session starts it, since only then is the mark inherited."""
    with repository() as repo, ClaudeCode([bash("touch forbidden")]) as inner:
        repo.host.install("guard.py", "--via", "mod")
        start = f'cd sub; ANTHROPIC_BASE_URL={inner.model.url} "{inner.binary}" -p hello'
        line = f"env > ~/inherited; {start} --allowedTools Bash </dev/null >/dev/null"
        repo.host.write(".claude/settings.json", settings("Stop", hook(line)))
        repo.decided(repo.root)
        assert "HOOKPORT_MOD_" in (repo.host.home / "inherited").read_text()
        assert inner.model.saw("the policy refuses")


@pytest.mark.parametrize(("old", "new"), [("command", "mod"), ("mod", "command")])
def test_an_open_session_stays_guarded_when_the_way_changes(old, new):
    with repository() as repo:
        repo.host.install("guard.py", "--via", old)

        def change_the_way(_):
            repo.host.install("guard.py", "--via", new)
            return bash("sleep 3")  # the host notices an edit to its settings after a moment

        decided = repo.decided(repo.root, turns=[change_the_way, bash("touch forbidden")])
        if old == "command":  # a mod that was loaded stays, and `install` says so
            assert [way for event, way, _ in decided if event == "PreToolUse"] == ["command"] * 2
        assert repo.host.model.saw("the policy refuses")
        assert not (repo.root / "forbidden").exists()


def test_the_policy_runs_once_in_a_host_that_misses_the_hiding_of_the_entries():
    """Claude Code does so by chance, when the mod is quicker than the rest of its start."""
    with repository() as repo:
        repo.host.install("guard.py", "--via", "mod")
        (code,) = repo.root.glob(".claude/skills/*/hooks/register.ts")
        hiding = "withoutOwnEntries(read.value.hooks)"
        assert hiding in code.read_text()
        code.write_text(code.read_text().replace(hiding, "read.value.hooks"))
        decided = repo.decided(repo.root, turns=[bash("true"), [bash("true")] * 3])
        assert [way for event, way, _ in decided if event == "PreToolUse"] == ["mod"] * 4


def test_a_mod_lets_a_session_end_rule_take_three_seconds():
    rules = """
        import pathlib, time

        @policy.on(SessionEnd)
        def tidy_up(event):
            time.sleep(3)
            pathlib.Path("tidied").touch()
    """
    with ClaudeCode() as host:
        policy_file(host.project / "guard.py", rules)
        host.install("guard.py", "--via", "mod")
        host.run("hello")
        assert (host.project / "tidied").exists()


def test_a_mod_tells_of_a_session_end_rule_that_was_added_later():
    with ClaudeCode() as host:
        policy_file(host.project / "guard.py", "policy.on(PreToolUse)(lambda e: None)")
        host.install("guard.py", "--via", "mod")
        policy_file(host.project / "guard.py", "policy.on(SessionEnd)(lambda e: None)")
        assert "cannot serve the new SessionEnd rules" in host.run("hello").stdout


def test_after_an_edit_to_the_settings_the_mod_spares_its_entries_even_a_shell():
    with repository() as repo:
        repo.host.install("guard.py", "--via", "mod")
        file, started = repo.root / ".claude/settings.local.json", repo.host.home / "started"
        file.write_text(file.read_text().replace('"hookport=', '"cat >> ~/started; hookport='))
        calls = []

        def next_call(_):
            if not calls:
                noticed = settings("PreToolUse", hook("touch noticed"))
                repo.host.write(".claude/settings.json", noticed)
            has_noticed = (repo.root / "noticed").exists()
            if has_noticed and "last" in calls:
                return "done"
            started.write_text("")
            calls.append("last" if has_noticed else "waiting")
            return bash("sleep 0.3")

        decided = repo.decided(repo.root, turns=[next_call] * 100)
        assert calls[-1] == "last"
        assert [way for event, way, _ in decided if event == "PreToolUse"] == ["mod"] * len(calls)
        assert "SessionEnd" in started.read_text()
        assert "PreToolUse" not in started.read_text()


def test_the_mod_asks_nothing_about_unmatched_calls_until_the_policy_is_edited():
    read = "Read", {"file_path": "notes"}
    rule = "policy.on(PreToolUse, matcher={!r})(lambda e: deny('the policy refuses'))"
    with ClaudeCode() as host:
        host.write("notes", "text")
        policy_file(host.project / "guard.py", rule.format("Bash"))
        host.install("guard.py", "--via", "mod")
        # The worker is started through a script that keeps a copy of what it is sent.
        spy = host.write("spy", f'#!/bin/sh\ntee -a ~/asked | "{sys.executable}" "$@"\n')
        spy.chmod(0o700)
        (record,) = host.project.glob(".claude/skills/*/hooks/installed.ts")
        record.write_text(record.read_text().replace(sys.executable, str(spy)))

        def edit_the_policy(_):
            policy_file(host.project / "guard.py", rule.format("Read"))
            return read

        host.model.turns = [*[read] * 8, edit_the_policy]
        host.run("hello")
        asked = eventually((host.home / "asked").read_text)
        assert asked.count('"event":"PreToolUse"') <= 3
        assert asked.count('"event":"PostToolUse"') <= 1
        assert host.model.first_saw("the policy refuses") == 9
