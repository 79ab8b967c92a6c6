"""A hook that was written for Gemini CLI: its stdin, its matcher, and what its output means."""

from __future__ import annotations

import re

from hookport.codecs.command import trim
from hookport.hosts.gemini.codec import EVENTS, TOOLS, VALUES, line_range, native_event, show
from hookport.hosts.shared.calls import without
from hookport.hosts.shared.native_hooks import (
    NativeHook,
    ended_badly,
    javascript_test,
    json_value,
    native_call,
    native_read,
    native_values,
    result_text,
    text_at,
    timestamp,
)
from hookport.protocol.decision import NOTHING, Decision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from hookport.codecs import Request
    from hookport.codecs.command import CommandRun

_FOLDER_VARIABLES = ("GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR")
_QUOTED = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\""""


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
        arguments = native_read(TOOLS["read_file"], arguments, line_range)
        return {"tool_name": "read_file", "tool_input": arguments}
    tool, arguments = native_call(TOOLS, payload)
    return {"tool_name": tool, "tool_input": arguments}


def read_answer(request: Request, run: CommandRun) -> Decision:
    """What Gemini does after this run. If the output is JSON, the exit code does not count."""
    if run.exit_code is None:
        return ended_badly(run)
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
        rewrite = own.get("tool_input") if isinstance(own, dict) else None
        if answer.get("decision") == "ask":
            decision = decision.replace(verdict="ask", reason=decision.user_message or reason)
        return decision.replace(updated_input=rewrite if isinstance(rewrite, dict) else None)
    if "context" in effects and name != "Stop":
        context = text_at(answer, "hookSpecificOutput", "additionalContext")
        return decision.replace(context=context or ())
    return decision


class GeminiHook(NativeHook):
    """Gemini has its own names for events and tools, and counts time in milliseconds."""

    events = EVENTS | {name: name for name in ("SessionStart", "SessionEnd", "Notification")}
    untranslated_events = ("BeforeModel", "AfterModel", "BeforeToolSelection")
    handler_keys = ("type", "command", "timeout", "env")
    tools = (*TOOLS, "web_fetch")
    mcp_tool = "mcp_SERVER_TOOL"
    matcher_values = {  # noqa: RUF012
        "SessionStart": ("startup", "resume", "clear"),
        "SessionEnd": ("exit", "clear", "logout", "prompt_input_exit", "other"),
    }
    usual_seconds = 60
    show = staticmethod(show)
    write_payload = staticmethod(write_payload)
    read_answer = staticmethod(read_answer)

    @staticmethod
    def in_claudes_form(handler: dict[str, Any], file: str) -> dict[str, Any]:
        form = {key: value for key, value in handler.items() if key in GeminiHook.handler_keys}
        if type(form.get("timeout")) in (int, float):
            form["timeout"] /= 1000
        match form:
            case {"command": str(line), "env": dict(env)}:
                # Gemini fills in the variables that a value names, which the shell can do for us.
                filled = [name for name in env if name.isidentifier() and "$" in str(env[name])]
                exports = [f"export {name}={_expanding(str(env[name]))}; " for name in filled]
                form |= {"command": "".join(exports) + line, "env": without(env, *filled)}
        return form

    def tests_matcher(self, matcher: str) -> bool:
        return super().tests_matcher(matcher.strip() or "*") and self.spec.name != "Notification"

    def compile(self, matcher: str) -> Callable[[str], object]:
        if not self.spec.has_tool:
            return matcher.strip().__eq__
        return javascript_test(matcher.strip())

    def missed_events(self) -> str | None:
        is_automatic = self.spec.name == "PreCompact" and self._accepts("auto")
        return "an automatic PreCompress" if is_automatic else None

    def reports_as_done(self, tool: str) -> bool:
        return True

    def translated(self, payload: dict[str, Any]) -> dict[str, Any]:
        if payload["hook_event_name"] == "Stop":
            payload = {"prompt": "", **payload}
        return {"transcript_path": "", "timestamp": timestamp(), **write_payload(payload)}

    def line(self, command: str) -> str:
        """Gemini pastes its folders into a command already quoted, so its hooks leave them bare."""
        quoted_or_bare = rf"{_QUOTED}|(\$(?:{'|'.join(_FOLDER_VARIABLES)})\b)"
        return re.sub(quoted_or_bare, lambda it: f'"{it[0]}"' if it[1] else it[0], command)

    def variables(self, start: str, session: str) -> dict[str, str]:
        return dict.fromkeys(_FOLDER_VARIABLES, start) | {"GEMINI_SESSION_ID": session}


def _expanding(text: str) -> str:
    """A shell word in which variables are filled in, and nothing is run."""
    return '"' + re.sub(r'[\\"`]|\$(?![A-Za-z_]|\{\w+(?::-[^{}]*)?\})', r"\\\g<0>", text) + '"'
