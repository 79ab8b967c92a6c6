"""`hookport check`: hooks that cannot do what their author meant.

Each module looks at one step of a hook's run, and `report` puts them together:

    entries    Is it read?           inputs     Does it get the event?
    matchers   Does it fire?         refusals   Can its answer count, by its code?
    paths      Can it start?         answers    Does its answer count, on a fixture?
    code       Does it parse?
"""

from typing import NamedTuple


class Finding(NamedTuple):
    """One fault of a hook. The caller knows the hook's place, and adds it."""

    what: str
    fix: str
