"""Worker protocol 1: each message that the bridges of earlier releases send or rely on."""

import json
import subprocess
import sys

import pytest
from release.stored import bash_request, hookport, host_environment, replies
from support import ROOT

POLICY = """\
import time

from hookport import Decision, Policy, allow, ask, context, deny, halt

policy = Policy()


@policy.on("PreToolUse")
def before(event):
    print("not a message")
    if event.args.command == "stuck":
        time.sleep(600)
    return {
        "deny": deny("caf\\u00e9"),
        "ask": ask("sure?"),
        "allow": allow("fine"),
        "halt": halt("enough"),
        "rewrite": Decision(updated_input={"command": "other"}),
        "context": context(event.session_id),
        "tell": Decision(user_message="hello"),
    }.get(event.args.command)


policy.on("PostToolUse")(lambda event: Decision(updated_output="hidden"))
policy.on("UserPromptSubmit")(lambda event: deny(event.prompt))
policy.on("PreCompact")(lambda event: Decision(compact_instructions="be brief"))
policy.wrap("Stop", "echo wake up >&2; exit 2", rewake=True)
policy.wrap("SessionStart", "sleep 600")
"""


@pytest.fixture(autouse=True)
def policy_file(project):
    (project / "guard.py").write_text(POLICY)


def request(number, event, **fields):
    return {"v": 1, "id": number, "event": event, "input": {"session_id": "one", **fields}}


def drained(requests, *flags):
    finished = hookport("worker", "--policy=guard.py", "--drain", *flags, messages=requests)
    assert finished.stdout.isascii()
    assert {json.loads(line)["v"] for line in finished.stdout.splitlines()} == {1}
    return replies(finished)


def answers(host, commands, *other_requests):
    """The answer to each shell command, and then to each other request."""
    requests = [bash_request(number, host, word) for number, word in enumerate(commands)]
    requests += other_requests
    replied = drained(requests, f"--host={host}")
    return [replied[one["id"]]["answer"] for one in requests]


def test_answers_to_a_mod():
    commands = ["deny", "ask", "allow", "rewrite", "context", "halt"]
    *answered, halted = answers("claude", commands)
    assert answered == [
        {"deny": "café"},
        {"ask": "sure?"},
        {"allow": True},
        {"updatedInput": {"command": "other"}},
        {"additionalContext": ["one"]},
    ]
    assert halted["halt"] == "enough"


@pytest.mark.parametrize("host", ["omp", "opencode"])
def test_answers_to_the_other_bridges(host):
    after = bash_request(10, host, "ls") | {"event": "PostToolUse"}
    after["input"]["content"] = [{"type": "text", "text": "secret"}]
    others = after, request(11, "PreCompact", trigger="auto")
    assert answers(host, ["deny", "rewrite", "context", "halt"], *others) == [
        {"deny": "café"},
        {"input": {"command": "other"}},
        {"context": ["one"]},
        {"deny": "enough", "halt": "enough"},
        {"result": {"content": [{"type": "text", "text": "hidden"}]}},
        {"instructions": "be brief"},
    ]


def test_a_broken_policy_denies_the_events_that_the_bridge_names(project):
    (project / "guard.py").write_text("import absent")
    requests = [bash_request(1, "claude", "ls"), request(2, "UserPromptSubmit", prompt="hi")]
    replied = drained(requests, "--closed=PreToolUse")
    assert "ModuleNotFoundError" in replied[1]["answer"]["deny"]
    assert replied[2]["answer"] == {}


def test_a_file_that_held_guards_denies_while_it_is_broken(project):
    file = project / ".omp/settings.json"
    file.parent.mkdir()
    group = {"hooks": [{"type": "command", "command": "true"}]}
    file.write_text(json.dumps({"hooks": {"PreToolUse": [group]}}))
    requests, flags = [bash_request(1, "omp", "ls")], ["--host=omp", f"--configured={project}"]
    assert drained(requests, *flags)[1]["guards"] == [str(file)]
    file.write_text("{")
    assert "deny" in drained(requests, *flags, f"--guard={file}")[1]["answer"]


