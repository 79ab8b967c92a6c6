"""The interpreter that `install --python` names."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys

from hookport.errors import HookportError

_SHOW_ITSELF = "import sys, hookport.install.interpreter; print(sys.executable)"


def interpreter_at(name: str) -> str:
    """The absolute path that an interpreter gives for itself. It must have this hookport too.

    `name` is a path, a virtual environment's folder, or a program on PATH.
    """
    program = shutil.which(os.path.join(name, "bin/python") if os.path.isdir(name) else name)
    if program is None:
        raise HookportError(f"--python: {name} is not an interpreter that can be started")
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
