"""Everything that can be found wrong with a list of rules without running any of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from hookport.codecs.command_reader import read
from hookport.codecs.command_writer import CommandRun
from hookport.config import Problem
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import commands_of
from hookport.tools.check import answers, matchers, scripts, syntax, variables, worktrees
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
            found += [finding for code in pieces for finding in syntax.findings(code)]
            found += variables.findings(rule, pieces)
            found += _refusals_without_reason(rule)
        yield from (Problem.at(rule.place, *finding) for finding in dict.fromkeys(found))
    for rule, finding in (*_installed_twice(rules), *worktrees.findings(rules)):
        yield Problem.at(rule.place, *finding)


def _refusals_without_reason(rule: ScriptRule) -> Iterator[Finding]:
    """For an answer that is spelt out in the command. Others show only on a fixture."""
    commands = commands_of(rule)
    if ["exit", "2"] in commands:
        return  # The reason may then be on stderr.
    for argv in commands:
        if argv[0] in ("echo", "printf") and answers.json_object(argv[-1]):
            run = CommandRun(0, argv[-1], "")
            decision = read(rule.spec.name, run, rule.dialect).decision
            if finding := answers.without_reason(answers.Answer(decision, run)):
                yield finding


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
