"""What a word becomes when the line runs, as far as the text tells."""

from __future__ import annotations

import os
import re

from hookport.limits import SHELL_LINE_CHARACTERS
from hookport.shell.syntax.tree import Expansion, Text, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import TypeAlias

    from hookport.shell.syntax.tree import Part

    # The values that something may have. `None` means that the text does not tell.
    Values: TypeAlias = "tuple[Value, ...] | None"

PIPE = "/dev/fd/63"  # This is what bash passes in place of `<(command)`.
GAP = "\0"  # In a value, this stands for a part that the text does not tell. No line holds one.
MKTEMP_NAME = "/tmp.XXXXXXXXXX"  # This ends the example of a path that `mktemp` makes.
INSTALLATION = f"{GAP}/tool-installation"  # This stands for a folder such as `$(go env GOROOT)`.
_MOST_VALUES = 256
_LONGEST_TRIMMED = 512
_TRIMMING = r"\$\{(\w+)(##?|%%?)([\w*.:,=@/ -]+)\}"  # As in `${name%.*}` and `${name##*/}`.
_SPECIAL = frozenset("{~*?[]")
_RANGE = r"(?:(-?\d{1,9})\.\.(-?\d{1,9})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.-?(\d{1,9}))?"
_MOST_TOKENS = 512


class Value:
    """One text that an argument may have.

    `glob` is the same text as a pattern, if the shell matches it against files. With
    `found_names`, it stands for the files under this folder that have one of those names and none
    of the `skips`. If it `is_example`, the real text differs in a number or a made-up name.
    The value of an array has `elements`, and no text that is known.
    """

    def __init__(
        self,
        text: str,
        glob: str | None = None,
        found_names: tuple[str, ...] | None = None,
        skips: tuple[str, ...] = (),
        is_example: bool = False,
    ) -> None:
        self.text = text
        self.glob = glob
        self.found_names = found_names
        self.skips = skips
        self.is_example = is_example
        self.elements: tuple[Argument, ...] = ()

    def followed_by(self, other: Value) -> Value:
        """The two values as one word."""
        glob = self._as_glob() + other._as_glob() if self.glob or other.glob else None
        is_example = self.is_example or other.is_example
        return Value(self.text + other.text, glob, other.found_names, other.skips, is_example)

    def after(self, prefix: str) -> Value:
        """What follows a prefix. The shell has matched no file against that part alone."""
        text = self.text.removeprefix(prefix)
        return Value(text, None, self.found_names, self.skips, self.is_example)

    def _as_glob(self) -> str:
        return self.glob or escape_glob(self.text)


class Argument:
    """One word that a program is given.

    `word` is the word of the line that it comes from, if any. `written` is its text after brace
    expansion alone. `values` are the texts that it may have when the line runs, or `None`.
    `partial_values` are the same, but are also there for a word such as `$DIR/a`, with a `GAP`.
    """

    def __init__(self, written: str, values: Values, word: Word | None = None) -> None:
        self.written = written
        self.partial_values = values
        self.values = values = None if has_gaps(values) else values
        self.word = word
        only = values[0] if values and len(values) == 1 else None
        self.is_known = only is not None and not (only.found_names or only.is_example)
        self.text = only.text if only and self.is_known else written

    def may_start_with(self, prefix: str) -> bool:
        """Whether any word that this becomes may start with the prefix."""
        if self.values is not None:
            return any(value.text.startswith(prefix) for value in self.values)
        expansions = [p for p in self.word.parts if isinstance(p, Expansion)] if self.word else []
        if not expansions or any(not each.quoted or "@" in each.text for each in expansions):
            return True
        start = self.written.partition(expansions[0].text)[0]
        return start.startswith(prefix) or prefix.startswith(start)

    def without(self, prefix: str) -> Argument:
        """What follows a prefix, such as the file in `--output=file`."""
        written = self.written.removeprefix(prefix)
        if self.partial_values is None:
            return Argument(written, None)
        if not prefix:
            return self
        return Argument(written, tuple(value.after(prefix) for value in self.partial_values))


def has_gaps(values: Values) -> bool:
    """Whether any of the values is known only in part."""
    return any(GAP in value.text for value in values or ())


ANY_TEXT = (Value(GAP),)
UNKNOWN_TEXT = Argument("", None)  # This comes through a pipe from some program.


