"""What only Claude Code has: settings hooks beside a mod, validation, and rarer events."""

import json
import sys

import pytest
from support import (
    RECORDINGS,
    alive,
    eventually,
    git,
    hook,
    pid_in,
    policy_file,
    says,
    settings,
    write,
)
from ways import CLAUDE, bash, each_way, opened

SUBAGENT = "Agent", {"description": "Work", "prompt": "Work", "run_in_background": False}


def test_the_mod_passes_strict_validation():
    with opened("mod") as session:
        (mod,) = session.project.glob(".claude/skills/*")
        run = session.host.execute(session.host.binary, "plugin", "validate", mod, "--strict")
        assert run.returncode == 0, run.stdout


@pytest.mark.parametrize("word", ["plain", "annotated", "allowed", "original", "asking"])
def test_the_users_own_hooks_still_deny(word):
    with opened("mod", [bash(f"touch {word}")]) as session:
        theirs = hook("echo theirs says no >&2; exit 2")
        session.host.write(".claude/settings.json", settings("PreToolUse", theirs))
        session.run()
        assert not session.has(word)
        assert not session.has("rewritten")
        assert session.model.saw("theirs says no")


def test_contexts_of_the_mod_and_of_settings_hooks_both_arrive():
    with opened("mod", [bash("echo annotated")]) as session:
        theirs = hook(says("PreToolUse", additionalContext="their-context"))
        session.host.write(".claude/settings.json", settings("PreToolUse", theirs))
        session.run()
        assert session.model.saw("their-context")
        assert session.model.saw("before-context")


def test_a_settings_hook_still_refuses_a_permission_that_the_policy_grants():
    with opened("mod", [bash("touch granted")]) as session:
        theirs = hook(says("PermissionRequest", decision={"behavior": "deny"}))
        session.host.write(".claude/settings.json", settings("PermissionRequest", theirs))
        session.run(allow=())
        assert session.events("PermissionRequest")
        assert not session.has("granted")


@pytest.mark.parametrize("way", CLAUDE)
def test_a_path_rule_holds_after_cd(way):
    call = "Write", {"file_path": "../secrets/key", "content": "x"}
    with opened(way, [bash("cd sub"), call], install=False) as session:
        (session.project / "sub").mkdir()
        (session.project / "secrets").mkdir()
        rule = 'policy.on(PreToolUse, when="Write(/secrets/**)")(lambda e: deny("not there"))'
        policy_file(session.project / "guard.py", rule)
        session.install()
        session.run()
        assert session.model.saw("not there")
        assert not session.has("secrets/key")


@pytest.mark.parametrize(
    ("output", "replaces"),
    [
        ("hidden", False),
        ({"stdout": "hidden"}, False),
        ({"stdout": "hidden", "stderr": ""}, False),
        ({"stdout": "hidden", "interrupted": False}, False),
        ({"stdout": "hidden", "stderr": "", "interrupted": False}, True),
    ],
)
def test_the_host_ignores_an_output_of_another_shape(output, replaces):
    with opened("command", [bash("cat secret")], install=False) as session:
        session.host.write("secret", "hunter2")
        theirs = hook(says("PostToolUse", updatedToolOutput=output))
        session.host.write(".claude/settings.json", settings("PostToolUse", theirs))
        session.run()
        assert session.model.saw("hunter2") != replaces


