"""Where a host keeps its hooks, asked by the host's name."""

from __future__ import annotations

from pathlib import Path

from hookport import hosts
from hookport.config.layout import Layout, Source


def layout_of(host: str) -> Layout:
    """The layout of the host with this name."""
    layout: Layout = hosts.get(host).layout
    return layout


def sources(host: str, project: Path | None) -> list[Source]:
    """The host's files in the order they run, each once.

    A project's files come only when it is named, since its hooks are its author's code.
    """
    unique: dict[Path, Source] = {}
    for source in layout_of(host).sources(project):
        unique.setdefault(source.path, source)  # In the home folder, two scopes share a file.
    return list(unique.values())
