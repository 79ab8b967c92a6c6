"""Scripts that were written for Codex, Gemini CLI and Copilot CLI, on any agent's events."""

import json
import shlex
import subprocess
import sys

import pytest
from support import ROOT

from hookport import HookportError, Policy, PostToolUse, PreToolUse
from hookport.testing import make_event

PAYLOADS = ROOT / "fixtures/hosts"
NATIVE = ("codex", "gemini", "copilot")
WRITE = "Write", {"file_path": "/p/vault/a", "content": "x\n"}
READ = "Read", {"file_path": "/p/vault/a b"}
BASH = "Bash", {"command": "ls", "timeout": 5}


def wrapped(host, line, event=PreToolUse, **options):
    policy = Policy()
    policy.wrap(event, line, written_for=host, **options)
    return policy


def called(call, name="PreToolUse", **fields):
    payload = {"hook_event_name": name, "session_id": "s", "cwd": "/p", **fields}
    return payload | {"tool_name": call[0], "tool_input": call[1]}


def printing(answer):
    return f"echo {shlex.quote(json.dumps(answer))}"


@pytest.fixture(autouse=True)
def started_in(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))


def stdin_of(project, host, event, payload, **options):
    wrapped(host, "cat > seen", event, **options).decide(payload)
    return json.loads((project / "seen").read_text()) if (project / "seen").exists() else None


PATCH = "*** Begin Patch\n*** Add File: vault/a\n+x\n*** End Patch\n"
CREATE = {"path": "/p/vault/a", "file_text": "x\n"}
NOTEBOOK = "NotebookEdit", {"notebook_path": "/p/n.ipynb", "new_source": "x"}
PAGES = "Read", {"file_path": "/p/a", "pages": "1", "offset": 3, "limit": 2}
SHOWN = [
    ("codex", "PreToolUse", "Edit|Write", WRITE, "apply_patch", {"command": PATCH}),
    ("codex", "PreToolUse", "^Bash$", READ, "Bash", {"command": "cat 'vault/a b'"}),
    ("codex", "PreToolUse", None, ("Grep", {"pattern": "k"}), "Bash", {"command": "rg -e k ."}),
    ("codex", "PreToolUse", "Read|Edit", READ, *READ),
    ("codex", "PreToolUse", "mcp__a_b__c", ("mcp__a-b__c", {}), "mcp__a_b__c", {}),
    ("codex", "PreToolUse", "Bash", WRITE, None, None),
    ("gemini", "BeforeTool", "shell", ("Monitor", BASH[1]), "run_shell_command", {"command": "ls"}),
    ("gemini", "BeforeTool", "write_.*", WRITE, "write_file", WRITE[1]),
    ("gemini", "BeforeTool", "read_file", WRITE, None, None),
    ("gemini", "BeforeTool", "read_file", PAGES, "read_file",
     {"file_path": "/p/a", "pages": "1", "start_line": 3, "end_line": 4}),
    ("copilot", "preToolUse", "view", PAGES, "view",
     {"path": "/p/a", "pages": "1", "view_range": [3, 4]}),
    ("copilot", "PreToolUse", "create", WRITE, "Write", CREATE),
    ("copilot", "preToolUse", "create|edit", WRITE, "create", CREATE),
    ("copilot", "preToolUse", "edit", NOTEBOOK, "edit",
     {"path": "/p/n.ipynb", "old_str": "", "new_str": "x"}),
    ("copilot", "preToolUse", "cre.t", WRITE, None, None),
]  # fmt: skip


@pytest.mark.parametrize(("host", "event", "matcher", "call", "tool", "arguments"), SHOWN)
def test_a_call_is_shown_as_its_agent_would_have_made_it(
    project, host, event, matcher, call, tool, arguments
):
    sent = stdin_of(project, host, event, called(call), matcher=matcher) or {}
    keys = ("toolName", "toolArgs") if event[0].islower() else ("tool_name", "tool_input")
    assert tuple(map(sent.get, keys)) == (tool, arguments)


def test_a_class_names_no_spelling_so_copilots_hook_gets_both(project):
    sent = stdin_of(project, "copilot", PreToolUse, called(WRITE))
    assert (sent["toolArgs"], sent["tool_input"]) == (CREATE, CREATE)


def run_in(host, project, wrap, stdin, **env):
    (project / "guard.py").write_text(f"from hookport import *\npolicy = Policy()\n{wrap}\n")
    command = [sys.executable, "-m", "hookport", "run", "guard.py", "--host", host]
    env |= {"HOME": str(project.parent / "home"), "PATH": "/usr/bin:/bin"}
    stdin = json.dumps(stdin | {"cwd": str(project)})
    return subprocess.run(command, input=stdin, capture_output=True, text=True, env=env)


