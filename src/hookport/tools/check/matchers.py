"""Matchers and conditions that never fire, and hooks that are there twice."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from hookport.policy.rule import Rule
from hookport.tools.check.entries import Finding

_CALL = re.compile(r"(?:^|\|)(\w+)\((.+?)\)(?=\||$)")
_TOOLS = (
    "Agent AskUserQuestion Bash Edit ExitPlanMode Glob Grep LS MultiEdit NotebookEdit PowerShell "
    "Read Skill Task TodoWrite WebFetch WebSearch Write"
)
_BY_LOWER_CASE = {tool.lower(): tool for tool in _TOOLS.split()}


def findings(rule: Rule) -> Iterator[Finding]:
    found = list(_names_that_never_come(rule))
    if not found and (why := rule.dead_end()):
        what, _, fix = why.rpartition("; ") if "; " in why else (why, "", "name one tool")
        found.append((what, fix))
    yield from found


def _names_that_never_come(rule: Rule) -> Iterator[Finding]:
    matcher, text = rule.compiled_matcher, rule.matcher
    if matcher is None or text is None:
        return
    names = matcher.names or []
    if rule.spec.has_tool and matcher.names is None:
        for tool, argument in _CALL.findall(text):
            is_group = re.fullmatch(r"[A-Z]\w*(\|[A-Z]\w*)*", argument)  # Task(Create|Update)
            if tool in _BY_LOWER_CASE.values() and not (is_group or matcher.accepts(tool)):
                call = f"{tool}({argument})"
                what = f"the matcher {call!r} never fires: it sees only the tool's name"
                yield what, f'match "{tool}", with "if": "{call}"'
        if anchored := re.fullmatch(r"\^(\w+)\$|\^\((?:\?:)?([\w|]+)\)\$", text):
            names = (anchored[1] or anchored[2]).split("|")
    for name in names:
        if fix := _better_name(rule, name, names):
            yield f"the matcher {name!r} never fires", fix


def _better_name(rule: Rule, name: str, listed: Sequence[str]) -> str | None:
    if rule.spec.values and name not in rule.spec.values:
        return f"use one of {', '.join(rule.spec.values)}"
    if not rule.spec.has_tool or rule.dialect.matchers_ignore_case:
        return None
    if re.fullmatch(r"mcp(__(?:(?!__).)*(__)?)?", name):
        return f'a plain name must match whole: write "{name.rstrip("_")}__.*"'
    proper = _BY_LOWER_CASE.get(name.lower(), name)
    return None if proper in listed else f'names are case-sensitive: write "{proper}"'


def repeats(rule: Rule, rules: Sequence[Rule]) -> Iterator[Finding]:
    for earlier in rules[: rules.index(rule)] if rule.identity else ():
        if (earlier.spec, earlier.identity) == (rule.spec, rule.identity) and _overlap(
            earlier, rule
        ):
            what = f"this hook is installed twice, also at {earlier.place}"
            yield what, "remove one; only the last one's options count"
            return


def _overlap(one: Rule, other: Rule) -> bool:
    first, second = one.compiled_matcher, other.compiled_matcher
    if first is None or second is None or one.matcher == other.matcher:
        return True
    return any(map(first.accepts, second.names or ())) or any(
        map(second.accepts, first.names or ())
    )
