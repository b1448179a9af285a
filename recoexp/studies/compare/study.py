"""The comparison: the same methods on the real ratings, or on a plain table."""

import base64
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from recoexp.config import distinct
from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.errors import suggest
from recoexp.evaluation import strata
from recoexp.evaluation.holdouts import scale_is_stated, train_and_test
from recoexp.evaluation.trial import Trial
from recoexp.execution.tasks import Fit, Task
from recoexp.studies.base import Compute, Where, too_many
from recoexp.studies.method_study import MethodStudy, MethodStudyConfig, Metrics

if TYPE_CHECKING:
    from recoexp.reporting.report import Report


class CompareConfig(MethodStudyConfig):
    metrics: Metrics = ["mae", "rmse"]  # noqa: RUF012
    strata: Annotated[
        list[str],
        BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
        AfterValidator(distinct),
    ] = []  # noqa: RUF012

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        metrics = self.evaluation.metrics
        for i, metric in enumerate(metrics):
            if metric.needs_hidden:
                yield ("metrics", i), f"{metric.name} needs hidden ratings, which only a sweep has."
        if self.strata and metrics and all(metric.on == "train" for metric in metrics):
            yield ("strata",), "strata divide the test ratings. Add a metric on those, such as mae."


class Compare(MethodStudy[CompareConfig]):
    Config = CompareConfig

    def problems(self) -> Iterator[Problem]:
        config, holdout = self.config, self.config.holdout
        splits = sum(map(holdout.count, self.datasets.values()))
        yield from too_many("holdout", splits * len(config.methods))
        for dataset in self.datasets.values():
            yield from self.suitability_problems(dataset, dataset.ratings)
            yield from list(holdout.problems(dataset)) or config.selection_problems(
                ("holdout", "selection"), dataset.name, holdout.fewest_training(dataset)
            )
        known = dict.fromkeys(name for each in self.datasets.values() for name in _strata_of(each))
        for i, name in enumerate(config.strata):
            if name not in known and len(self.datasets) == len(config.datasets):
                yield ("strata", i), f'no data set has the stratum "{name}". {suggest(name, known)}'

    def tasks(self) -> list[Task]:
        config, tasks = self.config, []
        for dataset in self.datasets.values():
            count = config.holdout.count(dataset)
            settings = (
                config.holdout.identity(),
                self._strata(dataset),
                count == 1,
                scale_is_stated(dataset, config.datasets),
            )
            task = self.task_maker(dataset, config.evaluation, config.methods, *settings)
            where = {"dataset": dataset.name, **dataset.size}
            tasks += [task(where | {"repeat": i + 1}, len(dataset.ratings)) for i in range(count)]
        return tasks

    def start(self, where: Where) -> Compute:
        config, dataset = self.config, self.datasets[where["dataset"]]
        split = config.holdout.split(dataset, config.seed, where["repeat"])
        train, test = train_and_test(dataset, split, config.datasets)
        trial = Trial((config.seed, where["repeat"]), train, test)
        levels = {
            name: strata.within(strata.covariate_levels(dataset.ratings, name), split.test)
            if name in dataset.ratings.covariates.names
            else strata.count_levels(trial, name)
            for name in self._strata(dataset)
        }
        evaluation = config.evaluation
        on_test = sorted((m for m in evaluation.metrics if m.on == "test"), key=lambda m: m.name)

        def compute(fit: Fit) -> dict[str, Any]:
            outcome = evaluation.run(self.entries[fit.where["method"]], trial)
            record = outcome.record | {"given_splits": len(dataset.splits)}
            record["strata"] = [
                {"stratum": name, **row}
                for name, each in levels.items()
                for row in strata.score_levels(each, trial.test, outcome.predictions, on_test)
            ]
            if config.holdout.count(dataset) == 1:  # no spread between splits to take se from
                record["losses"] = {
                    name: base64.b64encode(score.influence.astype("<f8").tobytes()).decode()
                    for name, score in outcome.scores.items()
                }
            return record

        return compute

    def _strata(self, dataset: Dataset) -> list[str]:
        return [name for name in self.config.strata if name in _strata_of(dataset)]

    @staticmethod
    def report() -> "type[Report]":
        from recoexp.studies.compare.report import CompareReport

        return CompareReport


def _strata_of(dataset: Dataset) -> list[str]:
    return [*dataset.ratings.covariates.names, *(() if dataset.is_table else strata.COUNTED)]