def real(host, name):
    return json.loads((PAYLOADS / host / f"payloads/{name}.json").read_text())


def test_in_its_own_agent_a_script_runs_once_on_what_was_really_sent(project):
    patch = "*** Begin Patch\n*** Add File: a\n+x\n*** Delete File: b\n*** End Patch\n"
    sent = real("codex", "PreToolUse.apply_patch") | {"tool_input": {"command": patch}}
    wrap = 'policy.wrap(PreToolUse, "cat >> seen; echo no >&2; exit 2", written_for="codex")'
    answer = json.loads(run_in("codex", project, wrap, sent).stdout)
    assert answer["hookSpecificOutput"]["permissionDecisionReason"] == "no"
    assert json.loads((project / "seen").read_text()) == sent | {"cwd": str(project)}


@pytest.mark.parametrize("name", ["PreToolUse.Edit.apply_patch", "PostToolUse.Bash.exit3", "Stop"])
def test_copilots_other_spelling_is_what_copilot_sends(project, name):
    camel = {"PreT": "preToolUse.apply_patch", "Post": "postToolUse.bash.exit3"}.get(name[:4])
    camel = camel or "agentStop"
    wrap = f'policy.wrap("{camel.split(".")[0]}", "cat > seen", written_for="copilot")'
    run_in("copilot", project, wrap, real("copilot", name))
    seen, wanted = json.loads((project / "seen").read_text()), real("copilot", f"camelCase/{camel}")
    differing = {key for key in seen | wanted if seen.get(key) != wanted.get(key)}
    assert differing == {"cwd", "timestamp"}


@pytest.mark.parametrize(
    ("written_for", "names"),
    [
        (None, "CLAUDE_CODE_SESSION_ID CLAUDE_PROJECT_DIR"),
        ("codex", ""),
        ("gemini", "CLAUDE_PROJECT_DIR GEMINI_CWD GEMINI_PROJECT_DIR GEMINI_SESSION_ID"),
        ("copilot", "CLAUDE_PROJECT_DIR COPILOT_CLI COPILOT_HOOK_DIR COPILOT_PROJECT_DIR"),
    ],
)
def test_a_script_sees_the_variables_of_its_own_agent_alone(project, written_for, names):
    line = "env | grep -E '^(CLAUDE|COPILOT|GEMINI)' | cut -d= -f1 | sort > seen"
    wrap = f"policy.wrap(PreToolUse, {line!r}, written_for={written_for!r})"
    given = {"COPILOT_CLI": "1", "COPILOT_PROJECT_DIR": str(project)}
    run_in("copilot", project, wrap, real("copilot", "PreToolUse.Bash"), **given)
    assert (project / "seen").read_text().split() == names.split()


def test_geminis_bare_variable_may_name_a_folder_with_a_space(project, monkeypatch):
    (folder := project / "a b").mkdir()
    (folder / "no.sh").write_text('echo "$PWD" >&2; exit 2')
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(folder))
    assert wrapped("gemini", "sh $GEMINI_PROJECT_DIR/no.sh").decide(called(BASH)).reason == str(
        folder
    )


@pytest.mark.parametrize(
    ("line", "refusing"),
    [
        ("echo no >&2; exit 2", NATIVE),
        ("exit 2", ["copilot"]),
        ("echo no >&2; exit 1", ["copilot"]),
        (["./missing"], ["gemini", "copilot"]),
        ("kill -9 $$", ["copilot"]),
        ("sleep 5", []),
        (printing({"decision": "deny", "reason": "no"}), ["gemini"]),
        (printing({"permissionDecision": "deny"}), ["copilot"]),
    ],
)
def test_an_ending_means_what_it_does_in_the_scripts_agent(line, refusing):
    timeout = 0.1 if line == "sleep 5" else None
    for host in NATIVE:
        decision = wrapped(host, line, timeout=timeout).decide(called(BASH))
        assert (decision.verdict == "deny") == (host in refusing), host


@pytest.mark.parametrize("host", NATIVE)
def test_a_failure_blocks_if_asked_to_but_never_on_stop(host):
    assert wrapped(host, "exit 1", on_failure="block").decide(called(BASH)).verdict == "deny"
    decision = wrapped(host, "./missing", "Stop").decide(make_event("Stop"))
    assert (decision.verdict, len(decision.problems)) == (None, 1)


