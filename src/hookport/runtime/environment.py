"""The environment that a policy names for itself, in a PEP 723 block at its top.

`environment.sh` has uv build it. That is shell, because a teammate has no hookport until it has
run. It leaves a copy of the policy in the environment, by which a changed block is noticed here.

An agent that goes ahead after a timeout must not wait that long. For those the launcher sets
`HOOKPORT_BUILD_SECONDS`, after which the event is refused while uv goes on. An event may wait
twice, in the launcher and here, and both must fit in the 45 s that Codex gives a prompt.

Every event checks the block, so this module imports little.
"""

from __future__ import annotations

import os
import re
import sys

from hookport.errors import HookportError

BUILDER = os.path.join(os.path.dirname(__file__), "environment.sh")
BUILD_SECONDS = 300
"""How long a host must be ready to wait for a build."""

_COPY = "built-from.py"
_START, _END = b"# /// script\n", b"\n# ///\n"
# `environment.sh` looks for the same.
_SOURCE = rb"""(?m)^#([^#\n]*[ "'])?hookport(\[[a-z,]*])? *(@|= *\{)"""

IS_BUILT = os.path.exists(os.path.join(sys.prefix, _COPY))
"""Whether this process started in an environment that was built for a policy."""


def block_of(file: str) -> bytes:
    """The lines inside a file's block. There are none if it has no block, or cannot be read."""
    try:
        with open(file, "rb") as opened:
            text = opened.read().replace(b"\r\n", b"\n") + b"\n"
    except OSError:
        return b""
    block, end, _ = text.partition(_START)[2].partition(_END)
    return block if end else b""


def names_environment(policy: str) -> bool:
    """Whether a policy's block says where hookport comes from. No other block is built."""
    block = block_of(policy)
    return bool(block and re.search(_SOURCE, block))


def has_uv() -> bool:
    """Whether uv is on PATH. Importing `shutil` for this would slow each event."""
    return any(os.access(os.path.join(folder, "uv"), os.X_OK) for folder in os.get_exec_path())


def python_for(policy: str) -> str | None:
    """The interpreter that must run a policy, or None if this one will do.

    Without uv, a hookport that the user installed stands in for the environment.
    Raises `HookportError` if the environment cannot be built.
    """
    block = block_of(policy)
    if not block or block == block_of(os.path.join(sys.prefix, _COPY)):
        return None
    if not (names_environment(policy) and (IS_BUILT or has_uv())):
        return None
    python = _build(policy)
    copy = os.path.join(python.removesuffix("/bin/python"), _COPY)
    if block_of(copy) == block:
        return python
    try:
        os.unlink(copy)
    except FileNotFoundError:
        pass  # Another event has noticed the change too.
    return _build(policy)


def enter_environment(policy: str) -> None:
    """Start this command again in the interpreter that must run a policy, unless this is it."""
    if python := python_for(policy):
        os.execv(python, [python, "-P", "-m", "hookport", *sys.argv[1:]])


def _build(policy: str) -> str:
    import subprocess

    with open(policy, "rb") as file:
        if file.read().startswith(b"\xef\xbb\xbf" + _START.rstrip()):
            raise HookportError(f"uv cannot read {policy}: save it without a byte order mark")
    run = subprocess.run(
        ["/bin/sh", BUILDER],
        env=os.environ | {"script": policy},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    said = os.fsdecode(run.stdout or run.stderr)
    if run.returncode:
        raise HookportError(said.removeprefix("hookport: "))
    return said
