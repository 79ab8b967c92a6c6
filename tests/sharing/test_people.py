"""The manual's ways to share a policy, and real agents of people who have only uv."""

import json
import re
import shutil
import subprocess
from textwrap import dedent

import pytest
from real_hosts.test_in_force import RULES, repository
from support import ROOT, git, write
from ways import BRIDGED, TRANSLATED, bash, each_way

from hookport.testing import ClaudeCode

pytestmark = pytest.mark.slow

MANUAL = (ROOT / "docs/sharing.md").read_text()
TEAM, PACK, CI, UV_TOOL, PIPX = re.findall(r"(?ms)^```sh\n(.*?)^```", MANUAL)
FILES = dict(re.findall(r'(?ms)^```\w+ title="(.+?)"\n(.*?)^```', MANUAL))
each_source = pytest.mark.parametrize(
    "source", ["wheel", pytest.param("git", marks=pytest.mark.long)]
)


def with_source(text, url):
    return text.replace("git+https://example.com/hookport@v0.2.0", url)


def succeeds(run):
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def shell(script):
    return subprocess.run(["sh", "-ec", script], capture_output=True, text=True)


@each_source
def test_a_team_and_its_ci(source, sources, with_uv, project, tmp_path, monkeypatch):
    url = getattr(sources, source)
    git("init")
    write(project / "guard.py", with_source(FILES["guard.py"], url))
    succeeds(shell(with_source(TEAM, url)))
    git("commit", "-m", "guard")
    git("clone", project, tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")
    monkeypatch.setenv("HOME", str(write(tmp_path / "ci/file", "").parent))
    assert ": in force" in succeeds(shell(CI))
    with open("guard.py", "a") as file:
        file.write("policy.on('Stop')(print)\n")
    assert shell(CI).returncode == 1


@each_source
@pytest.mark.parametrize(
    "command", [UV_TOOL, pytest.param(PIPX, marks=pytest.mark.long)], ids=["uv", "pipx"]
)
def test_a_tool_that_lasts(command, source, sources, with_uv, project, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", f"{sources.wheels}")
    write(project / "guard.py", FILES["guard.py"].rpartition("# ///\n")[2])
    succeeds(shell('pipx() { uvx pipx "$@"; }\n' + with_source(command, getattr(sources, source))))
    succeeds(shell("~/.local/bin/hookport install guard.py"))
    assert ": in force" in succeeds(shell("~/.local/bin/hookport status"))


@pytest.mark.long
@pytest.mark.parametrize("runner", ["uvx pipx run --spec", "uv run --no-project --with"])
def test_a_tool_that_does_not_last(runner, sources, with_uv, project, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", f"{sources.wheels}")
    write(project / "guard.py", FILES["guard.py"].rpartition("# ///\n")[2])
    assert "may vanish" in shell(f"{runner} {sources.wheel} hookport install guard.py").stderr


@each_way("command", *BRIDGED, *TRANSLATED, long=("opencode", "gemini", "copilot"))
def test_a_teammate_with_only_uv(way, sources):
    with repository("claude" if way == "command" else way) as repo:
        host = repo.host
        host.env |= sources.variables(host.env["PATH"])
        block = sources.policy("").partition("from hookport")[0]
        host.write("guard.py", block + (repo.root / "guard.py").read_text())
        repo.install("guard.py", "--scope", "project")
        repo.commit()
        clone = repo.clone()
        succeeds(host.hookport("uninstall", "--scope", "project", "--host", host.name))
        cache = host.env.get("XDG_CACHE_HOME", host.home / ".cache")  # Copilot's outlasts the test.
        built = f"{cache}/hookport{host.root}"
        shutil.rmtree(built)
        host.project = clone
        repo.review()
        repo.assert_guarded(clone, clone)
        assert git("status", "--porcelain", "-uno", cwd=clone) == b""
        shutil.rmtree(built)


def test_a_mod_follows_the_block_within_a_session(sources):
    rule = "policy.on(PreToolUse)(lambda event: deny('by ' + NAME))"
    with ClaudeCode() as host:
        host.env |= sources.variables()
        host.write("guard.py", sources.policy(f"NAME = 'the first'\n{rule}"))
        host.install("guard.py", "--via", "mod")

        def after_a_pull(_):
            imports = "from iniconfig import __name__ as NAME"
            host.write("guard.py", sources.policy(f"{imports}\n{rule}", "iniconfig"))
            return bash("true")

        host.model.turns = [bash("true"), after_a_pull]
        host.run("hello")
        assert host.model.saw("by the first")
        assert host.model.saw("by iniconfig")

        host.write("guard.py", sources.policy(rule, "no-such-package"))
        host.model.requests.clear()
        host.model.turns = [bash("touch forbidden")]
        assert "no-such-package was not found" in host.run("hi", "--allowedTools", "Bash").stdout
        assert not (host.project / "forbidden").exists()


@each_source
def test_a_plugin_guards_in_a_project_that_has_never_seen_hookport(source, sources):
    url = getattr(sources, source)
    with repository() as repo:
        host, market = repo.host, repo.root
        host.env |= sources.variables()
        script = "policy.wrap(PreToolUse, 'sh no.sh')"
        host.write("no.sh", "echo the script refuses >&2; exit 2")
        host.write("guard.py", sources.policy(f"{dedent(RULES)}\n{script}", source=source))
        catalog = ".claude-plugin/marketplace.json"
        host.write(catalog, FILES[catalog])
        succeeds(host.execute("sh", "-c", with_source(PACK, url)))
        plugin = market / "plugins/team-guard"
        for name in ("guard.py", "no.sh"):
            (market / name).unlink()
        succeeds(host.execute(host.binary, "plugin", "validate", "--strict", plugin))
        elsewhere = host.write(host.root / "elsewhere/file", "").parent

        decided = repo.decided(elsewhere, "--plugin-dir", plugin)
        ways = {"SessionStart": "command", "UserPromptSubmit": "mod", "PreToolUse": "mod"}
        assert [tuple(one[:2]) for one in decided] == [*ways.items(), ("Stop", "mod")]
        assert host.model.saw("the script refuses")
        assert not (elsewhere / "forbidden").exists()

        succeeds(host.execute(host.binary, "plugin", "marketplace", "add", market))
        succeeds(host.execute(host.binary, "plugin", "install", "team-guard@team"))
        assert repo.assert_guarded(elsewhere, elsewhere) == "mod"
        assert "(plugin scope, mod): in force" in repo.status(elsewhere).stdout

        hooks = plugin / "hooks/hooks.json"
        whole = hooks.read_text()
        host.write(hooks, {"hooks": json.loads(whole)["hooks"]})  # as in a host without mods
        assert repo.assert_guarded(elsewhere, elsewhere) == "command"
        hooks.write_text(whole)

        shutil.rmtree(host.home / ".cache/hookport")
        host.env["PATH"] = "/usr/bin:/bin"
        host.model.turns = [bash("touch forbidden")]
        said = host.run("hello", "--allowedTools", "Bash").stdout
        assert "needs uv" in said
        assert "switch the plugin off" in said
        assert not (elsewhere / "forbidden").exists()
        assert "needs uv" in repo.status(elsewhere).stdout
