"""`explain`, `observe=True` and the log that `hookport log` shows."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import HOOKPORT, bash, event, eventually, hookport, policy_file, write

from hookport import Decision, Policy, PreToolUse, Stop, context, deny, limits
from hookport.policy import rule as rule_module
from hookport.session.storage import project_storage
from hookport.tools.log import Filter, LogReader, count_by_rule


@pytest.fixture(autouse=True)
def in_the_project(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))


def records(**filters):
    return list(filter(Filter(**filters).accepts, LogReader(os.getcwd()).read()))


def no_rm(event):
    print("checking", event.args.command)
    return deny("use trash") if event.args.command.startswith("rm") else None


def logging(*functions, **options):
    policy = Policy(log=True)
    for function in functions:
        policy.on(PreToolUse, **options)(function)
    return policy


def test_explain_gives_each_rules_part_and_logs_nothing():
    policy = logging(no_rm)
    policy.on(PreToolUse, matcher="Edit")(no_rm)
    policy.on(PreToolUse, when="Bash(git *)")(no_rm)
    policy.on(Stop)(no_rm)
    policy.wrap(PreToolUse, "echo careful >&2; exit 2")
    outcomes = policy.explain(bash("rm x"))
    assert [(each.why_not, each.decision, each.printed) for each in outcomes] == [
        (None, deny("use trash"), "checking rm x\n"),
        ("the matcher 'Edit' does not match 'Bash'", None, ""),
        ("the condition 'Bash(git *)' does not hold", None, ""),
        ("it is for Stop", None, ""),
        (None, deny("careful"), "careful\n"),
    ]
    assert [each.seconds > 0 for each in outcomes] == [True, False, False, False, True]
    assert records() == []


def test_a_record_names_the_call_and_the_rules_that_spoke():
    policy = logging(no_rm, lambda event: None)
    assert policy.decide(bash("rm x", session_id="s1")) == deny("use trash")
    (record,) = records()
    about = (record.host, record.session, record.event, record.tool, record.summary)
    assert about == ("claude", "s1", "PreToolUse", "Bash", "rm x")
    parts = [(part.rule, part.verdict, part.reason, part.printed) for part in record.rules]
    assert parts == [("no_rm", "deny", "use trash", "checking rm x\n")]


def test_nothing_is_written_unless_it_is_asked_for(home):
    policy = Policy()
    policy.on(PreToolUse)(no_rm)
    policy.decide(bash("rm x"))
    assert list(home.iterdir()) == []


def test_the_log_is_private_outside_the_project_and_holds_no_file_contents(project):
    written = {"file_path": "/a", "content": "hunter2"}
    logging().decide(event("PreToolUse", tool_name="Write", tool_input=written))
    file = Path(project_storage(project), "log.jsonl")
    assert [path.stat().st_mode & 0o777 for path in (file.parent, file)] == [0o700, 0o600]
    assert "hunter2" not in file.read_text()
    assert list(project.iterdir()) == []


def test_parallel_writers_keep_lines_whole_and_the_size_bounded(project, monkeypatch):
    policy = logging(no_rm)
    lines = [f"rm {number}" for number in range(200)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda line: policy.decide(bash(line)), lines))
        found = {record.summary: record.rules[0].printed for record in records()}
        assert found == {line: f"checking {line}\n" for line in lines}
        monkeypatch.setattr(limits, "LOG_FILE_BYTES", 5000)
        list(pool.map(lambda line: policy.decide(bash(line)), lines))
    sizes = [file.stat().st_size for file in Path(project_storage(project)).glob("log*")]
    assert len(sizes) == 2
    assert max(sizes) <= 5000


@pytest.mark.parametrize(
    "line",
    [
        "API_KEY={} make",
        "export PGPASSWORD='a {}'; psql",
        'SECRET_KEY_BASE="{}" rails s',
        "curl -H 'Authorization: Basic {}' example.com",
        'curl -H "X-Api-Key: {}" example.com',
        "curl -u me:{} example.com",
        "curl 'https://example.com/?a=1&access_token={}&b=2'",
        """curl -d '{{"password": "{}"}}' example.com""",
        'curl -d "{{\\"apiKey\\":\\"{}\\"}}" example.com',
        "git clone https://me:a@{}@example.com/x",
        "git clone https://{0}{0}{0}@example.com/x",
        "login --password {} now",
        "use ghp_{0}{0}{0}",
        "x" * 180 + " db://me:{0}{0}{0}@host",  # The summary is cut before the `@`.
    ],
)
def test_a_plain_credential_is_masked_wherever_it_is_repeated(project, line):
    line = line.format("hunter2")
    logging(no_rm, lambda event: deny(event.args.command)).decide(bash(line))
    assert "hunt" not in Path(project_storage(project), "log.jsonl").read_text()
    assert "***" in records()[0].reason


@pytest.mark.parametrize(
    "line",
    [
        "git log --author=me -- secrets/key.pem",
        "pytest tests/test_token.py::test_key -k bypass",
        'TOKEN="$(rm -r build)" API_KEY=$OTHER make',
        "git clone ssh://git@example.com:22/a@b",
        "docker login --password-stdin -u me",
        "KeyError: 'a' where key == 1",
    ],
)
def test_an_ordinary_line_is_logged_as_it_is(line):
    logging().decide(bash(line))
    assert records()[0].summary == line


def test_a_full_disk_changes_no_decision_and_spoils_one_line(project):
    rules = """
        import resource, sys
        sys.dont_write_bytecode = True  # It would be cut short, and break every later test.
        policy.log = True
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        policy.on(PreToolUse)(lambda e: context("fine"))
    """
    run = hookport("run", policy_file(project / "guard.py", rules), stdin=bash("ls"))
    assert json.loads(run.stdout) == {
        "hookSpecificOutput": {"hookEventName": "PreToolUse", "additionalContext": "fine"}
    }
    assert "was not logged" in run.stderr
    logging().decide(bash("later"))
    problems = []
    reader = LogReader(str(project), problems.append)
    assert [record.summary for record in reader.read()] == ["later"]
    assert "log.jsonl:1 is left out" in problems[0]


OBSERVED = {
    "deny": lambda event: deny("would refuse", context="and say", user_message="so"),
    "ZeroDivisionError": lambda event: 1 / 0,
    "SystemExit": lambda event: sys.exit(2),
    "TimeoutError": lambda event: threading.Event().wait(5),
}


@pytest.mark.parametrize("logged", OBSERVED)
def test_an_observed_rule_is_logged_and_changes_nothing(logged, monkeypatch):
    if logged == "TimeoutError":
        monkeypatch.setattr(rule_module, "OBSERVED_SECONDS", 0.05)
    policy = Policy()
    policy.on(PreToolUse, observe=True)(OBSERVED[logged])
    assert policy.decide(bash("ls")) == Decision()
    (record,) = records(observed=True)
    assert record.verdict is None
    assert logged in str([record.rules[0].verdict, record.rules[0].problems])


def test_observing_a_policy_does_not_weaken_it_where_it_is_enforced():
    inner, outer = Policy(), Policy()
    inner.wrap(PreToolUse, "echo no >&2; exit 2")
    outer.include(inner, observe=True)
    assert outer.decide(bash("ls")) == Decision()
    assert inner.decide(bash("ls")) == deny("no")
    inner.wrap(PreToolUse, "echo no >&2; exit 2", observe=True)
    assert inner.decide(bash("ls")) == deny("no")


def test_an_observed_background_script_wakes_nobody():
    policy = Policy()
    policy.wrap(Stop, "echo more >&2; exit 2", rewake=True, observe=True)
    policy.decide(event("Stop"))
    late = eventually(lambda: records(observed=True))
    assert late[0].rules[0].printed == "more\n"
    assert policy.late_answers() == []


def test_filters_and_counts():
    policy = logging(no_rm)
    policy.on(PreToolUse, observe=True)(lambda event: context("note"))
    for line, session in (("rm a", "one"), ("ls", "one"), ("rm b", "two")):
        policy.decide(bash(line, session_id=session))
    assert [record.summary for record in records(verdict="deny")] == ["rm a", "rm b"]
    assert [record.summary for record in records(verdict="none", session="on")] == ["ls"]
    assert records(verdict="deny", observed=True) == records(host="omp") == []
    assert len(records(seconds=600, rule="rm", event="PreToolUse")) == 3
    assert {count.rule: count.answers for count in count_by_rule(records())} == {
        "no_rm": {"deny": 2, "other": 1},
        "<lambda>": {"other": 3},
    }


def test_the_command_counts_only_the_rules_asked_about_and_refuses_a_misspelt_event():
    policy = logging(no_rm)
    policy.on(PreToolUse, observe=True)(lambda event: deny("trial"))
    policy.decide(bash("rm a"))
    counts = json.loads(hookport("log", "--counts", "--observed", "--json").stdout)["rules"]
    assert [count["rule"] for count in counts] == ["<lambda>"]
    assert "did you mean PreToolUse" in hookport("log", "--event", "pretooluse").stderr


def test_the_rule_that_refused_is_kept_among_very_many():
    logging(*[lambda event: context("note")] * 150, no_rm).decide(bash("rm x"))
    assert len(records(rule="no_rm")) == 1


def test_version_1_of_the_log_opens_and_text_stays_text(project):
    answer = '"verdict":"deny","reason":"no","fields":[],"problems":[]'
    part = f'"rule":"r","place":"/g.py:3","observed":false,{answer},"printed":"hi\\n","ms":0.1'
    call = '"session":"s","event":"PreToolUse","tool":"Bash","summary":"rm \\u001b[2Jx"'
    head = '"v":1,"time":"2026-01-02T03:04:05.006Z","host":"codex","via":"command"'
    write(project / ".hookport/log.jsonl", f'{{{head},{call},{answer},"rules":[{{{part}}}]}}\n')
    (project / "sub").mkdir()
    printed = hookport("log", cwd=project / "sub").stdout
    assert "r at /g.py:3: deny: no\n      | hi" in printed
    assert "\x1b" not in printed
    assert json.loads(hookport("log", "--json").stdout)["decisions"][0]["host"] == "codex"
    assert records(seconds=60) == []


def test_follow_goes_on_into_the_next_file(monkeypatch):
    monkeypatch.setattr(limits, "LOG_FILE_BYTES", 1)
    logging().decide(bash("before"))
    argv = [*HOOKPORT, "log", "--follow", "--json"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as following:
        try:
            assert json.loads(following.stdout.readline())["summary"] == "before"
            logging().decide(bash("after"))
            assert json.loads(following.stdout.readline())["summary"] == "after"
        finally:
            following.kill()
