"""The interpreter that runs a policy, which need not be the one that runs `install` or `status`."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from hookport.errors import HookportError
from hookport.install.line import LAUNCHER
from hookport.install.needs import Needs
from hookport.runtime.environment import BUILD_SECONDS, IS_BUILT

_SHOW_ITSELF = "import sys, hookport.cli.hook; print(sys.executable)"
_LOAD_SECONDS = 60


class NoLastingInterpreterError(HookportError):
    """This interpreter is about to vanish, and nothing else could run the policy."""


def is_temporary(folder: str | Path) -> bool:
    """Whether an environment is inside a cache, as those of `uvx` and `pipx run` are.

    A cache says that it is one with a tag file. uv also tags each environment itself.
    """
    return any((above / "CACHEDIR.TAG").is_file() for above in Path(folder).resolve().parents)


def own_interpreter() -> str | None:
    """This interpreter, unless it is one that may be gone or changed tomorrow."""
    return None if IS_BUILT or is_temporary(sys.prefix) else sys.executable


def interpreter_at(name: str) -> str:
    """The absolute path that an interpreter gives for itself. It must have this hookport too.

    `name` is a path, a virtual environment's folder, or a program on PATH.
    """
    program = shutil.which(os.path.join(name, "bin/python") if os.path.isdir(name) else name)
    if program is None:
        raise HookportError(f"--python: {name} is not an interpreter that can be started")
    if is_temporary(Path(program).absolute().parent.parent):
        raise HookportError(f"--python: {program} is in a cache, from which it may vanish")
    if os.path.abspath(program) == sys.executable:
        return sys.executable
    run = subprocess.run(
        [os.path.abspath(program), "-P", "-c", _SHOW_ITSELF],
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if run.returncode or not run.stdout:
        raise HookportError(
            f"--python: {program} lacks hookport, or has an older one. Install it there from the "
            f"source that this one came from: `{program} -m pip install PATH-TO-THAT-SOURCE`"
        )
    return os.fsdecode(run.stdout.splitlines()[-1])


@cache
def has_hookport(python: str) -> bool:
    """Whether an interpreter is still there, with a hookport that today's entries can start."""
    try:
        return bool(interpreter_at(python))
    except (HookportError, OSError):
        return False


def needs_in(python: str, host: str, reference: str, folder: str | None = None) -> Needs:
    """What a policy needs, as an interpreter finds it. Raises `HookportError` with the cause."""
    argv = [python, "-P", "-m", "hookport", "hook", LAUNCHER, host, "needs", reference]
    return _needs(argv, folder)


def needs_by(launcher: Path, host: str, reference: str) -> Needs:
    """The same, as found by whichever hookport a launcher starts for an agent.

    `uvx` puts its hookport on PATH for this one command, so an agent would not find that.
    """
    lasting = (one for one in os.get_exec_path() if not is_temporary(os.path.dirname(one)))
    return _needs([str(launcher), host, "needs", reference], PATH=os.pathsep.join(lasting))


def _needs(argv: list[str], folder: str | None = None, **variables: str) -> Needs:
    """A process of its own also keeps one policy's modules, and its exit, from another's."""
    try:
        run = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            cwd=folder,
            env=os.environ | variables,
            timeout=_LOAD_SECONDS + BUILD_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise HookportError(f"hookport cannot be started: {error}") from None
    try:
        answer = json.loads(run.stdout)
        if "error" not in answer:
            return Needs.from_json(run.stdout)
    except (ValueError, LookupError, TypeError):
        said = " ".join(run.stderr.splitlines()[-2:]).removeprefix("hookport: ")
        raise HookportError(said or f"{argv[0]} ended before the policy had loaded") from None
    raise HookportError(answer["error"])
