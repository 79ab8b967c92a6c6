"""Changes to a user's files: planned whole, keeping all else, and applied atomically."""

from __future__ import annotations

import json
import os
import re
import stat
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hookport.config.json_file import blank_comments, comments_in, parse
from hookport.config.problem import ConfigError, Problem
from hookport.errors import HookportError, LimitError
from hookport.session.files import Lock, write_atomically

WAIT_SECONDS = 120.0

_held: set[tuple[int, str]] = set()  # the thread and the folder, for each lock of this process

Test = Callable[[Any], bool]


def _never(value: object) -> bool:
    return False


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
        """`None` removes the file. `mode` is for a new one, and for a program that cannot run."""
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
    def json(
        self, path: Path, comments: bool = False, one_line: Test = _never
    ) -> Iterator[dict[str, Any]]:
        """The document, to change in place. A file that does not parse raises, with the line.

        `comments` says whether the file may have them, and `one_line` which new parts to write on
        one line. Each use reads and rewrites the whole file, so make all changes in one block.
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
            text = rewrite(content.decode(encoding), document, one_line)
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
            if after == before and not self._must_become_executable(path):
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
            if self._must_become_executable(path):
                path.chmod(self._modes[path])

    def _must_become_executable(self, path: Path) -> bool:
        is_program = bool(self._modes.get(path, 0) & stat.S_IXUSR)
        return is_program and path.exists() and not os.access(path, os.X_OK)

    def _look(self, path: Path) -> bytes | None:
        try:
            return os.fsencode(path.readlink()) if path in self._links else path.read_bytes()
        except FileNotFoundError:
            return None


def handlers_in(events: object) -> Iterator[Any]:
    """Every handler in an object of events, whatever else is wrong with it."""
    for groups in events.values() if isinstance(events, dict) else ():
        for group in groups if isinstance(groups, list) else ():
            if isinstance(group, dict) and isinstance(group.get("hooks"), list):
                yield from group["hooks"]


def remove_handlers(
    events: object, unwanted: Callable[[str, Any, Any], bool], keep_places: bool = False
) -> None:
    """Drop handlers from an object of events, and the groups and events that this empties.

    `unwanted` is given the event's name, the group's matcher and the handler. With
    `keep_places`, an emptied group stays if one that is kept comes after it.
    """
    if not isinstance(events, dict):
        return
    for name, groups in list(events.items()):
        if not isinstance(groups, list):
            continue
        kept: list[Any] = []
        for group in reversed(groups):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            is_handler = isinstance(group, dict) and handlers is None  # Some hosts need no group.
            if isinstance(handlers, list) and handlers:
                matcher = group.get("matcher")
                group["hooks"] = [h for h in handlers if not unwanted(name, matcher, h)]
                if not (group["hooks"] or (keep_places and kept)):
                    continue
            elif is_handler and unwanted(name, group.get("matcher"), group):
                continue
            kept.insert(0, group)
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


@contextmanager
def locked(project: Path | None = None) -> Iterator[None]:
    """Keep other hookport commands from editing while this one reads, plans and writes.

    The home folder's lock covers all of a user's commands, and the project's covers people who
    share a checkout. Folders are locked, not files, so nothing is left behind. It may be nested.
    """
    with ExitStack() as locks:
        for folder in (Path.home(), project):
            if folder is not None:
                locks.enter_context(_folder_locked(os.path.realpath(folder)))
        yield


@contextmanager
def _folder_locked(folder: str) -> Iterator[None]:
    key = (threading.get_ident(), folder)
    with ExitStack() as cleanup:
        if key not in _held and os.path.isdir(folder):
            try:
                cleanup.enter_context(Lock(folder, WAIT_SECONDS))
            except LimitError as error:
                advice = "nothing was written, so try again when the other command has ended"
                raise HookportError(f"{error}; {advice}") from None
            except OSError:
                # Some network mounts have no locks. `Edits.apply` still refuses to write over a
                # file that changed since it was read.
                pass
            _held.add(key)
            cleanup.callback(_held.remove, key)
        yield


_NOT_SPACE = re.compile(r"[^ \t\r\n]|\Z")
_decode = json.JSONDecoder().raw_decode
_REMOVED = object()


@dataclass(eq=False)
class _Member:
    """One item of a list or an object, and the places of its parts in the text."""

    key: str | None
    value: Any
    lead: int  # just after the bracket or comma before it
    start: int  # of its key, or of its value in a list
    value_start: int
    value_end: int
    end: int  # its comma, or the end of its value if it is the last


# A member of the text, or None for a new one; its key; and its value now, or _REMOVED.
_Step = tuple[_Member | None, str | None, Any]


def rewrite(text: str, value: Any, one_line: Test = _never) -> str:
    """`text`, which is valid JSON apart from comments, changed to hold `value`.

    Every byte of what did not change is kept. Comments stay, even those in a part that is removed.
    New parts follow its indentation and line endings, but for those that `one_line` picks. Raises
    HookportError if the change would lose the earlier value of a repeated key.
    """
    result = _Editor(text, one_line).rewrite(value)
    for key, _ in _overridden(text) - _overridden(result):
        raise HookportError(f"the key {key!r} is there more than once; merge them first")
    return result


class _Editor:
    def __init__(self, text: str, one_line: Test) -> None:
        self._text = text
        self._one_line = one_line
        self._json = blank_comments(text)  # with everything at the same place as in `text`
        indented = re.search(r"\n([ \t]+)\"", self._json)
        self._indent = indented[1] if indented else "  "
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def rewrite(self, new: Any) -> str:
        start = self._skip_space(0)
        old, end = _decode(self._json, start)
        return self._text[:start] + self._value(start, end, old, new, 0) + self._text[end:]

    def _value(self, start: int, end: int, old: Any, new: Any, depth: int) -> str:
        """The text for `new`, in place of `old`, which lies from `start` to `end`."""
        if json.dumps(old) == json.dumps(new):  # unlike ==, this tells 1 from true
            return self._text[start:end]
        comments = comments_in(self._text[start:end])
        same_kind = isinstance(old, dict | list) and isinstance(new, type(old))
        if same_kind and (old or comments):
            return self._container(start, end, new, depth)
        return self._on_own_lines(comments, depth) + self._fresh(new, depth)

    def _container(self, start: int, end: int, new: Any, depth: int) -> str:
        text = self._text
        members = list(self._members(start))
        # What stands before the closing bracket: comments on the last member, then white space.
        closing = text[members[-1].end if members else start + 1 : end - 1]
        steps = _object_steps(members, new) if isinstance(new, dict) else _list_steps(members, new)
        parts: list[str] = []
        carried = ""  # comments that wait for a member to stand before
        for member, key, value in steps:
            if member is None:
                lead = self._new_lead(members, depth + 1)
                label = "" if key is None else self._fresh(key, 0) + ": "
                body = label + self._fresh(value, depth + 1)
            elif value is _REMOVED:
                carried = self._join(carried, text[member.lead : member.start].rstrip(), depth + 1)
                for comment in comments_in(text[member.start : member.end]):
                    carried += self._line_break(depth + 1) + comment
                lead = body = ""
            else:
                first, last = member.value_start, member.value_end
                lead = text[member.lead : member.start]
                edited = self._value(first, last, member.value, value, depth + 1)
                body = text[member.start : first] + edited + text[last : member.end]
            if not members and not parts:
                carried, closing = _split_comments(closing)
            if body:
                parts.append(self._join(carried, lead, depth + 1, before_json=True) + body)
                carried = ""
            if members and member is members[-1]:
                last_comments, closing = _split_comments(closing)
                carried = self._join(carried, last_comments, depth + 1)
        closing = self._join(carried, closing, depth, before_json=True)
        if not (parts or carried):
            closing = closing.strip()
        return text[start] + ",".join(parts) + closing + text[end - 1]

    def _members(self, start: int) -> Iterator[_Member]:
        """The members of the object or list that opens at `start`."""
        lead = start + 1
        while self._json[self._skip_space(lead)] not in "]}":
            first = value_start = self._skip_space(lead)
            key = None
            if self._json[start] == "{":
                key, after_key = _decode(self._json, first)
                colon = self._skip_space(after_key)
                value_start = self._skip_space(colon + 1)
            value, value_end = _decode(self._json, value_start)
            comma = self._skip_space(value_end)
            is_last = self._json[comma] != ","
            end = value_end if is_last else comma
            yield _Member(key, value, lead, first, value_start, value_end, end)
            if is_last:
                return
            lead = comma + 1

    def _skip_space(self, at: int) -> int:
        found = _NOT_SPACE.search(self._json, at)
        assert found  # it matches at the end too
        return found.start()

    def _new_lead(self, members: list[_Member], depth: int) -> str:
        """The white space before a new member: like that before the last one."""
        if not members:
            return self._line_break(depth)
        return _split_comments(self._text[members[-1].lead : members[-1].start])[1]

    def _join(self, comments: str, following: str, depth: int, before_json: bool = False) -> str:
        """A `//` comment would swallow whatever came next on its line."""
        ends_open = comments and comments_in(comments)[-1].startswith("//")
        if ends_open and (following or before_json) and not re.match(r"[ \t]*[\r\n]", following):
            return comments + self._line_break(depth) + following.lstrip()
        return comments + following

    def _on_own_lines(self, comments: list[str], depth: int) -> str:
        return "".join(comment + self._line_break(depth) for comment in comments)

    def _line_break(self, depth: int) -> str:
        return self._newline + self._indent * depth

    def _fresh(self, value: Any, depth: int) -> str:
        if not (value and isinstance(value, dict | list)) or self._one_line(value):
            text = json.dumps(value, ensure_ascii=False)
            return text.encode(errors="backslashreplace").decode()  # for half of a surrogate pair
        if isinstance(value, dict):
            opening, closing = "{}"
            parts = [
                f"{self._fresh(key, 0)}: {self._fresh(value[key], depth + 1)}" for key in value
            ]
        else:
            opening, closing = "[]"
            parts = [self._fresh(item, depth + 1) for item in value]
        lines = ",".join(self._line_break(depth + 1) + part for part in parts)
        return opening + lines + self._line_break(depth) + closing


def _split_comments(between: str) -> tuple[str, str]:
    """The text between two pieces of JSON, as its comments and the white space after them."""
    comments = between.rstrip()
    return comments, between[len(comments) :]


def _object_steps(members: list[_Member], new: dict[str, Any]) -> Iterator[_Step]:
    last = {member.key: member for member in members}
    counts = Counter(member.key for member in members)
    for member in members:
        key = member.key
        if member is not last[key]:
            yield member, key, member.value
        elif key in new:
            yield member, key, new[key]
        elif counts[key] == 1:
            yield member, key, _REMOVED
        elif isinstance(member.value, dict | list):
            # Removing it would bring the earlier value into force, so it is emptied.
            yield member, key, type(member.value)()
        else:
            raise HookportError(f"the key {key!r} is there more than once; merge them first")
    for key, value in new.items():
        if key not in last:
            yield None, key, value


def _list_steps(members: list[_Member], new: list[Any]) -> Iterator[_Step]:
    """Walk both lists once. An item that the other list lacks is new, removed or changed."""
    old_texts = [json.dumps(member.value) for member in members]
    new_texts = [json.dumps(value) for value in new]
    old_ahead, new_ahead = Counter(old_texts), Counter(new_texts)
    position = 0
    for member, old_text in zip(members, old_texts, strict=True):
        while position < len(new) and new_ahead[old_text] and not old_ahead[new_texts[position]]:
            yield None, None, new[position]
            new_ahead[new_texts[position]] -= 1
            position += 1
        if position < len(new) and (
            new_texts[position] == old_text or not old_ahead[new_texts[position]]
        ):
            yield member, None, new[position]
            new_ahead[new_texts[position]] -= 1
            position += 1
        else:
            yield member, None, _REMOVED
        old_ahead[old_text] -= 1
    for value in new[position:]:
        yield None, None, value


def _overridden(text: str) -> Counter[tuple[str, str]]:
    """Each key that comes again later in its object, with the value that does not count."""
    found: Counter[tuple[str, str]] = Counter()

    def collect(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        seen: dict[str, Any] = {}
        for key, value in pairs:
            if key in seen:
                found[key, json.dumps(seen[key])] += 1
            seen[key] = value
        return seen

    json.loads(blank_comments(text), object_pairs_hook=collect)
    return found
