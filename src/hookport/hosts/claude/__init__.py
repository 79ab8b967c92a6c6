"""Claude Code. The event table and the two formats in `codecs/` are its own, so little is left."""

from __future__ import annotations

import os
import re

from hookport import hosts
from hookport.protocol.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hookport.protocol.decision import Decision
    from hookport.protocol.table import EventLike, EventSpec


def _effects(spec: EventSpec, via: str) -> frozenset[str] | None:
    if via == "mod":
        return (spec.effects - spec.not_in_mods) | {"user_message"}
    if via == "sdk":
        return spec.effects - {"compact_instructions"} if spec.in_sdk else None
    return spec.effects | {"terminal_sequence"}


def _shape_output(event: EventLike, decision: Decision) -> Decision:
    from hookport.hosts.claude.outputs import in_tools_shape

    return in_tools_shape(event, decision)


def _sender(payload: Mapping[str, Any]) -> Host | None:
    """Cursor, VS Code and Copilot CLI run the hooks in a project's `.claude` too."""
    is_cursor = "cursor_version" in payload and "host_tool_name" not in payload
    is_before_a_call = payload.get("hook_event_name") == "PreToolUse"
    if is_cursor or (is_before_a_call and payload.get("tool_name") == "run_in_terminal"):
        from hookport.hosts.claude.editors import CURSOR, VS_CODE

        return CURSOR if is_cursor else VS_CODE
    # Copilot dates each payload. That one sign is not enough, since Claude Code would ignore a
    # refusal in Copilot's format.
    has_second_sign = "transcript_path" not in payload or "COPILOT_PROJECT_DIR" in os.environ
    return hosts.get("copilot") if "timestamp" in payload and has_second_sign else None


def user_folder() -> str:
    """Where Claude Code keeps the user's settings and plugins."""
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")


def _plugin_data(plugin_id: str) -> str:
    return os.path.join(user_folder(), "plugins/data", re.sub(r"[^\w-]", "-", plugin_id))


HOST = Host(
    "claude",
    "Claude Code",
    effects=_effects,
    shape_output=_shape_output,
    sender=_sender,
    plugin_data=_plugin_data,
    native=True,
    asks_about_rewrites=True,
    runs_late_entries=True,
    own_variables="""
        AI_AGENT CLAUDECODE CLAUDE_PID CLAUDE_PROJECT_DIR CLAUDE_EFFORT CLAUDE_ENV_FILE
        CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_SESSION_ID CLAUDE_CODE_SESSION_ATTENDED
        CLAUDE_CODE_CHILD_SESSION CLAUDE_CODE_CHILD_NOTES_DIR CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS
        CLAUDE_CODE_MESSAGING_SOCKET CLAUDE_CODE_MESSAGING_TOKEN
    """,
    codecs={
        "command": "hookport.codecs.command:CODEC",
        "mod": "hookport.codecs.mod:CODEC",
        "sdk": "hookport.codecs.command:SDK_CODEC",
    },
    layout="hookport.hosts.claude.files:LAYOUT",
    installer="hookport.hosts.claude.install:installer",
    shared_file=".claude/settings.json",
    driver="hookport.hosts.claude.driver:ClaudeCode",
    transcript="hookport.hosts.claude.transcript:Transcript",
    wiring=(
        "**/.claude/settings*.json",
        "**/.claude/hooks/**",
        "**/.claude/skills/hookport*/**",
        "~/.claude/settings*.json",
        "~/.claude/hooks/**",
        "~/.claude/hookport/**",
        "~/.claude/skills/hookport*/**",
    ),
    moved_by={"CLAUDE_CONFIG_DIR": "~/.claude"},
    not_covered=(
        "The !`command` parts of a skill or slash command raise only PreSkillShellCommand.",
        "Edit and NotebookEdit change files too, and so does a shell command.",
        "A program that Bash has started, such as a script that the model wrote, raises no events.",
        "PowerShell, Code Mode's REPL and MCP tools must be matched by name.",
        "A Monitor of a WebSocket, and any Monitor on PostToolUse, must be matched by name.",
        "The user's own ! commands, and files attached with @, raise no tool event.",
        "Cursor and VS Code run these entries too. Only their shell tool is shown to rules.",
    ),
)
