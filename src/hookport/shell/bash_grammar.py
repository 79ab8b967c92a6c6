"""Parse with tree-sitter-bash: cheap to import, and bounded in time."""

from __future__ import annotations

import sys
import time
from importlib.machinery import ModuleSpec, PathFinder

from tree_sitter import Language, Node, Parser

from hookport.errors import HookportError, LimitError
from hookport.limits import SHELL_PARSE_SECONDS

_CHUNK = 1024


def _grammar() -> Language:
    # The package's __init__ imports importlib.resources, which costs more than the rest of a
    # command hook. Only its extension module is needed.
    package = PathFinder.find_spec("tree_sitter_bash")
    folders = package.submodule_search_locations if package else []
    spec: ModuleSpec | None = PathFinder.find_spec("tree_sitter_bash._binding", folders)
    if spec is None or spec.loader is None:
        raise ImportError(f"tree-sitter-bash is not installed for {sys.executable}")
    binding = spec.loader.create_module(spec)
    assert binding is not None
    spec.loader.exec_module(binding)
    return Language(binding.language())


_BASH = _grammar()


def new_deadline() -> float:
    return time.thread_time() + SHELL_PARSE_SECONDS


def check_deadline(deadline: float) -> None:
    if time.thread_time() > deadline:
        raise LimitError(f"the shell line takes over {SHELL_PARSE_SECONDS:g} s to parse")


def parse(source: bytes, deadline: float) -> Node:
    """The syntax tree. Some inputs take quadratic time; the parser is starved at the deadline."""

    def read(offset: int, _point: object) -> bytes:
        return source[offset : offset + _CHUNK] if time.thread_time() <= deadline else b""

    root = Parser(_BASH).parse(read).root_node
    check_deadline(deadline)
    if root.has_error:
        raise HookportError("the shell line does not parse, so its commands cannot be checked")
    return root