def literal(text: str) -> Argument:
    """An argument that is exactly this text."""
    return Argument(text, (Value(text),))


def escape_glob(text: str) -> str:
    """A pattern that matches only this text."""
    return text.replace("[", "[[]").replace("*", "[*]").replace("?", "[?]")


def is_glob(text: str) -> bool:
    """Whether unquoted text is a pattern."""
    return "*" in text or "?" in text or "]" in text.partition("[")[2]


def has_braces(word: Word) -> bool:
    """Whether the word may be a brace expansion, such as `{a,b}` or `{1..3}`."""
    if "{" not in word.text:
        return False
    unquoted = "".join(part.text for part in word.parts if _is_unquoted_text(part))
    between = unquoted.partition("{")[2].rpartition("}")[0]
    return "," in between or ".." in between


def arguments_of(word: Word, variables: Mapping[str, Values]) -> list[Argument]:
    """The arguments that a word becomes: one, or several through braces or a variable."""
    if not word.has_expansion and _SPECIAL.isdisjoint(word.text):
        return [Argument(word.text, (Value(word.text),), word)]
    if several := _split(word, variables):
        return several
    if not has_braces(word):
        return [Argument(word.text, values_of(word.parts, variables), word)]
    expanded = expand_braces(word.parts, _MOST_VALUES)
    if expanded is None:
        return [Argument(word.text, None, word)]
    return [
        Argument(Word(parts).text, values_of(parts, variables), word) for parts in expanded if parts
    ]


def _split(word: Word, variables: Mapping[str, Values]) -> list[Argument]:
    """The arguments of a word that is just `"$@"`, `"${a[@]}"`, or a variable of several words."""
    part = word.parts[0]
    if len(word.parts) > 1 or not isinstance(part, Expansion) or "IFS" in variables:
        return []
    if part.quoted and part.kind == "parameter" and part.text.endswith("[@]}"):
        arrays = variables.get(part.text[2:-4]) or ()
        elements = arrays[0].elements if len(arrays) == 1 else ()
        return [Argument(each.text, each.partial_values, word) for each in elements]
    is_all = part.variable == "@" and part.quoted
    values = variables.get("#" if is_all else part.variable or "")
    if not values or len(values) > 1 or values[0].is_example or values[0].found_names:
        return []
    if is_all:
        numbers = range(1, int(values[0].text) + 1)
        given = [Argument(word.text, variables.get(str(number)), word) for number in numbers]
        return [Argument(each.text, each.values, word) for each in given]
    texts = [] if part.quoted or has_gaps(values) else values[0].text.split()
    if len(texts) < 2:
        return []
    pieces = [Value(text, text if is_glob(text) else None) for text in texts]
    arguments = [Argument(piece.text, (piece,), word) for piece in pieces]
    # In zsh it stays whole, and may name a file.
    arguments[0].values = arguments[0].partial_values = (pieces[0], values[0])
    return arguments


def values_of(parts: list[Part], variables: Mapping[str, Values], splits: bool = True) -> Values:
    """The values that a word may have. In an assignment the shell never `splits` or globs it."""
    pieces: list[Values] = []
    for part in parts:
        if isinstance(part, Expansion) and part.kind == "pattern":
            pieces.append(_zsh_pattern_values(part, parts))
        elif (
            isinstance(part, Expansion) and part.kind == "parameter" and set(part.text) & {"%", "#"}
        ):
            trimmed = _trimmed(part, variables, is_last=part is parts[-1])
            is_split = splits and not part.quoted
            pieces.append(
                _as_words(trimmed, variables) if trimmed and is_split else trimmed or ANY_TEXT
            )
        elif isinstance(part, Expansion):
            pieces.append(_expansion_values(part, variables, splits and not part.quoted))
        elif part.quote:
            pieces.append((Value(part.text),))
        else:
            text = part.text
            if not pieces and "~" in text:
                pieces, text = _expand_tilde(text, variables)
            # A class such as `["a"b]` is spread over several parts.
            is_pattern = is_glob(text) or (len(parts) > 1 and ("[" in text or "]" in text))
            pieces.append((Value(text, text if splits and is_pattern else None),))
    values = concatenate(pieces)
    return None if values == ANY_TEXT else values


