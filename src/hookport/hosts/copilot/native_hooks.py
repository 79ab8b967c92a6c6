"""A hook that was written for Copilot CLI: its stdin, its matcher, and what its output means.

Copilot has two spellings. A hook under `PreToolUse` gets `tool_name: "Bash"` and `tool_input`,
and one under `preToolUse` gets `toolName: "bash"` and `toolArgs`.
"""

from __future__ import annotations

import os
import re
import shlex
import time

from hookport.codecs.command import CommandRun
from hookport.errors import HookportError
from hookport.hosts.copilot.codec import REPORTED_AS, TOOLS, VALUES, show, view_range
from hookport.hosts.shared.calls import without
from hookport.hosts.shared.native_hooks import (
    NativeHook,
    as_done,
    ended_badly,
    failed,
    javascript_test,
    json_value,
    native_call,
    native_read,
    native_values,
    result_text,
    text_at,
    timestamp,
    with_call,
)
from hookport.hosts.shared.patches import patch_text
from hookport.protocol.decision import NOTHING, Decision
from hookport.session.project import checkout_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from hookport.codecs import Request
    from hookport.protocol.host import Host
    from hookport.protocol.table import EventLike

_CAMEL_CASE_EVENTS = {
    "sessionStart": "SessionStart",
    "sessionEnd": "SessionEnd",
    "userPromptSubmitted": "UserPromptSubmit",
    "preToolUse": "PreToolUse",
    "permissionRequest": "PermissionRequest",
    "postToolUse": "PostToolUse",
    "postToolUseFailure": "PostToolUseFailure",
    "agentStop": "Stop",
    "subagentStart": "SubagentStart",
    "subagentStop": "SubagentStop",
    "preCompact": "PreCompact",
    "notification": "Notification",
}
_OWN_NAMES = {reported: own for own, reported in reversed(REPORTED_AS.items())}
_CAMEL_CASE_FIELDS = {
    "tool_input": "toolArgs",
    "last_assistant_message": "response",
    "stop_hook_active": "stop_hook_active",
    "notification_type": "notification_type",
}
_KILLED = 137


def write_payload(payload: dict[str, Any]) -> dict[str, Any]:
    """One of Claude Code's payloads as Copilot would send it under Claude Code's event name."""
    native = without(native_values(VALUES, payload), "tool_response")
    if "tool_name" not in payload:
        return native
    tool, arguments = _call(payload)
    if payload["hook_event_name"] == "PermissionRequest":  # This one is always in camelCase.
        session = {"sessionId": payload.get("session_id"), "cwd": payload.get("cwd")}
        call = {"toolName": _OWN_NAMES.get(tool, tool), "toolInput": arguments}
        if tool in ("Write", "Edit"):
            call = {"toolName": "edit", "toolInput": _as_diff(tool, payload["tool_input"])}
        return {"hookName": "permissionRequest", **session, **call, "permissionSuggestions": []}
    if "tool_response" in payload:
        text = result_text(payload)
        native["tool_result"] = {"result_type": "success", "text_result_for_llm": text}
    return native | {"tool_name": tool, "tool_input": arguments}