def test_a_mod_sees_the_tool_calls_and_environment_of_a_command_hook():
    line = 'cat >> "$CLAUDE_PROJECT_DIR/{0}.jsonl"; env -0 > "$CLAUDE_PROJECT_DIR/{0}.env"'
    turns = [bash("cd sub"), bash("true"), SUBAGENT, bash("true"), "done", bash("true")]
    with opened("mod", turns, install=False) as session:
        (session.project / "sub").mkdir()
        policy_file(
            session.project / "guard.py", f"policy.wrap(PreToolUse, {line.format('mod')!r})"
        )
        theirs = settings("PreToolUse", hook(line.format("command"))) | {"env": {"MODE": "strict"}}
        session.host.write(".claude/settings.json", theirs)
        session.install()
        session.flags += ["--permission-mode", "acceptEdits"]
        session.run()
        calls, variables = {}, {}
        for way in ("mod", "command"):
            lines = (session.project / f"{way}.jsonl").read_text().splitlines()
            calls[way] = [json.loads(line) for line in lines]
            pairs = (session.project / f"{way}.env").read_text().split("\0")
            variables[way] = dict(pair.partition("=")[::2] for pair in pairs)
    for call in calls["mod"] + calls["command"]:
        for only_in_some_payloads in ("effort", "model", "context_window"):
            call.pop(only_in_some_payloads, None)
    assert calls["mod"] == calls["command"]
    assert [call.get("agent_type") for call in calls["mod"]].count("general-purpose") == 1
    lacking = variables["command"].items() - variables["mod"].items()
    # The mod's mark is for its own entries, which it tells to stand down.
    assert [name for name, _ in lacking if not name.startswith("HOOKPORT_MOD_")] == []
    assert "CLAUDE_PLUGIN_ROOT" not in variables["mod"]


@pytest.mark.long
def test_a_script_that_takes_a_minute_counts_and_holds_up_nothing():
    rules = """
        line = "sleep 60; test -e quick && echo slow no >&2; exit 2"
        policy.wrap(PreToolUse, line, when="Read(slow)")
        policy.wrap(PostToolUse, "touch quick", matcher="Read")
    """
    turns = [[("Read", {"file_path": "slow"}), ("Read", {"file_path": "guard.py"})]]
    with opened("mod", turns, install=False) as session:
        write(session.project / "slow", "the slow file")
        policy_file(session.project / "guard.py", rules)
        session.install()
        session.run()
        assert session.model.saw("slow no")
        assert not session.model.saw("the slow file")


@pytest.mark.parametrize("padding", ["", "x"])
def test_a_payload_past_the_send_limit_arrives_whole(padding):
    content = padding + "😀" * 1_500_000
    rules = """
        @policy.on(PreToolUse)
        def shout(event):
            return Decision(updated_input={**event.tool_input, "content": event.args.content + "!"})
    """
    with opened("mod", [("Write", {"file_path": "big", "content": content})], install=False) as s:
        policy_file(s.project / "guard.py", rules)
        s.install()
        s.run()
        arrived_whole = (s.project / "big").read_text() == content + "!"
        assert arrived_whole


def test_an_interrupt_ends_the_script_and_the_mod_goes_on():
    rules = """
        policy.wrap(PreToolUse, "sleep 600 & echo $! > pid; wait", when="Bash(slow)")
        policy.wrap(PreToolUse, "echo script says no >&2; exit 2", when="Bash(touch *)")
    """
    with opened("mod", [bash("slow"), bash("touch ran")], install=False) as session:
        host = session.host
        policy_file(session.project / "guard.py", rules)
        session.install()
        streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        prompt = json.dumps({"type": "user", "message": {"role": "user", "content": "hello"}})
        stop = {"type": "control_request", "request_id": "1", "request": {"subtype": "interrupt"}}
        with host.start(host.binary, "-p", *streams, "--allowedTools", "Bash") as claude:
            print(prompt, file=claude.stdin, flush=True)
            sleeper = pid_in(session.project / "pid")
            print(json.dumps(stop), file=claude.stdin, flush=True)
            eventually(lambda: not alive(sleeper))
            claude.communicate(prompt + "\n")
        assert session.model.saw("script says no")


@each_way("command", "mod")
def test_setup(way):
    with opened(way) as session:
        session.flags.append("--init")
        session.run()
        assert [event["trigger"] for event in session.events("Setup")] == ["init"]


