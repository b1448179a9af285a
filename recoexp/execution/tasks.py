"""Fits, the tasks that group them, and the records that they leave."""

import heapq
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from recoexp.errors import one_line

# {"key": ..., "result": {...}} for a finished fit, or {"key": ..., "error": "..."}.
Record = dict[str, Any]
Sink = Callable[[Record], None]


class Fit(NamedTuple):
    """`key` covers all that the result depends on, and `where` holds its coordinates."""

    key: str
    where: dict[str, Any]

    def __str__(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.where.items())


@dataclass(frozen=True)
class Task:
    """Fits that share one split. `cost` is a guess at their work, in any one unit."""

    fits: tuple[Fit, ...]
    cost: float
    turn: int = 0  # earlier turns are run first
    timeout: float | None = None  # the seconds that each fit may take

    def without(self, keys: Container[str]) -> "Task":
        left = tuple(fit for fit in self.fits if fit.key not in keys)
        return replace(self, fits=left, cost=self.cost * len(left) / len(self.fits))


class Work(Protocol):
    """What is sent to each worker, once."""

    def import_methods(self) -> None:
        """Import the libraries that the fits will use."""

    def start(self, where: dict[str, Any]) -> Callable[[Fit], dict[str, Any]]:
        """Build the split at these coordinates, and return what computes a fit on it."""


def run_task(
    work: Work, task: Task, on_start: Callable[[], None] = lambda: None
) -> Iterator[Record]:
    """A record for each fit, in order. One that fails does not stop the rest.

    `on_start` is called as each fit begins, once its split is built.
    """
    compute = None
    for fit in task.fits:
        try:
            compute = compute or work.start(fit.where)
            on_start()
            record = {"key": fit.key, "result": compute(fit)}
        except Exception as error:
            record = failure(fit, one_line(error))
        yield record


def failure(fit: Fit, error: str) -> Record:
    return {"key": fit.key, "error": error}


def unfinished(tasks: Iterable[Task], done: Iterable[str]) -> list[Task]:
    """What is left, turn by turn, and costliest first so that workers finish together."""
    taken = set(done)
    left = []
    for task in tasks:
        rest = task.without(taken)
        if rest.fits:
            left.append(rest)
            # The same data under two names give the same keys, and are fitted once.
            taken.update(fit.key for fit in rest.fits)
    return sorted(left, key=lambda task: (task.turn, -task.cost))


def shard(tasks: list[Task], number: int, count: int) -> list[Task]:
    """Part `number` of `count`, from 1. Each task, costliest first, joins the lightest part."""
    loads = [(0.0, part) for part in range(1, min(count, len(tasks)) + 1)]
    chosen = []
    for task in sorted(tasks, key=lambda task: -task.cost):
        load, part = loads[0]
        heapq.heapreplace(loads, (load + task.cost, part))
        if part == number:
            chosen.append(task)
    return chosen
