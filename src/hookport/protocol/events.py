"""One class for each hook event. Values are plain `str`, since hosts keep adding to them."""

from __future__ import annotations

import os

from hookport.errors import HookportError
from hookport.protocol.view import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hookport.protocol.edits import FileChange
    from hookport.protocol.view import ReadOnly
    from hookport.session.state import SessionState
    from hookport.shell.commands.command import Command
    from hookport.shell.paths.touched import TouchedPath

# The modules behind an event's methods are imported in them, since most calls need none.


class CommandRun:
    """How a script, or a program that a rule ran, ended.

    Attributes:
        exit_code: Its exit code, or None if a signal killed it.
        stdout: What it printed there.
        stderr: What it printed there.
    """

    __slots__ = __match_args__ = ("exit_code", "stdout", "stderr")

    def __init__(self, exit_code: int | None = 0, stdout: str = "", stderr: str = "") -> None:
        self.exit_code = exit_code
        self.stdout = stdout
        self.stderr = stderr

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CommandRun):
            return False
        return all(getattr(self, name) == getattr(other, name) for name in self.__slots__)

    def __repr__(self) -> str:
        return f"CommandRun({self.exit_code!r}, {self.stdout!r}, {self.stderr!r})"


def finished(
    exit_code: int | None, stdout: bytes | bytearray | str, stderr: bytes | bytearray | str
) -> CommandRun:
    """A process's end as a `CommandRun`: its output as text, and no exit code after a signal."""
    out, err = (s if isinstance(s, str) else s.decode(errors="replace") for s in (stdout, stderr))
    return CommandRun(None if exit_code is None or exit_code < 0 else exit_code, out, err)


class TranscriptMessage:
    """A prompt, or one reply of the model's.

    Attributes:
        role: "user" or "assistant".
        text: What was said. It is empty in a reply that only calls tools.
        calls: The reply's tool calls, refused ones too, each as the event that a rule is shown.
    """

    __slots__ = __match_args__ = ("role", "text", "calls")

    def __init__(self, role: str, text: str, calls: list[PreToolUse]) -> None:
        self.role = role
        self.text = text
        self.calls = calls

    def __repr__(self) -> str:
        return f"TranscriptMessage({self.role!r}, {self.text!r}, {self.calls!r})"


