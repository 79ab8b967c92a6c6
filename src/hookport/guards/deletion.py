"""A guard against deleting what is not the project's."""

from __future__ import annotations

import os

from hookport import Decision, Policy, PreToolUse, ask, deny


def no_delete_outside_project(*also_inside: str | os.PathLike[str]) -> Policy:
    """Deny deleting or moving away anything outside the project, or the project's own folder.

    It asks where the text leaves the path unknown. It cannot see what script files and programs
    that hookport does not know delete, and overwriting a file is not deleting it.

    Args:
        also_inside: More folders in which deleting is fine, such as `"/tmp"`.
    """
    policy = Policy()

    @policy.on(PreToolUse)
    def no_delete_outside_project(event: PreToolUse) -> Decision | None:
        deleted = [touched for touched in event.paths() if touched.access == "delete"]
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
