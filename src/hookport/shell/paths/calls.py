"""What a call reads, writes or deletes, for the file tools and for a shell line."""

from __future__ import annotations

import os
import re

from hookport.shell import FILE_TYPES, IGNORED
from hookport.shell.paths.touched import ACCESSES, TouchedPath, resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# Each tool's argument that names a file, and what the tool does to it.
_FILE_TOOLS = {
    "Read": ("file_path", "read"),
    "Write": ("file_path", "write"),
    "Edit": ("file_path", "write"),
    "MultiEdit": ("file_path", "write"),
    "NotebookEdit": ("notebook_path", "write"),
    "NotebookRead": ("notebook_path", "read"),
    "LS": ("path", "read"),
}
# The arguments that Claude Code's file and search tools have, and `deleted`, which a patch adds.
_ARGUMENTS = {
    "Read": "file_path offset limit pages allow_large",
    "Write": "file_path content",
    "Edit": "file_path old_string new_string replace_all deleted",
    "MultiEdit": "file_path edits",
    "NotebookEdit": "notebook_path cell_id cell_type edit_mode new_source",
    "NotebookRead": "notebook_path cell_id",
    "LS": "path ignore",
    "Glob": "pattern path",
    "Grep": "pattern path glob type output_mode head_limit offset multiline context "
    "-A -B -C -i -n -o",
}


def paths_of(
    tool_name: str,
    tool_input: Mapping[str, Any],
    cwd: str | None,
    payload: Mapping[str, Any] | None = None,
) -> list[TouchedPath]:
    """The paths that a call touches, each once. `cwd` is the folder that the session is in.

    The call's `payload` has what the codec of another host knows about that host's own arguments:
    `command_cwd`, `searches_ignored` and `paths_unknown`. Raises `HookportError` for a shell line
    that is not understood.
    """
    if tool_name in _ARGUMENTS:
        return _paths_of_file_tool(tool_name, tool_input, cwd, payload or {})
    if tool_name == "Bash" or (tool_name == "Monitor" and "command" in tool_input):
        # A call of a file tool does not pay for importing the reader.
        from hookport.shell.paths.lines import paths_of_line

        return paths_of_line(tool_input, cwd, payload or {})
    if tool_name == "PowerShell":
        return [TouchedPath("", access, unknown=True) for access in ACCESSES]
    return []


def _paths_of_file_tool(
    tool_name: str, tool_input: Mapping[str, Any], cwd: str | None, payload: Mapping[str, Any]
) -> list[TouchedPath]:
    """The path that the call names, and an unknown one if an argument may lead elsewhere."""
    known = _ARGUMENTS[tool_name].split()
    others = [value for name, value in tool_input.items() if name not in known]
    has_others = any(value is not None for value in others)
    if tool_name == "Grep":
        # An older recording does not say whether the host's own arguments widen the search.
        touched = _searched(tool_input, cwd, payload.get("searches_ignored", has_others))
    elif tool_name == "Glob":
        touched = _listed(tool_input, cwd)
    else:
        key, access = _FILE_TOOLS[tool_name]
        access = "delete" if tool_input.get("deleted") is True else access
        touched = _named(tool_input.get(key), access, cwd)
    is_translated = "host_tool_name" in payload
    may_lead_elsewhere = not is_translated and _may_name_a_file(others, cwd)
    if touched.unknown or not payload.get("paths_unknown", may_lead_elsewhere):
        return [touched]
    elsewhere = TouchedPath("", touched.access, unknown=True)
    elsewhere.exposed = touched.exposed
    return [touched, elsewhere]


def _may_name_a_file(value: object, cwd: str | None) -> bool:
    """Whether a value holds the name of a file that exists, or a word that is spelled like a path.

    Any release of Claude Code may give a tool a new option, which then comes with every call. A
    switch, a number, a word such as `utf8` or a sentence must not make a guard ask each time.
    """
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return any(_may_name_a_file(each, cwd) for each in value)
    if not (isinstance(value, str) and value):
        return False
    is_like_a_path = len(value.split()) == 1 and re.search(r"[/*~]|\.\w", value)
    is_rooted = value.startswith(("/", "~/", "./", "../"))
    return bool(is_like_a_path) or is_rooted or os.path.lexists(os.path.join(cwd or "", value))


def _named(text: object, access: str, cwd: str | None) -> TouchedPath:
    if not isinstance(text, str):
        return TouchedPath("", access, unknown=True)
    # Claude Code trims a path before it opens it.
    text = text.strip()
    path = os.path.join(cwd or "", os.path.expanduser(text) if text[:2] in ("~", "~/") else text)
    if not os.path.isabs(path):
        return TouchedPath(path, access, unknown=True)
    return TouchedPath(resolve(path, access), access, spelled=os.path.normpath(path))


def _searched(tool_input: Mapping[str, Any], cwd: str | None, ignored_too: bool) -> TouchedPath:
    touched = _named(tool_input.get("path") or ".", "read", cwd)
    if os.path.isfile(touched.path):
        return touched
    globs = _globs(tool_input.get("glob"))
    touched.recursive = True
    touched.names = tuple(glob for glob in globs if not glob.startswith("!"))
    excluded = tuple(glob[1:] for glob in globs if glob.startswith("!"))
    # ripgrep lets a glob override .gitignore.
    touched.skips = excluded if touched.names or ignored_too else (*excluded, IGNORED)
    touched.names = touched.names or tuple(FILE_TYPES.get(str(tool_input.get("type")), "").split())
    return touched


def _globs(given: object) -> list[str]:
    """The globs in Grep's `glob`, which may hold several, and braces."""
    if not isinstance(given, str):
        return []
    if "{" not in given:
        return given.replace(",", " ").split()
    from hookport.shell.commands.arguments import expand_glob

    return [name for glob in given.split() for name in expand_glob(glob)]


def _listed(tool_input: Mapping[str, Any], cwd: str | None) -> TouchedPath:
    """Glob reads names and no contents, so it touches the folder in which its pattern starts."""
    start = []
    for part in str(tool_input.get("pattern") or "").split("/")[:-1]:
        if any(sign in part for sign in "*?[{"):
            break
        start.append(part + "/")
    folder = str(tool_input.get("path") or "")
    pattern_folder = "".join(start)
    is_rooted = pattern_folder.startswith("~/")
    path = pattern_folder if is_rooted else os.path.join(folder, pattern_folder)
    touched = _named(path, "read", cwd)
    touched.exposed = False
    return touched
