"""Keep the standard streams for the host, out of the reach of rules and their children."""

from __future__ import annotations

import os
import sys

from hookport.limits import PAYLOAD_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


def claim_stdout() -> int:
    """A private descriptor for answers. Whatever else is printed goes to stderr from now on."""
    private = os.dup(1)
    os.dup2(2, 1)
    stream = os.fstat(private)

    def let_go() -> None:
        """A forked process that outlived the hook would keep the host waiting for the stream."""
        try:
            # Once the descriptor has been closed, its number may be another file's.
            if os.path.samestat(os.fstat(private), stream):
                os.dup2(os.open(os.devnull, os.O_WRONLY), private)
        except OSError:
            pass  # It is closed, so there is nothing to let go of.

    os.register_at_fork(after_in_child=let_go)
    return private


def claim_stdin() -> int:
    """A private descriptor for requests. A rule or child that reads stdin finds it empty."""
    private = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return private


def read_stdin() -> bytes:
    """All of stdin, or just enough to show that it is past the limit."""
    chunks, size = [], 0
    try:
        while size <= PAYLOAD_BYTES and (chunk := os.read(0, 1 << 16)):
            chunks.append(chunk)
            size += len(chunk)
    except OSError:
        pass  # A closed stdin counts as an empty one.
    return b"".join(chunks)


def write_all(descriptor: int, text: str) -> None:
    """Write the whole text as UTF-8, with no buffer that a fork or a crash could lose."""
    data = memoryview(text.encode(errors="backslashreplace"))
    while data:
        data = data[os.write(descriptor, data) :]


def exit_now(code: int) -> NoReturn:
    """End the scripts and exit, whatever a rule's threads are doing."""
    if process := sys.modules.get("hookport.process"):
        process.end_all()
    os._exit(code)
