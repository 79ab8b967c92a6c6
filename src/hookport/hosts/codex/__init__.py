"""Codex CLI, which reaches a policy through command hooks that the user has reviewed."""

from __future__ import annotations

import re

from hookport.hosts.shared.public import HookCodec
from hookport.protocol.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def _spelling(payload: Mapping[str, Any], text: str) -> str:
    """Codex writes the MCP server `my-server` as `my_server`."""
    if not payload.get("tool_name_lacks_dashes"):
        return text
    # A dash between brackets makes a range, and stays.
    return re.sub(r"(\[[^\]]*\])|\\?-", lambda found: found[1] or "_", text)


HOST = Host(
    "codex",
    "Codex",
    effects={
        "SessionStart": "user_message context",
        "SessionEnd": "",
        "UserPromptSubmit": "user_message deny halt context",
        "PreToolUse": "user_message deny context updated_input",
        "PermissionRequest": "user_message allow deny",
        "PostToolUse": "user_message deny context updated_output updated_mcp_output",
        "Stop": "user_message deny halt context",
        "Interrupt": "user_message",
        "SubagentStart": "user_message context",
        "SubagentStop": "user_message deny halt context",
        "PreCompact": "user_message deny",
        "PostCompact": "user_message",
    },
    halts_at_once=True,
    loops_on_stop=True,
    starts_scripts_in_project=True,
    spelling=_spelling,
    codecs={"command": "hookport.hosts.codex.codec:CODEC"},
    native_hook="hookport.hosts.codex.native_hooks:CodexHook",
    conversation="hookport.hosts.codex.transcript:read",
    layout="hookport.hosts.codex.files:LAYOUT",
    installer="hookport.hosts.codex.install:installer",
    shared_file=".codex/hookport.json",
    driver="hookport.hosts.codex.driver:Codex",
    wiring=(
        "**/.codex/config.toml",
        "**/.codex/hook*",
        "**/.codex/hooks/**",
        "~/.codex/config.toml",
        "~/.codex/hook*",
        "~/.codex/hooks/**",
        "~/.codex/hookport/**",
    ),
    moved_by={"CODEX_HOME": "~/.codex"},
    not_covered=(
        "What the model types into a running program with `write_stdin` raises no PreToolUse.",
        "The model may name the `shell` that runs a command, and a hook is not told.",
        "Codex reads and searches files with commands, which rules for Read and Grep do not see.",
        "A patch that a line pipes to `apply_patch`, or gives it beside another command, is only "
        "Bash. `event.paths()` has its files, but rules for Edit and Write do not see it.",
        "After about 10 s the model gets a running command's output, with no PostToolUse.",
        "A command that the user runs directly raises no event.",
    ),
)

_codec = HookCodec(HOST)
from_command_input = _codec.from_command_input
to_command_output = _codec.to_command_output
to_command_input = _codec.to_command_input
from_command_output = _codec.from_command_output
