"""A policy file that is loaded again when it changes, or anything that it was made from."""

from __future__ import annotations

import contextvars
import gc
import importlib
import os
import sys
import threading
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import ModuleType
from typing import NamedTuple

from hookport.policy.call import Call
from hookport.policy.failure import failure
from hookport.policy.loading import (
    LoadError,
    load_policy,
    refusing,
    split_reference,
)
from hookport.policy.neighbours import modules_beside
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.policy.script import ScriptRule
from hookport.protocol.decision import Decision
from hookport.protocol.events import Event
from hookport.protocol.table import EventSpec
from hookport.runtime.wiring import fail_closed_events
from hookport.runtime.worker.last_load import record_events, recorded_events
from hookport.runtime.worker.load_trace import LoadTrace, WatchedFolder, WatchedPresence
from hookport.watching import WatchedFile

LOAD_SECONDS = 20
_PAUSE_SECONDS = 0.02  # between looks at a file that an editor may still be writing
_MOST_LOOKS = 25

Watched = WatchedFile | WatchedFolder | WatchedPresence


class LoadedPolicy(NamedTuple):
    """One version of the policy, and the thread that its functions must run on, if any."""

    policy: Policy
    thread: ThreadPoolExecutor | None = None

    def ask(self, rule: Rule, event: Event, call: Call) -> Decision | None:
        """Run one rule. A rule that waits has a thread of its own in a command hook too."""
        if self.thread is None or rule.waits:
            return rule.answer(event, call)
        context = contextvars.copy_context()
        return self.thread.submit(lambda: context.run(rule.answer, event, call)).result()