class Event(View):
    """What all events share, and the class of an event that hookport does not know.

    An event is a read-only view of the payload that the host sent, which `payload` gives whole.
    Reading a field that the payload must have, but lacks, raises `AttributeError`.
    """

    hook_event_name: ReadOnly[str]
    session_id: ReadOnly[str]
    transcript_path: ReadOnly[str]
    cwd: ReadOnly[str]
    prompt_id: ReadOnly[str | None]
    permission_mode: ReadOnly[str | None]
    agent_id: ReadOnly[str | None]
    agent_type: ReadOnly[str | None]
    effort: ReadOnly[dict[str, Any] | None]
    model: ReadOnly[str | None]
    context_window: ReadOnly[dict[str, Any] | None]

    @property
    def project(self) -> str:
        """The project's root: the same by every way in, and wherever the model has gone with `cd`.

        It is the git checkout in which the session started, or outside git the starting folder.
        """
        from hookport.session.project import root_of, start_folder

        return root_of(start_folder(self))

    def paths(self) -> list[TouchedPath]:
        """What the event's call reads, writes or deletes, for any tool; none if it has no call.

        Each path is absolute, with `~`, globs and symlinks resolved. One that the text leaves
        unknown is marked so, and never left out.
        """
        if "tool_name" not in self.raw:
            return []
        from hookport.shell.paths.calls import paths_of

        return paths_of(
            self.raw["tool_name"], self.raw["tool_input"], self.raw.get("cwd"), self.raw
        )

    def changes(self) -> list[FileChange]:
        """What a call of Write, Edit, MultiEdit or NotebookEdit changes, before or after it runs.

        A patch raises such a call for each of its files. Other calls give none: for the files
        that a shell line writes, see `paths`.
        """
        from hookport.protocol.edits import changes_of

        return changes_of(self.raw)

    def transcript(self) -> list[TranscriptMessage]:
        """The conversation so far, oldest first. Inside a subagent, it is the subagent's own.

        It ends in the prompt on UserPromptSubmit, and in the last answer on Stop. A call that is
        being decided may not be in it yet. Each use reads all that the agent has saved, and raises
        `HookportError` if that cannot be had.
        """
        from hookport.protocol.transcript import claude_records, messages_for

        messages = messages_for(self.raw, vars(self).get("_read_conversation", claude_records))
        common = {name: self.raw.get(name, "") for name in ("session_id", "transcript_path", "cwd")}
        common["hook_event_name"] = "PreToolUse"
        return [
            TranscriptMessage(role, text, [PreToolUse(common | call) for call in calls])
            for role, text, calls in messages
        ]

    def run(
        self,
        command: str | Sequence[str | os.PathLike[str]],
        timeout: float | None = None,
        cwd: str | os.PathLike[str] | None = None,
    ) -> CommandRun:
        """Run a program with no input, wait for it, and give its exit code and output.

        What it leaves running is ended. So is the program itself, if its rule times out or is
        cancelled, or this process dies. Raises `OSError` if it cannot start. In an async rule it
        would stop the loop, and so raises: there, use `await asyncio.to_thread(event.run, ...)`.

        Args:
            command: A program and its arguments as a list, or a line for `/bin/sh`.
            timeout: The seconds after which it is ended, and `TimeoutError` is raised.
            cwd: The folder to run it in, from the project's root. By default, that root.
        """
        from hookport.process import Launch, run_program
        from hookport.session.project import start_folder

        if not command:
            raise HookportError("the command is empty")
        if timeout is not None and not (type(timeout) in (int, float) and timeout > 0):
            raise HookportError(f"timeout must be a number of seconds above 0, not {timeout!r}")
        argv = ["/bin/sh", "-c", command] if isinstance(command, str) else command
        folder = os.path.join(self.project, cwd or "")
        variables = {"CLAUDE_PROJECT_DIR": start_folder(self)}
        launch = Launch([os.fsdecode(word) for word in argv], folder, variables)
        # A function that a test calls directly is no rule, and has nothing to end with.
        ended = run_program(launch, timeout, vars(self).get("_check_rule", lambda: None))
        return finished(ended.exit_code, ended.stdout, ended.stderr)

    def session_state(self) -> SessionState:
        """A JSON dict that lasts for the session, to be opened with `with`.

        It is locked inside the block, and saved at its end unless the block raises. Unlike a
        global, it acts the same by every way in.
        """
        from hookport.session.state import SessionState

        # A fixture that was written by hand often names no session.
        return SessionState(str(self.raw.get("session_id")), vars(self).get("_tests_folder"))

    def __getstate__(self) -> dict[str, Any]:
        """A copy, or an event that is sent to another process, is tied to no running rule."""
        return {name: value for name, value in vars(self).items() if name != "_check_rule"}


class ToolArgs(View):
    """The arguments of the common tools. Reading one that the call must have, but lacks, raises."""

    # Bash
    command: ReadOnly[str]
    description: ReadOnly[str | None]
    timeout: ReadOnly[int | None]
    run_in_background: ReadOnly[bool | None]
    # Read, Write, Edit
    file_path: ReadOnly[str]
    offset: ReadOnly[int | None]
    limit: ReadOnly[int | None]
    pages: ReadOnly[str | None]
    content: ReadOnly[str]
    old_string: ReadOnly[str]
    new_string: ReadOnly[str]
    replace_all: ReadOnly[bool | None]
    # Glob, Grep
    pattern: ReadOnly[str]
    path: ReadOnly[str | None]
    glob: ReadOnly[str | None]
    type: ReadOnly[str | None]
    output_mode: ReadOnly[str | None]
    head_limit: ReadOnly[int | None]
    multiline: ReadOnly[bool | None]
    # WebFetch
    url: ReadOnly[str]
    prompt: ReadOnly[str]


