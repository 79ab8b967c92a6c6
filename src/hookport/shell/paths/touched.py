"""One path that a call touches."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

ACCESSES = ("read", "write", "delete")


class TouchedPath:
    """A file or folder that a call reads, writes or deletes.

    Attributes:
        path: The absolute path, with `~`, globs and symbolic links resolved. If it is `unknown`,
            it is the text as far as it can be told, such as `$DIR/x`.
        access: "read", "write" or "delete".
        unknown: Whether the path depends on something that the call's text does not tell.
        recursive: Whether all that is below a folder is touched too, as by `rm -r`.
        names: If not empty, only what is below `path` and has one of these names is touched,
            as by `find -name` or `grep --include`. They are globs.
        skips: Globs for the names below `path` that are left alone, as by `grep --exclude`.
        spelled: The absolute path before symbolic links were resolved.
        moved: Whether it is deleted by being moved to another place.
        example: For an unknown path that lacks only a number, a date or a name that `mktemp`
            makes up, a known path of the same form. Otherwise `None`.
        shape: For another unknown path, the part that is known, as a glob in which `**` stands
            for the rest: `$DIR/a.py` has the shape `**/a.py`. `None` if nothing is known.
        exposed: Whether what it holds may be shown, copied or changed. It is false where a program
            only lists, measures or uses the file, as `ls`, `wc` and `ssh -i` do.
    """

    def __init__(
        self,
        path: str,
        access: str,
        unknown: bool = False,
        *,
        recursive: bool = False,
        names: Sequence[str] = (),
        skips: Sequence[str] = (),
        spelled: str | None = None,
    ) -> None:
        self.path = path
        self.access = access
        self.unknown = unknown
        self.recursive = recursive
        self.names = tuple(names)
        self.skips = tuple(skips)
        self.spelled = spelled or path
        self.moved = False
        self.exposed = True
        self.example: TouchedPath | None = None
        self.shape: str | None = None

    def is_inside(self, folder: str | os.PathLike[str]) -> bool:
        """Whether it is known to be below `folder`. The folder itself is not inside."""
        if self.example:
            return self.example.is_inside(folder)
        prefix = os.path.join(os.path.realpath(os.path.expanduser(folder)), "")
        if self.shape and not self.recursive:
            # What follows the known start of a name, as in `/tmp/log-$ID`, stays in that folder.
            start, name = os.path.split(self.shape)
            is_placed = "*" not in start and not name.startswith(("*", "."))
            return is_placed and os.path.join(os.path.realpath(start), "").startswith(prefix)
        path = os.path.join(self.path, "") if self.names else self.path
        return not self.unknown and path.startswith(prefix)

    def __fspath__(self) -> str:
        return self.path

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TouchedPath) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.path, self.access))

    def __repr__(self) -> str:
        unknown = ", unknown=True" if self.unknown else ""
        return f"TouchedPath({self.path!r}, {self.access!r}{unknown})"


def resolve(path: str, access: str) -> str:
    """An absolute path without symbolic links. Deleting a link leaves what it points to alone."""
    folder, name = os.path.split(path)
    try:
        if access == "delete" and name not in ("", ".", ".."):
            return os.path.join(os.path.realpath(folder), name)
        return os.path.realpath(path)
    except ValueError:  # No file can have this name.
        return os.path.normpath(path)