def concatenate(pieces: list[Values]) -> Values:
    """Each way to take one value of every piece, as one word."""
    if len(pieces) == 1:
        return pieces[0]
    values: tuple[Value, ...] = (Value(""),)
    for index, piece in enumerate(pieces, 1):
        if piece is None or len(values) * len(piece) > _MOST_VALUES:
            return None
        # What a search has found is still that file after `HEAD:`, but not within a longer name.
        is_whole = index == len(pieces) and all(each.text[-1:] in ("", ":") for each in values)
        if not is_whole and any(value.found_names for value in piece):
            piece = ANY_TEXT
        values = tuple(start.followed_by(end) for start in values for end in piece)
        # A line that doubles a variable again and again must not fill the memory.
        if sum(len(value.text) for value in values) > SHELL_LINE_CHARACTERS:
            return None
    return values


def either(choices: list[Values]) -> Values:
    """The values of something that may be any of the choices."""
    values: dict[object, Value] = {}
    for choice in choices:
        if choice is None:
            return None
        values |= {tuple(vars(value).values()): value for value in choice}
    return tuple(values.values()) if 0 < len(values) <= _MOST_VALUES else None


def _is_unquoted_text(part: Part) -> bool:
    return isinstance(part, Text) and not part.quote


def _expand_tilde(text: str, variables: Mapping[str, Values]) -> tuple[list[Values], str]:
    """The pieces for a leading `~` or `name=~`, and the text that is left."""
    before, _, after = text.partition("~")
    if before and not (before.endswith("=") and before[:-1].isidentifier()):
        return [], text
    user, slash, rest = after.partition("/")
    variable = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(user)
    if variable:
        home = variables.get(variable)
    else:
        folder = os.path.expanduser(f"~{user}") if user.isascii() else "~"
        home = None if folder.startswith("~") else (Value(folder),)
    return [(Value(before),), home], slash + rest


def _expansion_values(part: Expansion, variables: Mapping[str, Values], splits: bool) -> Values:
    if part.kind == "process":
        return (Value(PIPE),)
    is_number = part.variable in ("$", "!", "?", "RANDOM") and part.variable not in variables
    if is_number or part.kind == "arithmetic":
        return (Value("0", is_example=True),)
    if part.text == "${TMPDIR:-/tmp}":
        return variables.get("TMPDIR", (Value("/tmp", is_example=True),))
    # The caller gives the output of a `$(...)` as a variable with that text for its name.
    values = variables.get(part.variable or part.text)
    name, has_default, _ = part.text[2:].partition(":-")
    if part.kind == "parameter" and has_default and name.isidentifier():
        given = variables.get(name) or ()
        values = given if all(value.text.strip(GAP) for value in given) else None
    if not values or any(value.elements for value in values):
        return ANY_TEXT
    return _as_words(values, variables) if splits else values


def array_of(array: Expansion, variables: Mapping[str, Values]) -> Values:
    """The value that `name=(a b)` sets."""
    words = [word for word in array.inside if isinstance(word, Word)]
    if len(words) > _MOST_VALUES or any(has_braces(word) or "]=" in word.text for word in words):
        return None
    value = Value(GAP)
    value.elements = tuple(each for word in words for each in arguments_of(word, variables))
    return (value,) if 0 < len(value.elements) <= _MOST_VALUES else None


def _as_words(values: tuple[Value, ...], variables: Mapping[str, Values]) -> Values:
    """The values of an expansion that has no quotes around it."""
    if "IFS" in variables or any(value.text.split() != [value.text] for value in values):
        return None  # It becomes several arguments, or none.
    return tuple(
        Value(value.text, value.text) if is_glob(value.text) and not value.glob else value
        for value in values
    )


def _trimmed(part: Expansion, variables: Mapping[str, Values], is_last: bool) -> Values:
    """The values of `${name%pattern}`, and of the same with `%%`, `#` or `##`."""
    if not (found := re.fullmatch(_TRIMMING, part.text)):
        return None
    name, operator, pattern = found.groups()
    values = variables.get(name) or ()
    return either([_trim(value, operator, pattern, is_last) for value in values])