@each_way(*CLAUDE)
def test_worktrees(way):
    rules = """
        import os

        @policy.on(WorktreeCreate)
        def create(event):
            os.mkdir(path := os.path.join(os.environ["HOME"], event.name))
            return Decision(worktree_path=path)

        @policy.on(WorktreeRemove)
        def remove(event):
            os.rename(event.worktree_path, event.worktree_path + "-gone")
    """
    leave = "ExitWorktree", {"action": "remove", "discard_changes": True}
    with opened(
        way, [("EnterWorktree", {"name": "w"}), bash("touch in"), leave], install=False
    ) as s:
        policy_file(s.project / "guard.py", rules)
        s.install()
        s.run(allow=("Bash", "EnterWorktree", "ExitWorktree"))
        assert (s.host.home / "w-gone/in").exists()


def test_the_mod_and_the_recorder_leave_the_hosts_own_worktrees_alone():
    with opened("mod", [("EnterWorktree", {"name": "w"}), bash("touch in")]) as session:
        git("init", cwd=session.project)
        git("commit", "-m", "first", "--allow-empty", cwd=session.project)
        session.host.install("--record")
        session.run(allow=("Bash", "EnterWorktree"))
        assert session.has(".claude/worktrees/w/in")
        recorded = {folder.name for folder in session.host.home.glob(RECORDINGS + "/*")}
        assert {"SessionStart", "PreToolUse", "PostToolUse", "Stop"} <= recorded


def test_dispatch_runs_a_settings_file_as_claude_code_does():
    def logged(name, then="true", **options):
        where = f'"$CLAUDE_PROJECT_DIR/log/{name}"'
        return hook(f'(cat; pwd; echo "$MODE") >> {where}; {then}', **options)

    denies = says("PreToolUse", permissionDecision="deny", permissionDecisionReason="json no")
    exec_form = ["-c", 'cat >> "$0"', "${CLAUDE_PROJECT_DIR}/log/exec-form"]
    groups = [
        {"hooks": [logged("any"), logged("twice"), hook("sh", args=exec_form)]},
        {"matcher": "Bash", "hooks": [logged("twice"), logged("denies", denies, id="extra key")]},
        {"matcher": "Write|Edit", "hooks": [logged("other-tools")]},
        {"matcher": "bash", "hooks": [logged("wrong-case")]},
        {
            "matcher": "^B.*h$",
            "hooks": [logged("regex", says("PreToolUse", additionalContext="c1"))],
        },
        {
            "hooks": [
                logged("if", **{"if": "Bash(touch *)"}),
                logged("if-not", **{"if": "Bash(rm *)"}),
            ]
        },
        {"hooks": [logged("fails", "exit 1"), logged("slow", "sleep 9", timeout=1)]},
        {"hooks": [logged("noise", f"echo hi; {says('PreToolUse', additionalContext='c2')}")]},
        {"hooks": [logged("allows", says("PreToolUse", permissionDecision="allow"))]},
    ]
    with opened("command", [bash("true && touch ran")], install=False) as session:
        host, log = session.host, session.project / "log"
        host.write(".claude/settings.json", {"env": {"MODE": "m"}, "hooks": {"PreToolUse": groups}})
        log.mkdir()
        session.run()
        by_the_host = {file.name: file.read_text() for file in log.iterdir()}
        log.rename(log.with_name("first"))
        log.mkdir()
        host.env["HOOKPORT_MANAGED_SETTINGS"] = str(host.root / "none.json")
        with host.start(sys.executable, "-m", "hookport", "dispatch", "--format", "classic") as run:
            answer = json.loads(run.communicate(by_the_host["exec-form"])[0])
        assert {file.name: file.read_text() for file in log.iterdir()} == by_the_host
        assert len(by_the_host) == 10
        assert answer == {"deny": "json no", "additionalContext": ["c1"]}
        assert not session.has("ran")
        assert session.model.saw("json no")
        assert not session.model.saw('"c2"')