class FollowedPolicy:
    """The latest version of a policy that loaded.

    Args:
        reference: The policy, as `file.py` or `file.py:name`.
        fail_closed: The events to deny until it has loaded once, as far as the bridge knows.
        way_out: What to tell a user whose policy does not load.

    Attributes:
        latest: The version in force. Until one has loaded, it is a stand-in that denies.
        has_loaded: Whether any version has loaded.
        paths: The files and folders whose change causes a reload.
    """

    def __init__(self, reference: str, fail_closed: Collection[str], way_out: str) -> None:
        self.latest = LoadedPolicy(Policy())
        self.has_loaded = False
        self._error: LoadError | None = None
        self._path, self._name = split_reference(reference)
        self.paths = [self._path]
        self._reference = f"{self._path}:{self._name}"
        self._fail_closed = set(fail_closed)
        self._way_out = way_out
        self._lock = threading.Lock()
        self._watched: dict[str, Watched] = {}
        self._watched[self._path] = WatchedFile(self._path)
        self._module_count = 0
        self._loaded_at = 0
        self._must_reload = True

    @property
    def is_in_doubt(self) -> bool:
        """Whether the version in force may not be what the files say now."""
        return self._must_reload or self._error is not None

    def current(self, spec: EventSpec) -> tuple[LoadedPolicy, Decision | None]:
        """The version to answer an event with now, and what to tell the user about it."""
        with self._lock:
            told = str(self._error)
            if self._changed() or self._must_reload:
                self._reload()
            latest, error = self.latest, self._error
        # With no version in force, the user hears of each action that goes ahead unchecked.
        goes_unchecked = not self.has_loaded and spec.gates and spec.name not in self._fail_closed
        if error is None or (str(error) == told and not goes_unchecked):
            return latest, None
        advice = self._way_out
        if self.has_loaded:
            advice = "The last version that loaded stays in force."
        return latest, failure(False, f"{error}\n{advice}")

    def _changed(self) -> bool:
        if len(sys.modules) != self._module_count:  # A rule may import a module when it runs.
            self._watch(LoadTrace())
        for look in range(_MOST_LOOKS):
            # Every path is looked at, since looking is also what brings it up to date.
            changes = [watched.changed() for watched in self._watched.values()]
            if not any(changes):
                return look > 0
            time.sleep(_PAUSE_SECONDS)
        return True

    def _watch(self, trace: LoadTrace) -> set[str]:
        """Watch the traced paths and the modules beside the policy, and return all of those."""
        self._module_count = len(sys.modules)
        modules = modules_beside(self._path).values()
        files = {vars(module).get("__file__") or self._path for module in modules}
        # Reading a pipe or a device to compare it would take what the policy is meant to get.
        files |= {path for path in trace.files.copy() if _is_file_or_absent(path)}
        # Where a path is of two kinds, the later one sees more.
        kinds: dict[str, type[Watched]] = {
            **dict.fromkeys(trace.looked_for.copy(), WatchedPresence),
            **dict.fromkeys(trace.folders.copy(), WatchedFolder),
            **dict.fromkeys({self._path, *files}, WatchedFile),
        }
        for path, kind in kinds.items():
            if type(self._watched.get(path)) is kind:
                continue
            self._watched[path] = kind(path)
            with suppress(OSError):
                if os.stat(path).st_ctime_ns > self._loaded_at:
                    self._must_reload = True  # It may have changed since the policy read it.
        self.paths = sorted(self._watched)
        return set(kinds)

    def _reload(self) -> None:
        earlier_modules = self._forget_modules()
        self._loaded_at = time.time_ns()
        trace = LoadTrace()
        thread = ThreadPoolExecutor(max_workers=1)  # Its thread ends when it is dropped.
        loading = thread.submit(self._load, trace)
        try:
            outcome = loading.result(LOAD_SECONDS)
        except TimeoutError:
            outcome = LoadError(self._path, f"did not load in {LOAD_SECONDS} s (TimeoutError)")
        if isinstance(outcome, LoadError):
            self._watch(trace)
            self._keep_earlier(outcome, earlier_modules)
            # The cause may be in a file that is not watched, so the next event tries again.
            self._must_reload = loading.done()
        else:
            # A SQLite connection works only on the thread that opened it.
            self._adopt(LoadedPolicy(outcome, thread if "sqlite3" in sys.modules else None), trace)
        # A version's functions and globals refer to each other. Python may not collect such
        # cycles for a long time, and each holds whatever the policy loaded.
        del earlier_modules
        gc.collect()

    def _load(self, trace: LoadTrace) -> Policy | LoadError:
        process = os.getpid()
        try:
            with trace.recording(os.path.dirname(self._path)):
                return load_policy(self._reference)
        except LoadError as error:
            return error
        finally:
            if os.getpid() != process:
                os._exit(0)  # The policy forked, and only the parent is the worker.

    def _adopt(self, loaded: LoadedPolicy, trace: LoadTrace) -> None:
        replaced, self.latest = self.latest, loaded
        self.has_loaded = True
        self._error = None
        self._must_reload = False
        needed = self._watch(trace)
        self._watched = {path: self._watched[path] for path in needed}
        self.paths = sorted(needed)
        record_events(self._reference, fail_closed_events(loaded.policy))
        for rule in replaced.policy.rules():
            if isinstance(rule, ScriptRule):
                rule.discard_spare()

    def _keep_earlier(self, error: LoadError, earlier_modules: dict[str, ModuleType]) -> None:
        half_loaded = self._forget_modules()
        sys.modules.update(earlier_modules)
        self._error = error
        if self.has_loaded:
            return
        # The policy may have gained rules since it was installed. The last version that loaded
        # on this machine shows those, and so do the rules that this one added before it broke.
        self._fail_closed.update(recorded_events(self._reference))
        for module in half_loaded.values():
            if isinstance(policy := vars(module).get(self._name), Policy):
                self._fail_closed.update(fail_closed_events(policy, may_grow=False))
        self.latest = LoadedPolicy(refusing(error, self._fail_closed))

    def _forget_modules(self) -> dict[str, ModuleType]:
        """Have the policy's modules imported afresh the next time, and return them."""
        modules = modules_beside(self._path)
        for name, module in modules.items():
            sys.modules.pop(name, None)
            with suppress(OSError):  # Bytecode misses an edit of equal size in the same second.
                os.unlink(vars(module).get("__cached__") or "")
        importlib.invalidate_caches()
        return modules


def _is_file_or_absent(path: str) -> bool:
    return os.path.isfile(path) or not os.path.exists(path)
