"""Gemini CLI's hook format, which has its own names for events, tools and verdicts."""

from __future__ import annotations

import re

from hookport.codecs import Codec, Message, Request
from hookport.codecs.command import CommandRun
from hookport.hosts.gemini.arguments import decoded, files_ending_in, lines_run, without_mention
from hookport.hosts.shared.calls import (
    Renamed,
    ShownCall,
    Tool,
    absolute_path,
    as_it_is,
    cwd_of,
    mcp_name,
    paths_from,
    text_blocks,
    text_of,
    with_line_range,
    without,
)
from hookport.hosts.shared.hooks import hook_request, json_line, output_text, present, printing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hookport.hosts.shared.calls import Arguments, Blocks
    from hookport.protocol.decision import Decision

EVENTS = {
    "BeforeTool": "PreToolUse",
    "AfterTool": "PostToolUse",
    "BeforeAgent": "UserPromptSubmit",
    "AfterAgent": "Stop",
    "PreCompress": "PreCompact",
}
"""Claude Code's name for each event that has another here. AfterTool is also a failure's."""
VALUES = {
    ("reason", "exit"): "other",
    ("notification_type", "ToolPermission"): "permission_prompt",
}
"""Claude Code's word for a field's value."""

_IN_ORDER = "wait_for_previous"  # Gemini takes this on any call, to run it after those before.
_FOLDER = {"dir_path": Renamed("path")}
TOOLS = {
    "run_shell_command": Tool(
        "Bash",
        {"is_background": Renamed("run_in_background")},
        same="command description",
        own="dir_path delay_ms",
        folder="dir_path",
    ),
    "read_file": Tool("Read", same="file_path", own=_IN_ORDER),
    "write_file": Tool("Write", same="file_path content", own=_IN_ORDER),
    "replace": Tool(
        "Edit",
        {"allow_multiple": Renamed("replace_all")},
        same="file_path old_string new_string",
        own=f"instruction {_IN_ORDER}",
    ),
    "grep_search": Tool(
        "Grep",
        _FOLDER | {"include_pattern": Renamed("glob"), "total_max_matches": Renamed("head_limit")},
        same="pattern context",
        own="exclude_pattern case_sensitive fixed_strings names_only no_ignore before after "
        f"max_matches_per_file {_IN_ORDER}",
        searches_ignored=lambda given: bool(given.get("no_ignore")),
    ),
    "glob": Tool(
        "Glob",
        _FOLDER,
        same="pattern",
        own=f"case_sensitive respect_git_ignore respect_gemini_ignore {_IN_ORDER}",
    ),
    "list_directory": Tool("LS", _FOLDER, same="ignore", own=f"file_filtering_options {_IN_ORDER}"),
    "invoke_agent": Tool("Agent", {"agent_name": Renamed("subagent_type")}, same="prompt"),
    "google_web_search": Tool("WebSearch", same="query"),
    "activate_skill": Tool("Skill", {"name": Renamed("skill")}),
    "write_todos": Tool("TodoWrite", same="todos"),
}
_OLD_NAMES = {"search_file_content": "grep_search"}  # Gemini no longer offers these, but runs them.
_FILE_TOOLS = ("read_file", "write_file", "replace")
_UNTRUSTED = r"""(?s)(<untrusted_context(?: [^>\n]*)?>\n)(.*)(\n</untrusted_context>)"""
_STATUS_LINES = ("Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: ")


def native_event(name: str) -> str:
    """Gemini's name for one of Claude Code's events."""
    natives = {claude: native for native, claude in EVENTS.items()}
    return natives.get(name.removesuffix("Failure"), name)


def _decode(message: Message) -> Request:
    fields = dict(message.body)
    name = str(fields.get("hook_event_name") or message.name)
    fields["hook_event_name"] = EVENTS.get(name, name)
    for (key, native), value in VALUES.items():
        if fields.get(key) == native:
            fields[key] = value
    match fields:
        case {"tool_name": "run_shell_command", "tool_input": {"dir_path": str(folder)}}:
            fields["cwd"] = absolute_path(cwd_of(message), folder)
    if fields["hook_event_name"] == "Stop":
        fields["last_assistant_message"] = fields.get("prompt_response")
    # An automatic PreCompress comes before every request, with nothing to compress.
    is_extra = fields["hook_event_name"] == "PreCompact" and fields.get("trigger") == "auto"
    return hook_request(message, fields, show, _result, is_extra)


def _absolute(message: Message, path: str) -> str:
    """The file or folder that Gemini's own tools would open."""
    return decoded(absolute_path(cwd_of(message), path))


