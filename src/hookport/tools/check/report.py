"""Put the parts of `check` together for one target."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from hookport.config import ConfiguredPolicy, Problem
from hookport.errors import HookportError
from hookport.install.entries import installed_by
from hookport.install.plan import installations
from hookport.policy.loading import LoadError
from hookport.policy.script import ScriptRule
from hookport.tools.check import answers, entries, installed, policies, rules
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
        found += installed.findings(host, project)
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
                yield from (Problem.at(rule.place, *found) for found in policies.findings(rule))
    yield from rules.findings(to_check)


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
