"""Feature selection: order the features by p-value, and score the first 1, 2, 3, ... of them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np

from recoexp.arrays import Array, Floats
from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.errors import TooLargeError
from recoexp.evaluation.holdouts import Holdout
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.rating_scores import Score
from recoexp.evaluation.real_trials import RealSplit, intervals_by_user, scale_is_stated
from recoexp.execution.tasks import Task, Work
from recoexp.resources import require_memory
from recoexp.studies.base import Compute, Study, StudyConfig, Where, too_many
from recoexp.studies.method_study import Metrics
from recoexp.studies.select.features import Features
from recoexp.studies.select.records import (
    ALL_ROWS,
    AllRowsRecord,
    DroppedFeature,
    OrderedFeature,
    SizeScore,
    SplitRecord,
)
from recoexp.studies.select.selection import (
    FeatureOrder,
    Training,
    nested_predictions,
    order_by_p_value,
)

MOST_FEATURES = 1000
_COPIES = 3  # of the dense features, at most


class SelectConfig(StudyConfig):
    holdout: Holdout = Holdout()
    rank_on: Literal["training", "all"] = "training"
    metrics: Metrics = ["mae"]  # noqa: RUF012

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from self.holdout.needless_repeats()
        if self.holdout.key_that_needs_histories:
            yield ("holdout",), f"{self.holdout.key_that_needs_histories} is for top-N lists."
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
        self._orders_on_all_rows: dict[str, FeatureOrder] = {}

    def problems(self) -> Iterator[Problem]:
        splits = sum(self.config.holdout.count(dataset) for dataset in self.datasets.values())
        yield from too_many("holdout", splits)
        for dataset in self.datasets.values():
            yield from self._data_problems(dataset)
            for i, name in enumerate(self.config.metrics):
                reason = Metric.named(name).why_unsuitable(dataset.ratings)
                if reason:
                    yield ("metrics", i), f"{name} does not apply to {dataset.name}: {reason}"

    def _data_problems(self, dataset: Dataset) -> list[Problem]:
        """Each check makes sense only if those before it have passed."""
        reason = _why_unsuitable(self._features[dataset.name])
        if reason:
            return [(self.config_key(dataset), f"{dataset.name} {reason}")]
        holdout_problems = list(self.config.holdout.problems(dataset))
        if holdout_problems:
            return holdout_problems
        return list(self._size_problems(dataset))

    def _size_problems(self, dataset: Dataset) -> Iterator[Problem]:
        count = len(self._features[dataset.name].names)
        training_rows = self.config.holdout.fewest_training(dataset)
        if training_rows < count + 2:
            yield (
                self.config_key(dataset),
                f"{dataset.name} has too few rows: {count:,} feature(s) need {count + 2:,} "
                f"training rows, and the holdout leaves {training_rows:,}. List fewer covariates, "
                "or hold out less.",
            )
        needed = 8 * _COPIES * len(dataset.ratings) * count
        what = f"{dataset.name}, with {count:,} features,"
        try:
            require_memory(needed, what, "List fewer covariates.")
        except TooLargeError as error:
            yield self.config_key(dataset), str(error)

    def tasks(self) -> list[Task]:
        config = self.config
        tasks = []
        for dataset in self.datasets.values():
            cost = len(dataset.ratings) * len(self._features[dataset.name].names)
            # The fit on all rows depends on no setting, so it is kept when one changes.
            all_rows_fit = self.fit_maker(dataset)({"dataset": dataset.name, "repeat": ALL_ROWS})
            tasks.append(Task((all_rows_fit,), cost))
            split_fit_at = self.fit_maker(
                dataset,
                config.holdout.identity(),
                config.rank_on,
                sorted(config.metrics),
                scale_is_stated(dataset, config.datasets),
            )
            for repeat in range(1, config.holdout.count(dataset) + 1):
                split_fit = split_fit_at({"dataset": dataset.name, "repeat": repeat})
                tasks.append(Task((split_fit,), cost))
        return tasks

    def facts_for_the_report(self) -> dict[str, Any]:
        repeats = {name: self.config.holdout.count(data) for name, data in self.datasets.items()}
        return {"repeats": repeats, **intervals_by_user(self.datasets)}

    def prepare(self, store: Path, tasks: list[Task], threads: int) -> Work:
        return self

    def import_methods(self) -> None:
        """It fits no method, so there is nothing to import."""

    def start(self, where: Where) -> Compute:
        dataset = self.datasets[where["dataset"]]
        if where["repeat"] == ALL_ROWS:
            return lambda fit: dict(self._fit_all_rows(dataset))
        return lambda fit: dict(self._fit_split(dataset, where["repeat"]))

    def _fit_all_rows(self, dataset: Dataset) -> AllRowsRecord:
        names = self._features[dataset.name].names
        positions, coefficients = self._order_on_all_rows(dataset)
        rows: list[OrderedFeature | DroppedFeature] = []
        for i, position in enumerate(positions):
            rows.append(
                OrderedFeature(
                    feature=names[position],
                    place=i + 1,
                    coefficient=float(coefficients.estimate[i]),
                    se=float(coefficients.se[i]),
                    t=float(coefficients.t[i]),
                    p=float(coefficients.p[i]),
                )
            )
        for position in np.setdiff1d(np.arange(len(names)), positions):
            rows.append(DroppedFeature(feature=names[position]))
        return AllRowsRecord(features=rows)

    def _fit_split(self, dataset: Dataset, repeat: int) -> SplitRecord:
        config = self.config
        features = self._features[dataset.name]
        is_stated = scale_is_stated(dataset, config.datasets)
        real = RealSplit(dataset, config.holdout, config.seed, repeat, is_stated)
        split = real.positions
        training = Training.of(features, dataset.ratings.values, split.train)
        if config.rank_on == "training":
            order = self._order_on_training_rows(dataset, training)
        else:
            order = self._order_on_all_rows(dataset).positions
        predictions = nested_predictions(training, features, split.test, order)
        return SplitRecord(
            n_train=len(split.train),
            n_test=len(split.test),
            order=[features.names[position] for position in order],
            scores=_score_sizes(predictions, real, sorted(config.metrics)),
        )

    def _order_on_all_rows(self, dataset: Dataset) -> FeatureOrder:
        """Every split needs this, so each worker computes it once and keeps it."""
        if dataset.name not in self._orders_on_all_rows:
            features = self._features[dataset.name]
            rows, columns = features.values.shape
            training = Training.of(features, dataset.ratings.values, np.arange(rows))
            self._orders_on_all_rows[dataset.name] = order_by_p_value(training, np.arange(columns))
        return self._orders_on_all_rows[dataset.name]

    def _order_on_training_rows(self, dataset: Dataset, training: Training) -> Array:
        """Features that are collinear only in these rows come last, so all splits have as many."""
        # Sorting forgets the order on all rows, in which the test rows had a say.
        candidates = np.sort(self._order_on_all_rows(dataset).positions)
        ordered = order_by_p_value(training, candidates).positions
        return np.concatenate([ordered, np.setdiff1d(candidates, ordered)])


def _why_unsuitable(features: Features) -> str | None:
    """Return the end of a sentence that begins with the data set's name, or None if all is well."""
    count = len(features.names)
    if count > MOST_FEATURES:
        covariate, its_count = Counter(features.covariates).most_common(1)[0]
        return (
            f"makes {count:,} features, over the limit of {MOST_FEATURES:,}, and {its_count:,} "
            f'come from "{covariate}". List fewer covariates.'
        )
    if count == 0 or not _any_varies(features):
        return "has no covariate that varies. List some under covariates, or join users or items."
    return None


def _any_varies(features: Features) -> bool:
    lowest = features.values.nanmin(axis=0).toarray()
    highest = features.values.nanmax(axis=0).toarray()
    return bool((lowest < highest).any())


def _score_sizes(
    predictions: Iterable[Floats], split: RealSplit, metrics: list[str]
) -> list[SizeScore]:
    """Score the predictions of the models with 0, 1, 2, ... features on each metric."""
    scale, test = split.train.scale, split.test
    without_features: dict[str, Score] = {}
    rows = []
    for size, predicted in enumerate(predictions):
        for name in metrics:
            score = Metric.named(name).score(test.values, scale.clip(predicted), test.scale)
            score = score.by_user(test)
            if size == 0:
                without_features[name] = score
            baseline = without_features[name]
            change = Score(score.value - baseline.value, score.influence - baseline.influence)
            rows.append(
                SizeScore(
                    size=size,
                    metric=name,
                    value=score.value,
                    value_se=score.se,
                    change=change.value,
                    change_se=change.se,
                    observations=len(score.influence),
                )
            )
    return rows
