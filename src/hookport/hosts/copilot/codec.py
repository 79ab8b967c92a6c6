"""Copilot CLI's hook format: Claude Code's names for events and tools, with other arguments."""

from __future__ import annotations

import os
import re

from hookport.codecs import Codec, Message, Request
from hookport.codecs.command import CommandRun
from hookport.codecs.payload import decode_object
from hookport.hosts.shared.calls import (
    Renamed,
    ShownCall,
    Tool,
    absolute_path,
    as_it_is,
    cwd_of,
    mcp_name,
    patch_calls,
    paths_from,
    text_blocks,
    with_line_range,
    without,
)
from hookport.hosts.shared.hooks import hook_request, output_text, present, printing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hookport.hosts.shared.calls import Arguments, Blocks
    from hookport.protocol.decision import Decision

_FILE = {"path": Renamed("file_path")}
_SEARCHED = {"paths": Renamed("path")}
_IN_BACKGROUND = Renamed(
    "run_in_background", lambda mode: mode != "sync", lambda wanted: "async" if wanted else "sync"
)
TOOLS = {
    "Bash": Tool(
        "Bash",
        {"mode": _IN_BACKGROUND},
        same="command",
        own="description detach shellId initial_wait",
    ),
    "Read": Tool("Read", _FILE, own="forceReadLargeFiles command"),
    "Write": Tool("Write", _FILE | {"file_text": Renamed("content")}, own="command"),
    "Edit": Tool(
        "Edit",
        _FILE | {"old_str": Renamed("old_string"), "new_str": Renamed("new_string")},
        own="command file_text insert_line view_range",  # These are `str_replace_editor`'s.
    ),
    "Grep": Tool(
        "Grep", _SEARCHED, same="pattern glob type output_mode head_limit multiline -i -n -A -B -C"
    ),
    "Glob": Tool("Glob", _SEARCHED, same="pattern"),
    "Agent": Tool(
        "Agent",
        {"agent_type": Renamed("subagent_type")},
        same="prompt description model",
        own="name mode reasoning_effort context_tier",
    ),
}
"""Keyed by the name that Copilot reports under Claude Code's spelling of an event."""
REPORTED_AS = {
    "bash": "Bash",
    "powershell": "Bash",
    "view": "Read",
    "create": "Write",
    "edit": "Edit",
    "apply_patch": "Edit",
    "str_replace_editor": "Edit",
    "grep": "Grep",
    "rg": "Grep",
    "glob": "Glob",
    "task": "Agent",
    "skill": "Skill",
    "web_fetch": "WebFetch",
    "web_search": "WebSearch",
}
"""That name for each of Copilot's own. Of several with the same, the usual one is first."""
LONGEST_NAME = 64
"""Copilot cuts the name of an MCP tool, `SERVER-TOOL`, to this many characters."""
VALUES = {
    ("source", "new"): "startup",
    ("reason", "complete"): "other",
    ("reason", "user_exit"): "prompt_input_exit",
}
"""Claude Code's word for a field's value."""

# A hook listed under a camelCase event is not told the event. The first of these fields tells it.
_EVENT_BY_FIELD = {
    "permission_suggestions": "PermissionRequest",
    "tool_result": "PostToolUse",
    "error_context": "ErrorOccurred",
    "error": "PostToolUseFailure",
    "tool_name": "PreToolUse",
    "transformed_prompt": "UserPromptTransformed",
    "prompt": "UserPromptSubmit",
    "source": "SessionStart",
    "reason": "SessionEnd",
    "trigger": "PreCompact",
    "response": "SubagentStop",
    "agent_name": "SubagentStart",
    "stop_reason": "Stop",
}


def _decode(message: Message) -> Request:
    """Read either of Copilot's spellings."""
    # The timestamp goes, or a script that is given this event would take it for Copilot's own.
    fields = without(_snake_case(message.body), "timestamp")
    if "tool_args" in fields:
        fields["tool_input"] = fields.pop("tool_args")
    if isinstance(text := fields.get("tool_input"), str):
        is_json = text.lstrip().startswith("{")
        fields["tool_input"] = decode_object(text) if is_json else {"input": text}
    implied = (event for field, event in _EVENT_BY_FIELD.items() if field in fields)
    fields.setdefault("hook_event_name", next(implied, message.name))
    if "response" in fields:
        fields.setdefault("last_assistant_message", fields["response"])
    for (key, native), value in VALUES.items():
        if fields.get(key) == native:
            fields[key] = value
    if len(str(fields.get("tool_name"))) >= LONGEST_NAME:
        fields["tool_name_is_cut"] = True  # See `spelling` on the host's record.
    # A subagent raises these two besides SubagentStart and SubagentStop.
    is_doubled = fields["hook_event_name"] in ("UserPromptSubmit", "Stop")
    return hook_request(message, fields, show, _result, is_doubled and bool(fields.get("agent_id")))


def show(message: Message, tool: str, given: Arguments) -> list[ShownCall]:
    """The calls that rules are shown for one of Copilot's."""
    name = REPORTED_AS.get(tool, tool)
    if name == "Edit":
        return _edits(message, given)
    if name == "Read":
        return [_read(message, given)]
    if name in ("Grep", "Glob"):
        return _searches(message, TOOLS[name], given)
    if name in TOOLS:
        return [TOOLS[name].show(given, paths_from(message))]
    if name == "lsp" and given.get("operation") == "rename":
        return [as_it_is(name, given), _rename(message, given)]
    return [as_it_is(each, given) for each in _mcp_names(name) or [name]]