def test_a_redactor_that_fails_closed_hides_the_output():
    policy = wrapped("codex", "exit 1", PostToolUse, on_failure="block")
    output = {"stdout": "secret", "stderr": "", "interrupted": False}
    decision = policy.decide(called(BASH, "PostToolUse", tool_response=output))
    assert decision.updated_output.endswith("exit code 1")


def test_a_call_that_cannot_be_translated_is_refused():
    assert wrapped("codex", "true").decide(called(("Write", {}))).verdict == "deny"


def test_so_is_one_whose_translation_raises_our_own_error(monkeypatch):
    def refuse(self, payload):
        raise HookportError("no such argument")

    monkeypatch.setattr("hookport.hosts.gemini.native_hooks.GeminiHook.translated", refuse)
    assert wrapped("gemini", "true").decide(called(READ)).verdict == "deny"


def codex_rewrite(command):
    own = {"hookEventName": "PreToolUse", "permissionDecision": "allow"}
    answer = {"hookSpecificOutput": own | {"updatedInput": {"command": command}}}
    return wrapped("codex", printing(answer))


def test_a_rewrite_changes_the_real_call_or_refuses_it():
    assert codex_rewrite("ls -a").decide(called(BASH)).updated_input == BASH[1] | {
        "command": "ls -a"
    }
    moved = codex_rewrite(PATCH.replace("vault/", "")).decide(called(WRITE))
    assert (moved.verdict, moved.updated_input) == (None, WRITE[1] | {"file_path": "/p/a"})
    assert codex_rewrite("cat 'vault/a b'").decide(called(READ)).may_proceed
    assert codex_rewrite("cat other").decide(called(READ)).verdict == "deny"
    two_files = PATCH.replace("*** End", "*** Delete File: b\n*** End")
    assert codex_rewrite(two_files).decide(called(WRITE)).verdict == "deny"


def test_an_allow_for_a_stand_in_approves_nothing():
    own = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
    policy = wrapped("codex", printing({"hookSpecificOutput": own}), "PermissionRequest")
    verdicts = [policy.decide(called(call, "PermissionRequest")).verdict for call in (BASH, READ)]
    assert verdicts == ["allow", None]


@pytest.mark.parametrize("host", NATIVE)
def test_after_a_call_the_hooks_text_reaches_the_model(host):
    policy = wrapped(host, printing({"decision": "block", "reason": "hidden"}), PostToolUse)
    output = {"stdout": "secret", "stderr": "secret", "interrupted": False}
    done = policy.decide(called(BASH, "PostToolUse", tool_response=output))
    assert done.updated_output == "hidden"
    written = policy.decide(called(WRITE, "PostToolUse", tool_response={"filePath": "/p/vault/a"}))
    assert written.reason == "hidden"
    assert policy.decide(called(BASH, "PostToolUseFailure", error="Exit code 3")).reason == "hidden"
    unwritten = policy.decide(called(WRITE, "PostToolUseFailure", error="no room"))
    assert (unwritten.reason == "hidden") == (host == "gemini")


@pytest.mark.parametrize(
    ("host", "event", "matcher", "message"),
    [
        ("omp", PreToolUse, None, "written_for must be one of claude, codex, copilot, gemini"),
        ("gemini", "SubagentStop", None, "Gemini CLI has no event like SubagentStop"),
        ("gemini", PreToolUse, "Bash", "never fires .* run_shell_command"),
        ("gemini", "SessionStart", "startup|resume", "use one of startup"),
        ("gemini", "SessionStart", "compact", "use one of startup, resume, clear$"),
        ("gemini", PreToolUse, "mcp__github__.*", "write an MCP tool as mcp_SERVER_TOOL"),
        ("copilot", "PreToolUse", "^(mcp__a__b|mcp__c__.*)$", "as SERVER-TOOL"),
        ("copilot", "preToolUse", "shell", "never fires .* bash"),
        ("codex", PreToolUse, "shell|exec_command", "never fires .* Bash"),
        ("codex", PreToolUse, "Bash,Edit", "never fires"),
        ("codex", PreToolUse, "^(?!Bash)", "no lookahead"),
        ("copilot", "preToolUse", "Bash", "never fires .* bash"),
        ("copilot", "preToolUse", "*", "never fires"),
    ],
)
def test_what_could_never_run_is_refused(host, event, matcher, message):
    with pytest.raises(HookportError, match=message):
        wrapped(host, "true", event, matcher=matcher)
