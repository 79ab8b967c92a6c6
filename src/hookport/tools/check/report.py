"""Put the parts of `check` together for one target."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hookport import hosts
from hookport.config import ConfiguredPolicy, Problem
from hookport.config.problem import Note
from hookport.errors import HookportError
from hookport.install.entries import installed_by
from hookport.install.plan import installations
from hookport.policy.loading import LoadError
from hookport.policy.native_script import NativeScriptRule
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.protocol.table import TABLE, EventSpec
from hookport.tools.check import (
    Finding,
    answers,
    entries,
    inputs,
    matchers,
    native,
    paths,
    refusals,
)
from hookport.tools.check.code import code_of, syntax_errors
from hookport.tools.check.entries import CONDITION_KEY
from hookport.tools.fixtures import Fixture
from hookport.tools.runs import Runner
from hookport.tools.targets import Target, own_hooks
from hookport.tools.text import counted


class Report(NamedTuple):
    """What `check` found."""

    findings: list[Problem]
    notes: list[Problem]  # What is worth knowing, and may be no fault of the hooks.

    @classmethod
    def of(cls, problems: Iterable[Problem]) -> Report:
        """Sort the notes from the findings. A note is given once, however many places have it."""
        findings: list[Problem] = []
        places: dict[str, list[Problem]] = defaultdict(list)
        for problem in dict.fromkeys(problems):
            (places[problem.what] if isinstance(problem, Note) else findings).append(problem)
        notes = [
            first.replace(what=f"{first.what} (and in {counted(len(rest), 'more place')})")
            if rest
            else first
            for first, *rest in places.values()
        ]
        return cls(findings, notes)


def check(
    target: Target,
    host: str,
    fixtures: Iterable[Fixture] | None = None,
    jobs: int = 1,
    tell: Callable[[str], None] = lambda text: None,
) -> Report:
    """Find the hooks that cannot do what their author meant, for a session in the current folder.

    Args:
        target: The hooks to look at. For the configured ones, what is installed is checked too.
        host: The name of the agent that runs them.
        fixtures: Events to run the hooks on. Without them, no hook is run.
        jobs: How many fixtures to run at once.
        tell: Is given what the user should know at once, such as the scripts about to run.
    """
    project = Path.cwd()
    found: list[Problem] = []
    if not target.value:
        found += entries.installed(host, project)
        found += entries.hooks_further_up(host, project)
        found += _in_installed_policies(host, project)
        found += _in_own_files(host, project)
    try:
        with Runner(target, host, tell) as runner:
            found += _without_running(runner.policy, target, project)
            if fixtures is not None:
                runner.prepare()
                found += _on_fixtures(runner, fixtures, jobs, known=found)
    except LoadError as error:
        found.append(Problem(str(target), "", str(error), "correct it"))
    return Report.of(found)


def _in_installed_policies(host: str, project: Path) -> Iterator[Problem]:
    """After a port, this is where the scripts are."""
    for reference in dict.fromkeys(one.reference for one in installations(host, project)):
        if not reference:
            continue
        # A policy that does not load is among the problems of its installation.
        with suppress(LoadError), Runner(Target("policy", reference), host) as runner:
            yield from _without_running(runner.policy, runner.target, project)


def _in_own_files(host: str, project: Path) -> Iterator[Problem]:
    """The hooks that were written for the host. For the default one, those of every other too."""
    for name in hosts.names() if host == hosts.DEFAULT else [host]:
        yield from hosts.get(name).layout.unread(project)
        if own := own_hooks(name, project):
            yield from _without_running(own, Target(), project)


def _without_running(policy: Policy, target: Target, project: Path) -> Iterator[Problem]:
    to_check = [rule for rule in policy.rules() if not rule.is_repeat]
    if target.kind == "command":
        to_check = to_check[:1]  # It is the same line for every event.
    elif isinstance(policy, ConfiguredPolicy):
        yield from entries.findings(policy)
        yield from entries.unread_files(policy, target, project)
        # What `install` wrote has checks of its own.
        ours = {rule for entry, rule in policy.entries().items() if installed_by(entry.raw)}
        to_check = [rule for rule in to_check if rule not in ours]
        for rule in to_check:
            if isinstance(rule, ScriptRule) and not rule.written_for:
                yield from (found.at(rule.place) for found in entries.handwritten_policy(rule))
    yield from check_rules(to_check, knows_events=target.kind != "command")


def _on_fixtures(
    runner: Runner, fixtures: Iterable[Fixture], jobs: int, known: list[Problem]
) -> list[Problem]:
    """Each fault once, with the first fixture that shows it, unless it is `known` already."""
    project, host = os.path.join(os.getcwd(), ""), runner.host.name

    def try_one(fixture: Fixture) -> list[Problem]:
        try:
            event = runner.open(fixture)
        except HookportError as error:
            what = str(error).removeprefix(f"{fixture.place}: ")
            return [Problem(fixture.place, "", what, "record it again")]
        problems = []
        for rule, finding in answers.findings(runner.rules_for(event), event, host):
            what, fix = runner.copy.moved_back([finding.what, finding.fix])
            finding = finding._replace(what=what, fix=fix)
            if not finding.is_note:
                where = fixture.place.removeprefix(project)
                finding = finding._replace(what=f"{finding.what} (on {where})")
            problems.append(finding.at(rule.place))
        return problems

    seen = {(problem.place, problem.fix) for problem in known}
    found = []
    for problems in runner.each(try_one, fixtures, jobs):
        for problem in problems:
            if (problem.place, problem.fix) not in seen:
                seen.add((problem.place, problem.fix))
                found.append(problem)
    return found


def check_rules(rules: Sequence[Rule], knows_events: bool = True) -> Iterator[Problem]:
    """The faults of each rule, and those that come from how the rules go together.

    Args:
        rules: The rules, of which none is run.
        knows_events: False for a bare command, which may be meant for any event.
    """
    code_by_rule = {rule: code_of(rule) for rule in rules if isinstance(rule, ScriptRule)}
    events: dict[str, set[EventSpec]] = defaultdict(set)  # By the text of each piece of code.
    for script, pieces in code_by_rule.items():
        for code in pieces:
            events[code.text].update([script.spec] if knows_events else TABLE.values())
    for rule in rules:
        is_in_json = Problem.at(rule.place, "", "").path != ""
        found = list(matchers.findings(rule, CONDITION_KEY if is_in_json else "when="))
        if isinstance(rule, NativeScriptRule):
            found += native.findings(rule)
            found += [finding for code in code_by_rule[rule] for finding in syntax_errors(code)]
        elif isinstance(rule, ScriptRule):
            pieces = code_by_rule[rule]
            found += paths.timeout_in_milliseconds(rule)
            found += paths.cannot_start(rule)
            found += paths.relative_paths(rule, pieces)
            found += [finding for code in pieces for finding in syntax_errors(code)]
            found += inputs.variables(rule, pieces)
            found += inputs.arguments_and_streams(rule, pieces)
            found += inputs.missing_fields(rule, pieces, events)
            found += refusals.findings(rule, pieces)
        yield from (finding.at(rule.place) for finding in dict.fromkeys(found))
    for rule, finding in (*_installed_twice(rules), *refusals.worktree_paths(rules)):
        yield finding.at(rule.place)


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
