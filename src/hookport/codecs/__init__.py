"""Claude Code's wire formats, and the interface that every host's codec has. There is no I/O here.

A `Codec` is two functions. `decode` turns a host's `Message` into a `Request`, whose events are in
Claude Code's terms. `encode` spells a decision that `fit` has already made one the host can carry.
"""

from __future__ import annotations

import os

from hookport.protocol.table import event_from, spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from hookport.protocol.decision import Decision
    from hookport.protocol.host import Host


class Disk:
    """What a codec may ask about files, since some hosts read a path by what is there.

    Args:
        exists: Tells whether there is anything at a path.
        walk: Lists the folders below one, as `os.walk` does.
        resolve: Gives an absolute path without symbolic links, as `os.path.realpath` does.
    """

    def __init__(
        self,
        exists: Callable[[str], bool] = lambda path: False,
        walk: Callable[[str], Iterable[tuple[str, list[str], list[str]]]] = lambda folder: (),
        resolve: Callable[[str], str] = os.path.normpath,
    ) -> None:
        self.exists = exists
        self.walk = walk
        self.resolve = resolve


EMPTY_DISK = Disk()


class Message:
    """What a host has sent, as it sent it.

    Args:
        host: The host.
        via: The way in.
        name: The event, under Claude Code's name for it, as the bridge or the hook's entry gives
            it. It may be empty if the body says.
        body: The host's JSON.
        base: Fields of the session that the body lacks, such as `cwd`.
        disk: Answers the codec's questions about files.
    """

    def __init__(
        self,
        host: Host,
        via: str,
        name: str,
        body: dict[str, Any],
        base: Mapping[str, Any] | None = None,
        disk: Disk = EMPTY_DISK,
    ) -> None:
        self.host = host
        self.via = via
        self.name = name
        self.body = body
        self.base = base or {}
        self.disk = disk


class Request:
    """A message as the events that rules are shown.

    Args:
        message: The message.
        payloads: It in Claude Code's terms: one payload, or one for each file of a patch. Without
            them the body could not be read, and the request is good only for a refusal.
        merge: Makes one decision for the host from those for the events, no weaker than any.
        is_extra: Whether Claude Code would not have sent this to the entry, so that no rule runs.
    """

    def __init__(
        self,
        message: Message,
        payloads: list[dict[str, Any]] | None = None,
        merge: Callable[[Request, list[Decision]], Decision] = lambda _, decisions: decisions[0],
        is_extra: bool = False,
    ) -> None:
        self.message = message
        self.host = message.host
        self.via = message.via
        self.events = list(map(event_from, payloads or [{"hook_event_name": message.name}]))
        self.spec = spec_of(self.events[0])
        self.merge = merge
        self.is_extra = is_extra
        if not self.host.native:
            for event in self.events:  # A hook that was written for this host gets what it sent.
                vars(event)["_sent"] = self.host.name, message.body
                vars(event)["_read_conversation"] = self.host.conversation_reader(message.body)


class Codec:
    """One wire format.

    Args:
        decode: Reads a message. Raises `HookportError` for one that cannot be read.
        encode: Gives the answer to a request, exactly as the host accepts it.
    """

    def __init__(
        self, decode: Callable[[Message], Request], encode: Callable[[Request, Decision], Any]
    ) -> None:
        self.decode = decode
        self.encode = encode
