"""What rules see of the calls of Codex, Gemini CLI and Copilot CLI, and the answers back."""

import json
import subprocess
import sys

import pytest
from support import ROOT, decoded, event, hookport, policy_file, write

from hookport import (
    Decision,
    HookportError,
    Policy,
    allow,
    ask,
    context,
    deny,
    halt,
    hosts,
    rewrite,
)
from hookport.hosts import codex, copilot, gemini
from hookport.protocol.table import TABLE
from hookport.runtime.pipeline import Pipeline
from hookport.runtime.record import record
from hookport.testing import load_fixtures

FIXTURES = ROOT / "fixtures/hosts"
CODECS = {"codex": codex, "gemini": gemini, "copilot": copilot}
PAYLOADS = sorted(FIXTURES.glob("*/payloads/**/*.json"))
PATCH = "*** Add File: a\n+x\n*** Update File: b\n*** Move to: c\n@@\n-y\n+z\n*** Delete File: d"


def call(host, tool, arguments, **more):
    name = "BeforeTool" if host == "gemini" else "PreToolUse"
    fields = {"hook_event_name": name, "cwd": "/p", "tool_name": tool, "tool_input": arguments}
    return json.dumps(fields | more)


def shown(host, *arguments, **more):
    events = CODECS[host].from_command_input(call(host, *arguments, **more))
    return [(each.tool_name, each.raw["tool_input"]) for each in events]


def fixture(host, name, **fields):
    return json.loads((FIXTURES / host / f"payloads/{name}.json").read_text()) | fields


def request(host, message, name=""):
    """As a command hook has it, with the disk."""
    return decoded(host, "command", name, message)


ANSWERS = {
    "none": Decision(),
    "deny": deny("no"),
    "ask": ask("sure?"),
    "allow": allow(),
    "halt": halt("stop"),
    "context": context("more", user_message="note"),
    "output": Decision(updated_output="clean"),
}


@pytest.mark.parametrize("host", CODECS)
def test_every_real_payload(host, snapshot):
    seen = {}
    for file in PAYLOADS:
        if file.is_relative_to(FIXTURES / host):
            native = json.loads(file.read_text())
            events = CODECS[host].from_command_input(file.read_text())
            seen[str(file.relative_to(FIXTURES / host / "payloads"))] = [
                json.dumps({k: v for k, v in each.raw.items() if native.get(k, ...) != v})
                for each in events
            ]
    assert seen == snapshot


@pytest.mark.parametrize("host", CODECS)
def test_every_event_in_both_directions(host, snapshot):
    codec, seen = CODECS[host], {}
    for name, spec in TABLE.items():
        if hosts.get(host).effects(spec) is None:
            with pytest.raises(HookportError, match=f"no event like {name}"):
                codec.to_command_input(event(name))
            continue
        stdin = codec.to_command_input(event(name))
        assert [each.hook_event_name for each in codec.from_command_input(stdin)] == [name]
        seen[name] = {"stdin": stdin}
        for label, decision in ANSWERS.items():
            seen[name][label] = codec.to_command_output(stdin, decision).stdout.strip()
    assert seen == snapshot


@pytest.mark.parametrize("host", CODECS)
@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": "ls"}),
        ("Read", {"file_path": "/p/a", "offset": 3, "limit": 2}),
        ("Write", {"file_path": "/p/a", "content": "x\ny\n"}),
        ("Edit", {"file_path": "/p/a", "old_string": "x", "new_string": "y\nz"}),
        ("Grep", {"pattern": "x", "path": "/p/src", "glob": "*.py"}),
        ("Agent", {"prompt": "Work", "subagent_type": "helper"}),
        ("mcp__notes__save", {"text": "x"}),
    ],
)
def test_a_call_comes_back_as_it_went(host, tool, arguments):
    stdin = CODECS[host].to_command_input(event("PreToolUse", tool_name=tool, tool_input=arguments))
    (back,) = CODECS[host].from_command_input(stdin)
    assert (back.tool_name, back.raw["tool_input"]) == (tool, arguments)


@pytest.mark.parametrize(
    ("host", "tool", "arguments"),
    [("codex", "apply_patch", {"command": PATCH}), ("copilot", "Edit", PATCH)],
)
def test_a_patch_gives_an_event_for_each_file(host, tool, arguments):
    assert shown(host, tool, arguments) == [
        ("Write", {"file_path": "/p/a", "content": "x\n"}),
        ("Edit", {"file_path": "/p/b", "old_string": "y", "new_string": "z", "deleted": True}),
        ("Write", {"file_path": "/p/c", "content": "z\n"}),
        ("Edit", {"file_path": "/p/d", "old_string": "", "new_string": "", "deleted": True}),
    ]
    stdin, codec = call(host, tool, arguments), CODECS[host]
    for last in (deny("no"), rewrite(file_path="/p/e")):
        run = codec.to_command_output(stdin, allow(), Decision(), allow(), last)
        assert codec.from_command_output(stdin, run).verdict == "deny"
    with pytest.raises(HookportError, match="4 events, but 1 decisions"):
        codec.to_command_output(stdin, allow())


