"""Be a hook that saves its payload as a fixture, and changes nothing."""

from __future__ import annotations

import os
import re
import time

from hookport import hosts
from hookport.codecs import Message
from hookport.codecs.payload import decode_object, to_command_input
from hookport.protocol.events import Event
from hookport.runtime.pipeline import DISK
from hookport.session.files import write_atomically
from hookport.session.storage import recordings_folder


def record(stdin: bytes, folder: str | os.PathLike[str] | None, host: str = hosts.DEFAULT) -> None:
    """Save what rules would be shown, a file for each event.

    Args:
        stdin: What the host sent. Claude Code's own bytes are kept as they came.
        folder: Where to save, in a subfolder for each event. None means the user's state folder.
        host: The agent that runs the hook.
    """
    payload = decode_object(stdin)
    sender = hosts.get(host).sender(payload) or hosts.get(host)
    request = sender.codec("command").decode(Message(sender, "command", "", payload, disk=DISK))
    folder = folder or recordings_folder(request.events[0].project)
    if sender.name == hosts.DEFAULT:
        _save(folder, request.events[0].hook_event_name, stdin)
    elif not request.is_extra:
        for event in request.events:
            save_event(event, folder)


def save_event(event: Event, folder: str | os.PathLike[str] | None = None) -> None:
    """Save one event as a script would be given it. As a rule, this has no opinion."""
    folder = folder or recordings_folder(event.project)
    _save(folder, event.hook_event_name, to_command_input(event, event).encode())


def _save(folder: str | os.PathLike[str], event: str, content: bytes) -> None:
    """The file appears whole, under a name of its own that sorts by time."""
    subfolder = re.sub(r"\W", "_", event, flags=re.ASCII)[:100]
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(seconds))
    name = f"{stamp}-{nanoseconds // 1000:06}-{os.urandom(6).hex()}.json"
    write_atomically(os.path.join(folder, subfolder, name), content, private=True)
