"""GitHub Copilot CLI, which reaches a policy through command hooks."""

from __future__ import annotations

import re

from hookport.hosts.shared.public import HookCodec
from hookport.protocol.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def _spelling(payload: Mapping[str, Any], text: str) -> str:
    """Copilot cuts a long name of an MCP tool, so each name in a matcher is cut as short."""
    if not payload.get("tool_name_is_cut"):
        return text
    return re.sub(r"mcp__[\w-]+", lambda name: name[0][: len(payload["tool_name"])], text)


HOST = Host(
    "copilot",
    "Copilot CLI",
    effects={
        "SessionStart": "user_message context",
        "SessionEnd": "user_message",
        "UserPromptSubmit": "user_message deny halt context",
        "PreToolUse": "user_message allow ask deny context updated_input",
        "PermissionRequest": "user_message allow deny",
        "PostToolUse": "user_message deny context updated_output updated_mcp_output",
        "PostToolUseFailure": "user_message deny context",
        "Stop": "user_message deny halt context",
        "SubagentStart": "context",
        "SubagentStop": "deny halt context",
        "PreCompact": "",
        "Notification": "",
    },
    halts_at_once=True,
    loops_on_stop=True,  # It has a limit for Stop, but none for SubagentStop.
    starts_scripts_in_project=True,
    own_variables="""
        COPILOT_CLI COPILOT_CLI_BINARY_VERSION COPILOT_CLI_RESOLVED_DIST_DIR
        COPILOT_PROJECT_DIR COPILOT_HOOK_DIR
    """,
    spelling=_spelling,
    codecs={"command": "hookport.hosts.copilot.codec:CODEC"},
    native_hook="hookport.hosts.copilot.native_hooks:CopilotHook",
    conversation="hookport.hosts.copilot.transcript:read",
    layout="hookport.hosts.copilot.files:LAYOUT",
    installer="hookport.hosts.copilot.install:installer",
    shared_file=".github/hooks/hookport.json",
    driver="hookport.hosts.copilot.driver:Copilot",
    wiring=(
        "**/.github/hooks/**",
        "**/.github/copilot/settings*.json",
        "~/.copilot/hooks/**",
        "~/.copilot/hookport/**",
        "~/.copilot/settings.json",
        "~/.copilot/config.json",
    ),
    moved_by={"COPILOT_HOME": "~/.copilot"},
    not_covered=(
        "The tools `sql` and `session_store_sql` reach the session's databases under those names.",
        "An MCP tool's name is cut at 64 characters. Matchers allow for that; `tool_name` is cut.",
        "A hook that runs after ours may rewrite a call that the policy has already accepted.",
    ),
)

_codec = HookCodec(HOST)
from_command_input = _codec.from_command_input
to_command_output = _codec.to_command_output
to_command_input = _codec.to_command_input
from_command_output = _codec.from_command_output
