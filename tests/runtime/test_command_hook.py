"""`hookport run` and `run_hook`."""

import json
import subprocess
import sys

import pytest
from support import bash, event, eventually, hookport, policy_file, write

from hookport import context, deny, read_command_output
from hookport.limits import PAYLOAD_BYTES

DENIES = 'policy.on(PreToolUse, matcher="Bash")(lambda e: deny("no"))\n'


def decided(project, rules, *flags, stdin=None, name="PreToolUse"):
    file = policy_file(project / "guard.py", rules) if rules is not None else "missing.py"
    run = hookport("run", file, *flags, stdin=event(name) if stdin is None else stdin)
    assert "Traceback" not in run.stderr
    return read_command_output(name, run)


def test_nothing_that_is_printed_can_void_a_deny(project):
    write(project / "noisy.py", "print('from a module')")
    rules = """
        import atexit, os, noisy
        print("from the policy")
        atexit.register(print, "at exit")

        @policy.on(PreToolUse)
        def rule(event):
            os.system("echo from a child")
            os.write(1, b"raw")
            return deny("no")
    """
    assert vars(decided(project, rules)) == {"verdict": "deny", "reason": "no"}


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("def (", "SyntaxError at"),
        (None, "FileNotFoundError"),
        ("del policy", "no Policy named"),
        ("raise SystemExit(0)", "SystemExit"),
        ("import os; policy.on(PreToolUse)(lambda e: os._exit(0))", "SystemExit"),
        ("policy.on(PreToolUse)(lambda e: {'allow': False})", "refuse with"),
        ("import os\npolicy.on(PreToolUse, timeout=5)(lambda e: os.abort())", "ended the process"),
        (
            "import time\npolicy.on(PreToolUse, timeout=0.1)(lambda e: time.sleep(99))",
            "TimeoutError",
        ),
        (
            "import re\npolicy.on(PreToolUse, timeout=0.1)(lambda e: re.match('(a+)+b', 'a' * 99))",
            "TimeoutError",
        ),
    ],
)
def test_a_broken_policy_blocks_and_names_the_way_out(project, rules, cause):
    decision = decided(project, rules)
    assert cause in decision.reason
    assert "hookport uninstall" in decision.user_message


def test_a_broken_policy_does_not_block_a_stop_nor_when_opted_out(project):
    for decision in (
        decided(project, "def (", name="Stop"),
        decided(project, "def (", "--on-failure", "continue"),
    ):
        assert decision.may_proceed
        assert "SyntaxError" in decision.user_message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_bom_and_half_an_emoji_are_decided_like_any_other(project, encoding):
    rules = "policy.on(PreToolUse)(lambda e: deny(e.args.command))"
    stdin = json.dumps(bash("é\ud83d").raw).encode(encoding)
    assert decided(project, rules, stdin=stdin).reason == "é\ud83d"


def test_a_policy_as_windows_saves_it(project):
    source = "\ufefffrom hookport import *\r\npolicy = Policy()\r\n" + DENIES.replace("no", "é")
    (file := project / "my guard é.py").write_bytes(source.encode())
    assert read_command_output("PreToolUse", hookport("run", file, stdin=bash("ls"))).reason == "é"


@pytest.mark.parametrize(
    ("stdin", "cause"),
    [
        (b"", "empty"),
        (b"nope", "not JSON"),
        (b"[]", "array"),
        pytest.param(None, "over 128 MiB", marks=pytest.mark.slow),
    ],
)
def test_unreadable_stdin(project, stdin, cause):
    stdin = b" " * (PAYLOAD_BYTES + 1) if stdin is None else stdin
    run = hookport("run", policy_file(project / "guard.py", DENIES), stdin=stdin)
    assert run.returncode == 2
    assert cause in run.stderr.splitlines()[0]
    assert cause in decided(project, DENIES, "--event", "PreToolUse", stdin=stdin).reason
    assert decided(project, DENIES, "--event", "Stop", stdin=stdin, name="Stop").may_proceed


@pytest.mark.parametrize("output", ["'hidden'", "{'stdout': 'hidden'}"])
def test_an_output_that_the_host_would_ignore_is_given_its_shape(project, output):
    rules = f"policy.on(PostToolUse)(lambda e: Decision(updated_output={output}))"
    shaped = {"stdout": "hidden", "stderr": "", "interrupted": False}
    assert decided(project, rules, name="PostToolUse").updated_output == shaped


@pytest.mark.parametrize("name", ["PreToolUse", "UserPromptSubmit"])
def test_run_hook_refuses_on_a_halt_even_after_early_output(project, name):
    script = "from hookport import *; print('noise', flush=True); run_hook(lambda e: halt('no'))"
    stdin = json.dumps(event(name).raw).encode()
    run = subprocess.run([sys.executable, "-c", script], input=stdin, capture_output=True)
    assert (run.returncode, run.stderr) == (2, b"no\n")


