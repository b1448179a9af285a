"""Keeping a node in each of a cluster's places, as jobs end and hosts go down."""

import itertools
import logging
import time
from collections.abc import Container
from dataclasses import dataclass

from recoexp.errors import RecoexpError
from recoexp.execution.cluster.launcher import Launcher, LaunchError
from recoexp.execution.signals import uninterrupted

log = logging.getLogger(__name__)

MOST_FALSE_STARTS = 3
_SECONDS_BEFORE_RETRY = 30
_SECONDS_BETWEEN_QUERIES = 60  # at most; a batch system is shared by many


@dataclass
class _Place:
    number: int
    name: str | None = None  # of its node, once started
    label: str = ""
    joined: bool = False
    started: float = 0.0
    due: float = 0.0
    false_starts: int = 0


class Fleet:
    def __init__(self, launcher: Launcher, size: int) -> None:
        self._launcher = launcher
        self._places = [_Place(number) for number in range(size)]
        self._names = (f"node-{number}" for number in itertools.count(1))
        self._proven = False  # whether any node has joined
        self._last_warning = ""

    def tend(self, present: Container[str | None]) -> None:
        """`present` holds the names of the nodes that the scheduler has."""
        for place in list(self._places):
            if place.name in present:
                place.joined, place.false_starts, self._proven = True, 0, True
            elif place.joined:
                self._vacate(place, 0)
            elif time.monotonic() < place.due:
                continue
            elif place.name:
                self._check(place, place.name)
            else:
                self._fill(place)

    def stop(self) -> None:
        self._launcher.stop([place.name for place in self._places if place.name])

    def _fill(self, place: _Place) -> None:
        name = next(self._names)
        try:
            with uninterrupted():
                place.label = self._launcher.start(place.number, name)
                place.name, place.started = name, time.monotonic()
        except LaunchError as error:
            self._false_start(place, str(error))

    def _check(self, place: _Place, name: str) -> None:
        failure = self._launcher.failure(name)
        if failure:
            self._false_start(place, f"{place.label} {failure}")
        else:
            now = time.monotonic()
            place.due = now + min(1 + (now - place.started) / 2, _SECONDS_BETWEEN_QUERIES)

    def _vacate(self, place: _Place, delay: float) -> None:
        with uninterrupted():
            self._launcher.stop([place.name] if place.name else [])
            place.name, place.joined, place.due = None, False, time.monotonic() + delay

    def _false_start(self, place: _Place, message: str) -> None:
        """Until some node has joined, the cluster file is the likely cause: do not insist."""
        self._vacate(place, _SECONDS_BEFORE_RETRY)
        place.false_starts += 1
        hopeless = not self._proven and all(each.false_starts for each in self._places)
        if place.false_starts >= MOST_FALSE_STARTS:
            self._places.remove(place)
        if hopeless or not self._places:
            raise RecoexpError(f"No worker could be started. {message}")
        if message != self._last_warning:
            log.warning("%s", message)
        self._last_warning = message
