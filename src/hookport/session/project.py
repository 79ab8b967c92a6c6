"""The project's folder, where no host has named it."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.protocol.events import Event

_LONGEST_PATH = 4096


def project_of(event: Event | None) -> str:
    """`cwd` follows the model's `cd`, but the transcript's folder is named after the project."""
    if named := os.environ.get("CLAUDE_PROJECT_DIR"):
        return named
    raw = event.raw if event else {}
    cwd = folder = str(raw.get("cwd") or os.getcwd())
    wanted = os.path.basename(os.path.dirname(str(raw.get("transcript_path"))))
    while wanted and folder.strip("/") and len(folder) < _LONGEST_PATH:
        if _transcript_folder(folder) == wanted:
            return folder
        folder = os.path.dirname(folder)
    return cwd


def _transcript_folder(path: str) -> str:
    dashes = (c if c.isascii() and c.isalnum() else "-" * (1 + (c > "\uffff")) for c in path)
    return "".join(dashes)
