"""A JSON dict that lasts for a session, in a file, so that every way in has the same memory."""

from __future__ import annotations

import _thread
import json
import os
import time
from contextvars import ContextVar

from hookport import limits
from hookport.errors import HookportError, LimitError
from hookport.session.files import DRAFT_SUFFIX, Lock, make_private_folder, write_atomically
from hookport.session.observing import observing
from hookport.session.storage import SANDBOX, state_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from contextlib import AbstractContextManager
    from typing import Any, TypeVar

    EventT = TypeVar("EventT")

VERSION = 1
TESTS_FOLDER = "HOOKPORT_TESTS_FOLDER"
"""The variable that names the folder for the state of test events. Child processes share it."""

# The blocks that the running code is inside, and all that are open in the process.
_around: ContextVar[tuple[SessionState, ...]] = ContextVar("around", default=())
_open: set[SessionState] = set()
os.register_at_fork(after_in_child=_open.clear)


class SessionState:
    """A context manager that gives the dict, locked, and saves it unless the block raises.

    Args:
        session: The session's id.
        tests_folder: For an event that a test made, a folder apart from real sessions. The
            pytest plugin names another for each test.
    """

    def __init__(self, session: str, tests_folder: str | None = None) -> None:
        self._folder = state_folder("sessions")
        if tests_folder and not os.environ.get(SANDBOX):
            self._folder = os.environ.get(TESTS_FOLDER, tests_folder)
        self._path = os.path.join(self._folder, _file_name(session))
        self._state: dict[str, Any] = {}
        self._owner = self
        self._depth = 0
        self._for_observer = observing.get()
        # Observing rules have a lock of their own, so that one that hangs holds up no other.
        self._lock_path = self._path + (".observed.lock" if self._for_observer else ".lock")

    def __enter__(self) -> dict[str, Any]:
        # A block within a block, as in a helper function, would otherwise wait for its own lock.
        around = (block for block in _around.get() if block in _open)
        self._owner = next((block for block in around if block._lock_path == self._lock_path), self)
        if self._owner not in _open:
            self._begin()
        self._owner._depth += 1
        return self._owner._state

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._owner._depth -= 1
        if not self._owner._depth:
            self._owner._end(saves=kind is None)

    def _begin(self) -> None:
        if any(other._lock_path == self._lock_path for other in self._other_tasks()):
            # That task could never go on while this one kept the event loop waiting for the lock.
            raise HookportError("another task has the session's state open across an `await`")
        self._lock = self._take_lock(self._lock_path)
        try:
            self._saved, self._observed = self._read()
        except BaseException:
            self._lock.release()
            raise
        visible = self._saved | self._observed if self._for_observer else self._saved
        self._before = json.dumps(visible)
        self._state = json.loads(self._before)
        self._thread = _thread.get_ident()
        _around.set((*_around.get(), self))
        _open.add(self)

    def _end(self, saves: bool) -> None:
        _open.remove(self)
        _around.set(tuple(block for block in _around.get() if block is not self))
        try:
            if saves and _as_json(self._state) != self._before:
                self._save()
        finally:
            self._lock.release()

    def would_stop_the_loop(self) -> bool:
        """Whether using it now could mean waiting for a task on the same event loop."""
        return bool(self._other_tasks())

    def _other_tasks(self) -> list[SessionState]:
        """The blocks of this session that other tasks of this thread are suspended in."""
        others = _open.difference(_around.get())
        here = (_thread.get_ident(), self._path)
        return [other for other in others if (other._thread, other._path) == here]

    def _take_lock(self, path: str) -> Lock:
        """The lock is a file of its own, since saving replaces the state's file."""
        if not os.path.exists(path):
            make_private_folder(self._folder)
            _clear_old_sessions(self._folder)
        lock = Lock(path, limits.STATE_LOCK_SECONDS)
        try:
            lock.acquire()
        except LimitError:
            waited = limits.STATE_LOCK_SECONDS
            raise LimitError(f"the session's state stayed locked for {waited} s") from None
        os.utime(path)  # This marks the session as one that is still in use.
        return lock

    def _read(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """What rules in force saved, and the keys that observing rules changed since."""
        try:
            with open(f"{self._path}.json", "rb") as file:
                stored = json.load(file)
            if stored["v"] != VERSION:
                raise ValueError(f"it has version {stored['v']}, not {VERSION}")
            return dict(stored["state"]), dict(stored["observed"])
        except FileNotFoundError:
            return {}, {}
        except (ValueError, TypeError, KeyError) as error:
            problem = f"the session's state in {self._path}.json cannot be read ({error})"
            raise HookportError(f"{problem}; delete the file to start afresh") from None

    def _save(self) -> None:
        state, saved, observed = self._state, self._saved, self._observed
        if not self._for_observer:
            kept = {key: observed[key] for key in observed if saved.get(key) == state.get(key)}
            self._write(state, kept)
            return
        changed = {key: state[key] for key in state if key not in saved or saved[key] != state[key]}
        lock = self._take_lock(f"{self._path}.lock")
        try:
            saved_meanwhile, _ = self._read()
            self._write(saved_meanwhile, changed)
        finally:
            lock.release()

    def _write(self, saved: dict[str, Any], observed: dict[str, Any]) -> None:
        stored = json.dumps({"v": VERSION, "state": saved, "observed": observed})
        write_atomically(f"{self._path}.json", stored.encode(), private=True)


def _as_json(state: dict[str, Any]) -> str:
    """Raises for what would not come back as it went in."""
    try:
        text = json.dumps(state, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise HookportError(f"session state must be JSON: {error}") from None
    if len(text) > limits.STATE_BYTES:
        raise LimitError(f"the session's state is over {limits.STATE_BYTES // limits.MIB} MiB")
    if json.loads(text) != state:
        raise HookportError("session state must be JSON: use text for keys, and lists for tuples")
    return text


def _file_name(session: str) -> str:
    """An id comes from outside, so only one of the usual form is used as it is."""
    letters = session.replace("-", "").replace("_", "")
    if len(session) <= 100 and letters.isascii() and letters.isalnum():
        return session
    import hashlib

    return hashlib.sha256(session.encode(errors="surrogatepass")).hexdigest()


def _clear_old_sessions(folder: str) -> None:
    """Remove the files of each session whose state has not been opened for the stated time."""
    oldest = time.time() - limits.STATE_DAYS * 24 * 3600
    for entry in os.scandir(folder):
        try:
            # A draft that old was left by a process that was killed.
            if entry.name.endswith((".lock", DRAFT_SUFFIX)) and entry.stat().st_mtime < oldest:
                if os.path.exists(state := entry.path.removesuffix(".lock") + ".json"):
                    os.unlink(state)
                os.unlink(entry.path)
        except OSError:
            pass  # Another process is clearing it too.


def sandbox(folder: str | None = None) -> AbstractContextManager[str]:
    """Keep session state and the log in a folder apart, for this process and what it starts.

    Args:
        folder: Where. By default, a temporary folder that goes when the block ends.
    """
    from contextlib import contextmanager, nullcontext
    from tempfile import TemporaryDirectory

    @contextmanager
    def entered() -> Iterator[str]:
        before = os.environ.get(SANDBOX)
        with nullcontext(folder) if folder else TemporaryDirectory(prefix="hookport-") as place:
            os.environ[SANDBOX] = place
            try:
                yield place
            finally:
                del os.environ[SANDBOX]
                if before is not None:
                    os.environ[SANDBOX] = before

    return entered()


def apart_from_real_sessions(event: EventT) -> EventT:
    """Mark an event that a test made or loaded, so that its session state is the test's own."""
    if TESTS_FOLDER not in os.environ:
        import atexit
        import shutil
        import tempfile

        os.environ[TESTS_FOLDER] = tempfile.mkdtemp(prefix="hookport-tests-")
        atexit.register(shutil.rmtree, os.environ[TESTS_FOLDER], ignore_errors=True)
    vars(event)["_tests_folder"] = os.environ[TESTS_FOLDER]
    return event
