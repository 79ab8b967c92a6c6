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


class CommandList(Node):
    """Commands that run one after the other, as in `a; b`."""

    def __init__(self, commands: list[Node]) -> None:
        self.commands = commands

    def children(self) -> Sequence[Node]:
        return self.commands


class Chain(Node):
    """Commands with one of the `operators` between each two."""

    def __init__(self, commands: list[Node], operators: list[str]) -> None:
        self.commands = commands
        self.operators = operators

    def children(self) -> Sequence[Node]:
        return self.commands


class Pipeline(Chain):
    """`a | b |& c`."""


class AndOr(Chain):
    """`a && b || c`."""


class Compound(Node):
    """A command that is made of others. Its `redirections` apply to all of them."""

    redirections: Sequence[Redirection] = ()

    def words(self) -> Sequence[Word]:
        """The words that belong to no command inside it, such as the values of a `for`."""
        return ()

    def bodies(self) -> Sequence[Node]:
        """The commands inside it, in the order in which they are written."""
        return ()

    def children(self) -> Sequence[Node]:
        return [*self.words(), *self.bodies(), *self.redirections]


class Block(Compound):
    """A compound command with one `body`."""

    def __init__(self, body: Node) -> None:
        self.body = body

    def bodies(self) -> Sequence[Node]:
        return [self.body]


class Group(Block):
    """`{ body; }`."""


class Subshell(Block):
    """`(body)`."""


class Background(Block):
    """`body &`."""


class Coprocess(Block):
    """`coproc body`."""


class Not(Block):
    """`! body`."""


class Function(Block):
    """`name() body`."""

    def __init__(self, name: Word, body: Node) -> None:
        self.name = name
        self.body = body

    def words(self) -> Sequence[Word]:
        return [self.name]


class Branch:
    """`if condition; then body`, or the same after `elif`."""

    def __init__(self, condition: Node, body: Node) -> None:
        self.condition = condition
        self.body = body


class If(Compound):
    """The `branches` of an `if`, and what it runs `otherwise`, after `else`."""

    def __init__(self, branches: list[Branch], otherwise: Node | None) -> None:
        self.branches = branches
        self.otherwise = otherwise

    def bodies(self) -> Sequence[Node]:
        tested = [node for branch in self.branches for node in (branch.condition, branch.body)]
        return [*tested, self.otherwise] if self.otherwise else tested


class CaseItem:
    """`pattern | pattern) body ;;`."""

    def __init__(self, patterns: list[Word], body: Node) -> None:
        self.patterns = patterns
        self.body = body


class Case(Compound):
    """`case subject in items esac`."""

    def __init__(self, subject: Word, items: list[CaseItem]) -> None:
        self.subject = subject
        self.items = items

    def words(self) -> Sequence[Word]:
        return [self.subject, *(pattern for item in self.items for pattern in item.patterns)]

    def bodies(self) -> Sequence[Node]:
        return [item.body for item in self.items]


class Loop(Block):
    """A command whose `body` may run any number of times."""


class While(Loop):
    """`while condition; do body; done`, or the same with `until`."""

    def __init__(self, condition: Node, body: Node) -> None:
        self.condition = condition
        self.body = body

    def bodies(self) -> Sequence[Node]:
        return [self.condition, self.body]


class For(Loop):
    """`for variable in values; do body; done`. Its `keyword` may also be `select`."""

    def __init__(self, keyword: str, variable: str, values: list[Word], body: Node) -> None:
        self.keyword = keyword
        self.variable = variable
        self.values = values
        self.body = body

    def words(self) -> Sequence[Word]:
        return self.values


class ArithmeticFor(Loop):
    """`for ((header)); do body; done`."""

    def __init__(self, header: Word, body: Node) -> None:
        self.header = header
        self.body = body

    def words(self) -> Sequence[Word]:
        return [self.header]


class Repeat(Loop):
    """zsh's `repeat count body`."""

    def __init__(self, count: Word, body: Node) -> None:
        self.count = count
        self.body = body

    def words(self) -> Sequence[Word]:
        return [self.count]


class Arithmetic(Compound):
    """`((expression))`."""

    def __init__(self, expression: Word) -> None:
        self.expression = expression

    def words(self) -> Sequence[Word]:
        return [self.expression]


def is_name(text: str) -> bool:
    """Whether a shell variable can have this name."""
    return text.isascii() and text.isidentifier()