def test_a_line_that_looks_like_a_header_hides_no_text():
    patch = "*** Update File: real\x85\n@@\n *** Add File: decoy\n+secret"
    real = {"file_path": "/p/real", "old_string": "", "new_string": "secret"}
    assert shown("codex", "apply_patch", {"command": patch})[0] == ("Edit", real)


# fmt: off
CALLS = [
    ("codex", "collaborationspawn_agent", {"message": "x"}, [("Agent", {"prompt": "x"})]),
    ("codex", "view_image", {"path": "a.png"}, [("Read", {"file_path": "/p/a.png"})]),
    ("gemini", "run_shell_command", {"command": "ls", "dir_path": "a%20b", "is_background": True},
     [("Bash", {"command": "ls", "dir_path": "/p/a%20b", "run_in_background": True})]),
    ("gemini", "write_file", {"file_path": "@.env"}, [("Write", {"file_path": "/p/.env"})]),
    ("gemini", "write_file", {"file_path": "@/.e\0nv"}, [("Write", {"file_path": "/p/.env"})]),
    ("gemini", "read_file", {"file_path": "a%2f..%2f%2eenv"}, [("Read", {"file_path": "/p/.env"})]),
    ("gemini", "read_file", {"file_path": "100%/%41"}, [("Read", {"file_path": "/p/100%/%41"})]),
    ("gemini", "read_file", {"file_path": "a", "limit": 1}, [("Read", {"file_path": "/p/a"})]),
    ("gemini", "grep_search", {"dir_path": "s", "path": "decoy"}, [("Grep", {"path": "/p/s"})]),
    ("gemini", "web_fetch", {"prompt": "http://a http://b"},
     [("WebFetch", {"prompt": "http://a http://b", "url": url}) for url in ("http://a", "http://b")]),
    ("copilot", "Write", {"path": ".env", "file_path": "decoy", "file_text": "x", "content": "y"},
     [("Write", {"file_path": "/p/.env", "content": "x"})]),
    ("copilot", "Edit", {"path": ".env", "diff": "", "file_path": "decoy"},
     [("Edit", {"file_path": "/p/.env", "diff": ""})]),
    ("copilot", "Bash", '{"command": "ls"}', [("Bash", {"command": "ls"})]),
    ("copilot", "Edit", {"path": "a", "input": "*** Add File: b"},
     [("Write", {"file_path": "/p/b", "content": ""}), ("Edit", {"file_path": "/p/a"})]),
    ("copilot", "Read", {"path": "a", "view_range": [2, -1]},
     [("Read", {"file_path": "/p/a", "offset": 2})]),
    ("copilot", "Grep", {"paths": ["a", "b"]},
     [("Grep", {"path": "/p/a"}), ("Grep", {"path": "/p/b"})]),
    ("copilot", "Grep", {"path": "a"}, [("Grep", {"path": "/p/a"})]),
    ("copilot", "a-b-c", {}, [("mcp__a__b-c", {}), ("mcp__a-b__c", {})]),
]
REWRITES = [
    ("gemini", "replace", {"file_path": "a", "instruction": "i"}, {"replace_all": False},
     {"file_path": "a", "instruction": "i", "allow_multiple": False}),
    ("gemini", "read_file", {"file_path": "a", "start_line": 5}, {"limit": 10},
     {"file_path": "a", "start_line": 5, "end_line": 14}),
    ("copilot", "Write", {"path": "a", "file_text": "x"}, {"content": "y"},
     {"path": "a", "file_text": "y"}),
    ("copilot", "Read", {"path": "a"}, {"limit": 10}, {"path": "a", "view_range": [1, 10]}),
]
# fmt: on


@pytest.mark.parametrize(("host", "tool", "arguments", "calls"), CALLS)
def test_a_call_is_shown_in_claudes_terms(host, tool, arguments, calls):
    assert shown(host, tool, arguments) == calls


