"""The workers of one machine.

Each worker has its own pipe and reports every fit as it ends. When a worker dies, we therefore know
which fit it was computing, and only that fit has to be repeated.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from recoexp.errors import RecoexpError
from recoexp.execution.messages import Fatal, Notice, WorkerStatus
from recoexp.execution.packing import PackedWork, SharedWork
from recoexp.execution.processes import ChildDiedError, ChildProcess
from recoexp.execution.tasks import Failure, Fit, Record, Task
from recoexp.resources import free_in_machine

MOST_DEATHS = 3
SECONDS_UNTIL_NOTICE = 60
_SECONDS_BETWEEN_CHECKS = 0.1
_BYTES_FOR_A_RATING = 80  # in a split and a fit to it, beside the shared data

OnEvent = Callable[[Record | Notice], None]


class Pool:
    """Runs tasks in workers. Call `run` from as many threads as there should be workers.

    When fewer tasks are running than there are `cores`, their workers share the rest. Only so
    many run at once as have the memory for their splits.
    """

    def __init__(self, packed_work: PackedWork, cores: int) -> None:
        self._work, self._file = SharedWork.of(packed_work)
        self._cores = cores
        self._deaths: Counter[str] = Counter()  # by the key of the fit that was running
        self._free_bytes = free_in_machine()
        self._lock = threading.Condition()  # guards the four attributes below
        self._workers: set[ChildProcess] = set()
        self._idle_workers: list[ChildProcess] = []
        self._running = 0  # tasks
        self._is_killed = False

    def run(self, task: Task, on_event: OnEvent) -> None:
        """Give `on_event` one record for each of the task's fits, and any notices."""
        most_running = max(1, self._free_bytes // (1 + _BYTES_FOR_A_RATING * task.ratings))
        with self._lock:
            self._lock.wait_for(lambda: self._running < most_running)
            self._running += 1
        try:
            while task.fits:
                ended = self._run_in_one_worker(task, on_event)
                task = task.without(ended)
        finally:
            with self._lock:
                self._running -= 1
                self._lock.notify_all()

    def dismiss(self) -> None:
        """Let the workers exit by themselves, so that they remove their temporary files."""
        with self._lock:
            workers = list(self._workers)
        for worker in workers:
            worker.ask_to_exit()
        for worker in workers:
            worker.wait()

    def kill(self) -> None:
        """Kill all workers. Any call of `run`, now or later, raises an error."""
        with self._lock:
            self._is_killed = True
            workers = list(self._workers)
        for worker in workers:
            worker.kill()
        if self._file:
            self._file.close()

    def _cores_for(self, fit: Fit) -> int:
        """A worker that died may have lacked the memory for several steps at once."""
        if self._deaths[fit.key]:
            return 1
        return max(1, self._cores // self._running)

    def _run_in_one_worker(self, task: Task, on_event: OnEvent) -> set[str]:
        """Run the task until it ends or its worker does. Returns the keys of the ended fits."""
        worker = self._take_worker()
        worker.send(task)
        ended: set[str] = set()
        for fit in task.fits:
            try:
                cores = partial(self._cores_for, fit)
                on_event(_wait_for_record(worker, fit, task.timeout, cores, on_event))
                ended.add(fit.key)
            except _FitTimeoutError as timeout:
                self._discard(worker)
                on_event(Failure(fit.key, str(timeout)))
                return ended | {fit.key}
            except ChildDiedError as cause:
                self._discard(worker)
                on_event(Notice(f"A worker died ({cause}), and is replaced."))
                self._deaths[fit.key] += 1
                if self._deaths[fit.key] >= MOST_DEATHS:
                    on_event(Failure(fit.key, f"its worker died {MOST_DEATHS} times ({cause})."))
                    ended.add(fit.key)
                return ended
        with self._lock:
            self._idle_workers.append(worker)
        return ended

    def _take_worker(self) -> ChildProcess:
        """Return an idle worker, or start a new one."""
        with self._lock:
            if self._idle_workers:
                return self._idle_workers.pop()
        for _ in range(MOST_DEATHS):
            with self._lock:
                self._refuse_if_killed()
                name = self._work.file_name
                files = [name] if isinstance(name, int) else []
                worker = ChildProcess("recoexp.execution.worker", show_output=True, files=files)
                self._workers.add(worker)
            worker.send(self._work)
            try:
                answer = worker.receive(timeout=None)
            except ChildDiedError as death:
                self._discard(worker)
                cause = str(death)
                continue
            if isinstance(answer, Fatal):
                raise RecoexpError(answer.text)
            return worker
        raise RecoexpError(f"Workers die as they start ({cause}). Try fewer on each machine.")

    def _discard(self, worker: ChildProcess) -> None:
        worker.kill()
        with self._lock:
            self._workers.remove(worker)
            self._refuse_if_killed()  # then the death is our own doing, and not the fit's

    def _refuse_if_killed(self) -> None:
        if self._is_killed:
            raise RecoexpError("The workers were stopped.")


class _FitTimeoutError(Exception):
    pass


def _wait_for_record(
    worker: ChildProcess,
    fit: Fit,
    timeout: float | None,
    cores: Callable[[], int],
    on_event: OnEvent,
) -> Record:
    """Wait for the fit to end. Building its split and compiling do not count as its time."""
    seconds = 0.0
    has_started = False
    is_compiling = False
    has_given_notice = False
    while True:
        worker.allow_cores(cores())
        waiting_since = time.monotonic()
        message = worker.receive(timeout=_SECONDS_BETWEEN_CHECKS)
        if isinstance(message, Record):
            return message
        if has_started and not is_compiling:
            seconds += time.monotonic() - waiting_since

        if message is WorkerStatus.FIT_STARTED:
            has_started = True
        elif message is WorkerStatus.COMPILATION_STARTED:
            is_compiling = True
        elif message is WorkerStatus.COMPILATION_ENDED:
            is_compiling = False

        if timeout is not None and seconds > timeout:
            raise _FitTimeoutError(f"it was stopped at the fit_timeout of {timeout:g} s.")
        if seconds >= SECONDS_UNTIL_NOTICE and not has_given_notice:
            on_event(Notice(f"Still fitting after a minute: {fit}."))
            has_given_notice = True
