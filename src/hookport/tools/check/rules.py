"""Everything that can be found wrong with a list of rules without running any of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from hookport.config import Problem
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.tools.check import (
    inputs,
    matchers,
    refusals,
    relative_paths,
    scripts,
    syntax,
    variables,
    worktrees,
)
from hookport.tools.check.code import code_of
from hookport.tools.check.entries import CONDITION_KEY
from hookport.tools.check.finding import Finding


def findings(rules: Sequence[Rule]) -> Iterator[Problem]:
    """The faults of each rule, and those that come from how the rules go together."""
    for rule in rules:
        is_in_json = Problem.at(rule.place, "", "").path != ""
        found = list(matchers.findings(rule, CONDITION_KEY if is_in_json else "when="))
        if isinstance(rule, ScriptRule):
            pieces = code_of(rule)
            found += scripts.findings(rule)
            found += relative_paths.findings(rule, pieces)
            found += [finding for code in pieces for finding in syntax.findings(code)]
            found += variables.findings(rule, pieces)
            found += inputs.findings(rule, pieces)
            found += refusals.findings(rule, pieces)
        yield from (Problem.at(rule.place, *finding) for finding in dict.fromkeys(found))
    for rule, finding in (*_installed_twice(rules), *worktrees.findings(rules)):
        yield Problem.at(rule.place, *finding)


def _installed_twice(rules: Sequence[Rule]) -> Iterator[tuple[Rule, Finding]]:
    same_hook: dict[Hashable, list[Rule]] = defaultdict(list)
    for rule in rules:
        if not rule.identity:
            continue
        earlier = same_hook[rule.spec.name, rule.identity]
        if twin := next((other for other in earlier if _overlap(other, rule)), None):
            what = f"this hook is installed twice, also at {twin.place}"
            yield rule, Finding(what, "remove one; only the last one's options count")
        earlier.append(rule)


def _overlap(one: Rule, other: Rule) -> bool:
    """Whether some event is known to satisfy the matchers of both."""
    first, second = one.compiled_matcher, other.compiled_matcher
    if first is None or second is None or one.matcher == other.matcher:
        return True
    if any(map(first.accepts, second.names or ())):
        return True
    return any(map(second.accepts, first.names or ()))
