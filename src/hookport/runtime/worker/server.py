"""The process that a bridge holds: it passes each request to the right version of the policy.

It has one thread, so that it is safe to fork.
"""

from __future__ import annotations

import os
import signal
import time
import traceback
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Pipe, wait

from msgspec.structs import asdict

from hookport.limits import PAYLOAD_BYTES
from hookport.runtime.streams import exit_now, write_all
from hookport.runtime.worker.deciding import Options
from hookport.runtime.worker.messages import (
    BEAT_SECONDS,
    Ask,
    BadRequestError,
    Fields,
    FromVersion,
    Held,
    Late,
    Leave,
    Outdated,
    Refused,
    Reply,
    Request,
    Started,
    Status,
    ToVersion,
    read_request,
    session_of,
    write_message,
)
from hookport.runtime.worker.version import FROZEN_SECONDS, Version

_SILENT_SECONDS = FROZEN_SECONDS + 2  # A frozen version has the better message, so it goes first.
_TRACEBACK_BYTES = 1 << 16


class _Child:
    """A version's process, as the server sees it.

    Args:
        options: What it is to load.
        let_go: Closes the server's own descriptors, in the new process.
    """

    has_loaded = False
    silence = 0.0

    def __init__(self, options: Options, let_go: Callable[[], object]) -> None:
        self.connection, theirs = Pipe()
        self._tracebacks, their_tracebacks = os.pipe()
        os.set_blocking(self._tracebacks, False)
        self._pid = os.fork()
        if self._pid == 0:
            try:
                self.close()
                let_go()
                Version(theirs, their_tracebacks).serve(options)
            except BaseException:
                write_all(their_tracebacks, traceback.format_exc())
            finally:
                exit_now(1)
        theirs.close()
        os.close(their_tracebacks)

    def send(self, message: ToVersion) -> None:
        """Send a message. If the process has ended, the next read shows that."""
        with suppress(OSError):
            self.connection.send(message)

    def end(self) -> tuple[str, str]:
        """Make sure that the process is gone. Returns how it ended, and any traceback."""
        os.kill(self._pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        last_words = b""
        with suppress(BlockingIOError):
            last_words = os.read(self._tracebacks, _TRACEBACK_BYTES)
        self.close()
        how = f"exit code {code}" if code >= 0 else f"signal {-code}"
        return f"ended ({how})", last_words.decode(errors="replace")

    def close(self) -> None:
        """Close the server's ends of the pipes."""
        self.connection.close()
        os.close(self._tracebacks)


@dataclass
class _Pending:
    """A request that has had no reply.

    Attributes:
        ask: What a version is sent.
        child: The version that has it, or None while it waits for one to load.
        refusal: The answer to give if that version dies.
        is_cancelled: Whether the bridge has cancelled it.
    """

    ask: Ask
    child: _Child | None = None
    refusal: Fields | None = None
    is_cancelled: bool = False


class Server:
    """Reads requests from the descriptor `stdin`, and writes each reply to `stdout` when ready."""

    def __init__(self, options: Options, stdin: int, stdout: int) -> None:
        self._options = options
        self._stdin = stdin
        self._stdout = stdout
        self._line = bytearray()
        self._is_reading = True
        self._children: list[_Child] = []
        self._in_force: _Child | None = None
        self._loading: _Child | None = None
        self._load_error: str | None = None
        self._pending: dict[int, _Pending] = {}
        self._held: defaultdict[str, list[Held]] = defaultdict(list)  # by session
        self._status: Fields = {}
        self._status_told: Fields = {}

    def serve(self, drain: bool) -> None:
        """Serve until the host closes stdin or dies. With `drain`, first answer what is pending.

        Each version sees its connection close when this process ends, and ends its scripts.
        """
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the host's to act on.
        host = os.getppid()
        last_beat = time.monotonic()
        while (self._is_reading or (drain and self._pending)) and os.getppid() == host:
            children = {child.connection: child for child in self._children}
            stdin = [self._stdin] if self._is_reading else []
            ready = wait([*children, *stdin], BEAT_SECONDS)
            for connection, child in children.items():
                if connection in ready:
                    self._read_child(child)
            if self._stdin in ready:
                self._read_bridge()
            if time.monotonic() - last_beat >= BEAT_SECONDS:
                last_beat = time.monotonic()
                self._beat()

    # The bridge's side.

    def _read_bridge(self) -> None:
        """A line past the limit is cut just past it, and the rest is never held."""
        data = os.read(self._stdin, 1 << 16)
        self._is_reading = bool(data)
        for piece in (data or b"\n").splitlines(keepends=True):
            self._line += piece[: PAYLOAD_BYTES + 1 - len(self._line)]
            if piece.endswith(b"\n"):
                line, self._line = bytes(self._line), bytearray()
                if not line.isspace():
                    self._accept(line)

    def _accept(self, line: bytes) -> None:
        try:
            request = read_request(line)
        except BadRequestError as error:
            self._write(id=error.id, error=f"hookport: {error}")
            return
        if not request.cancel:
            held = self._held.pop(session_of(request), [])
            pending = self._pending[request.id] = _Pending(Ask(request, held))
            self._pass_on(pending)
        elif cancelled := self._pending.get(request.id):
            cancelled.is_cancelled = True
            if cancelled.child:
                cancelled.child.send(request)

    def _reply(self, pending: _Pending, fields: Fields, held: list[Held]) -> None:
        """Write a reply, with whatever has changed in the status since the last one."""
        request = pending.ask.request
        del self._pending[request.id]
        if held:
            self._held[session_of(request)][:0] = held
        told, self._status_told = self._status_told, self._status
        changes = {name: value for name, value in self._status.items() if told.get(name) != value}
        self._write(id=request.id, **fields, **changes)

    def _write(self, **fields: object) -> None:
        try:
            write_all(self._stdout, write_message(**fields))
        except OSError:
            exit_now(0)  # The host is gone.

    # Which version answers.

    def _pass_on(self, pending: _Pending) -> None:
        """Give a request to the version in force, unless a newer one is on its way."""
        if self._loading:
            pending.child = None
        elif self._in_force:
            pending.child = self._in_force
            pending.child.send(pending.ask)
            if pending.is_cancelled:
                pending.child.send(Request(1, pending.ask.request.id, cancel=True))
        else:
            pending.child = None
            self._start_version()

    def _start_version(self) -> None:
        """What loads now is new enough for each request that has already come."""
        for pending in self._pending.values():
            pending.ask.is_final = True
        self._loading = _Child(self._options, self._let_go)
        self._children.append(self._loading)

    def _let_go(self) -> None:
        os.close(self._stdin)
        for child in self._children:
            child.close()

    def _choose_version(self, new: _Child | None, error: str | None) -> None:
        """Loading is over. The earlier version stays in force only if it loaded and this did not.

        Args:
            new: The process that tried, unless it died of that.
            error: Why the policy did not load, if it did not.
        """
        self._loading = None
        spare = new
        if new and not (error and self._in_force and self._in_force.has_loaded):
            new.has_loaded = error is None
            spare, self._in_force = self._in_force, new
        if spare:
            spare.send(Leave())
        untold = error if error != self._load_error else None
        self._load_error = error
        for pending in self._requests_with(None):
            pending.ask.load_error, untold = untold, None
            self._pass_on(pending)

    def _requests_with(self, child: _Child | None) -> list[_Pending]:
        """The requests that a version has, in the order in which they came."""
        return [pending for pending in self._pending.values() if pending.child is child]

    # The versions' side.

    def _read_child(self, child: _Child) -> None:
        try:
            message: FromVersion = child.connection.recv()
        except (EOFError, OSError):
            self._lose(child, *child.end())
            return
        child.silence = 0.0
        match message:
            case Started(error):
                self._choose_version(child, error)
            case Status(closed, guards) if child is self._in_force:
                self._options.fail_closed, self._options.guard_files = closed, guards
                self._status = asdict(message)
            case Late(fields, session, held):
                if held:
                    self._held[session] += held
                self._write(**fields)
            case Outdated() | Refused() | Reply():
                pending = self._pending.get(message.id)
                if pending and pending.child is child:
                    self._hear_of_request(pending, message)

    def _hear_of_request(self, pending: _Pending, message: Outdated | Refused | Reply) -> None:
        match message:
            case Reply(_, fields, held):
                self._reply(pending, fields, held)
            case Refused(_, answer):
                pending.refusal = pending.refusal or answer
            case Outdated():
                if pending.child is self._in_force and not self._loading:
                    self._start_version()
                self._pass_on(pending)

    def _lose(self, child: _Child, how: str, last_words: str) -> None:
        """A process has ended. What it had in hand gets no answer, unless a rule had refused."""
        self._children.remove(child)
        unanswered = self._requests_with(child)
        if child is self._in_force:
            self._in_force = None
        elif child is self._loading and self._in_force and self._in_force.has_loaded:
            self._choose_version(None, f"loading the policy {how}")
        elif child is self._loading:
            self._loading = None
            unanswered = self._requests_with(None)
        name = os.path.basename(self._options.policy or "the configured hooks")
        error = f"hookport: the worker for {name} {how}"
        for pending in unanswered:
            outcome = {"answer": pending.refusal} if pending.refusal else {"error": error}
            fields = {**outcome, "say": f"{error}\n{last_words}".strip()}
            self._reply(pending, fields, pending.ask.held)

    def _beat(self) -> None:
        """Time is counted in beats, so that a suspended machine makes nothing overdue."""
        for child in tuple(self._children):
            child.silence += BEAT_SECONDS
            if child.silence > _SILENT_SECONDS:
                child.end()
                self._lose(child, f"has not responded for {_SILENT_SECONDS} s", "")
        for pending in self._pending.values():
            pending.ask.waited += BEAT_SECONDS
        for pending in self._requests_with(None):
            seconds = pending.ask.request.seconds
            if seconds and pending.ask.waited > seconds:
                error = f"hookport: the policy did not load in {seconds:.0f} s (TimeoutError)"
                self._reply(pending, {"error": error}, pending.ask.held)
        if self._pending:
            self._write()
