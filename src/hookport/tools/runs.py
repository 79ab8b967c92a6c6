"""Load a target in a scratch copy of the project, and give it fixtures there.

`replay`, `diff` and `check` all run hooks through a `Runner`.
"""

from __future__ import annotations

import copy
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from types import ModuleType
from typing import Any, Self, TypeVar

from hookport import config, hosts
from hookport.config import ConfiguredPolicy
from hookport.errors import HookportError
from hookport.install.entries import installed_by
from hookport.install.line import RECORDER, RELAY
from hookport.install.plan import installations
from hookport.policy.condition import Condition
from hookport.policy.decide import select
from hookport.policy.loading import LoadError, load_policy, split_reference
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.policy.script_files import scripts_of
from hookport.protocol.events import Event
from hookport.protocol.table import TABLE, event_from, name_of
from hookport.runtime.pipeline import enter_session
from hookport.session.state import sandbox
from hookport.tools.changes import FileWatcher
from hookport.tools.fixtures import Fixture, in_project
from hookport.tools.scratch import GIT_LOCATIONS, ScratchCopy
from hookport.tools.targets import Target
from hookport.tools.text import one_line

T = TypeVar("T")
_BATCH_SIZE = 256
_EVENTS_WITH_ENV_FILE = [name for name, spec in TABLE.items() if spec.has_env_file]


