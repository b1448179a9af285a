"""Submitting a run's tasks to Dask, in chunks, and collecting their records.

Each chunk is an ordinary future. Dask queues the chunks, places them, and runs a chunk again if its
node is lost. A future has no result: the node publishes each record as a Dask event as soon as its
fit ends, so that nothing finished waits for the rest of its chunk.
"""

import logging
import pickle
import queue
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.protocol import to_serialize

from recoexp.errors import RecoexpError, one_line
from recoexp.execution.cluster.chunks import run_chunk, split_into_chunks
from recoexp.execution.cluster.tracker import MOST_LOSSES, FitTracker
from recoexp.execution.messages import LeftUndone, NodeLost, Notice
from recoexp.execution.packing import PackedWork
from recoexp.execution.signals import uninterrupted
from recoexp.execution.tasks import Fit, Record, Sink, Task

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_CHECKS = 0.5
_SECONDS_OF_SILENCE = 300  # after which the scheduler counts as lost
_SECONDS_TO_CLEAN_UP = 5
_MOST_BROKEN_CONNECTIONS = 1000  # in a row; a node that shuts down breaks one for each thread


def run_as_futures(
    client: Client,
    packed_work: PackedWork,
    tasks: list[Task],
    sink: Sink,
    check_nodes: Callable[[int], None],
) -> None:
    """Give each fit's record to `sink`. `check_nodes` is regularly given the number of nodes."""
    run = _DaskRun(client, tasks, sink)
    try:
        run.start(packed_work)
        while run.is_unfinished():
            check_nodes(run.count_nodes())
            run.handle_events(_SECONDS_BETWEEN_CHECKS)
    finally:
        with uninterrupted():
            run.clean_up()
            run.keep_waiting_records()


