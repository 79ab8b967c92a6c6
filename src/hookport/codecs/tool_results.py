"""Another host's tool result in the shape that Claude Code gives it, and back."""

from __future__ import annotations

import json

from hookport.protocol.decision import JSON_NULL
from hookport.protocol.fold import result_parts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Blocks = list[dict[str, "Any"]]
"""A result as MCP has it: a list of pieces of text and images."""


def text_blocks(text: str) -> Blocks:
    """A text as a result."""
    return [{"type": "text", "text": text}]


def text_of(blocks: Blocks) -> str:
    """The text of a result, without its images."""
    return "\n".join(str(block.get("text", "")) for block in blocks if block.get("type") == "text")


def to_tool_response(tool: str, arguments: dict[str, Any], blocks: Blocks) -> object:
    """Claude Code's `tool_response`. Other hosts give one text, so the other fields are absent."""
    if tool.startswith("mcp__"):
        return blocks
    text = text_of(blocks)
    path = arguments.get("file_path")
    if tool == "Bash":
        return {"stdout": text, "stderr": "", "interrupted": False, "isImage": False}
    if tool == "Read":
        return {"type": "text", "file": {"filePath": path, "content": text}}
    if tool == "Glob":
        return {"filenames": text.splitlines()}
    if tool == "WebFetch":
        return {"result": text}
    if path:
        return {"content": text, "filePath": path}
    return {"content": text}


def from_updated_output(output: object) -> dict[str, Any]:
    """The parts to replace: `content` (always a list of blocks), `details` and `isError`."""
    parts = dict(result_parts("" if output is JSON_NULL else output))
    if "content" in parts:
        parts["content"] = _blocks(parts["content"])
    return parts


def _blocks(value: Any) -> Blocks:
    """Undo `to_tool_response`. A value of any other shape is shown as JSON."""
    if isinstance(value, str):
        return text_blocks(value)
    if isinstance(value, list) and value and all(map(_is_block, value)):
        return value
    if isinstance(value, dict):
        if "stdout" in value:
            streams = [str(value[key]) for key in ("stdout", "stderr") if value.get(key)]
            return text_blocks("\n".join(streams))
        if isinstance(value.get("filenames"), list) and "content" not in value:
            return text_blocks("\n".join(map(str, value["filenames"])))
        for key in ("file", "content", "result"):
            if key in value:
                return _blocks(value[key])
    return text_blocks(json.dumps(value, ensure_ascii=False))


def _is_block(value: object) -> bool:
    match value:
        case {"type": "text", "text": str()} | {"type": "image", "data": str()}:
            return True
    return False
