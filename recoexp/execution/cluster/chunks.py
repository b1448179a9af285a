"""Chunks: runs of consecutive tasks that Dask schedules as one, and how a node computes them."""

import asyncio
import pickle
import threading
from typing import Any

from distributed import Worker, get_worker
from distributed.utils import sync

from recoexp.errors import RecoexpError, one_line
from recoexp.execution.messages import LeftUndone, NodeLost, Notice
from recoexp.execution.pool import Pool
from recoexp.execution.tasks import Record, Task

# This many futures take the scheduler a few seconds in all, and keep hundreds of cores evenly busy.
MOST_CHUNKS = 4000

# A node keeps a run's workers from one chunk to the next. It can serve several runs at once.
_pools_by_run: dict[str, Pool] = {}
_pools_lock = threading.Lock()


def split_into_chunks(tasks: list[Task]) -> list[list[Task]]:
    """Group cheap tasks, keeping their order. In a small plan, each task is a chunk of its own."""
    least_cost = sum(task.cost for task in tasks) / MOST_CHUNKS
    chunks: list[list[Task]] = []
    cost_of_last_chunk = 0.0
    for task in tasks:
        if not chunks or cost_of_last_chunk >= least_cost:
            chunks.append([])
            cost_of_last_chunk = 0.0
        chunks[-1].append(task)
        cost_of_last_chunk += task.cost
    return chunks


def event_message(event: Record | Notice | NodeLost | LeftUndone) -> dict[str, Any]:
    """Wrap an event for Dask to carry. The tracker reads "ended_fit", and unpickles nothing."""
    ended_fit = None
    if isinstance(event, Record | LeftUndone):
        ended_fit = event.key
    return {"ended_fit": ended_fit, "event": pickle.dumps(event)}


def run_chunk(pickled_chunk: bytes, run_id: str) -> None:
    """Compute the chunk's fits that have not ended yet, and publish each record at once."""
    node = get_worker()
    tasks: list[Task] = pickle.loads(pickled_chunk)
    keys: list[str] = []
    for task in tasks:
        keys.extend(fit.key for fit in task.fits)
    begin_chunk = getattr(node.scheduler, f"{run_id}-begin")
    to_do = sync(node.loop, begin_chunk, node=node.address, threads=node.state.nthreads, keys=keys)
    ended = set(keys) - set(to_do)
    if not to_do:
        return
    pool = _pool_of_run(node, run_id)

    def publish(event: Record | Notice) -> None:
        if isinstance(event, Notice):
            event = Notice(f"{node.address}: {event.text}", event.level)
        node.log_event(run_id, event_message(event))

    try:
        for task in tasks:
            pool.run(task.without(ended), publish)
    except Exception as error:
        raise RecoexpError(f"{node.address}: {one_line(error)}") from None


def _pool_of_run(node: Worker, run_id: str) -> Pool:
    """Return the run's workers on this node. The first call fetches the study's data."""
    with _pools_lock:
        if run_id not in _pools_by_run:
            pickled = sync(node.loop, node.scheduler.get_metadata, keys=[run_id])
            _pools_by_run[run_id] = Pool(pickle.loads(pickled), node.state.nthreads)
        return _pools_by_run[run_id]


async def stop_workers(run_id: str) -> None:
    """Kill the run's workers on this node, and drop its data."""

    def stop() -> None:
        with _pools_lock:
            pool = _pools_by_run.pop(run_id, None)
        if pool is not None:
            pool.kill()

    # In a thread, as whoever holds the lock may be waiting for the node's event loop.
    await asyncio.to_thread(stop)
