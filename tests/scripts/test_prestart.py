"""Scripts that are started ahead of their events."""

import gc
import os
import signal
import subprocess
import sys
import time

import pytest
from support import alive, bash, eventually, git, write

from hookport import HookportError, Policy, PreToolUse, hosts
from hookport.policy.call import Call
from hookport.process import Launch
from hookport.scripts import inputs, prestart

pytestmark = pytest.mark.slow

# It notes that it has started, waits for its event, and notes what it read.
START = 'echo $$ >> "$NOTES/started.log"\n'
READ = 'input=$(cat); echo "${#input}" >> "$NOTES/read.log"\n'
GUARD = START + READ + 'echo "$$" >&2; exit 2\n'


class Wrapped:
    """One prestarted script, and what it has noted."""

    def __init__(self, project, notes, command, **options):
        self.project = project
        self.notes = notes
        self.policy = Policy()
        self.policy.wrap(PreToolUse, command, prestart=True, **options)

    @property
    def rule(self):
        return self.policy.rules()[0]

    def decide(self, line="ls", **fields):
        return self.policy.decide(bash(line, **{"cwd": str(self.project), **fields}))

    def noted(self, name):
        file = self.notes / f"{name}.log"
        return [int(line) for line in file.read_text().split()] if file.exists() else []

    def spare(self):
        """Have an event answered, and return the id of the spare that follows."""
        before = len(self.noted("started"))
        self.decide()
        return eventually(lambda: self.noted("started")[before + 1 :])[0]


@pytest.fixture
def notes(tmp_path, monkeypatch):
    folder = tmp_path / "notes"
    folder.mkdir()
    monkeypatch.setenv("NOTES", str(folder))
    return folder


@pytest.fixture
def wrap(project, notes, monkeypatch):
    monkeypatch.setattr(prestart, "OLDEST_SECONDS", 1000)  # longer than a test may take
    scripts = []

    def wrap(source=GUARD, command="sh hooks/guard.sh", **options):
        write(project / "hooks/guard.sh", source)
        scripts.append(Wrapped(project, notes, command, **options))
        return scripts[-1]

    yield wrap
    # A spare that started after its test would note its id in the next test's folder.
    for script in scripts:
        for rule in script.policy.rules():
            rule.discard_spare()


def test_each_event_is_answered_by_a_fresh_process_that_was_waiting(wrap):
    script = wrap(command=["sh", "hooks/guard.sh"])
    script.spare()
    for count in (2, 3):
        waiting = eventually(lambda: script.noted("started")[count - 1 :])[0]  # noqa: B023
        assert script.decide().reason == str(waiting)
    assert script.rule.answers_from_spares == 2
    assert len(set(script.noted("started")[:3])) == 3


def test_a_large_event_arrives_whole(wrap):
    script = wrap()
    spare = script.spare()
    assert script.decide("x" * 900_000).reason == str(spare)
    assert script.noted("read")[1] - script.noted("read")[0] == 900_000 - len("ls")


def test_a_command_hook_starts_no_spare(wrap):
    script, call = wrap(), Call(hosts.get("claude"), "python", print)
    call.resident = False
    script.rule.answer(bash("ls", cwd=str(script.project)), call)
    time.sleep(0.3)
    assert len(script.noted("started")) == 1


def test_the_timeout_counts_from_the_event(wrap):
    script = wrap(timeout=1)
    spare = script.spare()
    time.sleep(1.1)
    assert script.decide().reason == str(spare)


def move_on(monkeypatch, clock, seconds):
    now = getattr(time, clock)
    monkeypatch.setattr(time, clock, lambda: now() + seconds)


def test_a_spare_that_slept_with_the_machine_is_too_old(wrap, monkeypatch):
    script = wrap(command=["sh", "hooks/guard.sh"])
    spare = script.spare()
    move_on(monkeypatch, "time", prestart.OLDEST_SECONDS)
    decision = script.decide()
    assert (decision.verdict, decision.problems) == ("deny", ())
    assert decision.reason != str(spare)


