"""The simple commands in a syntax tree, as bash would read them.

tree-sitter-bash silently misreads a few forms in ways that would hide a command. Each is read
again here or refused; tests/test_shell.py compares the result with what real bash runs.
"""

from __future__ import annotations

import codecs
import re

from hookport.errors import HookportError
from hookport.shell.bash_grammar import check_deadline, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

_COMMANDS = ("command", "declaration_command", "unset_command", "test_command")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_LITERAL = ("raw_string", "ansi_c_string", "comment", "heredoc_start", "heredoc_end")
# Syntax that Claude Code does not analyse when it tests an `if`.
_OPAQUE = (
    *("process_substitution", "brace_expression", "expansion", "function_definition"),
    *("compound_statement", "case_statement", "c_style_for_statement", "ansi_c_string"),
    *("translated_string", "array"),
)
_QUOTES_ARE_TEXT = ("expansion", "arithmetic_expansion", "subscript")  # at least at times
_STAND_INS = ((b"$ ", b". "), (b"$\t", b".\t"), (b"$\n", b".\n"), (b"=#", b"=."))
# After a heredoc's start, the grammar takes neither `;` nor a pipe that follows a redirect.
_OUTPUT = rb"(?: ++\d?>[>&]? ?[\w./~-]++)"
_CROWDED_HEREDOC = (
    rb"""(?<!<)(<<-? ?['"]?\w++['"]?)"""
    rb"(?:(%s++)(?= *+\|[^|])|(%s*+) *+;(?= *+\w))" % (_OUTPUT, _OUTPUT)
)
_BACKTICKS = r"(?s)\\.|`((?:[^`\\]|\\.)*)`"


class Command:
    def __init__(self, argv: list[str], assignments: list[str], stdin: str | None) -> None:
        self.argv = argv
        self.assignments = assignments
        self.stdin = stdin  # the text of a heredoc or here-string


