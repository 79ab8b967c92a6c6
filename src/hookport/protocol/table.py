"""The one table: what each event is matched on, and what an answer to it can say."""

from __future__ import annotations

from hookport.errors import HookportError
from hookport.protocol import events as e

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EventLike = e.Event | type[e.Event] | str

VERDICTS = ("allow", "ask", "defer", "deny")
"""The verdicts, weakest first."""

# Decision fields that belong to particular events, and their keys on the wire.
WIRE_KEYS = {
    "context": "additionalContext",
    "updated_input": "updatedInput",
    "updated_permissions": "updatedPermissions",
    "updated_output": "updatedToolOutput",
    "updated_mcp_output": "updatedMCPToolOutput",
    "classifier_context": "classifierContext",
    "session_title": "sessionTitle",
    "suppress_original_prompt": "suppressOriginalPrompt",
    "initial_user_message": "initialUserMessage",
    "watch_paths": "watchPaths",
    "reload_skills": "reloadSkills",
    "retry": "retry",
    "display_content": "displayContent",
    "worktree_path": "worktreePath",
    "action": "action",
    "content": "content",
}
_ALWAYS_CARRIED = frozenset(
    ("deny", "verdict", "reason", "user_message", "suppress_output", "terminal_sequence")
)


class EventSpec:
    """One event, as Claude Code treats it. A list is given as one text, separated by spaces.

    Args:
        event: Its class.
        effects: The verdicts and `Decision` fields that have an effect.
        inert: Those that the host accepts and then ignores.
        not_in_mods: Those that only a command hook can give.
        on: The field of the payload that a matcher sees.
        values: The known values of that field.
        separators: What may separate the names in a matcher.
        plain: The `Decision` field that a script's plain stdout fills.
        style: Where the verdict goes: the top-level `decision` ("block"), `permissionDecision`
            ("permission"), a `decision` object ("behavior") or the exit code ("exit").
        gates: Whether it holds back an action, so that a broken rule denies it.
        stopping: Whether a deny sends the model back to work, so that a failure must never deny.
        quiet: Whether the host leaves `user_message` unshown.
        in_sdk: Whether the Agent SDK delivers it.
        watched: Whether it is raised only if a settings file has a hook for it.
        has_env_file: Whether a command hook can set variables, through `CLAUDE_ENV_FILE`.
        timeout: The seconds that the host gives a hook by default.
    """

    def __init__(
        self,
        event: type[e.Event],
        effects: str = "",
        *,
        inert: str = "",
        not_in_mods: str = "",
        on: str | None = None,
        values: str = "",
        separators: str = "|,",
        plain: str | None = None,
        style: str = "block",
        gates: bool = False,
        stopping: bool = False,
        quiet: bool = False,
        in_sdk: bool = True,
        watched: bool = False,
        has_env_file: bool = False,
        timeout: float = 600,
    ) -> None:
        self.event = event
        self.name = event.__name__
        self.effects = frozenset(effects.split()) | (set() if quiet else {"user_message"})
        self.accepted = self.effects.union(inert.split(), _ALWAYS_CARRIED)
        self.not_in_mods = frozenset(not_in_mods.split())
        self.on = on
        self.values = values.split()
        self.separators = separators
        self.plain = plain
        self.style = style
        self.gates = gates
        self.stopping = stopping
        self.in_sdk = in_sdk
        self.watched = watched
        self.has_env_file = has_env_file
        self.timeout = timeout
        self.has_tool = on == "tool_name"
        self.holds_call = gates and self.has_tool


