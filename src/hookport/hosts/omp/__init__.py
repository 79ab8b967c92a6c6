"""OMP (Oh My Pi), which reaches a policy through an extension that starts the worker."""

from hookport.protocol.host import Dialect, Host


class _OmpDialect(Dialect):
    shell = "bash"
    matchers_ignore_case = True
    plain_is_context = True
    inputs_merge = True
    results_merge = True
    halt_beats_deny = True


HOST = Host(
    "omp",
    "OMP",
    effects={
        "SessionStart": "user_message context",
        "SessionEnd": "user_message",
        "UserPromptSubmit": "user_message deny halt context",
        "PreToolUse": "user_message ask deny halt context updated_input",
        "PermissionRequest": "user_message",
        "PostToolUse": "user_message deny halt context updated_output updated_mcp_output",
        "PostToolUseFailure": "user_message deny context updated_output",
        "Stop": "user_message deny halt context",
        "SubagentStart": "user_message context",
        "SubagentStop": "user_message",
        "PreCompact": "user_message deny compact_instructions",
        "PostCompact": "user_message",
    },
    dialect=_OmpDialect(),
    exchanges={"mod": "hookport.hosts.omp.codec:OmpExchange"},
    layout="hookport.hosts.omp.files:LAYOUT",
    installer="hookport.hosts.omp.install:Installer",
    driver="hookport.hosts.omp.driver:Omp",
    wiring=("**/.omp/**", "~/.omp/**"),
    not_covered=(
        "eval runs Python or JavaScript, and raises events only for its calls of OMP's own tools.",
        "hub can start programs.",
        "MCP tools, and optional ones such as ast_edit, lsp and browser, must be matched by name.",
        "The user's own ! commands raise no event.",
    ),
)
