"""`hookport check`: hooks that cannot do what their author meant.

Each module looks at one step of a hook's run, and `report` puts them together:

    entries    Is it read?           inputs     Does it get the event?
    matchers   Does it fire?         refusals   Can its answer count, by its code?
    paths      Can it start?         answers    Does its answer count, on a fixture?
    code       Does it parse?        native     All that, for another agent's own hook
"""

from typing import NamedTuple

from hookport.config.problem import Note, Problem


class Finding(NamedTuple):
    """One fault of a hook. The caller knows the hook's place, and adds it."""

    what: str
    fix: str
    is_note: bool = False  # The hook may be right as it is, so this does not fail the check.

    def at(self, place: str) -> Problem:
        """This finding, for the hook in that place."""
        return (Note if self.is_note else Problem).at(place, self.what, self.fix)