class ToolEvent(Event):
    """An event about one tool call. A matcher sees the tool's name.

    `tool_name` and `tool_input` are in Claude Code's terms in every host. Another host's own name
    for the tool is in `host_tool_name`.
    """

    tool_name: ReadOnly[str]
    tool_input: ReadOnly[dict[str, Any]]
    mcp_server: ReadOnly[dict[str, Any] | None]
    host_tool_name: ReadOnly[str | None]

    @property
    def args(self) -> ToolArgs:
        """The arguments as attributes, as in `event.args.command`."""
        return ToolArgs(self.raw["tool_input"])

    def shell_commands(self, *, peel: bool = True) -> list[Command]:
        """Every command that a Bash or Monitor call runs, nested ones included; none for others.

        Each is the list of its words, with quotes removed, and knows its name, flags, operands,
        redirections and folder. Raises `HookportError` for a line that is too long or is not
        understood, because a partial list could hide a command from a guard.

        Args:
            peel: Whether wrappers such as `sudo` and `env` are taken off.
        """
        arguments = self.raw["tool_input"]
        is_monitor = self.tool_name == "Monitor" and "command" in arguments
        if self.tool_name != "Bash" and not is_monitor:
            return []
        from hookport.shell.commands.reading import read_commands, start_folders

        folders = start_folders(arguments, self.raw.get("cwd"), self.raw)
        folder = folders[0] if len(folders) == 1 else None
        return read_commands(self.args.command, cwd=folder, peel=peel)


class PreToolUse(ToolEvent):
    """Fires before a tool runs.

    It can deny the call, ask the user, allow it without asking, rewrite its arguments, add context
    or halt.
    """

    tool_use_id: ReadOnly[str]


class PermissionRequest(ToolEvent):
    """Fires when the user is about to be asked whether a call may run.

    It can answer for the user: deny, halt, or allow, with `updated_input` and `updated_permissions`
    if it likes.
    """

    permission_suggestions: ReadOnly[list[dict[str, Any]] | None]


class PermissionDenied(ToolEvent):
    """Fires after the classifier of the host's auto mode has refused a call.

    It can set `retry`, which tells the model that it may try again.
    """

    tool_use_id: ReadOnly[str]
    reason: ReadOnly[str]


class PostToolUse(ToolEvent):
    """Fires after a tool has succeeded.

    It can add context, replace what the model is shown with `updated_output`, or halt. A deny
    undoes nothing: the model is given the reason.
    """

    tool_use_id: ReadOnly[str]
    tool_response: ReadOnly[Any]
    duration_ms: ReadOnly[int | None]


class PostToolUseFailure(ToolEvent):
    """Fires after a tool has failed.

    It can add context. A deny gives the model its reason.
    """

    tool_use_id: ReadOnly[str]
    error: ReadOnly[str]
    is_interrupt: ReadOnly[bool | None]
    duration_ms: ReadOnly[int | None]


class PreSkillShellCommand(ToolEvent):
    """Fires before a shell command that is written in a skill runs, which raises no PreToolUse.

    It can deny the command or halt.
    """

    tool_use_id: ReadOnly[str]
    command_name: ReadOnly[str]
    command_source: ReadOnly[str | None]
    invoked_by: ReadOnly[str]


class PostToolBatch(Event):
    """Fires when all the calls of one message of the model have ended.

    It can add context, or end the turn with a deny or a halt.
    """

    tool_calls: ReadOnly[list[dict[str, Any]]]


class UserPromptSubmit(Event):
    """Fires when the user sends a prompt, before the model sees it.

    It can deny the prompt, add context, set `session_title` or halt.
    """

    prompt: ReadOnly[str]
    source: ReadOnly[str | None]
    session_title: ReadOnly[str | None]
    attachments: ReadOnly[list[dict[str, Any]] | None]


