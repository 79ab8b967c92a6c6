"""The own guards of Codex, Gemini CLI and Copilot CLI, in every agent, and after a port."""

import os
import shlex
import sys

from ways import TRANSLATED, bash, each_way, opened

# Each guard knows only its own agent's payload and answer, and must not see another's variables.
GUARDS = {
    "codex.sh": """
        [ -z "$CLAUDECODE$GEMINI_CWD$COPILOT_CLI" ] || exit 0
        grep -q 'Add File: [^ ]*for-codex' && { echo "codex says no" >&2; exit 2; }; exit 0""",
    "gemini.sh": """
        [ -z "$CLAUDECODE$COPILOT_CLI" ] || exit 0
        grep '"BeforeTool"' | grep -q 'run_shell_command.*for-gemini' &&
        echo '{"decision": "deny", "reason": "gemini says no"}'; exit 0""",
    "copilot.sh": """
        [ -z "$CLAUDECODE$GEMINI_CWD" ] && [ "$COPILOT_CLI" = 1 ] || exit 0
        grep -q '"toolName":"bash".*for-copilot' &&
        echo '{"permissionDecision": "deny", "permissionDecisionReason": "copilot says no"}'; :""",
}
POLICY = """
from hookport import Policy, PreToolUse

policy = Policy()
policy.wrap(PreToolUse, "sh codex.sh", written_for="codex", matcher="apply_patch")
policy.wrap("BeforeTool", "sh $GEMINI_PROJECT_DIR/gemini.sh", written_for="gemini", matcher="shell")
policy.wrap("preToolUse", "sh copilot.sh", written_for="copilot", matcher="bash")
"""
FORBIDDEN = {
    "codex": ("Write", {"file_path": "for-codex", "content": "x"}),
    "gemini": bash("touch for-gemini"),
    "copilot": bash("touch for-copilot"),
}


def grouped(event, matcher, command, **keys):
    handler = {"type": "command", "command": command, **keys}
    return {"hooks": {event: [{"matcher": matcher, "hooks": [handler]}]}}


OWN_FILES = {
    "codex": (".codex/hooks.json", grouped("PreToolUse", "Edit|Write", "sh codex.sh")),
    "gemini": (
        ".gemini/settings.json",
        grouped("BeforeTool", "run_shell_command", "sh gemini.sh", timeout=15000),
    ),
    "copilot": (
        ".github/hooks/guard.json",
        {"version": 1, "hooks": {"preToolUse": [{"bash": "sh copilot.sh", "timeoutSec": 20}]}},
    ),
}


@each_way("command", "mod", *TRANSLATED, "omp", "opencode", long=("mod", "omp", "opencode"))
def test_each_agents_guard_refuses(way):
    with opened(way, [*FORBIDDEN.values(), bash("touch fine")], install=False) as agent:
        for name, text in (GUARDS | {"guard.py": POLICY}).items():
            agent.host.write(name, text)
        agent.install()
        agent.run()
        assert agent.has("fine")
        for author in FORBIDDEN:
            assert not agent.has(f"for-{author}")
            assert f"{author} says no" in str(agent.model.requests)


@each_way("command")
def test_a_codex_hook_hides_what_claude_codes_own_tools_have_read(way):
    search = {"pattern": "hunter", "output_mode": "content"}
    calls = [("Read", {"file_path": "key-7.txt"}), ("Grep", search), ("Glob", {"pattern": "key*"})]
    with opened(way, [*calls, bash("cat key*")], install=False) as agent:
        agent.host.write("key-7.txt", "hunter2")
        wrap = 'PostToolUse, "echo withheld >&2; exit 2", written_for="codex", matcher="Bash"'
        agent.host.write(
            "guard.py", f"from hookport import *\npolicy = Policy()\npolicy.wrap({wrap})"
        )
        agent.install()
        agent.run(allow=("Bash", "Read", "Grep", "Glob"))
        seen = str(agent.model.requests[-1])
        assert "hunter2" not in seen
        assert seen.count("withheld") == 4


@each_way(*TRANSLATED)
def test_the_steps_that_port_prints_leave_the_guard_working(way):
    with opened(way, [FORBIDDEN[way], bash("touch fine")], install=False) as agent:
        host, (file, hooks) = agent.host, OWN_FILES[way]
        host.env["PATH"] += os.pathsep + os.path.dirname(sys.executable)
        host.write(f"{way}.sh", GUARDS[f"{way}.sh"])
        host.write(file, hooks)
        told = host.hookport("port", "--host", way, "--settings", file).stdout
        steps = [line[6:] for line in told.splitlines() if line.startswith(("next: ", "then: "))]
        install, remove = (shlex.split(step)[1:] for step in steps)
        assert host.hookport(*install).returncode == 0
        if way == "codex":
            host.trust()  # The user reviews the hooks once, and is not asked again.
        removed = host.hookport(*remove)
        assert f"{way}.sh" not in (host.project / file).read_text(), removed
        if way == "codex":
            host.converse(["hello"])
        else:
            agent.run()
        assert agent.has("fine")
        assert not agent.has(f"for-{way}")
        assert f"{way} says no" in str(agent.model.requests)
