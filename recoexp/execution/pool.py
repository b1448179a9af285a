"""The workers of one machine.

Each has a pipe of its own and reports each fit as it ends. A worker's death then costs one fit,
which is known, where in a shared pool it would break every running task.
"""

import queue
import threading
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from recoexp.errors import RecoexpError, one_line
from recoexp.execution.packing import PackedWork
from recoexp.execution.tasks import Fit, Record, Task, failure
from recoexp.execution.worker import DiedError, Worker

MOST_DEATHS = 3
SECONDS_UNTIL_NAMED = 60
_SECONDS_BETWEEN_CHECKS = 0.1

Event = tuple[Literal["record"], Record] | tuple[Literal["warning", "error"], str]


@dataclass
class _RunningFit:
    fit: Fit
    timeout: float | None
    worker: Worker
    named: bool = False
    timed_out: bool = False


class Pool:
    """Each fit that is submitted gives one record in `events`, unless an error comes first."""

    def __init__(self, parcel: PackedWork, size: int) -> None:
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._parcel, self._size = parcel, size
        self._tasks: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._workers: dict[int, Worker] = {}  # by the thread that attends to each
        self._deaths: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._running: dict[int, _RunningFit] = {}  # by thread, like the workers
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, task: Task) -> None:
        self._tasks.put(task)
        if len(self._threads) < self._size:
            self._threads.append(threading.Thread(target=self._attend, daemon=True))
            self._threads[-1].start()

    def finish(self) -> None:
        """Wait until the tasks are done and the workers have left."""
        for _ in self._threads:
            self._tasks.put(None)
        for thread in self._threads:
            thread.join()

    def close(self) -> None:
        """Kill whatever workers are left."""
        with self._lock:
            self._closed.set()
            for worker in self._workers.values():
                worker.kill()
        for _ in self._threads:
            self._tasks.put(None)

    def _attend(self) -> None:
        try:
            while task := self._tasks.get():
                while task.fits:
                    task = self._attempt(task)
        except Exception as error:
            self.events.put(("error", one_line(error)))
        finally:
            self._dismiss()

    def _attempt(self, task: Task) -> Task:
        """Returns what is left of the task."""
        worker = self._workers.get(threading.get_ident()) or self._hire()
        worker.send(task)
        while task.fits:
            running = _RunningFit(task.fits[0], task.timeout, worker)
            self._running[threading.get_ident()] = running
            try:
                task = self._keep(task, worker.receive())
            except DiedError as cause:
                self._dismiss()
                return self._after_death(task, running, str(cause))
            finally:
                del self._running[threading.get_ident()]
        return task

    def _after_death(self, task: Task, running: _RunningFit, cause: str) -> Task:
        fit = running.fit
        if running.timed_out:
            error = f"it was stopped at the fit_timeout of {running.timeout:g} s."
            return self._keep(task, failure(fit, error))
        self.events.put(("warning", f"A worker died ({cause}), and is replaced."))
        self._deaths[fit.key] += 1
        if self._deaths[fit.key] >= MOST_DEATHS:
            error = f"its worker died {MOST_DEATHS} times ({cause})."
            return self._keep(task, failure(fit, error))
        return task

    def _watch(self) -> None:
        """Name the fits that take long, and stop those that are out of time."""
        while not self._closed.wait(_SECONDS_BETWEEN_CHECKS):
            for running in list(self._running.values()):
                seconds = running.worker.seconds_in_fit()
                if running.timeout is not None and seconds > running.timeout:
                    running.timed_out = True
                    running.worker.kill()
                elif seconds >= SECONDS_UNTIL_NAMED and not running.named:
                    running.named = True
                    self.events.put(("warning", f"Still fitting after a minute: {running.fit}."))

    def _keep(self, task: Task, record: Record) -> Task:
        self.events.put(("record", record))
        return task.without({record["key"]})

    def _hire(self) -> Worker:
        for _ in range(MOST_DEATHS):
            with self._lock:
                if self._closed.is_set():
                    raise RecoexpError("The workers were stopped.")
                worker = self._workers[threading.get_ident()] = Worker()
            try:
                worker.load(self._parcel)
            except DiedError as death:
                self._dismiss()
                cause = str(death)
            else:
                return worker
        raise RecoexpError(f"Workers die as they start ({cause}). Try fewer on each machine.")

    def _dismiss(self) -> None:
        if worker := self._workers.get(threading.get_ident()):
            worker.dismiss()
            with self._lock:
                del self._workers[threading.get_ident()]