def _edits(message: Message, given: Arguments) -> list[ShownCall]:
    """Three tools, and the request for leave to change any file, are reported as Edit."""
    if patches := [str(given[key]) for key in ("input", "patch") if key in given]:
        from hookport.hosts.shared.patches import envelope_changes

        unknown = {} if "path" in given else without(given, "input", "patch")
        calls = patch_calls(envelope_changes("\n".join(patches)), paths_from(message), unknown)
        if "path" in given:  # Then either tool may have been called, so rules see both.
            calls += _edits(message, without(given, "input", "patch"))
        return calls
    if "diff" in given and "path" not in given:
        from hookport.hosts.shared.patches import unified_change

        change = unified_change(str(given.get("file_path")), str(given["diff"]))
        return patch_calls([change], paths_from(message), {})
    edit = TOOLS["Edit"].show(given, paths_from(message))
    if given.get("command") == "create":  # To `edit` this argument means nothing, so show both.
        return [TOOLS["Write"].show(given, paths_from(message)), edit]
    if given.get("command") == "view":
        return [_read(message, given), edit]
    return [edit]


def _rename(message: Message, given: Arguments) -> ShownCall:
    """A language server renames a symbol in the file that is named, and in any that uses it."""
    edit = {
        "file_path": paths_from(message)(str(given.get("file", ""))),
        "old_string": given.get("symbolName", ""),
        "new_string": given.get("newName", ""),
    }
    return ShownCall("Edit", edit, facts={"paths_unknown": True})


def _read(message: Message, given: Arguments) -> ShownCall:
    call = TOOLS["Read"].show(without(given, "view_range"), paths_from(message))
    match given.get("view_range"):
        case [first, last]:
            return with_line_range(call, first, last, view_range)
    return with_line_range(call, None, None, view_range)


def _searches(message: Message, tool: Tool, given: Arguments) -> list[ShownCall]:
    """One call for each place that is searched. Copilot also takes `path` for `paths`."""
    places = given.get("paths") or given.get("path")
    others = without(given, "paths", "path")
    if not places:
        return [tool.show(others, paths_from(message))]
    listed = places if isinstance(places, list) else [places]
    meant = [each for place in listed for each in _places(message, place)]
    return [tool.show(others | {"paths": place}, paths_from(message)) for place in meant]


def _places(message: Message, place: object) -> list[object]:
    """What one of a search's `paths` may mean.

    Copilot splits it at spaces if each piece exists. It then leaves the path to the system, for
    which `link/..` is the folder above the link's target.
    """
    if not isinstance(place, str):
        return [place]
    cwd, disk = cwd_of(message), message.disk
    pieces = [piece for piece in place.split(" ") if piece]
    is_list = all(disk.exists(absolute_path(cwd, piece)) for piece in pieces)
    may_split = is_list or not disk.exists(absolute_path(cwd, place))
    places: list[object] = []
    for each in dict.fromkeys([place, *pieces] if may_split else [place]):
        places.append(each)
        path = os.path.join(cwd, each)
        if ".." in each and disk.resolve(path) != disk.resolve(os.path.normpath(path)):
            places.append(disk.resolve(path))
    return places


def _result(fields: dict[str, Any]) -> tuple[Blocks, bool]:
    """To Copilot a command succeeds whatever its exit code, which is only in the text."""
    if fields["hook_event_name"] == "PostToolUseFailure":
        return text_blocks(str(fields.get("error", ""))), True
    text = str(_snake_case(fields.get("tool_result") or {}).get("text_result_for_llm", ""))
    if str(fields.get("tool_name")).lower() not in ("bash", "powershell"):
        return text_blocks(text), False
    output, _, last = text.rpartition("\n")
    ending = re.fullmatch(r"<shellId: .* completed with exit code (-?\d+)>", last)
    if not ending:
        return text_blocks(text), False
    if ending[1] == "0":
        return text_blocks(output), False
    return text_blocks(f"Exit code {ending[1]}\n{output}".rstrip()), True


def _encode(request: Request, decision: Decision) -> CommandRun:
    """Answer at the top level, which both of Copilot's spellings take."""
    answer = present(
        additionalContext="\n".join(decision.context) or None,
        modifiedArgs=decision.updated_input,
    )
    reason = None if decision.verdict == "allow" else decision.reason
    if request.spec.name == "PreToolUse":
        answer |= present(permissionDecision=decision.verdict, permissionDecisionReason=reason)
    elif request.spec.name == "PermissionRequest":
        answer |= present(behavior=decision.verdict, message=reason)
    elif decision.verdict:
        answer |= {"decision": "block", "reason": reason}
    if output := output_text(decision):
        answer["modifiedResult"] = {"resultType": "success", "textResultForLlm": output}
    lines = [answer] if answer else []
    if decision.user_message:  # A line of progress is the one way to show the user text.
        lines.insert(0, {"type": "progress", "message": decision.user_message})
    return printing(decision, *lines)


def _snake_case(fields: dict[str, Any]) -> dict[str, Any]:
    def renamed(key: str) -> str:
        return key if key.islower() else re.sub("(?=[A-Z])", "_", key).lower()

    return {renamed(key): value for key, value in fields.items()}


def view_range(first: int, last: int | None) -> Arguments:
    """The argument that makes `view` read these lines."""
    return {"view_range": [first, -1 if last is None else last]}


def _mcp_names(tool: str) -> list[str]:
    """An MCP tool is `SERVER-TOOL`. Either part may hold a dash, so rules see every reading."""
    if "/" in tool:  # A request for permission tells the parts apart.
        return [mcp_name(*tool.split("/", 1))]
    dashes = [index for index, character in enumerate(tool) if character == "-"]
    names = [mcp_name(tool[:index], tool[index + 1 :]) for index in dashes]
    if len(tool) >= LONGEST_NAME:  # It may have been cut inside the server's name.
        names.append(f"mcp__{tool}")
    return names


CODEC = Codec(_decode, _encode)
