"""Another host's tool call under Claude Code's names and units, and a rewrite of it back."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hookport.codecs.patches import Change
from hookport.errors import HookportError

Arguments = dict[str, Any]
_PATHS = ("file_path", "path")


class Renamed(NamedTuple):
    """An argument's name in Claude Code, and its conversion each way."""

    name: str
    there: Callable[[Any], Any] = lambda value: value
    back: Callable[[Any], Any] = lambda value: value


class ShownCall(NamedTuple):
    """What a rule sees. `restore` turns a rewritten input into the host's, where that can be."""

    tool: str
    arguments: Arguments
    restore: Callable[[Arguments], Arguments] | None = None


@dataclass(frozen=True)
class Tool:
    """`renamed` is keyed by the host's names. `same` and `own` arguments keep their name:
    Claude Code has the first too, and a rewrite that leaves out the second keeps them.
    """

    name: str
    renamed: Mapping[str, Renamed] = field(default_factory=dict)
    same: str = ""
    own: str = ""

    def show(self, given: Arguments, absolute: Callable[[str], str], merge: bool) -> ShownCall:
        """With `merge`, no argument is removed by being left out of a rewrite."""
        # An argument under Claude's name means nothing to the host, so it must not fool a guard.
        taken = {renamed.name for renamed in self.renamed.values()}.union(self.renamed)
        shown = {key: value for key, value in given.items() if key not in taken}
        for key, renamed in self.renamed.items():
            if given.get(key) is not None:
                shown[renamed.name] = renamed.there(given[key])
        for key in _PATHS:
            if isinstance(shown.get(key), str):
                shown[key] = absolute(shown[key])
        return ShownCall(self.name, shown, lambda new: self._restore(given, shown, new, merge))

    def _restore(
        self, given: Arguments, shown: Arguments, new: Arguments, merge: bool
    ) -> Arguments:
        homes = {key: (key, Renamed(key)) for key in [*self.same.split(), *self.own.split()]}
        homes |= {key: (key, Renamed(key)) for key in self.renamed}
        homes |= {renamed.name: (key, renamed) for key, renamed in self.renamed.items()}
        restored = dict(given)
        for name in () if merge else shown.keys() - new.keys() - set(self.own.split()):
            restored.pop(homes[name][0] if name in homes else name, None)
        for name, value in new.items():
            if name in shown and shown[name] == value:
                continue
            if name in homes:
                restored[homes[name][0]] = homes[name][1].back(value)
            elif name != "description":  # a label, which changes nothing that runs
                raise HookportError(f"this host's {self.name} has no argument like {name!r}")
        return restored


def as_it_is(tool: str, given: Arguments, merge: bool) -> ShownCall:
    return ShownCall(tool, given, lambda new: given | new if merge else new)


def mcp_name(server: str, tool: str) -> str:
    return "__".join(["mcp", *(re.sub(r"[^A-Za-z0-9_-]", "_", part) for part in (server, tool))])


def patch_calls(changes: Iterable[Change], absolute: Callable[[str], str]) -> list[ShownCall]:
    """A Write for each file created, and an Edit for each one changed, moved or deleted."""
    calls = []
    for change in changes:
        path, new = absolute(change.path), "\n".join(change.added)
        if change.creates:
            calls.append(ShownCall("Write", {"file_path": path, "content": new + "\n" * bool(new)}))
        else:
            texts = {"old_string": "\n".join(change.removed), "new_string": new}
            calls.append(ShownCall("Edit", {"file_path": path, **texts}))
    if not calls:
        raise HookportError("the patch names no file that a guard could be shown")
    return calls
