"""Codex's hook format. It drops a whole answer, and goes ahead, over one field that it dislikes."""

from __future__ import annotations

from hookport.codecs.host_tools import Renamed, Tool, as_it_is, patch_calls
from hookport.codecs.tool_results import text_blocks
from hookport.codecs.translated_hook import TranslatedHook, json_line, present

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hookport.codecs.host_tools import Arguments, ShownCall
    from hookport.codecs.tool_results import Blocks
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


class CodexHook(TranslatedHook):
    """The events and most fields are Claude Code's. Every change to a file is a patch."""

    limits_stops = True

    def fields(self) -> dict[str, Any]:
        """The message, with what Claude Code always says about an interruption."""
        fields = dict(self.message)
        if fields.get("hook_event_name") == "Interrupt":
            return {"source": "user", "reason": "", **fields}
        if str(fields.get("tool_name")).startswith("mcp__"):
            # Codex writes `my-server` as `my_server`. Matchers then allow for that.
            fields["tool_name_lacks_dashes"] = True
        return fields

    @property
    def is_extra(self) -> bool:
        """A subagent's task comes as a prompt, but a rule must not take it for the user's word."""
        return self.spec.name == "UserPromptSubmit" and bool(self.message.get("agent_id"))

    def show(self, tool: str, given: Arguments) -> list[ShownCall]:
        """The calls that rules are shown for one of Codex's."""
        if tool == "apply_patch":
            from hookport.codecs.patches import envelope_changes

            return patch_calls(envelope_changes(str(given.get("command"))), self.absolute)
        if tool in TOOLS:
            return [TOOLS[tool].show(given, self.absolute)]
        return [as_it_is(tool, given)]

    def result(self, fields: dict[str, Any]) -> tuple[Blocks, bool]:
        """Codex does not pass on a command's exit code, so no call counts as failed."""
        match response := fields.get("tool_response", ""):
            case str():
                return text_blocks(response), False
            case {"content": list(blocks)}:
                return blocks, False
        return text_blocks(json_line(response).rstrip()), False

    def encode(self, decision: Decision) -> str:
        """Only the fields that Codex takes on this event."""
        if self.spec.name == "SessionEnd":
            return ""
        answer = present(systemMessage=decision.user_message)
        own = present(additionalContext="\n".join(decision.context) or None)
        denies = decision.verdict == "deny"
        if self.spec.name == "PreToolUse":
            if denies:
                own |= {"permissionDecision": "deny", "permissionDecisionReason": decision.reason}
            elif decision.updated_input is not None:
                # Codex takes a rewrite only beside "allow", and still asks for any approval.
                own |= {"permissionDecision": "allow", "updatedInput": decision.updated_input}
        elif self.spec.name == "PermissionRequest":
            if decision.verdict:
                message = decision.reason if denies else None
                own["decision"] = present(behavior=decision.verdict, message=message)
        elif decision.halt or (denies and self.spec.name == "PreCompact"):
            answer |= {"continue": False, "stopReason": decision.halt_reason or decision.reason}
        elif denies or decision.updated_output:  # After a call, the reason replaces the output.
            answer |= {"decision": "block", "reason": decision.updated_output or decision.reason}
        if own:
            answer["hookSpecificOutput"] = {"hookEventName": self.spec.name, **own}
        return json_line(answer) if answer else ""
