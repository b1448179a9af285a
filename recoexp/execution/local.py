"""Running tasks on this machine."""

import logging
import queue
from contextlib import suppress

from recoexp.errors import RecoexpError
from recoexp.execution.packing import PackedWork
from recoexp.execution.pool import Pool
from recoexp.execution.signals import uninterrupted
from recoexp.execution.tasks import Sink, Task, Work, run_task
from recoexp.threads import one_thread

log = logging.getLogger(__name__)


def run_in_this_process(work: Work, tasks: list[Task], sink: Sink) -> None:
    """Give every fit's record to `sink`. Nothing has to start, and nothing can stop a long fit."""
    work.import_methods()  # first, so that the limit on threads covers their libraries
    with one_thread():
        for task in tasks:
            for record in run_task(work, task):
                sink(record)


def run_in_workers(work: Work, tasks: list[Task], sink: Sink, *, jobs: int) -> None:
    """Give every fit's record to `sink`. No worker outlives this call, however it ends."""
    pool = Pool(PackedWork.of(work), jobs)
    try:
        for task in tasks:
            pool.submit(task)
        _collect(pool, sum(len(task.fits) for task in tasks), sink)
        pool.finish()
    finally:
        with uninterrupted():
            pool.close()


def _collect(pool: Pool, count: int, sink: Sink) -> None:
    while count:
        # A wait without end would miss a signal that the system gave to another thread.
        with suppress(queue.Empty):
            event = pool.events.get(timeout=0.5)
            if event[0] == "record":
                sink(event[1])
                count -= 1
            elif event[0] == "warning":
                log.warning(event[1])
            else:
                raise RecoexpError(event[1])