def test_an_old_spare_is_replaced_until_the_rule_is_idle(wrap, monkeypatch):
    monkeypatch.setattr(prestart, "OLDEST_SECONDS", 0.05)
    script = wrap()
    script.decide()
    eventually(lambda: len(script.noted("started")) > 3)
    move_on(monkeypatch, "time", prestart.IDLE_SECONDS)
    keeper = script.rule._spares

    def is_at_rest():
        with keeper._lock:
            return keeper._timer is None

    eventually(is_at_rest)
    eventually(lambda: not any(map(alive, script.noted("started"))))
    assert len(script.noted("read")) == 1
    assert script.decide().problems == ()


@pytest.mark.parametrize(
    "command",
    [
        'sh "$CLAUDE_PROJECT_DIR"/hooks/guard.sh',
        "cd hooks && sh guard.sh; exit $?",
        'sh "$(pwd)/hooks/guard.sh"',
        ["sh", "${CLAUDE_PROJECT_DIR}/hooks/guard.sh"],
    ],
)
def test_an_edit_applies_to_the_very_next_event(wrap, project, command):
    script = wrap(START + READ + "echo old >&2; exit 2", command)
    spare = script.spare()
    write(project / "hooks/guard.sh", START + READ + "echo new >&2; exit 2")
    decision = script.decide()
    assert (decision.reason, decision.problems) == ("new", ())
    assert not alive(spare)
    assert len(script.noted("read")) == 2


@pytest.mark.parametrize(
    ("loads", "file"),
    [
        (". hooks/common.sh", "hooks/common.sh"),
        (". hooks/lib/outer.sh", "hooks/lib/inner.sh"),
        ('for file in hooks/rules.d/*; do . "$file"; done', "hooks/rules.d/a"),
        (". hooks/.settings", "hooks/.settings"),
    ],
)
@pytest.mark.parametrize("existed", [True, False])
def test_a_file_beside_the_script_is_followed_too(wrap, project, loads, file, existed):
    write(project / "hooks/lib/outer.sh", ". hooks/lib/inner.sh")
    if existed:
        write(project / file, "word=old")
    loading = f'word=$({{ {loads}; }} 2>/dev/null; echo "$word")\n'
    script = wrap(loading + START + READ + 'echo "$word" >&2; exit 2')
    script.spare()
    write(project / file, "word=new")
    assert script.decide().reason == "new"


def test_a_python_module_beside_the_script_is_followed(wrap, project):
    write(project / "my hooks/words/__init__.py", "from .lists.bad import WORD")
    write(project / "my hooks/words/lists/bad.py", "WORD = 'old'")
    source = """
        import os, sys, words
        print(os.getpid(), file=open(os.environ["NOTES"] + "/started.log", "a"), flush=True)
        sys.stdin.read()
        print(words.WORD, file=sys.stderr)
        sys.exit(2)
    """
    write(project / "my hooks/check.py", source)
    script = wrap(command=f"'{sys.executable}' -S 'my hooks/check.py'")
    script.spare()
    write(project / "my hooks/words/lists/bad.py", "WORD = 'newer'")
    assert script.decide().reason == "newer"


def test_an_unrelated_file_does_not_cost_the_spare(wrap, project):
    write(project / "src/index.js", "require('./parts/button')")
    write(project / "src/parts/button.js", "")
    script = wrap("# It protects src.\n" + GUARD)
    spare = script.spare()
    write(project / "src/parts/button.js", "edited")
    write(project / "other.txt", "")
    assert script.decide().reason == str(spare)


def test_a_script_that_logs_its_start_keeps_its_spare(wrap):
    script = wrap("date >> hooks/hook.log\n" + GUARD)
    spare = script.spare()
    assert script.decide().reason == str(spare)


def test_a_file_that_the_script_writes_itself_is_still_followed(wrap, project):
    source = (
        "word=$(cat hooks/state.txt)\n"
        + START
        + READ
        + 'echo $$ > hooks/state.txt; echo "$word" >&2; exit 2'
    )
    write(project / "hooks/state.txt", "old")
    script = wrap(source)
    script.spare()
    write(project / "hooks/state.txt", "from another hook")
    assert script.decide().reason == "from another hook"


def test_a_script_whose_spares_are_always_stale_says_why(wrap, monkeypatch):
    monkeypatch.setattr(prestart, "_STALE_IN_A_ROW", 2)
    script = wrap("date >> hooks/starts.txt\n" + GUARD)
    script.spare()
    script.spare()
    decision = script.decide()
    assert decision.verdict == "deny"
    assert "starts.txt changes while it waits" in decision.user_message


