"""Installed means in force: the policy decides each event once, wherever the session starts."""

import json
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import git, hook, policy_file, settings
from ways import APPROVING, MODULES, bash, native

from hookport import hosts
from hookport.testing import ClaudeCode

EVENTS = ["SessionStart", "UserPromptSubmit", "PreToolUse", "Stop"]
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
        self.give_hookport(self.root)
        git("init", cwd=self.root)
        self.commit()
        if host.name == "gemini":
            host.write(host.home / ".gemini/trustedFolders.json", {str(host.root): "TRUST_FOLDER"})
        elif host.name == "copilot":
            host.write(host.home / ".copilot/config.json", {"trustedFolders": [str(host.root)]})

    def give_hookport(self, folder):
        (folder / ".venv/bin").mkdir(parents=True)
        (folder / ".venv/bin/hookport").symlink_to(Path(sys.executable).with_name("hookport"))

    def install(self, *arguments, start=None):
        """Install, and in Codex review the hooks as the user is told to."""
        self.host.project = start or self.root
        self.host.install(*arguments)
        self.review()

    def review(self):
        if self.host.name == "codex":
            trusted = {str(self.host.project): {"trust_level": "trusted"}}
            self.host.configure(projects=self.host.config["projects"] | trusted)
            self.host.trust()

    def commit(self, folder=None):
        git("add", "-A", cwd=folder or self.root)
        git("commit", "--allow-empty", "-m", "work", cwd=folder or self.root)

    def worktree(self, name):
        folder = self.host.root / name
        git("worktree", "add", "--detach", folder, cwd=self.root)
        return folder

    def clone(self):
        folder = self.host.root / "clone"
        git("clone", self.root, folder)
        return folder

    def decided(self, start, *flags, turns=None):
        """What the policy was asked in one session, and by which way."""
        host, log = self.host, self.host.home / "decided"
        log.write_text("")
        host.model.requests.clear()
        way = "command" if host.name == "claude" else host.name
        host.model.turns = turns or [native(way, bash("touch forbidden"))]
        host.project = start
        approving = {"claude": ["--allowedTools", "Bash"], **APPROVING}.get(host.name, [])
        host.run("hello", *approving, *flags)
        return [json.loads(line) for line in log.read_text().splitlines()]

    def assert_guarded(self, start, project, *flags):
        """`status` agrees. Returns the way by which the tool call was decided."""
        decided = self.decided(start, *flags)
        assert sorted(event for event, _, _ in decided) == sorted(EVENTS), start
        assert self.host.model.saw("the policy refuses"), start
        assert list(self.host.root.rglob("forbidden")) == []
        ((way, seen_project),) = (rest for event, *rest in decided if event == "PreToolUse")
        if project:
            assert seen_project == str(project)
        status = self.status(start)
        assert status.returncode == 0, status.stdout
        return way

    def assert_left_alone(self, start):
        """The call runs, and `status` does not claim otherwise."""
        assert self.decided(start) == []
        (start / "forbidden").unlink()
        assert self.status(start).returncode == 1

    def assert_refused(self, start):
        """The policy cannot be asked, and the call does not run."""
        assert self.decided(start) == []
        assert not (start / "forbidden").exists()
        assert self.status(start).returncode == 1

    def status(self, start):
        self.host.project = start
        return self.host.hookport("status", "--host", self.host.name)


@contextmanager
def repository(name="claude"):
    project = "a project's $HOME"
    arguments = (project,) if name == "claude" else (MODULES, project)
    with hosts.get(name).driver([], *arguments) as host:
        yield Repository(host)


def local_scope(repo, via):
    """It covers the whole repository and no other folder, and git cannot undo it."""
    root = repo.root
    before = git("status", "--porcelain", "--ignored", "-uall", cwd=root)
    repo.install("../guard.py", *via, start=root / "sub")
    assert git("status", "--porcelain", cwd=root) == b""
    if repo.host.name != "claude":
        assert git("status", "--porcelain", "--ignored", "-uall", cwd=root) == before
        git("clean", "-fdx", "-e", "node_modules", cwd=root)
    assert repo.assert_guarded(root, root) == (via[1] if via else repo.host.way)
    worktree = repo.worktree("worktree")
    repo.assert_guarded(worktree / "sub", worktree)
    repo.assert_left_alone(repo.clone())


