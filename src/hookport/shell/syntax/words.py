"""Move through the text of a line, and read its words: their quotes, escapes and expansions.

No regular expression is used on the way through an ordinary line, because a command hook would
compile it on every call.
"""

from __future__ import annotations

import re
import time

from hookport.errors import HookportError, ShellLimitError, ShellLineError
from hookport.limits import SHELL_NESTING, SHELL_PARSE_SECONDS
from hookport.shell.syntax.tree import Expansion, Node, Text, Word, is_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Self

    from hookport.shell.syntax.tree import Part, Span


WORD_ENDS = " \t\n;&|()<>"
CONTINUATION = "\\\n"
ADVICE = "Simplify it, or split it into several calls."
_STEPS_BETWEEN_CHECKS = 128
_CHARACTERS_FOR_MORE_TIME = 32 * 1024
_QUOTING = "\\'\"$`"
_NOT_PLAIN = WORD_ENDS + _QUOTING
_NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")
_ONE_CHARACTER_VARIABLES = frozenset("0123456789@*#?-$!")
_GLOB_CHARACTERS = _NAME_CHARACTERS | frozenset("()|*?.,-/@^[]:~=%#!+")
_ESCAPE = r"(?s)\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|[0-7]{1,3}|c[^\\]|.)"
_CHARACTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_LAST_CHARACTER = 0x10FFFF


def unreadable(why: str) -> HookportError:
    """The one message for a line that is not understood. The model reads it."""
    return ShellLineError(
        f"the shell line does not parse ({why}), so its commands cannot be checked. {ADVICE}"
    )


