"""Fixtures: saved payloads to try hooks on.

A `.json` file holds one payload. A `.jsonl` file holds one payload a line, or is a host's own
transcript of a session, from which the payloads are rebuilt.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path, PurePath
from typing import Any, NamedTuple, NoReturn, Protocol, TypeVar, cast

from hookport import hosts
from hookport.codecs import Message
from hookport.codecs.payload import decode_object
from hookport.errors import HookportError
from hookport.limits import PAYLOAD_BYTES
from hookport.protocol.events import Event
from hookport.protocol.table import TABLE, event_from
from hookport.session.files import write_atomically
from hookport.session.project import root_of, started_in
from hookport.session.state import apart_from_real_sessions

StrPath = str | os.PathLike[str]
Json = TypeVar("Json")

_LINES_SUFFIXES = (".jsonl", ".ndjson")
# In a saved fixture, this stands for the root of the project.
_ANY_CLONE = "/your/project"
# The fields of tools that hold a file's text.
_FILE_TEXTS = frozenset(
    ("content", "old_string", "new_string", "new_source", "oldString", "newString", "originalFile")
)
# `hookport record` starts each file's name with the time.
_RECORDED_NAME = re.compile(r"\d{8}T\d{6}-\d{6}-")


class TranscriptReader(Protocol):
    """What a host's `transcript` class does. One instance reads one file's records, in order."""

    def __init__(self, path: str) -> None: ...

    @staticmethod
    def recognizes(record: dict[str, Any]) -> bool:
        """Whether a file that starts with this record is one of the host's transcripts."""

    @staticmethod
    def is_side_file(path: PurePath) -> bool:
        """Whether this is a file that the host keeps beside its transcripts, and no fixture."""

    def read(self, record: dict[str, Any]) -> Iterable[dict[str, Any]]:
        """The payloads that are complete once this record is known."""

    def finish(self) -> Iterable[dict[str, Any]]:
        """The payloads that are left when the file ends."""


@dataclass(frozen=True)
class Fixture:
    """One payload. It is read when it is needed, so that a large corpus is never held whole."""

    place: str
    """Where it comes from: a file, or `file:line`."""
    read: Callable[[], bytes]
    """Returns its JSON."""
    cwd: str | None = None
    """The folder that stands in for the one it was recorded in."""
    recorded_in: str | None = None
    """The folder that it was recorded in, where that is not the payload's own `cwd`."""

    def load(self) -> Event:
        """A fresh copy of the event. Raises `HookportError`, naming the place and the cause."""
        try:
            event = event_from(_in_claudes_terms(decode_object(self.read())))
        except OSError as error:
            raise HookportError(f"{self.place}: {error.strerror}") from None
        except HookportError as error:
            raise HookportError(f"{self.place}: {error}") from None
        if self.cwd is None:
            return event
        old = str(self.recorded_in or event.raw.get("cwd"))
        payload = event.raw
        if os.path.isabs(old):
            payload = moved(payload, _ANY_CLONE if _is_within(old, _ANY_CLONE) else old, self.cwd)
        if not _is_within(str(payload.get("cwd")), self.cwd):
            payload["cwd"] = self.cwd
        return event_from(payload)


def _in_claudes_terms(payload: dict[str, Any]) -> dict[str, Any]:
    """Gemini's payloads have its own names for events. Copilot's in camelCase have none."""
    name = str(payload.get("hook_event_name") or "")
    if name in TABLE or not (name or payload.keys() & {"timestamp", "toolName"}):
        return payload
    for host in (host for host in map(hosts.get, hosts.names()) if host.native_hook):
        try:
            request = host.codec("command").decode(Message(host, "command", "unnamed", payload))
        except (AttributeError, LookupError, TypeError) as error:
            raise HookportError(f"the payload is not of {host.title}'s form: {error!r}") from None
        first, *others = (event.raw for event in request.events)
        if any(other["tool_input"] != first["tool_input"] for other in others):
            raise HookportError("this is several calls to a rule; use `hookport install --record`")
        if first["hook_event_name"] in TABLE:
            return dict(first)
    return payload


def load_fixture(path: StrPath, cwd: StrPath | None = None) -> Event:
    """Read the event in a file that holds one payload.

    Args:
        path: The file.
        cwd: A folder to stand in for the one that the payload was recorded in. Paths under the
            old folder are moved to it too.
    """
    return _for_a_test(_whole_file(os.fspath(path), _absolute(cwd)))


