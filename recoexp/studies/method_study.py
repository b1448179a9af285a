"""What the studies that score methods share: `methods`, `metrics` and their checks."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator

from recoexp.config import Items, distinct
from recoexp.config.models import Key, Problem
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.data.splits import can_split, fewest_to_split
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.fitting import Evaluation
from recoexp.evaluation.holdouts import Holdout
from recoexp.evaluation.metrics import Metric, MetricName
from recoexp.execution.tasks import Task
from recoexp.studies.base import Study, StudyConfig, Where, repeated

Metrics = Annotated[Items[MetricName], AfterValidator(distinct)]


class MethodStudyConfig(StudyConfig):
    holdout: Holdout = Holdout()
    methods: Items[MethodEntry]
    metrics: Metrics

    @property
    def evaluation(self) -> Evaluation:
        return Evaluation([*map(Metric.named, self.metrics)], self.holdout.selection)

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from repeated("methods", "label", [entry.label for entry in self.methods])
        ranks = any(metric.on == "lists" for metric in self.evaluation.metrics)
        for i, entry in enumerate(self.methods):
            if entry.only_ranks and not ranks:
                advice = "It needs a sweep with a ranking metric, such as ndcg@10."
                yield ("methods", i), f"{entry.name} only ranks, and predicts no rating. {advice}"

    def selection_problems(self, key: Key, what: str, training: int) -> Iterator[Problem]:
        for size in {self.evaluation.selection_for(entry) for entry in self.methods}:
            if size and not can_split(size, training):
                need = f"a selection set of {size} needs at least {fewest_to_split(size):,}"
                yield key, f"{what} leaves {training:,} training ratings, and {need}."

    def resolved(self) -> dict[str, Any]:
        methods = [entry.resolved() for entry in self.methods]
        return super().resolved() | {"holdout": self.holdout.resolved(), "methods": methods}


C = TypeVar("C", bound=MethodStudyConfig)


class MethodStudy(Study[C]):
    @cached_property
    def entries(self) -> dict[str, MethodEntry]:
        return {entry.label: entry for entry in self.config.methods}

    def import_methods(self) -> None:
        for entry in self.config.methods:
            entry.fitter(entry.combinations()[0])

    def suitability_problems(self, dataset: Dataset, ratings: Ratings) -> Iterator[Problem]:
        """Of methods and metrics to `ratings`, which are the data set's as this study uses them."""
        for i, entry in enumerate(self.config.methods):
            if reason := entry.why_unsuitable(dataset, ratings):
                yield ("methods", i), f"{entry.label} cannot run on {dataset.name}: {reason}"
        for i, metric in enumerate(self.config.evaluation.metrics):
            if reason := metric.why_unsuitable(ratings.scale):
                yield ("metrics", i), f"{metric.name} does not apply to {dataset.name}: {reason}"

    def task_maker(
        self,
        dataset: Dataset,
        evaluation: Evaluation,
        entries: list[MethodEntry],
        *settings: object,
    ) -> Callable[[Where, float], Task]:
        """Makes the task that fits these entries on the split at given coordinates.

        Repeats take turns. Were a cell's repeats run together, a slow spell of the machine would
        pass for that cell's run time, with a narrow interval.
        """
        keyed = {
            entry.label: self.keyed(dataset, evaluation.identity(entry), *settings)
            for entry in entries
        }
        weight = sum(len(entry.combinations()) + bool(entry.tune) for entry in entries)

        def task(where: Where, size: float) -> Task:
            fits = tuple(fit(where | {"method": label}) for label, fit in keyed.items())
            return Task(fits, size * weight, turn=where["repeat"])

        return task
