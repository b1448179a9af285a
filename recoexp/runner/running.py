"""From a config to its results: plan the fits, compute those that are missing, and publish."""

import logging
import math
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from recoexp.config import ConfigSource
from recoexp.errors import RecoexpError
from recoexp.execution.journal import Journal, read_records
from recoexp.execution.local import run_in_this_process, run_in_workers
from recoexp.execution.packing import Pickled
from recoexp.execution.plan import Plan
from recoexp.execution.tasks import (
    Failure,
    Fit,
    Record,
    Success,
    Task,
    Work,
    divided,
    shard,
    unfinished,
)
from recoexp.files import STORE
from recoexp.methods.sources import MethodSource, OwnSource
from recoexp.reporting.manifest import Manifest
from recoexp.reporting.results import StudyResults
from recoexp.runner.claims import claim
from recoexp.runner.executors import Executor, suits_this_process
from recoexp.runner.opening import describe_study, open_study
from recoexp.runner.own_files import OwnFiles, Preparation, WatchedWork
from recoexp.runner.progress import show_progress, time_to_expect
from recoexp.runner.publishing import begin, check_folder, publish
from recoexp.runner.reading import results_from_records
from recoexp.studies.base import Study
from recoexp.threads import one_thread

log = logging.getLogger(__name__)

_USUAL_CLUSTER = 32  # workers. Their number is known only as the nodes join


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
    own_files: OwnFiles

    @classmethod
    def open(cls, config: ConfigSource, folder: Path, part: Shard | None = None) -> Self:
        """Check the config, read the data, and see what the folder has. This writes nothing."""
        study = open_study(config)
        # This renews the digest of a method whose files changed, so it comes before the tasks.
        own_files = OwnFiles(folder / STORE, _own(study.config.method_sources()))
        tasks = [replace(task, timeout=study.config.fit_timeout) for task in study.tasks()]
        fits = [fit for task in tasks for fit in task.fits]
        manifest = describe_study(study, config)
        plan = Plan(manifest.stored(), fits)
        check_folder(folder, manifest)
        if part:
            tasks = shard(tasks, part.number, part.total)
        records = read_records(folder / STORE, {fit.key for task in tasks for fit in task.fits})
        done = {key for key, record in records.items() if isinstance(record, Success)}
        to_do = unfinished(tasks, done)
        for warning in study.warnings_on_time(to_do):
            log.warning("%s", warning)
        return cls(study, folder, manifest, plan, tasks, to_do, own_files)

    def tally(self, cores: int | None) -> str:
        """`cores` are those that will compute the fits, or None for a cluster."""
        total = sum(len(task.fits) for task in self.tasks)
        left = sum(len(task.fits) for task in self.to_do)
        text = f"{total:,} fits: {total - left:,} done, {left:,} to do."
        expected = self.study.expected_seconds(self.to_do) if left else None
        if expected and any(expected.of_tasks):
            text += f" {time_to_expect(expected, cores)}"
        return text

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
        log.info("%s", self.tally(None if executor.is_cluster else executor.cores))
        if not self.to_do:
            return True
        config = self.study.config
        work = self._prepare(executor.cores)

        fits = {fit.key: fit for task in self.to_do for fit in task.fits}
        waiting = {fit.key: task.cost / len(task.fits) for task in self.to_do for fit in task.fits}
        errors = []
        with (
            Journal(store) as journal,
            show_progress(len(waiting), sum(waiting.values())) as advance,
        ):

            def keep(record: Record) -> None:
                if isinstance(work, WatchedWork):
                    used = [config.source_of_fit(fits[record.key].where), config.preparing_source()]
                    record = self.own_files.accept(record, _own(used), self.plan.id)
                journal.append(record)
                advance(waiting.pop(record.key))
                if isinstance(record, Failure):
                    errors.append(record.error)

            if suits_this_process(executor, config.method_sources(), self.to_do):
                run_in_this_process(work, self.to_do, keep, cores=executor.cores)
            else:
                executor.run(work, self._tasks_for(executor), keep)
        if errors:
            log.error("%s fit(s) failed. The first: %s", f"{len(errors):,}", errors[0])
        return not errors and not waiting

    def _tasks_for(self, executor: Executor) -> list[Task]:
        """If splits are divided among the workers, the fits that may take longest come first."""
        tasks = divided(self.to_do, _USUAL_CLUSTER if executor.is_cluster else executor.cores)
        expected = self.study.expected_seconds(tasks) if len(tasks) > len(self.to_do) else None
        if expected is None:
            return tasks
        seconds = [known or math.inf for known in expected.of_tasks]
        return [tasks[i] for i in sorted(range(len(tasks)), key=lambda i: -seconds[i])]

    def _prepare(self, cores: int) -> Work:
        """The work for the fits that are left. It is watched if it runs the user's code."""
        sources = _own(self.study.config.method_sources())
        completion = self.study.config.preparing_source()
        if isinstance(completion, OwnSource):
            return WatchedWork(self._prepare_in_worker(completion, sources), sources)
        with one_thread():
            work = self.study.prepare(self.folder / STORE, self.to_do, cores)
        if sources:
            return WatchedWork(Pickled.of(work), sources)
        return work

    def _prepare_in_worker(self, completion: OwnSource, sources: list[OwnSource]) -> Pickled:
        """Returns the pickled work, which this process never opens."""
        log.info("Fitting aEst with %s.", completion)
        task = Task((Fit("preparation", {"completion": completion.name}),), cost=1)
        records: list[Record] = []
        # aEst is not kept in the store, where it could outlast the list of the files that it read.
        with tempfile.TemporaryDirectory(prefix="recoexp-") as scratch:
            preparation = Pickled.of(Preparation(self.study, Path(scratch), self.to_do))
            run_in_workers(WatchedWork(preparation, sources), [task], records.append, jobs=1)
        record = self.own_files.accept(records[0], [completion], self.plan.id)
        if isinstance(record, Failure):
            raise RecoexpError(f"The completion failed: {record.error}")
        return record.result["work"]


def _own(sources: Iterable[MethodSource | None]) -> list[OwnSource]:
    return [source for source in sources if isinstance(source, OwnSource)]
