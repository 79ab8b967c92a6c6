"""Questions about how a line is written, for tools that check scripts."""

from __future__ import annotations

import re

from hookport.shell.commands.arguments import has_braces
from hookport.shell.syntax.grammar import DECLARATIONS
from hookport.shell.syntax.tree import (
    Arithmetic,
    ArithmeticFor,
    Case,
    CommandList,
    Compound,
    Coprocess,
    Expansion,
    For,
    Node,
    Pipeline,
    Redirection,
    Simple,
    Text,
    Word,
)

_BASH_EXPANSIONS = {"process": "<(...)", "array": "an array", "subscript": "an array"}
_BASH_COMPOUNDS = {Arithmetic: "((...))", ArithmeticFor: "for ((...))", Coprocess: "coproc"}
_BASH_COMMANDS = ("[[", "source", "declare", "typeset", "let", "mapfile", "readarray", "shopt")
_POSIX_PARAMETER = r"\$\{#?(\w+|[@*#?$!-])(\}|:?[-=?+]|[#%])"


def expansions(tree: Node) -> list[tuple[Expansion, bool]]:
    """Each `$name` and `${...}`, and whether it is safe from being split into words."""
    never_split: set[Node] = set()
    found = []
    for node in tree.walk():
        never_split.update(_words_never_split(node))
        if node in never_split and not isinstance(node, CommandList):
            never_split.update(node.children())
        if isinstance(node, Expansion) and node.kind in ("variable", "parameter"):
            found.append((node, node.quoted or node in never_split))
    return found


def _words_never_split(node: Node) -> list[Word]:
    if isinstance(node, Simple):
        name = node.words[0].bare if node.words else None
        if name == "[[":
            return node.words
        declared = [word for word in node.words if name in DECLARATIONS and word.assigned_name]
        return node.assignments + declared
    if isinstance(node, Case):
        return list(node.words())
    if isinstance(node, Redirection) and node.operator == "<<<":
        return [node.target]
    return []


def bash_only_name(node: Node) -> str | None:
    """How a user would know this construct, if a plain `sh` does not have it."""
    match node:
        case Simple(words=[first, *_]) if first.bare in _BASH_COMMANDS:
            return first.bare
        case For(keyword="select"):
            return "select"
        case Compound():
            return _BASH_COMPOUNDS.get(type(node))
        case Pipeline() if "|&" in node.operators:
            return "|&"
        case Redirection(operator="<<<" | "&>" | "&>>"):
            return node.operator
        case Word() if has_braces(node):
            return "{a,b}"
        case Text(quote="$'"):
            return "$'...'"
        case Expansion(kind="parameter"):
            return None if re.match(_POSIX_PARAMETER, node.text) else node.text
        case Expansion():
            return _BASH_EXPANSIONS.get(node.kind)
    return None
