"""Settings that are read without complaint, but not as their author meant."""

from __future__ import annotations

import json
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from hookport.config import ConfiguredPolicy, Problem
from hookport.config.hook_file import CommandHandler, Entry
from hookport.config.json_file import read
from hookport.policy.matcher import matches_everything
from hookport.protocol.host import Host
from hookport.tools.check.finding import Finding
from hookport.tools.check.matchers import ToolMatcher, corrected_condition

CONDITION_KEY = '"if": '
# A command handler's keys, by their spelling in lower case and without underscores.
_COMMAND_KEYS = {key.lower(): key for key in CommandHandler.json_keys()}
# These events come outside a turn of the model, so there is no conversation to ask it about.
_WITHOUT_CONVERSATION = """
    ConfigChange CwdChanged Elicitation ElicitationResult FileChanged InstructionsLoaded
    MessageDisplay Notification PostCompact PostModelSwitch PreCompact PreModelSwitch SessionEnd
    SessionStart Setup StopFailure SubagentStart WorktreeCreate WorktreeRemove
"""
UNSUPPORTED_EVENTS = {
    "prompt": _WITHOUT_CONVERSATION.split(),
    "agent": [*_WITHOUT_CONVERSATION.split(), "PermissionRequest"],
    "http": ["SessionStart", "Setup"],
    "mcp_tool": ["SessionStart", "Setup"],
}


def findings(policy: ConfiguredPolicy) -> Iterator[Problem]:
    """What is wrong with the files of a configured policy, and with each entry in them."""
    entries = policy.entries()
    by_place = {entry.place: entry for entry in entries}
    for problem in policy.problems:
        entry = by_place.get(problem.place)
        yield _with_better_advice(problem, entry, policy) if entry else problem
    for entry in entries:
        found = [*_ignored_keys(entry), *_unfit_for_event(entry, policy.host)]
        yield from (entry.problem(*finding) for finding in found)


def _with_better_advice(problem: Problem, entry: Entry, policy: ConfiguredPolicy) -> Problem:
    """For a matcher such as `Edit(*.py)` or a condition such as `bash(ls)`, say what to write."""
    condition = corrected_condition(str(entry.raw.get("if", "")))
    if condition and "take a pattern" in problem.what:
        return problem.replace(fix=f"write {CONDITION_KEY}{json.dumps(condition)}")
    if entry.spec.has_tool and "regular expression" in problem.what:
        # An entry does not keep a matcher that is invalid, so it is read from its group.
        text = entry_group(entry, read(entry.source.path, entry.source.format.comments))["matcher"]
        matcher = ToolMatcher(entry.spec, text, policy.dialect.matchers_ignore_case, CONDITION_KEY)
        if fixes := [finding.fix for finding in matcher.findings()]:
            return problem.replace(fix="; ".join(fixes))
    return problem


def entry_group(entry: Entry, document: dict[str, Any]) -> dict[str, Any]:
    """The object in a file's document that holds an entry's matcher and its `hooks` list."""
    part: Any = document
    for key in entry.keys[:-2]:
        part = part[key]
    return dict(part)


def _ignored_keys(entry: Entry) -> Iterator[Finding]:
    if not (entry.spec.on or matches_everything(entry.matcher) or entry.matcher == ".*"):
        what = f"{entry.spec.name} ignores the matcher {entry.matcher!r}, so this always runs"
        yield Finding(what, "remove the matcher, and test in the script")
    if not isinstance(entry.handler, CommandHandler):
        return
    for key in entry.raw:
        if key == "matcher":
            yield Finding("a matcher inside a handler is ignored", 'put it beside "hooks"')
        close = get_close_matches(key.lower().replace("_", ""), _COMMAND_KEYS, n=1, cutoff=0.85)
        if close and _COMMAND_KEYS[close[0]] not in entry.raw:
            yield Finding(f"the key {key} is ignored", f'write "{_COMMAND_KEYS[close[0]]}"')


def _unfit_for_event(entry: Entry, host: Host) -> Iterator[Finding]:
    event = entry.spec.name
    if host.effects(entry.spec) is None:
        yield Finding(f"{host.name} never raises {event}", "use another event")
    elif entry.handler and event in UNSUPPORTED_EVENTS.get(entry.handler.type, ()):
        if entry.handler.type == "mcp_tool" and entry.matcher in ("clear", "compact"):
            return  # The servers are connected by then.
        what = f"a handler of type {entry.handler.type} cannot work on {event}"
        fix = 'use a handler of "type": "command"'
        if entry.handler.type in ("prompt", "agent") and entry.spec.plain == "context":
            fix += ", which prints the text that the model should see"
        yield Finding(what, fix)
