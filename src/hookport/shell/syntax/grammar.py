"""Bash's grammar, with zsh's everyday forms.

Each character is consumed by a rule that knows what it means, and there is no recovery from an
error. So a line is either understood to its end or refused.

A guard needs a parser that never drops a word, installs with pip on Python 3.11, and is cheap to
import. tree-sitter-bash recovers from errors, and so reads some lines wrongly without saying so.
shfmt is exact, but is a separate program. `scripts/shell-fuzz` compares this one with it and bash.
"""

from __future__ import annotations

from hookport.errors import ShellLimitError, ShellLineError
from hookport.limits import SHELL_LINE_CHARACTERS
from hookport.shell.syntax.tree import (
    AndOr,
    Arithmetic,
    ArithmeticFor,
    Background,
    Branch,
    Case,
    CaseItem,
    CommandList,
    Compound,
    Coprocess,
    Expansion,
    For,
    Function,
    Group,
    If,
    Node,
    Not,
    Pipeline,
    Redirection,
    Repeat,
    Simple,
    Subshell,
    Text,
    While,
    Word,
    is_name,
)
from hookport.shell.syntax.words import ADVICE, WORD_ENDS, Budget, WordReader, unreadable

DECLARATIONS = ("declare", "export", "local", "readonly", "typeset")
_OPENERS = ("{", "[[", "if", "while", "until", "for", "select", "case", "function", "coproc")
_CLOSERS = ("}", "then", "elif", "else", "fi", "do", "done", "esac")
_RESERVED = frozenset((*_OPENERS, *_CLOSERS, "!", "]]", "in"))
_LONGEST_KEYWORD = len("function")
# In both lists an operator comes before those that it starts with.
_REDIRECTIONS = ("<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">")
_BRANCH_ENDS = (";;&", ";;", ";&")


def parse(text: str, budget: Budget | None = None, offset: int | None = 0) -> Node:
    """The syntax tree of a line. Raises `HookportError` if any of it is not understood.

    A line that was found inside another shares that one's `budget`, and starts at `offset` in it.
    """
    if len(text) > SHELL_LINE_CHARACTERS:
        raise ShellLimitError(
            f"the shell line is over {SHELL_LINE_CHARACTERS:,} characters. {ADVICE}"
        )
    try:
        return Parser(text, budget or Budget(len(text)), offset).read_script()
    except RecursionError:
        raise ShellLimitError(f"the shell line is nested too deeply. {ADVICE}") from None


def parse_for_any_shell(text: str, budget: Budget | None = None, offset: int | None = 0) -> Node:
    """As `parse`, but it also reads zsh's `{ a; b }`, which has no last `;`."""
    try:
        return parse(text, budget, offset)
    except ShellLimitError:
        raise
    except ShellLineError as error:
        # Bash runs nothing of a group that it finds unclosed, so only zsh's reading matters.
        try:
            return _ZshParser(text, budget or Budget(len(text)), offset).read_script()
        except (ShellLineError, RecursionError):
            raise error from None


class Parser(WordReader):
    """One method for each rule of the grammar."""

    def __init__(self, text: str, budget: Budget, offset: int | None) -> None:
        super().__init__(text, budget, offset)
        self._awaiting_body: list[Redirection] = []
        self._keyword_position = -1
        self._next_keyword = ""
        self._in_substitution = False
        self._has_here_document = False  # This is true after one in the current substitution.

    # Lists and pipelines

    def read_script(self) -> Node:
        if "\0" in self.text:
            raise unreadable("it holds a NUL character")
        commands = self._read_list(may_be_empty=True)
        if self.peek():
            raise self.unexpected()
        self._read_here_documents()
        return commands

    def read_substituted_commands(self) -> Node:
        outer = self._awaiting_body, self._in_substitution, self._has_here_document
        self._awaiting_body, self._in_substitution, self._has_here_document = [], True, False
        commands = self._read_list(may_be_empty=True)
        if self._awaiting_body:
            raise self.unexpected("a here-document")
        self.expect(")")
        self._awaiting_body, self._in_substitution, self._has_here_document = outer
        return commands

    def _read_list(self, may_be_empty: bool = False) -> CommandList:
        commands: list[Node] = []
        with self.budget:
            self._skip_lines()
            after_semicolon = False
            while self.peek() not in ("", ")", ";") and self._keyword() not in _CLOSERS:
                if after_semicolon and self._has_here_document:
                    # Bash 5.2 loses such a `;`, and runs the two commands as one.
                    raise unreadable("a `;` follows a here-document inside `$(...)`")
                command = self._read_and_or()
                in_background = self._take_ampersand()
                commands.append(Background(command) if in_background else command)
                after_semicolon = not in_background and self._take_semicolon()
                if not (in_background or after_semicolon or self.sees("\n")):
                    break
                self._skip_lines()
        if not commands and not may_be_empty:
            raise self.unexpected("a command")
        return CommandList(commands)

    def _take_ampersand(self) -> bool:
        # In zsh, `&!` and `&|` also disown the job.
        if self.sees("&!", "&|") and self.peek(2) in "\n":
            return bool(self.take("&!", "&|"))
        return bool(self.take("&"))

    def _take_semicolon(self) -> bool:
        return not self.sees(*_BRANCH_ENDS) and bool(self.take(";"))

    def _read_and_or(self) -> Node:
        commands, operators = [self._read_pipeline()], []
        while operator := self.take("&&", "||"):
            self._skip_lines()
            operators.append(operator)
            commands.append(self._read_pipeline())
        return AndOr(commands, operators) if operators else commands[0]

    def _read_pipeline(self) -> Node:
        is_negated = False
        while (keyword := self._keyword()) == "!" or (keyword == "time" and self._take_time()):
            is_negated |= self._take_keyword("!")
        commands, operators = [self._read_command()], []
        while not self.sees("||") and (operator := self.take("|&", "|")):
            self._skip_lines()
            operators.append(operator)
            commands.append(self._read_command())
        pipeline = Pipeline(commands, operators) if operators else commands[0]
        return Not(pipeline) if is_negated else pipeline

    def _take_time(self) -> bool:
        """Move past `time` before a compound command. Before a simple one it is a wrapper."""
        start = self.position
        if self._take_keyword("time"):
            self._take_keyword("-p")
            self._take_keyword("--")
            if self._sees_compound() or self._keyword() in ("!", "time"):
                return True
        self.position = start
        return False

    # Reserved words and line breaks

    def _keyword(self) -> str:
        """The next word as it is written, for comparing with a reserved word."""
        # Several rules ask in turn at the start of each command.
        if self._keyword_position != self.position:
            self.skip_blanks()
            self._keyword_position, self._next_keyword = self.position, self._look_for_keyword()
        return self._next_keyword

    def _look_for_keyword(self) -> str:
        ahead = self.text[self.position : self.position + _LONGEST_KEYWORD + 3]
        for length, character in enumerate(ahead):
            if character in WORD_ENDS:
                is_continued = ahead.startswith(("\\\n ", "\\\n\t"), length - 1)
                if length and is_continued:
                    return ahead[: length - 1]
                return "" if ahead.startswith(("<(", ">("), length) else ahead[:length]
        return ahead

    def _take_keyword(self, keyword: str) -> bool:
        if self._keyword() != keyword:
            return False
        self.position += len(keyword)
        self.skip_blanks()
        return True

    def _expect_keyword(self, keyword: str) -> None:
        if not self._take_keyword(keyword):
            raise self.unexpected(f"`{keyword}`")

    def _skip_lines(self) -> None:
        self.skip_blanks()
        while self.take("\n"):
            self._read_here_documents()
            self.skip_blanks()

    # Simple commands

    def _read_command(self) -> Node:
        keyword = self._keyword()
        command: Simple | Compound
        if keyword == "[[":
            command = self._read_test()
        elif self._sees_compound() or keyword == "repeat":
            with self.budget:
                command = self._read_compound(keyword)
        else:
            return self._read_simple()
        self.skip_blanks()
        redirections = []
        while self.sees(*_REDIRECTIONS) or (self.sees_word() and self._keyword() not in _CLOSERS):
            word = self.read_word() if self.sees_word() else None
            if word and not self._is_descriptor(word):
                raise unreadable("a word follows the end of a compound command")
            redirections.append(self._read_redirection(word))
            self.skip_blanks()
        command.redirections = redirections
        return command

    def _read_simple(self) -> Node:
        command = Simple()
        place = "command"
        while (is_word := self.sees_word()) or self.sees(*_REDIRECTIONS):
            word = self.read_word(place) if is_word else None
            if word is None or self._is_descriptor(word):
                command.redirections.append(self._read_redirection(word))
            elif place == "command" and word.assigned_name:
                command.assignments.append(word)
            else:
                if place == "command":
                    if word.bare in _RESERVED:
                        raise unreadable(f"`{word.bare}` is out of place")
                    place = "declaration" if word.bare in DECLARATIONS else "argument"
                command.words.append(word)
            self.skip_blanks()
        children = command.children()
        if not children:
            raise self.unexpected("a command")
        if self.sees("(") and children == command.words[:1] and self._take_empty_brackets():
            return self._read_function_body(command.words[0])
        return command

    def read_array(self) -> list[Word]:
        words = []
        with self.budget:
            self.skip_blanks()
            while not self.take(")"):
                if self._awaiting_body or not self.take("\n"):
                    words.append(self.read_word("element"))
                self.skip_blanks()
        return words

    def _read_test(self) -> Simple:
        """Read `[[ ... ]]`, in which `<`, `&&` and brackets are words like the others."""
        test = Simple()
        previous = None
        while previous != "]]":
            self._skip_lines()
            start = self.position
            if previous == "=~":
                word = self.read_word("regex")
            elif self.sees_word():
                word = self.read_word("test")
            elif operator := self.take("&&", "||", "(", ")", "<", ">"):
                word = Word([Text(operator)], self.span_from(start))
            else:
                raise self.unexpected("`]]`")
            test.words.append(word)
            previous = word.bare
        return test

    # Redirections

    def _is_descriptor(self, word: Word) -> bool:
        """Whether the word just read is the `2` of `2>file`, or the `{fd}` of `{fd}>file`."""
        if self.peek() not in ("<", ">") or not (text := word.bare):
            return False
        is_number = text.isascii() and text.isdigit() and len(text) < 10
        return is_number or (text[0] + text[-1] == "{}" and is_name(text[1:-1]))

    def _read_redirection(self, descriptor: Word | None) -> Redirection:
        operator = self.take(*_REDIRECTIONS)
        if operator in (">", ">>") and self.sees("! "):
            self.expect("!")  # This is zsh's way to overwrite a file in spite of `noclobber`.
        self.skip_blanks()
        if operator in ("<&", ">&") and self.take("-"):
            target = Word([Text("-")])  # The dash is a word of its own, whatever follows it.
        else:
            target = self.read_word()
        redirection = Redirection(descriptor.text if descriptor else "", operator, target)
        if operator in ("<<", "<<-"):
            self._awaiting_body.append(redirection)
            self._has_here_document = self._in_substitution
        return redirection

    def _read_here_documents(self) -> None:
        """Read the bodies that start on this line, in the order of their operators."""
        awaiting, self._awaiting_body = self._awaiting_body, []
        for redirection in awaiting:
            delimiter = redirection.target
            if delimiter.has_expansion:
                raise unreadable("a here-document's delimiter holds an expansion")
            start = self.position
            expands = delimiter.bare is not None
            text = self._take_body(delimiter.text, expands, redirection.operator == "<<-")
            parts = self.reader_of(text, start).read_quoted_text() if expands else None
            redirection.body = Word(parts or [Text(text, "'")], self.span_from(start))

    def _take_body(self, delimiter: str, joins_lines: bool, strips_tabs: bool) -> str:
        lines = []
        while self.peek():
            pieces = [self.take_line()]
            while joins_lines and _is_continued(pieces[-1]):
                pieces[-1:] = [pieces[-1][:-1], self.take_line()]
            written = "".join(pieces)
            line = written.lstrip("\t") if strips_tabs else written
            if delimiter in (line, written):
                break
            rest = line[len(delimiter) :]
            if self._in_substitution and line.startswith(delimiter) and ")" in rest:
                # Bash lets `EOF)` end both the here-document and the substitution.
                if len(pieces) > 1 or not rest.startswith(")"):
                    raise unreadable("the end of a here-document is unclear")
                self.position = self.text.rindex(rest, 0, self.position)
                break
            lines.append(line + "\n")
        return "".join(lines)

    # Compound commands

    def _sees_compound(self) -> bool:
        return self._keyword() in _OPENERS or self.sees("(")

    def _read_compound(self, keyword: str) -> Compound:
        if self.sees("("):
            return self._read_brackets_command()
        self._expect_keyword(keyword)
        match keyword:
            case "{":
                return Group(self._read_list_until("}"))
            case "if":
                return self._read_if()
            case "while" | "until":
                condition = self._read_list_until("do")
                return While(condition, self._read_list_until("done"))
            case "for" | "select":
                return self._read_for(keyword)
            case "repeat":
                count = self.read_word()
                return Repeat(count, self._read_loop_body())
            case "case":
                return self._read_case()
            case "function":
                name = self.read_word("command")
                self._take_empty_brackets()
                return self._read_function_body(name)
            case _:
                return self._read_coprocess()

    def _read_list_until(self, keyword: str) -> CommandList:
        commands = self._read_list()
        self._expect_keyword(keyword)
        return commands

    def _read_brackets_command(self) -> Compound:
        if arithmetic := self.read_arithmetic():
            return Arithmetic(Word([arithmetic]))
        start = self.position
        self.expect("(")
        commands = self._read_list()
        self.expect(")")
        # Bash reads this text twice, and then looks for here-documents in the wrong place.
        if self.text.startswith("((", start) and "<<" in self.text[start : self.position]:
            raise unreadable("`((` starts a subshell; write `( (`")
        return Subshell(commands)

    def _read_if(self) -> If:
        branches: list[Branch] = []
        while not branches or self._take_keyword("elif"):
            branches.append(Branch(self._read_list_until("then"), self._read_list()))
        otherwise = self._read_list() if self._take_keyword("else") else None
        self._expect_keyword("fi")
        return If(branches, otherwise)

    def _read_for(self, keyword: str) -> Compound:
        if header := self.read_arithmetic():
            return ArithmeticFor(Word([header]), self._read_loop_body())
        variable = self.read_word("command").bare
        if not variable:
            raise unreadable("a loop's variable is not a plain name")
        self._skip_lines()
        values = []
        if self.take("("):  # This is zsh's `for name (a b)`.
            values = self.read_array()
        elif self._take_keyword("in"):
            while self.sees_word():
                values.append(self.read_word())
                self.skip_blanks()
        else:
            values = [Word([Expansion("variable", "$@", quoted=True)])]
        return For(keyword, variable, values, self._read_loop_body())

    def _read_loop_body(self) -> Node:
        self.skip_blanks()
        self._take_semicolon()
        self._skip_lines()
        if self._take_keyword("do"):
            return self._read_list_until("done")
        if self._keyword() == "{":
            return self._read_command()
        return self._read_and_or()  # In zsh a loop over one command needs no `do`.

    def _read_case(self) -> Case:
        subject, items = self.read_word(), []
        self._skip_lines()
        self._expect_keyword("in")
        self._skip_lines()
        while not self._take_keyword("esac"):
            self.take("(")
            items.append(CaseItem(self._read_patterns(), self._read_list(may_be_empty=True)))
            if not self.take(*_BRANCH_ENDS) and self._keyword() != "esac":
                raise self.unexpected("`;;`")
            self._skip_lines()
        return Case(subject, items)

    def _read_patterns(self) -> list[Word]:
        patterns: list[Word] = []
        while not patterns or self.take("|"):
            self.skip_blanks()
            patterns.append(self.read_word("test"))
            self.skip_blanks()
        self.expect(")")
        return patterns

    def _take_empty_brackets(self) -> bool:
        self.skip_blanks()
        start = self.position
        if self.take("("):
            self.skip_blanks()
            if self.take(")"):
                return True
        self.position = start
        return False

    def _read_function_body(self, name: Word) -> Function:
        self._skip_lines()
        if not self._sees_compound():
            raise self.unexpected("a function's body")
        return Function(name, self._read_command())

    def _read_coprocess(self) -> Coprocess:
        start = self.position
        if not self._sees_compound():
            name = self.take_until(WORD_ENDS)
            if not (is_name(name) and self._sees_compound()):
                self.position = start
        return Coprocess(self._read_command())


class _ZshParser(Parser):
    """In zsh a lone `}` is never an argument, and closes a group wherever it stands."""

    def sees_word(self) -> bool:
        return super().sees_word() and self._keyword() != "}"


def _is_continued(line: str) -> bool:
    """Whether the line ends with a backslash that is not itself escaped."""
    backslashes = len(line) - len(line.rstrip("\\"))
    return backslashes % 2 == 1
