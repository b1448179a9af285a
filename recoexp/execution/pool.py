"""The workers of one machine.

Each has a pipe of its own and reports each fit as it ends. A worker's death then costs one fit,
which is known, where in a shared pool it would break every running task.
"""

import queue
import threading
from collections import Counter
from typing import Literal

from recoexp.errors import RecoexpError, one_line
from recoexp.execution.parcel import Parcel
from recoexp.execution.tasks import Record, Task, failure
from recoexp.execution.worker import DiedError, Worker

MOST_DEATHS = 3

Event = tuple[Literal["record"], Record] | tuple[Literal["warning", "error"], str]


class Pool:
    """Each fit that is submitted gives one record in `events`, unless an error comes first."""

    def __init__(self, parcel: Parcel, size: int) -> None:
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._parcel, self._size = parcel, size
        self._tasks: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._workers: dict[int, Worker] = {}  # by the thread that attends to each
        self._deaths: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._closed = False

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
            self._closed = True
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
        try:
            while task.fits:
                task = self._keep(task, worker.receive())
        except DiedError as cause:
            self._dismiss()
            self.events.put(("warning", f"A worker died ({cause}), and is replaced."))
            fit = task.fits[0]
            self._deaths[fit.key] += 1
            if self._deaths[fit.key] >= MOST_DEATHS:
                error = f"its worker died {MOST_DEATHS} times ({cause})."
                return self._keep(task, failure(fit, error))
        return task

    def _keep(self, task: Task, record: Record) -> Task:
        self.events.put(("record", record))
        return task.without({record["key"]})

    def _hire(self) -> Worker:
        for _ in range(MOST_DEATHS):
            with self._lock:
                if self._closed:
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
