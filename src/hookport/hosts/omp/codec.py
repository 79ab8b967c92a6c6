"""OMP's tool calls.

A message from its extension also has `home`, and `conflicted`: the paths of reads that showed merge
conflicts. For an MCP tool it has `mcp`: the server's name and the tool's own.
"""

from __future__ import annotations

import operator
import re
import shlex
from functools import partial
from typing import Any

from hookport.codecs import Message
from hookport.hosts.omp import paths as omp_paths
from hookport.hosts.omp.edits import edit_changes
from hookport.hosts.shared.bridged import bridge_codec
from hookport.hosts.shared.calls import (
    Arguments,
    Renamed,
    ShownCall,
    Tool,
    as_it_is,
    cwd_of,
    mcp_name,
    patch_calls,
    without,
)


def _scaled(value: Any, by: float) -> Any:
    """A time in another unit. Anything but a number passes as it is."""
    if type(value) not in (int, float):
        return value
    scaled = round(value * by, 6)
    return int(scaled) if scaled % 1 == 0 else scaled


_INTENT = "i"  # Every tool declares this label, and OMP mostly removes it before it tells us.
_FILE = {"path": Renamed("file_path")}
_TIMEOUT = Renamed("timeout", lambda s: _scaled(s, 1000), lambda ms: _scaled(ms, 0.001))
_BASH = {"timeout": _TIMEOUT, "async": Renamed("run_in_background")}
_CASE = {"case": Renamed("-i", operator.not_, operator.not_)}
TOOLS = {
    "bash": Tool("Bash", _BASH, same="command", own="cwd env pty", folder="cwd"),
    "read": Tool("Read", _FILE, same="offset limit", own=_INTENT),
    "write": Tool("Write", _FILE, same="content", own=_INTENT),
    "edit": Tool("Edit", _FILE, same="old_string new_string replace_all", own=f"paths {_INTENT}"),
    "grep": Tool(
        "Grep",
        _CASE,
        same="pattern path",
        own=f"gitignore skip {_INTENT}",
        searches_ignored=lambda given: given.get("gitignore") not in (None, True),
    ),
    "glob": Tool("Glob", {"path": Renamed("pattern")}, own=f"hidden gitignore limit {_INTENT}"),
    "ls": Tool("LS", same="path"),
    "web_search": Tool("WebSearch", same="query", own="recency limit"),
    "task": Tool("Agent", own="context tasks"),
}
_FETCH = Tool("WebFetch", {"path": Renamed("url")})
_URL = re.compile(r"https?:/|www\.", re.I)
_RANGE = re.compile(r":L?(\d{1,9})(?:(\.\.|[-+])L?(\d{1,9})?)?", re.I)
_HEADER = re.compile(r"\s*+\[(.+?)(?:#[0-9a-fA-F]{4})?\]\s*+")


def show(message: Message, tool: str, given: Arguments) -> list[ShownCall]:
    """The call in Claude Code's terms, once for each file that it may touch."""
    path = given.get("path")
    if mcp := message.body.get("mcp"):
        return [as_it_is(mcp_name(*mcp), given, merge=True)]
    if tool in ("edit", "apply_patch") and given.keys() & {"input", "_input", "edits"}:
        unknown = without(given, "input", "_input", "edits", "path", "paths", _INTENT)
        return patch_calls(edit_changes(given), partial(_absolute, message), unknown)
    if tool in ("read", "grep") and isinstance(path, str):
        return [_reading(message, tool, given, *target) for target in _targets(message, path)]
    if tool == "write" and isinstance(path, str):
        written = _written(message, path)
        calls = [_shown(message, TOOLS[tool], given | {"path": spelt}) for spelt in written]
        return calls + (_typed(given.get("content")) if "proc://" in path.lower() else [])
    if tool == "hub":
        return [as_it_is(tool, given, merge=True), *_hub_commands(message, given)]
    if tool in TOOLS:
        return [_shown(message, TOOLS[tool], given)]
    return [as_it_is(tool, given, merge=True)]


def _typed(text: object) -> list[ShownCall]:
    """Input for a running program, which may be a shell that has moved to any folder."""
    if not (isinstance(text, str) and text.strip()):
        return []
    line = text.replace("\r", "\n")  # In a terminal, that is the Enter key.
    return [ShownCall("Bash", {"command": line}, facts={"command_cwd": None})]


def _hub_commands(message: Message, given: Arguments) -> list[ShownCall]:
    """The program that `hub` starts, or what it types into one."""
    if given.get("op") == "send":
        return _typed(given.get("text"))
    if given.get("op") != "start":
        return []
    words = [given.get("application", ""), *(given.get("args") or ())]
    line = {"command": shlex.join(map(str, words))}
    return [_shown(message, TOOLS["bash"], line | {"cwd": given.get("cwd") or "."})]


def _absolute(message: Message, path: str) -> str:
    return omp_paths.absolute(path, cwd_of(message), str(message.body.get("home", "/")))


def _found(message: Message, path: str) -> str:
    return omp_paths.as_found(_absolute(message, path), message.disk.exists)


def _targets(message: Message, text: str) -> list[tuple[str, str]]:
    return omp_paths.targets(text, lambda path: message.disk.exists(_found(message, path)))


def _written(message: Message, path: str) -> list[str]:
    """Each file that `write` may take this path for, which can be a copied `[PATH#TAG]`."""
    header = _HEADER.fullmatch(path)
    spellings = [header[1], path] if header else [path]
    files = [file for spelt in spellings for file in omp_paths.containers(spelt)]
    if "conflict://" in path:  # which file its number stands for is known only to OMP
        for read in message.body.get("conflicted", ()):
            files += [_found(message, file) for file, _ in _targets(message, read)]
    return list(dict.fromkeys(files + spellings))


def _shown(message: Message, tool: Tool, given: Arguments) -> ShownCall:
    return tool.show(given, partial(_absolute, message), merge=True)


def _reading(message: Message, tool: str, given: Arguments, path: str, selector: str) -> ShownCall:
    """A `read` or `grep` of one path. The selector is what follows it, such as `:5-9`."""
    if tool == "read" and _URL.match(path) and not message.disk.exists(_absolute(message, path)):
        return _shown(message, _FETCH, given | {"path": path + selector})
    lines = _lines(selector) if tool == "read" else {}
    others = {key: value for key, value in given.items() if key not in ("offset", "limit")}
    asked = others | {"path": path} | lines
    call = TOOLS[tool].show(asked, partial(_found, message), merge=True)

    def with_selector(new: Arguments) -> Arguments:
        assert call.restore
        restored = call.restore(new)
        wanted = {key: restored.pop(key) for key in ("offset", "limit") if key in restored}
        after = selector
        if wanted != lines:
            after = f":{wanted.get('offset') or 1}"
            after += f"+{wanted['limit']}" if "limit" in wanted else "-"
        return restored | {"path": f"{restored['path']}{after}"}

    return ShownCall(call.tool, call.arguments, with_selector, call.facts)


def _lines(selector: str) -> Arguments:
    """`offset` and `limit` for a selector: `:5`, `:5-9` (to a line) or `:5+3` (a count)."""
    found = _RANGE.fullmatch(selector)
    if not found:
        return {}
    first = int(found[1])
    if not found[3]:
        return {"offset": first}
    number = int(found[3])
    return {"offset": first, "limit": number if found[2] == "+" else number - first + 1}


CODEC = bridge_codec(show)
