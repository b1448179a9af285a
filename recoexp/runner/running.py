"""From a config to its results: plan the fits, compute those that are missing, and publish."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from recoexp.config import ConfigSource
from recoexp.execution.journal import Journal, read_records
from recoexp.execution.plan import Plan
from recoexp.execution.tasks import Failure, Record, Success, Task, shard, unfinished
from recoexp.files import STORE
from recoexp.reporting.manifest import Manifest
from recoexp.reporting.results import StudyResults
from recoexp.runner.claims import claim
from recoexp.runner.executors import Executor, is_small
from recoexp.runner.opening import describe_study, open_study
from recoexp.runner.progress import show_progress
from recoexp.runner.publishing import begin, check_folder, publish
from recoexp.runner.reading import results_from_records
from recoexp.studies.base import Study
from recoexp.threads import one_thread

log = logging.getLogger(__name__)

# Their time follows the number of ratings. `bayes_mf` is a sweep's usual completion.
_QUICK_METHODS = {"mean", "user_mean", "item_mean", "moments", "bias", "mf", "als", "bayes_mf"}


class Shard(NamedTuple):
    """One of several equal parts of a study, which separate commands compute."""

    number: int  # from 1
    total: int


def default_folder(config_file: Path) -> Path:
    return Path("results", config_file.stem)


@dataclass(frozen=True)
class Run:
    study: Study[Any]
    folder: Path
    manifest: Manifest
    plan: Plan
    tasks: list[Task]  # this run's part of the plan
    to_do: list[Task]  # what is left of them

    @classmethod
    def open(cls, config: ConfigSource, folder: Path, part: Shard | None = None) -> Self:
        """Check the config, read the data, and see what the folder has. This writes nothing."""
        study = open_study(config)
        tasks = [replace(task, timeout=study.config.fit_timeout) for task in study.tasks()]
        fits = [fit for task in tasks for fit in task.fits]
        manifest = describe_study(study, config)
        plan = Plan(manifest.stored(), fits)
        check_folder(folder, manifest)
        if part:
            tasks = shard(tasks, part.number, part.total)
        records = read_records(folder / STORE, {fit.key for task in tasks for fit in task.fits})
        done = {key for key, record in records.items() if isinstance(record, Success)}
        return cls(study, folder, manifest, plan, tasks, unfinished(tasks, done))

    @property
    def tally(self) -> str:
        total = sum(len(task.fits) for task in self.tasks)
        left = sum(len(task.fits) for task in self.to_do)
        return f"{total:,} fits: {total - left:,} done, {left:,} to do."

    @property
    def is_tiny(self) -> bool:
        """Whether what is left takes about as long as workers need to start, and cannot crash."""
        names = {source.name for source in self.study.config.method_sources()}
        return bool(names) and names <= _QUICK_METHODS and is_small(self.to_do)

    def compute_and_publish(self, executor: Executor, *, write: bool = True) -> StudyResults:
        """Compute what is missing, and make the tables. `write` puts them in the folder."""
        with claim(self.folder, self.plan.id):
            self._compute(executor)
            with one_thread():
                if write:
                    return publish(self.folder, self.plan, self.manifest, executor.cores)
                return results_from_records(self.folder, self.plan, self.manifest)

    def compute_shard(self, executor: Executor) -> bool:
        """Compute what is missing, and make no tables. Returns whether every fit succeeded."""
        with claim(self.folder, self.plan.id):
            return self._compute(executor)

    def _compute(self, executor: Executor) -> bool:
        """Store each fit as it ends. Returns whether every fit succeeded."""
        store = self.folder / STORE
        begin(self.folder, self.plan, self.manifest, will_fit=bool(self.to_do))
        log.info(self.tally)
        if not self.to_do:
            return True
        with one_thread():
            work = self.study.prepare(store, self.to_do, executor.cores)

        waiting = {fit.key: task.cost / len(task.fits) for task in self.to_do for fit in task.fits}
        errors = []
        with (
            Journal(store) as journal,
            show_progress(len(waiting), sum(waiting.values())) as advance,
        ):

            def keep(record: Record) -> None:
                journal.append(record)
                advance(waiting.pop(record.key))
                if isinstance(record, Failure):
                    errors.append(record.error)

            executor.run(work, self.to_do, keep)
        if errors:
            log.error("%s fit(s) failed. The first: %s", f"{len(errors):,}", errors[0])
        return not errors and not waiting
