"""What each part of `check` returns."""

from typing import NamedTuple


class Finding(NamedTuple):
    """One fault of a hook. The caller knows the hook's place, and adds it."""

    what: str
    fix: str
