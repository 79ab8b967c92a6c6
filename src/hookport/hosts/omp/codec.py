"""OMP's tool calls."""

from __future__ import annotations

import operator
import re
from typing import Any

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
from hookport.codecs.patches import Change, envelope_changes
from hookport.hosts.omp import paths as omp_paths
from hookport.hosts.omp.edits import hashline_changes, sloppy_changes


def _scaled(value: Any, by: float) -> Any:
    if type(value) not in (int, float):
        return value
    return int(scaled) if (scaled := round(value * by, 6)) % 1 == 0 else scaled


_FILE = {"path": Renamed("file_path")}
_TIMEOUT = Renamed("timeout", lambda s: _scaled(s, 1000), lambda ms: _scaled(ms, 0.001))
_BASH = {"timeout": _TIMEOUT, "async": Renamed("run_in_background")}
_CASE = {"case": Renamed("-i", operator.not_, operator.not_)}
TOOLS = {
    "bash": Tool("Bash", _BASH, same="command", own="cwd env pty"),
    "read": Tool("Read", _FILE, same="offset limit"),
    "write": Tool("Write", _FILE, same="content"),
    "edit": Tool("Edit", _FILE, same="old_string new_string replace_all"),
    "grep": Tool("Grep", _CASE, same="pattern path", own="gitignore skip"),
    "glob": Tool("Glob", {"path": Renamed("pattern")}, own="hidden gitignore limit"),
    "ls": Tool("LS", same="path"),
    "web_search": Tool("WebSearch", same="query", own="recency limit"),
    "task": Tool("Agent", own="context tasks"),
}
_FETCH = Tool("WebFetch", {"path": Renamed("url")})
_URL = re.compile(r"https?:/|www\.", re.I)
_RANGE = re.compile(r":L?(\d{1,9})(?:(\.\.|[-+])L?(\d{1,9})?)?", re.I)
_HEADER = re.compile(r"\s*+\[(.+?)(?:#[0-9a-fA-F]{4})?\]\s*+")


class OmpExchange(BridgedExchange):
    """The input also has `home`; `conflicted`, the paths of reads that showed merge conflicts; and
    for an MCP tool `mcp`, its server's name and its own.
    """

    def show(self, tool: str, given: Arguments) -> list[ShownCall]:
        path = given.get("path")
        if mcp := self.message.get("mcp"):
            return [as_it_is(mcp_name(*mcp), given, self.merges)]
        if tool in ("edit", "apply_patch") and given.keys() & {"input", "_input", "edits"}:
            return patch_calls(_changes(given), self._absolute)
        if tool in ("read", "grep") and isinstance(path, str):
            return [self._reading(tool, given, *target) for target in self._targets(path)]
        if tool == "write" and isinstance(path, str):
            written = self._written(path)
            return [self._shown(TOOLS[tool], given | {"path": spelt}) for spelt in written]
        if tool in TOOLS:
            return [self._shown(TOOLS[tool], given)]
        return [as_it_is(tool, given, self.merges)]

    def _absolute(self, path: str) -> str:
        return omp_paths.absolute(path, self.cwd, str(self.message.get("home", "/")))

    def _found(self, path: str) -> str:
        return omp_paths.as_found(self._absolute(path), self.exists)

    def _targets(self, text: str) -> list[tuple[str, str]]:
        return omp_paths.targets(text, lambda path: self.exists(self._found(path)))

    def _written(self, path: str) -> list[str]:
        header = _HEADER.fullmatch(path)
        spellings = [header[1], path] if header else [path]
        files = [file for spelt in spellings for file in omp_paths.containers(spelt)]
        if "conflict://" in path:  # which file its number stands for is known only to OMP
            for read in self.message.get("conflicted", ()):
                files += [self._found(file) for file, _ in self._targets(read)]
        return list(dict.fromkeys(files + spellings))

    def _shown(self, tool: Tool, given: Arguments) -> ShownCall:
        return tool.show(given, self._absolute, self.merges)

    def _reading(self, tool: str, given: Arguments, path: str, selector: str) -> ShownCall:
        if tool == "read" and _URL.match(path) and not self.exists(self._absolute(path)):
            return self._shown(_FETCH, given | {"path": path + selector})
        lines = _lines(selector) if tool == "read" else {}
        others = {key: value for key, value in given.items() if key not in ("offset", "limit")}
        asked = others | {"path": path} | lines
        call = TOOLS[tool].show(asked, self._found, self.merges)

        def with_selector(new: Arguments) -> Arguments:
            assert call.restore
            restored = call.restore(new)
            wanted = {key: restored.pop(key) for key in ("offset", "limit") if key in restored}
            after = selector
            if wanted != lines:
                after = f":{wanted.get('offset') or 1}"
                after += f"+{wanted['limit']}" if "limit" in wanted else "-"
            return restored | {"path": f"{restored['path']}{after}"}

        return ShownCall(call.tool, call.arguments, with_selector)


def _lines(selector: str) -> Arguments:
    found = _RANGE.fullmatch(selector)
    if not found:
        return {}
    first = int(found[1])
    if not found[3]:
        return {"offset": first}
    return {"offset": first, "limit": int(found[3]) - (0 if found[2] == "+" else first - 1)}


def _changes(given: Arguments) -> list[Change]:
    """The call does not say which edit mode is on, so what any of them would touch is shown."""
    changes: list[Change] = []
    for text in (given.get("input"), given.get("_input")):
        if isinstance(text, str):
            others = envelope_changes(text) + sloppy_changes(text)
            changes += others + hashline_changes(text, untagged_too=not others)
    edits = given.get("edits")
    for edit in [*(edits if isinstance(edits, list) else ()), given]:
        if isinstance(edit, dict) and (edit is not given or "old_string" in given):
            change = Change(str(given.get("path")), creates=edit.get("op") == "create")
            change.removed += [str(edit["old_string"])] if "old_string" in edit else []
            change.added += [str(edit["new_string"])] if "new_string" in edit else []
            for line in str(edit.get("diff") or "").splitlines():
                change.take(f"+{line.removeprefix('+')}" if change.creates else line)
            changes.append(change)
            if edit.get("rename"):
                changes.append(Change(str(edit["rename"]), creates=True, added=change.added))
    return changes
