"""Load the policy, once, and follow the files that it was made from."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from hookport.errors import HookportError
from hookport.libraries import is_library
from hookport.policy.loading import LoadError, load_policy, refusing, split_reference
from hookport.policy.policy import Policy
from hookport.protocol.table import TABLE
from hookport.runtime import environment
from hookport.runtime.wiring import fail_closed_events
from hookport.session.files import write_atomically
from hookport.session.project import root_of, start_folder
from hookport.session.storage import state_folder
from hookport.watching import Snapshot

LOAD_SECONDS = 20
_NOT_FILES = ("/proc/", "/sys/", "/dev/")
_LISTINGS = ("os.listdir", "os.scandir")


class FollowedPolicy:
    """This process's version of the policy.

    Args:
        reference: The policy, as `file.py` or `file.py:name`, if there is one.
        fail_closed: The events to deny if it does not load, as far as the bridge knows.

    Attributes:
        policy: The policy, or a stand-in that denies if it did not load.
        error: Why it did not load, or None.
        thread: The thread that its functions must run on, if any.
    """

    def __init__(self, reference: str | None, fail_closed: Iterable[str]) -> None:
        self.policy = Policy()
        self.error: LoadError | None = None
        self.thread: ThreadPoolExecutor | None = None
        self._sources = _Sources()
        if reference is None:
            return
        path, name = split_reference(reference)
        record = _record_of(f"{path}:{name}")
        try:
            self.policy = self._load(reference)
        except LoadError as error:
            # The policy may have gained rules since it was installed. The last version that loaded
            # on this machine shows those, and so do the rules that this one added before it broke.
            so_far = fail_closed_events(error.policy or Policy(), may_grow=False)
            self.policy = refusing(error, {*fail_closed, *_read_events(record), *so_far})
            self.error = error
        else:
            _write_events(record, fail_closed_events(self.policy))

    def is_outdated(self) -> bool:
        """Whether loading it again could give something else.

        After an error that is always so, since the cure may be to install a library.
        """
        return self.error is not None or self._sources.snapshot.changed() is not None

    def _load(self, reference: str) -> Policy:
        path, _ = split_reference(reference)
        self._sources.snapshot.add(path)  # It is followed even if it lies among the libraries.
        self._sources.listen()
        thread = ThreadPoolExecutor(max_workers=1)
        try:
            policy = thread.submit(_load_in_this_process, reference).result(LOAD_SECONDS)
        except TimeoutError:
            raise LoadError(path, f"did not load in {LOAD_SECONDS} s (TimeoutError)") from None
        finally:
            self._sources.is_loading = False
        for pattern in policy.watched:
            self._sources.snapshot.watch(pattern, root_of(start_folder()))
        if "sqlite3" in sys.modules:  # A connection works only on the thread that opened it.
            self.thread = thread
        return policy


def _load_in_this_process(reference: str) -> Policy:
    process = os.getpid()
    _renew_environment(split_reference(reference)[0])
    try:
        return load_policy(reference)
    finally:
        if os.getpid() != process:
            os._exit(0)  # The policy forked, and only the parent answers.


def _renew_environment(path: str) -> None:
    """uv changes the policy's environment in place, so a worker follows the block from inside."""
    try:
        if environment.IS_BUILT:
            environment.python_for(path)
    except HookportError as error:
        raise LoadError(path, f"has no environment: {error}") from None


class _Sources:
    """The modules that this process imports, and what it opens or lists while the policy loads.

    Python's audit events name each path just before it is read. So the snapshot is never newer
    than what the policy saw, and an edit in the middle of loading is noticed too.
    """

    def __init__(self) -> None:
        self.snapshot = Snapshot()
        self.is_loading = True
        self._seen: set[str] = set()

    def listen(self) -> None:
        """Note the paths from now on."""
        is_library(__file__)  # Its first call imports a module, which the hook must not hear of.
        sys.addaudithook(self._hear)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            path, flags = os.fsdecode(arguments[0]), arguments[2]
            if path.endswith(".pyc"):
                self._note_module(path)
            elif self.is_loading and not flags & (os.O_WRONLY | os.O_CREAT):
                self._note(path)
        elif event == "import" and arguments[1]:  # Only a compiled module comes with its file.
            self._note(arguments[1])
        elif event in _LISTINGS and self.is_loading and not isinstance(arguments[0], int):
            caller = sys._getframe(1).f_globals.get("__name__", "")
            # Importing lists the policy's folder, where most new files mean nothing.
            if not caller.startswith("importlib"):
                self._note(os.fsdecode(arguments[0] or "."))

    def _note_module(self, bytecode: str) -> None:
        """Every import of a source file starts by trying to open its bytecode."""
        with suppress(ValueError, OSError):
            source = source_from_cache(bytecode)
            # Python would trust the bytecode after an edit that keeps the size and the second.
            if self._note(source) and os.stat(source).st_ctime_ns >= os.stat(bytecode).st_mtime_ns:
                os.unlink(bytecode)

    def _note(self, path: str) -> bool:
        """Follow a path if it is the user's and is new here, and say whether it was."""
        path = os.path.abspath(path)
        if path in self._seen or "\0" in path:
            return False
        self._seen.add(path)  # This comes first, since taking the snapshot opens the file too.
        if path.startswith(_NOT_FILES) or is_library(path):
            return False
        self.snapshot.add(path)
        return True


def _record_of(reference: str) -> Path:
    """The file that lists the events which a policy guarded when it last loaded."""
    return Path(state_folder("policies", hashlib.sha256(os.fsencode(reference)).hexdigest()))


def _read_events(record: Path) -> set[str]:
    try:
        names = record.read_text(errors="replace").split()
    except OSError:
        return set()
    return {name for name in names if name in TABLE and TABLE[name].gates}


def _write_events(record: Path, events: list[str]) -> None:
    """A failure to write the record must not fail the event, so it goes to stderr."""
    if set(events) == _read_events(record):
        return
    try:
        write_atomically(record, "".join(f"{name}\n" for name in events).encode(), private=True)
    except OSError as error:
        print(f"hookport: the policy's events were not recorded: {error}", file=sys.stderr)
