"""The comparison: the same methods on the real ratings, or on a plain table."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recoexp.arrays import Floats
from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.data.splits import Split
from recoexp.errors import suggest
from recoexp.evaluation import strata
from recoexp.evaluation.cells import Cell
from recoexp.evaluation.holdouts import scale_is_stated, train_and_test
from recoexp.evaluation.records import CellCoordinates
from recoexp.evaluation.trial import Trial
from recoexp.execution.tasks import Fit, Task, Work
from recoexp.studies.base import Compute, Where, too_many
from recoexp.studies.compare.config import CompareConfig
from recoexp.studies.compare.records import CompareRecord, StratumScore
from recoexp.studies.method_study import MethodStudy

if TYPE_CHECKING:
    from recoexp.reporting.report import Report


class Compare(MethodStudy[CompareConfig]):
    Config = CompareConfig

    def problems(self) -> Iterator[Problem]:
        holdout = self.config.holdout
        split_count = sum(holdout.count(dataset) for dataset in self.datasets.values())
        yield from too_many("holdout", split_count * len(self.config.methods))
        for dataset in self.datasets.values():
            yield from self.suitability_problems(dataset, dataset.ratings)
            holdout_problems = list(holdout.problems(dataset))
            yield from holdout_problems
            if not holdout_problems:
                yield from self.config.selection_problems(
                    ("holdout", "selection"), dataset.name, holdout.fewest_training(dataset)
                )
        yield from self._unknown_strata()

    def _unknown_strata(self) -> Iterator[Problem]:
        if len(self.datasets) < len(self.config.datasets):
            return  # a data set that could not be read may have them
        known: list[str] = []
        for dataset in self.datasets.values():
            known += [name for name in _possible_strata(dataset) if name not in known]
        for i, name in enumerate(self.config.strata):
            if name not in known:
                yield ("strata", i), f'no data set has the stratum "{name}". {suggest(name, known)}'

    def tasks(self) -> list[Task]:
        config = self.config
        tasks = []
        for dataset in self.datasets.values():
            settings = (
                config.holdout.identity(),
                self._strata(dataset),
                self._has_single_split(dataset),
                scale_is_stated(dataset, config.datasets),
            )
            make_task = self.task_maker(dataset, config.evaluation, config.methods, *settings)
            cell = Cell.of(dataset.size)
            for repeat in range(1, config.holdout.count(dataset) + 1):
                at = CellCoordinates(dataset.name, cell, repeat)
                tasks.append(make_task(at.stored(), len(dataset.ratings)))
        return tasks

    def prepare(self, store: Path, tasks: list[Task], threads: int) -> Work:
        return self

    def import_methods(self) -> None:
        self.config.import_methods()

    def start(self, where: Where) -> Compute:
        """Build the split at these coordinates, and return what computes a fit on it."""
        config = self.config
        at = CellCoordinates.read(where)
        dataset = self.datasets[at.dataset]
        split = config.holdout.split(dataset, config.seed, at.repeat)
        train, test = train_and_test(dataset, split, config.datasets)
        trial = Trial((config.seed, at.repeat), train, test)
        levels = {name: _levels(name, dataset, split, trial) for name in self._strata(dataset)}

        def compute(fit: Fit) -> dict[str, Any]:
            outcome = config.evaluation.run(config.entry_of(fit), trial)
            losses = None
            if self._has_single_split(dataset):
                losses = {metric: score.influence for metric, score in outcome.scores.items()}
            record = CompareRecord(
                **dict(outcome.record),
                given_splits=len(dataset.splits),
                strata=self._score_strata(levels, trial, outcome.predictions),
                losses=losses,
            )
            return record.stored()

        return compute

    def _score_strata(
        self, levels: dict[str, strata.Levels], trial: Trial, predictions: Floats
    ) -> list[StratumScore]:
        # The metrics are sorted, because their order in the config is not in the fit's key.
        metrics = [metric for metric in self.config.evaluation.metrics if metric.on == "test"]
        metrics.sort(key=lambda metric: metric.name)
        scores = []
        for stratum, its_levels in levels.items():
            for row in strata.score_levels(its_levels, trial.test, predictions, metrics):
                scores.append(StratumScore(stratum=stratum, **row))
        return scores

    def _has_single_split(self, dataset: Dataset) -> bool:
        return self.config.holdout.count(dataset) == 1

    def _strata(self, dataset: Dataset) -> list[str]:
        """Those of the config's strata that this data set has."""
        return [name for name in self.config.strata if name in _possible_strata(dataset)]

    @staticmethod
    def report_class() -> "type[Report]":
        from recoexp.studies.compare.report import CompareReport

        return CompareReport


def _possible_strata(dataset: Dataset) -> list[str]:
    names = list(dataset.ratings.covariates.names)
    if not dataset.is_table:
        names += strata.COUNT_STRATA
    return names


def _levels(stratum: str, dataset: Dataset, split: Split, trial: Trial) -> strata.Levels:
    """The stratum's levels, each with the positions of its ratings among the test ratings."""
    if stratum in dataset.ratings.covariates.names:
        return strata.within(strata.covariate_levels(dataset.ratings, stratum), split.test)
    return strata.count_levels(trial, stratum)
