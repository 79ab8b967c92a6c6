"""The other direction: the stdin of a hook written for Copilot CLI, and what its output means."""

from __future__ import annotations

from typing import Any

from hookport.codecs import Request
from hookport.codecs.command import CommandRun
from hookport.hosts.copilot.codec import TOOLS, VALUES, show, view_range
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
    """One of Claude Code's payloads as Copilot would send it under Claude Code's event name."""
    native = without(native_values(VALUES, payload), "tool_response")
    if "tool_name" not in payload:
        return native
    tool, arguments = _call(payload)
    if payload["hook_event_name"] == "PermissionRequest":  # This one is always in camelCase.
        session = {"sessionId": payload.get("session_id"), "cwd": payload.get("cwd")}
        call = {"toolName": {"Bash": "bash"}.get(tool, tool), "toolInput": arguments}
        return {"hookName": "permissionRequest", **session, **call, "permissionSuggestions": []}
    if "tool_response" in payload:
        text = result_text(payload)
        native["tool_result"] = {"result_type": "success", "text_result_for_llm": text}
    return native | {"tool_name": tool, "tool_input": arguments}


def _call(payload: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    tool, arguments = payload["tool_name"], payload["tool_input"]
    if tool.startswith("mcp__"):
        return tool.removeprefix("mcp__").replace("__", "-", 1), arguments
    if tool == "Read":
        restore = with_line_range(TOOLS[tool].show({}, str), None, None, view_range).restore
        assert restore
        return tool, restore(arguments)
    return native_call(TOOLS, payload)


def read_answer(request: Request, run: CommandRun) -> Decision:
    """What Copilot does after this run. An exit code of None stands for a hook that timed out."""
    name = request.spec.name
    if run.exit_code not in (0, 2):
        broken = failed(f"the hook ended with exit code {run.exit_code}")
        if name == "PreToolUse" and run.exit_code is not None:
            return broken.replace(verdict="deny", reason="hook errored")
        return broken
    messages, rest = [], []
    for line in run.stdout.split("\n"):
        value = json_value(line)
        if text_at(value, "type") == "progress":
            messages.append(text_at(value, "message") or "")
        else:
            rest.append(line)
    answer = json_value("\n".join(rest))
    decision = _decision(request, answer if isinstance(answer, dict) else {}, run.exit_code == 2)
    if run.exit_code == 2 and not request.spec.holds_call:
        messages.append(run.stderr)
    return decision.replace(user_message="\n".join(messages))


def _decision(request: Request, answer: dict[str, Any], exited_2: bool) -> Decision:
    name = request.spec.name
    if name == "PreToolUse":
        return _before_call(request, answer, exited_2)
    if name == "PermissionRequest":
        verdict: Any = "deny" if exited_2 else text_at(answer, "behavior")
        known = verdict in ("allow", "deny")
        return Decision(verdict=verdict, reason=text_at(answer, "message")) if known else NOTHING
    effects = request.host.effects(request.spec) or frozenset()
    decision = NOTHING
    if "context" in effects and not request.spec.stopping:
        decision = Decision(context=text_at(answer, "additionalContext") or ())
    blocks, reason = answer.get("decision") == "block", text_at(answer, "reason")
    if name == "PostToolUse":
        output = reason if blocks else text_at(answer, "modifiedResult", "textResultForLlm")
        return decision.replace(updated_output=output)
    if name == "UserPromptSubmit" and answer.get("handled") is True:
        return Decision(verdict="deny", reason=text_at(answer, "responseContent"))
    if name == "UserPromptSubmit" and text_at(answer, "modifiedPrompt"):
        # The hook did not accept the prompt as it is, and no decision can say what replaces it.
        problem = "a hook replaced the prompt, which only Copilot can do"
        return failed(problem).replace(verdict="deny", reason=problem)
    if blocks and (name == "UserPromptSubmit" or request.spec.stopping):
        return decision.replace(verdict="deny", reason=reason)
    return decision


def _before_call(request: Request, answer: dict[str, Any], exited_2: bool) -> Decision:
    if exited_2:
        reason = text_at(answer, "permissionDecisionReason") or "hook exited with code 2"
        return Decision(verdict="deny", reason=reason)
    own = answer.get("hookSpecificOutput")
    # A hook under a camelCase event gets no event name, and its nested answer is ignored.
    if isinstance(own, dict) and "hook_event_name" in request.message.body:
        answer = {
            **answer,
            **own,
            "modifiedArgs": own.get("updatedInput", answer.get("modifiedArgs")),
        }
    verdict: Any = text_at(answer, "permissionDecision")
    return Decision(
        verdict=verdict if verdict in ("allow", "ask", "deny") else None,
        reason=text_at(answer, "permissionDecisionReason"),
        context=text_at(answer, "additionalContext") or (),
        updated_input=shown_rewrite(request, show, answer.get("modifiedArgs")),
    )
