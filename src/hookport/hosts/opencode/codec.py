"""OpenCode's tool calls."""

from __future__ import annotations

import re

from hookport.codecs.bridged import BridgedExchange
from hookport.codecs.host_tools import (
    Arguments,
    Renamed,
    ShownCall,
    Tool,
    as_it_is,
    mcp_name,
    patch_calls,
)
from hookport.codecs.patches import envelope_changes

_FILE = {"filePath": Renamed("file_path")}
_EDIT = {
    "oldString": Renamed("old_string"),
    "newString": Renamed("new_string"),
    "replaceAll": Renamed("replace_all"),
}
TOOLS = {
    "bash": Tool("Bash", same="command timeout", own="workdir"),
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


class OpenCodeExchange(BridgedExchange):
    """The input also lists the MCP `servers`, since a tool is named `server_tool`."""

    def show(self, tool: str, given: Arguments) -> list[ShownCall]:
        """The calls that rules are shown for one call of OpenCode's."""
        if tool == "apply_patch":
            return patch_calls(envelope_changes(str(given.get("patchText"))), self.absolute)
        if tool in TOOLS:
            return [TOOLS[tool].show(given, self.absolute, self.merges)]
        return [as_it_is(name, given, self.merges) for name in self._mcp_names(tool) or [tool]]

    def _mcp_names(self, tool: str) -> list[str]:
        """With servers `a` and `a_b`, the name `a_b_c` could be either's, so rules see both."""
        servers = [str(server) for server in self.message.get("servers", ())]
        names = []
        for server in sorted(servers, key=len, reverse=True):
            prefix = re.sub(r"[^A-Za-z0-9_-]", "_", server) + "_"
            if tool.startswith(prefix):
                names.append(mcp_name(server, tool.removeprefix(prefix)))
        return list(dict.fromkeys(names))
