"""A guard for files that the agent must leave alone, such as secrets."""

from __future__ import annotations

import os

from hookport import Decision, HookportError, PathPatterns, Policy, PreToolUse, ask, deny

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport import TouchedPath


def protect_paths(*patterns: str | os.PathLike[str]) -> Policy:
    """Deny reading, writing or deleting the paths that match, by any tool.

    It asks where the text leaves a path unknown, and before a recursive command on a folder that
    holds a protected path. It cannot see what a program opens without being given its name, nor
    what MCP tools do.

    Args:
        patterns: Such as `".env*"`, `"!.env.example"` or `"~/.ssh/**"`. See `PathPatterns`.
    """
    if not patterns:
        raise HookportError("protect_paths needs at least one pattern")
    protected = PathPatterns(*patterns)
    policy = Policy()

    @policy.on(PreToolUse)
    def protect_paths(event: PreToolUse) -> Decision | None:
        if not (paths := event.paths()):
            return None
        if named := protected.matching(paths, event.project):
            return deny(f"{_shown(named[0])} is protected, so you may not {named[0].access} it")
        if doubtful := protected.maybe_matching(paths, event.project):
            touched = doubtful[0]
            return ask(f"this may {touched.access} a protected path through {_shown(touched)}")
        return None

    return policy


def _shown(touched: TouchedPath) -> str:
    return os.path.join(touched.path, *touched.names[:1])
