"""A target that is loaded and ready to be tried on fixtures, by `replay`, `diff` and `check`."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from types import ModuleType
from typing import Self, TypeVar

from hookport import hosts
from hookport.config import ConfiguredPolicy
from hookport.errors import HookportError
from hookport.install.entries import RECORDER, installed_by
from hookport.install.plan import installations
from hookport.install.site import Site
from hookport.policy.decide import select
from hookport.policy.loading import load_policy, split_reference
from hookport.policy.neighbours import modules_beside
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.protocol.events import Event
from hookport.protocol.table import TABLE, name_of
from hookport.runtime.pipeline import enter_session
from hookport.runtime.streams import without_silent_exit
from hookport.session.state import sandbox
from hookport.tools.fixtures import Fixture
from hookport.tools.targets import Target
from hookport.tools.text import one_line

T = TypeVar("T")
# For each rule from a hook file: what it runs, if `install` wrote its entry.
_Owners = dict[Rule | None, str | None]
_BATCH_SIZE = 256


class Runner:
    """Loads a target for the project in the current folder.

    Its rules get session state and a log of their own, which the end of a `with` block removes.

    Args:
        target: The hooks.
        host: The name of the agent whose hooks they are.
        note: Is given what the user should know before or while they run.
    """

    def __init__(
        self,
        target: Target,
        host: str = hosts.DEFAULT,
        note: Callable[[str], object] = lambda text: None,
    ) -> None:
        self.target = target
        self.host = hosts.get(host)
        self._note = note
        self._project = Path.cwd()
        self._noted: set[str] = set()
        self._modules: dict[str, ModuleType] = {}
        self._import_path = list(sys.path)
        self._sandbox = tempfile.mkdtemp(prefix="hookport-")
        self._remove_sandbox = weakref.finalize(self, shutil.rmtree, self._sandbox, True)
        try:
            with self.active():
                self.policy = without_silent_exit(lambda: target.load(host, self._project))
        except BaseException:
            self._remove_sandbox()
            raise
        self.rules = list(self.policy.rules())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._remove_sandbox()

    @contextmanager
    def active(self) -> Iterator[None]:
        """Give the process over to this target: its state, its log and its Python modules.

        Two policies may each have a module of the same name beside them.
        """
        usual_path, sys.path = sys.path, self._import_path
        usual_folder = os.getcwd()
        sys.modules.update(self._modules)
        os.environ["CLAUDE_PROJECT_DIR"] = str(self._project)
        try:
            with sandbox(self._sandbox):
                yield
        finally:
            if self.target.kind == "policy":
                os.chdir(self._project)  # The policy's path may be relative.
                self._modules = modules_beside(split_reference(self.target.value)[0])
            for name in self._modules:
                del sys.modules[name]
            sys.path = usual_path
            os.chdir(usual_folder)

    def prepare(self, other: Target | None = None, *, inside_entries: bool = False) -> None:
        """Choose the rules that will run, and tell the user which scripts those start.

        Args:
            other: The target that this one is compared with, if any.
            inside_entries: Load each installed policy here, so that its rules can be told apart.
                Otherwise the entry that starts it counts as one script.
        """
        if isinstance(self.policy, ConfiguredPolicy):
            owners = {rule: installed_by(one.raw) for one, rule in self.policy.entries().items()}
            self._leave_out_entries(owners, other)
            if self.target == Target():
                self._add_installed_policies(owners, inside_entries)
        scripts = dict.fromkeys(rule.name for rule in self.scripts())
        if scripts:
            self._note(f"{self.target}: about to run these scripts, side effects included:")
        for script in scripts:
            self._note(f"  {one_line(script)}")

    def _leave_out_entries(self, owners: _Owners, other: Target | None) -> None:
        """The recorder would save each fixture again, and the other side would hide differences."""
        site = Site(self.host.name, "local", self._project)
        compared = site.policy_at(other.value) if other and other.kind == "policy" else None
        for owner in dict.fromkeys(filter(None, owners.values())):
            if owner == RECORDER or site.policy_at(owner) == compared:
                self.rules = [rule for rule in self.rules if owners.get(rule) != owner]
                self._note(f"{self.target}: leaving out the entries for {owner}")

    def _add_installed_policies(self, owners: _Owners, inside_entries: bool) -> None:
        """Add the policies that no entry among the rules starts, such as those behind a bridge."""
        # Some hosts are configured with another's hooks, whose entries are not their own.
        is_borrowed = self.policy.host is not self.host
        if is_borrowed and self.rules:
            whose = f"these are {self.policy.host.title}'s hooks"
            self._note(f"{whose}; those in {self.host.title}'s own files are not run")
        entries_run = not (inside_entries or is_borrowed)
        if not entries_run:
            self.rules = [rule for rule in self.rules if not owners.get(rule)]
        installer = self.host.installer
        for installation in installations(self.host.name, self._project):
            if not installation.reference or (installation.has_entries and entries_run):
                continue
            with self.active():
                self.rules += load_policy(installation.reference).rules()
            doubts = list(installer.obstacles(installation, self._project))
            if not installation.has_entries:
                doubts += installer.remarks(installation, self._project)
            for doubt in doubts:
                self._note(one_line(f"{installation.policy} may not be in force: {doubt.what}"))

    def scripts(self) -> list[ScriptRule]:
        """The rules that start a process."""
        return [rule for rule in self.rules if isinstance(rule, ScriptRule)]

    def rules_for(self, event: Event) -> list[Rule]:
        """The rules that apply to an event."""
        name = name_of(event)
        return select((rule for rule in self.rules if rule.spec.name == name), event)

    def key_of(self, rule: Rule) -> Hashable:
        """Equal for rules that the user thinks of as one, such as a script that is listed twice."""
        if self.target.kind == "command":
            return rule.name
        return rule.spec.name, rule.matcher, rule.observe, rule.identity or rule

    def open(self, fixture: Fixture) -> Event:
        """Load a fixture and go to its folder. Raises `HookportError` if it cannot be read."""
        event = fixture.load()
        folder = event.raw.get("cwd")
        if not os.path.isdir(str(folder)):
            os.chdir(self._project)
            if folder:
                self._note_once(
                    "folder", f"{folder} is not on this machine; --cwd names its stand-in"
                )
        if name_of(event) not in TABLE:
            self._note_once("event", f"{fixture.place}: there is no event {name_of(event)!r}")
        enter_session(event)
        return event

    def _note_once(self, topic: str, text: str) -> None:
        if topic not in self._noted:
            self._noted.add(topic)
            self._note(one_line(text))

    def each(
        self, work: Callable[[Fixture], T], fixtures: Iterable[Fixture], jobs: int = 1
    ) -> Iterator[T]:
        """What `work` returns for each fixture, in order, working on `jobs` of them at once."""
        with self.active():
            if jobs == 1:
                for fixture in fixtures:
                    yield without_silent_exit(partial(work, fixture))
                return
            with ThreadPoolExecutor(jobs) as pool:

                def work_on(batch: list[Fixture]) -> list[T]:
                    return list(pool.map(work, batch))

                # Threads share the current folder, so only fixtures that do too can run together.
                for _, neighbours in groupby(fixtures, _folder_of):
                    for batch in batches(neighbours):
                        yield from without_silent_exit(partial(work_on, batch))


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    """The items in lists that are short enough to hold."""
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH_SIZE)):
        yield batch


def _folder_of(fixture: Fixture) -> object:
    try:
        return fixture.load().raw.get("cwd")
    except HookportError:
        return None
