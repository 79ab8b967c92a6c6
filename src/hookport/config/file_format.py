"""A hook file before it is read: where it is, and how it is written."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    """How a host's hook files differ from plain JSON with a `hooks` object in seconds."""

    # The host's name for each event that it does not call what hookport calls it.
    event_names: Mapping[str, str] = field(default_factory=dict, hash=False)
    timeout_units_per_second: int = 1
    comments: bool = False  # `//` and `/* */` are allowed
    byte_order_mark: bool = True  # the host reads a file that starts with one
    largest_file: int | None = None  # in bytes
    bare: bool = False  # events may be top-level keys, with no `hooks` around them
    snake_case_events: bool = False  # `pre_tool_use` means PreToolUse
    has_settings: bool = False  # the keys of `models.Settings`, such as `env`, apply

    def event_name(self, name: str) -> str:
        """The key under which this host looks for an event's hooks."""
        return self.event_names.get(name, name)

    def timeout(self, seconds: float) -> int:
        """A handler's `timeout`, in whole units of this host, rounded up."""
        return ceil(seconds * self.timeout_units_per_second)


@dataclass(frozen=True)
class Source:
    """One file that may hold hooks."""

    path: Path
    scope: str  # "local", "project", "user", "managed", or "file" for one named by itself
    format: FileFormat = field(default_factory=FileFormat)
    retired: str = ""  # if hooks here do not run, what the user should do with them
    project: Path | None = None  # the project that its scripts see, if not the policy's
    plugin_root: Path | None = None  # a plugin has the scope of the file that enables it
    plugin_id: str | None = None
    plugin_options: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def bare(self) -> bool:
        """Whether events may be top-level keys."""
        return self.format.bare
