"""Be a hook that saves its payload as a fixture, and changes nothing."""

from __future__ import annotations

import os
import re
import time
from pathlib import Path

from hookport.codecs.payload import from_command_input

FOLDER = ".claude/fixtures"
_RECORDED = "*/????????T??????-??????-????????.json"
_IGNORE_ALL = "# Payloads hold prompts and file contents. Delete this file to commit them.\n*\n"


def record(stdin: bytes, folder: Path) -> Path:
    """The bytes are kept as they came. The file appears whole, under a name of its own."""
    event = re.sub(r"\W", "_", from_command_input(stdin).hook_event_name, flags=re.ASCII)[:100]
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    ignore = folder / ".gitignore"
    if not (ignore.exists() or any(folder.glob(_RECORDED))):  # later, its absence is a choice
        if folder.match(FOLDER):  # another folder may have other uses
            folder.chmod(0o700)
        ignore.write_text(_IGNORE_ALL)
    (folder / event).mkdir(mode=0o700, exist_ok=True)
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(seconds))
    path = folder / event / f"{stamp}-{nanoseconds // 1000:06}-{os.urandom(4).hex()}.json"
    draft = path.with_suffix(".part")
    draft.touch(mode=0o600, exist_ok=False)
    draft.write_bytes(stdin)
    return draft.rename(path)