class _DaskRun:
    def __init__(self, client: Client, tasks: list[Task], sink: Sink) -> None:
        self._client = client
        self._tasks = tasks
        self._sink = sink
        self._run_id = f"recoexp-{uuid.uuid4().hex}"
        self._open_fits: dict[str, Fit] = {}  # by key
        for task in tasks:
            self._open_fits.update((fit.key, fit) for fit in task.fits)
        self._open_chunks: dict[Future, bytes] = {}
        # Dask's threads put published events and ended futures here, in the order they happened.
        self._events: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._losses_in_a_row = 0
        self._broken_connections = 0  # since the last record
        self._most_nodes = 1

    def start(self, packed_work: PackedWork) -> None:
        """Leave one copy of the work with the scheduler, for nodes to fetch, and submit all."""
        try:
            self._client.register_plugin(FitTracker(self._run_id, self._client.id))
        except OSError as error:
            raise _scheduler_lost(one_line(error)) from None
        except Exception as error:
            raise _cannot_run_recoexp("The scheduler", error) from None
        with _scheduler_errors_explained():
            self._client.subscribe_topic(self._run_id, self._on_published)
            self._client.set_metadata(self._run_id, to_serialize(pickle.dumps(packed_work)))
        # Dask would search a list of tasks for futures, but leaves bytes alone.
        self._submit([pickle.dumps(chunk) for chunk in split_into_chunks(self._tasks)])

    def is_unfinished(self) -> bool:
        return bool(self._open_chunks)

    def count_nodes(self) -> int:
        with _scheduler_errors_explained():
            threads_by_node = self._client.sync(
                self._client.scheduler.ncores, callback_timeout=_SECONDS_OF_SILENCE
            )
        self._most_nodes = max(self._most_nodes, len(threads_by_node))
        return len(threads_by_node)

    def handle_events(self, seconds: float) -> None:
        """Handle events as they arrive, for this long."""
        deadline = time.monotonic() + seconds
        while self.is_unfinished() and time.monotonic() < deadline:
            try:
                event = self._events.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                return
            if isinstance(event, Record):
                self._on_record(event)
            elif isinstance(event, Notice):
                log.log(event.level, "%s", event.text)
            elif isinstance(event, NodeLost):
                self._on_node_lost(event.address)
            elif isinstance(event, LeftUndone):
                self._on_left_undone(event.key)
            elif isinstance(event, Future):
                self._on_chunk_ended(event)

    def keep_waiting_records(self) -> None:
        """Pass on the records that arrived, but were not handled before the run was cut short."""
        while not self._events.empty():
            event = self._events.get()
            if isinstance(event, Record):
                self._on_record(event)

    def clean_up(self) -> None:
        """Stop our workers now. If this fails, the tracker does it once the client has gone."""
        with suppress(Exception):
            for future in self._open_chunks:
                future.release()
            end_run = getattr(self._client.scheduler, f"{self._run_id}-end")
            self._client.sync(end_run, callback_timeout=_SECONDS_TO_CLEAN_UP)

    def _submit(self, chunks: list[bytes]) -> None:
        with _scheduler_errors_explained():
            futures = self._client.map(
                run_chunk, chunks, run_id=self._run_id, key="recoexp", pure=False
            )
        for future, chunk in zip(futures, chunks, strict=True):
            self._open_chunks[future] = chunk
            future.add_done_callback(self._events.put)

    def _on_published(self, timed_message: tuple[float, dict[str, Any]]) -> None:
        _, message = timed_message
        self._events.put(pickle.loads(message["event"]))

    def _on_record(self, record: Record) -> None:
        # A node that Dask has given up on may still report a fit that another has repeated.
        if record.key in self._open_fits:
            del self._open_fits[record.key]
            self._sink(record)
        self._losses_in_a_row = 0
        self._broken_connections = 0

    def _on_node_lost(self, address: str) -> None:
        log.warning("%s: this node is lost, and any fits that it had go to another.", address)
        self._losses_in_a_row += 1
        if self._losses_in_a_row > 2 * MOST_LOSSES * self._most_nodes:
            raise RecoexpError(
                f"{self._losses_in_a_row} nodes in a row were lost before any fit ended. "
                "Give them more memory or a longer wall time. What was finished is kept."
            )

    def _on_left_undone(self, key: str) -> None:
        log.error(
            "The fit at %s is left undone, as %d new nodes were lost while it ran. "
            "Give them more memory or a longer wall time.",
            self._open_fits[key],
            MOST_LOSSES,
        )

    def _on_chunk_ended(self, future: Future) -> None:
        chunk = self._open_chunks.pop(future)
        if future.cancelled():
            raise _scheduler_lost("it has cancelled the run's tasks")
        if future.status != "error":
            return
        error = future.exception()
        if isinstance(error, OSError):
            self._broken_connections += 1
            if self._broken_connections > _MOST_BROKEN_CONNECTIONS:
                raise _scheduler_lost(f"the nodes cannot reach it: {one_line(error)}")
        if isinstance(error, KilledWorker | OSError):
            # Dask gives up on a whole chunk after a few lost nodes, even if it made progress on
            # each or only waited there. The tracker decides which single fit to give up on.
            self._submit([chunk])
        elif isinstance(error, MemoryError):
            raise RecoexpError("A node has too little memory to receive the study. Give it more.")
        elif isinstance(error, RecoexpError):
            raise error
        else:
            raise _cannot_run_recoexp("A node", error)


@contextmanager
def _scheduler_errors_explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _scheduler_lost(one_line(error)) from None


def _scheduler_lost(cause: str) -> RecoexpError:
    return RecoexpError(
        f"The Dask scheduler is lost ({cause}). "
        "What was finished is kept: run the same command to go on."
    )


def _cannot_run_recoexp(who: str, error: BaseException) -> RecoexpError:
    return RecoexpError(
        f"{who} cannot run recoexp ({one_line(error)}). "
        "Install the same recoexp for the run, the scheduler and the nodes."
    )
