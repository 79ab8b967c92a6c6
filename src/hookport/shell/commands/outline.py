"""A line as a permission rule such as `Bash(git push *)` sees it.

Claude Code analyses only part of the grammar for these rules, and does not look inside `sh -c`.
The rows of fixtures/measured/conditions.jsonl show where that part ends.
"""

from __future__ import annotations

from hookport.shell.commands.arguments import has_braces, literal
from hookport.shell.commands.wrappers import Wrapped, unwrap
from hookport.shell.syntax.grammar import DECLARATIONS, parse
from hookport.shell.syntax.tree import (
    Arithmetic,
    Background,
    CommandList,
    Compound,
    Expansion,
    For,
    If,
    Node,
    Not,
    Redirection,
    Simple,
    Subshell,
    Text,
    While,
    Word,
)

_ANALYSED_COMPOUNDS = (Subshell, Background, Not, If, While, Arithmetic)
_ANALYSED_EXPANSIONS = ("variable", "command", "arithmetic")
_MOST_WRAPPERS = 32


class Outline:
    """The simple `commands` of a line, and what else a rule needs to know of it.

    `is_opaque` says that the line has syntax that is not analysed. `has_unknown_argument` says
    that an argument is known only when it runs. `has_effects` says that it sets a variable or
    writes a file, which no pattern can vouch for.
    """

    def __init__(self, line: str) -> None:
        self.commands: list[Simple] = []
        self.is_opaque = False
        self.has_unknown_argument = False
        self.has_effects = False
        pending = [parse(line)]
        while pending:
            node = pending.pop()
            if _quoted_here_document(node) is None:
                self._note(node)
                pending += reversed(node.children())

    def _note(self, node: Node) -> None:
        if isinstance(node, Simple):
            self.has_effects |= any(word.assigned_name for word in _assignments_of(node))
            if node.words:
                self.commands.append(node)
                self.is_opaque |= node.words[0].has_expansion
                self.has_unknown_argument |= any(map(_is_one_substitution, node.words))
        elif isinstance(node, For):
            self.is_opaque |= node.keyword == "select"
            self.has_effects = True
        elif isinstance(node, Compound):
            self.is_opaque |= not isinstance(node, _ANALYSED_COMPOUNDS)
        elif isinstance(node, Redirection):
            writes = node.names_a_file and ">" in node.operator
            self.has_effects |= writes and node.target.text != "/dev/null"
            self.is_opaque |= node.names_a_file and "$" in node.target.text
            self.is_opaque |= node.body is not None and node.target.bare is not None
        elif isinstance(node, Expansion):
            self.is_opaque |= node.kind not in _ANALYSED_EXPANSIONS
            self.has_effects |= node.kind == "arithmetic"
            if node.kind == "variable" and node.variable != "HOME":
                self.has_unknown_argument = True
                self.is_opaque |= node.quoted
        elif isinstance(node, Word):
            self.is_opaque |= has_braces(node)
        elif isinstance(node, Text):
            is_escaped_blank = node.quote == "\\" and node.text in (" ", "\t")
            self.is_opaque |= is_escaped_blank or node.quote == "$'"

    def spellings(self) -> list[str] | None:
        """Each command as text: with its assignments, without them, and behind each wrapper.

        It is `None` if the text does not tell what some wrapper runs.
        """
        spellings = []
        for command in self.commands:
            spellings.append(" ".join(word.text for word in command.assignments + command.words))
            arguments = [literal(_text_of(word)) for word in command.words]
            for _ in range(_MOST_WRAPPERS):
                spellings.append(" ".join(argument.text for argument in arguments))
                name = arguments[0].text.rpartition("/")[2]
                wrapped = unwrap(name, arguments[1:])
                if wrapped is None or wrapped.wrapper.stays:
                    break
                if _takes_a_line(name, wrapped):
                    return None
                if not (arguments := wrapped.arguments):
                    break
                if "$" in arguments[0].text or "`" in arguments[0].text:
                    return None
            else:
                return None
        return spellings


def _takes_a_line(name: str, wrapped: Wrapped) -> bool:
    from hookport.shell.commands.inner import line_of_wrapper

    return line_of_wrapper(name, wrapped, None) is not None


def _assignments_of(command: Simple) -> list[Word]:
    is_declaration = bool(command.words) and command.words[0].bare in DECLARATIONS
    return command.assignments + (command.words if is_declaration else [])


def _is_one_substitution(word: Word) -> bool:
    """Whether a substitution decides the word. One amid other quoted text is taken as text."""
    has_text = any(isinstance(part, Text) and part.quote and part.text for part in word.parts)
    return any(
        isinstance(part, Expansion)
        and part.kind == "command"
        and not (part.quoted and has_text)
        and _quoted_here_document(part) is None
        for part in word.parts
    )


def _text_of(word: Word) -> str:
    return "".join(_quoted_here_document(part) or part.text for part in word.parts)


def _quoted_here_document(node: Node) -> str | None:
    """The text of `"$(cat <<'EOF' ... EOF)"`, the usual way to write a commit message."""
    match node:
        case Expansion(
            kind="command",
            quoted=True,
            inside=[
                CommandList(commands=[Simple(assignments=[], words=[cat], redirections=[only])])
            ],
        ) if cat.bare == "cat" and only.body and only.target.bare is None:
            return only.body.text.rstrip("\n")
    return None
