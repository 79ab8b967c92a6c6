"""Gemini CLI, which reaches a policy through command hooks."""

from hookport.hosts.shared.public import HookCodec
from hookport.protocol.host import Host

HOST = Host(
    "gemini",
    "Gemini CLI",
    effects={
        "SessionStart": "user_message context",
        "SessionEnd": "",
        "UserPromptSubmit": "user_message deny halt context",
        "PreToolUse": "user_message deny halt updated_input",
        "PostToolUse": "user_message deny halt context updated_output updated_mcp_output",
        "PostToolUseFailure": "user_message deny halt context updated_output",
        "Stop": "user_message deny halt context",
        "PreCompact": "",
        "Notification": "",
    },
    halts_at_once=True,
    loops_on_stop=True,
    starts_scripts_in_project=True,
    joins_rounds=True,
    own_variables="GEMINI_CLI GEMINI_PROJECT_DIR GEMINI_CWD GEMINI_SESSION_ID GEMINI_PLANS_DIR",
    codecs={"command": "hookport.hosts.gemini.codec:CODEC"},
    native_hook="hookport.hosts.gemini.native_hooks:GeminiHook",
    conversation="hookport.hosts.gemini.transcript:read",
    layout="hookport.hosts.gemini.files:LAYOUT",
    installer="hookport.hosts.gemini.install:installer",
    shared_file=".gemini/settings.json",
    driver="hookport.hosts.gemini.driver:Gemini",
    wiring=(
        "**/.gemini/settings.json",
        "**/.gemini/hooks/**",
        "~/.gemini/settings.json",
        "~/.gemini/hooks/**",
        "~/.gemini/hookport/**",
        "~/.gemini/trustedFolders.json",
    ),
    moved_by={
        "GEMINI_CLI_HOME": "~",
        "GEMINI_CLI_TRUSTED_FOLDERS_PATH": "~/.gemini/trustedFolders.json",
    },
    not_covered=(
        "Under `gemini --acp`, as editors start it, no tool event is raised at all.",
        "A file that a prompt names with `@` is read without a tool event.",
        "A command that the user runs with `!` raises no event.",
        "A relative path may lead into an included folder, or that of an IDE's open file.",
    ),
)

_codec = HookCodec(HOST)
from_command_input = _codec.from_command_input
to_command_output = _codec.to_command_output
to_command_input = _codec.to_command_input
from_command_output = _codec.from_command_output
