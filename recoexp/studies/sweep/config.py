"""The keys of `study: sweep`."""

from collections.abc import Collection, Iterator
from typing import Any, Literal, Self

from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.methods.sources import MethodSource
from recoexp.simulation.completion import Completion
from recoexp.studies.method_study import MethodStudyConfig, Metrics
from recoexp.studies.sweep.grid import Grid

_ONLY_FOR_AEST = ("completion", "sprinkle")


class SweepConfig(MethodStudyConfig):
    population: Literal["aest", "real"] = "aest"
    completion: Completion = Completion()
    grid: Grid | None = None
    order: Literal["shuffled", "as_given"] = "shuffled"
    sprinkle: Literal["uniform", "popularity"] = "uniform"
    metrics: Metrics = ["mae", "rmse", "mae_hidden"]  # noqa: RUF012

    @property
    def is_real(self) -> bool:
        return self.population == "real"

    def suited_to(self, datasets: Collection[Dataset]) -> Self:
        """The config with the defaults that depend on the data."""
        config = self
        has_interactions = any(dataset.ratings.are_interactions for dataset in datasets)
        if has_interactions and "population" not in self.model_fields_set:
            config = config.model_copy(update={"population": "real"})
        if config.is_real:
            return config.for_real_data(datasets)
        return config

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        for i, metric in enumerate(self.evaluation.metrics):
            if metric.formula == "coverage":
                text = "coverage grows with the number of lists, so cells could not be compared."
                yield ("metrics", i), f"{text} Use it in study: compare."

    def population_problems(self) -> Iterator[Problem]:
        """The keys that do not go with the population, once the data have settled that."""
        if not self.is_real:
            if self.holdout.kind != "random":
                text = "a sweep on aEst takes random holdouts only. Set population: real."
                yield ("holdout", "kind"), text
            return
        for key in _ONLY_FOR_AEST:
            if key in self.model_fields_set:
                yield (key,), "this key is for aEst, and population: real simulates nothing."
        for i, metric in enumerate(self.evaluation.metrics):
            if metric.on == "hidden":
                text = f"{metric.name} needs hidden ratings, which only population: aest has."
                yield ("metrics", i), f"{text} Use {metric.holdout_form.name}."

    def method_sources(self) -> list[MethodSource]:
        if self.is_real:
            return super().method_sources()
        return [*super().method_sources(), self.completion.method]

    def preparing_source(self) -> MethodSource | None:
        if self.is_real:
            return None
        return self.completion.method

    def resolved(self) -> dict[str, Any]:
        resolved = super().resolved() | {"completion": self.completion.resolved()}
        if self.is_real:
            return {key: value for key, value in resolved.items() if key not in _ONLY_FOR_AEST}
        return resolved
