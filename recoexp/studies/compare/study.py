"""The comparison: the same methods on the real ratings, or on a plain table."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from recoexp.config import distinct
from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.errors import suggest
from recoexp.evaluation import strata
from recoexp.evaluation.cells import Cell
from recoexp.evaluation.real_trials import RealSplit, scale_is_stated
from recoexp.evaluation.records import CellCoordinates, FitRecord
from recoexp.evaluation.scoring import Scorer
from recoexp.evaluation.trial import Trial
from recoexp.execution.tasks import Fit, Task, Work
from recoexp.seeds import digest
from recoexp.studies.base import Compute, Where, too_many
from recoexp.studies.compare.records import CompareRecord, StratumScore, ids_of, saved_rows
from recoexp.studies.method_study import MethodStudy, MethodStudyConfig, Metrics


def _one_name_as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [value]
    return value


Strata = Annotated[list[str], BeforeValidator(_one_name_as_list), AfterValidator(distinct)]
SavedName = Literal["predictions", "recommendations", "per_user"]
Save = Annotated[list[SavedName], BeforeValidator(_one_name_as_list), AfterValidator(distinct)]


class CompareConfig(MethodStudyConfig):
    metrics: Metrics = ["mae", "rmse"]  # noqa: RUF012
    strata: Strata = []  # noqa: RUF012
    save: Save = []  # noqa: RUF012

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from self.holdout.needless_repeats()
        metrics = self.evaluation.metrics
        for i, metric in enumerate(metrics):
            if metric.on == "hidden":
                yield ("metrics", i), f"{metric.name} needs hidden ratings, which only a sweep has."
        if self.strata and metrics and all(metric.on == "train" for metric in metrics):
            yield ("strata",), "strata divide the test ratings. Add a metric on those, such as mae."


class Compare(MethodStudy[CompareConfig]):
    Config = CompareConfig

    def __init__(self, config: CompareConfig, datasets: dict[str, Dataset]) -> None:
        super().__init__(config.for_real_data(datasets.values()), datasets)

    def problems(self) -> Iterator[Problem]:
        holdout = self.config.holdout
        split_count = sum(holdout.count(dataset) for dataset in self.datasets.values())
        yield from too_many("holdout", split_count * len(self.config.methods))
        for dataset in self.datasets.values():
            yield from self.suitability_problems(dataset, dataset.ratings)
            yield from list(holdout.problems(dataset)) or self._selection_problems(dataset)
            for i, name in enumerate(self.config.save):
                if dataset.is_table and name != "predictions":
                    yield ("save", i), f"{dataset.name} is a plain table, and has no users."
        yield from self.problems_with_likes()
        yield from self._unknown_strata()

    def _selection_problems(self, dataset: Dataset) -> Iterator[Problem]:
        """Random splits all have one size, and the first fold leaves the fewest for training."""
        holdout = self.config.holdout
        count = holdout.count(dataset) if holdout.kind == "given" or holdout.windows else 1
        key = ("holdout", "selection")
        for size in self.config.selection_sizes:
            for number in range(1, count + 1):
                split = self.config.real_split(dataset, number)
                yield from split.selection_problems(key, dataset.name, split.train, size)

    def notes(self, dataset: Dataset) -> list[str]:
        return [*super().notes(dataset), *self.real_data_notes(dataset)]

    def facts_for_the_report(self) -> dict[str, Any]:
        return super().facts_for_the_report() | self.real_data_facts()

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
            settings: list[object] = [
                config.holdout.identity(),
                self._strata(dataset),
                self._has_single_split(dataset),
                scale_is_stated(dataset, config.datasets),
            ]
            if config.save:  # a record then holds the IDs, which the data's checksum does not cover
                settings += [sorted(config.save), digest(ids_of(dataset))]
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
        split = self.config.real_split(dataset, at.repeat)
        trial = split.trial(with_lists="recommendations" in config.save)
        levels = {name: _levels(name, split, trial) for name in self._strata(dataset)}
        # The metrics are sorted, because their order in the config is not in the fit's key.
        metrics = sorted(config.evaluation.metrics, key=lambda metric: metric.name)
        on_test = [metric for metric in metrics if metric.on in ("test", "lists")]

        def extend(record: FitRecord, scorer: Scorer) -> CompareRecord:
            stratum_scores = []
            for stratum, its_levels in levels.items():
                for row in strata.score_levels(its_levels, scorer, on_test):
                    stratum_scores.append(StratumScore(stratum=stratum, **row))
            losses = None
            if self._has_single_split(dataset):
                losses = {metric.name: scorer.score(metric).influence for metric in metrics}
            saved = None
            if config.save:
                saved = saved_rows(config.save, split, scorer, metrics)
            return CompareRecord(
                **dict(record),
                strata=stratum_scores,
                losses=losses,
                saved=saved,
            )

        def compute(fit: Fit) -> dict[str, Any]:
            return config.evaluation.run(config.entry_of(fit), trial, extend).stored()

        return compute

    def _has_single_split(self, dataset: Dataset) -> bool:
        return self.config.holdout.count(dataset) == 1

    def _strata(self, dataset: Dataset) -> list[str]:
        """Those of the config's strata that this data set has."""
        return [name for name in self.config.strata if name in _possible_strata(dataset)]


def _possible_strata(dataset: Dataset) -> list[str]:
    names = list(dataset.ratings.covariates.names)
    if not dataset.is_table:
        names += strata.COUNT_STRATA
    return names


def _levels(stratum: str, split: RealSplit, trial: Trial) -> strata.Levels:
    """The stratum's levels, each with the positions of its ratings among the test ratings."""
    ratings = split.dataset.ratings
    if stratum in ratings.covariates.names:
        return strata.within(strata.covariate_levels(ratings, stratum), split.positions.test)
    return strata.count_levels(trial, stratum)
