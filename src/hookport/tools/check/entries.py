"""Settings that are read without complaint, but not as their author meant."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches

from hookport import hosts
from hookport.config import ConfiguredPolicy, Problem
from hookport.config.hook_file import Entry
from hookport.config.models import CommandHandler
from hookport.policy.matcher import matches_everything

Finding = tuple[str, str]  # what is wrong, and the fix
_KEYS = {
    name.replace("_", ""): field.alias
    for name, field in CommandHandler.model_fields.items()
    if field.alias and field.alias.lower() == name.replace("_", "")
} | {"async": "async", "if": "if"}


def findings(policy: ConfiguredPolicy) -> Iterator[Problem]:
    yield from policy.problems
    for entry in policy.entries():
        yield from (entry.problem(*found) for found in _ignored(entry))
        if hosts.get(host := policy.host.name).effects(entry.spec) is None:
            yield entry.problem(f"{host} never raises {entry.spec.name}", "use another event")


def _ignored(entry: Entry) -> Iterator[Finding]:
    if not (entry.spec.on or matches_everything(entry.matcher) or entry.matcher == ".*"):
        what = f"{entry.spec.name} ignores the matcher {entry.matcher!r}, so this always runs"
        yield what, "remove the matcher, and test in the script"
    for key in entry.raw if isinstance(entry.handler, CommandHandler) else ():
        close = get_close_matches(key.lower().replace("_", ""), _KEYS, n=1, cutoff=0.85)
        if key == "matcher":
            yield "a matcher inside a handler is ignored", 'put it beside "hooks"'
        elif close and _KEYS[close[0]] not in entry.raw:
            yield f"the key {key} is ignored", f'write "{_KEYS[close[0]]}"'
