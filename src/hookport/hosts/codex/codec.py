"""Codex's hook format. It drops a whole answer, and goes ahead, over one field that it dislikes."""

from __future__ import annotations

from hookport.codecs import Codec, Message, Request
from hookport.codecs.command import CommandRun
from hookport.hosts.shared.calls import (
    Renamed,
    Tool,
    as_it_is,
    patch_calls,
    paths_from,
    text_blocks,
    without,
)
from hookport.hosts.shared.hooks import hook_request, json_line, output_text, present, printing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hookport.hosts.shared.calls import Arguments, Blocks, ShownCall
    from hookport.protocol.decision import Decision

_AGENT = Tool(
    "Agent",
    {"message": Renamed("prompt"), "agent_type": Renamed("subagent_type")},
    same="model",
    own="task_name fork_context fork_turns reasoning_effort",
)
TOOLS = {
    "Bash": Tool("Bash", same="command"),
    "view_image": Tool("Read", {"path": Renamed("file_path")}, own="detail"),
    "spawn_agent": _AGENT,
    "collaborationspawn_agent": _AGENT,
}


def _decode(message: Message) -> Request:
    """The events and most fields are Claude Code's. Every change to a file is a patch."""
    fields = dict(message.body)
    name = fields.get("hook_event_name", message.name)
    if name == "Interrupt":  # Claude Code always says this much about an interruption.
        fields = {"source": "user", "reason": "", **fields}
    if str(fields.get("tool_name")).startswith("mcp__"):
        fields["tool_name_lacks_dashes"] = True  # See `spelling` on the host's record.
    # A subagent's task comes as a prompt, but a rule must not take it for the user's word.
    is_extra = name == "UserPromptSubmit" and bool(fields.get("agent_id"))
    return hook_request(message, fields, show, _result, is_extra)


def show(message: Message, tool: str, given: Arguments) -> list[ShownCall]:
    """The calls that rules are shown for one of Codex's."""
    if tool == "apply_patch":
        from hookport.hosts.shared.patches import envelope_changes

        changes = envelope_changes(str(given.get("command")))
        return patch_calls(changes, paths_from(message), without(given, "command", "description"))
    if tool in TOOLS:
        return [TOOLS[tool].show(given, paths_from(message))]
    return [as_it_is(tool, given)]


def _result(fields: dict[str, Any]) -> tuple[Blocks, bool]:
    """Codex does not pass on a command's exit code, so no call counts as failed."""
    match response := fields.get("tool_response", ""):
        case str():
            return text_blocks(response), False
        case {"content": list(blocks)}:
            return blocks, False
    return text_blocks(json_line(response).rstrip()), False


def _encode(request: Request, decision: Decision) -> CommandRun:
    """Only the fields that Codex takes on this event."""
    if request.spec.name == "SessionEnd":
        return printing(decision)
    answer = present(systemMessage=decision.user_message)
    own = present(additionalContext="\n".join(decision.context) or None)
    denies = decision.verdict == "deny"
    if request.spec.name == "PreToolUse":
        if denies:
            own |= {"permissionDecision": "deny", "permissionDecisionReason": decision.reason}
        elif decision.updated_input is not None:
            # Codex takes a rewrite only beside "allow", and still asks for any approval.
            own |= {"permissionDecision": "allow", "updatedInput": decision.updated_input}
    elif request.spec.name == "PermissionRequest":
        if decision.verdict:
            message = decision.reason if denies else None
            own["decision"] = present(behavior=decision.verdict, message=message)
    elif decision.halt or (denies and request.spec.name == "PreCompact"):
        answer |= {"continue": False, "stopReason": decision.halt_reason or decision.reason}
    elif denies or output_text(decision):  # After a call, the reason replaces the output.
        answer |= {"decision": "block", "reason": output_text(decision) or decision.reason}
    if own:
        answer["hookSpecificOutput"] = {"hookEventName": request.spec.name, **own}
    return printing(decision, answer) if answer else printing(decision)


CODEC = Codec(_decode, _encode)