def _as_diff(tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """A change to a file, as a request for permission shows it."""
    path = arguments["file_path"]
    lines = [line for line in patch_text(tool, arguments).split("\n") if line[:1] in ("+", "-")]
    heading = ["", f"diff --git a{path} b{path}"] + ["create file mode 100644"] * (tool == "Write")
    return {"file_path": path, "diff": "\n".join([*heading, "@@", *lines, ""])}


def _call(payload: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    tool, arguments = payload["tool_name"], payload["tool_input"]
    if tool.startswith("mcp__"):
        return tool.removeprefix("mcp__").replace("__", "-", 1), arguments
    if tool == "Read":
        return tool, native_read(TOOLS[tool], arguments, view_range)
    return native_call(TOOLS, payload)


def read_answer(request: Request, run: CommandRun) -> Decision:
    """What Copilot does after this run. An exit code of None stands for a hook that timed out."""
    name = request.spec.name
    if run.exit_code not in (0, 2):
        broken = ended_badly(run)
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
    # To us a command that fails is a PostToolUseFailure, but Copilot has given it a result.
    if request.message.body.keys() & {"tool_result", "toolResult"}:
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
        updated_input=_arguments(answer.get("modifiedArgs")),
    )


def _arguments(given: object) -> dict[str, Any] | None:
    """A call's arguments may be an object, its JSON, or a patch."""
    if isinstance(given, str):
        parsed = json_value(given)
        return parsed if isinstance(parsed, dict) else {"input": given}
    return given if isinstance(given, dict) else None


class CopilotHook(NativeHook):
    """The event's name picks the spelling. A class does not say, so that hook is given both."""

    events = _CAMEL_CASE_EVENTS | {name: name for name in _CAMEL_CASE_EVENTS.values()}
    untranslated_events = ("errorOccurred", "ErrorOccurred", "userPromptTransformed")
    handler_keys = (
        "type",
        "bash",
        "command",
        "exec",
        "args",
        "cwd",
        "env",
        "timeout",
        "timeoutSec",
    )
    tools = (*REPORTED_AS, *reversed(_OWN_NAMES))
    mcp_tool = "SERVER-TOOL"
    usual_seconds = 30
    show = staticmethod(show)
    write_payload = staticmethod(write_payload)
    read_answer = staticmethod(read_answer)

    def __init__(self, host: Host, event: EventLike, matcher: str | None = None) -> None:
        super().__init__(host, event, matcher)
        if matcher == "" and self.spec.name in ("PreToolUse", "PostToolUse", "Notification"):
            raise HookportError("Copilot CLI drops a hook whose matcher is empty; leave it out")

    @staticmethod
    def in_claudes_form(handler: dict[str, Any], file: str) -> dict[str, Any]:
        if handler.get("type", "command") != "command":
            return handler
        line = handler.get("bash", handler.get("command"))
        if line is None and "exec" in handler:
            line = shlex.join(map(str, [handler["exec"], *(handler.get("args") or ())]))
        if not isinstance(line, str):
            what = 'the hook has no "bash" or "command" to run on this system'
            raise HookportError(f"{what}; add one, unless it is only for Windows")
        if (folder := os.path.normpath(str(handler.get("cwd") or "."))) != ".":
            line = f"cd {shlex.quote(folder)} || exit; {line}"
        if os.path.dirname(file).endswith(".copilot/hooks"):
            line = f'export COPILOT_HOOK_DIR="$HOME/.copilot/hooks"; {line}'
        timeout = handler.get("timeoutSec", handler.get("timeout"))
        return {
            "type": "command",
            "command": line,
            "timeout": timeout,
            "env": handler.get("env", {}),
        }

    @property
    def _is_camel_case(self) -> bool:
        return self.event_name in _CAMEL_CASE_EVENTS

    def tests_matcher(self, matcher: str) -> bool:
        if self.spec.on is None or self.spec.name in ("SessionStart", "SessionEnd"):
            return False
        return matcher != "*" or self._is_camel_case

    def compile(self, matcher: str) -> Callable[[str], object]:
        if matcher == "*":
            raise HookportError(
                f'under {self.event_name} the matcher "*" never fires; leave it out'
            )
        if re.fullmatch(r"[\w|-]+", matcher):
            return matcher.split("|").__contains__
        return javascript_test(f"^(?:{matcher})$")

    def matchable_tools(self) -> Sequence[str]:
        return list(REPORTED_AS) if self._is_camel_case else self.tools

    def matched_names(self, sent: dict[str, Any]) -> Sequence[object]:
        if not self.spec.has_tool:
            field = self.spec.on or ""
            return [sent.get(field, sent.get(_camel_case(field)))]
        own = sent.get("toolName") or _own_name(sent)
        # Which of these two a model calls cannot be told from Claude Code's name for both.
        names = ["grep", "rg"] if own == "grep" else [own]
        if self._is_camel_case:
            return names
        reported = [name for name in _OWN_NAMES if _OWN_NAMES[name] == own]
        return [*names, *reported, sent.get("tool_name")]

    def stand_ins(self, payload: dict[str, Any]) -> Iterator[dict[str, Any]]:
        yield from super().stand_ins(payload)
        if payload["tool_name"] == "LS":
            yield with_call(payload, "Read", file_path=payload["tool_input"].get("path") or ".")

    def translated(self, payload: dict[str, Any]) -> dict[str, Any]:
        if (payload["hook_event_name"], self.spec.name) == ("PostToolUseFailure", "PostToolUse"):
            payload = as_done(payload)
        if self.spec.has_tool:
            payload = without(payload, "transcript_path", "permission_mode", "tool_use_id")
        sent = write_payload(payload)
        return sent | {"timestamp": _milliseconds() if "hookName" in sent else timestamp()}

    def spelled(self, sent: dict[str, Any]) -> dict[str, Any]:
        if "hookName" in sent or "toolName" in sent:
            return sent  # It is in camelCase already, as a request for permission always is.
        if self._is_camel_case:
            return _in_camel_case(sent)
        return sent if self.event_name else _in_camel_case(sent) | sent

    def variables(self, start: str, session: str) -> dict[str, str]:
        root = checkout_of(start) or start
        folders = dict.fromkeys(("CLAUDE_PROJECT_DIR", "COPILOT_PROJECT_DIR"), root)
        return folders | {"COPILOT_CLI": "1", "COPILOT_HOOK_DIR": f"{root}/.github/hooks"}

    def read_run(self, request: Request, run: CommandRun) -> Decision:
        """A signal refuses the call like any other failure, where a timeout would not."""
        code = _KILLED if run.exit_code is None else run.exit_code
        return read_answer(request, CommandRun(code, run.stdout, run.stderr))


def _own_name(sent: dict[str, Any]) -> str:
    """Copilot's own name for the tool that it reports under Claude Code's."""
    tool: str = sent["tool_name"]
    is_patch = tool == "Edit" and isinstance(sent.get("tool_input"), str)
    return "apply_patch" if is_patch else _OWN_NAMES.get(tool, tool)


def _in_camel_case(sent: dict[str, Any]) -> dict[str, Any]:
    fields = without(sent, "hook_event_name") | {"timestamp": _milliseconds()}
    if "tool_name" in sent:
        fields["tool_name"] = _own_name(sent)
    if "tool_result" in sent:
        fields["tool_result"] = {_camel_case(k): v for k, v in sent["tool_result"].items()}
    return {_CAMEL_CASE_FIELDS.get(key) or _camel_case(key): fields[key] for key in fields}


def _camel_case(name: str) -> str:
    return re.sub("_([a-z])", lambda found: found[1].upper(), name)


def _milliseconds() -> int:
    return int(time.time() * 1000)