_SPECS = (
    EventSpec(
        e.PreToolUse,
        "allow ask defer deny halt context updated_input",
        on="tool_name",
        style="permission",
        gates=True,
    ),
    EventSpec(
        e.PermissionRequest,
        "allow deny halt updated_input updated_permissions",
        on="tool_name",
        style="behavior",
        gates=True,
    ),
    EventSpec(e.PermissionDenied, "retry", inert="halt", on="tool_name"),
    EventSpec(
        e.PostToolUse,
        "deny halt context updated_output updated_mcp_output classifier_context",
        not_in_mods="classifier_context",
        on="tool_name",
    ),
    EventSpec(e.PostToolUseFailure, "deny context", inert="halt", on="tool_name"),
    EventSpec(e.PreSkillShellCommand, "deny halt", on="tool_name", style="permission", gates=True),
    EventSpec(e.PostToolBatch, "deny halt context"),
    EventSpec(
        e.UserPromptSubmit,
        "deny halt context session_title suppress_original_prompt",
        plain="context",
        gates=True,
        timeout=30,
    ),
    EventSpec(
        e.UserPromptExpansion,
        "deny halt context suppress_original_prompt",
        on="command_name",
        plain="context",
        gates=True,
    ),
    EventSpec(
        e.SessionStart,
        "context session_title initial_user_message watch_paths reload_skills",
        inert="halt",
        has_env_file=True,
        on="source",
        values="startup resume clear compact fork",
        plain="context",
        in_sdk=False,
    ),
    EventSpec(
        e.SessionEnd,
        on="reason",
        values="other clear resume logout prompt_input_exit",
        quiet=True,
        in_sdk=False,
        timeout=1.5,
    ),
    EventSpec(
        e.Setup,
        inert="halt context",
        on="trigger",
        values="init maintenance",
        in_sdk=False,
        has_env_file=True,
    ),
    EventSpec(e.Stop, "deny halt context", stopping=True),
    EventSpec(e.StopFailure, on="error", separators="|", quiet=True),
    EventSpec(e.Interrupt, on="source", values="user session system", quiet=True),
    EventSpec(e.SubagentStart, "context", inert="halt", on="agent_type"),
    EventSpec(e.SubagentStop, "deny halt context", on="agent_type", stopping=True),
    EventSpec(e.TeammateIdle, "deny halt", stopping=True),
    EventSpec(e.TaskCreated, "deny", inert="halt"),
    EventSpec(e.TaskCompleted, "deny", inert="halt", stopping=True),
    EventSpec(
        e.PreCompact,
        "deny compact_instructions",
        not_in_mods="compact_instructions",
        on="trigger",
        values="manual auto",
        plain="compact_instructions",
    ),
    EventSpec(e.PostCompact, on="trigger", values="manual auto"),
    EventSpec(e.PreModelSwitch, "allow ask deny", inert="halt", on="to_model", style="permission"),
    EventSpec(e.PostModelSwitch, "context", inert="halt", on="to_model", plain="context"),
    EventSpec(
        e.Elicitation,
        "deny action content",
        not_in_mods="action content",
        on="mcp_server_name",
        quiet=True,
    ),
    EventSpec(
        e.ElicitationResult,
        "deny action content",
        not_in_mods="action content",
        on="mcp_server_name",
        quiet=True,
    ),
    EventSpec(
        e.Notification, inert="context", not_in_mods="context", on="notification_type", quiet=True
    ),
    EventSpec(e.MessageDisplay, "display_content", inert="halt", quiet=True, timeout=10),
    EventSpec(
        e.ConfigChange,
        "deny",
        on="source",
        quiet=True,
        values="user_settings project_settings local_settings policy_settings skills",
    ),
    EventSpec(
        e.InstructionsLoaded,
        on="load_reason",
        quiet=True,
        values="session_start nested_traversal path_glob_match include compact",
    ),
    EventSpec(
        e.CwdChanged, "watch_paths", not_in_mods="watch_paths", watched=True, has_env_file=True
    ),
    EventSpec(
        e.FileChanged,
        "watch_paths",
        not_in_mods="watch_paths",
        watched=True,
        on="file_path",
        separators="|",
    ),
    EventSpec(e.DirectoryAdded, on="source", values="slash_command register_repo_root", quiet=True),
    EventSpec(
        e.WorktreeCreate, "deny worktree_path", plain="worktree_path", style="exit", quiet=True
    ),
    EventSpec(e.WorktreeRemove, quiet=True),
)
TABLE = {spec.name: spec for spec in _SPECS}
UNKNOWN = EventSpec(e.Event, "deny halt context")
"""What is assumed of an event from a newer host."""


def name_of(event: EventLike) -> str:
    """The name of an event that is given as itself, as its class or as its name."""
    if isinstance(event, e.Event):
        name: str = event.raw.get("hook_event_name") or type(event).__name__
        return name
    if isinstance(event, str):
        return event
    if isinstance(event, type) and issubclass(event, e.Event):
        return event.__name__
    raise HookportError(f"expected an event class or its name, got {event!r}")


def spec_of(event: EventLike) -> EventSpec:
    """The event's entry in the table, or `UNKNOWN`."""
    return TABLE.get(name_of(event), UNKNOWN)


def event_from(payload: dict[str, Any]) -> e.Event:
    """The typed view of a payload."""
    name = payload.get("hook_event_name")
    if not name or not isinstance(name, str):
        raise HookportError("the payload has no hook_event_name")
    return TABLE.get(name, UNKNOWN).event(payload)
