"""Settings that are read without complaint, but not as their author meant."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

from hookport.config import ConfiguredPolicy, Problem
from hookport.config.hook_file import Entry
from hookport.config.json_file import Overlooked
from hookport.config.models import CommandHandler
from hookport.policy.matcher import matches_everything
from hookport.protocol.losses import effective

Finding = tuple[str, str]  # what is wrong, and the fix
_NEEDS = {
    "command": ["command"],
    "http": ["url"],
    "prompt": ["prompt"],
    "agent": ["prompt"],
    "mcp_tool": ["server", "tool"],
}
_KEYS = {
    name.replace("_", ""): field.alias
    for name, field in CommandHandler.model_fields.items()
    if field.alias and field.alias.lower() == name.replace("_", "")
} | {"async": "async", "if": "if"}


def findings(policy: ConfiguredPolicy) -> Iterator[Problem]:
    invalid = [e.problem(*found) for e in policy.entries() if e.handler for found in _invalid(e)]
    for problem in [*policy.problems, *invalid]:
        is_fatal = (
            problem.path.startswith("$.hooks.PreToolUse[") and type(problem) is not Overlooked
        )
        if is_fatal and policy.dialect.name == "claude":
            yield replace(
                problem, what=f"{problem.what}, so Claude Code drops every hook in this file"
            )
        else:
            yield problem
    for entry in policy.entries():
        yield from (entry.problem(*found) for found in _ignored(entry))
        if effective(entry.spec, host := policy.dialect.name) is None:
            yield entry.problem(f"{host} never raises {entry.spec.name}", "use another event")


def _invalid(entry: Entry) -> Iterator[Finding]:
    kind = entry.raw["type"]
    if kind not in _NEEDS:
        yield f"there is no handler type {kind!r}", f"use one of {', '.join(_NEEDS)}"
    for key in _NEEDS.get(kind, ()):
        if not isinstance(entry.raw.get(key), str):
            yield f'the {kind} hook has no "{key}"', f'add "{key}"'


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
