"""What the tests share."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from hookport import from_command_input, hosts
from hookport.codecs import Message
from hookport.runtime.pipeline import DISK, Pipeline

ROOT = Path(__file__).parent.parent
PAYLOADS = ROOT / "fixtures/payloads"
RECORDINGS = ".local/state/hookport/projects/*/recordings"  # a pattern, from the home folder
HOOKPORT = [sys.executable, "-m", "hookport"]


def payload(name, /, **fields):
    return json.loads((PAYLOADS / f"{name}.json").read_text()) | fields


def event(name, /, **fields):
    return from_command_input(json.dumps(payload(name, **fields)))


def bash(command, **fields):
    return event("PreToolUse", tool_input={"command": command}, **fields)


def measured(table):
    text = (ROOT / f"fixtures/measured/{table}.jsonl").read_text()
    return [json.loads(line) for line in text.split("\n") if line]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(content) if isinstance(content, str) else json.dumps(content))
    return path


def policy_file(path, rules):
    return write(path, "from hookport import *\npolicy = Policy()\n" + textwrap.dedent(rules))


def hookport(*arguments, stdin=b"", **options):
    data = stdin if isinstance(stdin, bytes) else json.dumps(getattr(stdin, "raw", stdin)).encode()
    argv = [*HOOKPORT, *map(str, arguments)]
    run = subprocess.run(argv, input=data, capture_output=True, timeout=120, **options)
    run.stdout, run.stderr = run.stdout.decode(), run.stderr.decode()
    return run


def hook(command, **options):
    return {"type": "command", "command": command, **options}


def settings(event_name, *handlers, **group):
    return {"hooks": {event_name: [{**group, "hooks": list(handlers)}]}}


def says(event_name, **own):
    """A shell line that prints an answer with these event-specific fields."""
    answer = json.dumps({"hookSpecificOutput": {"hookEventName": event_name, **own}})
    return f"printf '%s\\n' '{answer}'"


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def alive(pid):
    try:
        os.kill(pid, 0)
        return (
            not Path("/proc/self").exists() or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
        )
    except OSError:
        return False


def git(*arguments, cwd=None):
    if not shutil.which("git"):
        pytest.skip("needs git")
    who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.run(
        ["git", *who, *arguments], cwd=cwd, check=True, capture_output=True
    ).stdout


def pid_in(path):
    return int(eventually(lambda: os.path.exists(path) and Path(path).read_text().strip()))


def snapshot_of(folder):
    """Every file and link under a folder."""
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {
        str(path.relative_to(folder)): bytes(path.readlink())
        if path.is_symlink()
        else path.read_bytes()
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def decoded(host, via, name, body, base=None, disk=DISK):
    """The request that a host's codec makes of a message."""
    record = hosts.get(host)
    return record.codec(via).decode(Message(record, via, name, body, base, disk))


def encoded(request, *decisions):
    """What the host is answered, given a decision for each of the request's events."""
    fitted = Pipeline().fitted(request, request.merge(request, list(decisions)))
    return request.host.codec(request.via).encode(request, fitted)