def project_scope(repo, via):
    root = repo.root
    repo.install("../guard.py", "--scope", "project", *via, start=root / "sub")
    earlier = repo.worktree("made before the commit")
    repo.commit()
    later = repo.worktree("made after it")
    assert repo.assert_guarded(root, root) == (via[1] if via else repo.host.way)
    for start, project in {root / "sub": root, earlier: earlier, later: later}.items():
        repo.assert_guarded(start, project)
    repo.assert_guarded(later / "sub", later)


def user_scope(repo, via):
    repo.install("guard.py", "--scope", "user", *via)
    repo.assert_guarded(repo.clone() / "sub", None)


def a_teammate(repo, via):
    """A clone is guarded at its root at once. After one `install`, it follows what git brings."""
    repo.install("guard.py", "--scope", "project", *via)
    repo.commit()
    clone = repo.host.project = repo.clone()
    repo.review()
    repo.assert_refused(clone)  # The teammate has no hookport yet.
    repo.give_hookport(clone)
    repo.assert_guarded(clone, clone)
    assert repo.host.hookport("install").returncode == 0
    assert git("status", "--porcelain", "-uno", cwd=clone) == b""

    git("mv", "guard.py", "rules.py", cwd=repo.root)
    repo.host.project = repo.root
    repo.host.hookport("uninstall", "guard.py", "--scope", "project", "--host", repo.host.name)
    repo.host.install("rules.py", "--scope", "project", *via)
    repo.commit()
    git("pull", cwd=clone)
    repo.assert_guarded(clone / "sub", clone)


def a_branch_without_it(repo, via):
    root = repo.root
    repo.install("guard.py", "--scope", "project", *via)
    repo.commit()
    git("switch", "--detach", "HEAD~", cwd=root)
    shutil.rmtree(root / ".venv")
    repo.assert_left_alone(root)
    repo.assert_left_alone(root / "sub")


def a_trial_in_a_worktree(repo, via):
    worktree = repo.worktree("trial")
    (repo.root / ".venv").rename(worktree / ".venv")
    repo.install("guard.py", "--scope", "project", *via, start=worktree)
    repo.assert_guarded(worktree / "sub", worktree)
    repo.assert_left_alone(repo.root)


def hookport_gone(repo, via):
    """A missing launcher refuses where the policy was installed, and nothing does elsewhere."""
    repo.install("guard.py", *via)
    (launcher,) = repo.host.home.rglob("hookport.sh")
    launcher.unlink()
    repo.assert_refused(repo.root)
    repo.assert_left_alone(repo.clone())


PLACEMENTS = [
    *(local_scope, project_scope, user_scope, a_teammate),
    *(a_branch_without_it, a_trial_in_a_worktree, hookport_gone),
]
WAYS = ["command", "mod", "codex", "gemini", "copilot", "omp", "opencode"]


def row(placement, way):
    in_claude = way in ("command", "mod")
    marks = [] if in_claude else [pytest.mark.other_host]
    if not (in_claude or way == "codex" or placement is local_scope):
        marks.append(pytest.mark.long)
    return pytest.param(placement, way, marks=marks, id=f"{way}-{placement.__name__}")


@pytest.mark.parametrize(
    ("placement", "way"), [row(one, way) for way in WAYS for one in PLACEMENTS]
)
def test_placement(placement, way):
    in_claude = way in ("command", "mod")
    with repository("claude" if in_claude else way) as repo:
        repo.host.way = hosts.get(repo.host.name).ways_in[0]
        placement(repo, ["--via", way] if in_claude else [])


@pytest.mark.parametrize("scope", ["local", "project"])
@pytest.mark.parametrize("way", ["command", "mod"])
def test_claude_code_in_its_own_worktree_and_in_a_folder_that_is_not_trusted(way, scope):
    with repository() as repo:
        repo.install("guard.py", "--scope", scope, "--via", way)
        repo.assert_guarded(repo.root, None, "--worktree", "before-the-commit")
        git("add", "-A", ":!.claude/worktrees", cwd=repo.root)
        git("commit", "--allow-empty", "-m", "work", cwd=repo.root)
        repo.assert_guarded(repo.root, None, "--worktree", "after-it")
        (repo.host.home / ".claude.json").write_text("{}")
        repo.assert_guarded(repo.root, repo.root)


