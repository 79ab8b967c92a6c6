"""Be a hook that saves its payload as a fixture, and changes nothing."""

from __future__ import annotations

import os
import re
import time
from pathlib import Path

from hookport import hosts
from hookport.codecs.payload import decode_object, to_command_input

FOLDER = ".claude/fixtures"
_RECORDED = "*/????????T??????-??????-????????.json"
_IGNORE_ALL = "# Payloads hold prompts and file contents. Delete this file to commit them.\n*\n"


def record(stdin: bytes, folder: Path, host: str = hosts.DEFAULT) -> list[Path]:
    """Save what rules would be shown, a file for each event, and return the files.

    Args:
        stdin: What the host sent. Claude Code's own bytes are kept as they came.
        folder: Where to save, in a subfolder for each event.
        host: The agent that runs the hook.
    """
    payload = decode_object(stdin)
    sender = hosts.get(hosts.get(host).sender(payload) or host)
    exchange = sender.exchange("command")(sender, "", payload)
    if sender.name == hosts.DEFAULT:
        return [_save(folder, exchange.events[0].hook_event_name, stdin)]
    if exchange.is_answered_elsewhere(""):
        return []
    return [
        _save(folder, event.hook_event_name, to_command_input(event, event).encode())
        for event in exchange.events
    ]


def _save(folder: Path, event: str, content: bytes) -> Path:
    """The file appears whole, under a name of its own."""
    _prepare(folder)
    subfolder = folder / re.sub(r"\W", "_", event, flags=re.ASCII)[:100]
    subfolder.mkdir(mode=0o700, exist_ok=True)
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(seconds))
    path = subfolder / f"{stamp}-{nanoseconds // 1000:06}-{os.urandom(4).hex()}.json"
    draft = path.with_suffix(".part")
    draft.touch(mode=0o600, exist_ok=False)
    draft.write_bytes(content)
    return draft.rename(path)


def _prepare(folder: Path) -> None:
    """Keep a new folder private and out of git. If the user undoes that later, it stays undone."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    ignore = folder / ".gitignore"
    if ignore.exists() or any(folder.glob(_RECORDED)):
        return
    if folder.match(FOLDER):  # Another folder may have other uses.
        folder.chmod(0o700)
    ignore.write_text(_IGNORE_ALL)
