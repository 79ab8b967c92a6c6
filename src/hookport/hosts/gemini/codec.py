"""Gemini CLI's hook format, which has its own names for events, tools and verdicts."""

from __future__ import annotations

import re

from hookport.codecs.host_tools import (
    Renamed,
    ShownCall,
    Tool,
    absolute_path,
    as_it_is,
    mcp_name,
    with_line_range,
    without,
)
from hookport.codecs.tool_results import text_blocks, text_of
from hookport.codecs.translated_hook import TranslatedHook, json_line, present
from hookport.hosts.gemini import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hookport.codecs.host_tools import Arguments
    from hookport.codecs.tool_results import Blocks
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

_FOLDER = {"dir_path": Renamed("path")}
TOOLS = {
    "run_shell_command": Tool(
        "Bash",
        {"is_background": Renamed("run_in_background")},
        same="command description",
        own="dir_path delay_ms",
    ),
    "read_file": Tool("Read", same="file_path"),
    "write_file": Tool("Write", same="file_path content"),
    "replace": Tool(
        "Edit",
        {"allow_multiple": Renamed("replace_all")},
        same="file_path old_string new_string",
        own="instruction",
    ),
    "grep_search": Tool(
        "Grep",
        _FOLDER | {"include_pattern": Renamed("glob"), "total_max_matches": Renamed("head_limit")},
        same="pattern context",
        own="exclude_pattern case_sensitive fixed_strings names_only no_ignore before after",
    ),
    "glob": Tool("Glob", _FOLDER, same="pattern", own="case_sensitive"),
    "list_directory": Tool("LS", _FOLDER, same="ignore", own="file_filtering_options"),
    "invoke_agent": Tool("Agent", {"agent_name": Renamed("subagent_type")}, same="prompt"),
    "google_web_search": Tool("WebSearch", same="query"),
    "activate_skill": Tool("Skill", {"name": Renamed("skill")}),
    "write_todos": Tool("TodoWrite", same="todos"),
}
_FILE_TOOLS = ("read_file", "write_file", "replace")
_UNTRUSTED = ("<untrusted_context>\n", "\n</untrusted_context>")
_STATUS_LINES = ("Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: ")


def native_event(name: str) -> str:
    """Gemini's name for one of Claude Code's events."""
    natives = {claude: native for native, claude in EVENTS.items()}
    return natives.get(name.removesuffix("Failure"), name)


class GeminiHook(TranslatedHook):
    """Gemini reads a verdict from the top-level `decision` on every event."""

    limits_stops = True
    _was_untrusted = False

    def fields(self) -> dict[str, Any]:
        """The message under Claude Code's names."""
        fields = dict(self.message)
        name = str(fields.get("hook_event_name") or self.name)
        fields["hook_event_name"] = EVENTS.get(name, name)
        for (key, native), value in VALUES.items():
            if fields.get(key) == native:
                fields[key] = value
        match fields:
            case {"tool_name": "run_shell_command", "tool_input": {"dir_path": str(folder)}}:
                fields["cwd"] = absolute_path(self.cwd, folder)
        if fields["hook_event_name"] == "Stop":
            fields["last_assistant_message"] = fields.get("prompt_response")
            if self.remembers:
                from hookport.hosts.gemini.rounds import this_round

                fields |= this_round(fields)
        return fields

    @property
    def is_extra(self) -> bool:
        """An automatic PreCompress comes before every request, with nothing to compress."""
        return self.spec.name == "PreCompact" and self.message.get("trigger") == "auto"

    def combine(self, decisions: list[Decision]) -> Decision:
        """Also note a refused Stop, so that the next one is known to follow it."""
        if self.spec.stopping and self.remembers:
            from hookport.codecs.stop_limit import refuses_stop
            from hookport.hosts.gemini.rounds import note_refusal

            if any(map(refuses_stop, decisions)):
                note_refusal(self.events[0].raw)
        return super().combine(decisions)

    def absolute(self, path: str) -> str:
        """The file or folder that Gemini's own tools would open."""
        return paths.decoded(absolute_path(self.cwd, path))

    def show(self, tool: str, given: Arguments) -> list[ShownCall]:
        """The calls that rules are shown for one of Gemini's."""
        if mcp := self.message.get("mcp_context"):
            return [as_it_is(mcp_name(mcp["server_name"], mcp["tool_name"]), given)]
        if tool == "web_fetch":
            return _fetches(given)
        if tool in _FILE_TOOLS and isinstance(given.get("file_path"), str):
            return [self._file_call(tool, given, file) for file in self._files(tool, given)]
        if tool in ("run_shell_command", "list_directory"):  # These two decode nothing.
            return [TOOLS[tool].show(given, super().absolute)]
        if tool in TOOLS:
            return [TOOLS[tool].show(given, self.absolute)]
        return [as_it_is(tool, given)]

    def _files(self, tool: str, given: Arguments) -> list[str]:
        """Every file that the call may open."""
        path = paths.without_mention(given["file_path"], self.cwd, self.exists)
        file = self.absolute(path)
        if tool != "replace" or path.startswith("/") or given.get("old_string") == "":
            return [file]
        found = [file]
        if not self.exists(file) and self.exists(self.cwd):
            found = paths.files_ending_in(path, self.cwd) or found
        # Having found the file, `replace` decodes its path once more.
        return list(dict.fromkeys([*found, *map(paths.decoded, found)]))

    def _file_call(self, tool: str, given: Arguments, file: str) -> ShownCall:
        call = TOOLS[tool].show(without(given, "start_line", "end_line"), lambda _: file)
        if tool != "read_file":
            return call
        return with_line_range(call, given.get("start_line"), given.get("end_line"), line_range)

    def result(self, fields: dict[str, Any]) -> tuple[Blocks, bool]:
        """The text without Gemini's framing. A command's exit code is only in that framing."""
        response = fields.get("tool_response") or {}
        content = response.get("llmContent") or ""
        parts = content if isinstance(content, list) else [content]
        blocks = [self._block(part) for part in parts]
        if error := response.get("error"):
            return text_blocks(str(error.get("message") or text_of(blocks))), True
        if fields.get("tool_name") == "run_shell_command":
            return _command_result(text_of(blocks))
        return blocks, False

    def _block(self, part: Any) -> dict[str, Any]:
        match part:
            case str(text) | {"text": str(text)}:
                opening, closing = _UNTRUSTED
                if text.startswith(opening) and text.endswith(closing):
                    self._was_untrusted = True
                    text = text[len(opening) : -len(closing)]
                return {"type": "text", "text": text}
            case {"inlineData": dict(image)}:
                return {"type": "image", **image}
        return {"type": "text", "text": json_line(part).rstrip()}

    def encode(self, decision: Decision) -> str:
        """Never blank, or Gemini would take what a rule printed on stderr as the answer."""
        answer = present(systemMessage=decision.user_message)
        context = "\n".join(decision.context) or None
        if decision.halt:
            answer |= {"continue": False, "stopReason": decision.halt_reason}
        if decision.verdict == "deny":
            answer |= {"decision": "deny", "reason": decision.reason}
        elif output := decision.updated_output:
            if self._was_untrusted:  # The model must still know that a tool wrote this.
                output = output.join(_UNTRUSTED)
            # The reason replaces the output, and Gemini then adds no context to it.
            answer |= {"decision": "deny", "reason": "\n\n".join([output, *decision.context])}
            context = None
        if own := present(additionalContext=context, tool_input=decision.updated_input):
            answer["hookSpecificOutput"] = {"hookEventName": native_event(self.spec.name), **own}
        return json_line(answer)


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
