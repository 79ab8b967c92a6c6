"""The worker's loop: a thread for each request, and a clock that watches them."""

from __future__ import annotations

import contextvars
import faulthandler
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from queue import SimpleQueue
from typing import BinaryIO, NoReturn

from hookport.codecs.worker_messages import BadRequestError, read_request, write_message
from hookport.errors import HookportError
from hookport.limits import PAYLOAD_BYTES
from hookport.policy.call import LateAnswer
from hookport.policy.failure import crash
from hookport.runtime.streams import exit_now, write_all
from hookport.runtime.worker.deciding import Decider, Job

FROZEN_SECONDS = 10  # a rule that holds the interpreter this long ends the worker
_TICK_SECONDS = 0.25
_GRACE_SECONDS = 1.0  # for an answer once the scripts of an overdue request are ended


class Server:
    """Reads requests, and writes each reply to the descriptor `stdout` when it is ready."""

    def __init__(self, decider: Decider, stdout: int) -> None:
        self._decider = decider
        self._stdout = stdout
        self._writing = threading.Lock()
        self._jobs: dict[int, Job] = {}
        self._queue: SimpleQueue[Job] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._retired = False

    def serve(self, stdin: BinaryIO, drain: bool) -> NoReturn:
        """Serve until the host closes `stdin`. With `drain`, first answer what is pending."""
        signal.signal(signal.SIGTERM, lambda *_: exit_now(1))
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the host's to act on
        os.register_at_fork(after_in_child=lambda: _leave_the_host(stdin.fileno(), self._stdout))
        threading.Thread(target=self._watch, daemon=True).start()
        for line in _lines(stdin):
            self._accept(line)
        while drain and self._jobs:
            time.sleep(0.002)
        with self._writing:
            exit_now(0)

    def _accept(self, line: bytes) -> None:
        try:
            request = read_request(line)
        except BadRequestError as error:
            self._send(id=error.id, error=f"hookport: {error}")
            return
        if not request.cancel:
            job = self._jobs[request.id] = Job(request, self._push, self._announce_refusal)
            if not self._idle.acquire(blocking=False):  # No request ever waits for another.
                threading.Thread(target=self._work, daemon=True).start()
            self._queue.put(job)
        elif cancelled := self._jobs.get(request.id):
            cancelled.cancel()

    def _work(self) -> NoReturn:
        while True:
            contextvars.Context().run(self._answer, self._queue.get())
            self._idle.release()

    def _answer(self, job: Job) -> None:
        try:
            fields = self._decider.reply(job)
            self._finish(job, fields, retire=job.abandoned_a_rule)
        except HookportError as error:
            self._finish(job, {"error": f"hookport: {error}"}, retire=job.abandoned_a_rule)
        except BaseException as error:
            broken = crash(True, "the worker", error, __file__)
            fields = {"error": broken.reason, "say": broken.user_message}
            self._finish(job, fields, retire=job.abandoned_a_rule)

    def _finish(self, job: Job, fields: dict[str, object], retire: bool) -> None:
        """Write the job's reply, unless it has had one."""
        number = job.request.id
        with self._writing:
            if self._jobs.get(number) is not job:
                return
            if "answer" in fields:
                # This is done under the lock, so that old news never arrives after newer.
                others = [other for other in tuple(self._jobs.values()) if other is not job]
                fields |= self._decider.news(job, others)
            line = write_message(id=number, **fields, retire=retire or None)
            del self._jobs[number]  # This is first, since the id may come again at once.
            self._write(line)
            self._retired |= retire

    def _announce_refusal(self, job: Job) -> None:
        """Tell the bridge of a refusal now, since a later rule may end this process."""
        with self._writing:
            if self._jobs.get(job.request.id) is job:
                closed = self._decider.announce_fail_closed(tuple(self._jobs.values()))
                self._write(
                    write_message(refused=job.request.id, reason=job.refusal, closed=closed)
                )

    def _push(self, late: LateAnswer) -> None:
        with self._writing:
            self._write(write_message(**self._decider.late(late)))

    def _send(self, **fields: object) -> None:
        with self._writing:
            self._write(write_message(**fields))

    def _write(self, line: str) -> None:
        try:
            write_all(self._stdout, line)
        except OSError:
            exit_now(0)  # The host is gone.

    def _watch(self) -> None:
        """Time is counted in ticks, so that a suspended machine makes nothing overdue."""
        parent = os.getppid()
        while os.getppid() == parent:
            faulthandler.dump_traceback_later(FROZEN_SECONDS, exit=True, file=2)
            time.sleep(_TICK_SECONDS)
            for job in tuple(self._jobs.values()):
                self._check(job)
            if self._jobs:
                self._beat()
            elif self._retired and not _scripts_are_running():
                break
        exit_now(0)

    def _beat(self) -> None:
        """Show the bridge that the worker is alive."""
        if self._writing.acquire(blocking=False):  # A reply being written says as much.
            try:
                self._write(write_message())
            finally:
                self._writing.release()

    def _check(self, job: Job) -> None:
        """End an overdue job's scripts, and give up on the job if that brings no answer."""
        job.waited += _TICK_SECONDS
        seconds = min(job.seconds, job.request.seconds or job.seconds)
        if job.waited > seconds + _GRACE_SECONDS:
            error = f"hookport: a rule for {job.request.event} gave no answer in {seconds:.0f} s"
            self._finish(job, {"error": f"{error} (TimeoutError)"}, retire=True)
        elif job.waited > seconds:
            job.cut_short()


def _leave_the_host(*descriptors: int) -> None:
    """In the child of a rule that forks: it must not read requests, reply, or hold the pipes."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nowhere, descriptor, inheritable=False)
    os.close(nowhere)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _scripts_are_running() -> bool:
    process = sys.modules.get("hookport.policy.process")
    return bool(process and process.running)


def _lines(stdin: BinaryIO) -> Iterator[bytes]:
    """A line past the limit is cut just past it, and the rest is never held."""
    while line := stdin.readline(PAYLOAD_BYTES + 1):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = stdin.readline(1 << 20)
        if not line.isspace():
            yield line