class Budget:
    """The time and the depth that one line may use, with all the lines that are inside it.

    A line of many `characters` gets more time. `with budget:` goes one level deeper.
    """

    def __init__(self, characters: int = 0) -> None:
        self._seconds = SHELL_PARSE_SECONDS * (1 + characters // _CHARACTERS_FOR_MORE_TIME)
        self._deadline = time.thread_time() + self._seconds
        self._depth = 0
        self._steps = 0

    def step(self, size: int = 1) -> None:
        """Count `size` small pieces of work, and raise `ShellLimitError` once the time is up."""
        self._steps += size
        # Asking for the thread's time is a system call, so it is not done on every step.
        if self._steps < _STEPS_BETWEEN_CHECKS:
            return
        self._steps = 0
        if time.thread_time() > self._deadline:
            raise ShellLimitError(
                f"the shell line takes over {self._seconds:g} s to read. {ADVICE}"
            )

    def __enter__(self) -> None:
        self.step()
        self._depth += 1
        if self._depth > SHELL_NESTING:
            raise ShellLimitError(f"the shell line is nested too deeply. {ADVICE}")

    def __exit__(self, *_error: object) -> None:
        self._depth -= 1


class Scanner:
    """Moves through `text`. `offset` is where that text starts in the whole line, if it does."""

    def __init__(self, text: str, budget: Budget, offset: int | None) -> None:
        self.text = text
        self.budget = budget
        self.offset = offset
        self.position = 0

    def peek(self, ahead: int = 0) -> str:
        """The next character or a later one. Past the end it is the empty string."""
        index = self.position + ahead
        return self.text[index : index + 1]

    def sees(self, *texts: str) -> bool:
        """Whether one of the texts comes next."""
        return self.text.startswith(texts, self.position)

    def take(self, *texts: str) -> str:
        """Move past the first of the texts that comes next, and return it. Otherwise return ""."""
        if self.text.startswith(texts, self.position):
            for text in texts:
                if self.text.startswith(text, self.position):
                    self.position += len(text)
                    return text
        return ""

    def take_until(self, stops: str) -> str:
        """Move up to the first of these characters, or to the end, and return what was passed."""
        text, start = self.text, self.position
        end, length = start, len(text)
        while end < length and text[end] not in stops:
            end += 1
        self.position = end
        return text[start:end]

    def take_line(self) -> str:
        """Move past the next line break, and return what came before it."""
        start = self.position
        end = self.text.find("\n", start)
        if end < 0:
            self.position = len(self.text)
            return self.text[start:]
        self.position = end + 1
        return self.text[start:end]

    def expect(self, text: str) -> None:
        """Move past the text, which must come next."""
        if not self.take(text):
            raise self.unexpected(f"`{text}`")

    def skip_blanks(self) -> None:
        """Move past spaces, continued lines and a comment, but not past a line break."""
        while True:
            character = self.peek()
            if character in (" ", "\t"):
                self.position += 1
            elif character == "\\" and self.peek(1) == "\n":
                self._skip_continuations()
            else:
                if character == "#":
                    self.take_until("\n")
                return

    def _skip_continuations(self) -> None:
        before = self.text[self.position - 1] if self.position else " "
        while self.take(CONTINUATION):
            pass
        # Bash joins the lines first, so it would see one operator where this reader sees two.
        if before + self.peek() in ("&>", "((", "<-", ">!", "&!", "<(", ">(", "<<", ">>"):
            raise unreadable("an operator is split over two lines")

    def span_from(self, start: int) -> Span | None:
        """The place in the whole line of the text from `start` up to here."""
        if self.offset is None:
            return None
        return self.offset + start, self.offset + self.position

    def unexpected(self, wanted: str = "") -> HookportError:
        """The error for what comes next. `wanted` names what should have come."""
        found = repr(self.peek()) if self.peek() else "end"
        line_number = self.text.count("\n", 0, self.position) + 1
        why = f"unexpected {found} on line {line_number}"
        return unreadable(f"{why}, where {wanted} should be" if wanted else why)


class WordReader(Scanner):
    """The half of the parser that reads words. `grammar.Parser` adds the commands."""

    def __init__(self, text: str, budget: Budget, offset: int | None) -> None:
        super().__init__(text, budget, offset)
        # Remembering these keeps nested `((` from being tried again and again.
        self._not_arithmetic: set[int] = set()

    def read_script(self) -> Node:
        """Read commands up to the end of the text."""
        raise NotImplementedError

    def read_substituted_commands(self) -> Node:
        """Read commands up to and including the `)` that closes a substitution."""
        raise NotImplementedError

    def read_array(self) -> list[Word]:
        """Read the words of an array up to and including its `)`."""
        raise NotImplementedError

    def reader_of(self, text: str, start: int) -> Self:
        """A reader for text that was taken from `start`, perhaps with its escapes removed."""
        if self.offset is not None and self.text.startswith(text, start):
            return type(self)(text, self.budget, self.offset + start)
        return type(self)(text, self.budget, None)

    def sees_word(self) -> bool:
        """Whether a word starts here."""
        return self.peek() not in WORD_ENDS or self.sees("<(", ">(")

    def read_word(self, place: str = "argument") -> Word:
        """Read the word that must start here.

        What brackets mean depends on its `place`: "command" (where an assignment may stand),
        "declaration" (after `export` and its like), "element" (in an array), "test" (in `[[`),
        "regex" (after `=~`) or "argument".
        """
        self.budget.step()
        start = self.position
        plain = self.take_until(_NOT_PLAIN)
        if plain and self.peek() in " \t\n;&" and "[" not in plain:
            return Word([Text(plain)], self.span_from(start))  # Most words are this simple.
        self.position = start
        parts: list[Part] = []
        if place in ("command", "element"):
            parts += self._read_subscript(place)
        while character := self.peek():
            if character not in _NOT_PLAIN:
                _add_plain(parts, self.take_until(_NOT_PLAIN))
            elif character in _QUOTING:
                self._read_quoting(parts)
            elif self.sees("<(", ">("):
                parts.append(self._read_substitution("process", quoted=False))
            elif character == "|" and place == "regex":
                _add_plain(parts, self.take("|"))
            elif character != "(" or not self._read_brackets(parts, place):
                break
        if not parts:
            raise self.unexpected("a word")
        return Word(parts, self.span_from(start))

    def _read_quoting(self, parts: list[Part]) -> None:
        """Read what starts with a backslash, a quote or a dollar sign, outside double quotes."""
        if self.take(CONTINUATION):
            return
        if self.take("\\"):
            escaped = self.take(self.peek())
            parts.append(Text(escaped or "\\", "\\"))
        elif self.take("'"):
            parts.append(Text(self.take_until("'"), "'"))
            self.expect("'")
        elif self.take('"', '$"'):
            parts += self.read_quoted_text(closer='"')
        elif self.take("$'"):
            text = decode_escapes(self._take_escaped_until("'"))
            parts.append(Text(text.partition("\0")[0], "$'"))
        else:
            parts.append(self._read_expansion(quoted=False))

    def _take_escaped_until(self, closer: str) -> str:
        """Move past the first `closer` with no backslash before it, and return what came first."""
        start = self.position
        self.take_until(closer + "\\")
        while self.take("\\"):
            self.take(self.peek())
            self.take_until(closer + "\\")
        self.expect(closer)
        return self.text[start : self.position - 1]

    def read_quoted_text(self, closer: str = "") -> list[Part]:
        """Read text between double quotes, or with no `closer` the body of a here-document."""
        parts: list[Part] = []
        special = "\\$`" + closer
        while self.peek() != closer:
            self.budget.step()
            if not self.peek():
                raise self.unexpected(f"`{closer}`")
            if self.take(CONTINUATION):
                continue
            if self.take("\\"):
                parts.append(Text(self.take(*special) or "\\", '"'))
            elif self.sees("$", "`"):
                parts.append(self._read_expansion(quoted=True, also_escaped=closer))
            else:
                parts.append(Text(self.take_until(special), '"'))
        self.take(closer)
        return parts or [Text("", '"')]

    def _read_expansion(self, quoted: bool, also_escaped: str = "") -> Part:
        """Read what starts with a dollar sign or a backtick."""
        start = self.position
        if self.take("`"):
            kind, inside = "command", [self._read_backticks(also_escaped)]
        elif self.sees("$(("):
            return self._read_double_brackets(quoted)
        elif self.sees("$("):
            return self._read_substitution("command", quoted)
        elif self.take("$["):
            kind, inside = "arithmetic", self._read_enclosed("[", "]", quoted=True)
        elif self.take("${"):
            if self.sees(" ", "\t", "\n", "|", CONTINUATION):
                raise self.unexpected("a variable's name")
            kind, inside = "parameter", self._read_enclosed("", "}", quoted)
        else:
            return self._read_variable(quoted)
        return Expansion(kind, self.text[start : self.position], quoted, inside)

    def _read_variable(self, quoted: bool) -> Part:
        start = self.position
        self.expect("$")
        if self.peek() in _ONE_CHARACTER_VARIABLES:
            self.position += 1
        else:
            while self.peek() in _NAME_CHARACTERS:
                self.position += 1
        written = self.text[start : self.position]
        if self.sees(CONTINUATION):
            after = self.peek(2)
            goes_on = after in _NAME_CHARACTERS or after == "\\"
            if goes_on or (written == "$" and after not in " \t\n"):
                raise unreadable("an expansion is split over two lines")
        if written == "$":
            return Text("$", '"' if quoted else "")
        return Expansion("variable", written, quoted)

    def _read_substitution(self, kind: str, quoted: bool) -> Expansion:
        """Read `$(...)`, `<(...)` or `>(...)`."""
        start = self.position
        self.position += 2
        if self.sees(CONTINUATION + "("):
            raise unreadable("an operator is split over two lines")
        commands = self.read_substituted_commands()
        return Expansion(kind, self.text[start : self.position], quoted, [commands])

    def _read_backticks(self, also_escaped: str) -> Node:
        start = self.position
        script = ""
        characters = iter(self._take_escaped_until("`"))
        for character in characters:
            if character != "\\":
                script += character
            elif (escaped := next(characters)) in "$`\\" + also_escaped:
                script += escaped
            elif escaped != "\n":
                script += character + escaped
        return self.reader_of(script, start).read_script()

    def _read_double_brackets(self, quoted: bool) -> Expansion:
        """Read `$((1 + 2))`, or a substitution that starts with a subshell: `$((a; b) | c)`."""
        start = self.position
        self.expect("$")
        if arithmetic := self.read_arithmetic():
            text = self.text[start : self.position]
            return Expansion("arithmetic", text, quoted, arithmetic.inside)
        self.position = start
        substitution = self._read_substitution("command", quoted)
        # Here bash finds the end by counting brackets, whatever else they may mean.
        if any(text in substitution.text for text in ("#", "<<", "case")):
            raise unreadable("`$((` starts a subshell; write `$( (`")
        return substitution

    def read_arithmetic(self) -> Expansion | None:
        """Read `((...))`. If the two brackets do not close together, stay here and return None."""
        start = self.position
        if start not in self._not_arithmetic and self.take("(("):
            inside = self._read_enclosed("(", ")", quoted=True)
            if self.take(")"):
                return Expansion("arithmetic", self.text[start : self.position], False, inside)
            if self.sees(CONTINUATION):
                raise unreadable("an operator is split over two lines")
            self._not_arithmetic.add(start)
            self.position = start
        return None

    def _read_enclosed(self, opener: str, closer: str, quoted: bool) -> list[Node]:
        """Move past the `closer` of a bracket that is open, and return the expansions within."""
        parts: list[Part] = []
        open_brackets = 1
        with self.budget:
            while open_brackets:
                self.budget.step()
                self.take_until(opener + closer + _QUOTING + "<>")
                if not self.peek():
                    raise self.unexpected(f"`{closer}`")
                if self.take(closer):
                    open_brackets -= 1
                elif self.take(opener):
                    open_brackets += 1
                elif self.sees("<(", ">(") and not (quoted and opener):
                    parts.append(self._read_substitution("process", quoted))
                elif self.sees("'", "$'"):
                    # In a subscript, or between double quotes, these do not stop an expansion.
                    start = self.position
                    self._read_quoting(parts)
                    parts += self.reader_of(parts.pop().text, start + 1).read_quoted_text()
                elif self.sees("\\", '"', '$"'):
                    self._read_quoting(parts)
                elif not self.take("<", ">"):
                    parts.append(self._read_expansion(quoted))
        return [part for part in parts if isinstance(part, Expansion)]

    def _read_subscript(self, place: str) -> list[Part]:
        """Read the `name[i + 1]` of an assignment, in which spaces do not end the word."""
        start = self.position
        name = self.take_until(_NOT_PLAIN + "[")
        while self.take(CONTINUATION):
            name += self.take_until(_NOT_PLAIN + "[")
        bracket = self.position
        has_subscript = is_name(name) if place == "command" else not name
        if has_subscript and self.take("["):
            inside = self._read_enclosed("[", "]", quoted=False)
            written = self.text[bracket : self.position]
            if self.sees("=", "+="):
                return [Text(name), Expansion("subscript", written, False, inside)]
            if any(character in WORD_ENDS for character in written):
                raise self.unexpected("`=`")
        self.position = start
        return []

    def _read_brackets(self, parts: list[Part], place: str) -> bool:
        """Read a `(` that belongs to the word. Return False if it ends the word instead."""
        start = self.position
        before = parts[-1].text if parts and isinstance(parts[-1], Text) else ""
        inside: list[Node]
        if place in ("command", "declaration") and before.endswith("="):
            self.expect("(")
            kind, inside = "array", [*self.read_array()]
        elif before == "=" and len(parts) == 1 and place == "argument":
            self.expect("(")  # This is zsh's `=(command)`.
            kind, inside = "process", [self.read_substituted_commands()]
        elif place == "regex" or (parts and place != "command"):
            self.expect("(")
            kind, inside = "pattern", self._read_enclosed("(", ")", quoted=False)
            is_bash_pattern = place in ("test", "regex") or before.endswith(("@", "!", "+"))
            if not is_bash_pattern and not _is_plain_glob(self.text[start : self.position]):
                self.position = start
                raise self.unexpected()
        else:
            return False
        parts.append(Expansion(kind, self.text[start : self.position], False, inside))
        return True


def _add_plain(parts: list[Part], text: str) -> None:
    """Add unquoted text, joined to any that a continued line has separated it from."""
    if parts and isinstance(parts[-1], Text) and not parts[-1].quote:
        parts[-1].text += text
    else:
        parts.append(Text(text))


def _is_plain_glob(group: str) -> bool:
    """Whether zsh's `(a|b)` or `(.om[1])` only chooses files. `(e:code:)` and `(+f)` run code."""
    if group == "()" or not _GLOB_CHARACTERS.issuperset(group):
        return False
    if "|" in group:
        return True
    for index, character in enumerate(group[:-2]):
        following = group[index + 1]
        if character == "e" and following in ":[,/@%=#^~":
            return False
        if character == "+" and not following.isdigit():
            return False
    return True


def decode_escapes(text: str) -> str:
    """The text with each escape replaced by the character that it stands for."""
    return re.sub(_ESCAPE, _decode, text) if "\\" in text else text


def _decode(escape: re.Match[str]) -> str:
    letter, rest = escape[1][0], escape[1][1:]
    if letter in "01234567":
        return chr(int(escape[1], 8) % 256)
    if letter == "c" and rest:
        return chr(ord(rest) % 32)  # A control character, such as \cJ for a line break.
    if rest:
        return chr(min(int(rest, 16), _LAST_CHARACTER))
    return _CHARACTERS.get(letter, escape[0])