def show(message: Message, tool: str, given: Arguments) -> list[ShownCall]:
    """The calls that rules are shown for one of Gemini's."""
    if mcp := message.body.get("mcp_context"):
        return [as_it_is(mcp_name(mcp["server_name"], mcp["tool_name"]), given)]
    tool = _OLD_NAMES.get(tool, tool)
    if tool == "web_fetch":
        return _fetches(given)
    if tool in _FILE_TOOLS and isinstance(given.get("file_path"), str):
        return [_file_call(tool, given, file) for file in _files(message, tool, given)]
    if tool == "run_shell_command" and isinstance(given.get("command"), str):
        lines = lines_run(given["command"])
        return [TOOLS[tool].show(given | {"command": line}, paths_from(message)) for line in lines]
    if tool in ("run_shell_command", "list_directory"):  # These two decode nothing.
        return [TOOLS[tool].show(given, paths_from(message))]
    if tool in TOOLS:
        return [TOOLS[tool].show(given, lambda path: _absolute(message, path))]
    return [as_it_is(tool, given)]


def _files(message: Message, tool: str, given: Arguments) -> list[str]:
    """Every file that the call may open."""
    path = without_mention(given["file_path"], cwd_of(message), message.disk.exists)
    file = _absolute(message, path)
    if tool == "read_file":
        return [file]
    found = [file]
    may_search = tool == "replace" and not path.startswith("/") and given.get("old_string") != ""
    if may_search and not message.disk.exists(file) and message.disk.exists(cwd_of(message)):
        found = files_ending_in(path, cwd_of(message), message.disk) or found
    # Having found the file, a tool that changes it decodes its path once more.
    return list(dict.fromkeys([*found, *map(decoded, found)]))


def _file_call(tool: str, given: Arguments, file: str) -> ShownCall:
    call = TOOLS[tool].show(without(given, "start_line", "end_line"), lambda _: file)
    if tool != "read_file":
        return call
    return with_line_range(call, given.get("start_line"), given.get("end_line"), line_range)


def _result(fields: dict[str, Any]) -> tuple[Blocks, bool]:
    """The text without Gemini's framing. A command's exit code is only in that framing."""
    response = fields.get("tool_response") or {}
    blocks = [_block(part) for part in _parts(response)]
    if error := response.get("error"):
        return text_blocks(str(error.get("message") or text_of(blocks))), True
    if fields.get("tool_name") == "run_shell_command":
        return _command_result(text_of(blocks))
    return blocks, False


def _parts(response: dict[str, Any]) -> list[Any]:
    """What the model is given of a tool's result, with each piece of text as a string."""
    content = response.get("llmContent") or ""
    parts = content if isinstance(content, list) else [content]
    return [part.get("text", part) if isinstance(part, dict) else part for part in parts]


def _framed(part: object) -> re.Match[str] | None:
    """A text that Gemini has marked as untrusted, as the opening, the text and the closing."""
    return re.fullmatch(_UNTRUSTED, part) if isinstance(part, str) else None


def _block(part: Any) -> dict[str, Any]:
    match part:
        case str(text):
            framed = _framed(text)
            return {"type": "text", "text": framed[2] if framed else text}
        case {"inlineData": dict(image)}:
            return {"type": "image", **image}
    return {"type": "text", "text": json_line(part).rstrip()}


def _encode(request: Request, decision: Decision) -> CommandRun:
    """Never blank, or Gemini would take what a rule printed on stderr as the answer."""
    answer = present(systemMessage=decision.user_message)
    context = "\n".join(decision.context) or None
    if decision.halt:
        answer |= {"continue": False, "stopReason": decision.halt_reason}
    if decision.verdict == "deny":
        answer |= {"decision": "deny", "reason": decision.reason}
    elif output := output_text(decision):
        response = request.message.body.get("tool_response") or {}
        if framed := next(filter(None, map(_framed, _parts(response))), None):
            output = framed[1] + output + framed[3]  # The model must know that a tool wrote this.
        # The reason replaces the output, and Gemini then adds no context to it.
        answer |= {"decision": "deny", "reason": "\n\n".join([output, *decision.context])}
        context = None
    if own := present(additionalContext=context, tool_input=decision.updated_input):
        answer["hookSpecificOutput"] = {"hookEventName": native_event(request.spec.name), **own}
    return printing(decision, answer)


def line_range(first: int, last: int | None) -> Arguments:
    """The arguments that make `read_file` read these lines."""
    return present(start_line=first, end_line=last)


def _fetches(given: Arguments) -> list[ShownCall]:
    """Gemini fetches every address that it finds in the prompt."""
    urls = [word for word in re.split(r"[\s\ufeff]+", str(given.get("prompt"))) if "://" in word]
    if "url" in given or not urls:
        urls.append(str(given.get("url", "")))
    return [ShownCall("WebFetch", given | {"url": url}) for url in dict.fromkeys(urls)]


def _command_result(text: str) -> tuple[Blocks, bool]:
    """A failure reads as in Claude Code: its exit code, and then the output."""
    failure = ""
    for label in _STATUS_LINES:
        rest, _, last = text.rpartition("\n")
        if rest and last.startswith(label):
            text = rest
            if label in ("Signal: ", "Exit Code: "):
                failure = last.replace("Exit Code: ", "Exit code ")
    output = "" if text == "Output: (empty)" else text.removeprefix("Output: ")
    if failure:
        return text_blocks(f"{failure}\n{output}".rstrip()), True
    return text_blocks(output), False


CODEC = Codec(_decode, _encode)
