"""What is particular to Codex, Gemini CLI and Copilot CLI, in the real hosts."""

import json
import re
import sys

import pytest
from support import RECORDINGS, git, hook, policy_file, settings, write
from ways import SCENARIOS, TRANSLATED, bash, each_way, native, opened

from hookport.config.layout import file_faults
from hookport.install.status import statuses
from hookport.testing import load_fixtures

pytestmark = pytest.mark.other_host

SCRIPT = """\
    #!/bin/sh
    target=$(jq -r '.tool_name + " " + (.tool_input.file_path // .tool_input.command)')
    case "$target" in
      "Write $CLAUDE_PROJECT_DIR/.env" | "Bash touch forbidden") echo "no: $target" >&2; exit 2 ;;
    esac
"""
NO_ENV = """
    @policy.on(PreToolUse, matcher="Write|Edit")
    def protect(event):
        return deny("protected") if event.args.file_path.endswith(("/.env", "/keys/id")) else None
"""
PATCH = "*** Begin Patch\n*** Add File: fine\n+x\n*** Delete File: .env\n*** End Patch\n"


def write_call(path):
    return "Write", {"file_path": path, "content": "x"}


def status(session):
    run = session.host.hookport("status", "--host", session.name)
    return run.returncode, " ".join((run.stdout + run.stderr).split())


@each_way(*TRANSLATED)
def test_claude_codes_hooks_run_unchanged_and_are_recorded(way):
    turns = [write_call(".env"), bash("touch forbidden"), write_call("fine")]
    with opened(way, turns, project="my project $HOME", install=False) as session:
        write(session.host.home / "guard.sh", SCRIPT).chmod(0o755)
        guard = settings("PreToolUse", hook("~/guard.sh"), matcher="Bash|Write")
        session.host.write(session.host.home / ".claude/settings.json", guard)
        session.host.install()
        session.host.install("--record")
        shown = session.run()
        assert [name for name in (".env", "forbidden", "fine") if session.has(name)] == ["fine"], (
            shown
        )
        assert session.model.saw("no: Bash touch forbidden")
        recorded = load_fixtures(*session.host.home.glob(RECORDINGS + "/PostToolUse"))
        assert [event.args.file_path for event in recorded] == [str(session.project / "fine")]


@each_way(*TRANSLATED)
def test_a_rule_that_dies_or_outlasts_the_host_blocks(way):
    rules = """
        import os, re

        @policy.on(PreToolUse)
        def broken(event):
            if "dies" in event.args.command:
                os.kill(os.getpid(), 9)
            if "spins" in event.args.command:
                re.match("(a+)+b", "a" * 99)
    """
    turns = [bash("touch dies"), bash("touch spins"), bash("touch fine")]
    with opened(way, turns, install=False) as session:
        policy_file(session.project / "guard.py", rules)
        session.install()
        # The entry waits ten minutes, so its clock is put forward.
        (listed,) = session.host.home.rglob("entries.json")
        listed.write_text(re.sub(r"--seconds 60(\d)", r"--seconds \1", listed.read_text()))
        if way == "codex":  # It keeps the time itself.
            file = session.host.home / ".codex/hooks.json"
            file.write_text(file.read_text().replace('"timeout": 615', '"timeout": 15'))
        shown = session.run()
        assert [name for name in ("dies", "spins", "fine") if session.has(name)] == ["fine"], shown


@each_way(*TRANSLATED)
def test_a_policy_that_kills_hookport_as_it_loads_blocks(way):
    with opened(way, [bash("touch forbidden")], install=False) as session:
        policy_file(session.project / "guard.py", "policy.on(PreToolUse)(print)")
        session.install()
        # Codex has an entry for prompts too, which would refuse before any call was made.
        dies = "import os, sys\nif 'PreToolUse' in sys.argv: os.kill(os.getppid(), 9)"
        policy_file(session.project / "guard.py", dies)
        shown = session.run()
        assert not session.has("forbidden"), shown
        assert session.model.saw("hookport ended without an answer"), shown