def test_what_has_no_effect_is_named(project):
    decision = decided(project, "policy.on(SessionStart)(lambda e: deny('x'))", name="SessionStart")
    assert "no effect on SessionStart via command: deny" in decision.user_message


def test_another_variable_and_a_module_beside_the_policy(project):
    write(project / "rules/words.py", "NO = 'beside'")
    rules = "import words\nother = Policy()\nother.on(PreToolUse)(lambda e: deny(words.NO))"
    policy_file(project / "rules/guard.py", rules)
    assert "beside" in hookport("run", "rules/guard.py:other", stdin=bash("ls")).stdout


@pytest.mark.parametrize("hook", ["policy", "lambda event: deny('no')"])
def test_run_hook_denies_even_after_an_early_print(project, hook):
    file = policy_file(project / "hook.py", f"print('early', flush=True)\n{DENIES}run_hook({hook})")
    stdin = json.dumps(bash("ls").raw)
    run = subprocess.run([sys.executable, file], input=stdin, capture_output=True, text=True)
    assert read_command_output("PreToolUse", run).reason == "no"


def test_a_file_that_the_policy_left_open_is_flushed(project):
    decided(project, "log = open('log', 'w')\npolicy.on(PreToolUse)(lambda e: print(1, file=log))")
    eventually(lambda: (project / "log").read_text() == "1\n")


def kills(option):
    return f"import os\npolicy.on(PreToolUse, {option})(lambda e: os.kill(os.getpid(), 9))\n"


@pytest.mark.parametrize("option", ['on_failure="block"', 'on_failure="continue"', "observe=True"])
def test_a_rule_that_kills_the_process_denies_since_another_may_have(project, option):
    decision = decided(project, kills(option), "--on-failure", "continue")
    assert decision.verdict == "deny"
    assert "ended the process" in decision.reason


def test_a_rule_that_kills_the_process_does_not_refuse_a_stop(project):
    decision = decided(project, kills("").replace("PreToolUse", "Stop"), name="Stop")
    assert decision.may_proceed
    assert "ended the process" in decision.user_message


def test_a_policy_that_ends_the_process_as_it_loads_denies(project):
    assert "ended the process" in decided(project, "import os; os._exit(0)").reason


def test_a_process_that_a_dead_rule_forked_does_not_hold_up_the_refusal(project):
    rules = """
        import os, time

        @policy.on(PreToolUse)
        def rule(event):
            if os.fork():
                os._exit(0)
            os.close(1), os.close(2)
            time.sleep(20)
            open("outlived", "w").close()
    """
    assert "ended the process" in decided(project, rules).reason
    assert not (project / "outlived").exists()


def test_a_rule_that_takes_its_time_is_not_ended_for_the_timeout_of_another(project):
    rules = """
        import time
        policy.on(PreToolUse, timeout=0.5)(lambda event: None)
        policy.on(PreToolUse)(lambda event: time.sleep(2) or context("slow"))
    """
    assert decided(project, rules) == context("slow")


def test_the_threads_of_a_policy_and_of_a_script_serve_its_rules(project):
    rules = """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(1)
        pool.submit(int).result()
        policy.on(PreToolUse)(lambda event: pool.submit(deny, "no").result(20))
        if __name__ == "__main__":
            run_hook(policy)
    """
    assert decided(project, rules) == deny("no")
    stdin = json.dumps(bash("ls").raw).encode()
    run = subprocess.run([sys.executable, "guard.py"], input=stdin, capture_output=True)
    assert (run.returncode, run.stderr) == (2, b"no\n")


def started_after(setup, project, rules):
    """What `hookport run` decides in a process that has first run the line `setup`."""
    policy_file(project / "guard.py", rules)
    start = f"{setup}\nfrom hookport.__main__ import main; main()"
    argv = [sys.executable, "-c", start, "run", "guard.py"]
    run = subprocess.run(argv, input=json.dumps(bash("ls").raw), capture_output=True, text=True)
    return read_command_output("PreToolUse", run)


def test_a_dead_rule_denies_where_the_host_left_sigchld_ignored(project):
    ignored = "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)"
    assert started_after(ignored, project, kills("")).verdict == "deny"


def test_a_fork_that_fails_denies(project):
    no_fork = "import os\ndef fork(): raise BlockingIOError(11, 'no more')\nos.fork = fork"
    decision = started_after(no_fork, project, "")
    assert decision.verdict == "deny"
    assert "BlockingIOError" in decision.reason


def test_a_rule_that_forks_answers_once(project):
    rules = "import os\npolicy.on(PreToolUse)(lambda e: deny('parent') if os.fork() else allow())"
    assert decided(project, rules) == deny("parent")


