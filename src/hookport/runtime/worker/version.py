"""The process of one version: a thread for each request, and a clock that watches them."""

from __future__ import annotations

import contextvars
import faulthandler
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import NoReturn

from hookport.errors import HookportError
from hookport.policy.failure import crash
from hookport.runtime.streams import exit_now
from hookport.runtime.worker.deciding import Decider, Job, Options
from hookport.runtime.worker.messages import (
    BEAT_SECONDS,
    Ask,
    Beat,
    FromVersion,
    Leave,
    Outdated,
    Reply,
    Request,
    Started,
    ToVersion,
)

FROZEN_SECONDS = 10
"""A rule that holds the interpreter for this long ends the process."""
_GRACE_SECONDS = 1.0  # for an answer once the scripts of an overdue request are ended


class Version:
    """Loads the policy, and answers the server until it is told to leave or the server is gone.

    Args:
        server: The connection to the server.
        tracebacks: A descriptor on which to say where a rule froze or crashed the interpreter.
    """

    def __init__(self, server: Connection, tracebacks: int) -> None:
        self._server = server
        self._tracebacks = tracebacks
        self._sending = threading.RLock()
        self._threads = ThreadPoolExecutor(sys.maxsize)  # No request ever waits for another.
        self._unanswered: dict[int, Job] = {}
        self._unfinished: set[Job] = set()  # These include jobs with only background scripts left.
        self._has_stuck_rule = False
        self._is_leaving = False

    def serve(self, options: Options) -> NoReturn:
        """Be this process."""
        signal.signal(signal.SIGTERM, lambda *_: exit_now(1))
        faulthandler.enable(self._tracebacks)
        os.register_at_fork(after_in_child=self._let_go)
        threading.Thread(target=self._keep_time, daemon=True).start()
        self._decider = Decider(options, self._send)
        error = self._decider.followed.error
        self._send(Started(str(error) if error else None))
        while True:
            try:
                self._accept(self._server.recv())
            except (EOFError, OSError):
                exit_now(0)  # The server is gone.

    def _accept(self, message: ToVersion) -> None:
        match message:
            case Ask(request):
                job = self._unanswered[request.id] = Job(message)
                self._unfinished.add(job)
                self._threads.submit(contextvars.Context().run, self._do, job)
            case Request() if cancelled := self._unanswered.get(message.id):
                cancelled.cancel()
            case Leave():
                self._is_leaving = True
                self._leave_if_done()

    def _do(self, job: Job) -> None:
        try:
            self._finish(job, self._response_to(job))
            if job.call:
                job.call.wait_for_background()
                self._has_stuck_rule |= job.call.abandoned_a_rule
        finally:
            self._unfinished.discard(job)
            self._leave_if_done()

    def _response_to(self, job: Job) -> Reply | Outdated:
        try:
            if not job.order.is_final and self._is_outdated():
                return Outdated(job.order.request.id)
            return self._decider.reply(job)
        except HookportError as error:
            return _error(job, f"hookport: {error}")
        except BaseException as error:
            broken = crash(True, "the worker", error, __file__)
            return _error(job, broken.reason, broken.user_message)
        finally:
            if job.call and job.call.abandoned_a_rule:
                self._has_stuck_rule = True

    def _is_outdated(self) -> bool:
        """A thread cannot be ended, so the way to be rid of a stuck rule is a new process too."""
        return self._has_stuck_rule or self._decider.followed.is_outdated()

    def _finish(self, job: Job, response: Reply | Outdated) -> None:
        """Send the job's response, unless it has had one."""
        with self._sending:
            if self._unanswered.get(response.id) is job:
                del self._unanswered[response.id]  # This is first, since the id may come again.
                self._send(response)

    def _send(self, message: FromVersion) -> None:
        with self._sending:
            try:
                self._server.send(message)
            except OSError:
                exit_now(0)  # The server is gone.

    def _leave_if_done(self) -> None:
        if self._is_leaving and not self._unfinished:
            exit_now(0)

    def _keep_time(self) -> NoReturn:
        """Time is counted in beats, so that a suspended machine makes nothing overdue."""
        while True:
            faulthandler.dump_traceback_later(FROZEN_SECONDS, exit=True, file=self._tracebacks)
            time.sleep(BEAT_SECONDS)
            self._send(Beat())
            for job in tuple(self._unanswered.values()):
                self._check(job)

    def _check(self, job: Job) -> None:
        """End an overdue job's scripts, and give up on the job if that brings no answer."""
        order = job.order
        order.waited += BEAT_SECONDS
        seconds = min(job.seconds, order.request.seconds or job.seconds)
        if order.waited > seconds + _GRACE_SECONDS:
            self._has_stuck_rule = True
            cause = f"a rule for {order.request.event} gave no answer in {seconds:.0f} s"
            self._finish(job, _error(job, f"hookport: {cause} (TimeoutError)"))
            self._unfinished.discard(job)
            self._leave_if_done()
        elif order.waited > seconds:
            job.cut_short()

    def _let_go(self) -> None:
        """In the child of a rule that forks: it must not read requests, reply, or seem to be us."""
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, self._server.fileno(), inheritable=False)
        os.close(nowhere)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _error(job: Job, reason: str | None, detail: str | None = None) -> Reply:
    return Reply(job.order.request.id, {"error": reason, "say": detail}, job.order.held)
