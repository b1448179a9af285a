"""Feature selection: order the features by p-value, and judge each first few by prediction."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from recoexp.arrays import Floats
from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.data.scale import Scale
from recoexp.errors import TooLargeError
from recoexp.evaluation.holdouts import Holdout, scale_is_stated, train_and_test
from recoexp.evaluation.metrics import Metric, Score
from recoexp.execution.tasks import Task
from recoexp.resources import require_memory
from recoexp.studies.base import Compute, Study, StudyConfig, Where, too_many
from recoexp.studies.method_study import Metrics
from recoexp.studies.select.features import Features
from recoexp.studies.select.selection import Ranking, nested_predictions, rank

if TYPE_CHECKING:
    from recoexp.reporting.report import Report

MOST_FEATURES = 1000
ALL_ROWS = 0  # the `repeat` of the fit that holds nothing out
_COPIES = 6  # of the dense features, while they are factorised


class SelectConfig(StudyConfig):
    holdout: Holdout = Holdout()
    rank_on: Literal["training", "all"] = "training"
    metrics: Metrics = ["mae"]  # noqa: RUF012

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.holdout.selection is not None:
            yield ("holdout", "selection"), "this is for tuning methods. Remove it."
        for i, name in enumerate(self.metrics):
            if Metric.named(name).on != "test":
                yield ("metrics", i), f"{name} does not judge the holdout. Use one such as mae."

    def resolved(self) -> dict[str, Any]:
        return super().resolved() | {"holdout": self.holdout.resolved()}


class Select(Study[SelectConfig]):
    Config = SelectConfig

    def __init__(self, config: SelectConfig, datasets: dict[str, Dataset]) -> None:
        super().__init__(config, datasets)
        self._features = {
            name: Features.of(dataset.ratings.columns(), len(dataset.ratings))
            for name, dataset in datasets.items()
        }
        self._rankings: dict[str, Ranking] = {}

    def problems(self) -> Iterator[Problem]:
        holdout = self.config.holdout
        yield from too_many("holdout", sum(map(holdout.count, self.datasets.values())))
        for dataset in self.datasets.values():
            if reason := _why_unsuitable(self._features[dataset.name]):
                yield self.at(dataset), f"{dataset.name} {reason}"
            else:
                yield from list(holdout.problems(dataset)) or self._size_problems(dataset)
            for i, name in enumerate(self.config.metrics):
                if reason := Metric.named(name).why_unsuitable(dataset.ratings.scale):
                    yield ("metrics", i), f"{name} does not apply to {dataset.name}: {reason}"

    def _size_problems(self, dataset: Dataset) -> Iterator[Problem]:
        count = len(self._features[dataset.name].names)
        if (rows := self.config.holdout.fewest_training(dataset)) < count + 2:
            yield (
                self.at(dataset),
                f"{dataset.name} has too few rows: {count:,} feature(s) need {count + 2:,} "
                f"training rows, and the holdout leaves {rows:,}. List fewer covariates, or hold "
                "out less.",
            )
        what = f"{dataset.name}, with {count:,} features,"
        try:
            require_memory(8 * _COPIES * len(dataset.ratings) * count, what, "List fewer.")
        except TooLargeError as error:
            yield self.at(dataset), str(error)

    def tasks(self) -> list[Task]:
        config, tasks = self.config, []
        for dataset in self.datasets.values():
            stated = scale_is_stated(dataset, config.datasets)
            settings = config.holdout.identity(), config.rank_on, sorted(config.metrics), stated
            whole, split = self.keyed(dataset), self.keyed(dataset, *settings)
            cost = len(dataset.ratings) * len(self._features[dataset.name].names)
            for repeat in range(config.holdout.count(dataset) + 1):
                fit = whole if repeat == ALL_ROWS else split
                tasks.append(Task((fit({"dataset": dataset.name, "repeat": repeat}),), cost))
        return tasks

    def start(self, where: Where) -> Compute:
        name, repeat = where["dataset"], where["repeat"]
        if repeat == ALL_ROWS:
            return lambda fit: {"features": self._ranking(name).rows(self._features[name])}
        return lambda fit: self._score(self.datasets[name], repeat)

    def _ranking(self, name: str) -> Ranking:
        """On all rows. Each worker computes it once."""
        if name not in self._rankings:
            features, target = self._features[name], self.datasets[name].ratings.values
            self._rankings[name] = rank(features, target, *map(np.arange, features.values.shape))
        return self._rankings[name]

    def _score(self, dataset: Dataset, repeat: int) -> dict[str, Any]:
        config, features = self.config, self._features[dataset.name]
        split = config.holdout.split(dataset, config.seed, repeat)
        order, target = self._ranking(dataset.name).order, dataset.ratings.values
        if config.rank_on == "training":
            candidates = np.sort(order)  # forgets the order that the test rows had a say in
            ranked = rank(features, target, split.train, candidates).order
            order = np.concatenate([ranked, np.setdiff1d(candidates, ranked)])
        predictions = nested_predictions(features, target, split, order)
        train, test = train_and_test(dataset, split, config.datasets)
        scores = _scores(predictions, train.scale, test, sorted(config.metrics))
        return {
            "n_train": len(split.train),
            "n_test": len(split.test),
            "given_splits": len(dataset.splits),
            "order": [features.names[j] for j in order],
            "scores": list(scores),
        }

    @staticmethod
    def report() -> "type[Report]":
        from recoexp.studies.select.report import SelectReport

        return SelectReport


def _why_unsuitable(features: Features) -> str | None:
    if (count := len(features.names)) > MOST_FEATURES:
        name, most = Counter(features.covariates).most_common(1)[0]
        return (
            f"makes {count:,} features, over the limit of {MOST_FEATURES:,}, and {most:,} come "
            f'from "{name}". List fewer covariates.'
        )
    values = features.values
    if not (count and (values.nanmin(axis=0).toarray() < values.nanmax(axis=0).toarray()).any()):
        return "has no covariate that varies. List some under covariates, or join users or items."
    return None


def _scores(
    predictions: Iterable[Floats], scale: Scale, test: Ratings, metrics: list[str]
) -> Iterator[dict[str, Any]]:
    """For each size from 0. The standard errors, from the rows' losses, serve a single split."""
    baselines: dict[str, Score] = {}
    for size, predicted in enumerate(predictions):
        for name in metrics:
            score = Metric.named(name).score(test.values, scale.clip(predicted), test.scale)
            baseline = baselines.setdefault(name, score)
            change = Score(score.value - baseline.value, score.influence - baseline.influence)
            row = {"size": size, "metric": name, "value": score.value, "value_se": score.se}
            yield row | {"change": change.value, "change_se": change.se}
