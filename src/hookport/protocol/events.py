"""One class for each hook event. Values are plain `str`, since hosts keep adding to them."""

from __future__ import annotations

from hookport.lazy import LazyModule
from hookport.protocol.view import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hookport.shell import commands as shell
else:
    shell = LazyModule("hookport.shell.commands")


class Event(View):
    """What all events share, and the class of an event that hookport does not know."""

    hook_event_name: str
    session_id: str
    transcript_path: str
    cwd: str
    prompt_id: str | None
    permission_mode: str | None
    agent_id: str | None
    agent_type: str | None
    effort: dict[str, Any] | None
    model: str | None
    context_window: dict[str, Any] | None


class ToolArgs(View):
    """The arguments of the common tools. Reading one that the call must have, but lacks, raises."""

    # Bash
    command: str
    description: str | None
    timeout: int | None
    run_in_background: bool | None
    # Read, Write, Edit
    file_path: str
    offset: int | None
    limit: int | None
    pages: str | None
    content: str
    old_string: str
    new_string: str
    replace_all: bool | None
    # Glob, Grep
    pattern: str
    path: str | None
    glob: str | None
    type: str | None
    output_mode: str | None
    head_limit: int | None
    multiline: bool | None
    # WebFetch
    url: str
    prompt: str


class ToolEvent(Event):
    """An event about one tool call."""

    tool_name: str
    tool_input: dict[str, Any]
    mcp_server: dict[str, Any] | None
    host_tool_name: str | None  # in OMP and OpenCode, their own name for the tool

    @property
    def args(self) -> ToolArgs:
        return ToolArgs(self.raw["tool_input"])

    def shell_commands(self, *, peel: bool = True) -> list[list[str]]:
        """The simple commands of a Bash call, nested ones included; none for other tools.

        Quotes are removed and nothing is expanded. Wrappers such as `sudo` are taken off unless
        `peel` is false. Raises `HookportError` for a line that is too long or does not parse,
        because a partial list could hide a command from a guard.
        """
        if self.tool_name != "Bash":
            return []
        return shell.simple_commands(self.args.command, peel=peel)


class PreToolUse(ToolEvent):
    tool_use_id: str


class PermissionRequest(ToolEvent):
    permission_suggestions: list[dict[str, Any]] | None


class PermissionDenied(ToolEvent):
    tool_use_id: str
    reason: str


class PostToolUse(ToolEvent):
    tool_use_id: str
    tool_response: Any
    duration_ms: int | None


class PostToolUseFailure(ToolEvent):
    tool_use_id: str
    error: str
    is_interrupt: bool | None
    duration_ms: int | None


class PreSkillShellCommand(ToolEvent):
    tool_use_id: str
    command_name: str
    command_source: str | None
    invoked_by: str


class PostToolBatch(Event):
    tool_calls: list[dict[str, Any]]


class UserPromptSubmit(Event):
    prompt: str
    source: str | None
    session_title: str | None
    attachments: list[dict[str, Any]] | None


class UserPromptExpansion(Event):
    prompt: str
    expansion_type: str
    command_name: str
    command_args: str
    command_source: str | None


class SessionStart(Event):
    source: str
    session_title: str | None
    seconds_since_last_response: float | None
    context_tokens: int | None
    prompt_cache_likely_expired: bool | None
    estimated_cache_write_usd: float | None


class SessionEnd(Event):
    reason: str


class Setup(Event):
    trigger: str


class _Stopping(Event):
    stop_hook_active: bool
    last_assistant_message: str | None
    background_tasks: list[dict[str, Any]] | None
    session_crons: list[dict[str, Any]] | None


class Stop(_Stopping):
    pass


class StopFailure(Event):
    error: str
    error_details: str | None
    last_assistant_message: str | None


class Interrupt(Event):
    source: str
    reason: str
    via: str | None


class SubagentStart(Event):
    agent_id: str
    agent_type: str


class SubagentStop(_Stopping):
    agent_id: str
    agent_type: str
    agent_transcript_path: str


class TeammateIdle(Event):
    teammate_name: str
    team_name: str


class _Task(Event):
    task_id: str
    task_subject: str
    task_description: str | None
    teammate_name: str | None
    team_name: str | None


class TaskCreated(_Task):
    pass


class TaskCompleted(_Task):
    pass


class PreCompact(Event):
    trigger: str
    custom_instructions: str | None


class PostCompact(Event):
    trigger: str
    compact_summary: str


class _ModelSwitch(Event):
    from_model: str
    to_model: str
    requested_model: str | None
    source: str
    context_tokens: int
    prompt_cache_warm: bool
    cache_ttl: str
    estimated_cache_write_usd: float
    pricing: str


class PreModelSwitch(_ModelSwitch):
    pass


class PostModelSwitch(_ModelSwitch):
    pass


class Elicitation(Event):
    mcp_server_name: str
    message: str
    mode: str | None
    url: str | None
    elicitation_id: str | None
    requested_schema: dict[str, Any] | None


class ElicitationResult(Event):
    mcp_server_name: str
    action: str
    mode: str | None
    elicitation_id: str | None
    content: dict[str, Any] | None


class Notification(Event):
    message: str
    notification_type: str
    title: str | None


class MessageDisplay(Event):
    turn_id: str
    message_id: str
    index: int
    final: bool
    delta: str


class ConfigChange(Event):
    source: str
    file_path: str | None


class InstructionsLoaded(Event):
    file_path: str
    memory_type: str
    load_reason: str
    globs: list[str] | None
    trigger_file_path: str | None
    parent_file_path: str | None


class CwdChanged(Event):
    old_cwd: str
    new_cwd: str


class FileChanged(Event):
    file_path: str
    event: str


class DirectoryAdded(Event):
    directory: str
    source: str


class WorktreeCreate(Event):
    name: str


class WorktreeRemove(Event):
    worktree_path: str
