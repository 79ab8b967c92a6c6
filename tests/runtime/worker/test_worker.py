"""The worker, spoken to as a bridge does."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from support import HOOKPORT, alive, eventually, hook, pid_in, policy_file, says, settings, write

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
@pytest.mark.slow
def test_a_bad_request_costs_only_itself(start, line, cause):
    bridge = start()
    bridge.write(line or b'{"v":1,"id":5,"event":"' + b"x" * PAYLOAD_BYTES)
    reply = bridge.read()
    assert reply["id"] == 5
    assert cause in reply["error"]
    assert bridge.ask()["answer"] == {"deny": "ls"}


@pytest.mark.slow
def test_a_request_past_its_time_fails_and_its_process_is_replaced(start, project):
    bridge = start(RULES + "    open('pid', 'w').write(str(os.getpid()))")
    assert "TimeoutError" in bridge.ask("waits", seconds=1)["error"]
    stuck = pid_in(project / "pid")
    assert bridge.ask()["answer"] == {"deny": "ls"}
    eventually(lambda: not alive(stuck))


@pytest.mark.parametrize("how", ["cancel", "end of input"])
@pytest.mark.slow
def test_scripts_are_ended(start, project, how):
    bridge = start("policy.wrap(PreToolUse, 'sleep 600 & echo $! > pid; wait')")
    bridge.send(1)
    sleeper = pid_in(project / "pid")
    if how == "cancel":
        bridge.write(b'{"v":1,"id":1,"cancel":true}')
    else:
        bridge.process.stdin.close()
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
    assert "SyntaxError" in told["say"]
    assert "say" not in again
    policy_file(project / "guard.py", "policy.on(UserPromptSubmit)(lambda e: deny('new'))")
    reply = bridge.ask(event="UserPromptSubmit")
    assert reply["answer"] == {"block": "new"}
    assert "UserPromptSubmit" in reply["closed"]


def test_a_file_read_and_a_module_anywhere_are_followed(start, project, home):
    files = [project / "words.txt", home / "acme-packages/far.py"]
    for file in files:
        write(file, "WORD = 'one'")
    rules = f"""
        import sys
        sys.path.append({str(files[1].parent)!r})
        import far
        word = open("words.txt").read().split("'")[1]
        policy.on(PreToolUse)(lambda e: deny(f"{{word}} {{far.WORD}}"))
    """
    bridge = start(rules)
    assert bridge.ask()["answer"] == {"deny": "one one"}
    for file, expected in zip(files, ["two one", "two two"], strict=True):
        write(file, "WORD = 'two'")
        assert bridge.ask()["answer"] == {"deny": expected}


def test_watch_names_more_files_to_follow(start, project):
    rules = """
        import os
        policy.include(Policy(watch="disabled"))
        word = "off" if os.path.exists("disabled") else "on"
        policy.on(PreToolUse)(lambda e: deny(word))
    """
    bridge = start(rules)
    assert bridge.ask()["answer"] == {"deny": "on"}
    write(project / "disabled", "")
    assert bridge.ask()["answer"] == {"deny": "off"}


def test_an_edit_while_the_policy_loads_is_noticed(start, project):
    write(project / "words.py", "WORD = 'one'")
    rules = """
        from words import WORD
        if WORD == "one":
            open("words.py", "w").write("WORD = 'two'")
        policy.on(PreToolUse)(lambda e: deny(WORD))
    """
    bridge = start(rules)
    assert [bridge.ask()["answer"]["deny"] for _ in range(2)] == ["one", "two"]


def test_nothing_of_an_earlier_version_is_left(start, project):
    rule = "import json\npolicy.on(PreToolUse)(lambda e: deny(getattr(json, 'left', 'nothing')))\n"
    bridge = start(rule + "json.left = 'something'")
    assert bridge.ask()["answer"] == {"deny": "something"}
    policy_file(project / "guard.py", rule)
    assert bridge.ask()["answer"] == {"deny": "nothing"}


def test_the_earlier_version_finishes_its_work_and_stands_in_for_one_that_dies(start, project):
    bridge = start()
    bridge.ask()
    bridge.send(2, "waits")
    bridge.ask()
    policy_file(project / "guard.py", "policy.on(PreToolUse)(lambda e: deny('new'))")
    assert bridge.ask()["answer"] == {"deny": "new"}
    write(project / "go", "")
    assert bridge.read()["answer"] == {"deny": "waits"}
    write(project / "guard.py", "import os; os._exit(3)")
    reply = bridge.ask()
    assert reply["answer"] == {"deny": "new"}
    assert "exit code 3" in reply["say"]


def test_a_request_does_not_wait_past_its_time_for_the_policy_to_load(start):
    assert "did not load" in start("import time; time.sleep(600)").ask(seconds=0.3)["error"]


def test_a_new_file_in_a_folder_that_the_policy_listed_is_followed(start, project, home):
    rules = """
        import glob, os, pathlib
        names = os.listdir("listed")
        names += glob.glob("globbed/**/*.txt", recursive=True)
        names += pathlib.Path.home().joinpath("rules").glob("*")
        loads = []
        policy.on(PreToolUse)(lambda e: loads.append(1) or deny(f"{len(names)} {len(loads)}"))
    """
    write(project / "listed/a", "")
    (home / "rules").mkdir()
    write(project / "globbed/deep/a.txt", "")
    bridge = start(rules)
    assert bridge.ask()["answer"] == {"deny": "2 1"}
    write(project / "unrelated.py", "")
    assert bridge.ask()["answer"] == {"deny": "2 2"}
    files = [project / "listed/b", project / "globbed/deep/b.txt", home / "rules/a"]
    for count, file in enumerate(files, start=3):
        write(file, "")
        assert bridge.ask()["answer"] == {"deny": f"{count} 1"}


def test_a_rule_written_since_the_install_fails_closed_too(start):
    prompt = {"event": "UserPromptSubmit", "input": {}}
    rule = "policy.on(UserPromptSubmit)(lambda e: None)\n"
    half_loaded = start(rule + "import absent", "--closed=PreToolUse").ask(**prompt)
    assert "ModuleNotFoundError" in half_loaded["answer"]["block"]
    assert half_loaded["closed"] == ["PreToolUse", "UserPromptSubmit"]
    assert start(rule, "--closed=PreToolUse").ask(**prompt)["answer"] == {}
    loaded_before = start('def ("continue"', "--closed=PreToolUse").ask(**prompt)
    assert "SyntaxError" in loaded_before["answer"]["block"]


def test_the_text_of_a_broken_policy_decides_nothing_and_each_unchecked_event_is_told(start):
    bridge = start("# UserPromptSubmit\ndef (", "--closed=PreToolUse")
    for _ in range(2):
        reply = bridge.ask(event="UserPromptSubmit", input={})
        assert reply["answer"] == {}
        assert "SyntaxError" in reply["say"]


def test_the_child_of_a_fork_neither_answers_nor_keeps_the_worker_s_output_open(start, project):
    rules = """
        import os, time
        if os.fork():
            os.wait()

        @policy.on(PreToolUse)
        def rule(event):
            if child := os.fork():
                if event.args.command == "lingers":
                    return deny(str(child))
                os.waitpid(child, 0)
                return deny("the parent")
            if event.args.command == "lingers":
                time.sleep(600)
            return allow()
    """
    bridge = start(rules)
    assert [bridge.ask()["answer"] for _ in range(2)] == [{"deny": "the parent"}] * 2
    child = int(bridge.ask("lingers")["answer"]["deny"])
    bridge.process.kill()
    assert b"answer" not in bridge.process.stdout.read()
    os.kill(child, signal.SIGKILL)


@pytest.mark.parametrize("when_opened", ["connection()", ""], ids=["at load", "on first use"])
def test_a_module_level_sqlite_connection_works_for_events_at_once(start, when_opened):
    rules = f"""
        import functools, sqlite3, time
        connection = functools.cache(lambda: sqlite3.connect(":memory:"))
        {when_opened}

        @policy.on(PreToolUse)
        def rule(event):
            time.sleep(0.02)
            return deny(connection().execute("select ?", [event.args.command]).fetchone()[0])
    """
    bridge = start(rules)
    for number in range(4):
        bridge.send(number, str(number))
    answers = {reply["id"]: reply["answer"] for reply in (bridge.read() for _ in range(4))}
    assert answers == {number: {"deny": str(number)} for number in range(4)}


def test_a_refusal_stands_if_another_rule_ends_the_process(start):
    rules = """
        import os
        policy.on_failure = "continue"
        policy.on(PreToolUse)(lambda e: deny("no") if "forbidden" in e.args.command else None)
        policy.on(PreToolUse)(lambda e: os._exit(7) if "dies" in e.args.command else None)
    """
    bridge = start(rules, "--closed=")
    assert bridge.ask("forbidden dies")["answer"] == {"deny": "no"}
    assert "exit code 7" in bridge.ask("dies")["error"]
    assert bridge.ask()["answer"] == {}


def test_the_bridge_learns_to_deny_a_new_rule_s_event_even_if_the_rule_dies_at_once(start):
    bridge = start("import os\npolicy.on(UserPromptSubmit)(lambda e: os._exit(7))", "--closed=")
    reply = bridge.ask(event="UserPromptSubmit", input={})
    assert "exit code 7" in reply["error"]
    assert "UserPromptSubmit" in reply["closed"]


def test_late_context_outlives_its_version_and_waits_for_an_event_that_can_carry_it(start, project):
    late = says("PreToolUse", additionalContext="late")
    command = f"until [ -e go ]; do sleep 0.02; done; echo $$ > pid; {late}"
    bridge = start(f"policy.wrap(PreToolUse, {command!r}, background=True)")
    assert bridge.ask()["answer"] == {}
    policy_file(project / "guard.py", "")
    assert bridge.ask()["answer"] == {}
    write(project / "go", "")
    script = pid_in(project / "pid")
    eventually(lambda: not alive(script))
    assert bridge.ask(event="Stop", input={})["answer"] == {}
    assert eventually(lambda: bridge.ask()["answer"]) == {"additionalContext": ["late"]}
    assert bridge.ask()["answer"] == {}


def test_context_for_the_next_prompt_outlives_its_version(start, project):
    write(project / ".omp/settings.json", settings("Stop", hook("echo for the prompt")))
    bridge = start("", "--host", "omp", "--configured")
    assert bridge.ask(event="Stop", input={})["answer"] == {}
    policy_file(project / "guard.py", "# edited")
    assert bridge.ask(input={"tool": "bash", "args": {}})["answer"] == {}
    prompt = bridge.ask(event="UserPromptSubmit", input={"prompt": "hi"})
    assert prompt["answer"] == {"context": ["for the prompt"]}


def test_a_version_that_is_replaced_ends_with_its_spares(start, project):
    rules = """
        import os
        open("pid", "w").write(str(os.getpid()))
        policy.wrap(PreToolUse, "echo $$ >> ~/started; cat > /dev/null", prestart=True)
    """
    bridge = start(rules)
    bridge.ask()
    started = Path.home() / "started"
    earlier = [pid_in(project / "pid"), int(eventually(lambda: started.read_text().split()[1:])[0])]
    policy_file(project / "guard.py", "")
    bridge.ask()
    eventually(lambda: not any(map(alive, earlier)))


@pytest.mark.slow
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
