"""Time one guard each way, and print the table that docs/performance.md holds.

A missed target is printed as such and is no failure. A wrong answer is one.
"""

import argparse
import contextlib
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import bench_sessions
import bench_transcripts
import guards
from timing import FORCE, HEADER, compared, duration, line, medians, payload

from hookport import Policy, from_command_input, to_command_output
from hookport.policy.loading import load_policy

ROOT = Path(__file__).resolve().parents[2]
MANUAL = ROOT / "docs/performance.md"
FIRST_EXAMPLE = re.compile(r"^```python.*?\n(.*?)^```", re.MULTILINE | re.DOTALL)
PYTHON = shlex.quote(sys.executable)
HOOKPORT = [sys.executable, "-m", "hookport"]
CONSOLE_SCRIPT = shlex.quote(str(Path(sys.executable).with_name("hookport")))
SHELL_LINE = f"cat > /dev/null; echo {guards.REASON} >&2; exit 2"
FILES = {
    **{f"{name}.py": source for name, source in guards.POLICIES.items()},
    "readme.py": FIRST_EXAMPLE.search((ROOT / "README.md").read_text())[1],
    "bare.py": guards.BARE,
    "with_cchooks.py": guards.CCHOOKS,
    "guard.sh": guards.JQ,
    "hooks/usual.py": guards.PYTHON,
    "hooks/inline.py": guards.UV,
    "hooks/usual.js": guards.NODE,
}


def hook(command, stdin, refuses=True):
    """A function that runs a shell line as a host runs a hook, and checks the answer."""

    def call():
        run = subprocess.run(command, shell=True, input=stdin, capture_output=True)
        refused = run.returncode == 2 or b'"deny"' in run.stdout
        is_broken = run.returncode not in (0, 2) or b"hookport:" in run.stdout + run.stderr
        if refused != refuses or is_broken:
            sys.exit(f"{command} gave the wrong answer: {run}")

    return call


def installed(name):
    """The shell line that `hookport install` writes for a policy."""
    subprocess.check_output([*HOOKPORT, "install", f"{name}.py", "--via", "command"])
    groups = json.loads(Path(".claude/settings.local.json").read_bytes())["hooks"]["PreToolUse"]
    commands = (handler["command"] for group in groups for handler in group["hooks"])
    return next(command for command in commands if re.search(rf"\b{name}\.py", command))


def command_hooks(quick):
    subprocess.check_output([*HOOKPORT, "init", "starter.py"])
    lines = {name: installed(name) for name in (*guards.POLICIES, "readme", "starter")}
    push = payload()
    write = payload("Write", file_path=os.path.abspath("src/a/b.py"), content="")
    read = payload("Read", file_path="/a")
    plain = "hookport with a plain matcher"
    starter = "the policy that `init` writes"
    cases = {
        "`python -c pass`": hook(f"{PYTHON} -c pass", b"", refuses=False),
        "sh with jq": hook("sh guard.sh", push),
        "cchooks": hook(f"{PYTHON} with_cchooks.py", push),
        plain: hook(lines["plain"], push),
        "the same by `hookport run`": hook(f"{CONSOLE_SCRIPT} run plain.py", push),
        "`when` with a simple path": hook(lines["path"], write),
        "`when` with a path full of wildcards": hook(lines["hard_path"], write),
        "`when` with a command": hook(lines["when"], push),
        "`when` with a command, on another tool": hook(lines["when"], read, refuses=False),
        "`shell_commands()`": hook(lines["shell_commands"], push),
        "the README's policy": hook(lines["readme"], push),
        starter: hook(lines["starter"], push),
        "the four stock guards and the log": hook(lines["stock"], push),
    }
    if not shutil.which("jq"):
        del cases["sh with jq"]
    seconds = medians(cases | {"bare": hook(f"{PYTHON} bare.py", push)}, 1 if quick else 80)
    yield compared(f"Command hook: {plain}", seconds[plain], "cchooks", seconds["cchooks"], 1)
    for name in cases:
        what, target = f"Command hook: {name}", 1.7 if name == starter else None
        yield compared(what, seconds[name], "the bare script", seconds["bare"], target)


