"""Run a target on fixtures, for `replay`, `diff` and `check`."""

from __future__ import annotations

import os
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from hookport.cli.output import Output, shown
from hookport.codecs.effects import Effect, effect_of
from hookport.config import ConfiguredPolicy
from hookport.errors import HookportError
from hookport.install.entries import RECORDER, installed_by
from hookport.install.plan import installations
from hookport.install.site import Site
from hookport.policy.call import Call, LateAnswer
from hookport.policy.dispatch import select
from hookport.policy.loading import load_policy, split_reference
from hookport.policy.neighbours import modules_beside
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.protocol.events import Event
from hookport.protocol.table import name_of
from hookport.runtime.pipeline import enter_session
from hookport.tools.fixtures import fixture_paths, load_fixture
from hookport.tools.targets import Target
from hookport.tools.text import one_line

T = TypeVar("T")
_BATCH = 256


class Fixtures:
    """The fixtures named on the command line. Each is read when its turn comes."""

    def __init__(self, arguments: Namespace) -> None:
        self.paths = [os.path.abspath(path) for path in fixture_paths(*arguments.fixtures)]
        self._jobs: int = arguments.jobs
        self._project = os.getcwd()
        self._cwd = arguments.cwd and os.path.abspath(arguments.cwd)
        if self._cwd and not os.path.isdir(self._cwd):
            raise HookportError(f"--cwd {arguments.cwd}: there is no such folder")
        self._warned = False

    def load(self, path: str) -> Event:
        return load_fixture(path, self._cwd)

    def open(self, path: str, output: Output) -> Event:
        """Load it, and go to its folder."""
        event = self.load(path)
        if not os.path.isdir(folder := str(event.raw.get("cwd", self._project))):
            os.chdir(self._project)
            if not self._warned:
                output.note(f"{one_line(folder)} is not on this machine; --cwd names its stand-in")
            self._warned = True
        enter_session(event)
        return event

    def batches(self) -> Iterator[list[str]]:
        return (self.paths[at : at + _BATCH] for at in range(0, len(self.paths), _BATCH))

    def map(self, work: Callable[[str], T], paths: Iterable[str]) -> Iterator[T]:
        if self._jobs == 1:
            yield from map(work, paths)
        else:
            with ThreadPoolExecutor(self._jobs) as pool:
                for _, together in groupby(paths, self._folder_of):  # threads share one folder
                    yield from pool.map(work, together)

    def _folder_of(self, path: str) -> object:
        try:
            return self._cwd or self.load(path).raw.get("cwd")
        except HookportError:
            return None

    def each(self, work: Callable[[str], T]) -> Iterator[T]:
        return (result for batch in self.batches() for result in self.map(work, batch))


@dataclass
class Trial:
    path: str
    event: str
    effect: Effect
    problems: list[str]
    seconds: float

    @property
    def verdict(self) -> str:
        return "halt" if "halt" in self.effect else self.effect.get("verdict", "-")


class Subject:
    """A loaded target. Two policies may each have a module of the same name beside them."""

    def __init__(self, target: Target, host: str, output: Output) -> None:
        self.target = target
        self._output = output
        self._file = split_reference(target.value)[0] if target.kind == "policy" else None
        self._modules: dict[str, ModuleType] = {}
        self._path = list(sys.path)
        self.reached: set[Any] = set()
        os.environ["CLAUDE_PROJECT_DIR"] = os.getcwd()
        with self.active():
            self.policy = target.load(host, Path.cwd())
        self.rules = list(self.policy.rules())

    @contextmanager
    def active(self) -> Iterator[None]:
        usual, sys.path = sys.path, self._path
        sys.modules.update(self._modules)
        try:
            yield
        finally:
            self._modules = modules_beside(self._file) if self._file else {}
            for name in self._modules:
                del sys.modules[name]
            sys.path = usual

    def prepare(self, other: Target | None = None) -> None:
        """Settle which rules will run, and say so. `other` is what they are compared with."""
        host, project = self.policy.host.name, Path.cwd()
        site = Site(host, "local", project)
        compared = site.policy_at(other.value) if other and other.kind == "policy" else None
        if isinstance(self.policy, ConfiguredPolicy):
            owners = {rule: installed_by(e.raw) for e, rule in self.policy.entries().items()}
            for owner in dict.fromkeys(filter(None, owners.values())):
                if owner == RECORDER or site.policy_at(owner) == compared:
                    self.rules = [rule for rule in self.rules if owners.get(rule) != owner]
                    self._output.note(f"{self.target}: leaving out the entries for {owner}")
        for one in () if self.target.value else installations(host, project):
            if one.reference and not one.has_entries:
                with self.active():
                    self.rules += load_policy(one.reference).rules()
        scripts = dict.fromkeys(rule.name for rule in self.rules if isinstance(rule, ScriptRule))
        if scripts:
            self._output.note(f"{self.target}: about to run these scripts, side effects included:")
        for script in scripts:
            self._output.note(f"  {one_line(script)}")

    def rules_for(self, event: Event) -> list[Rule]:
        name = name_of(event)
        return select((rule for rule in self.rules if rule.spec.name == name), event)

    def try_on(self, fixtures: Fixtures, path: str) -> Trial:
        try:
            event = fixtures.open(path, self._output)
        except HookportError as error:
            return Trial(path, "?", {}, [shown(error)], 0)
        late: list[LateAnswer] = []
        call = Call(late.append)
        started = time.perf_counter()
        rules = self.rules_for(event)
        decision = self.policy.decide_call(event, call, rules)
        seconds = time.perf_counter() - started
        call.wait_for_background()
        self.reached.update(map(self._key, rules))
        effect = effect_of(event, decision)
        if decision.problems:
            effect.pop("user_message", None)  # it repeats them
        for answer in sorted(late, key=repr):
            name = "rewake" if answer.rewake else "late_context"
            effect |= {name: [*effect.get(name, ()), *answer.decision.context]}
        problems = [*decision.problems, *(p for answer in late for p in answer.decision.problems)]
        return Trial(path, name_of(event), effect, problems, seconds)

    def unreached(self) -> list[Rule]:
        rules = {self._key(rule): rule for rule in reversed(self.rules)}
        return [rule for key, rule in reversed(rules.items()) if key not in self.reached]

    def _key(self, rule: Rule) -> object:
        if self.target.kind == "command":
            return rule.name
        return rule.spec.name, rule.matcher, rule.identity or rule
