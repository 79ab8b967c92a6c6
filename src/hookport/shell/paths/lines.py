"""The paths that a shell line touches: through its redirections and its programs' arguments."""

from __future__ import annotations

import os

from hookport.errors import HookportError
from hookport.shell.commands.arguments import (
    ANY_TEXT,
    GAP,
    MKTEMP_NAME,
    Argument,
    Value,
    concatenate,
    escape_glob,
    has_gaps,
    is_glob,
    literal,
)
from hookport.shell.commands.reading import Reading, start_folders
from hookport.shell.commands.state import starts_of
from hookport.shell.paths.programs import Use, may_show_variables, uses_of
from hookport.shell.paths.touched import ACCESSES, TouchedPath, resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from hookport.shell.commands.arguments import Values
    from hookport.shell.commands.command import Command
    from hookport.shell.syntax.words import Budget

_NOT_FILES = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty")
_MOST_MATCHES = 2000
_LONGEST_PATH = 4096


def paths_of_line(
    tool_input: Mapping[str, Any], cwd: str | None, payload: Mapping[str, Any]
) -> list[TouchedPath]:
    """The paths that the `command` of a call touches, each once."""
    line = tool_input.get("command")
    if not isinstance(line, str):
        raise HookportError("the call's `command` is not text, so its paths cannot be checked")
    readings = [Reading(line, folder) for folder in start_folders(tool_input, cwd, payload)]
    return list(dict.fromkeys(path for reading in readings for path in _paths_in(reading)))


def _paths_in(reading: Reading) -> list[TouchedPath]:
    touched: list[TouchedPath] = []
    links: set[str] = set()
    for command in reading.commands:
        own = list(_touched_by(command, reading.budget))
        if command.name in ("source", ".") and not any(map(may_show_variables, reading.commands)):
            # Any other file is no shell code, and the shell's complaints would show its lines.
            for each in own:
                each.exposed = ".env" not in os.path.basename(each.path)
        if command.name == "ln":
            links.update(each.spelled for each in own if each.access == "write")
        touched += own if command.name == "ln" else _past_new_links(own, links)
    for redirect in reading.redirects:
        for access, applies in (("read", redirect.reads), ("write", redirect.writes)):
            for argument in redirect.arguments if applies else ():
                own = list(_locate(Use(argument, access), redirect.folders, reading.budget))
                touched += _past_new_links(own, links)
    return touched


def _past_new_links(paths: list[TouchedPath], links: set[str]) -> Iterator[TouchedPath]:
    """The paths, and an unknown one for each change made through a link that the line makes."""
    for each in paths:
        yield each
        if each.access == "read" or not links:
            continue
        removes_a_file = each.access == "delete" and not each.recursive
        path = os.path.dirname(each.spelled) if removes_a_file else each.spelled
        while path not in links and path != os.path.dirname(path):
            path = os.path.dirname(path)
        if path in links:
            yield TouchedPath(each.spelled, each.access, unknown=True)


def _touched_by(command: Command, budget: Budget) -> Iterator[TouchedPath]:
    if command.unknown and not command.is_wrapper:
        yield from (TouchedPath(command[0], access, unknown=True) for access in ACCESSES)
    for use in uses_of(command):
        folders = command.folders
        if use.access == "delete" and folders and not has_gaps(folders):
            # After `cd typo; rm -r ../x`, the deletion happens where the shell was before.
            folders += command.folders_if_cd_failed or ()
        for touched in _locate(use, folders, budget):
            yield from _copies(use, touched, folders, budget) if use.copied else [touched]


def _copies(use: Use, target: TouchedPath, folders: Values, budget: Budget) -> list[TouchedPath]:
    """What `cp` writes: its target, or if that is a folder, a file in it for each source."""
    if target.example:
        examples = _copies(use, target.example, folders, budget)
        return [each if each.unknown else _like(each, target.path) for each in examples]
    is_folder = use.argument.text.endswith(("/", ".")) or len(use.copied) > 1
    if target.unknown:
        return _copies_somewhere(use, folders, budget) or [target]
    if not (is_folder or os.path.isdir(target.path)):
        return [target]
    copies = []
    for argument in use.copied:
        for source in _locate(Use(argument, "read"), folders, budget):
            has_own_name = not (source.names or argument.text.endswith(("/", "/.")))
            name = os.path.basename(source.spelled) if has_own_name else ""
            copy = Use(literal(os.path.join(target.spelled, name)), "write", use.recursive)
            for touched in _locate(copy, folders, budget):
                touched.unknown = source.unknown and any(sign in name for sign in "$`{")
                touched.names = source.names
                copies.append(touched)
    return copies


