"""A model that follows a script, served on loopback."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Iterable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, TypeAlias

Request: TypeAlias = dict[str, Any]
ToolCall: TypeAlias = tuple[str, dict[str, Any] | str]
Reply: TypeAlias = str | ToolCall | list[ToolCall]
Turn: TypeAlias = Reply | Callable[[Request], Reply]


class ScriptedModel:
    """A server that speaks the Anthropic Messages format, and gives `turns` in order, then "done".

    Args:
        turns: Each is final text, a `(tool, arguments)` call, a list of parallel calls, or a
            function from the request to one of those.

    Attributes:
        url: Where it listens.
        requests: The body of each request that took a turn.
        asides: The requests that offered no tools, such as for a title. They take no turn.
    """

    def __init__(self, turns: Iterable[Turn] = ()) -> None:
        self.turns = list(turns)
        self.requests: list[Request] = []
        self.asides: list[Request] = []
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def saw(self, text: str) -> bool:
        """Whether any turn's request held this text."""
        return self.first_saw(text) is not None

    def first_saw(self, text: str) -> int | None:
        """The index of the first request that held this text, or None."""
        quoted = json.dumps(text)[1:-1]
        for index, request in enumerate(self.requests):
            if quoted in json.dumps(request):
                return index
        return None

    def close(self) -> None:
        """Stop the server."""
        self._server.shutdown()
        self._server.server_close()

    def respond(self, path: str, request: Request) -> dict[str, Any] | Iterator[dict[str, Any]]:
        """A JSON body, or the events of a stream. A subclass speaks another vendor's format."""
        if "count_tokens" in path:
            return {"input_tokens": 1}
        return _message_events(*self.reply_to(request))

    def offers_tools(self, request: Request) -> bool:
        """Whether the request is a turn of the conversation, rather than an aside."""
        return bool(request.get("tools"))

    def reply_to(self, request: Request) -> tuple[int, Reply]:
        """A number that no other reply has, and the next reply of the script."""
        with self._lock:
            serial = len(self.requests) + len(self.asides)
            if not self.offers_tools(request):
                self.asides.append(request)
                return serial, "a summary"
            upcoming = self.turns[len(self.requests) :] or ["done"]
            self.requests.append(request)
        turn = upcoming[0]
        return serial, turn(request) if callable(turn) else turn


def parts_of(reply: Reply) -> list[str | ToolCall]:
    """A reply as a list of texts and calls."""
    return [*reply] if isinstance(reply, list) else [reply]


class _Server(ThreadingHTTPServer):
    model: ScriptedModel

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Stay quiet, because a host that is interrupted hangs up in mid-reply."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = self.server.model.respond(self.path, request)
        if isinstance(response, dict):
            self._send("application/json", json.dumps(response))
        else:
            self._send("text/event-stream", "".join(map(_frame, response)))

    def _send(self, content_type: str, text: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the requests out of the test's output."""


def _frame(event: dict[str, Any]) -> str:
    heading = f"event: {event['type']}\n" if "type" in event else ""
    return f"{heading}data: {json.dumps(event)}\n\n"


def _message_events(serial: int, reply: Reply) -> Iterator[dict[str, Any]]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    for index, part in enumerate(parts_of(reply)):
        block: dict[str, Any]
        if isinstance(part, str):
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": part}
        else:
            tool, arguments = part
            block = {"type": "tool_use", "id": f"toolu_{serial}_{index}", "name": tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop_reason = "end_turn" if isinstance(reply, str) else "tool_use"
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}
    yield {"type": "message_stop"}