@pytest.mark.parametrize(("host", "tool", "arguments", "changes", "native"), REWRITES)
def test_a_rewrite_is_translated_back_and_approves_nothing(host, tool, arguments, changes, native):
    run = CODECS[host].to_command_output(call(host, tool, arguments), rewrite(**changes))
    in_gemini = {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": native}}
    assert json.loads(run.stdout) == (in_gemini if host == "gemini" else {"modifiedArgs": native})


def test_a_rewrite_that_the_host_would_ignore_refuses():
    stdin = call("codex", "Bash", {"command": "ls"})
    refusal = codex.from_command_output(stdin, codex.to_command_output(stdin, rewrite(timeout=5)))
    assert refusal.verdict == "deny"
    assert "no argument like 'timeout'" in refusal.reason


@pytest.mark.parametrize(
    ("host", "stdin", "cause"),
    [
        ("codex", "{}", "no hook_event_name"),
        ("codex", call("codex", "apply_patch", {"command": "x"}), "names no file"),
        ("copilot", call("copilot", "Bash", None), "no arguments"),
        ("gemini", call("gemini", "mcp_a_b", {}, mcp_context={"x": 1}), "server_name"),
    ],
)
def test_a_payload_that_cannot_be_shown_is_an_error(host, stdin, cause):
    with pytest.raises(HookportError, match=cause):
        CODECS[host].from_command_input(stdin)


def test_gemini_paths_follow_the_disk(project):
    for name in ("@types/a", "deep/secrets/key.txt", "deep/other/key.txt"):
        write(project / name, "x")

    def files(tool, path):
        message = json.loads(call("gemini", tool, {"file_path": path}, cwd=str(project)))
        return [each.args.file_path for each in request("gemini", message).events]

    assert files("write_file", "@types/b") == [f"{project}/@types/b"]
    assert files("replace", "secrets/key.txt") == [f"{project}/deep/secrets/key.txt"]
    assert files("replace", "gone") == [f"{project}/gone"]


@pytest.mark.parametrize(
    ("host", "name", "fields", "entry"),
    [
        ("codex", "UserPromptSubmit", {"agent_id": "a"}, "UserPromptSubmit"),
        ("copilot", "Stop.subagent", {}, "Stop"),
        ("gemini", "PreCompress", {}, "PreCompact"),
        ("gemini", "AfterTool.run_shell_command.exit3", {}, "PostToolUse"),
        ("copilot", "PostToolUse.Bash", {}, "PostToolUseFailure"),
    ],
)
def test_an_entry_is_not_given_what_claude_code_would_not_send_it(host, name, fields, entry):
    assert request(host, fixture(host, name, **fields), entry).is_extra


def answer_stop(host, message, rule):
    policy, made, pipeline = Policy(), request(host, message), Pipeline()
    policy.on("Stop")(rule)
    return pipeline.answer(made, [policy], pipeline.call_for(made, [policy], print))


def refused(host, message):
    return answer_stop(host, message, lambda stop: deny("go on")).verdict == "deny"


def test_stop_is_refused_eight_times_a_turn_in_codex():
    rounds = [fixture("codex", "Stop", stop_hook_active=bool(n)) for n in range(10)]
    assert [refused("codex", each) for each in rounds * 2] == 2 * ([True] * 8 + [False] * 2)


def test_gemini_rounds_are_known_though_its_flag_is_false():
    texts = ["\n".join(map(str, range(n + 1))) for n in range(10)]
    rounds = [fixture("gemini", "AfterAgent", prompt_response=text) for text in texts]
    assert [refused("gemini", each) for each in rounds * 2] == 2 * ([True] * 8 + [False] * 2)
    later = fixture("gemini", "AfterAgent", prompt_response=texts[-1] + "\nlast")
    seen = []
    answer_stop("gemini", later, seen.append)
    (stop,) = seen
    assert (stop.stop_hook_active, stop.last_assistant_message) == (True, "last")


@pytest.mark.parametrize("host", CODECS)
def test_input_that_cannot_be_read_is_refused_but_never_on_stop(host, project):
    policy_file(project / "guard.py", "")
    for name, verdict in (("PreToolUse", "deny"), ("Stop", None)):
        run = hookport("run", "guard.py", "--host", host, "--event", name, stdin=b"{")
        run.exit_code = run.returncode
        assert CODECS[host].from_command_output(event(name), run).verdict == verdict


def test_claudes_entry_notices_that_copilot_runs_it(project):
    rules = "policy.on(PreToolUse, matcher='Write')(lambda e: deny(e.args.file_path))"
    policy_file(project / "guard.py", rules)
    stdin = json.dumps(fixture("copilot", "PreToolUse.Write")).encode()
    assert json.loads(hookport("run", "guard.py", stdin=stdin).stdout) == {
        "permissionDecision": "deny",
        "permissionDecisionReason": "/home/user/project/notes.txt",
    }


def test_no_other_payload_is_taken_for_copilots(monkeypatch):
    sender = hosts.get("claude").sender
    assert sender(event("PreToolUse", timestamp=1).raw) is None
    monkeypatch.setenv("COPILOT_PROJECT_DIR", "/p")
    (translated,) = copilot.from_command_input(json.dumps(fixture("copilot", "PreToolUse.Bash")))
    assert [sender(translated.raw), sender(fixture("copilot", "Stop"))] == [None, copilot.HOST]


def test_record_saves_what_rules_are_shown(project):
    record(call("codex", "apply_patch", {"command": PATCH}).encode(), project / "saved", "codex")
    paths = [each.args.file_path for each in load_fixtures(project / "saved")]
    assert paths == ["/p/a", "/p/b", "/p/c", "/p/d"]


def test_a_command_hook_imports_nothing_costly():
    modules = ", ".join(f"hookport.hosts.{host}.codec" for host in CODECS)
    code = f"import sys; old = set(sys.modules); import {modules}, hookport.hosts.shared.patches; "
    code += "print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"typing", "dataclasses", "pathlib", "msgspec", "subprocess"} & set(loaded) == set()


def test_an_ask_denies_where_the_user_would_not_see_the_rewrite():
    stdin = call("copilot", "Bash", {"command": "ls"})
    for fields, verdict in (({}, "ask"), ({"changed_arguments": {"command": "pwd"}}, "deny")):
        run = copilot.to_command_output(stdin, ask("sure?", **fields))
        assert json.loads(run.stdout)["permissionDecision"] == verdict