@pytest.mark.parametrize(
    ("command", "watch"),
    [
        ("sh hooks/guard.sh", "lists/word"),
        ("sh hooks/guard.sh", ["lists"]),
        ("sh hooks/guard.sh", ["${CLAUDE_PROJECT_DIR}/l*/*"]),
        ("sh hooks/guard.sh --words=lists/word", []),
    ],
)
def test_a_file_elsewhere_is_followed_if_it_is_watched_or_named(wrap, project, command, watch):
    source = "word=$(cat lists/word 2>&1)\n" + START + READ + 'echo "$word" >&2; exit 2'
    script = wrap(source, command, watch=watch)
    for word in ("created", "edited"):
        script.rule.discard_spare()
        script.spare()
        write(project / "lists/word", word)
        assert script.decide().reason == word


def test_watch_starts_at_the_root_when_the_agent_starts_below_it(project):
    git("init", cwd=project)
    launch = Launch(
        ["true"], None, {"CLAUDE_PROJECT_DIR": str(write(project / "sub/a", "").parent)}
    )
    files = inputs.ScriptInputs(launch, ["*.txt"]).files
    write(project / "words.txt", "")
    assert files.changed() == str(project / "words.txt")


def test_watch_takes_only_paths():
    with pytest.raises(HookportError, match="watch must be"):
        Policy().wrap(PreToolUse, "true", prestart=True, watch=[1])


@pytest.mark.parametrize(
    ("command", "file", "counts"),
    [
        ("sh top.sh", "words.txt", True),
        ("sh top.sh", "src/app.py", False),
        ("sh hooks/link.sh", "hooks/words.txt", True),
        ("sh hooks/link.sh", "far/words.txt", True),
        ("sh hooks/link.sh", "hooks/node_modules/a.js", False),
        ("python3 -m far.check", "far/words.txt", True),
        ("true far/rules.json", "far/words.txt", False),
    ],
)
def test_what_is_beside_a_script(project, command, file, counts):
    for name in (file, "top.sh", "far/real.sh", "far/check.py", "far/rules.json", "hooks/other"):
        write(project / name, "")
    (project / "hooks/link.sh").symlink_to("../far/real.sh")
    launch = Launch(["/bin/sh", "-c", command], None, {"CLAUDE_PROJECT_DIR": str(project)})
    files = inputs.ScriptInputs(launch, []).files
    write(project / file, "edited")
    assert files.changed() == (str(project / file) if counts else None)


def test_a_script_that_never_waits_is_run_early_only_once(wrap, project):
    script = wrap("echo >> hooks/runs.txt\n" + START, ["sh", "hooks/guard.sh"])
    spare = script.spare()
    eventually(lambda: not alive(spare))
    for _ in range(2):
        script.decide()
        time.sleep(0.3)
    assert len(script.noted("started")) == 4


@pytest.mark.parametrize("change", ["folder", "session", "environment"])
def test_a_spare_for_other_circumstances_is_not_used(wrap, project, monkeypatch, change):
    source = START + READ + 'echo "$PWD $CLAUDE_CODE_SESSION_ID $WORD" >&2; exit 2'
    script = wrap(source, ["sh", project / "hooks/guard.sh"])
    spare = script.spare()
    fields = {"folder": {"cwd": str(project / "hooks")}, "session": {"session_id": "hooks"}}
    if change == "environment":
        monkeypatch.setenv("WORD", "hooks")
    assert "hooks" in script.decide(**fields.get(change, {})).reason
    assert not alive(spare)
    assert len(script.noted("read")) == 2


@pytest.mark.parametrize(
    ("early", "told"),
    [
        (START + "exit 0", "exited before its event"),
        ("echo {}\n" + START + "cat > /dev/null; exit 0", "printed before its event"),
        ("echo hm >&2\n" + START + "cat > /dev/null; exit 0", "printed before its event"),
        (START + "sleep 1; exit 0", "without reading its event"),
        (START + READ + "exit 124", "by a timer"),
        (START + READ + "kill -ALRM $$", "by a timer"),
    ],
)
def test_a_spare_that_did_not_wait_is_no_answer(wrap, notes, early, told):
    # Only the second process, which is the spare, misbehaves.
    is_spare = '[ "$(grep -sc "" "$NOTES/started.log")" = 1 ]'
    script = wrap(f"if {is_spare}; then\n{early}\nfi\n{GUARD}", ["sh", "hooks/guard.sh"])
    spare = script.spare()
    if "exited" in told:
        eventually(lambda: not alive(spare))
    first = script.decide()
    time.sleep(0.3)
    assert len(script.noted("started")) == 3
    second = script.decide()
    assert [first.verdict, second.verdict] == ["deny", "deny"]
    assert told in first.user_message
    assert second.user_message is None
    write(script.project / "hooks/guard.sh", GUARD)
    spare = script.spare()
    assert script.decide().reason == str(spare)


