"""The resident worker under each bridge: failures, reloading and lifetime."""

import json
import os
import re
import shutil
import signal
import sys
from contextlib import contextmanager

import pytest
from support import alive, eventually, git, pid_in, policy_file, write
from ways import ALL, BRIDGED, RESIDENT, bash, each_way, opened

RULES = """
    import os, re, signal, time
    from pathlib import Path

    @policy.on(PreToolUse, matcher="Bash")
    def guard(event):
        command = event.args.command
        Path("worker.pid").write_text(str(os.getpid()))
        server = Path(f"/proc/{os.getppid()}/stat").read_text()
        Path("host.pid").write_text(server.rpartition(")")[2].split()[1])
        if "dies" in command:
            os._exit(7)
        if "stops" in command:
            os.kill(os.getpid(), signal.SIGSTOP)
            time.sleep(5)
        if "spins" in command:
            re.match("(a+)+$", "a" * 60 + "b")
        return deny("rule says no") if "forbidden" in command else None
"""


@contextmanager
def guarded(way, turns, rules=RULES, *flags, **options):
    with opened(way, turns, install=False, **options) as session:
        policy_file(session.project / "guard.py", rules)
        session.install(*flags)
        yield session


def made(session, *names):
    """Those of the files that the model's commands made."""
    return [name for name in names if session.has(name)]


def bridge_file(session, name):
    return next(session.project.glob(f".*/*/hookport-*/**/{name}"))


@each_way(*ALL, long=["opencode"])
@pytest.mark.parametrize(("source", "cause"), [("def (", "SyntaxError"), (None, "FileNotFound")])
def test_a_policy_that_does_not_load_blocks(way, source, cause):
    with guarded(way, [bash("touch ran")]) as session:
        file = session.project / "guard.py"
        if source:
            file.write_text(source)
        else:
            file.unlink()
        shown = session.run()
        assert not session.has("ran")
        assert cause in shown
        if way != "sdk":
            assert "hookport uninstall" in shown


@each_way(*RESIDENT, long=BRIDGED)
@pytest.mark.parametrize(
    ("word", "cause"),
    [("dies", "exit code 7"), ("stops", "has not responded"), ("spins", "exit code 1")],
)
def test_a_broken_worker_blocks_one_event_and_is_replaced(way, word, cause):
    turns = [bash(f"touch {word}"), bash("touch forbidden"), bash("touch fine")]
    with guarded(way, turns) as session:
        shown = session.run()
        assert made(session, word, "forbidden", "fine") == ["fine"]
        assert session.model.saw(cause)
        assert session.model.saw("rule says no")
        assert "hookport uninstall" in shown
        if word == "spins":
            assert "in guard" in shown  # The user is shown where it was stuck.


@each_way(*RESIDENT)
def test_a_worker_that_cannot_start_blocks(way):
    with guarded(way, [bash("touch ran")]) as session:
        (record,) = session.host.home.rglob("hookport.conf")
        record.write_text(record.read_text().replace(sys.executable, "/gone/python"))
        shown = session.run()
        assert not session.has("ran")
        assert "interpreter is gone" in shown


@each_way("mod")
def test_a_bridge_that_throws_blocks(way):
    with guarded(way, [bash("touch ran")]) as session:
        client = bridge_file(session, "worker.ts")
        sabotaged = "if (request.event === 'PreToolUse') throw new Error('a bug')\n"
        start = "if (this.off) return"
        client.write_text(client.read_text().replace(start, sabotaged + start))
        session.run()
        assert not session.has("ran")
        assert session.model.saw("the bridge failed")


@each_way(*RESIDENT)
def test_opting_out_lets_the_call_through_unless_another_rule_refused_it(way):
    first = """
    policy.on_failure = "continue"
    policy.on(PreToolUse)(lambda e: deny("first says no") if "vetoed" in e.args.command else None)
    """
    turns = [bash("touch vetoed-dies"), bash("touch dies")]
    with guarded(way, turns, first + RULES) as session:
        assert "exit code 7" in session.run()
        assert made(session, "vetoed-dies", "dies") == ["dies"]
        assert session.model.saw("first says no")


