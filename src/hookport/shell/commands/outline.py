"""A line as a permission rule such as `Bash(git push *)` sees it.

Claude Code analyses only part of the grammar for these rules, and does not look inside `sh -c`.
The rows of fixtures/measured/conditions.jsonl show where that part ends.
"""

from __future__ import annotations

import re

from hookport.shell.commands.arguments import has_braces, is_glob, literal
from hookport.shell.commands.wrappers import Wrapped, unwrap
from hookport.shell.syntax.grammar import DECLARATIONS, parse
from hookport.shell.syntax.tree import (
    AndOr,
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
# The host takes these to hold something harmless, though it does not know what.
_SHELLS_OWN = (
    "? $ ! # - BASH_VERSION BASHPID EUID HOSTNAME IFS LINENO LOGNAME OLDPWD PATH PPID PWD RANDOM "
    "SECONDS SHELL SHLVL TMPDIR UID USER"
)
_MAY_SET_ANY_VARIABLE = (".", "eval", "source")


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
        tree = parse(line)
        self._settings = _sure_settings(tree)
        self._texts = {"HOME": "$HOME"}  # The variables whose text is known by now.
        self._harmless = set(_SHELLS_OWN.split())
        self._filled_in: dict[Node, str] = {}
        self._assignments: set[Word] = set()
        pending = [tree]
        while pending:
            node = pending.pop()
            if _quoted_here_document(node) is None:
                self._note(node)
                pending += reversed(node.children())

    def _note(self, node: Node) -> None:
        if isinstance(node, Simple):
            self.has_effects |= bool(_assignments_of(node))
            self._assignments.update(_assignments_of(node))
            if node.words:
                self.commands.append(node)
                self.is_opaque |= any(map(self._is_unknown, node.words[0].parts))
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
        elif isinstance(node, Word):
            self.is_opaque |= has_braces(node)
            self._note_variables(node)
            if node in self._settings:
                self._note_setting(node)
        elif isinstance(node, Text):
            is_escaped_blank = node.quote == "\\" and node.text in (" ", "\t")
            self.is_opaque |= is_escaped_blank or node.quote == "$'"

    def _is_unknown(self, part: Node) -> bool:
        if not isinstance(part, Expansion):
            return False
        return part.variable == "HOME" or part.variable not in self._texts

    def _note_variables(self, word: Word) -> None:
        for part, following in zip(word.parts, [*word.parts[1:], Text("")], strict=True):
            if not isinstance(part, Expansion) or part.kind != "variable":
                continue
            # In zsh, `$name:h` and `$name[1]` are parts of the value.
            self.is_opaque |= bool(re.match(r":[a-zA-Z&]|\[", following.text))
            is_harmless = part.variable in self._harmless
            if (text := self._texts.get(part.variable or "")) is not None:
                self._filled_in[part] = text
                is_one_word = text.split() == [text] and not is_glob(text)
                self.is_opaque |= not (part.quoted or is_one_word)
            elif part.quoted:
                self.is_opaque |= not (is_harmless and _has_quoted_text(word))
            elif word in self._assignments:
                self.is_opaque |= not is_harmless or word.text.partition("=")[2] != part.text
            else:
                self.has_unknown_argument = True
                may_be_set = part.variable in (each.assigned_name for each in self._assignments)
                self.is_opaque |= len(word.parts) > 1 or (may_be_set and not is_harmless)

    def _note_setting(self, word: Word) -> None:
        name, _, text = word.text.partition("=")
        if word.has_expansion or "~" in text:
            self._harmless.add(name)
        else:
            self._texts[name] = text

    def _text_of(self, word: Word) -> str:
        return "".join(
            self._filled_in.get(part, _quoted_here_document(part) or part.text)
            for part in word.parts
        )

    def spellings(self) -> list[str] | None:
        """Each command as text: with its assignments, without them, and behind each wrapper.

        It is `None` if the text does not tell what some wrapper runs.
        """
        spellings = []
        for command in self.commands:
            spellings.append(" ".join(word.text for word in command.assignments + command.words))
            arguments = [literal(self._text_of(word)) for word in command.words]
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
    from hookport.shell.commands.nested import line_of_wrapper

    return line_of_wrapper(name, wrapped, None) is not None


def _assignments_of(command: Simple) -> list[Word]:
    is_declaration = bool(command.words) and command.words[0].bare in DECLARATIONS
    declared = [word for word in command.words if is_declaration and word.assigned_name]
    return command.assignments + declared


def _sure_settings(tree: Node) -> set[Word]:
    """The assignments that surely run, and whose variables nothing else in the line may set."""
    sure: list[Word] = []
    for item in tree.children():
        first = item.commands[0] if isinstance(item, AndOr) else item
        if isinstance(first, Simple) and not first.words:
            sure += first.assignments
        elif isinstance(first, Simple) and first.words[0].bare == "export":
            sure += [word for word in first.words if word.assigned_name]
    names: list[str | None] = []
    for node in tree.walk() if sure else ():
        if isinstance(node, Simple) and node.words and node.words[0].text in _MAY_SET_ANY_VARIABLE:
            return set()
        if isinstance(node, For):
            names.append(node.variable)
        elif isinstance(node, Word):
            names.append(node.assigned_name or node.text)  # As in `read name`.
    whole = [word for word in sure if word.text.startswith(f"{word.assigned_name}=")]
    return {word for word in whole if names.count(word.assigned_name) == 1}


def _has_quoted_text(word: Word) -> bool:
    return any(isinstance(part, Text) and part.quote == '"' and part.text for part in word.parts)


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