def project_with_hook(name, command):
    """A new folder, beside the current one, whose Claude Code settings have one hook."""
    project = Path("..", name).resolve()
    (project / ".claude").mkdir(parents=True)
    group = {"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}
    (project / ".claude/settings.json").write_text(json.dumps({"hooks": {"PreToolUse": [group]}}))
    return project


def as_codex_runs(command, project):
    """Like `hook`, for a session of Codex in that project."""
    stdin = json.loads(payload()) | {"turn_id": "1", "cwd": str(project)}
    start = f"unset CLAUDE_PROJECT_DIR; cd {shlex.quote(str(project))}"
    return hook(f"{start}; {command}", json.dumps(stdin).encode())


def own_environment(quick):
    """A policy whose PEP 723 block names hookport, against the same one without the block."""
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", "dist", ROOT], check=True)
    wheel = next(Path("dist").resolve().glob("*.whl"))
    block = f'# /// script\n# dependencies = ["hookport @ {wheel.as_uri()}"]\n# ///\n'
    variables = {"PATH": f"{uv.parent}:{os.environ['PATH']}", "UV_PYTHON": sys.executable}
    cases = {}
    for name, head in {"ordinary": "", "built": block}.items():
        project = Path("..", name).resolve()
        (project / ".git").mkdir(parents=True)
        (project / "guard.py").write_text(head + FILES["plain.py"])
        install = [*HOOKPORT, "install", "guard.py", "--scope", "project"]
        subprocess.check_output(install, cwd=project, env=os.environ | variables)
        hooks = json.loads((project / ".claude/settings.json").read_bytes())["hooks"]
        entry = hooks["PreToolUse"][0]["hooks"][0]["command"]
        cases[name] = hook(
            f"export CLAUDE_PROJECT_DIR={shlex.quote(str(project))}; {entry}", payload()
        )
    # The same environment serves both, so that only the way to it differs.
    (built,) = Path.home().glob(".cache/hookport/**/built/guard.py")
    Path("../ordinary/.venv").symlink_to(built)
    seconds = medians(cases, 1 if quick else 80)
    what = "Command hook: a policy with its own environment"
    yield compared(what, seconds["built"], "one in `.venv`", seconds["ordinary"], 1.1)


def dispatching(quick):
    """What Codex starts for each event, to run the Claude Code hooks that a project has."""
    bare = f"{PYTHON} {shlex.quote(os.path.abspath('bare.py'))}"
    # The shell line takes next to no time, so its rows are what hookport itself costs.
    with_line = project_with_hook("line", SHELL_LINE)
    with_script = project_with_hook("script", bare)
    install = [*HOOKPORT, "install", "--host", "codex"]
    subprocess.run(install, cwd=with_line, check=True, capture_output=True)
    (group,) = json.loads((Path.home() / ".codex/hooks.json").read_bytes())["hooks"]["PreToolUse"]
    entry = group["hooks"][0]["command"]
    dispatch = f"{CONSOLE_SCRIPT} dispatch --host codex"
    cases_and_targets = {
        "a shell line": (as_codex_runs(dispatch, with_line), 2.5),
        "a shell line, by the entry that `install` writes": (as_codex_runs(entry, with_line), 2.5),
        "the bare script": (as_codex_runs(dispatch, with_script), None),
    }
    cases = {name: case for name, (case, _) in cases_and_targets.items()}
    seconds = medians(cases | {"bare": hook(bare, payload())}, 1 if quick else 80)
    for name, (_, target) in cases_and_targets.items():
        what = f"`dispatch` of {name}"
        yield compared(what, seconds[name], "the bare script", seconds["bare"], target)


def other_hosts(quick):
    usual = json.loads(payload())
    payloads = {
        "claude": usual,
        "codex": usual | {"tool_input": {"command": FORCE["command"]}, "turn_id": "1"},
        "gemini": usual | {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command"},
        "copilot": usual | {"timestamp": "2026-01-01T00:00:00.000Z"},
    }
    cases = {
        host: hook(f"{PYTHON} -m hookport run plain.py --host {host}", json.dumps(given).encode())
        for host, given in payloads.items()
    }
    seconds = medians(cases, 1 if quick else 80)
    base = seconds.pop("claude")
    for host, taken in seconds.items():
        yield compared(f"Command hook: `run --host {host}`", taken, "`--host claude`", base)


def round_trip(policy, stdin):
    event = from_command_input(stdin)
    return to_command_output(event, policy.decide(event))


def refusal(policy):
    """A function that has the policy answer a forced push, and checks that it is refused."""
    stdin = payload()

    def call():
        run = round_trip(policy, stdin)
        if guards.REASON not in run.stdout:
            sys.exit(f"{policy.rules()} gave the wrong answer: {run}")

    return call


def wrapping(command, **options):
    policy = Policy()
    policy.wrap("PreToolUse", command, **options)
    return policy


def in_process(quick):
    stdin = payload()
    cases = {
        "json": lambda: json.dumps(json.loads(stdin)),
        "ours": refusal(load_policy("plain.py")),
    }
    seconds = medians(cases, 1 if quick else 100, calls=500)
    what = "In-process: decode, deny, encode"
    yield compared(what, seconds["ours"], "`json.loads` and `json.dumps`", seconds["json"], 2)
    commands = {
        "a shell line": SHELL_LINE,
        "the bare script": f"{PYTHON} bare.py",
    }
    for name, command in commands.items():
        cases = {"run": hook(command, stdin), "wrap": refusal(wrapping(command))}
        seconds = medians(cases, 1 if quick else 100)
        what = f"In-process: `wrap` of {name}"
        yield compared(what, seconds["wrap"], "`subprocess.run`", seconds["run"])


def usual_scripts():
    """The shell lines of ordinary scripts, for the interpreters that this machine has."""
    folder = shlex.quote(os.path.abspath("hooks"))
    scripts = {"Python": f"{PYTHON} {folder}/usual.py"}
    if node := shutil.which("node"):
        scripts["Node"] = f"{shlex.quote(node)} {folder}/usual.js"
    if uv := shutil.which("uv", path=f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"):
        flags = f"--quiet --offline --python {PYTHON}"
        scripts["`uv run`"] = f"{shlex.quote(uv)} run {flags} {folder}/inline.py"
    return scripts


def prestarted(quick):
    for name, command in usual_scripts().items():
        ahead = wrapping(command, prestart=True)
        cases = {"cold": refusal(wrapping(command)), "ahead": refusal(ahead)}
        rounds = 2 if quick else 25
        seconds = medians(cases, rounds, pause=0.35)
        rule = ahead.rules()[0]
        rule.discard_spare()
        if not quick and rule.answers_from_spares < rounds / 2:
            sys.exit(f"only {rule.answers_from_spares} of {rounds} answers came from a spare")
        what = f"Prestarted: a {name} script"
        yield compared(what, seconds["ahead"], "the same started cold", seconds["cold"], 0.3)


def five_scripts(quick):
    return bench_sessions.five_scripts(list(usual_scripts().values()), quick)


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def large_payloads(quick):
    def bash(text):
        return payload(command=text)

    def write(text):
        return payload("Write", file_path="a", content=text)

    kinds = {
        "a Write": (load_policy("path.py"), write),
        "a Bash command against `when`": (load_policy("when.py"), bash),
        "a script that echoes it": (wrapping("cat"), bash),
    }
    megabyte = "git log; " * 111_111
    for name, (policy, make) in kinds.items():
        cases = {size: partial(round_trip, policy, make(megabyte * size)) for size in (1, 10)}
        seconds = medians(cases, 1 if quick else 10)
        what = f"A payload of 10 MB: {name} (peak {peak_megabytes(cases[10]):.0f} MB)"
        yield compared(what, seconds[10], "1 MB", seconds[1])


def replaying(quick):
    count = 100 if quick else 10_000
    Path("fixtures").mkdir()
    for number in range(count):
        Path(f"fixtures/{number}.json").write_bytes(payload())
    argv = [*HOOKPORT, "replay", "--policy", "plain.py", "fixtures"]
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(argv, stdout=subprocess.DEVNULL).pid, 0)
    taken = time.perf_counter() - started
    shutil.rmtree("fixtures")
    if status:
        sys.exit(f"replay ended with status {status}")
    what = f"`hookport replay` of {count:,} fixtures (peak {usage.ru_maxrss / 1024:.0f} MB)"
    yield line(what, duration(taken), "", "", "")


PARTS = {
    "replay": replaying,  # This is first, because a child's peak memory counts its parent's.
    "command": command_hooks,
    "environment": own_environment,
    "hosts": other_hosts,
    "dispatch": dispatching,
    "in-process": in_process,
    "prestart": prestarted,
    "mod": bench_sessions.guarded_call,
    "five": five_scripts,
    "size": large_payloads,
    "transcript": bench_transcripts.growth,
}


@contextlib.contextmanager
def throw_away_project():
    """Work in a new folder that holds the guards, with a home of its own."""
    with tempfile.TemporaryDirectory() as folder:
        for name in list(os.environ):
            if name.startswith(("CLAUDE", "XDG_", "HOOKPORT", "PYTHONDONTWRITEBYTECODE")):
                del os.environ[name]
        project = Path(folder).resolve() / "project"
        os.environ |= {"HOME": f"{folder}/home", "CLAUDE_PROJECT_DIR": str(project)}
        os.mkdir(os.environ["HOME"])
        (project / "hooks").mkdir(parents=True)
        for name, source in FILES.items():
            (project / name).write_text(source)
        with contextlib.chdir(project):
            yield


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only check that it runs")
    parser.add_argument("--write", action="store_true", help="put the table in the manual")
    parser.add_argument("parts", nargs="*", help=f"any of: {' '.join(PARTS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    if arguments.write and (arguments.quick or arguments.parts):
        parser.error("--write needs a whole run")
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    lines = [f"Measured with Python {platform.python_version()} on {machine}.", "", HEADER]
    print(*lines, sep="\n")
    with throw_away_project():
        for name in arguments.parts or PARTS:
            for result in PARTS[name](arguments.quick):
                print(result, flush=True)
                lines.append(result)
    if arguments.write:
        table = "\n".join(lines) + "\n"
        old_table = re.compile(r"^Measured with Python .*\n\n(\|.*\n)+", re.MULTILINE)
        text, found = old_table.subn(lambda _: table, MANUAL.read_text())
        if found != 1:
            sys.exit(f"{MANUAL} has no table to replace")
        MANUAL.write_text(text)


if __name__ == "__main__":
    main()
