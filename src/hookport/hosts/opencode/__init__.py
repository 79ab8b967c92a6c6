"""OpenCode, which reaches a policy through a plugin that starts the worker."""

from hookport.protocol.host import Dialect, Host


class _OpenCodeDialect(Dialect):
    matchers_ignore_case = True
    context_once = True


HOST = Host(
    "opencode",
    "OpenCode",
    effects={
        "SessionStart": "user_message context",
        "SessionEnd": "user_message",
        "UserPromptSubmit": "user_message deny halt context",
        "PreToolUse": "user_message deny halt context updated_input",
        "PermissionRequest": "user_message allow deny halt",
        "PostToolUse": "user_message deny halt context updated_output updated_mcp_output",
        "PostToolUseFailure": "user_message deny context",
        "Stop": "user_message deny halt context",
        "SubagentStart": "user_message context",
        "SubagentStop": "user_message",
        # OpenCode would try a refused compaction again before every later prompt.
        "PreCompact": "user_message compact_instructions",
        "PostCompact": "user_message",
    },
    dialect=_OpenCodeDialect(),
    own_variables="AGENT OPENCODE OPENCODE_PID",
    codecs={"mod": "hookport.hosts.opencode.codec:CODEC"},
    conversation="hookport.hosts.opencode.transcript:read",
    layout="hookport.hosts.opencode.files:LAYOUT",
    installer="hookport.hosts.opencode.install:installer",
    driver="hookport.hosts.opencode.driver:OpenCode",
    wiring=("**/.opencode/**", "**/opencode.json", "**/opencode.jsonc", "~/.config/opencode/**"),
    moved_by={"XDG_CONFIG_HOME": "~/.config"},
    not_covered=(
        "MCP tools, and tools that other plugins add, must be matched by name.",
        "The !`shell` parts of slash commands and the user's own ! commands raise no event.",
        "Formatters change files without an event.",
        "edit and apply_patch change files as Edit, and so can a shell command, as Bash.",
        "A file that the user attaches raises no Read.",
    ),
)
