"""The file that lists a site's policies, where the entries themselves must never change.

The file is a policy too, so the entries run it like any other.
"""

from __future__ import annotations

import json
import os
from pathlib import Path

from hookport.config.edits import Edits
from hookport.install.site import Site

Listed = dict[str, list[str]]  # each recorded policy, and the events it refuses if it cannot load

_LIST_STARTS = "LISTED = "
_LIST_ENDS = "\npolicy = "
_HEAD = """\
# Written by `hookport install`: each policy, and the events it refuses if it does not load.
from hookport.runtime.wiring import listed_policies

"""


def read(edits: Edits, file: Path) -> Listed:
    """The policies that the file lists; none if it is missing or damaged."""
    text = (edits.read(file) or b"").decode(errors="replace")
    try:
        return dict(json.loads(text.partition(_LIST_STARTS)[2].rpartition(_LIST_ENDS)[0]))
    except (TypeError, ValueError):
        return {}


def write(edits: Edits, site: Site, file: Path, listed: Listed) -> None:
    """Write the file, or remove it if there is nothing to list."""
    if site.scope == "local":
        edits.ignore(file, bool(listed))
    if not listed:
        edits.write(file, None)
        return
    to_project = os.path.relpath(site.project, file.parent) if site.is_shared else "."
    # Python reads the same text as JSON does, as long as no character is escaped as a pair.
    data = json.dumps(listed, indent=4, ensure_ascii=False)
    call = f"listed_policies(__file__, {json.dumps(to_project)}, LISTED)"
    edits.write(file, f"{_HEAD}{_LIST_STARTS}{data}{_LIST_ENDS}{call}\n")
