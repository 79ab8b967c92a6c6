"""The one table: what each event is matched on, and what an answer to it can say."""

from __future__ import annotations

from hookport.protocol import events as e
from hookport.protocol.limits import HookportError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EventLike = e.Event | type[e.Event] | str

VERDICTS = ("allow", "ask", "defer", "deny")  # weakest first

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


class Row:
    """One event.

    `says` names the verdicts and Decision fields that have an effect; `inert` those that the
    host accepts and then ignores; `not_in_mods` those that only a command hook can say.
    `on` is the payload field that a matcher sees, and `values` its known values.
    `plain` is the field that a script's plain stdout fills.
    `style` is where the verdict goes: the top-level `decision` ("block"), `permissionDecision`
    ("permission"), a `decision` object ("behavior") or the exit code ("exit").
    `gates` events are denied when a rule breaks; `stopping` events never are.
    `quiet` events do not show `user_message`. `timeout` is the host's default, in seconds.
    `watched` events are raised only if a settings file has a hook for one of them.
    """

    def __init__(
        self,
        event: type[e.Event],
        says: str = "",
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
        timeout: float = 600,
    ) -> None:
        self.event = event
        self.name = event.__name__
        self.says = frozenset(says.split() if quiet else [*says.split(), "user_message"])
        self.carries = self.says.union(inert.split(), _ALWAYS_CARRIED)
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
        self.timeout = timeout
        self.has_tool = on == "tool_name"
        self.holds_call = gates and self.has_tool


# fmt: off
_ROWS = (
    Row(e.PreToolUse, "allow ask defer deny halt context updated_input",
        on="tool_name", style="permission", gates=True),
    Row(e.PermissionRequest, "allow deny halt updated_input updated_permissions",
        on="tool_name", style="behavior", gates=True),
    Row(e.PermissionDenied, "retry", inert="halt", on="tool_name"),
    Row(e.PostToolUse, "deny halt context updated_output updated_mcp_output classifier_context",
        not_in_mods="classifier_context", on="tool_name"),
    Row(e.PostToolUseFailure, "deny context", inert="halt", on="tool_name"),
    Row(e.PreSkillShellCommand, "deny halt", on="tool_name", style="permission", gates=True),
    Row(e.PostToolBatch, "deny halt context"),
    Row(e.UserPromptSubmit, "deny halt context session_title suppress_original_prompt",
        plain="context", gates=True, timeout=30),
    Row(e.UserPromptExpansion, "deny halt context suppress_original_prompt",
        on="command_name", plain="context", gates=True),
    Row(e.SessionStart, "context session_title initial_user_message watch_paths reload_skills",
        inert="halt", on="source", values="startup resume clear compact fork", plain="context",
        in_sdk=False),
    Row(e.SessionEnd, on="reason", values="other clear resume logout prompt_input_exit",
        quiet=True, in_sdk=False, timeout=1.5),
    Row(e.Setup, inert="halt context", on="trigger", values="init maintenance", in_sdk=False),
    Row(e.Stop, "deny halt context", stopping=True),
    Row(e.StopFailure, on="error", separators="|", quiet=True),
    Row(e.Interrupt, on="source", values="user session system", quiet=True),
    Row(e.SubagentStart, "context", inert="halt", on="agent_type"),
    Row(e.SubagentStop, "deny halt context", on="agent_type", stopping=True),
    Row(e.TeammateIdle, "deny halt", stopping=True),
    Row(e.TaskCreated, "deny", inert="halt"),
    Row(e.TaskCompleted, "deny", inert="halt", stopping=True),
    Row(e.PreCompact, "deny compact_instructions", not_in_mods="compact_instructions",
        on="trigger", values="manual auto", plain="compact_instructions"),
    Row(e.PostCompact, on="trigger", values="manual auto"),
    Row(e.PreModelSwitch, "allow ask deny", inert="halt", on="to_model", style="permission"),
    Row(e.PostModelSwitch, "context", inert="halt", on="to_model", plain="context"),
    Row(e.Elicitation, "deny action content", not_in_mods="action content",
        on="mcp_server_name", quiet=True),
    Row(e.ElicitationResult, "deny action content", not_in_mods="action content",
        on="mcp_server_name", quiet=True),
    Row(e.Notification, inert="context", not_in_mods="context", on="notification_type", quiet=True),
    Row(e.MessageDisplay, "display_content", inert="halt", quiet=True, timeout=10),
    Row(e.ConfigChange, "deny", on="source", quiet=True,
        values="user_settings project_settings local_settings policy_settings skills"),
    Row(e.InstructionsLoaded, on="load_reason", quiet=True,
        values="session_start nested_traversal path_glob_match include compact"),
    Row(e.CwdChanged, "watch_paths", not_in_mods="watch_paths", watched=True),
    Row(e.FileChanged, "watch_paths", not_in_mods="watch_paths", watched=True,
        on="file_path", separators="|"),
    Row(e.DirectoryAdded, on="source", values="slash_command register_repo_root", quiet=True),
    Row(e.WorktreeCreate, "deny worktree_path", plain="worktree_path", style="exit", quiet=True),
    Row(e.WorktreeRemove, quiet=True),
)
# fmt: on
TABLE = {row.name: row for row in _ROWS}
UNKNOWN = Row(e.Event, "deny halt context")  # an event from a newer host


def name_of(event: EventLike) -> str:
    if isinstance(event, e.Event):
        name: str = event.raw["hook_event_name"]
        return name
    if isinstance(event, str):
        return event
    if isinstance(event, type) and issubclass(event, e.Event):
        return event.__name__
    raise HookportError(f"expected an event class or its name, got {event!r}")


def row_of(event: EventLike) -> Row:
    return TABLE.get(name_of(event), UNKNOWN)


def event_from(payload: dict[str, Any]) -> e.Event:
    """The typed view of a payload."""
    name = payload.get("hook_event_name")
    if not name or not isinstance(name, str):
        raise HookportError("the payload has no hook_event_name")
    return TABLE.get(name, UNKNOWN).event(payload)
