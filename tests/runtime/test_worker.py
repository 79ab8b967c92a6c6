"""The worker, spoken to as a bridge does."""

import json
import os
import subprocess

import pytest
from support import HOOKPORT, alive, eventually, hook, pid_in, policy_file, settings, write

from hookport.limits import PAYLOAD_BYTES

RULES = """
    import os, sys, time

    @policy.on(PreToolUse)
    def rule(event):
        print("noise")
        sys.stdin.read()
        while event.args.command == "waits" and not os.path.exists("go"):
            time.sleep(0.01)
        return deny(event.args.command)
"""


class Bridge:
    def __init__(self, *flags):
        pipe = subprocess.PIPE
        argv = [*HOOKPORT, "worker", "--policy", "guard.py", *flags]
        self.process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, id, command="ls", **fields):
        call = {"event": "PreToolUse", "input": {"tool": "Bash", "command": command}}
        self.write(json.dumps({"v": 1, "id": id, **call, **fields}).encode())

    def read(self):
        return next(m for m in map(json.loads, self.process.stdout) if m != {"v": 1})

    def ask(self, command="ls", **fields):
        self.send(1, command, **fields)
        return self.read()


@pytest.fixture
def start(project):
    started = []

    def start(rules=RULES, *flags):
        policy_file(project / "guard.py", rules)
        started.append(Bridge(*flags))
        return started[-1]

    yield start
    for bridge in started:
        with bridge.process:
            bridge.process.terminate()


def test_a_slow_rule_does_not_hold_up_others(start, project):
    bridge = start()
    bridge.send(1, "waits")
    bridge.send(2, "quick \ud83d")
    first = bridge.read()
    write(project / "go", "")
    replies = [(reply["id"], reply["answer"]) for reply in (first, bridge.read())]
    assert replies == [(2, {"deny": "quick \ud83d"}), (1, {"deny": "waits"})]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"v":2,"id":5,"event":"Stop"}', "version 1"),
        (b'{"v":1,"id":5,"event":"Stop","input":[]}', "input"),
        (b'{"v":1,"id":5,"event":', "not JSON"),
        (b'{"v":1,"id":5,"event":"PreToolUse"}', "no `tool`"),
        (b'{"v":1,"id":5,"input":' + b"[" * 9999 + b"]" * 9999 + b"}", "nested"),
        (None, "128 MiB"),
    ],
    ids=range(6),
)
def test_a_bad_request_costs_only_itself(start, line, cause):
    bridge = start()
    bridge.write(line or b'{"v":1,"id":5,"event":"' + b"x" * PAYLOAD_BYTES)
    reply = bridge.read()
    assert (reply["id"], cause in reply["error"]) == (5, True)
    assert bridge.ask()["answer"] == {"deny": "ls"}


def test_a_request_past_its_time_fails_and_retires_the_worker(start):
    bridge = start()
    reply = bridge.ask("waits", seconds=0.2)
    assert ("TimeoutError" in reply["error"], reply["retire"]) == (True, True)
    assert bridge.process.wait(20) == 0


@pytest.mark.parametrize("how", ["cancel", "end of input"])
def test_scripts_are_ended(start, project, how):
    bridge = start("policy.wrap(PreToolUse, 'sleep 600 & echo $! > pid; wait')")
    bridge.send(1)
    sleeper = pid_in(project / "pid")
    bridge.write(
        b'{"v":1,"id":1,"cancel":true}'
    ) if how == "cancel" else bridge.process.stdin.close()
    eventually(lambda: not alive(sleeper))


def test_a_policy_that_never_loaded_denies_the_closed_events_until_it_is_fixed(start, project):
    bridge = start("import absent", "--closed", "PreToolUse")
    assert "ModuleNotFoundError" in bridge.ask()["answer"]["deny"]
    assert bridge.ask(event="UserPromptSubmit")["answer"] == {}
    write(project / "absent.py", "")
    assert bridge.ask()["answer"] == {}


def test_reloading(start, project):
    words = write(project / "lib/words.py", "WORD = 'one'")
    rules = "def rule(e):\n    from lib import words\n    return deny(words.WORD)\n"
    bridge = start(rules + "policy.on(PreToolUse)(rule)\n")
    assert bridge.ask()["answer"] == {"deny": "one"}
    before = words.stat()
    words.write_text("WORD = 'two'")
    os.utime(words, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert bridge.ask()["answer"] == {"deny": "two"}
    (project / "guard.py").write_text("def (")
    told, again = bridge.ask(), bridge.ask()
    assert told["answer"] == again["answer"] == {"deny": "two"}
    assert ("SyntaxError" in told["say"], "say" in again) == (True, False)
    policy_file(project / "guard.py", "policy.on(UserPromptSubmit)(lambda e: deny('new'))")
    reply = bridge.ask(event="UserPromptSubmit")
    assert (reply["answer"], "UserPromptSubmit" in reply["closed"]) == ({"block": "new"}, True)


def test_what_the_policy_read_or_missed_is_followed_too(start, project):
    write(project / "words.txt", "one")
    rules = """
        word = open("words.txt").read()
        try:
            from extra import word
        except ImportError:
            pass
        policy.on(PreToolUse)(lambda e: deny(word))
    """
    bridge = start(rules)
    assert bridge.ask()["answer"] == {"deny": "one"}
    write(project / "words.txt", "two")
    assert bridge.ask()["answer"] == {"deny": "two"}
    write(project / "extra.py", "word = 'three'")
    assert bridge.ask()["answer"] == {"deny": "three"}


def test_a_rule_written_since_the_install_fails_closed_too(start):
    bridge = start("policy.on(UserPromptSubmit)(lambda e: deny(", "--closed=PreToolUse")
    assert "SyntaxError" in bridge.ask(event="UserPromptSubmit", input={})["answer"]["block"]


def test_a_new_worker_does_not_forget_a_guard_whose_file_is_broken(start, project):
    flags = ["--host", "omp", "--configured"]
    call = {"input": {"tool": "bash", "args": {}}}
    file = write(project / ".omp/settings.json", settings("PreToolUse", hook("true")))
    assert start("", *flags).ask(**call)["guards"] == [str(file)]
    file.write_text("{")
    assert start("", *flags).ask(**call)["answer"] == {}
    bridge = start("", *flags, "--guard", str(file))
    assert "line 1" in bridge.ask(**call)["answer"]["deny"]
    file.write_text("{}")
    assert bridge.ask(**call)["answer"] == {}


def test_globals_last_between_events(start):
    rules = "seen = []\npolicy.on(PreToolUse)(lambda e: seen.append(1) or deny(str(len(seen))))"
    bridge = start(rules)
    assert [bridge.ask()["answer"]["deny"] for _ in range(3)] == ["1", "2", "3"]


def test_declining_an_elicitation_becomes_a_block(start):
    bridge = start("policy.on(Elicitation)(lambda e: Decision(action='decline'))")
    assert "block" in bridge.ask(event="Elicitation")["answer"]
