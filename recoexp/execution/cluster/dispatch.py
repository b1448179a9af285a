"""Handing tasks to whatever nodes there are, and taking them back from those that are lost."""

import json
import logging
import pickle
import queue
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from distributed import Client, Future, KilledWorker, wait

from recoexp.errors import RecoexpError, one_line
from recoexp.execution.cluster import hosting
from recoexp.execution.cluster.waiting import Waiting
from recoexp.execution.packing import PackedWork
from recoexp.execution.pool import Event
from recoexp.execution.tasks import Fit, Sink, Task

log = logging.getLogger(__name__)

MOST_LOSSES = 4
_MOST_JOINING = 4  # the scheduler holds a copy of the parcel for each
_SECONDS_BETWEEN_ROLL_CALLS = 0.5
_SECONDS_TO_ANSWER = 30
_SECONDS_OF_SILENCE = 300
_SECONDS_TO_LEAVE = 5


@dataclass(eq=False)
class _Node:
    address: str
    size: int
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    tasks: list[Task] = field(default_factory=list)
    first_fits: set[str] = field(default_factory=set)  # those that it began its life with
    call: Future | None = None
    joined: bool = False


class Dispatcher:
    """Each node has one call under way, which brings it tasks and brings back its records."""

    def __init__(self, client: Client, parcel: PackedWork, tasks: list[Task], sink: Sink) -> None:
        self._client, self._parcel, self._sink = client, pickle.dumps(parcel), sink
        self._queue = deque(tasks)
        self._nodes: dict[str, _Node] = {}
        self._answered: queue.SimpleQueue[_Node] = queue.SimpleQueue()
        self._losses: Counter[str] = Counter()
        self._losses_in_a_row = 0
        self._most_nodes = 0

    def run(self, waiting: Waiting, tend: Callable[[], None]) -> None:
        """`tend` is called now and then, to replace the nodes that are gone."""
        due = 0.0
        while self._queue or any(node.tasks for node in self._nodes.values()):
            if time.monotonic() >= due:
                tend()
                self._call_roll()
                waiting.note(len(self._nodes))
                due = time.monotonic() + _SECONDS_BETWEEN_ROLL_CALLS
            for node in self._nodes.values():
                self._call(node)
            with suppress(queue.Empty):
                self._hear(self._answered.get(timeout=_SECONDS_BETWEEN_ROLL_CALLS))

    def leave(self) -> None:
        """Stop our workers on nodes that will outlive the run."""
        with suppress(Exception):  # if the scheduler is gone, they stop when abandoned
            calls = [self._submit(node, hosting.leave) for node in self._nodes.values()]
            wait(calls, timeout=_SECONDS_TO_LEAVE)

    def _call_roll(self) -> None:
        try:
            sizes = self._client.sync(
                self._client.scheduler.ncores, callback_timeout=_SECONDS_OF_SILENCE
            )
        except Exception as error:
            raise _scheduler_lost(error) from None
        for address in self._nodes.keys() - sizes.keys():
            self._lose(self._nodes[address])
        for address in sizes.keys() - self._nodes.keys():
            self._nodes[address] = _Node(address, sizes[address])
        self._most_nodes = max(self._most_nodes, len(sizes))

    def _call(self, node: _Node) -> None:
        if node.call or not (node.joined or self._may_join()):
            return
        count = min(node.size - len(node.tasks), len(self._queue))
        new = [self._queue.popleft() for _ in range(count)]
        node.tasks += new
        if not node.tasks:
            return
        if not node.joined:
            node.first_fits = {task.fits[0].key for task in new}
        parcel = None if node.joined else self._parcel
        node.call = self._submit(node, hosting.exchange, pickle.dumps(new), parcel, node.size)
        node.call.add_done_callback(lambda _: self._answered.put(node))

    def _may_join(self) -> bool:
        joining = sum(bool(node.call) and not node.joined for node in self._nodes.values())
        return joining < _MOST_JOINING

    def _submit(self, node: _Node, function: Callable[..., Any], *arguments: object) -> Future:
        key = f"recoexp-{uuid.uuid4().hex}"
        try:
            return self._client.submit(
                function, node.name, *arguments, key=key, workers=[node.address]
            )
        except Exception as error:
            raise _scheduler_lost(error) from None

    def _hear(self, node: _Node) -> None:
        if node.call is None:
            return
        try:
            events = json.loads(node.call.result(timeout=_SECONDS_TO_ANSWER))
        except (KilledWorker, CancelledError, OSError):
            events = None
        except Exception as error:
            raise RecoexpError(
                f"{node.address}: this node cannot run recoexp ({one_line(error)}). "
                "Install the same recoexp for the run, the scheduler and the nodes."
            ) from None
        if events is None:
            self._lose(node)
            return
        node.call, node.joined = None, True
        for event in events:
            self._handle(node, event)

    def _handle(self, node: _Node, event: Event) -> None:
        if event[0] == "record":
            self._sink(event[1])
            rests = (task.without({event[1]["key"]}) for task in node.tasks)
            node.tasks = [rest for rest in rests if rest.fits]
            self._losses_in_a_row = 0
        elif event[0] == "warning":
            log.warning("%s: %s", node.address, event[1])
        else:
            raise RecoexpError(f"{node.address}: {event[1]}")

    def _lose(self, node: _Node) -> None:
        del self._nodes[node.address]
        node.call = None
        if not node.tasks:
            return
        log.warning("%s: this node is lost, and its tasks go to another.", node.address)
        for task in node.tasks:
            if self._outlasts_nodes(task.fits[0], node):
                task = task.without({task.fits[0].key})
            if task.fits:
                self._queue.append(task)
        self._losses_in_a_row += 1
        if self._losses_in_a_row > 2 * MOST_LOSSES * self._most_nodes:
            raise RecoexpError(
                f"{self._losses_in_a_row} nodes in a row were lost before any fit ended. "
                "Give them more memory or a longer wall time. What was finished is kept."
            )

    def _outlasts_nodes(self, fit: Fit, node: _Node) -> bool:
        """A node's end is held only against a fit that had its whole life, and never fails it."""
        self._losses[fit.key] += fit.key in node.first_fits
        if self._losses[fit.key] < MOST_LOSSES:
            return False
        log.error(
            "The fit at %s is left undone, as %d new nodes were lost while it ran. "
            "Give them more memory or a longer wall time.",
            fit,
            MOST_LOSSES,
        )
        return True


def _scheduler_lost(error: Exception) -> RecoexpError:
    return RecoexpError(
        f"The Dask scheduler does not answer ({one_line(error)}). "
        "What was finished is kept: run the same command to go on."
    )
