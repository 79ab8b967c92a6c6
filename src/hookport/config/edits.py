"""Changes to a user's files: planned whole, then applied atomically."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hookport.config.json_edit import rewrite
from hookport.config.json_file import parse
from hookport.config.lock import locked
from hookport.config.problem import ConfigError, Problem
from hookport.errors import HookportError

__all__ = ["Edits", "add_handler", "handlers_in", "locked", "remove_handlers", "write_atomically"]


class Edits:
    """A plan. Nothing is written before `apply`, so an error while planning changes nothing.

    Plan and apply inside `locked`, so that commands that run at once take turns.
    """

    def __init__(self) -> None:
        self._before: dict[Path, bytes | None] = {}
        self._after: dict[Path, bytes | None] = {}
        self._modes: dict[Path, int] = {}
        self._prune: list[Path] = []
        self._links: set[Path] = set()

    def read(self, path: Path) -> bytes | None:
        """The file as planned so far."""
        if path not in self._before:
            self._before[path] = self._after[path] = self._look(path)
        return self._after[path]

    def write(self, path: Path, content: str | bytes | None, mode: int | None = None) -> None:
        """`None` removes the file. `mode` is for a new one."""
        self.read(path)
        self._after[path] = content.encode() if isinstance(content, str) else content
        if mode is not None:
            self._modes[path] = mode

    def link(self, path: Path, target: str | None) -> None:
        """Make a symbolic link, or remove it."""
        self._links.add(path)
        self.write(path, target)

    def prune(self, folder: Path) -> None:
        """Remove the folder afterwards, if that leaves it empty."""
        self._prune.append(folder)

    @contextmanager
    def json(self, path: Path, comments: bool = False) -> Iterator[dict[str, Any]]:
        """The document, to change in place. A file that does not parse raises, with the line.

        `comments` says whether the file may have them. Each use reads and rewrites the whole
        file, so make all changes to a file in one block.
        """
        content = self.read(path)
        if not (content and content.strip()):
            content = b"{}\n"
        document = parse(str(path), content, comments)
        original = json.dumps(document)
        yield document
        if json.dumps(document) == original:
            return
        encoding = json.detect_encoding(content)
        try:
            text = rewrite(content.decode(encoding), document)
        except HookportError as error:
            what, _, fix = str(error).rpartition("; ")
            raise ConfigError(Problem(str(path), "", what, fix)) from None
        self.write(path, text.encode(encoding))

    def ignore(self, path: Path, ignored: bool = True) -> None:
        """Keep a file or folder out of git with a line in the `.gitignore` beside it."""
        file, line = path.with_name(".gitignore"), b"/" + os.fsencode(path.name)
        ignores_itself = b"/.gitignore\n"  # the first line of a file that hookport made
        lines = (self.read(file) or b"").splitlines(keepends=True)
        others = [old for old in lines if old.strip() != line]
        if ignored and others == lines:
            text = b"".join(lines) or ignores_itself
            self.write(file, text.removesuffix(b"\n") + b"\n" + line + b"\n")
        elif not ignored and others != lines:
            self.write(file, None if others == [ignores_itself] else b"".join(others))

    def changes(self) -> dict[Path, str]:
        """Each file that would change, and how: "create", "edit" or "remove"."""
        changes = {}
        for path, after in self._after.items():
            before = self._before[path]
            if after == before:
                continue
            if after is None:
                changes[path] = "remove"
            else:
                changes[path] = "create" if before is None else "edit"
        return changes

    def apply(self) -> None:
        """Write the changes. Raises, and writes none, if a file changed since it was read."""
        changes = self.changes()
        with locked():
            for path in changes:
                if self._look(path) != self._before[path]:
                    advice = "nothing was written, so try again"
                    raise HookportError(f"{path} changed meanwhile; {advice}")
            # Removals come last, so that a new guard is in place before the old one goes.
            order = ("create", "edit", "remove")
            for path in sorted(changes, key=lambda path: order.index(changes[path])):
                self._put(path, self._after[path])
            for folder in sorted(self._prune, reverse=True):
                with suppress(OSError):
                    folder.rmdir()

    def _put(self, path: Path, content: bytes | None) -> None:
        if content is None:
            path.unlink()
        elif path in self._links:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.symlink_to(os.fsdecode(content))
        else:
            write_atomically(path, content, self._modes.get(path))

    def _look(self, path: Path) -> bytes | None:
        try:
            return os.fsencode(path.readlink()) if path in self._links else path.read_bytes()
        except FileNotFoundError:
            return None


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    """Replace a file in one step, keeping its permissions and any link to it."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".hookport-") as folder:
        draft = Path(folder, "draft")
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
            with suppress(PermissionError):
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        elif mode is not None:
            draft.chmod(mode)
        draft.replace(path)


def handlers_in(events: object) -> Iterator[Any]:
    """Every handler in an object of events, whatever else is wrong with it."""
    for groups in events.values() if isinstance(events, dict) else ():
        for group in groups if isinstance(groups, list) else ():
            if isinstance(group, dict) and isinstance(group.get("hooks"), list):
                yield from group["hooks"]


def remove_handlers(events: object, unwanted: Callable[[str, Any, Any], bool]) -> None:
    """Drop handlers from an object of events, and the groups and events that this empties.

    `unwanted` is given the event's name, the group's matcher and the handler.
    """
    if not isinstance(events, dict):
        return
    for name, groups in list(events.items()):
        if not isinstance(groups, list):
            continue
        kept = []
        for group in groups:
            handlers = group.get("hooks") if isinstance(group, dict) else None
            if isinstance(handlers, list) and handlers:
                matcher = group.get("matcher")
                group["hooks"] = [h for h in handlers if not unwanted(name, matcher, h)]
                if not group["hooks"]:
                    continue
            kept.append(group)
        if groups and not kept:
            del events[name]
        else:
            groups[:] = kept


def add_handler(events: object, name: str, matcher: str | None, handler: Any, file: Path) -> None:
    """Append a handler to an event, in a group of its own. `file` is for the error message."""
    groups = events.setdefault(name, []) if isinstance(events, dict) else None
    if not isinstance(groups, list):
        raise HookportError(f"{file}: the hooks for {name} are not a list; correct that first")
    group = {} if matcher is None else {"matcher": matcher}
    groups.append({**group, "hooks": [handler]})