class UserPromptExpansion(Event):
    """Fires when a slash command is about to become a prompt. A matcher sees `command_name`.

    It can deny the command, add context or halt.
    """

    prompt: ReadOnly[str]
    expansion_type: ReadOnly[str]
    command_name: ReadOnly[str]
    command_args: ReadOnly[str]
    command_source: ReadOnly[str | None]


class SessionStart(Event):
    """Fires when a session starts, resumes, is cleared or was compacted. A matcher sees `source`.

    It can add context, and set `session_title`, `initial_user_message`, `watch_paths` and
    `reload_skills`.
    """

    source: ReadOnly[str]
    session_title: ReadOnly[str | None]
    seconds_since_last_response: ReadOnly[float | None]
    context_tokens: ReadOnly[int | None]
    prompt_cache_likely_expired: ReadOnly[bool | None]
    estimated_cache_write_usd: ReadOnly[float | None]


class SessionEnd(Event):
    """Fires when a session ends, with little time to run. A matcher sees `reason`.

    No answer has an effect.
    """

    reason: ReadOnly[str]


class Setup(Event):
    """Fires when the host is started to initialise or maintain a project.

    A matcher sees `trigger`. It can only give the user a message.
    """

    trigger: ReadOnly[str]


class _Stopping(Event):
    stop_hook_active: ReadOnly[bool]
    last_assistant_message: ReadOnly[str | None]
    background_tasks: ReadOnly[list[dict[str, Any]] | None]
    session_crons: ReadOnly[list[dict[str, Any]] | None]


class Stop(_Stopping):
    """Fires when the model has finished its answer.

    A deny, or context, sends it back to work, and `stop_hook_active` is then true the next time. It
    can also halt.
    """


class StopFailure(Event):
    """Fires when a turn ends with an error from the API. A matcher sees `error`.

    No answer has an effect.
    """

    error: ReadOnly[str]
    error_details: ReadOnly[str | None]
    last_assistant_message: ReadOnly[str | None]


class Interrupt(Event):
    """Fires when a turn is interrupted. A matcher sees `source`.

    No answer has an effect.
    """

    source: ReadOnly[str]
    reason: ReadOnly[str]
    via: ReadOnly[str | None]


class SubagentStart(Event):
    """Fires when a subagent starts. A matcher sees `agent_type`.

    It can add context, which the subagent reads.
    """

    agent_id: ReadOnly[str]
    agent_type: ReadOnly[str]


class SubagentStop(_Stopping):
    """Fires when a subagent has finished. A matcher sees `agent_type`.

    A deny, or context, sends it back to work. It can also halt.
    """

    agent_id: ReadOnly[str]
    agent_type: ReadOnly[str]
    agent_transcript_path: ReadOnly[str]


class TeammateIdle(Event):
    """Fires when an agent in a team is about to go idle.

    A deny keeps it working, and a halt stops it.
    """

    teammate_name: ReadOnly[str]
    team_name: ReadOnly[str]


class _Task(Event):
    task_id: ReadOnly[str]
    task_subject: ReadOnly[str]
    task_description: ReadOnly[str | None]
    teammate_name: ReadOnly[str | None]
    team_name: ReadOnly[str | None]


class TaskCreated(_Task):
    """Fires when a task is being added to the task list.

    It can deny that.
    """


class TaskCompleted(_Task):
    """Fires when a task is being marked as done.

    It can deny that.
    """


class PreCompact(Event):
    """Fires before the conversation is replaced by a summary. A matcher sees `trigger`.

    It can deny the compaction, or give `compact_instructions`.
    """

    trigger: ReadOnly[str]
    custom_instructions: ReadOnly[str | None]


class PostCompact(Event):
    """Fires after the conversation was replaced by a summary. A matcher sees `trigger`.

    It can only give the user a message.
    """

    trigger: ReadOnly[str]
    compact_summary: ReadOnly[str]


