"""The user's state folder, where hookport keeps all that is private.

    ~/.local/state/hookport/
        sessions/                      session state
        projects/NAME-CHECKSUM/
            log.jsonl, log.1.jsonl     the log
            recordings/EVENT/*.json    recorded payloads

None of it is in the project, where a commit or a built package could carry it off.
"""

from __future__ import annotations

import os

from hookport.session.project import checkout_of, main_checkout, root_of

SANDBOX = "HOOKPORT_SANDBOX"
"""The variable that names a folder to use instead, so that a trial leaves real sessions alone."""

FIXTURES = ".claude/fixtures"
"""Where a project keeps the payloads that it shares, and where earlier versions recorded."""

_RECORDINGS = "recordings"


def state_folder(*names: str) -> str:
    """The user's state folder, or a path within it. Nothing is made."""
    if sandbox := os.environ.get(SANDBOX):
        return os.path.join(sandbox, *names)
    states = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(states):  # A relative one would lead into the project.
        states = os.path.expanduser("~/.local/state")
    return os.path.join(states, "hookport", *names)


def project_storage(start: str | os.PathLike[str]) -> str:
    """The private folder of the project that a folder is in. A repository's worktrees share one."""
    from binascii import crc32  # `hashlib` would add 3 ms to each call that is logged.

    root = os.path.realpath(main_checkout(root_of(start)))
    return state_folder("projects", f"{os.path.basename(root)[:50]}-{crc32(os.fsencode(root)):08x}")


def find_storage(start: str | os.PathLike[str]) -> str:
    """The private folder to read from, for a command that is run in this folder.

    Outside git nothing may mark a project's root, so the nearest folder that has one counts.
    """
    folder = os.path.abspath(start)
    home = os.path.expanduser("~")
    while not checkout_of(folder) and folder not in (home, os.path.dirname(folder)):
        if os.path.isdir(found := project_storage(folder)):
            return found
        folder = os.path.dirname(folder)
    return project_storage(start)


def recordings_folder(start: str | os.PathLike[str]) -> str:
    """Where payloads are recorded for the project that a folder is in."""
    return os.path.join(project_storage(start), _RECORDINGS)


def find_recordings(start: str | os.PathLike[str]) -> list[str]:
    """The folders of payloads to use when a command names none: the user's, then the project's."""
    shared = (os.path.join(folder, FIXTURES) for folder in (root_of(start), os.path.abspath(start)))
    own = os.path.join(find_storage(start), _RECORDINGS)
    return list(filter(os.path.isdir, dict.fromkeys([own, *shared])))