PIPE = "cat | sh hooks/guard.sh || true"


@pytest.mark.parametrize("command", [PIPE, "sh hooks/piped.sh", "sh hooks/outer.sh"])
def test_shell_code_with_a_pipe_runs_cold_and_says_so(wrap, project, command):
    write(project / "hooks/outer.sh", ". hooks/piped.sh")
    write(project / "hooks/piped.sh", PIPE)
    script = wrap(command=command)
    script.rule.start_spare(bash("ls", cwd=str(project)), seconds=0)
    assert "may be a pipe" in script.decide().user_message
    assert script.rule.answers_from_spares == 0


def test_a_bar_in_python_code_or_in_another_hook_is_not_taken_for_a_pipe(wrap, project):
    write(project / "hooks/another-hook.sh", PIPE)
    write(project / "hooks/sets.py", "import sys; set(sys.stdin) | {1}")
    script = wrap(command=[sys.executable, "hooks/sets.py"])
    script.rule.start_spare(bash("ls", cwd=str(project)), seconds=0)
    assert script.decide().problems == ()
    assert script.rule.answers_from_spares == 1


def test_a_spare_that_was_killed_is_replaced(wrap):
    script = wrap(command=["sh", "hooks/guard.sh"])
    spare = script.spare()
    os.killpg(spare, signal.SIGKILL)
    eventually(lambda: not alive(spare))
    decision = script.decide()
    assert decision.verdict == "deny"
    assert "was killed" in decision.user_message
    spare = eventually(lambda: script.noted("started")[3:])[0]
    assert script.decide().reason == str(spare)


def test_a_script_with_too_many_files_runs_cold_and_says_so(wrap, project, monkeypatch):
    monkeypatch.setattr(inputs, "MOST_FILES", 5)
    for number in range(6):
        write(project / f"hooks/data/{number}", "")
    script = wrap()
    script.rule.start_spare(bash("ls", cwd=str(project)), seconds=0)
    decision = script.decide()
    assert decision.verdict == "deny"
    assert "over 5 files" in decision.user_message


def test_a_background_script_answers_late_from_a_spare(wrap):
    script = wrap(rewake=True)
    spare = script.spare()
    eventually(script.policy.late_answers)
    script.decide()
    assert eventually(script.policy.late_answers)[0].decision.context == (str(spare),)


def test_a_spare_ends_with_its_policy(wrap):
    script = wrap()
    spare = script.spare()
    script.policy = Policy()
    gc.collect()
    eventually(lambda: not alive(spare))
    assert len(script.noted("read")) == 1


HOST = """
import os, sys, time
from hookport import Policy

policy = Policy()
policy.wrap("Stop", sys.argv[1], prestart=True)
policy.decide({"hook_event_name": "Stop", "cwd": os.getcwd()})
sys.stdin.readline()
if os.fork() == 0:  # A child that lives on must not keep the spare alive.
    sys.stdin.read()
    sys.exit()
if sys.argv[2] == "killed":
    os.kill(os.getpid(), 9)
"""


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("sh hooks/guard.sh", "exits"),
        ("sh hooks/guard.sh", "killed"),
        pytest.param(
            "timeout 600 sh hooks/guard.sh; exit $?",
            "killed",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs /proc"),
        ),
    ],
)
def test_no_spare_outlives_its_host_or_sees_an_empty_input(wrap, command, ending):
    script = wrap("trap '' TERM\n" + GUARD)
    argv = [sys.executable, "-c", HOST, command, ending]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, bufsize=0) as host:
        spare = eventually(lambda: script.noted("started")[1:])[0]
        time.sleep(0.05)
        host.stdin.write(b"\n")
        eventually(lambda: not alive(spare))
    assert len(script.noted("read")) == 1
