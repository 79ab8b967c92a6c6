"""hookport's own entries in Claude Code's settings."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

from hookport.config.edits import Edits, add_handler, handlers_in, remove_handlers
from hookport.config.json_file import read
from hookport.config.sources import hooks_file
from hookport.install.launcher import Site
from hookport.policy.policy import Policy
from hookport.protocol.table import TABLE
from hookport.runtime.command_hook import delivery_of, entry_key
from hookport.runtime.wiring import fails_closed, host_matcher, time_allowed

RECORDER = "the recorder"
Wanted = list[tuple[str, str | None, dict[str, Any]]]  # event, matcher, handler


def installed_by(handler: object) -> str | None:
    """The policy that `install` wrote this entry for, or RECORDER. None for anyone else's."""
    args = handler.get("args") if isinstance(handler, dict) else None
    if not (isinstance(args, list) and "--installed" in args and "hookport" in str(args[:3])):
        return None
    command, policy, *_ = [*args[3:], None, None]  # each launcher takes three arguments
    return RECORDER if command == "record" else str(policy) if command == "run" else None


def for_policy(site: Site, reference: str, policy: Policy) -> Wanted:
    slots = ",".join(dict.fromkeys(map(entry_key, policy.rules())))
    wanted: Wanted = []
    for spec, lane in dict.fromkeys((rule.spec, delivery_of(rule)) for rule in policy.rules()):
        rules = [rule for rule in policy.rules(spec.name) if delivery_of(rule) == lane]
        closed = not lane and fails_closed(policy, spec)
        program, *args = site.hook_argv(closed)
        args += ["run", site.hook_policy(reference), "--event", spec.name]
        args += ["--on-failure", "block" if closed else "continue", "--scope", site.scope]
        args += ["--lane", lane] * bool(lane) + ["--installed", slots]
        handler: dict[str, Any] = {"type": "command", "command": program, "args": args}
        handler["timeout"] = math.ceil(time_allowed(rules, spec))
        handler |= {"onFailure": "block"} if closed else {}
        handler |= {"asyncRewake" if lane == "rewake" else "async": True} if lane else {}
        wanted.append((spec.name, host_matcher(policy, spec), handler))
    return wanted


def for_recorder(site: Site) -> Wanted:
    """A hook on a Worktree event takes over the host's work, so none is put there."""
    program, *args = site.hook_argv(blocks=False)
    handler = {"type": "command", "command": program, "args": [*args, "record", "--installed"]}
    return [(name, None, handler) for name in TABLE if not name.startswith("Worktree")]


def replace(edits: Edits, site: Site, ours: Callable[[str], bool], wanted: Wanted) -> None:
    """Make `wanted` the only entries of what `ours` picks. Those that are right stay in place."""
    file = hooks_file("claude", site.scope, site.project)
    missing = list(wanted)

    def outdated(event: str, matcher: Any, handler: Any) -> bool:
        if (event, matcher, handler) in missing:
            missing.remove((event, matcher, handler))
            return False
        return (owner := installed_by(handler)) is not None and ours(owner)

    with edits.json(file) as document:
        had_hooks = bool(document.get("hooks"))
        remove_handlers(document.get("hooks"), outdated)
        for event, matcher, handler in missing:
            add_handler(document.setdefault("hooks", {}), event, matcher, handler, file)
        if had_hooks and not document["hooks"]:
            del document["hooks"]


def found(site: Site) -> Iterator[str]:
    """What each of hookport's entries at a site runs."""
    handlers = handlers_in(read(hooks_file("claude", site.scope, site.project)).get("hooks"))
    return filter(None, map(installed_by, handlers))