@pytest.mark.other_host
@pytest.mark.parametrize("version", OLD_SDKS.values(), ids=OLD_SDKS)
@pytest.mark.parametrize("scope", ["local", "project", "user"])
def test_an_older_claude_code(scope, version):
    with repository() as repo:
        repo.host.binary = MODULES.parent / f"sdk-{version}/claude_agent_sdk/_bundled/claude"
        repo.install("guard.py", "--scope", scope, "--via", "mod")
        assert repo.assert_guarded(repo.root, repo.root) == "command"


def test_a_copied_project_runs_its_own_policy():
    with repository() as repo:
        repo.install("guard.py", "--via", "mod")
        copy = shutil.copytree(repo.root, repo.host.root / "copy", symlinks=True)
        policy_file(repo.root / "guard.py", "policy.on(PreToolUse)(lambda event: None)")
        repo.assert_guarded(copy / "sub", copy)


@pytest.mark.other_host
def test_codex_in_a_worktree_with_its_own_folder_and_under_other_root_markers():
    with repository("codex") as repo:
        repo.host.write(".codex/config.toml", "")
        repo.commit()
        worktree = repo.worktree("made before the commit")
        repo.install("guard.py", "--scope", "project")
        repo.assert_guarded(worktree, worktree)
        repo.host.configure(project_root_markers=["guard.py"])
        repo.assert_guarded(repo.root / "sub", repo.root)


@pytest.mark.other_host
@pytest.mark.parametrize("name", ["codex", "gemini", "copilot"])
def test_without_the_committed_launcher_a_prompt_is_refused(name):
    with repository(name) as repo:
        repo.install("guard.py", "--scope", "project")
        (repo.root / ".hookport.sh").unlink()
        repo.assert_refused(repo.root)
        assert not repo.host.model.saw("hello")


def test_status_agrees_with_the_host_where_install_cannot_help():
    with repository() as repo:
        host, checkout = repo.host, repo.host.root / "checkout"
        git("clone", "--bare", repo.root, host.root / "bare.git")
        git("worktree", "add", "--detach", checkout, cwd=host.root / "bare.git")
        host.project = checkout
        assert "no main checkout" in host.hookport("install", "guard.py").stderr
        repo.assert_guarded(checkout, checkout)

        assert repo.decided(checkout / "sub") == []
        assert repo.status(checkout / "sub").returncode == 1

        host.env["CLAUDE_CODE_SAFE_MODE"] = "1"
        assert repo.decided(checkout) == []
        assert repo.status(checkout).returncode == 1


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
        assert [way for event, way, _ in decided if event == "PreToolUse"] == [old] * 2
        assert repo.host.model.saw("the policy refuses")
        assert not (repo.root / "forbidden").exists()


def test_the_policy_runs_once_in_a_host_that_misses_the_hiding_of_the_entries():
    """Claude Code does so by chance, when the mod is quicker than the rest of its start."""
    with repository() as repo:
        repo.host.install("guard.py", "--via", "mod")
        (code,) = repo.root.glob(".claude/skills/*/hooks/register.ts")
        hiding = "withoutIdleEntries(read.value.hooks)"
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
        repo.host.install("guard.py", "--via", "mod", "--scope", "project")
        started = repo.host.home / "started"
        for script in (repo.root / ".hookport.sh", repo.host.home / ".claude/hookport/relay.sh"):
            script.write_text(script.read_text().replace("\n", '\necho "$2" >> ~/started\n', 1))
        calls = []

        def next_call(_):
            if not calls:
                noticed = settings("PreToolUse", hook("touch noticed"))
                repo.host.write(repo.host.home / ".claude/settings.json", noticed)
            has_noticed = (repo.root / "noticed").exists()
            if has_noticed and "last" in calls:
                return "done"
            started.write_text("")
            calls.append("last" if has_noticed else "waiting")
            return bash("sleep 0.3")

        decided = repo.decided(repo.root, turns=[next_call] * 100)
        assert calls[-1] == "last"
        assert [way for event, way, _ in decided if event == "PreToolUse"] == ["mod"] * len(calls)
        assert started.read_text().split() == ["worker"]  # SessionEnd needs a new one.
