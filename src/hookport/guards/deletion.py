"""A guard against deleting what is not the project's."""

from __future__ import annotations

import os

from hookport import Decision, Policy, PreToolUse, ask, deny

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport import TouchedPath


def no_delete_outside_project(*also_inside: str | os.PathLike[str]) -> Policy:
    """Deny deleting or moving away anything outside the project, or the project's own folder.

    It asks where the text leaves the path unknown. Scratch files pass: one that the call itself
    makes, and one that is moved out of the temporary folder. It cannot see what script files and
    programs that hookport does not know delete, and overwriting a file is not deleting it.

    Args:
        also_inside: More folders in which deleting is fine, such as `"/tmp"`.
    """
    policy = Policy()

    @policy.on(PreToolUse)
    def no_delete_outside_project(event: PreToolUse) -> Decision | None:
        paths = event.paths()
        written = {touched.path for touched in paths if touched.access == "write"}
        deleted = [each for each in paths if each.access == "delete"]
        deleted = [each for each in deleted if not _is_scratch(each, written)]
        if not deleted:
            return None
        more = [os.path.join(event.project, os.path.expanduser(each)) for each in also_inside]
        folders = [event.project, *more]
        outside = [touched for touched in deleted if not any(map(touched.is_inside, folders))]
        for touched in outside:
            if not touched.unknown:
                return deny(f"deleting {touched.path} is not allowed: it is not inside the project")
        if outside:
            return ask(f"this may delete outside the project: `{outside[0].path}` is not known")
        return None

    return policy


def _is_scratch(touched: TouchedPath, written: set[str]) -> bool:
    """Whether nothing that was there before the call is lost."""
    if touched.example:
        return "/tmp.XXXXXXXXXX" in touched.example.path  # `mktemp` has just made it.
    if touched.unknown or os.path.isdir(touched.path):
        return False
    is_new = touched.path in written and not os.path.lexists(touched.path)
    if is_new and (touched.moved or not touched.recursive):
        return True
    temporary = [os.path.realpath(each) for each in ("/tmp", os.environ.get("TMPDIR") or "/tmp")]
    return touched.moved and os.path.dirname(touched.path) in temporary
