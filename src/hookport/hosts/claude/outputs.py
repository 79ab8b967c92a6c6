"""A replaced output, in the shape of the tool that it stands for.

Claude Code checks a replaced output against the built-in tool's own schema. If it does not fit, the
model is shown the original, and nobody is told. A rule that hides a secret must not end that way.
"""

from __future__ import annotations

import json
import re

from hookport.protocol.decision import JSON_NULL, with_problem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hookport.protocol.decision import Decision
    from hookport.protocol.table import EventLike

    Output = dict[str, Any]

# The model is shown only a sentence that confirms these calls, so they have no place for a text.
_ONLY_CONFIRMED = ("Edit", "Write", "NotebookEdit")
# A field with such a name holds one of a few fixed words, and an empty one would not fit.
_FIXED_WORD = r"(?i)(type|kind|status|state|mode|action|method|operation|outcome)$"


def in_tools_shape(event: EventLike, decision: Decision) -> Decision:
    """The decision with an output that fits. Text that has no place in it becomes context."""
    payload = getattr(event, "raw", {})
    tool, response = str(payload.get("tool_name")), payload.get("tool_response")
    if tool.startswith("mcp__") or not isinstance(response, dict):
        return decision
    given = "" if decision.updated_output is JSON_NULL else decision.updated_output
    arguments = payload.get("tool_input") or {}
    if isinstance(given, dict):
        blank = _holding("", tool, response) or _emptied(response, arguments)
        if tool == "Grep" and "content" not in given:
            del blank["mode"]  # The rule lists files, which is the usual mode.
        return decision.replace(updated_output=_completed(given, blank))

    text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    if output := _holding(text, tool, response):
        return decision.replace(updated_output=output)
    withheld = _emptied(response, arguments)
    decision = decision.replace(updated_output=withheld, context=[text, *decision.context])
    if tool in _ONLY_CONFIRMED:
        return decision
    problem = f"hookport: the output of {tool} has no known place for a text, so it was emptied"
    return with_problem(decision, problem)


def _holding(text: str, tool: str, response: Output) -> Output | None:
    """An output of the tool from which the model reads this text and nothing of the original."""
    match tool:
        case "Bash" | "PowerShell":
            return {"stdout": text, "stderr": "", "interrupted": False}
        case "Read":
            lines = text.count("\n") + 1
            path = response.get("file", {}).get("filePath", "")
            place = {"filePath": path, "startLine": 1, "numLines": lines, "totalLines": lines}
            return {"type": "text", "file": {"content": text, **place}}
        case "Grep":
            return {"mode": "content", "content": text, "filenames": [], "numFiles": 0}
        case "Glob":
            names = text.splitlines()
            return {"filenames": names, "numFiles": len(names), "truncated": False, "durationMs": 0}
        case "WebFetch":
            return response | {"result": text}
        case "Agent" if response.get("status") == "completed":
            return response | {"content": [{"type": "text", "text": text}]}
    return None


def _emptied(response: Output, arguments: Output) -> Output:
    """The response without its lists, and without any text that the model did not itself give."""
    emptied = dict(response)
    for name, value in response.items():
        if isinstance(value, dict):
            emptied[name] = _emptied(value, arguments)
        elif isinstance(value, list):
            emptied[name] = []
        elif isinstance(value, str):
            is_kept = re.search(_FIXED_WORD, name) or value in arguments.values()
            emptied[name] = value if is_kept else ""
    return emptied


def _completed(given: Any, blank: Any) -> Any:
    """What a rule gave, with the blank's value for each field that is missing or mistyped."""
    if isinstance(given, dict) and isinstance(blank, dict):
        return given | {name: _completed(given.get(name), each) for name, each in blank.items()}
    return given if blank is None or _json_type(given) is _json_type(blank) else blank


def _json_type(value: object) -> type:
    if isinstance(value, list | tuple):
        return list
    return float if type(value) is int else type(value)
