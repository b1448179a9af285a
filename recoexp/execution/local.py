"""Running tasks in worker processes on this machine.

Each worker has a pipe of its own and reports each fit as it ends. A worker's death then costs one
fit, which is known, where in a shared pool it would break every running task.
"""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import Counter, deque
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from recoexp.errors import RecoexpError
from recoexp.execution.tasks import Sink, Task, Work, failure, run_task

log = logging.getLogger(__name__)

MOST_DEATHS = 3
_READY = "ready"


def run_locally(work: Work, tasks: list[Task], sink: Sink, *, jobs: int) -> None:
    """Give every fit's record to `sink`. No worker outlives this call, however it ends."""
    _Pool(pickle.dumps(work), tasks, sink).run(min(jobs, len(tasks)))


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end,))
        self.task: Task | None = None
        # Ctrl-C reaches the whole process group. The worker inherits this, and so leaves it to us.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self.process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
        far_end.close()

    def stop(self) -> int | None:
        self.process.kill()
        self.process.join()
        self.pipe.close()
        return self.process.exitcode


class _Pool:
    def __init__(self, work: bytes, tasks: list[Task], sink: Sink) -> None:
        self._work, self._queue, self._sink = work, deque(tasks), sink
        self._workers: list[_Worker] = []
        self._deaths: Counter[str] = Counter()
        self._false_starts = 0

    def run(self, count: int) -> None:
        try:
            self._hire(count)
            while self._workers:
                ready = wait([worker.pipe for worker in self._workers])
                for worker in [each for each in self._workers if each.pipe in ready]:
                    self._hear(worker)
        finally:
            for worker in self._workers:
                worker.stop()

    def _hire(self, count: int) -> None:
        for _ in range(count):
            self._workers.append(_Worker())
        for worker in self._workers[len(self._workers) - count :]:
            with suppress(OSError):  # a death is met at the next read
                worker.pipe.send_bytes(self._work)

    def _hear(self, worker: _Worker) -> None:
        try:
            message = worker.pipe.recv()
        except (EOFError, OSError):
            self._replace(worker)
            return
        if worker.task:
            self._sink(message)
            worker.task = worker.task.without({message["key"]})
        else:
            self._false_starts = 0
        if not (worker.task and worker.task.fits):
            self._assign(worker)

    def _assign(self, worker: _Worker) -> None:
        if not self._queue:
            self._workers.remove(worker)
            worker.pipe.close()
            worker.process.join(1)  # time to flush what a plug-in printed
            worker.stop()
            return
        worker.task = self._queue.popleft()
        with suppress(OSError):
            worker.pipe.send(worker.task)

    def _replace(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        worker.process.join(1)
        cause = _cause(worker.stop())
        if task := worker.task:
            fit = task.fits[0]
            self._deaths[fit.key] += 1
            if self._deaths[fit.key] == MOST_DEATHS:
                self._sink(failure(fit, f"its worker died {MOST_DEATHS} times ({cause})."))
                task = task.without({fit.key})
            if task.fits:
                self._queue.appendleft(task)
        else:
            self._false_starts += 1
            if self._false_starts > MOST_DEATHS + len(self._workers):
                raise RecoexpError(f"Workers die as they start ({cause}). Try fewer --jobs.")
        if self._queue:
            log.warning("A worker died (%s), and is replaced.", cause)
            self._hire(1)


def _cause(status: int | None) -> str:
    if status == -9:
        return "killed, perhaps for lack of memory"
    return f"signal {-status}" if status and status < 0 else f"exit status {status}"


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        work = pipe.recv()
        pipe.send(_READY)
        while True:
            for record in run_task(work, pipe.recv()):
                pipe.send(record)


def _exit_with_parent() -> None:
    """Also in the middle of a long fit, as kernels release the interpreter's lock."""
    if parent := multiprocessing.parent_process():
        parent.join()
        sys.stderr.flush()
        os._exit(1)
