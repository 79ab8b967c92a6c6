"""The benchmark. docs/performance.md has the method."""

import argparse
import contextlib
import json
import os
import platform
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from functools import partial
from pathlib import Path
from statistics import median

import guards

from hookport import Policy, from_command_input, to_command_output
from hookport.policy.loading import load_policy
from hookport.testing import ClaudeCode

PAYLOAD = json.loads((Path(__file__).parents[2] / "fixtures/payloads/PreToolUse.json").read_bytes())
PLAIN = "hookport, plain matcher"
FORCE = {"command": "git push --force origin main", "description": "Push"}


def payload(tool="Bash", **arguments):
    call = {"tool_name": tool, "tool_input": arguments or FORCE, "cwd": os.getcwd()}
    return json.dumps(PAYLOAD | call, separators=(",", ":")).encode()


def medians(cases, rounds, calls=1):
    """Seconds a call. Every round runs each case, in a new order."""
    times = {name: [] for name in cases}
    order = random.Random(0)
    for _ in range(rounds + 1):
        for name in order.sample(list(cases), len(cases)):
            started = time.perf_counter()
            for _ in range(calls):
                cases[name]()
            times[name].append((time.perf_counter() - started) / calls)
    return {name: median(taken[1:]) for name, taken in times.items()}


def report(title, seconds, base, targets=(), unit="ms"):
    print(f"\n{title}")
    for name, taken in seconds.items():
        ratio, target = taken / seconds[base], dict(targets).get(name)
        verdict = f"target {target:g}: {'met' if ratio <= target else 'MISSED'}" if target else ""
        value = taken * {"ms": 1e3, "us": 1e6}[unit]
        print(f"  {name:44}{value:9.2f} {unit}{ratio:8.2f}x  {verdict}".rstrip())


def process(argv, stdin, denies=True):
    def call():
        run = subprocess.run(argv, input=stdin, capture_output=True)
        if (guards.REASON.encode() in run.stdout + run.stderr) != denies:
            sys.exit(f"{argv} gave the wrong answer: {run}")

    return call


def installed(name):
    """The command line that `hookport install` writes."""
    subprocess.check_output([sys.executable, "-m", "hookport", "install", f"{name}.py"])
    groups = json.loads(Path(".claude/settings.local.json").read_bytes())["hooks"]["PreToolUse"]
    return [groups[-1]["hooks"][0]["command"], *groups[-1]["hooks"][0]["args"]]


def command_hooks(rounds):
    hooks = {name: installed(name) for name in guards.POLICIES}
    read, write = payload("Read", file_path="/a"), payload("Write", file_path="src/a/b.py")
    cases = {
        "python -c pass": process([sys.executable, "-c", "pass"], b"", denies=False),
        "bare json script": process([sys.executable, "bare.py"], payload()),
        "cchooks": process([sys.executable, "with_cchooks.py"], payload()),
        PLAIN: process(hooks["plain"], payload()),
        "hookport, when": process(hooks["when"], payload()),
        "hookport, shell_commands()": process(hooks["shell_commands"], payload()),
        "hookport, when with a path": process(hooks["path"], write),
        "hookport, plain matcher, another tool": process(hooks["plain"], read, denies=False),
        "hookport, when, another tool": process(hooks["when"], read, denies=False),
        "hookport, shell_commands(), another tool": process(hooks["shell_commands"], read, False),
    }
    if shutil.which("jq"):
        cases["sh with jq"] = process(["sh", "guard.sh"], payload())
    seconds = medians(cases, rounds)
    targets = dict.fromkeys((name for name in cases if name.startswith("hookport")), 2)
    others = {name: seconds.pop(name) for name in cases if "another" in name}
    report("A command hook", seconds, "bare json script", targets | {PLAIN: 1.25})
    base, *rest = others
    report("A call to another tool, within 5% for noise", others, base, dict.fromkeys(rest, 1.05))
    pair = {name: seconds[name] for name in ("cchooks", PLAIN)}
    report("Against cchooks", pair, "cchooks", {PLAIN: 1})


def round_trip(policy, stdin):
    event = from_command_input(stdin)
    return to_command_output(event, policy.decide(event))


def in_process(rounds):
    policy, denied, passed = load_policy("plain.py"), payload(), payload(command="git status")
    assert guards.REASON in round_trip(policy, denied).stdout
    cases = {
        "json.loads and json.dumps": lambda: json.dumps(json.loads(denied)),
        "decode, deny, encode": partial(round_trip, policy, denied),
        "decode, no opinion, encode": partial(round_trip, policy, passed),
    }
    base, *ours = cases
    report("In-process", medians(cases, rounds, 500), base, dict.fromkeys(ours, 2), "us")


def wrapped_scripts(rounds):
    lines = {"a shell line": "cat > /dev/null; echo no force >&2; exit 2"}
    lines["the bare json script"] = f"'{sys.executable}' bare.py"
    for title, line in lines.items():
        policy = Policy()
        policy.wrap("PreToolUse", line)
        assert guards.REASON in round_trip(policy, payload()).stdout
        cases = {"subprocess.run": process(["/bin/sh", "-c", line], payload())}
        cases["policy.wrap"] = partial(round_trip, policy, payload())
        report(
            f"Wrapping {title}", medians(cases, rounds * 2), "subprocess.run", {"policy.wrap": 1.15}
        )


