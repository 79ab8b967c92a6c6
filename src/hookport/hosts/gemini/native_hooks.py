"""The other direction: the stdin of a hook written for Gemini CLI, and what its output means."""

from __future__ import annotations

from typing import Any

from hookport.codecs import Request
from hookport.codecs.command import CommandRun, trim
from hookport.hosts.gemini.codec import TOOLS, VALUES, line_range, native_event, show
from hookport.hosts.shared.calls import with_line_range, without
from hookport.hosts.shared.native_hooks import (
    failed,
    json_value,
    native_call,
    native_values,
    result_text,
    shown_rewrite,
    text_at,
)
from hookport.protocol.decision import NOTHING, Decision


def write_payload(payload: dict[str, Any]) -> dict[str, Any]:
    """One of Claude Code's payloads as Gemini would send it."""
    name = payload["hook_event_name"]
    native = without(native_values(VALUES, payload), "last_assistant_message", "error")
    native["hook_event_name"] = native_event(name)
    if name == "Stop":
        native["prompt_response"] = payload.get("last_assistant_message") or ""
    if "tool_name" in payload:
        native |= _call(payload)
    if name.startswith("PostToolUse"):
        text = result_text(payload)
        native["tool_response"] = {"llmContent": text, "returnDisplay": text}
        if name == "PostToolUseFailure":
            native["tool_response"]["error"] = {"message": text}
    return native


def _call(payload: dict[str, Any]) -> dict[str, Any]:
    tool, arguments = payload["tool_name"], payload["tool_input"]
    if tool.startswith("mcp__"):
        server, _, name = tool.removeprefix("mcp__").partition("__")
        context = {"server_name": server, "tool_name": name}
        return {"tool_name": f"mcp_{server}_{name}", "mcp_context": context}
    if tool == "WebFetch":
        prompt = f"{arguments['url']} {arguments.get('prompt', '')}"
        return {"tool_name": "web_fetch", "tool_input": {"prompt": prompt}}
    if tool == "Read":
        restore = with_line_range(TOOLS["read_file"].show({}, str), None, None, line_range).restore
        assert restore
        return {"tool_name": "read_file", "tool_input": restore(arguments)}
    tool, arguments = native_call(TOOLS, payload)
    return {"tool_name": tool, "tool_input": arguments}


def read_answer(request: Request, run: CommandRun) -> Decision:
    """What Gemini does after this run. If the output is JSON, the exit code does not count."""
    if run.exit_code is None:
        return failed("the hook was killed")
    text = trim(run.stdout) or trim(run.stderr)
    answer = json_value(text)
    if answer is None and text:
        blocks = run.exit_code > 1
        answer = {"decision": "deny", "reason": text} if blocks else {"systemMessage": text}
    if not isinstance(answer, dict):
        return NOTHING
    name = request.spec.name
    effects = request.host.effects(request.spec) or frozenset()
    decision = Decision(user_message=text_at(answer, "systemMessage"))
    reason = text_at(answer, "stopReason") or text_at(answer, "reason") or "No reason provided"
    if answer.get("continue") is False and "halt" in effects:
        return decision.replace(halt=True, halt_reason=reason)
    if answer.get("decision") in ("block", "deny") and "deny" in effects:
        if "updated_output" in effects:
            return decision.replace(updated_output=reason)
        return decision.replace(verdict="deny", reason=reason)
    if name == "PreToolUse":
        own = answer.get("hookSpecificOutput")
        rewrite = (
            shown_rewrite(request, show, own.get("tool_input")) if isinstance(own, dict) else None
        )
        if answer.get("decision") == "ask":
            decision = decision.replace(verdict="ask", reason=decision.user_message or reason)
        return decision.replace(updated_input=rewrite)
    if "context" in effects and name != "Stop":
        context = text_at(answer, "hookSpecificOutput", "additionalContext")
        return decision.replace(context=context or ())
    return decision
