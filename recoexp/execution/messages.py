"""What a run's processes tell each other, besides tasks and records."""

import logging
from dataclasses import dataclass
from enum import Enum, auto

from recoexp.errors import RecoexpError


class WorkerStatus(Enum):
    """A worker reports these steps, so that its parent can time each fit."""

    READY = auto()
    FIT_STARTED = auto()
    COMPILATION_STARTED = auto()
    COMPILATION_ENDED = auto()


@dataclass(frozen=True)
class Cores:
    """How many a worker may use from now on."""

    count: int


@dataclass(frozen=True)
class Notice:
    """Something to tell the user, after which the run goes on."""

    text: str
    level: int = logging.WARNING


@dataclass(frozen=True)
class Fatal:
    """An error that ends the run. The process or thread that gets this raises it."""

    text: str
    error_class: type[RecoexpError] = RecoexpError


@dataclass(frozen=True)
class NodeLost:
    """A node that worked for this run has left the cluster."""

    address: str


@dataclass(frozen=True)
class LeftUndone:
    """So many nodes were lost during this fit that it is not tried again in this run."""

    key: str


@dataclass(frozen=True)
class Finished:
    """A run on a cluster has sent all of its records, and has stopped its nodes."""