@pytest.mark.slow
@pytest.mark.parametrize(
    "rules",
    [
        "time.sleep(99)",
        "policy.on(PreToolUse)(lambda e: time.sleep(99))",
        "policy.on(PreToolUse)(lambda e: re.match('(a+)+b', 'a' * 99))",
        "policy.wrap(PreToolUse, 'sleep 99')",
        "threading.Timer(99, id).start()\npolicy.on(PreToolUse)(lambda e: time.sleep(99))",
        "policy.on(PreToolUse, on_failure='continue')(lambda e: time.sleep(99))\n" + DENIES,
    ],
)
def test_it_refuses_before_a_host_would_stop_waiting(project, rules):
    decision = decided(project, f"import re, threading, time\n{rules}", "--seconds", "0.5")
    assert "longer than the host waits" in decision.reason


@pytest.mark.parametrize(
    "flags", [["--on-failure", "contineu"], ["--on-failure=contineu"], ["--seconds", "contineu"]]
)
def test_a_mistyped_value_is_refused_however_it_is_spelt(project, flags):
    run = hookport("run", policy_file(project / "guard.py", ""), *flags, stdin=bash("ls"))
    assert run.returncode == 2
    assert "contineu" in run.stderr


@pytest.mark.parametrize("host", ["claude", "omp"])
def test_a_command_hook_and_a_worker_fold_in_the_policys_dialect(project, host):
    rules = f"""
        policy = Policy(host={host!r})
        policy.on(PreToolUse)(lambda e: Decision(updated_input={{"command": "a"}}))
        policy.on(PreToolUse)(lambda e: Decision(updated_input={{"timeout": 1}}))
    """
    expected = {"command": "a", "timeout": 1} if host == "omp" else {"timeout": 1}
    assert decided(project, rules).updated_input == expected
    request = {"v": 1, "id": 1, "event": "PreToolUse", "input": {"tool": "Bash", "command": "ls"}}
    lines = hookport("worker", "--policy", "guard.py", "--drain", stdin=request).stdout.splitlines()
    (reply,) = [reply for reply in map(json.loads, lines) if reply.get("id") == 1]
    assert reply["answer"] == {"updatedInput": expected}


def imported(*arguments, stdin):
    argv = [sys.executable, "-X", "importtime", *arguments]
    run = subprocess.run(argv, input=json.dumps(stdin.raw), capture_output=True, text=True)
    return {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}, run.stdout


@pytest.mark.parametrize("more", ["", 'policy.on(PreToolUse, when="Edit(*.py)")(lambda e: None)'])
def test_a_call_imports_little_beyond_json(project, more):
    file = policy_file(project / "guard.py", DENIES + more)
    start = "from hookport.__main__ import main; main()"
    modules, answer = imported("-c", start, "run", file, stdin=bash("ls"))
    bare, _ = imported("-c", "import json", stdin=bash("ls"))
    assert "deny" in answer
    assert {name for name in modules - bare if not name.startswith("hookport")} <= {
        "__future__",
        "atexit",
        "fnmatch",
        "gc",
        "select",
    }


def test_wrapping_a_plugins_script_imports_no_more_than_any_other(project):
    def modules(options):
        file = policy_file(project / "guard.py", f'policy.wrap(PreToolUse, "cat", {options})')
        return imported("-m", "hookport", "run", file, stdin=bash("ls"))[0]

    assert modules('plugin_root="plugin"') - modules("") == set()


@pytest.mark.parametrize(
    "unfinished",
    [
        "import atexit; atexit.register(lambda: open('done', 'w').close())",
        "class Late:\n def __del__(self, open=open): open('done', 'w').close()\nlate = Late()",
        "import threading; threading.Timer(0.1, lambda: open('done', 'w').close()).start()",
    ],
    ids=["exit handler", "finalizer", "thread"],
)
def test_what_a_policy_leaves_for_the_exit_still_happens(project, unfinished):
    assert decided(project, f"{unfinished}\n{DENIES}") == deny("no")
    if "__del__" in unfinished:  # The host does not wait while Python takes itself apart.
        eventually((project / "done").exists)
    assert (project / "done").exists()


@pytest.mark.slow
def test_a_thread_of_a_policy_that_did_not_load_does_not_hold_up_the_refusal(project):
    rules = "import threading\nthreading.Timer(999, id).start()\n1 / 0"
    file = policy_file(project / "guard.py", rules)
    run = hookport("run", file, stdin=bash("ls"))
    assert "ZeroDivisionError" in read_command_output("PreToolUse", run).reason


def test_run_hook_refuses_when_it_is_given_what_is_no_rule(project):
    script = "from hookport import *; run_hook(None)"
    stdin = json.dumps(bash("ls").raw)
    run = subprocess.run(
        [sys.executable, "-c", script], input=stdin, capture_output=True, text=True
    )
    assert run.returncode == 2
    assert "must be callable" in run.stderr


def test_a_fork_after_the_answer_keeps_its_files(project):
    rules = """
        import atexit, os

        @atexit.register
        def write_in_a_fork():
            descriptor = os.open("done", os.O_WRONLY | os.O_CREAT)
            if not os.fork():
                os.write(descriptor, b"kept")
                os._exit(0)
            os.wait()
    """
    decided(project, rules)
    assert (project / "done").read_text() == "kept"
