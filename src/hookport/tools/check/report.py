"""Put the parts of `check` together for one target."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import Path

from hookport.config import ConfiguredPolicy, Problem
from hookport.errors import HookportError
from hookport.install.entries import installed_by
from hookport.install.plan import installations
from hookport.policy.loading import LoadError
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.tools.check import Finding, answers, entries, inputs, matchers, paths, refusals
from hookport.tools.check.code import code_of, syntax_errors
from hookport.tools.check.entries import CONDITION_KEY
from hookport.tools.fixtures import Fixture
from hookport.tools.runs import Runner
from hookport.tools.targets import Target


def check(
    target: Target,
    host: str,
    fixtures: Iterable[Fixture] | None = None,
    jobs: int = 1,
    note: Callable[[str], None] = lambda text: None,
) -> list[Problem]:
    """Find the hooks that cannot do what their author meant. The project is the current folder.

    Args:
        target: The hooks to look at. For the configured ones, what is installed is checked too.
        host: The name of the agent that runs them.
        fixtures: Events to run the hooks on. Without them, no hook is run.
        jobs: How many fixtures to run at once.
        note: Is told what is no finding but worth knowing, such as the scripts about to run.
    """
    project = Path.cwd()
    found: list[Problem] = []
    if not target.value:
        found += entries.installed(host, project)
        for reference in dict.fromkeys(one.reference for one in installations(host, project)):
            if reference:
                note(f"for its wrapped scripts: hookport check --policy {reference}")
    try:
        with Runner(target, host, note) as runner:
            found += _without_running(runner)
            if fixtures is not None:
                runner.prepare()
                found += _on_fixtures(runner, fixtures, jobs, known=found)
    except LoadError as error:
        found.append(Problem(str(target), "", str(error), "correct it"))
    return list(dict.fromkeys(found))


def _without_running(runner: Runner) -> Iterator[Problem]:
    policy = runner.policy
    to_check = list(policy.rules())
    if runner.target.kind == "command":
        to_check = to_check[:1]  # It is the same line for every event.
    elif isinstance(policy, ConfiguredPolicy):
        yield from entries.findings(policy)
        # What `install` wrote has checks of its own.
        ours = {rule for entry, rule in policy.entries().items() if installed_by(entry.raw)}
        to_check = [rule for rule in to_check if rule not in ours]
        for rule in to_check:
            if isinstance(rule, ScriptRule):
                yield from (
                    Problem.at(rule.place, *found) for found in entries.handwritten_policy(rule)
                )
    yield from check_rules(to_check)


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
        place = fixture.place.removeprefix(project)
        return [
            Problem.at(rule.place, f"{what} (on {place})", fix)
            for rule, (what, fix) in answers.findings(runner.rules_for(event), event, host)
        ]

    seen = {(problem.place, problem.fix) for problem in known}
    found = []
    for problems in runner.each(try_one, fixtures, jobs):
        for problem in problems:
            if (problem.place, problem.fix) not in seen:
                seen.add((problem.place, problem.fix))
                found.append(problem)
    return found


def check_rules(rules: Sequence[Rule]) -> Iterator[Problem]:
    """The faults of each rule, and those that come from how the rules go together."""
    for rule in rules:
        is_in_json = Problem.at(rule.place, "", "").path != ""
        found = list(matchers.findings(rule, CONDITION_KEY if is_in_json else "when="))
        if isinstance(rule, ScriptRule):
            pieces = code_of(rule)
            found += paths.cannot_start(rule)
            found += paths.relative_paths(rule, pieces)
            found += [finding for code in pieces for finding in syntax_errors(code)]
            found += inputs.variables(rule, pieces)
            found += inputs.arguments_and_streams(rule, pieces)
            found += refusals.findings(rule, pieces)
        yield from (Problem.at(rule.place, *finding) for finding in dict.fromkeys(found))
    for rule, finding in (*_installed_twice(rules), *refusals.worktree_paths(rules)):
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
