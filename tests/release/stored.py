"""Put back the files that earlier releases wrote, and start hookport as those files do."""

import hashlib
import json
import multiprocessing
import os
import pkgutil
import subprocess
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile

from hookport.__main__ import main

DATA = Path(__file__).parents[2] / "fixtures/release"


def restore(name, project, home):
    """Write the files of `written/NAME.json` into these folders, and return their paths."""
    folders = {"project": project, "home": home}
    digest = hashlib.sha256(bytes(project)).hexdigest()
    placeholders = {"@PYTHON@": sys.executable, "@PROJECT@": project, "@HOME@": home}
    placeholders["@DIGEST@"] = digest
    paths = []
    for place, stored in json.loads((DATA / f"written/{name}.json").read_text())["files"].items():
        folder, _, relative = place.replace("@SHORT_DIGEST@", digest[:8]).partition("/")
        path = folders[folder] / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        if "link" in stored:
            path.symlink_to(stored["link"])
        elif "bridge" in stored:
            path.write_bytes((DATA / "bridges" / stored["bridge"]).read_bytes())
        else:
            text = stored["text"]
            for placeholder, value in placeholders.items():
                text = text.replace(placeholder, str(value))
            path.write_text(text)
        paths.append(path)
    return paths


def path_with_hookport(path):
    """A PATH on which an installation at project scope finds the hookport under test."""
    return f"{Path(sys.executable).parent}{os.pathsep}{path}"


def host_environment():
    """The variables of a process that a host starts in the current folder."""
    path = path_with_hookport(os.environ["PATH"])
    return os.environ | {"CLAUDE_PROJECT_DIR": os.getcwd(), "PATH": path}


def run(argv, *messages):
    """Run a program to its end, with each message as a line of JSON on its stdin."""
    stdin, env = as_lines(messages), host_environment()
    return subprocess.run(argv, input=stdin, env=env, capture_output=True, text=True, timeout=120)


def as_lines(messages):
    return "".join(json.dumps(message) + "\n" for message in messages)


def hookport(*arguments, messages=()):
    """Like `run` for a hookport command, in a fork, since its imports cost more than its work."""
    import_everything()
    with TemporaryFile("w+") as stdin, TemporaryFile("w+") as out, TemporaryFile("w+") as err:
        stdin.write(as_lines(messages))
        stdin.seek(0)
        fork = multiprocessing.get_context("fork")
        child = fork.Process(target=be_hookport, args=(arguments, [stdin, out, err]), daemon=True)
        child.start()
        child.join()
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(arguments, child.exitcode, out.read(), err.read())


@cache
def import_everything():
    for module in pkgutil.walk_packages(import_module("hookport").__path__, "hookport."):
        import_module(module.name)


def be_hookport(arguments, streams):
    for descriptor, stream in enumerate(streams):
        os.dup2(stream.fileno(), descriptor)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", closefd=False)
    os.environ.update(host_environment())
    sys.argv = ["hookport", *arguments]
    main()


def payload(event, **fields):
    base = {"session_id": "one", "transcript_path": "", "cwd": os.getcwd()}
    return {**base, "hook_event_name": event, **fields}


def bash_payload(command):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "call"}
    return payload("PreToolUse", **call)


def bash_request(number, host, command):
    """The line that the released bridge for this host sends before a shell command runs."""
    base = {"session_id": "one", "transcript_path": "", "cwd": os.getcwd()}
    request = {"v": 1, "id": number, "event": "PreToolUse", "base": base}
    if host == "claude":
        return request | {"input": {"tool": "Bash", "tool_use_id": "call", "command": command}}
    call = {"tool": "bash", "id": "call", "args": {"command": command}}
    if host == "omp":
        call |= {"home": os.environ["HOME"], "conflicted": []}
        request["seconds"] = 28
    return request | {"input": call}


def replies(finished):
    """A finished worker's replies, by the id of their request."""
    assert finished.returncode == 0, finished.stderr
    messages = [json.loads(line) for line in finished.stdout.splitlines()]
    return {message["id"]: message for message in messages if "id" in message}


def refusal(finished):
    """Why a command hook refused a PreToolUse event, in either form. None if it did not."""
    if finished.returncode == 2:
        return finished.stderr.strip()
    assert finished.returncode == 0, finished.stderr
    answer = json.loads(finished.stdout or "{}").get("hookSpecificOutput", {})
    if answer.get("permissionDecision") == "deny":
        return answer["permissionDecisionReason"]
    return None
