"""OpenCode's tool calls. A message also lists the MCP `servers`, as a tool is `server_tool`."""

from __future__ import annotations

import re

from hookport.codecs import Message
from hookport.hosts.shared.bridged import bridge_codec
from hookport.hosts.shared.calls import (
    Arguments,
    Renamed,
    ShownCall,
    Tool,
    as_it_is,
    mcp_name,
    patch_calls,
    paths_from,
    without,
)
from hookport.hosts.shared.patches import envelope_changes

_FILE = {"filePath": Renamed("file_path")}
_EDIT = {
    "oldString": Renamed("old_string"),
    "newString": Renamed("new_string"),
    "replaceAll": Renamed("replace_all"),
}
TOOLS = {
    "bash": Tool("Bash", same="command timeout", own="workdir", folder="workdir"),
    "read": Tool("Read", _FILE, same="offset limit"),
    "write": Tool("Write", _FILE, same="content"),
    "edit": Tool("Edit", _FILE | _EDIT),
    "grep": Tool("Grep", {"include": Renamed("glob")}, same="pattern path"),
    "glob": Tool("Glob", same="pattern path"),
    "list": Tool("LS", same="path ignore"),
    "webfetch": Tool("WebFetch", same="url", own="format timeout"),
    "websearch": Tool("WebSearch", same="query"),
    "task": Tool("Agent", same="description prompt subagent_type", own="task_id command"),
    "todowrite": Tool("TodoWrite", same="todos"),
    "skill": Tool("Skill", {"name": Renamed("skill")}),
}


def show(message: Message, tool: str, given: Arguments) -> list[ShownCall]:
    """The calls that rules are shown for one call of OpenCode's."""
    if tool == "apply_patch":
        changes = envelope_changes(str(given.get("patchText")))
        return patch_calls(changes, paths_from(message), without(given, "patchText"))
    if tool in TOOLS:
        return [TOOLS[tool].show(given, paths_from(message))]
    return [as_it_is(name, given) for name in _mcp_names(message, tool) or [tool]]


def _mcp_names(message: Message, tool: str) -> list[str]:
    """With servers `a` and `a_b`, the name `a_b_c` could be either's, so rules see both."""
    servers = [str(server) for server in message.body.get("servers", ())]
    names = []
    for server in sorted(servers, key=len, reverse=True):
        prefix = re.sub(r"[^A-Za-z0-9_-]", "_", server) + "_"
        if tool.startswith(prefix):
            names.append(mcp_name(server, tool.removeprefix(prefix)))
    return list(dict.fromkeys(names))


CODEC = bridge_codec(show)
