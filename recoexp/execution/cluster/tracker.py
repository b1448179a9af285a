"""The part of a run that lives on the Dask scheduler."""

import pickle
from collections import Counter, defaultdict
from typing import Any

from distributed import Scheduler, SchedulerPlugin

from recoexp.execution.cluster.chunks import event_message, stop_workers
from recoexp.execution.messages import LeftUndone, NodeLost

MOST_LOSSES = 4


class FitTracker(SchedulerPlugin):
    """Remembers which fits have ended, so that a chunk that Dask runs again can skip them.

    It also removes all that the run has put on the cluster, even if the run's machine goes down.
    """

    def __init__(self, run_id: str, client_id: str) -> None:
        self.name = run_id
        self._client_id = client_id
        self._scheduler: Any = None  # Dask passes it to `start`
        self._ended_fits: set[str] = set()
        self._chunks_begun: Counter[str] = Counter()  # by the node's address
        self._new_nodes_tried: defaultdict[str, set[str]] = defaultdict(set)  # by the fit's key

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        scheduler.handlers[f"{self.name}-begin"] = self._begin_chunk
        scheduler.handlers[f"{self.name}-end"] = self._end_run

    def log_event(self, topic: str, msg: Any) -> None:
        if topic == self.name and msg["ended_fit"] is not None:
            self._ended_fits.add(msg["ended_fit"])

    def remove_worker(self, scheduler: Scheduler, worker: str, **_: Any) -> None:
        if worker in self._chunks_begun:
            del self._chunks_begun[worker]
            scheduler.log_event(self.name, event_message(NodeLost(worker)))

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client_id:
            scheduler.loop.add_callback(self._end_run)

    def _begin_chunk(self, node: str, threads: int, keys: list[str]) -> list[str]:
        """Return the keys of those fits of a chunk that this node should compute.

        A fit that was begun before and has not ended was on a node that is lost. That counts
        against the fit only if the node was new, as an older one may have had little time left.
        """
        to_do = [key for key in keys if key not in self._ended_fits]
        if to_do and len(self._new_nodes_tried[to_do[0]] - {node}) >= MOST_LOSSES:
            self._scheduler.log_event(self.name, event_message(LeftUndone(to_do.pop(0))))
        if to_do:
            is_new_node = self._chunks_begun[node] < threads
            self._chunks_begun[node] += 1
            if is_new_node:
                self._new_nodes_tried[to_do[0]].add(node)
        return to_do

    async def _end_run(self) -> None:
        scheduler = self._scheduler
        if self.name not in scheduler.plugins:
            return
        scheduler.remove_plugin(self.name)
        del scheduler.handlers[f"{self.name}-begin"]
        del scheduler.handlers[f"{self.name}-end"]
        self._ended_fits.clear()
        # The work goes first, so that no node can start new workers after it has stopped its own.
        scheduler.task_metadata.pop(self.name, None)
        # This is the message that `Client.run` sends.
        call = {
            "op": "run",
            "function": pickle.dumps(stop_workers),
            "args": pickle.dumps((self.name,)),
            "kwargs": pickle.dumps({}),
        }
        nodes = [node for node in self._chunks_begun if node in scheduler.workers]
        await scheduler.broadcast(msg=call, workers=nodes, on_error="ignore")
        # Dask keeps the latest events of each topic, and has no public way to drop them.
        scheduler._broker.truncate(self.name)
