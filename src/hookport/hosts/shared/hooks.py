"""For the codec of a host whose command hooks resemble Claude Code's, but differ in their names."""

from __future__ import annotations

import json

from hookport.codecs import Message, Request
from hookport.codecs.command import CommandRun
from hookport.hosts.shared.calls import from_updated_output, text_of, tool_request
from hookport.protocol.table import spec_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from hookport.hosts.shared.calls import Arguments, Blocks, ShownCall
    from hookport.protocol.decision import Decision

_AFTER_A_CALL = {"PostToolUse", "PostToolUseFailure"}


def hook_request(
    message: Message,
    fields: dict[str, Any],
    show: Callable[[Message, str, Arguments], list[ShownCall]],
    result: Callable[[dict[str, Any]], tuple[Blocks, bool]],
    is_extra: bool = False,
) -> Request:
    """The request for a hook's stdin.

    Args:
        message: The host's message.
        fields: It under Claude Code's event and field names, with its tool call as it was.
        show: Gives the calls that rules are shown for one of the host's.
        result: Finds in `fields` what a tool gave the model, and whether Claude Code would count
            the call as failed.
        is_extra: Whether the host raises this event where Claude Code raises none.
    """
    fields = {"session_id": "", **message.base, **fields}
    fields["transcript_path"] = fields.get("transcript_path") or ""
    if not spec_of(str(fields.setdefault("hook_event_name", message.name))).has_tool:
        return Request(message, [fields], is_extra=is_extra)
    blocks: Blocks = []
    if fields["hook_event_name"] in _AFTER_A_CALL:
        blocks, failed = result(fields)
        fields["hook_event_name"] = "PostToolUseFailure" if failed else "PostToolUse"
        fields.pop("tool_response", None)
    if fields["hook_event_name"] != "PermissionRequest":
        fields.setdefault("tool_use_id", "")
    request = tool_request(message, fields, show, blocks)
    # Where one event of the host's is a success or a failure, each has an entry of its own.
    request.is_extra = {message.name, request.spec.name} == _AFTER_A_CALL
    return request


def printing(decision: Decision, *answers: dict[str, Any]) -> CommandRun:
    """A line for each answer and exit code 0, since each host reads other codes in its own way."""
    problems = "".join(f"{problem}\n" for problem in decision.problems)
    return CommandRun(0, "".join(map(json_line, answers)), problems)


def output_text(decision: Decision) -> str | None:
    """The text that replaces a tool's output, if the decision replaces it."""
    output = decision.updated_output
    if output is None:
        output = decision.updated_mcp_output
    if output is None:
        return None
    text = text_of(from_updated_output(output).get("content", []))
    return text if text.strip() else "(no output)"  # A blank one would leave the original in view.


def json_line(answer: dict[str, Any]) -> str:
    """ASCII JSON, without half of a surrogate pair, for which a host would drop the answer."""
    text = json.dumps(answer, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    if not text.isascii():
        whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = json.dumps(json.loads(whole), separators=(",", ":"))
    return text + "\n"


def present(**fields: Any) -> dict[str, Any]:
    """Those of the fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}