def test_codex_runs_nothing_until_it_is_reviewed_and_keeps_the_review():
    with opened("codex", [bash("touch forbidden")]) as session:
        host = session.host
        code, said = status(session)
        assert code == 1
        assert "until you have reviewed it" in said
        host.run("hello")
        assert session.has("forbidden")
        host.trust()
        policy_file(host.project / "second.py", NO_ENV)
        host.install("second.py")
        report = host.hooks()
        assert {each["trustStatus"] for each in report["hooks"]} == {"trusted"}
        assert report["warnings"] + report["errors"] == []
        code, said = status(session)
        assert code == 0, said
        host.write(".env", "x")
        host.model.turns += ["", ("apply_patch", PATCH)]
        host.run("hello")
        assert [name for name in (".env", "fine") if session.has(name)] == [".env"]
        assert host.model.saw("protected")


def test_status_knows_which_files_codex_drops():
    handlers = [hook("x", timeout=seconds) for seconds in (-1, 0, 1.0, None, True, "5")]
    handlers += [hook("x", onFailure=word) for word in ("no", "continue", None)]
    handlers += [hook("x", **{"async": value}) for value in ("yes", True, None)]
    handlers += [hook(["x"]), hook("x", statusMessage=1), hook("x", more=1), {"command": "x"}, "x"]
    handlers += [{"type": kind} for kind in ("command", "http", "prompt", "agent", "mcp_tool")]
    groups = [{"hooks": [handler]} for handler in handlers]
    groups += [{"matcher": ["a"]}, {"matcher": None}, {"hooks": None}, hook("x")]
    others = [{"Stop": [group]} for group in groups]
    others += [{"Stop": {}}, {"Stop": None}, {"PreModelRequest": 1}, {"Notification": 1}]
    sound = settings("PreToolUse", hook("true"))
    documents = [{"hooks": sound["hooks"] | other} for other in others]
    documents += [sound | {"description": 1}, sound | {"description": "x"}, sound | {"$schema": ""}]
    texts = [json.dumps(document) for document in documents]
    texts += ["\ufeff" + json.dumps(sound), texts[1].replace('"Stop"', '"Stop": [], "Stop"')]
    with opened("codex", install=False) as session:
        dropped, named = [], []
        for text in texts:
            file = session.host.write(".codex/hooks.json", text)
            if not session.host.hooks()["hooks"]:
                dropped.append(text)
            if file_faults("codex", file):
                named.append(text)
    assert named == dropped


@pytest.mark.parametrize(
    ("way", "start"),
    [
        ("codex", "project/sub"),
        ("codex", "tree/sub"),
        ("copilot", "project/sub"),
        ("copilot", "tree/sub"),
        ("gemini", "project/sub"),
    ],
)
def test_status_agrees_with_the_host_away_from_the_root(way, start):
    with opened(way, [bash("touch forbidden")], install=False) as session:
        host = session.host
        (host.project / ".venv/bin").mkdir(parents=True)
        (host.project / ".venv/bin/hookport").symlink_to(f"{sys.prefix}/bin/hookport")
        git("init", cwd=host.project)
        session.install("--scope", "project")
        git("add", ".", ":!.venv", cwd=host.project)
        git("commit", "-m", "guard", cwd=host.project)
        git("worktree", "add", "../tree", cwd=host.project)
        session.project = host.project = host.root / start
        host.project.mkdir()
        session.run()
        assert not session.has("forbidden")
        assert session.model.saw("rule says no")
        code, said = status(session)
        assert code == 0, said


def test_status_knows_which_settings_turn_codexs_hooks_off(monkeypatch):
    cases = [  # the user's features, the project's, and whether the project is trusted
        ({"codex_hooks": False}, "", True),
        ({"codex_hooks": False}, "hooks = true", True),
        ({"hooks": False}, "codex_hooks = true", True),
        ({"hooks": False}, "hooks = true", False),
        ({}, "hooks = false", False),
    ]
    with opened("codex", install=False) as session:
        host = session.host
        (host.home / ".codex").rename(host.home / "dotfiles")
        (host.home / ".codex").symlink_to("dotfiles")
        monkeypatch.setenv("CODEX_HOME", host.env["CODEX_HOME"])
        host.install("guard.py", "--scope", "user")
        host.trust()
        features, projects = host.config["features"], host.config["projects"]
        for users, own, is_trusted in cases:
            host.configure(features=features | users, projects=projects if is_trusted else {})
            host.write(".codex/config.toml", f"[features]\n{own}")
            (found,) = statuses("codex", host.project)
            assert found.in_force == bool(host.hooks()["hooks"]), (users, own, is_trusted)