class Line:
    """One parsed line."""

    def __init__(self, text: str, deadline: float) -> None:
        self.commands: list[Command] = []
        self.opaque = False  # which commands run cannot be told from the text
        self.expands = False  # some argument is known only at run time
        self.has_effects = False  # it sets a variable or writes a file without any command
        self._deadline = deadline
        self._source = text.encode(errors="replace")
        self._redirects: dict[int, list[Node]] = {}
        pending = [(self._parse(), False)]
        while pending:
            node, in_argument = pending.pop()
            pending += reversed(self._visit(node, in_argument))

    def _parse(self) -> Node:
        # The grammar joins a line that starts with a backslash to the one before it, and takes
        # more for white space than bash does. It is shown a stand-in of the same length; words
        # are still cut from the real text.
        shown = self._source.translate(bytes.maketrans(b"\r\v\f", b"..."))
        for real, stand_in in _STAND_INS:
            shown = shown.replace(real, stand_in)
        if b"$/" in shown:
            shown = re.sub(rb"(?<!\$)\$/", b"./", shown)
        if b"\\" in shown:
            shown = re.sub(rb"\\[\0-\x7f]", _disguise, shown)
        try:
            return parse(shown, self._deadline)
        except HookportError:
            source, self._source = (
                self._source,
                re.sub(_CROWDED_HEREDOC, _respell, self._source, count=1),
            )
            if source == self._source:
                raise
            return self._parse()

    def _text(self, node: Node, end: Node | None = None) -> str:
        return self._cut(node.start_byte, (end or node).end_byte)

    def _cut(self, start: int, end: int) -> str:
        return self._source[start:end].decode(errors="replace")

    def _visit(self, node: Node, in_argument: bool) -> list[tuple[Node, bool]]:
        """Take note of one node, and return the children to visit."""
        kind, children = node.type, node.children
        self.opaque |= kind in _OPAQUE
        if kind in _COMMANDS:
            self._add_command(node)
            return [(child, child.type != "variable_assignment") for child in children]
        if kind == "redirected_statement":
            self._hand_down_redirects(node)
        elif kind == "comment":
            before = self._source[: node.start_byte]
            while before.endswith(b"\\\n"):
                before = before[:-2]
            if before[-1:] not in b" \t\n;|&(":
                raise _misread("a # inside a word")
        elif kind in ("variable_assignment", "for_statement", "arithmetic_expansion"):
            self.has_effects = True
        elif kind == "file_redirect":
            self._note_redirect(node)
        elif kind == "heredoc_redirect":
            children = self._read_heredoc(node)
        elif kind == "simple_expansion":
            self.expands |= self._text(node) != "$HOME"
        elif kind == "string":
            self.opaque |= any(
                child.type == "simple_expansion" and self._text(child) != "$HOME"
                for child in children
            )
        elif kind == "concatenation":
            self.opaque |= re.search(r"\{[^{}]*(,|\.\.)", self._text(node)) is not None
        elif kind == "command_substitution":
            self.expands |= in_argument
            if self._text(node).lstrip().startswith(("`", "$`")):
                self._read_substitutions(self._text(node), dollar=False)
                return []
        elif not children and node.is_named and not self._is_literal(node):
            self._read_substitutions(self._text(node), dollar=True)
        return [(child, in_argument) for child in children]

    def _is_literal(self, node: Node) -> bool:
        if node.type not in _LITERAL:
            return False
        text = self._text(node)
        around = node.parent if "$(" in text or "`" in text else None
        while around is not None and around.type not in ("command", *_QUOTES_ARE_TEXT):
            check_deadline(self._deadline)
            around = around.parent
        return around is None or around.type == "command" or node.type == "comment"

    def _hand_down_redirects(self, statement: Node) -> None:
        """The grammar hangs redirects, and any words after them, on a whole list or pipeline."""
        body = statement.child_by_field_name("body")
        while body is not None and body.type in ("list", "pipeline", "negated_command"):
            body = body.named_children[-1]
        if body is None:
            self._add_command(statement)
        else:
            own = [child for child in statement.children if child.type in _REDIRECTS]
            self._redirects[body.id] = own + self._redirects.get(statement.id, [])

    def _note_redirect(self, redirect: Node) -> None:
        targets = redirect.children_by_field_name("destination")
        operator = next(child.type for child in redirect.children if not child.is_named)
        target = self._text(targets[0]) if targets else "-"
        duplicates = operator.endswith(("&", "-")) and (target.isdigit() or target == "-")
        self.has_effects |= ">" in operator and target != "/dev/null" and not duplicates
        self.opaque |= len(targets) > 1 or "$" in target

    def _heredoc_body(self, heredoc: Node) -> Node | None:
        return next((child for child in heredoc.children if child.type == "heredoc_body"), None)

    def _read_heredoc(self, heredoc: Node) -> list[Node]:
        start = next(child for child in heredoc.children if child.type == "heredoc_start")
        body = self._heredoc_body(heredoc)
        others = [child for child in heredoc.children if child != body]
        delimiter = re.sub(r"['\"\\]", "", self._text(start))
        quoted = delimiter != self._text(start)
        if not self._ends_where_bash_ends_it(heredoc, delimiter.strip(), quoted):
            raise _misread("a here-document whose end is unclear")
        if quoted:  # the body is only text
            return others
        self.opaque = True
        if body is None:
            return others
        parsed = [child for child in body.named_children if self._text(child).startswith("$(")]
        edges = [edge for child in parsed for edge in (child.start_byte, child.end_byte)]
        edges = [body.start_byte, *edges, body.end_byte]
        rest = " ".join(map(self._cut, edges[::2], edges[1::2]))
        self._read_substitutions(rest, dollar=True)
        return others + parsed

    def _ends_where_bash_ends_it(self, heredoc: Node, delimiter: str, quoted: bool) -> bool:
        """The grammar also takes a line that only starts with the delimiter, or is indented."""
        end = heredoc.children[-1]
        first = self._heredoc_body(heredoc) or end
        start = self._source.rfind(b"\n", 0, first.start_byte) + 1
        stop = self._source.find(b"\n", end.end_byte)
        text = self._cut(start, stop if stop >= 0 else len(self._source))
        lines = (text if quoted else re.sub(r"(\\\\)|\\\n", r"\1", text)).split("\n")
        if any(child.type == "<<-" for child in heredoc.children):
            lines = [line.lstrip("\t") for line in lines]
        return end.type == "heredoc_end" and lines[-1] == delimiter and delimiter not in lines[:-1]

    def _read_substitutions(self, text: str, *, dollar: bool) -> None:
        """Parse the substitutions in text that the grammar took as plain, or took wrongly."""
        if "`" in text:
            for found in re.finditer(_BACKTICKS, text):
                if found[1]:
                    self._include(re.sub(r"\\([`$\\])", r"\1", found[1]))
        if dollar and "$(" in text:
            for found in re.finditer(r"\\.|(\$\(.*)", text):
                if found[1]:
                    self._include(f'_="{found[1]}"')

    def _include(self, text: str) -> None:
        line = Line(text, self._deadline)
        self.commands += line.commands
        self.opaque |= line.opaque
        self.expands = self.has_effects = True

    def _add_command(self, command: Node) -> None:
        assignments: list[str] = []
        parts: list[Node] = []
        stdin = None
        pending = [*command.children, *self._redirects.get(command.id, [])][::-1]
        while pending:
            child = pending.pop()
            if child.type == "variable_assignment" and not parts:
                assignments.append(self._unquoted(child))
            elif child.type == "file_redirect":
                closes = child.children[-1].type != "word" and "&-" in self._text(child)
                parts += child.children_by_field_name("destination")[0 if closes else 1 :]
            elif child.type == "herestring_redirect":
                stdin = self._unquoted(child.named_children[-1])
            elif child.type == "heredoc_redirect":
                body = self._heredoc_body(child)
                stdin = self._text(body) if body else ""
                start = next(part for part in child.children if part.type == "heredoc_start")
                if not re.search(r"['\"\\]", self._text(start)):
                    stdin = re.sub(r"\\(?:\n|([$`\\]))", r"\1", stdin)
                parts += child.children_by_field_name("argument")
                pending += reversed(child.children_by_field_name("redirect"))
            elif child.type.endswith("_expression") and command.type == "test_command":
                pending += reversed(child.children)
            elif child.type == "subshell":
                self.opaque = True
            else:
                parts.append(child)
        if argv := self._words(parts):
            self.opaque |= "$" in argv[0] or "`" in argv[0]
            self.commands.append(Command(argv, assignments, stdin))

    def _words(self, parts: list[Node]) -> list[str]:
        words: list[str] = []
        end = None
        for part in parts:
            word = self._unquoted(part)
            gap = " " if end is None else self._cut(end, part.start_byte).replace("\\\n", "")
            if part.type == "number" and self._cut(part.end_byte, part.end_byte + 1) in ("<", ">"):
                continue  # the descriptor of `0<file`
            if gap:
                words.append(word)
            else:  # one word that the grammar split
                words[-1] = words[-1].removesuffix("$" if part.type == "string" else "") + word
            end = part.end_byte
        return words

    def _unquoted(self, node: Node) -> str:
        kind, text = node.type, self._text(node)
        if kind == "raw_string":
            return text[1:-1]
        if kind == "ansi_c_string":
            return _ansi_c(text[2:-1])
        if kind in ("string", "translated_string"):
            inside = text.lstrip().removeprefix("$")[1:-1]
            return re.sub(r'\\(?:\n|([$`"\\]))', r"\1", inside) if "\\" in inside else inside
        if kind in ("command_name", "concatenation", "variable_assignment"):
            return " ".join(self._words(node.children))
        if node.child_count:  # an expansion, kept as written
            return text
        bare = re.sub(r"(?s)\\.", "", text) if "\\" in text else text
        if " " in bare or "\n" in bare or "\t" in bare:
            raise _misread("unusual brackets or spacing")
        return re.sub(r"(?s)\\(?:\n|(.))", r"\1", text) if "\\" in text else text


def _respell(found: re.Match[bytes]) -> bytes:
    """The same commands, in a form that the grammar takes."""
    return found[2] + b" " + found[1] + b" " if found[2] else found[1] + found[3] + b" &&"


def _disguise(escape: re.Match[bytes]) -> bytes:
    before = escape.string[escape.start() - 1 : escape.start()]
    if escape[0] == b"\\\n":
        return b"  " if before == b"\n" else escape[0]
    if escape[0] in (b"\\ ", b"\\\t") or (before == b"\n" and escape[0] != b"\\'"):
        return b".."
    return escape[0]


def _ansi_c(text: str) -> str:
    def decode(escape: re.Match[str]) -> str:
        if escape[1]:
            return chr(min(int(escape[1][1:], 16), 0x10FFFF))
        return codecs.decode(escape[0], "unicode_escape")

    escapes = r"\\(?:(x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8})|[0-3]?[0-7]{1,2}|[abfnrtv\\'\"])"  # noqa: E501
    return re.sub(escapes, decode, text).partition("\0")[0]


def _misread(what: str) -> HookportError:
    return HookportError(f"the shell line has {what}, so its commands cannot be checked")
