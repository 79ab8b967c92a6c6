"""A policy file that follows its edits, and those of the modules beside it."""

from __future__ import annotations

import importlib
import os
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from types import ModuleType

from hookport.policy.failure import failure
from hookport.policy.loading import (
    LoadError,
    load_policy,
    refusing,
    split_reference,
)
from hookport.policy.neighbours import modules_beside
from hookport.policy.policy import Policy
from hookport.policy.threads import Task
from hookport.policy.watching import WatchedFile
from hookport.protocol.decision import Decision
from hookport.protocol.table import TABLE
from hookport.runtime.worker.load_trace import tracing

LOAD_SECONDS = 20
_SETTLE_SECONDS = 0.02


class FollowedPolicy:
    """Until the file has loaded once, the events in `closed` are denied."""

    def __init__(self, reference: str, closed: Collection[str], way_out: str) -> None:
        self.path, name = split_reference(reference)
        self.loaded = False
        self._policy = Policy()
        self._reference = f"{self.path}:{name}"
        self._closed = closed
        self._way_out = way_out
        self._lock = threading.Lock()
        self._files = {self.path: WatchedFile(self.path)}
        self._traced: set[str] = set()
        self._module_count = 0
        self._loaded_at = 0
        self._stale = True
        self._error: LoadError | None = None

    def current(self) -> tuple[Policy, Decision | None]:
        """The policy to use now, and what the user has not yet been told about it."""
        with self._lock:
            before = self._error
            if self._changed() or self._stale:
                self._reload()
            policy, error = self._policy, self._error
        if error is None or str(error) == str(before):
            return policy, None
        advice = "The last version that loaded stays in force." if self.loaded else self._way_out
        return policy, failure(False, f"{error}\n{advice}")

    def _changed(self) -> bool:
        if len(sys.modules) != self._module_count:  # a rule may import a module when it runs
            self._watch_modules()
        for attempt in range(25):  # until the editor has finished writing
            if not [file for file in self._files.values() if file.changed()]:
                return attempt > 0
            time.sleep(_SETTLE_SECONDS)
        return True

    def _watch_modules(self) -> None:
        self._module_count = len(sys.modules)
        imported = (vars(module).get("__file__") for module in modules_beside(self.path).values())
        for path in [*imported, *self._traced]:
            if path and path not in self._files:
                self._files[path] = WatchedFile(path)
                with suppress(OSError):  # it may have changed since it was imported
                    self._stale |= os.stat(path).st_ctime_ns > self._loaded_at

    def _reload(self) -> None:
        earlier = self._forget_modules()
        self._loaded_at = time.time_ns()
        loading = Task(self._load)
        try:
            if not (ended := loading.wait(LOAD_SECONDS)):
                raise LoadError(self.path, f"did not load in {LOAD_SECONDS} s (TimeoutError)")
            self._policy = loading.result()
            self.loaded, self._error, self._stale = True, None, False
            self._watch_modules()
        except LoadError as error:
            self._watch_modules()
            self._forget_modules()
            sys.modules.update(earlier)
            # The cause may be in a file that is not watched, so the next event tries again.
            self._error, self._stale = error, ended
            if not self.loaded:
                self._policy = refusing(error, {*self._closed, *self._named_gates()})

    def _load(self) -> Policy:
        with tracing(os.path.dirname(self.path), self._traced):
            return load_policy(self._reference)

    def _named_gates(self) -> list[str]:
        """The policy may have gained rules since `closed` was recorded. Only its text can tell."""
        contents = (file.content for path, file in self._files.items() if path.endswith(".py"))
        text = b"\n".join(content for content in contents if isinstance(content, bytes))
        if b'"continue"' in text or b"'continue'" in text:
            return []
        return [name for name, spec in TABLE.items() if spec.gates and name.encode() in text]

    def _forget_modules(self) -> dict[str, ModuleType]:
        modules = modules_beside(self.path)
        for name, module in modules.items():
            sys.modules.pop(name, None)
            with suppress(OSError):  # bytecode misses an edit of equal size in the same second
                os.unlink(vars(module).get("__cached__") or "")
        importlib.invalidate_caches()
        return modules
