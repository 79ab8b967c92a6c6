"""For a host's reader of conversations: writes what it finds as Claude Code's records."""

from __future__ import annotations

from hookport.codecs import Message
from hookport.errors import HookportError
from hookport.hosts.shared.calls import as_it_is

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from hookport.hosts.shared.calls import Arguments, ShownCall
    from hookport.protocol.host import Host
    from hookport.protocol.transcript import Payload, Record


class Conversation:
    """Is told what was said, in order.

    Args:
        host: The agent.
        show: Its codec's function, which gives a call in Claude Code's terms.
        payload: That of the event for which the conversation is read.

    Attributes:
        records: The result.
        cwd: The folder that the paths of the next calls start from.
        timestamp: When the next records were written, if the host says.
    """

    def __init__(
        self,
        host: Host,
        show: Callable[[Message, str, Arguments], list[ShownCall]],
        payload: Payload,
    ) -> None:
        self.records: list[Record] = []
        self.cwd = payload.get("cwd", "")
        self.timestamp: str | None = None
        self._host = host
        self._show = show
        self._session = payload.get("session_id", "")
        self._open_calls: dict[str, list[str]] = {}
        self._reply = 0

    def prompt(self, text: str) -> None:
        """What the user typed, or a subagent's task."""
        if text:
            self._add("user", text)

    def feedback(self, text: str) -> None:
        """What a hook or the host told the model."""
        if text:
            self._add("user", text, isMeta=True)

    def new_reply(self) -> None:
        """What the model says next is no part of its last reply."""
        self._reply += 1

    def text(self, text: str) -> None:
        """What the model said."""
        if text:
            self._add("assistant", [{"type": "text", "text": text}])

    def call(self, id: str, tool: str, given: object, **body: Any) -> None:
        """A call in the host's own terms. `body` is what else its codec reads in a message."""
        arguments = given if isinstance(given, dict) else {"input": given}
        message = Message(self._host, self._host.ways_in[0], "PreToolUse", body, {"cwd": self.cwd})
        try:
            calls = self._show(message, tool, arguments)
        except (HookportError, TypeError, ValueError):  # A malformed call is saved as well.
            calls = [as_it_is(tool, arguments)]
        # A patch is a call for each of its files.
        ids = [f"{id}-{index}" if index else id for index in range(len(calls))]
        self._open_calls[id] = ids
        for own_id, call in zip(ids, calls, strict=True):
            block = {"type": "tool_use", "id": own_id, "name": call.tool, "input": call.arguments}
            self._add("assistant", [block], hookportFields={"host_tool_name": tool, **call.facts})

    def result(self, id: str, text: str, failed: bool = False) -> None:
        """What a call gave the model."""
        for own_id in self._open_calls.pop(id, ()):
            block = {"type": "tool_result", "tool_use_id": own_id, "content": text}
            self._add("user", [block | {"is_error": failed}])

    def _add(self, role: str, content: str | list[Record], **more: object) -> None:
        message: Record = {"role": role, "content": content}
        if role == "assistant":
            message["id"] = f"msg_{self._reply}"
        else:
            self.new_reply()
        record = {"type": role, "message": message, "sessionId": self._session, "cwd": self.cwd}
        self.records.append(
            record | ({"timestamp": self.timestamp} if self.timestamp else {}) | more
        )
