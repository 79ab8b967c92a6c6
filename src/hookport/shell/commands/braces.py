"""Brace expansion: `a{b,c}` is the two words `ab` and `ac`."""

from __future__ import annotations

import re

from hookport.shell.syntax.tree import Text, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.shell.syntax.tree import Part

_RANGE = r"(?:(-?\d{1,9})\.\.(-?\d{1,9})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.-?(\d{1,9}))?"
_MOST_TOKENS = 512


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
