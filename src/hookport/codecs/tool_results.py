"""Another host's tool result in the shape that Claude Code gives it, and back."""

from __future__ import annotations

import json
from typing import Any

from hookport.protocol.decision import JSON_NULL
from hookport.protocol.fold import result_parts

Blocks = list[dict[str, Any]]


def text_of(blocks: Blocks) -> str:
    return "\n".join(str(block.get("text", "")) for block in blocks if block.get("type") == "text")


def to_tool_response(tool: str, arguments: dict[str, Any], blocks: Blocks) -> object:
    """These hosts give one text, so fields that Claude Code has beside it are left out."""
    text, path = text_of(blocks), arguments.get("file_path")
    if tool.startswith("mcp__"):
        return blocks
    if tool == "Bash":
        return {"stdout": text, "stderr": "", "interrupted": False, "isImage": False}
    if tool == "Read":
        return {"type": "text", "file": {"filePath": path, "content": text}}
    if tool == "Glob":
        return {"filenames": text.splitlines()}
    if tool == "WebFetch":
        return {"result": text}
    return {"content": text} | ({"filePath": path} if path else {})


def from_updated_output(output: object) -> dict[str, Any]:
    """The parts to replace: `content` (always a list of blocks), `details` and `isError`."""
    parts = dict(result_parts("" if output is JSON_NULL else output))
    if "content" in parts:
        parts["content"] = _blocks(parts["content"])
    return parts


def _blocks(value: Any) -> Blocks:
    if isinstance(value, list) and value and all(map(_is_block, value)):
        return value
    if isinstance(value, dict):
        if "stdout" in value:
            return _blocks("\n".join(str(value[k]) for k in ("stdout", "stderr") if value.get(k)))
        if isinstance(value.get("filenames"), list) and "content" not in value:
            return _blocks("\n".join(map(str, value["filenames"])))
        for key in ("file", "content", "result"):
            if key in value:
                return _blocks(value[key])
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return [{"type": "text", "text": text}]


def _is_block(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    return isinstance(value.get({"text": "text", "image": "data"}.get(str(value.get("type")))), str)