def _copies_somewhere(use: Use, folders: Values, budget: Budget) -> list[TouchedPath]:
    """In `cp a.txt "$OUT/"` the folder is not known, but the name of the copy is."""
    target = use.argument
    are_named = all(each.is_known and not is_glob(each.text) for each in use.copied)
    if use.recursive or not are_named or not target.text.endswith("/"):
        return []
    copies: list[TouchedPath] = []
    for name in (os.path.basename(each.text) for each in use.copied):
        values = concatenate([target.partial_values or ANY_TEXT, (Value(f"/{name}"),)])
        copies += _locate(Use(Argument(target.text + name, values), "write"), folders, budget)
    return copies


def _locate(use: Use, folders: Values, budget: Budget) -> Iterator[TouchedPath]:
    """Each path that an argument may name from each of the folders."""
    for value in use.argument.partial_values or ANY_TEXT:
        if not value.text or len(value.text) > _LONGEST_PATH:
            continue  # No file has such a name.
        for start in starts_of(value, folders):
            for touched in _locate_from(start, value, use, budget):
                touched.exposed = use.exposes
                yield touched


def _locate_from(start: Value, value: Value, use: Use, budget: Budget) -> Iterator[TouchedPath]:
    written = os.path.join(start.text, value.text)
    if use.access != "delete" and MKTEMP_NAME in written.partition(GAP)[0] and ".." not in written:
        written = written.replace(GAP, "0")  # In a folder that is new, any name is as good.
    if GAP in written:
        yield from _known_in_part(written, use, value)
        return
    is_whole = GAP not in start.text + value.text
    paths = _matches(start.text, value.glob, budget) if value.glob and is_whole else []
    if paths is None:
        yield TouchedPath(written, use.access, unknown=True, recursive=use.recursive)
    # The shell passes on a pattern that matches nothing as it is.
    for path in paths or [written]:
        budget.step()
        if _is_a_stream(os.path.normpath(path)):
            continue
        if use.is_listing and not os.path.isdir(path):
            continue
        touched = _touched(path, use, value)
        is_example = value.is_example or start.is_example
        yield _like(touched, use.argument.text) if is_example else touched


def _known_in_part(written: str, use: Use, value: Value) -> Iterator[TouchedPath]:
    """An unknown path for each shape that it may have."""
    text = use.argument.text if GAP in value.text else value.text
    for name in value.found_names or use.names or ["*"]:
        touched = TouchedPath(text, use.access, unknown=True, recursive=use.recursive)
        if name == "*" and value.found_names:
            touched.recursive = True
        touched.shape = _shape_of(written if name == "*" else f"{written}/{GAP}/{name}")
        # Listing an unknown folder tells no more than `find` would, which reads no file.
        if not use.is_listing or (touched.shape and not touched.shape.endswith("*")):
            yield touched


def _shape_of(path: str) -> str | None:
    known, _, rest = path.partition(GAP)
    names = f"{GAP}{rest}".split("/")
    while ".." in names:  # Going up from an unknown folder may lead anywhere.
        known, names = "", [GAP, *names[names.index("..") + 1 :]]
    shape = os.path.normpath(known + "/".join(names))
    return shape.replace(GAP, "**") if shape.strip(f"{GAP}/*") else None


def _like(example: TouchedPath, text: str) -> TouchedPath:
    """The unknown path that is written as `text`, and has the form of `example`."""
    touched = TouchedPath(text, example.access, unknown=True, recursive=example.recursive)
    touched.example = example
    return touched


def _is_a_stream(path: str) -> bool:
    return path in _NOT_FILES or os.path.dirname(path) == "/dev/fd"


def _touched(path: str, use: Use, value: Value) -> TouchedPath:
    names = () if use.is_listing else value.found_names or use.names
    if names and os.path.isfile(path):
        names = ()
    touched = TouchedPath(
        resolve(path, "read" if names else use.access),
        use.access,
        recursive=use.recursive or bool(names),
        names=names,
        skips=(*use.skips, *value.skips),
        spelled=os.path.normpath(path),
    )
    touched.moved = use.moves
    return touched


def _matches(folder: str, pattern: str, budget: Budget) -> list[str] | None:
    """The files that a glob matches now, or `None` if they cannot be listed."""
    if "[[:" in pattern or "[=" in pattern:
        return None  # Python's globs have no classes such as `[[:alpha:]]`.
    if not is_glob(pattern):
        return []
    import glob

    matches = []
    full_pattern = os.path.join(escape_glob(folder), pattern.replace("[^", "[!"))
    try:
        # In zsh `**` crosses folders, and in bash it is `*`.
        for path in glob.iglob(full_pattern, recursive=True):
            budget.step()
            matches.append(path)
            if len(matches) > _MOST_MATCHES:
                return None
    except ValueError:  # No file can have this name.
        return []
    return sorted(matches)