def _trim(value: Value, operator: str, pattern: str, is_last: bool) -> Values:
    text = value.text
    if value.found_names or GAP in text or len(text) > _LONGEST_TRIMMED or pattern.count("*") > 1:
        return None
    if value.glob:
        if operator + pattern == "##*/" and "**" not in text:
            return (Value(os.path.basename(text), os.path.basename(value.glob)),)
        # With no new ending, the `*` that is left of `*.js` would stand for every file.
        if operator[0] == "#" or "*" in pattern or not text.endswith(pattern) or is_last:
            return None
        return (Value(text.removesuffix(pattern), value.glob.removesuffix(pattern)),)
    expression = re.compile(".*".join(map(re.escape, pattern.split("*"))), re.DOTALL)
    lengths = range(len(text) + 1)
    # A doubled sign takes off the longest part that matches, and a single one the shortest.
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        cut = length if operator[0] == "#" else len(text) - length
        removed, kept = (text[:cut], text[cut:]) if operator[0] == "#" else (text[cut:], text[:cut])
        if expression.fullmatch(removed):
            return (Value(kept, is_example=value.is_example),)
    return (value,)


def _zsh_pattern_values(pattern: Expansion, parts: list[Part]) -> Values:
    """The choices in `*.(js|ts)`, or nothing for a last `(.N)`, which only narrows a glob."""
    if len(parts) != 2 or pattern is not parts[1]:
        return None
    before, inside = parts[0].text, pattern.text[1:-1]
    if before.endswith(".") and inside.replace("|", "").isalnum() and "|" in inside:
        return tuple(Value(choice) for choice in inside.split("|"))
    is_qualifier = not inside.strip("./@NOom[],0123456789")
    return (Value(""),) if is_qualifier and not before.endswith(("!", "@", "+")) else None


def expand_braces(parts: list[Part], most: int) -> list[list[Part]] | None:
    """The words that these parts become, or `None` if they are more than `most`."""
    tokens = [token for part in parts for token in _tokens(part)]
    if len(tokens) > _MOST_TOKENS:
        return None
    words: list[list[Part]] = []
    pending = [tokens]
    while pending:
        word = pending.pop()
        alternatives = _expand_first(word, most)
        if alternatives is None:
            words.append(_joined(word))
        else:
            pending += reversed(alternatives)
        if len(words) + len(pending) > most:
            return None
    return words


def expand_glob(glob: str) -> list[str]:
    """The plain globs that one such as `*.{js,ts}` stands for."""
    return [Word(parts).text for parts in expand_braces([Text(glob)], 256) or [[Text("*")]]]


def _tokens(part: Part) -> list[Part]:
    """Unquoted text with each brace and comma on its own. Any other part stays whole."""
    if not _unquoted(part):
        return [part]
    return [Text(text) for text in re.split("([{,}])", part.text) if text]


def _unquoted(part: Part) -> str:
    return part.text if isinstance(part, Text) and not part.quote else ""


def _joined(tokens: list[Part]) -> list[Part]:
    parts: list[Part] = []
    for token in tokens:
        if parts and _unquoted(parts[-1]) and _unquoted(token):
            parts[-1] = Text(parts[-1].text + token.text)
        else:
            parts.append(token)
    return parts


def _expand_first(word: list[Part], most: int) -> list[list[Part]] | None:
    """The word once for each choice of its first expansion, or `None` if it has none."""
    for start, token in enumerate(word):
        if _unquoted(token) != "{":
            continue
        choices: list[list[Part]] = [[]]
        depth = 0
        for end in range(start + 1, len(word)):
            text = _unquoted(word[end])
            if depth == 0 and text == "}":
                found = choices if len(choices) > 1 else _range(choices[0], most)
                if found:
                    return [word[:start] + choice + word[end + 1 :] for choice in found]
            if depth == 0 and text == ",":
                choices.append([])
            else:
                depth = max(0, depth + {"{": 1, "}": -1}.get(text, 0))
                choices[-1].append(word[end])
    return None


def _range(inside: list[Part], most: int) -> list[list[Part]]:
    """The choices of `1..3` or `a..e..2`, cut off just past `most`."""
    found = re.fullmatch(_RANGE, _unquoted(inside[0])) if len(inside) == 1 else None
    if not found:
        return []
    are_numbers = found[1] is not None
    ends = found.group(1, 2) if are_numbers else found.group(3, 4)
    first, last = map(int, ends) if are_numbers else map(ord, ends)
    step = int(found[5] or 1) or 1
    numbers = range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
    is_padded = any(re.match(r"-?0\d", end) for end in ends)
    width = max(map(len, ends)) if is_padded else 0
    texts = (str(n).zfill(width) if are_numbers else chr(n) for n in numbers[: most + 1])
    return [[Text(text)] for text in texts]
