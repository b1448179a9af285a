"""From a study to its stored results: plan, then compute what is missing."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from recoexp.execution.journal import Journal, read_records
from recoexp.execution.plan import Plan
from recoexp.execution.tasks import Record, Sink, Task, Work, shard, unfinished
from recoexp.files import STORE
from recoexp.runner.earlier import mark_if_stale
from recoexp.runner.publishing import check_folder
from recoexp.studies.base import Study
from recoexp.studies.manifests import describe_run

log = logging.getLogger(__name__)

# Computes the tasks, and gives each fit's record to the sink.
Executor = Callable[[Work, list[Task], Sink], None]
# Given the number of fits and their cost, it yields what to call with each one's cost.
Progress = Callable[[int, float], AbstractContextManager[Callable[[float], None]]]


@dataclass(frozen=True)
class Run:
    """`tasks` are this run's part of the plan, and `to_do` is what is left of them."""

    study: Study[Any]
    folder: Path
    plan: Plan
    tasks: list[Task]
    to_do: list[Task]

    @classmethod
    def of(
        cls, study: Study[Any], config: Path, folder: Path, part: tuple[int, int] | None
    ) -> Self:
        """This writes nothing."""
        tasks = [replace(task, timeout=study.config.fit_timeout) for task in study.tasks()]
        plan = Plan(describe_run(study, config), [fit for task in tasks for fit in task.fits])
        check_folder(folder, plan.manifest)
        tasks = shard(tasks, *part) if part else tasks
        records = read_records(folder / STORE, {fit.key for task in tasks for fit in task.fits})
        done = {key for key, record in records.items() if "result" in record}
        return cls(study, folder, plan, tasks, unfinished(tasks, done))

    @property
    def tally(self) -> str:
        total, left = (sum(len(task.fits) for task in each) for each in (self.tasks, self.to_do))
        return f"{total:,} fits: {total - left:,} done, {left:,} to do."

    def compute(self, execute: Executor, progress: Progress) -> tuple[list[Record], int]:
        """Store each fit as it finishes. Returns those that failed, and how many never ended.

        The caller holds the folder's `claim`.
        """
        store = self.folder / STORE
        mark_if_stale(self.folder, self.plan)
        self.plan.save(store)
        costs = {fit.key: task.cost / len(task.fits) for task in self.to_do for fit in task.fits}
        log.info(self.tally)
        if not costs:
            return [], 0
        self.study.prepare(store, self.to_do)
        failed = []
        with Journal(store) as journal, progress(len(costs), sum(costs.values())) as advance:

            def keep(record: Record) -> None:
                journal.append(record)
                advance(costs.pop(record["key"]))
                if "error" in record:
                    failed.append(record)

            execute(self.study, self.to_do, keep)
        return failed, len(costs)
