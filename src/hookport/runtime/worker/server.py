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
    def __init__(self, decider: Decider, stdout: int) -> None:
        self._decider = decider
        self._stdout = stdout
        self._writing = threading.Lock()
        self._jobs: dict[int, Job] = {}
        self._queue: SimpleQueue[Job] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._retired = False

    def serve(self, stdin: BinaryIO, drain: bool) -> NoReturn:
        """Until the input ends, which it does when the host is gone. `drain` answers it first."""
        signal.signal(signal.SIGTERM, lambda *_: exit_now(1))
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the host's to act on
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
            job = self._jobs[request.id] = Job(request, self._push)
            if not self._idle.acquire(blocking=False):  # no request ever waits for another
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
            line = write_message(id=job.request.id, retire=job.abandoned_a_rule or None, **fields)
        except HookportError as error:
            line = write_message(id=job.request.id, error=f"hookport: {error}")
        except BaseException as error:
            broken = crash(True, "the worker", error, __file__)
            line = write_message(id=job.request.id, error=broken.reason, say=broken.user_message)
        self._finish(job, line, job.abandoned_a_rule)

    def _finish(self, job: Job, line: str, retire: bool) -> None:
        with self._writing:
            if self._jobs.get(job.request.id) is job:
                del self._jobs[job.request.id]  # first, since the id may come again at once
                self._write(line)
                self._retired |= retire

    def _push(self, late: LateAnswer) -> None:
        self._send(**self._decider.late(late))

    def _send(self, **fields: object) -> None:
        with self._writing:
            self._write(write_message(**fields))

    def _write(self, line: str) -> None:
        try:
            write_all(self._stdout, line)
        except OSError:
            exit_now(0)  # the host is gone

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
        if self._writing.acquire(blocking=False):  # a reply being written says as much
            try:
                self._write(write_message())
            finally:
                self._writing.release()

    def _check(self, job: Job) -> None:
        job.waited += _TICK_SECONDS
        seconds = min(job.seconds, job.request.seconds or job.seconds)
        if job.waited > seconds + _GRACE_SECONDS:
            error = f"hookport: a rule for {job.request.event} gave no answer in {seconds:.0f} s"
            line = write_message(id=job.request.id, error=f"{error} (TimeoutError)", retire=True)
            self._finish(job, line, retire=True)
        elif job.waited > seconds:
            job.overdue = True
            job.cancel()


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
