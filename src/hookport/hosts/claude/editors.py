"""Cursor and VS Code, which run the entries in Claude Code's settings with payloads of their own.

Neither is supported, and neither could be run for a test: their payloads are known from public
reports. So only their shell tool is translated, the only verdict is deny, and the user is told.
"""

from __future__ import annotations

from hookport.codecs import Codec, Message, Request
from hookport.codecs.command import CODEC as CLAUDES_CODEC
from hookport.codecs.command import CommandRun
from hookport.hosts.shared.calls import ShownCall, tool_request
from hookport.hosts.shared.hooks import json_line
from hookport.protocol.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hookport.protocol.decision import Decision


def _editor(name: str, title: str, codec: str) -> Host:
    return Host(
        name,
        title,
        effects=lambda spec, via: frozenset(["user_message", "deny"]),
        codecs={"command": f"{__name__}:{codec}"},
        layout="hookport.hosts.claude.files:LAYOUT",
        installer="",
        wiring=(),
        not_covered=(),
        halts_at_once=True,
        notice=f"hookport does not support {title}. Rules for Bash are shown its shell commands; "
        "its other tools and events are not covered.",
    )


def _decode_cursor(message: Message) -> Request:
    """Other tools keep Cursor's name for the event, which no rule is for."""
    body = message.body
    roots = body.get("workspace_roots") or [""]
    fields = {"session_id": body.get("conversation_id", ""), **body}
    fields["cwd"] = body.get("cwd") or roots[0]
    if body.get("hook_event_name") != "preToolUse":
        return Request(message, [fields], is_extra=True)
    if body.get("tool_name") != "Shell":
        return Request(message, [fields])
    if len(roots) > 1 and not body.get("cwd"):
        fields["command_cwd"] = None
    return _shell_request(message, fields)


def _decode_vs_code(message: Message) -> Request:
    """The `timestamp` goes, or a script that is given this event would take it for Copilot's."""
    fields = {key: value for key, value in message.body.items() if key != "timestamp"}
    return _shell_request(message, fields | {"command_cwd": fields.get("cwd")})


def _shell_request(message: Message, fields: dict[str, Any]) -> Request:
    fields = {"tool_use_id": "", **fields, "hook_event_name": "PreToolUse"}
    fields["transcript_path"] = fields.get("transcript_path") or ""
    return tool_request(message, fields, lambda _, tool, given: [ShownCall("Bash", given)], [])


def _encode(request: Request, decision: Decision) -> CommandRun:
    """Refuse by exit code too, and put each text on stderr too, in case the JSON is not read."""
    texts = [decision.reason, decision.user_message]
    stderr = "".join(f"{text}\n" for text in texts if text)
    if decision.verdict == "deny":
        return CommandRun(2, CLAUDES_CODEC.encode(request, decision).stdout, stderr)
    stdout = json_line({"systemMessage": decision.user_message}) if decision.user_message else ""
    return CommandRun(0, stdout, stderr)


CURSOR_CODEC = Codec(_decode_cursor, _encode)
VS_CODE_CODEC = Codec(_decode_vs_code, _encode)
CURSOR = _editor("cursor", "Cursor", "CURSOR_CODEC")
VS_CODE = _editor("vscode", "VS Code", "VS_CODE_CODEC")