def claude_with(way, turns):
    host = ClaudeCode(turns)
    if way == "TypeScript mod":
        host.write(".claude/skills/guard/.claude-plugin/plugin.json", {"name": "guard"})
        host.write(".claude/skills/guard/hooks/hooks.json", {"modules": ["./register.ts"]})
        host.write(".claude/skills/guard/hooks/register.ts", guards.TYPESCRIPT)
    elif way == "hookport mod":
        host.install(host.write("guard.py", guards.POLICIES["plain"]), "--via", "mod")
    else:
        hook = {"type": "command", "command": sys.executable, "args": [os.path.abspath("bare.py")]}
        host.write(".claude/settings.json", {"hooks": {"PreToolUse": [{"hooks": [hook]}]}})
    return host


class Session:
    """Claude Code, held at each model request until `call` answers with a denied tool call."""

    def __init__(self, way, calls):
        self.asked, self.answered = threading.Semaphore(0), threading.Semaphore(0)
        self.host = claude_with(way, [self.turn] * (calls + 1))
        self.thread = threading.Thread(target=self.host.run, args=("hi", "--allowedTools", "Bash"))
        self.thread.start()
        assert self.asked.acquire(timeout=60)

    def turn(self, request):
        self.asked.release()
        self.answered.acquire()
        return "Bash", FORCE

    def call(self):
        time.sleep(0.03)  # for the other sessions to fall idle
        started = time.perf_counter()
        self.answered.release()
        assert self.asked.acquire(timeout=60)
        return time.perf_counter() - started

    def close(self):
        with self.host:
            self.answered.release()
            self.thread.join()
            requests = self.host.model.requests
            assert json.dumps(requests[-1]).count(guards.REASON) >= len(requests) - 1


def in_claude_code(sessions, calls=45, warm_up=5):
    gaps = {"TypeScript mod": [], "bare json script": [], "hookport mod": []}
    order = random.Random(0)
    for _ in range(sessions):
        running = [(way, Session(way, calls)) for way in gaps]
        for number in range(calls):
            for way, session in order.sample(running, len(running)):
                taken = session.call()
                gaps[way] += [taken] * (number >= warm_up)
        for _, session in running:
            session.close()
    seconds = {way: median(taken) for way, taken in gaps.items()}
    report("A denied call in Claude Code, until the next model request", seconds, "TypeScript mod")
    floor = seconds.pop("TypeScript mod")
    added = {way: taken - floor for way, taken in seconds.items()}
    report("Added over the TypeScript mod", added, "bare json script", {"hookport mod": 0.1})


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth(rounds):
    wrapped = Policy()
    wrapped.wrap("PreToolUse", "cat")
    kinds = {
        "a Write": (
            load_policy("path.py"),
            lambda text: payload("Write", file_path="a", content=text),
        ),
        "a Bash command against when": (load_policy("when.py"), lambda text: payload(command=text)),
        "a script that echoes it": (wrapped, lambda text: payload(command=text)),
    }
    print("\nFrom 1 MB to 10 MB")
    for name, (policy, make) in kinds.items():
        cases = {n: partial(round_trip, policy, make("git log; " * (n * 111_111))) for n in (1, 10)}
        seconds, peaks = medians(cases, rounds), {n: peak_bytes(cases[n]) for n in cases}
        print(
            f"  {name:30}{seconds[1] * 1e3:6.1f} to {seconds[10] * 1e3:5.1f} ms "
            f"({seconds[10] / seconds[1]:.1f}x), peak {peaks[1] / 1e6:.1f} to "
            f"{peaks[10] / 1e6:.1f} MB ({peaks[10] / peaks[1]:.1f}x)"
        )


def replaying(count):
    print("\nhookport replay through a function rule")
    Path("fixtures").mkdir()
    for size in (count // 10, count):
        for number in range(size):
            Path(f"fixtures/{number}.json").write_bytes(payload())
        argv = [sys.executable, "-m", "hookport", "replay", "--policy", "plain.py", "fixtures"]
        started = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(argv, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        taken = time.perf_counter() - started
        print(f"  {size:6,} fixtures: {taken:.2f} s, peak {usage.ru_maxrss / 1024:.0f} MB resident")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only check that it runs")
    parser.add_argument("parts", nargs="*", help="replay command in-process wrap claude growth")
    arguments = parser.parse_args()
    rounds = 3 if arguments.quick else 100
    parts = {
        "replay": partial(replaying, rounds * 100),  # first: a child's peak counts its parent's
        "command": partial(command_hooks, rounds),
        "in-process": partial(in_process, rounds),
        "wrap": partial(wrapped_scripts, rounds),
        "claude": partial(in_claude_code, max(1, rounds // 10)),
        "growth": partial(growth, max(1, rounds // 10)),
    }
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["HOME"] = os.environ["CLAUDE_CONFIG_DIR"] = f"{folder}/home"
        files = {f"{name}.py": source for name, source in guards.POLICIES.items()}
        files |= {"bare.py": guards.BARE, "with_cchooks.py": guards.CCHOOKS, "guard.sh": guards.JQ}
        for name, source in files.items():
            Path(name).write_text(source)
        for name in arguments.parts or parts:
            parts[name]()


if __name__ == "__main__":
    main()