class Runner:
    """Runs a target's hooks for the project in the current folder, in a copy of that project.

    `prepare` makes the copy, and the end of a `with` block removes it. The hooks' session state
    and log go with it.

    Args:
        target: The hooks.
        host: The name of the agent whose hooks they are.
        note: Is given what the user should know before or while they run.
    """

    copy: ScratchCopy
    loaded: Policy
    """The policy that the rules came from. It says how answers combine, and what is broken."""

    def __init__(
        self,
        target: Target,
        host: str = hosts.DEFAULT,
        note: Callable[[str], object] = lambda text: None,
    ) -> None:
        self.target = target
        self.host = hosts.get(host)
        self.rules: list[Rule] = []
        """The rules that run, once it is prepared."""
        self.watcher: FileWatcher | None = None
        """Finds the files that the hooks change, once `watch` has been called."""
        self._note = note
        self._project = Path.cwd()
        self._has_named_an_event = False
        self._opening = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if hasattr(self, "copy"):
            self.copy.remove()

    @cached_property
    def policy(self) -> Policy:
        """The hooks as they are in the project itself. They are to be read, and never run."""
        if self.target.kind != "policy":
            return self.target.load_as_written(self.host.name, self._project)
        process = _ProcessState(str(self._project), dict(os.environ), list(sys.path))
        with process.entered(), sandbox():
            return process.load(self.target.value)

    def prepare(self, *, without_our_entries: bool = False, lists_scripts: bool = True) -> None:
        """Copy the project, and load the rules that will run there.

        Args:
            without_our_entries: Leave out all that `hookport install` wrote in a settings file.
            lists_scripts: Tell the user which scripts the rules start.
        """
        self.copy = ScratchCopy(self._project)
        self._process = self._process_in_the_copy()
        if self.target.kind == "policy":
            self.loaded = self._load_in_the_copy(self.target.value)
        else:
            self.loaded = self.policy
        rules = list(self.loaded.rules())
        if isinstance(self.loaded, ConfiguredPolicy):
            is_everything = self.target == Target()
            rules = self._configured_rules(self.loaded, without_our_entries or is_everything)
            if is_everything:
                rules += self._installed_rules()
        with self._process.entered():
            moved = {rule: self._moved_in(rule) for rule in rules}
        self.rules = [moved[rule] for rule in rules]
        self._note("hooks run in a scratch copy of the project; a script can still reach beyond it")
        for script in dict.fromkeys(rule.name for rule in self.scripts() if lists_scripts):
            self._note(f"  {one_line(script)}")

    def watch(self) -> None:
        """Start to keep track of the copy's files."""
        self.watcher = FileWatcher(self.copy)

    def _process_in_the_copy(self) -> _ProcessState:
        variables = {name: text for name, text in os.environ.items() if name not in GIT_LOCATIONS}
        variables["PWD"] = self.copy.project
        # Both of these keep tools from writing to the project through a linked folder.
        variables["PYTHONDONTWRITEBYTECODE"] = "1"
        if self.copy.virtual_environments:
            variables["UV_NO_SYNC"] = "1"
        # Otherwise a test gate would import the project's code, and miss the fixtures' edits.
        if sources := self.copy.editable_sources():
            folders = [variables.get("PYTHONPATH"), *sources]
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
        # `python -m` puts the current folder on the import path.
        import_path = [self.copy.project if one == str(self._project) else one for one in sys.path]
        return _ProcessState(self.copy.project, variables, import_path)

    def _load_in_the_copy(self, reference: str) -> Policy:
        path, name = split_reference(reference)
        path = self.copy.moved_in(path)
        self.copy.unshare(path)
        self.copy.redirect(Path(path))
        try:
            with self.active():
                return self._process.load(f"{path}:{name}")
        except LoadError as error:
            error.args = self.copy.moved_back(error.args)
            raise

    def _configured_rules(self, policy: ConfiguredPolicy, without_our_entries: bool) -> list[Rule]:
        """The recorder would save each fixture again, and the relay is no hook of its own."""
        ours = {
            entry.place  # One entry may have a rule for each of two events.
            for entry in policy.entries()
            if (runs := installed_by(entry.raw)) is not None
            and (without_our_entries or runs in (RECORDER, RELAY))
        }
        rules = [rule for rule in policy.rules() if rule.place not in ours]
        if rules and policy.host is not self.host:
            self._note(f"these are {policy.host.title}'s hooks")
        return rules

    def _installed_rules(self) -> list[Rule]:
        """The rules of the installed policies, which stand in for their entries and bridges."""
        rules: list[Rule] = []
        installer = self.host.installer
        found = installations(self.host.name, self._project)
        are_own = self.host.native_hook and self.loaded.host is self.host
        if are_own and any(installation.policy is None for installation in found):
            # Claude Code's hooks have been installed to run beside the agent's own.
            rules += self._configured_rules(config.load(self.host.name, self._project), True)
        for installation in found:
            if not installation.reference:
                continue
            rules += self._load_in_the_copy(installation.reference).rules()
            doubts = list(installer.obstacles(installation, self._project))
            if not installation.has_entries:
                doubts += installer.remarks(installation, self._project)
            for doubt in doubts:
                self._note(one_line(f"{installation.policy} may not be in force: {doubt.what}"))
        return rules

    def _moved_in(self, original: Rule) -> Rule:
        """The same rule, which acts on the copy and is still named as it is in the project."""
        rule, moved_in = copy.copy(original), self.copy.moved_in
        rule.name, rule.place = self.copy.moved_back((rule.name, rule.place))
        rule.project = rule.project and self.copy.project
        rule.when = moved_in(rule.when)
        if rule.when and original.condition:
            ignore_case = rule.dialect.matchers_ignore_case
            rule.condition = Condition(rule.spec, rule.when, rule.project, ignore_case=ignore_case)
            rule.condition.also_from_project = original.condition.also_from_project
        if isinstance(rule, ScriptRule):
            rule.command, rule.env = self.copy.code_moved_in(rule.command), moved_in(rule.env)
            rule.plugin_root, rule.plugin_data = moved_in((rule.plugin_root, rule.plugin_data))
            data = rule.variables().get("CLAUDE_PLUGIN_DATA")
            if data and not self.copy.holds(data):
                rule.plugin_data = self.copy.copy_beside(data)
            for script in scripts_of(rule):
                self.copy.redirect(script)
        return rule

    @contextmanager
    def active(self) -> Iterator[None]:
        """Give the process over to this target. Only one runner can be active at a time."""
        with self._process.entered(), sandbox(self.copy.folder):
            yield

    def scripts(self) -> list[ScriptRule]:
        """The rules that start a process."""
        return [rule for rule in self.rules if isinstance(rule, ScriptRule)]

    def rules_for(self, event: Event) -> list[Rule]:
        """The rules that apply to an event."""
        name = name_of(event)
        return select((rule for rule in self.rules if rule.spec.name == name), event)

    def open(self, fixture: Fixture) -> Event:
        """A fixture's event in the copy, with the scene set for its hooks.

        Raises `HookportError` if the fixture cannot be read.
        """
        payload = in_project(fixture, str(self._project))
        payload.setdefault("cwd", str(self._project))  # One written by hand often has none.
        event = event_from(self.copy.moved_in(payload))
        name = name_of(event)
        with self._opening:
            if name not in TABLE and not self._has_named_an_event:
                self._has_named_an_event = True
                self._note(one_line(f"{fixture.place}: there is no event {name!r}"))
            altered = self._set_up_files(event.raw)
            if self.watcher:
                self.watcher.accept(altered)
            with suppress(FileNotFoundError):
                os.truncate(self.env_file, 0)
            if name in _EVENTS_WITH_ENV_FILE:
                Path(self.env_file).touch()
                os.environ["CLAUDE_ENV_FILE"] = self.env_file
            else:
                os.environ.pop("CLAUDE_ENV_FILE", None)
            if not os.path.isdir(str(event.raw.get("cwd"))):
                os.chdir(self.copy.project)
            enter_session(event)
        return event

    @property
    def env_file(self) -> str:
        """The file in which hooks set variables, on the events that have one."""
        return f"{self.copy.folder}/variables.sh"

    def _set_up_files(self, payload: dict[str, Any]) -> list[str]:
        """Make the event's folder and file the copy's own, and the file as its tool left it.

        By now the project's file has been formatted, so it would give a formatter nothing to do.
        """
        cwd = str(payload.get("cwd") or self.copy.project)
        altered = self.copy.unshare(cwd)
        arguments = payload.get("tool_input")
        named = arguments.get("file_path") if isinstance(arguments, dict) else None
        if not isinstance(named, str):
            return altered
        path = os.path.normpath(os.path.join(cwd, named))
        altered += self.copy.unshare(path)
        text = _text_after(payload.get("tool_response"), named)
        with suppress(OSError, ValueError):  # The hooks then see the file as it is.
            if text is not None and self.copy.holds(path):
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                Path(path).write_bytes(text.encode())
                altered.append(os.path.realpath(path))
        return altered

    def each(
        self, work: Callable[[Fixture], T], fixtures: Iterable[Fixture], jobs: int = 1
    ) -> Iterator[T]:
        """What `work` returns for each fixture, in order, working on `jobs` of them at once."""
        with self.active():
            if jobs == 1:
                yield from map(work, fixtures)
                return
            with ThreadPoolExecutor(jobs) as pool:
                for _, neighbours in groupby(fixtures, _scene_of):
                    for batch in batches(neighbours):
                        yield from pool.map(work, batch)