# It says whether it started before or after the model made the file `sign`. It spells no name
# out, since a spare is thrown away when a file changes that its script mentions.
PRESTARTED = """
    echo $$ > ~/script.log
    if [ -e ~/si''gn ]; then started=after; else started=before; fi
    [ -n "$(cat)" ] || touch ~/empty-input
    echo "It refuses, and started $started" >&2
    exit 2
"""
WRAPS = """
    policy.wrap(PreToolUse, "sh veto.sh", when="Bash(mkdir *)", prestart=True)
"""


@each_way("command", "sdk", *RESIDENT)
def test_a_prestarted_script_answers_from_a_spare_wherever_the_policy_is_resident(way):
    # A mod learns the effort level only after the first call, which changes the environment once.
    turns = [bash("true"), bash("mkdir one"), bash("sleep 2; touch ~/sign"), bash("mkdir two")]
    with guarded(way, turns, WRAPS) as session:
        write(session.project / "veto.sh", PRESTARTED)
        session.run()
        assert made(session, "one", "two") == []
        answers = re.findall(r"refuses, and started (\w+)", json.dumps(session.model.requests[-1]))
        assert answers[-1] == ("after" if way == "command" else "before")


@each_way(*RESIDENT, long=["opencode"])
@pytest.mark.parametrize("ending", ["true", "kill -9 $(cat host.pid)"])
def test_no_worker_or_spare_outlives_its_host(way, ending):
    turns = [bash("mkdir one"), bash(f"sleep 1; {ending}")]
    with guarded(way, turns, RULES + WRAPS) as session:
        write(session.project / "veto.sh", PRESTARTED)
        session.run()
        ours = [pid_in(session.project / "worker.pid"), pid_in(session.host.home / "script.log")]
        try:
            eventually(lambda: not any(map(alive, ours)))
        finally:
            for process in filter(alive, ours):
                os.kill(process, signal.SIGKILL)
        assert not (session.host.home / "empty-input").exists()


@each_way(*RESIDENT)
def test_edits_apply_without_a_restart(way):
    rules = """
        import words
        policy.on(PreToolUse)(lambda e: deny("no") if words.BAD in e.args.command else None)
    """
    turns = [
        bash("""echo 'BAD = "t" + "wo"' > words.py"""),
        bash("touch two"),
        bash("""echo 'policy.on(PostToolUse)(lambda e: context("a new" + " rule"))' >> guard.py"""),
        bash("echo 'def (' >> guard.py"),
        bash("touch two"),
        bash("touch one"),
    ]
    with opened(way, turns, install=False) as session:
        write(session.project / "words.py", 'BAD = "one"')
        policy_file(session.project / "guard.py", rules)
        session.install()
        shown = session.run()
        assert made(session, "one", "two") == ["one"]
        assert session.model.saw("a new rule")
        assert "SyntaxError" in shown
        assert "last version that loaded" in shown


@each_way("command", *RESIDENT, long=BRIDGED)
@pytest.mark.parametrize("scope", ["local", "project", "user"])
def test_each_scope_works_in_a_repository_with_an_awkward_path(way, scope):
    turns = [bash("touch forbidden"), bash("touch fine")]
    name = """it's "a" $HOME é"""
    with opened(way, turns, project=name, install=False) as session:
        git("init", cwd=session.project)
        policy_file(session.project / "guard.py", RULES)
        session.host.env["PATH"] += f":{os.path.dirname(sys.executable)}"
        session.install("--scope", scope)
        session.run()
        assert made(session, "forbidden", "fine") == ["fine"]
        assert session.model.saw("rule says no")


@each_way("command", *RESIDENT, long=["opencode"])
@pytest.mark.parametrize("opted_out", [False, True])
def test_a_teammate_without_hookport_is_told(way, opted_out):
    with guarded(way, [bash("touch ran")], RULES, "--scope", "project") as session:
        if shutil.which("hookport", path=session.host.env["PATH"]):
            pytest.skip("hookport is installed for the whole machine")
        session.host.env |= {"HOOKPORT_OPTIONAL": "1"} if opted_out else {}
        shown = session.run()
        assert session.has("ran") == opted_out
        if opted_out:
            assert "HOOKPORT_OPTIONAL" not in shown
        else:
            assert "HOOKPORT_OPTIONAL" in shown
