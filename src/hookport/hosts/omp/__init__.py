"""OMP (Oh My Pi), which reaches a policy through an extension that starts the worker."""

from __future__ import annotations

from hookport.protocol.decision import JSON_NULL, Decision
from hookport.protocol.host import Dialect, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hookport.protocol.table import EventSpec


class _OmpDialect(Dialect):
    shell = "bash"
    matchers_ignore_case = True
    plain_is_context = True
    inputs_merge = True
    halt_beats_deny = True

    def read_more(self, spec: EventSpec, answer: dict[str, Any]) -> dict[str, Any]:
        """Hooks for OMP set a result's parts at the top level, or in `updatedToolResult`."""
        from hookport.hosts.shared.calls import RESULT_PARTS

        if spec.name not in ("PostToolUse", "PostToolUseFailure") or answer.get("async") is True:
            return {}
        nested = answer.get("hookSpecificOutput", {}).get("updatedToolResult")
        given = answer | (nested if isinstance(nested, dict) else {})
        parts = {part: given[part] for part in RESULT_PARTS if given.get(part) is not None}
        return {"updated_output": parts} if parts else {}

    def merge_outputs(self, decisions: list[Decision]) -> dict[str, Any]:
        """The first hook to set each part of a result wins."""
        from hookport.hosts.shared.calls import result_parts

        outputs = [
            output
            for decision in decisions
            for output in (decision.updated_output, decision.updated_mcp_output)
            if output is not None and output is not JSON_NULL
        ]
        if not outputs:
            return {}
        parts: dict[str, Any] = {}
        for output in reversed(outputs):
            parts |= result_parts(output)
        merged = outputs[0] if parts == result_parts(outputs[0]) else parts
        return {"updated_output": merged, "updated_mcp_output": None}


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
    asks_about_rewrites=True,
    own_variables="PI_NO_TITLE __PI_NATIVE_VARIANT_CACHE",
    codecs={"mod": "hookport.hosts.omp.codec:CODEC"},
    conversation="hookport.hosts.omp.transcript:read",
    layout="hookport.hosts.omp.files:LAYOUT",
    installer="hookport.hosts.omp.install:installer",
    driver="hookport.hosts.omp.driver:Omp",
    wiring=("**/.omp/**", "~/.omp/**"),
    moved_by={
        "PI_CONFIG_DIR": "~/.omp",
        "PI_CODING_AGENT_DIR": "~/.omp",
        "OMP_HOOKS_SETTINGS": "~/.omp/agent/settings.json",
    },
    not_covered=(
        "eval runs Python or JavaScript, and raises events only for its calls of OMP's own tools.",
        "Keys and signals that hub sends to a running program raise no Bash event, as text does.",
        "MCP tools, and optional ones such as ast_edit, lsp and browser, must be matched by name.",
        "The user's own ! commands raise no event.",
    ),
)
