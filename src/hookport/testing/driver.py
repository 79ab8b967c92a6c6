"""What every host's test driver shares: an empty environment, throw-away folders and a model."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from hookport.errors import HookportError
from hookport.testing.model import ScriptedModel, Turn

Argument = str | os.PathLike[str]


class Driver:
    """A real host that runs offline. Use it in a `with` block, which removes its folders.

    Args:
        turns: What the model answers, in order; see `ScriptedModel`.
        project: The name of the throw-away project's folder.

    Attributes:
        name: The host's name, as `--host` takes it.
        seconds: How long one process may run before it is killed.
        home: The throw-away home folder.
        project: The folder in which processes start.
        env: The whole environment of those processes.
        model: The scripted model, which keeps each request that it was sent.
    """

    name = ""
    seconds = 120.0
    model_class = ScriptedModel

    def __init__(self, turns: Iterable[Turn] = (), project: str = "project") -> None:
        self.root = Path(tempfile.mkdtemp(prefix="hookport-")).resolve()
        self.home = self.root / "home"
        self.project = self.root / project
        scratch = self.root / "tmp"
        for folder in (self.home, self.project, scratch):
            folder.mkdir(mode=0o700)
        self.model = self.model_class(turns)
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.home),
            "TMPDIR": str(scratch),
            "XDG_RUNTIME_DIR": str(scratch),
        }
        # Inside someone's repository, a host would take its hooks and its trust from that one.
        if any((folder / ".git").exists() for folder in self.root.parents):
            self.make_repository()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.model.close()
        shutil.rmtree(self.root, ignore_errors=True)

    def make_repository(self) -> None:
        """Make the project an empty git repository. Git need not be installed."""
        for folder in ("objects", "refs"):
            (self.project / ".git" / folder).mkdir(parents=True, exist_ok=True)
        self.write(".git/HEAD", "ref: refs/heads/main\n")

    def write(self, path: Argument, content: object) -> Path:
        """Write text, or anything else as JSON. A relative path is in the project."""
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return file

    def hookport(self, *arguments: Argument) -> subprocess.CompletedProcess[str]:
        """Run a hookport command in the throw-away project."""
        return self.execute(sys.executable, "-m", "hookport", *arguments)

    def install(self, *arguments: Argument) -> None:
        """Run `hookport install` for this host. Raises `HookportError` if it fails."""
        result = self.hookport("install", "--host", self.name, *arguments)
        if result.returncode:
            raise HookportError(result.stdout + result.stderr)

    def run(self, prompt: str, *flags: Argument) -> subprocess.CompletedProcess[str]:
        """Send one prompt and wait for the host to exit. `flags` go on its command line."""
        raise NotImplementedError

    def execute(self, *argv: Argument) -> subprocess.CompletedProcess[str]:
        """Run any program in the project and the environment, with nothing on its stdin."""
        with self.start(*argv) as process:
            stdout, stderr = process.communicate("")
        return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)

    @contextmanager
    def start(self, *argv: Argument) -> Iterator[subprocess.Popen[str]]:
        """A process with piped streams, whose group is killed when the time or the block ends."""
        with subprocess.Popen(
            argv,
            cwd=self.project,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:

            def kill() -> None:
                if process.poll() is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)

            limit = threading.Timer(self.seconds, kill)
            limit.start()
            try:
                yield process
            finally:
                overdue = limit.finished.is_set()
                limit.cancel()
                kill()
        if overdue:
            raise TimeoutError(f"{argv[0]} took over {self.seconds:g} s")


def find_installed(modules: Argument, pattern: str) -> Path:
    """The file under `node_modules` that a glob matches. The shortest name is the plain build."""
    found = list(Path(modules).resolve().glob(pattern))
    if not found:
        raise HookportError(f"{modules} has no {pattern}; install the host there with npm")
    return min(found, key=lambda path: len(str(path)))
