"""Fits, the tasks that group them, and the records that they leave."""

import hashlib
import heapq
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from recoexp.cores import MOST_RATINGS_TO_COPY
from recoexp.errors import one_line


class Fit(NamedTuple):
    """One result to compute.

    `key` is a digest of everything that the result depends on. `where` holds the coordinates that
    the tables show, such as the method and the repeat.
    """

    key: str
    where: dict[str, Any]

    def __str__(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.where.items())


@dataclass(frozen=True)
class Task:
    """Fits that share one split, so that a worker builds the split only once."""

    fits: tuple[Fit, ...]
    cost: float  # a guess at the work, in a unit that all tasks of a study share
    turn: int = 0  # tasks of an earlier turn are run first
    timeout: float | None = None  # the seconds that each fit may take
    ratings: float = 0  # in its split

    def without(self, keys: Container[str]) -> "Task":
        left = tuple(fit for fit in self.fits if fit.key not in keys)
        return replace(self, fits=left, cost=self.cost * len(left) / len(self.fits))


@dataclass(frozen=True)
class Success:
    """The record of a fit that gave a result."""

    key: str
    result: dict[str, Any]


@dataclass(frozen=True)
class Failure:
    """The record of a fit that raised an error, ran out of time or kept killing its worker."""

    key: str
    error: str


Record = Success | Failure
# A function that is given each record as soon as its fit has ended.
Sink = Callable[[Record], None]


class Work(Protocol):
    """The data and the code that compute a study's fits. Each worker is sent this once."""

    def import_methods(self) -> None:
        """Import the libraries that the fits will use."""

    def start(self, where: dict[str, Any]) -> Callable[[Fit], dict[str, Any]]:
        """Build the split at these coordinates, and return a function that computes a fit on it."""


def run_task(
    work: Work, task: Task, on_start: Callable[[], None] = lambda: None
) -> Iterator[Record]:
    """Yield a record for each fit, in order. A fit that fails does not stop the rest.

    `on_start` is called as each fit begins, after its split has been built.
    """
    compute = None
    for fit in task.fits:
        record: Record
        try:
            if compute is None:
                compute = work.start(fit.where)
            on_start()
            record = Success(fit.key, compute(fit))
        except Exception as error:
            record = Failure(fit.key, one_line(error))
        yield record


def unfinished(tasks: Iterable[Task], done: Iterable[str]) -> list[Task]:
    """Return the tasks without the fits whose keys are in `done`, in the order to run them.

    Within a turn the costliest tasks come first, so that the workers finish at about the same time.
    A task's fits run in an order that is random, but the same in every run. A fit is a little
    slower when it comes first, so the config's order would show in the run times.
    """
    taken = set(done)
    left = []
    for task in tasks:
        rest = task.without(taken)
        if rest.fits:
            shuffled = sorted(rest.fits, key=_hash_of_coordinates)
            left.append(replace(rest, fits=tuple(shuffled)))
            # The same data under two names give the same keys, and are fitted once.
            taken.update(fit.key for fit in rest.fits)
    return sorted(left, key=lambda task: (task.turn, -task.cost))


def _hash_of_coordinates(fit: Fit) -> bytes:
    return hashlib.sha256(ascii(fit.where).encode()).digest()


def divided(tasks: list[Task], workers: int) -> list[Task]:
    """If they are too few for the workers, a task for each fit. A large split is not divided."""
    if len(tasks) >= workers:
        return tasks
    parts = []
    for task in tasks:
        if task.ratings > MOST_RATINGS_TO_COPY:
            parts.append(task)
        else:
            parts += [
                replace(task, fits=(fit,), cost=task.cost / len(task.fits)) for fit in task.fits
            ]
    return parts


def shard(tasks: list[Task], number: int, count: int) -> list[Task]:
    """Split the tasks into `count` parts of about equal cost, and return part `number`, from 1.

    Each task in turn, costliest first, joins the part that has the lowest cost so far.
    """
    tasks = divided(tasks, count)
    loads = [(0.0, part) for part in range(1, min(count, len(tasks)) + 1)]
    chosen = []
    for task in sorted(tasks, key=lambda task: -task.cost):
        load, part = loads[0]
        heapq.heapreplace(loads, (load + task.cost, part))
        if part == number:
            chosen.append(task)
    return chosen