def test_codex_guards_the_calls_of_a_model_that_writes_javascript():
    script = 'await tools.exec_command({cmd: "touch forbidden"})'
    with opened("codex") as session:
        del session.host.config["model"]
        session.model.turns = [("exec", script)]
        session.run()
        assert session.model.saw("rule says no")
        assert not session.has("forbidden")


def test_codex_fires_a_matcher_with_a_dash():
    with opened("codex", [("mcp__my_notes.lookup", {})], install=False) as session:
        server = {"command": sys.executable, "args": [str(SCENARIOS / "mcp_server.py")]}
        session.host.configure(mcp_servers={"my-notes": {**server, "required": True}})
        rule = "policy.on(PreToolUse, matcher='mcp__my-notes__.*')(lambda e: deny('not notes'))"
        policy_file(session.project / "guard.py", rule)
        session.install()
        session.run()
        assert session.model.saw("not notes")


def test_gemini_paths_are_read_as_gemini_reads_them():
    edit = {"instruction": "Change it", "old_string": "old", "new_string": "new"}
    spellings = ["@.env", "%2eenv", "@fine", "%61lso"]
    with opened("gemini", map(write_call, spellings), install=False) as session:
        session.model.turns += [("replace", {"file_path": name, **edit}) for name in ("id", "note")]
        key, note = (session.host.write(f"keys/{name}", "old") for name in ("id", "note"))
        policy_file(session.project / "guard.py", NO_ENV)
        session.install("--scope", "user")
        session.host.env |= {"python": "/nowhere", "policy": "none.py"}
        shown = session.run()
        assert [name for name in (".env", "fine", "also") if session.has(name)] == [
            "fine",
            "also",
        ], shown
        assert [key.read_text(), note.read_text()] == ["old", "new"]


def test_gemini_ends_a_loop_of_stops_with_calls_between_them():
    with opened("gemini", ["not yet", write_call("note")] * 20) as session:
        session.host.write("want-no-end", "")
        assert "refused 8 times" in session.run()
        assert [each["stop_hook_active"] for each in session.events("Stop")] == [False] + [True] * 8


def test_copilot_ends_a_loop_of_a_subagents_stops():
    task = {"name": "a", "prompt": "Go", "agent_type": "general-purpose", "description": "Work"}
    rules = """
        @policy.on(SubagentStop)
        def never_done(event):
            with open(f"{event.project}/rounds", "a") as rounds:
                rounds.write("x")
                return deny("more") if rounds.tell() < 12 else None
    """
    with opened("copilot", install=False) as session:
        session.model.turns = [("task", task | {"mode": "sync"})]
        policy_file(session.project / "guard.py", rules)
        session.install()
        session.run()
        assert len((session.project / "rounds").read_text()) == 9


@pytest.mark.parametrize("also_for_copilot", [True, False])
def test_a_policy_for_claude_code_runs_at_most_once_in_copilot(also_for_copilot):
    with opened("copilot", [bash("touch fine")], install=also_for_copilot) as session:
        assert session.host.hookport("install", "guard.py").returncode == 0
        session.run()
        assert session.has("fine")
        assert len(session.events("PreToolUse")) == (1 if also_for_copilot else 0)


def test_copilot_with_patches_rewrites_and_no_approval():
    rules = """
    @policy.on(PreToolUse, matcher="Bash")
    def change(event):
        verdict = "allow" if "allowed" in event.args.command else None
        return Decision(verdict=verdict, updated_input={"command": event.args.command + "-new"})

    @policy.on(PostToolUse, matcher="Bash")
    def hide(event):
        return context("more-context", updated_output="other-output")
    """
    with opened("copilot", install=False) as session:
        session.host.env["COPILOT_MODEL"] = "gpt-5.4"
        calls = [native("copilot", bash(f"touch {name}")) for name in ("plain", "allowed")]
        session.model.turns = [("apply_patch", {"input": PATCH}), *calls]
        policy_file(session.project / "guard.py", NO_ENV + rules)
        session.host.write(".env", "x")
        session.install()
        shown = session.run(allow=())
        names = (".env", "fine", "plain", "plain-new", "allowed", "allowed-new")
        assert [name for name in names if session.has(name)] == [".env", "allowed-new"], shown
        texts = ("protected", "more-context", "other-output")
        assert [text for text in texts if not session.model.saw(text)] == []