class _ModelSwitch(Event):
    from_model: ReadOnly[str]
    to_model: ReadOnly[str]
    requested_model: ReadOnly[str | None]
    source: ReadOnly[str]
    context_tokens: ReadOnly[int]
    prompt_cache_warm: ReadOnly[bool]
    cache_ttl: ReadOnly[str]
    estimated_cache_write_usd: ReadOnly[float]
    pricing: ReadOnly[str]


class PreModelSwitch(_ModelSwitch):
    """Fires before the session changes its model. A matcher sees `to_model`.

    It can deny the change, ask the user, or allow it.
    """


class PostModelSwitch(_ModelSwitch):
    """Fires after the session has changed its model. A matcher sees `to_model`.

    It can add context.
    """


class Elicitation(Event):
    """Fires when an MCP server asks the user something. A matcher sees `mcp_server_name`.

    It can deny the question, or answer it with `action` and `content`.
    """

    mcp_server_name: ReadOnly[str]
    message: ReadOnly[str]
    mode: ReadOnly[str | None]
    url: ReadOnly[str | None]
    elicitation_id: ReadOnly[str | None]
    requested_schema: ReadOnly[dict[str, Any] | None]


class ElicitationResult(Event):
    """Fires before the user's answer goes to an MCP server. A matcher sees `mcp_server_name`.

    It can deny the answer, or replace it with `action` and `content`.
    """

    mcp_server_name: ReadOnly[str]
    action: ReadOnly[str]
    mode: ReadOnly[str | None]
    elicitation_id: ReadOnly[str | None]
    content: ReadOnly[dict[str, Any] | None]


class Notification(Event):
    """Fires when the host notifies the user. A matcher sees `notification_type`.

    No answer has an effect.
    """

    message: ReadOnly[str]
    notification_type: ReadOnly[str]
    title: ReadOnly[str | None]


class MessageDisplay(Event):
    """Fires for each piece of the model's message as it is shown.

    It can set `display_content`, which changes the display and not the conversation.
    """

    turn_id: ReadOnly[str]
    message_id: ReadOnly[str]
    index: ReadOnly[int]
    final: ReadOnly[bool]
    delta: ReadOnly[str]


class ConfigChange(Event):
    """Fires when a settings file or a skill changes during a session. A matcher sees `source`.

    A deny keeps the session from taking up the change.
    """

    source: ReadOnly[str]
    file_path: ReadOnly[str | None]


class InstructionsLoaded(Event):
    """Fires when a file of instructions, such as CLAUDE.md, is loaded.

    A matcher sees `load_reason`. No answer has an effect.
    """

    file_path: ReadOnly[str]
    memory_type: ReadOnly[str]
    load_reason: ReadOnly[str]
    globs: ReadOnly[list[str] | None]
    trigger_file_path: ReadOnly[str | None]
    parent_file_path: ReadOnly[str | None]


class CwdChanged(Event):
    """Fires when the session's folder changes, as after a `cd`.

    It can set `watch_paths`.
    """

    old_cwd: ReadOnly[str]
    new_cwd: ReadOnly[str]


class FileChanged(Event):
    """Fires when a watched file changes. The matcher lists the names of the files to watch.

    It can set `watch_paths`.
    """

    file_path: ReadOnly[str]
    event: ReadOnly[str]


class DirectoryAdded(Event):
    """Fires when a folder is added to the session. A matcher sees `source`.

    No answer has an effect.
    """

    directory: ReadOnly[str]
    source: ReadOnly[str]


class WorktreeCreate(Event):
    """Fires when the host wants a worktree, and then the host does not create one itself.

    It must create the worktree and give its `worktree_path`, or deny.
    """

    name: ReadOnly[str]


class WorktreeRemove(Event):
    """Fires when a worktree that a hook created should be removed.

    No answer has an effect.
    """

    worktree_path: ReadOnly[str]
