"""Why a host would not run the hooks in one of its own files."""

from __future__ import annotations

import json
from codecs import BOM_UTF8, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hookport.config.json_file import parse, read
from hookport.config.layout import Layout, Source
from hookport.config.problem import ConfigError, Problem
from hookport.config.sources import layout_of, sources
from hookport.policy.watching import WatchedFile


def switched_off(host: str, project: Path, scope: str) -> list[Problem]:
    """The settings that turn off a scope's hooks in a session started in `project`."""
    documents = {}
    for source in sources(host, project):
        with suppress(ConfigError):  # The host takes no setting from such a file.
            documents[source] = read(source.path, source.format.comments)
    switches = layout_of(host).switches(documents, project)
    return [switch.problem for switch in switches if scope in switch.scopes]


def file_faults(host: str, file: Path) -> list[Problem]:
    """The mistakes for which the host drops every hook in this file. An absent file has none."""
    layout = layout_of(host)
    return list(_faults(layout, Source(file, "file", layout.format)))


def _faults(layout: Layout, source: Source) -> Iterator[Problem]:
    file, format = str(source.path), source.format
    content = WatchedFile(file).content
    if content is None:
        return
    try:
        document = parse(file, content, format.comments)
    except ConfigError as error:
        yield error.problem
        return
    assert isinstance(content, bytes)  # `parse` raises for a file that cannot be read.
    encoding = json.detect_encoding(content)
    if content.startswith((BOM_UTF8, BOM_UTF16_LE)):
        if not format.byte_order_mark:
            what = "it starts with a byte order mark, so the host does not read it"
            yield Problem(file, "", what, "save it as UTF-8 without one")
    elif encoding != "utf-8":
        yield Problem(file, "", f"it is {encoding.upper()}, not UTF-8", "save it as UTF-8")
    if format.largest_file and len(content) > format.largest_file:
        what = f"it is over {format.largest_file:,} bytes, so the host does not read it"
        yield Problem(file, "", what, "make it smaller")
    yield from layout.rejections(source, document)
