"""What the tests of installing share."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from release.stored import bash_payload
from release.stored import hookport as forked
from support import hook, settings, write

from hookport import config
from hookport.config.layout import file_faults

RULES = """
    policy.on(PreToolUse, matcher="Bash")(lambda e: deny("no"))
    policy.on(Stop)(lambda e: None)
"""
WAYS = [["--via", "command"], ["--via", "mod"], ["--host", "omp"], ["--host", "opencode"]]


@cache
def build_the_models():
    """Pydantic builds a model on first use, which would otherwise be in every fork."""
    with TemporaryDirectory() as folder:
        file = write(Path(folder, "settings.json"), settings("Stop", hook("true")))
        file_faults("claude", file)
        config.load_settings(file)


def hookport(*arguments):
    build_the_models()
    return forked(*map(str, arguments))


def entries(project, name="settings.local.json"):
    """The handlers in one of Claude Code's settings files, by event."""
    hooks = json.loads((project / ".claude" / name).read_bytes()).get("hooks", {})
    return {event: [h for group in hooks[event] for h in group["hooks"]] for event in hooks}


def start(handler, folder, payload=None, shell="/bin/sh", **variables):
    """Run a handler as a host does that started in `folder`, and that knows only `command`."""
    return subprocess.run(
        [shell, "-c", handler["command"]],
        input=json.dumps(payload or bash_payload("ls")),
        env=os.environ | {"CLAUDE_PROJECT_DIR": str(folder), "PATH": "/usr/bin:/bin"} | variables,
        cwd=folder,
        capture_output=True,
        text=True,
    )
