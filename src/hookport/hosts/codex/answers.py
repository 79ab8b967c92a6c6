"""What Codex makes of a hook's output. It drops a whole answer over one field that it dislikes."""

from __future__ import annotations

from typing import Any, Literal

import msgspec

from hookport.codecs import Request
from hookport.codecs.command import CommandRun
from hookport.errors import HookportError
from hookport.hosts.shared.native_hooks import ended_badly, failed
from hookport.protocol.decision import NOTHING, Decision


class _Strict(msgspec.Struct, rename="camel", forbid_unknown_fields=True): ...


class _Permission(_Strict):
    behavior: Literal["allow", "deny"]
    message: str | None = None
    interrupt: Literal[False] = False


class _Own(_Strict):
    hook_event_name: str
    additional_context: str | None = None
    permission_decision: Literal["allow", "deny"] | None = None
    permission_decision_reason: str | None = None
    updated_input: dict[str, Any] | None = None
    decision: _Permission | None = None


class _Answer(_Strict):
    go_on: bool = msgspec.field(name="continue", default=True)
    stop_reason: str | None = None
    suppress_output: bool = False
    system_message: str | None = None
    decision: Literal["block"] | None = None
    reason: str | None = None
    hook_specific_output: _Own | None = None


_BLOCKING = ("PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop", "SubagentStop")
_WITH_CONTEXT = ("PreToolUse", "PostToolUse", "UserPromptSubmit", "SessionStart", "SubagentStart")


def read_answer(request: Request, run: CommandRun) -> Decision:
    """What Codex does after this run, unless the handler has `"onFailure": "block"`."""
    name, text = request.spec.name, run.stdout.strip()
    if run.exit_code == 2 and run.stderr.strip() and name in (*_BLOCKING, "PermissionRequest"):
        return _blocked(name, run.stderr.strip())
    if run.exit_code != 0:
        return ended_badly(run)
    if text.startswith(("{", "[")) or (text and request.spec.stopping):
        try:
            answer = msgspec.json.decode(text.encode(errors="replace"), type=_Answer)
            return _decision(request, answer)
        except (msgspec.DecodeError, HookportError, RecursionError) as error:
            return failed(f"Codex drops this answer to {name}: {error}")
    takes_text = name in _WITH_CONTEXT and not request.spec.has_tool
    return Decision(context=text) if takes_text else NOTHING


def _decision(request: Request, answer: _Answer) -> Decision:
    name = request.spec.name
    own = answer.hook_specific_output or _Own(name)
    for refused, what in _rules(name, answer, own):
        if refused:
            raise HookportError(f"it has {what}")
    decision = NOTHING
    if not answer.go_on and name in ("PostToolUse", "PreCompact"):
        decision = _blocked(name, answer.reason or answer.stop_reason or "Stopped by a hook")
    elif not answer.go_on:
        decision = Decision(halt=True, halt_reason=answer.stop_reason)
    elif own.decision:
        decision = Decision(verdict=own.decision.behavior, reason=own.decision.message)
    elif own.permission_decision == "deny":
        decision = _blocked(name, own.permission_decision_reason)
    elif answer.decision:
        decision = _blocked(name, answer.reason)
    elif own.updated_input is not None:
        decision = Decision(updated_input=own.updated_input)
    return decision.replace(
        context=own.additional_context or (), user_message=answer.system_message
    )


def _rules(name: str, answer: _Answer, own: _Own) -> list[tuple[object, str]]:
    """Each reason for which Codex drops an answer, and whether it holds for this one."""
    allows = own.permission_decision == "allow"
    stops = not answer.go_on or answer.stop_reason is not None
    return [
        (answer.decision and name not in _BLOCKING, "a top-level decision"),
        (answer.decision and allows, "both a block and an allow"),
        (answer.hook_specific_output and name.endswith("Stop"), "hookSpecificOutput"),
        (own.additional_context and name not in _WITH_CONTEXT, "additionalContext"),
        (own.permission_decision and name != "PreToolUse", "a permissionDecision"),
        (own.decision and name != "PermissionRequest", "a nested decision"),
        (allows != (own.updated_input is not None), "only one of an allow and a rewrite"),
        (stops and name in ("PreToolUse", "PermissionRequest"), "continue or stopReason"),
        (answer.suppress_output and name.endswith(("ToolUse", "Request")), "suppressOutput"),
    ]


def _blocked(name: str, reason: str | None) -> Decision:
    if not (reason and reason.strip()):
        raise HookportError("it refuses without a reason")
    if name == "PostToolUse":
        return Decision(updated_output=reason)
    return Decision(verdict="deny", reason=reason)