class _ProcessState:
    """The folder, variables and Python modules that one target has while it runs in this process.

    Two targets may each have a `helpers.py`, and neither may see the other's.
    """

    def __init__(self, project: str, variables: dict[str, str], import_path: list[str]) -> None:
        self._project = project
        self._variables = variables | {"CLAUDE_PROJECT_DIR": project}
        self._import_path = import_path
        self._policy_files: set[str] = set()
        self._modules: dict[str, ModuleType] = {}

    def load(self, reference: str) -> Policy:
        """Load a policy. The state must have been entered."""
        self._policy_files.add(split_reference(reference)[0])
        return load_policy(reference)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Put it in force, and afterwards keep what the target added to it."""
        folder, variables, path = os.getcwd(), dict(os.environ), sys.path
        wrote_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        modules = set(sys.modules)
        os.chdir(self._project)
        _set_variables(self._variables)
        sys.path = self._import_path
        sys.modules.update(self._modules)
        try:
            yield
        finally:
            self._variables, self._import_path = dict(os.environ), sys.path
            folders = {*sys.path} - {*path} | {*map(os.path.dirname, self._policy_files)}
            own = [name for name in sys.modules.keys() - modules if self._is_own(name, folders)]
            self._modules = {name: sys.modules.pop(name) for name in own}
            sys.path, sys.dont_write_bytecode = path, wrote_no_bytecode
            _set_variables(variables)
            os.chdir(folder)

    def _is_own(self, name: str, folders: set[str]) -> bool:
        """Whether a module is a policy, or was imported from one of these folders."""
        module = sys.modules[name]
        file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
        package = name.partition(".")[0]
        return file in self._policy_files or any(
            f"{file}/".startswith((f"{folder}/{package}/", f"{folder}/{package}."))
            for folder in folders
        )


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    """The items in lists that are short enough to hold."""
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH_SIZE)):
        yield batch


def _set_variables(variables: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)


def _scene_of(fixture: Fixture) -> object:
    """Threads share a folder and variables, so only fixtures that do too can run together."""
    try:
        event = fixture.load()
    except HookportError:
        return None
    return event.raw.get("cwd"), name_of(event) in _EVENTS_WITH_ENV_FILE


def _text_after(response: object, path: str) -> str | None:
    """What a file held after a call of Write or Edit, if the tool's response tells."""
    if not (isinstance(response, dict) and response.get("filePath") == path):
        return None
    match response:
        case {"content": str(content)}:
            return content
        case {"originalFile": str(text), "oldString": str(old), "newString": str(new)}:
            return text.replace(old, new, -1 if response.get("replaceAll") else 1)
    return None