@pytest.fixture
def worker():
    argv = [sys.executable, "-m", "hookport", "worker", "--policy=guard.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, env=host_environment(), text=True, **pipes) as process:
        yield process
        process.terminate()


def send(worker, message):
    print(json.dumps(message), file=worker.stdin, flush=True)


def next_with(worker, key):
    return next(message for message in map(json.loads, worker.stdout) if key in message)


@pytest.mark.slow
def test_a_session_with_a_resident_worker(worker):
    send(worker, bash_request(1, "claude", "tell") | {"unknown": "is ignored"})
    first = next_with(worker, "id")
    assert first["say"] == "hello"
    assert {"PreToolUse", "UserPromptSubmit"} <= set(first["closed"])
    assert "Stop" not in first["closed"]
    assert {"PreToolUse", "Stop"} <= set(first["events"])

    # A bad request gets an error with its id, and costs nothing else.
    send(worker, {"v": 1, "id": 2, "event": "Stop", "input": []})
    assert next_with(worker, "error")["id"] == 2

    # A pending request causes heartbeats, holds up no other, and is answered when cancelled.
    send(worker, request(3, "SessionStart", source="startup"))
    assert json.loads(worker.stdout.readline()) == {"v": 1}
    send(worker, request(4, "UserPromptSubmit", prompt="no"))
    assert next_with(worker, "id")["answer"] == {"block": "no"}
    send(worker, {"v": 1, "id": 3, "cancel": True})
    assert next_with(worker, "id")["id"] == 3

    # A background script's context comes by itself.
    send(worker, request(5, "Stop", stop_hook_active=False))
    late = next_with(worker, "wake")
    assert (late["session"], late["wake"]) == ("one", True)
    assert "wake up" in late["context"][0]

    # A rule that outlasts the host's patience gives an error, which the bridge makes a refusal.
    send(worker, bash_request(6, "claude", "stuck") | {"seconds": 0.1})
    assert next_with(worker, "error")["id"] == 6


OPTED_OUT = """\
import os

from hookport import Policy, deny

policy = Policy(on_failure="continue")
policy.on("PreToolUse", "Bash")(lambda e: deny("no") if "forbidden" in e.args.command else None)
policy.on("PreToolUse", "Bash")(lambda e: os._exit(7) if "dies" in e.args.command else None)
"""
GUARDING = OPTED_OUT.replace("continue", "block").replace('"Bash"', '"Bash|Agent"')


@pytest.mark.other_host
@pytest.mark.parametrize("client", ["worker.ts", "ef9e641-worker.ts"], ids=["3d85c25", "ef9e641"])
def test_the_client_of_an_earlier_release_lets_no_refused_call_through(client):
    steps = [
        ({"policy": OPTED_OUT, "tool": "Bash", "command": "fine"}, None),
        ({"tool": "Bash", "command": "forbidden dies"}, "no"),
        ({"tool": "Agent", "command": "forbidden"}, None),
        ({"policy": GUARDING, "tool": "Agent", "command": "forbidden"}, "no"),
        ({"policy": "def (", "tool": "Agent", "command": "forbidden"}, "no"),
        (
            {"policy": GUARDING, "tool": "Bash", "command": "dies"},
            "hookport: the worker for guard.py ended (exit code 7)",
        ),
    ]
    plan = {
        "client": str(ROOT / "fixtures/release/bridges" / client),
        "argv": [sys.executable, "-m", "hookport", "worker", "--policy=guard.py"],
        "steps": [step for step, _ in steps],
    }
    bun = [
        next(ROOT.glob(".hosts/node_modules/@oven/*/bin/bun")),
        ROOT / "fixtures/release/drive_worker.ts",
    ]
    run = subprocess.run([*bun, json.dumps(plan)], env=host_environment(), capture_output=True)
    assert json.loads(run.stdout or "null") == [reason for _, reason in steps], run.stderr
