"""What passes between a bridge and the server (docs/embedding.md), and on to a version."""

from __future__ import annotations

import json
import re
from typing import Annotated, Any, Literal

import msgspec

from hookport.codecs.payload import decode_object
from hookport.errors import HookportError

Fields = dict[str, Any]

PROTOCOL = 1
BEAT_SECONDS = 0.25
"""How often each process shows that it is alive."""
_HEAD = re.compile(rb'"id":\s*(\d{1,18})')


class Request(msgspec.Struct):
    """One line from a bridge: an event to answer, or the cancellation of an earlier one."""

    v: Literal[1]
    id: int
    event: str = ""
    input: dict[Any, Any] = {}
    base: dict[Any, Any] = {}
    seconds: Annotated[float, msgspec.Meta(gt=0)] | None = None
    cancel: bool = False


class BadRequestError(HookportError):
    """A line that is no request. Its `id` is the one that the line starts with, if any."""

    def __init__(self, cause: str, line: bytes) -> None:
        super().__init__(cause)
        found = _HEAD.search(line, 0, 64)  # The id comes early, so that even this has a reply.
        self.id = int(found[1]) if found else None


def read_request(line: bytes) -> Request:
    """The request in one line. Raises `BadRequestError`."""
    try:
        request = msgspec.convert(decode_object(line), Request)
    except HookportError as error:
        raise BadRequestError(str(error), line) from None
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BadRequestError(f"not a version {PROTOCOL} request: {error}", line) from None
    if not (request.event or request.cancel):
        raise BadRequestError("the request has no `event`", line)
    return request


def write_message(**fields: object) -> str:
    """A line with the fields that are not None. It is ASCII, so a bridge may cut it anywhere."""
    given = {name: value for name, value in fields.items() if value is not None}
    return json.dumps({"v": PROTOCOL, **given}, separators=(",", ":"), allow_nan=False) + "\n"


class Held(msgspec.Struct):
    """Context that waits for an event to carry it. The server keeps it, since versions end."""

    text: str
    is_for_prompt: bool = False


# From the server to a version. A `Request` that cancels is passed on as it is.


class Ask(msgspec.Struct):
    """Answer a request.

    Attributes:
        request: The request.
        held: The session's context that waits for an event.
        waited: The seconds since the request came.
        is_final: Whether to answer even if a file has changed, since no newer version is to be had.
        load_error: Why the newest version did not load, if the user should hear of it.
    """

    request: Request
    held: list[Held]
    waited: float = 0.0
    is_final: bool = False
    load_error: str | None = None


class Leave(msgspec.Struct):
    """No more requests will come: exit when the work in hand is done."""


# From a version to the server.


class Started(msgspec.Struct):
    """The policy has loaded, or there is an `error`."""

    error: str | None


class Outdated(msgspec.Struct):
    """This request is for a newer version."""

    id: int


class Status(msgspec.Struct):
    """What a bridge must know of the rules. The names are those that the bridge is told.

    Attributes:
        closed: The events to deny when there is no answer.
        guards: The configuration files that hold rules for events that gate an action.
        events: The events that have rules, unless the policy did not load.
    """

    closed: list[str]
    guards: list[str]
    events: list[str] | None = None


class Refused(msgspec.Struct):
    """One rule has refused. This is the answer if another one then ends the process."""

    id: int
    answer: Fields


class Reply(msgspec.Struct):
    """The fields of the reply to a request, and the held context that it could not carry."""

    id: int
    fields: Fields
    held: list[Held]


class Late(msgspec.Struct):
    """A background script has answered: fields to send at once, and context to hold."""

    fields: Fields
    session: str
    held: list[Held]


class Beat(msgspec.Struct):
    """The process is alive."""


ToVersion = Ask | Request | Leave
FromVersion = Started | Outdated | Status | Refused | Reply | Late | Beat


def session_of(request: Request) -> str:
    """The id of the session that a request belongs to."""
    return str(request.base.get("session_id") or request.input.get("session_id"))
