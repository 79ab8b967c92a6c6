"""Codex CLI, which reaches a policy through command hooks that the user has reviewed."""

from hookport.codecs.hook_codec import HookCodec
from hookport.protocol.host import Host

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
    exchanges={"command": "hookport.hosts.codex.codec:CodexHook"},
    layout="hookport.hosts.codex.files:LAYOUT",
    installer="hookport.hosts.codex.install:Installer",
    driver="hookport.hosts.codex.driver:Codex",
    wiring=(
        "**/.codex/config.toml",
        "**/.codex/hook*",
        "**/.codex/hooks/**",
        "~/.codex/config.toml",
        "~/.codex/hook*",
        "~/.codex/hooks/**",
    ),
    not_covered=(
        "What the model types into a running program with `write_stdin` raises no PreToolUse.",
        "The model may name the `shell` that runs a command, and a hook is not told.",
        "Codex reads and searches files with commands, which rules for Read and Grep do not see.",
        "A patch that follows another command in a line, as in `true; apply_patch`, is only Bash.",
        "A command that the user runs directly raises no event.",
    ),
)

_codec = HookCodec(HOST, "hookport.hosts.codex.native_hooks")
from_command_input = _codec.from_command_input
to_command_output = _codec.to_command_output
to_command_input = _codec.to_command_input
from_command_output = _codec.from_command_output
