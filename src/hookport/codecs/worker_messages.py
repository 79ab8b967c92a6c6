"""The lines that a bridge and the resident worker exchange (docs/embedding.md)."""

from __future__ import annotations

import json
import re
from typing import Annotated, Any, Literal

import msgspec

from hookport.codecs.payload import decode_object
from hookport.errors import HookportError

VERSION = 1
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
        raise BadRequestError(f"not a version {VERSION} request: {error}", line) from None
    if not (request.event or request.cancel):
        raise BadRequestError("the request has no `event`", line)
    return request


def write_message(**fields: object) -> str:
    """A line with the fields that are not None. It is ASCII, so a bridge may cut it anywhere."""
    given = {name: value for name, value in fields.items() if value is not None}
    return json.dumps({"v": VERSION, **given}, separators=(",", ":"), allow_nan=False) + "\n"