def load_fixtures(*places: StrPath, cwd: StrPath | None = None) -> Iterator[Event]:
    """Read the events in some files and folders, one at a time.

    Args:
        places: Files, and folders to search for them. A `.json` file holds one payload. A
            `.jsonl` file holds one a line, or is an agent's transcript of a session.
        cwd: A folder to stand in for the one that the payloads were recorded in. Paths under the
            old folder are moved to it too.
    """
    return map(_for_a_test, read_fixtures(*places, cwd=cwd))


def read_fixtures(*places: StrPath, cwd: StrPath | None = None) -> Iterator[Fixture]:
    """The fixtures in these files and folders.

    A place that is missing or has no fixture files raises `HookportError` at once. A file or
    a line that cannot be read is a fixture too, whose `load` says why.
    """
    files = [file for place in places for file in _files_at(os.fspath(place))]
    if places and not files:
        raise HookportError(f"no .json or .jsonl fixtures in {', '.join(map(str, places))}")
    return chain.from_iterable(map(partial(_fixtures_in, cwd=_absolute(cwd)), files))


def shell_call(line: str, cwd: StrPath) -> Fixture:
    """The payload that hooks get when the agent is about to run `line` in the folder `cwd`."""
    payload = {
        "session_id": "hookport-replay",
        "transcript_path": "",
        "cwd": os.path.abspath(cwd),
        "permission_mode": "default",
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": line},
        "tool_use_id": "toolu_replay",
    }
    return Fixture(line, json.dumps(payload).encode)


def save_fixture(fixture: Fixture, folder: Path) -> Path:
    """Write a fixture that works in any clone of the project, unless the folder has it already.

    Files are numbered, so that they are replayed in the order of saving. Only the user can read
    them, because a payload can hold a prompt or a file's contents.
    """
    project = os.getcwd()
    payload = moved(in_project(fixture, project), root_of(project), _ANY_CLONE)
    data = json.dumps(payload, indent=1).encode() + b"\n"
    ending = f"{hashlib.sha256(data).hexdigest()[:12]}.json"
    saved = list(folder.glob("case-*.json"))
    if same := [path for path in saved if path.name.endswith(ending)]:
        return same[0]
    numbers = (int(found[1]) for path in saved if (found := re.match(r"case-(\d+)-", path.name)))
    path = folder / f"case-{max(numbers, default=0) + 1:04}-{ending}"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(path, data, private=True)
    return path


def in_project(fixture: Fixture, project: str) -> dict[str, Any]:
    """A fixture's payload, as if it had been recorded in the folder `project`.

    One that comes from another machine or another checkout has its paths moved here.
    """
    payload = fixture.load().raw
    cwd, root = payload.get("cwd"), root_of(project)
    if fixture.cwd or not (cwd and isinstance(cwd, str)) or _is_within(cwd, root):
        return payload
    if not os.path.isabs(cwd):
        return payload | {"cwd": os.path.normpath(os.path.join(project, cwd))}
    if _is_within(cwd, _ANY_CLONE):
        return moved(payload, _ANY_CLONE, root)
    if not os.path.isdir(cwd):
        return moved(payload, fixture.recorded_in or started_in(payload) or cwd, project)
    other = root_of(cwd)
    is_a_project = any(os.path.exists(f"{other}/{name}") for name in (".git", ".claude"))
    if os.path.samefile(other, root) or (is_a_project and other != os.path.expanduser("~")):
        return moved(payload, other, root)
    return payload  # The agent had gone to a folder such as /tmp.


def moved(value: Json, old: str, new: str) -> Json:
    """A copy of a text or a JSON value, with each path under the folder `old` put under `new`.

    A path may stand anywhere in a text, such as a command. What a tool writes to a file is kept.
    """
    if not (old := old.rstrip("/")):
        return value
    folder = re.compile(rf"(?<![\w.~}}-]){re.escape(old)}(?![\w.-])")

    def move(inner: Any) -> Any:
        if isinstance(inner, dict):
            return {key: one if key in _FILE_TEXTS else move(one) for key, one in inner.items()}
        if isinstance(inner, list | tuple):
            return type(inner)(map(move, inner))
        if isinstance(inner, str) and old in inner:
            return folder.sub(lambda _: new, inner)
        return inner

    return cast(Json, move(value))


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _for_a_test(fixture: Fixture) -> Event:
    payload = fixture.load().raw
    if _is_within(str(payload.get("cwd")), _ANY_CLONE):
        payload = in_project(fixture, os.getcwd())
    return apart_from_real_sessions(event_from(payload))


