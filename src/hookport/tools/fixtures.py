"""Payloads saved as files: one JSON object each."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hookport.codecs.payload import from_command_input
from hookport.errors import HookportError
from hookport.limits import PAYLOAD_BYTES
from hookport.protocol.events import Event
from hookport.protocol.table import event_from

StrPath = str | os.PathLike[str]
_PATH_FIELDS = ("cwd", "path", "directory")


def fixture_paths(*places: StrPath) -> list[str]:
    """Each file, and every `.json` file under each folder. Finding none is an error."""
    names = [os.fspath(place) for place in places]
    paths: list[str] = []
    for place in names:
        if os.path.isdir(place):
            paths += sorted(map(str, Path(place).rglob("*.json")))
        elif os.path.exists(place):
            paths.append(place)
        else:
            raise HookportError(f"{place}: there is no such fixture or folder")
    if not paths:
        raise HookportError(f"no .json fixtures in {', '.join(names)}")
    return paths


def load_fixture(path: StrPath, cwd: StrPath | None = None) -> Event:
    """`cwd` replaces the folder it was recorded in, in the paths under that folder too."""
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            event = from_command_input(file.read(PAYLOAD_BYTES + 1 if size > PAYLOAD_BYTES else -1))
    except OSError as error:
        raise HookportError(f"{path}: {error.strerror}") from None
    except HookportError as error:
        raise HookportError(f"{path}: {error}") from None
    if cwd is None:
        return event
    old, new = str(event.raw.get("cwd")).rstrip("/"), os.path.abspath(cwd)
    payload: dict[str, Any] = moved(event.raw, old, new) | {"cwd": new}
    if isinstance(payload.get("tool_input"), dict):
        payload["tool_input"] = moved(payload["tool_input"], old, new)
    return event_from(payload)


def load_fixtures(*places: StrPath, cwd: StrPath | None = None) -> Iterator[Event]:
    """The events in these files and folders, read one at a time."""
    return (load_fixture(path, cwd) for path in fixture_paths(*places))


def moved(fields: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    """The fields, with each path under `old` put under `new`."""
    return fields | {
        name: new + value[len(old) :]
        for name, value in fields.items()
        if name.endswith(_PATH_FIELDS) and f"{value}/".startswith(f"{old}/") and old
    }
