"""Running tasks on this machine."""

import logging
import queue
import threading

from recoexp.cores import cores_allowed
from recoexp.errors import one_line
from recoexp.execution.messages import Fatal, Notice
from recoexp.execution.packing import PackedWork
from recoexp.execution.pool import Pool
from recoexp.execution.signals import uninterrupted
from recoexp.execution.tasks import Record, Sink, Task, Work, run_task
from recoexp.threads import one_thread

log = logging.getLogger(__name__)

# A wait without a limit would miss a signal that the system gave to another thread.
SECONDS_BETWEEN_WAKINGS = 0.5

_Events = queue.SimpleQueue[Record | Notice | Fatal]


def run_in_this_process(work: Work, tasks: list[Task], sink: Sink, *, cores: int) -> None:
    """Give every fit's record to `sink`. This starts at once, but cannot stop a long fit."""
    work.import_methods()  # first, so that the limit on threads covers their libraries
    with one_thread(), cores_allowed(cores):
        for task in tasks:
            for record in run_task(work, task):
                sink(record)


def run_in_workers(work: Work, tasks: list[Task], sink: Sink, *, jobs: int) -> None:
    """Give every fit's record to `sink`. No worker or thread outlives this call."""
    pool = Pool(PackedWork.of(work), jobs)
    waiting_tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()
    for task in tasks:
        waiting_tasks.put(task)
    events: _Events = queue.SimpleQueue()
    threads = []
    try:
        for _ in range(min(jobs, len(tasks))):
            thread = threading.Thread(
                target=_run_waiting_tasks, args=(pool, waiting_tasks, events), daemon=True
            )
            thread.start()
            threads.append(thread)
        _collect_records(events, sum(len(task.fits) for task in tasks), sink)
        pool.dismiss()
    finally:
        with uninterrupted():
            pool.kill()
            for thread in threads:
                thread.join()


def _run_waiting_tasks(pool: Pool, tasks: queue.SimpleQueue[Task], events: _Events) -> None:
    try:
        while True:
            pool.run(tasks.get_nowait(), events.put)
    except queue.Empty:
        return
    except Exception as error:
        events.put(Fatal(one_line(error)))


def _collect_records(events: _Events, count: int, sink: Sink) -> None:
    while count > 0:
        try:
            event = events.get(timeout=SECONDS_BETWEEN_WAKINGS)
        except queue.Empty:
            continue
        if isinstance(event, Fatal):
            raise event.error_class(event.text)
        if isinstance(event, Notice):
            log.log(event.level, "%s", event.text)
        else:
            sink(event)
            count -= 1
