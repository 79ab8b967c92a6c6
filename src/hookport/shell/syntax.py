"""The syntax tree of a shell line. `grammar.parse` builds it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import TypeAlias

    Span: TypeAlias = tuple[int, int]
    Part: TypeAlias = "Text | Expansion"


class Node:
    """Anything in the tree."""

    def children(self) -> Sequence[Node]:
        """The nodes directly inside this one."""
        return ()

    def walk(self) -> Iterator[Node]:
        """This node and all that are inside it, each before its children."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children())


class Text(Node):
    """A literal piece of a word.

    `quote` is what protects it: one of `'`, `"`, `$'` and a backslash, or nothing.
    """

    def __init__(self, text: str, quote: str = "") -> None:
        self.text = text
        self.quote = quote


class Expansion(Node):
    """A piece of a word that the shell fills in when the line runs.

    `kind` is "variable" (`$x`), "parameter" (`${...}`), "command" (`$(...)` or backticks),
    "arithmetic", "process" (`<(...)`), "array" (`(a b)` after `=`), "subscript" (`[1]` before `=`)
    or "pattern" (`(a|b)` in a glob). `text` is the piece as written, `quoted` says whether it
    stands between double quotes, and `inside` holds the commands and expansions within it.
    """

    def __init__(self, kind: str, text: str, quoted: bool, inside: Sequence[Node] = ()) -> None:
        self.kind = kind
        self.text = text
        self.quoted = quoted
        self.inside = inside

    @property
    def variable(self) -> str | None:
        """The name in a plain `$name` or `${name}`."""
        if self.kind == "variable":
            return self.text[1:]
        name = self.text[2:-1]
        if self.kind == "parameter" and (name.isidentifier() or name.isdigit()):
            return name
        return None

    def children(self) -> Sequence[Node]:
        return self.inside


class Word(Node):
    """One word. Its `text` has the quotes removed and the expansions as written.

    `bare` is the same text if the word has neither quotes nor expansions, and otherwise `None`.
    `span` is its place in the line, or `None` if the line holds it only in an escaped form.
    """

    def __init__(self, parts: list[Part], span: Span | None = None) -> None:
        self.parts = parts
        self.span = span
        self.has_expansion = False
        has_quotes = False
        for part in parts:
            if isinstance(part, Expansion):
                self.has_expansion = True
            elif part.quote:
                has_quotes = True
        self.text = parts[0].text if len(parts) == 1 else "".join([part.text for part in parts])
        self.bare = None if has_quotes or self.has_expansion else self.text

    @property
    def assigned_name(self) -> str | None:
        """The variable that the word sets, if it has the form `name=`, `name+=` or `name[i]=`."""
        if "=" not in self.text:
            return None
        start = ""
        for part in self.parts:
            if isinstance(part, Text) and not part.quote:
                start += part.text
            elif not (isinstance(part, Expansion) and part.kind == "subscript"):
                break
        name, equals, _ = start.partition("=")
        name = name.removesuffix("+")
        return name if equals and is_name(name) else None

    def children(self) -> Sequence[Node]:
        return self.parts


class Redirection(Node):
    """`2>file` and its like. For a here-document, `target` is the delimiter and `body` the text."""

    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target
        self.body: Word | None = None

    @property
    def names_a_file(self) -> bool:
        """False for a here-document, a here-string, and a copy of a descriptor such as `2>&1`."""
        if self.operator == ">&":
            descriptor = self.target.text.removesuffix("-")
            return not (descriptor.isdigit() or self.target.text == "-")
        return self.operator not in ("<<", "<<-", "<<<", "<&")

    def children(self) -> Sequence[Node]:
        return [self.body or self.target]


class Simple(Node):
    """Assignments, words and redirections. A `[[ ... ]]` test is also kept as its words."""

    def __init__(self) -> None:
        self.assignments: list[Word] = []
        self.words: list[Word] = []
        self.redirections: list[Redirection] = []

    def children(self) -> Sequence[Node]:
        return [*self.assignments, *self.words, *self.redirections]


class Compound(Node):
    """A command that is made of others, which are its `bodies`.

    | `kind` | `name` | `words` | `bodies` |
    |---|---|---|---|
    | "list" | | | the commands, in order |
    | "subshell", "group", "background", "coproc", "not" | | | one |
    | "if" | | | conditions and branches in turn, then any `else` |
    | "while" (also `until`) | | | the condition and the body |
    | "for", "select" | the variable | its values | one |
    | "arithmetic for", "repeat" | | the header | one |
    | "case" | | the subject and the patterns | one for each branch |
    | "function" | the function | its name | one |
    | "arithmetic" | | the expression | |
    """

    def __init__(
        self, kind: str, bodies: Sequence[Node], words: Sequence[Word] = (), name: str = ""
    ) -> None:
        self.kind = kind
        self.bodies = bodies
        self.words = words
        self.name = name
        self.redirections: list[Redirection] = []

    def children(self) -> Sequence[Node]:
        return [*self.words, *self.bodies, *self.redirections]


class Chain(Node):
    """Commands joined by pipes, or by `&&` and `||`. One operator stands between each two."""

    def __init__(self, commands: list[Node], operators: list[str]) -> None:
        self.commands = commands
        self.operators = operators

    @property
    def is_pipeline(self) -> bool:
        """Whether the operators are pipes."""
        return self.operators[0] in ("|", "|&")

    def children(self) -> Sequence[Node]:
        return self.commands


def is_name(text: str) -> bool:
    """Whether a shell variable can have this name."""
    return text.isascii() and text.isidentifier()
