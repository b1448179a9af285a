"""Starting a cluster's nodes, and replacing them as jobs end and hosts go down.

dask-jobqueue's clusters cannot do this for us, because they never ask the batch system about a job.
`scale` does not replace a job that has ended. `adapt` replaces one whose node had joined, but waits
for ever, with no message, for one that fails as it starts or can never leave the queue. The code
that notices those also replaces lost nodes, and serves SSH hosts as well.
"""

import itertools
import logging
import time
from collections.abc import Container
from dataclasses import dataclass

from recoexp.errors import RecoexpError
from recoexp.execution.cluster.launcher import Launcher, LaunchError
from recoexp.execution.signals import uninterrupted

log = logging.getLogger(__name__)

MOST_FAILED_STARTS = 3
_SECONDS_BEFORE_RETRY = 30
_MOST_SECONDS_BETWEEN_QUERIES = 60  # a batch system has many users, so we ask it ever more rarely


@dataclass
class _Slot:
    """Room for one node: an SSH host, or one of the jobs that may run at a time."""

    number: int
    node_name: str | None = None  # None while the slot is empty
    label: str = ""  # what the user knows the node by, such as "Job 41"
    has_joined: bool = False
    started_at: float = 0.0
    next_step_at: float = 0.0
    failed_starts: int = 0  # in a row


class Fleet:
    def __init__(self, launcher: Launcher, size: int) -> None:
        self._launcher = launcher
        self._slots = [_Slot(number) for number in range(size)]
        self._node_numbers = itertools.count(1)
        self._any_has_joined = False
        self._last_warning = ""

    def replace_missing(self, connected: Container[str | None]) -> None:
        """Take the next step for each slot whose node is not among the `connected` names."""
        for slot in list(self._slots):
            if slot.node_name in connected:
                slot.has_joined = True
                slot.failed_starts = 0
                self._any_has_joined = True
            elif slot.has_joined:
                self._stop_node(slot, seconds_until_restart=0)
            elif time.monotonic() < slot.next_step_at:
                continue
            elif slot.node_name is None:
                self._start_node(slot)
            else:
                self._check_starting_node(slot, slot.node_name)

    def stop(self) -> None:
        self._launcher.stop([slot.node_name for slot in self._slots if slot.node_name])

    def _start_node(self, slot: _Slot) -> None:
        name = f"node-{next(self._node_numbers)}"
        try:
            with uninterrupted():
                slot.label = self._launcher.start(slot.number, name)
                slot.node_name = name
                slot.started_at = time.monotonic()
        except LaunchError as error:
            self._on_failed_start(slot, str(error))

    def _check_starting_node(self, slot: _Slot, name: str) -> None:
        failure = self._launcher.failure(name)
        if failure:
            self._on_failed_start(slot, f"{slot.label} {failure}")
            return
        now = time.monotonic()
        waited = now - slot.started_at
        slot.next_step_at = now + min(1 + waited / 2, _MOST_SECONDS_BETWEEN_QUERIES)

    def _stop_node(self, slot: _Slot, seconds_until_restart: float) -> None:
        with uninterrupted():
            if slot.node_name is not None:
                self._launcher.stop([slot.node_name])
            slot.node_name = None
            slot.has_joined = False
            slot.next_step_at = time.monotonic() + seconds_until_restart

    def _on_failed_start(self, slot: _Slot, message: str) -> None:
        self._stop_node(slot, _SECONDS_BEFORE_RETRY)
        slot.failed_starts += 1
        all_have_failed = all(other.failed_starts > 0 for other in self._slots)
        if slot.failed_starts >= MOST_FAILED_STARTS:
            self._slots.remove(slot)
        # If no node has ever joined, the cluster file is the likely cause, and a retry is no use.
        if not self._slots or (all_have_failed and not self._any_has_joined):
            raise RecoexpError(f"No worker could be started. {message}")
        if message != self._last_warning:
            log.warning("%s", message)
        self._last_warning = message