def _absolute(folder: StrPath | None) -> str | None:
    return None if folder is None else os.path.abspath(folder)


def _transcript_readers() -> list[type[TranscriptReader]]:
    readers = (hosts.get(name).transcript for name in hosts.names())
    return [reader for reader in readers if reader]


def _files_at(place: str) -> list[str]:
    """The paths are absolute, because each fixture is run in a folder of its own."""
    if not os.path.exists(place):
        raise HookportError(f"{place}: there is no such fixture or folder")
    if not os.path.isdir(place):
        return [os.path.abspath(place)]
    readers = _transcript_readers()
    files = [
        path
        for path in Path(os.path.abspath(place)).rglob("*")
        if path.suffix.lower() in (".json", *_LINES_SUFFIXES)
        and not any(reader.is_side_file(path) for reader in readers)
    ]
    return [str(path) for path in sorted(files, key=_order_of_events)]


def _order_of_events(path: Path) -> tuple[str, str]:
    """Recordings are filed by event, but a rule with memory needs them as they happened."""
    return path.name if _RECORDED_NAME.match(path.name) else "", str(path)


def _whole_file(path: str, cwd: str | None) -> Fixture:
    def read() -> bytes:
        with open(path, "rb") as file:
            is_too_large = os.fstat(file.fileno()).st_size > PAYLOAD_BYTES
            return file.read(PAYLOAD_BYTES + 1 if is_too_large else -1)

    return Fixture(path, read, cwd)


def _unreadable(place: str, why: str) -> Fixture:
    def read() -> NoReturn:
        raise HookportError(why)

    return Fixture(place, read)


class _Line(NamedTuple):
    number: int
    offset: int
    data: bytes


def _fixtures_in(path: str, cwd: str | None) -> Iterator[Fixture]:
    if not path.lower().endswith(_LINES_SUFFIXES):
        yield _whole_file(path, cwd)
        return
    try:
        reader = _transcript_reader_for(path)
        if reader:
            yield from _transcript_fixtures(reader(path), path, cwd)
        else:
            for line in _lines(path):
                read = partial(_read_part, path, line.offset, len(line.data))
                yield Fixture(f"{path}:{line.number}", read, cwd)
    except OSError as error:
        yield _unreadable(path, str(error.strerror))
    except HookportError as error:
        yield _unreadable(path, str(error))


def _lines(path: str) -> Iterator[_Line]:
    """The lines that are not blank."""
    with open(path, "rb") as file:
        offset = 0
        for number, data in enumerate(iter(partial(file.readline, PAYLOAD_BYTES + 1), b""), 1):
            if len(data) > PAYLOAD_BYTES:
                raise HookportError(f"line {number} is over the limit for one payload")
            if b"\0" in data and number == 1:
                raise HookportError("JSON Lines must be saved as UTF-8")
            if data.strip():
                yield _Line(number, offset, data)
            offset += len(data)


def _read_part(path: str, offset: int, size: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(offset)
        return file.read(size)


def _transcript_reader_for(path: str) -> type[TranscriptReader] | None:
    """The first line that can be read shows what kind of file this is."""
    for line in _lines(path):
        try:
            record = decode_object(line.data)
        except HookportError:
            continue
        return next((reader for reader in _transcript_readers() if reader.recognizes(record)), None)
    return None


def _transcript_fixtures(reader: TranscriptReader, path: str, cwd: str | None) -> Iterator[Fixture]:
    # The agent may change folder as it works, so `cwd` stands in for the one it started in.
    first_folder: str | None = None

    def fixtures(payloads: Iterable[dict[str, Any]], place: str) -> Iterator[Fixture]:
        nonlocal first_folder
        for payload in payloads:
            first_folder = first_folder or payload.get("cwd")
            yield Fixture(place, json.dumps(payload).encode, cwd, first_folder)

    place = path
    for line in _lines(path):
        place = f"{path}:{line.number}"
        try:
            yield from fixtures(reader.read(decode_object(line.data)), place)
        except HookportError as error:
            yield _unreadable(place, str(error))
        except (KeyError, TypeError, AttributeError) as error:
            yield _unreadable(place, f"the transcript's record has an unknown shape: {error!r}")
    yield from fixtures(reader.finish(), place)
