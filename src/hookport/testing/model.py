"""A model that follows a script, served on loopback in the Anthropic Messages format."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Iterable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, TypeAlias

ToolCall: TypeAlias = tuple[str, dict[str, Any]]
Reply: TypeAlias = str | ToolCall | list[ToolCall]
Turn: TypeAlias = Reply | Callable[[dict[str, Any]], Reply]


class ScriptedModel:
    """Gives `turns` in order, then "done".

    A turn is final text, a `(tool, arguments)` call, a list of parallel calls, or a function from
    the request to one of those. Requests that offer no tools (titles, summaries) take no turn, and
    are kept in `asides`.
    """

    def __init__(self, turns: Iterable[Turn] = ()) -> None:
        self.turns = list(turns)
        self.requests: list[dict[str, Any]] = []
        self.asides: list[dict[str, Any]] = []
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def saw(self, text: str) -> bool:
        """Whether any turn's request held this text."""
        return self.first_saw(text) is not None

    def first_saw(self, text: str) -> int | None:
        """The index of the first request that held it."""
        quoted = json.dumps(text)[1:-1]
        holding = (n for n, request in enumerate(self.requests) if quoted in json.dumps(request))
        return next(holding, None)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def reply_to(self, request: dict[str, Any]) -> tuple[int, Reply]:
        with self._lock:
            serial = len(self.requests) + len(self.asides)
            if not request.get("tools"):
                self.asides.append(request)
                return serial, "a summary"
            upcoming = self.turns[len(self.requests) :] or ["done"]
            self.requests.append(request)
        turn = upcoming[0]
        return serial, turn(request) if callable(turn) else turn


class _Server(ThreadingHTTPServer):
    model: ScriptedModel

    def handle_error(self, request: Any, client_address: Any) -> None:
        pass  # a host that is interrupted hangs up in mid-reply


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count_tokens" in self.path:
            self._send("application/json", json.dumps({"input_tokens": 1}))
            return
        events = _stream(*self.server.model.reply_to(request))
        frames = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        self._send("text/event-stream", "".join(frames))

    def _send(self, content_type: str, text: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _stream(serial: int, reply: Reply) -> Iterator[dict[str, Any]]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    parts: list[str | ToolCall] = [*reply] if isinstance(reply, list) else [reply]
    for index, part in enumerate(parts):
        block: dict[str, Any]
        if isinstance(part, str):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
        else:
            call_id = f"toolu_{serial}_{index}"
            block = {"type": "tool_use", "id": call_id, "name": part[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(part[1])}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop_reason = "end_turn" if isinstance(reply, str) else "tool_use"
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}
    yield {"type": "message_stop"}
