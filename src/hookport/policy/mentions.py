"""What the text of a script says about the files that it may read.

No language is parsed: `import rules`, `require("./lib/words")` and `source common.sh` all name
their file in a word.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import lru_cache

_WORD = re.compile(r"[\w-]+")
_NAME = re.compile(r"[\w.-]+")
_PATH = re.compile(r"[\w.~${}/-]+")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(?:env:)?(\w+)[^}]*\})")
_MODULE_SUFFIX = re.compile(r"\.(py|[cm]?[jt]sx?|rb)$")
_GOES_UP = re.compile(r"\.\.|parent|dirname")
_GOES_HOME = re.compile(r"~|home", re.IGNORECASE)
_LISTS_A_FOLDER = re.compile(r"glob|listdir|scandir|iterdir|walk|readdir|[^\s]/\*", re.IGNORECASE)


class Mentions:
    """The words and paths of one text.

    Attributes:
        words: Its words, which end at a dot.
        paths: Whatever may be a path, as it is written.
        goes_up: Whether it may look in a folder above its own.
        goes_home: Whether it may look in the home folder.
        lists_a_folder: Whether it may read files that it does not name.
    """

    def __init__(self, text: str) -> None:
        self.words = set(_WORD.findall(text))
        self.paths = {path for path in _PATH.findall(text) if "/" in path or "." in path}
        self.goes_up = bool(_GOES_UP.search(text))
        self.goes_home = bool(_GOES_HOME.search(text))
        self.lists_a_folder = bool(_LISTS_A_FOLDER.search(text))
        self._names = set(_NAME.findall(text))

    def spells_out(self, name: str) -> bool:
        """Whether the text has a file's whole name, or the name that would import the file."""
        if _MODULE_SUFFIX.sub("", name) in self.words:
            return True
        parts = _NAME.findall(name)
        return bool(parts) and self._names.issuperset(parts)


@lru_cache(maxsize=64)
def mentions_in(content: bytes) -> Mentions:
    """The mentions in a file. They are kept, since each spare asks about the same files again."""
    return Mentions(content.decode(errors="replace"))


def first_word(name: str) -> str | None:
    """A file's name, less its extension and any leading dot."""
    found = _WORD.search(name)
    return found[0] if found else None


def expanded(path: str, variables: Mapping[str, str]) -> str:
    """The path with `~` and its variables filled in, as a shell would do it."""
    filled = _VARIABLE.sub(lambda found: variables.get(found[1] or found[2], ""), path)
    return os.path.expanduser(filled)
