"""The keys of `study: sweep`."""

from collections.abc import Collection, Iterator
from typing import Any, Literal, Self

from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.methods.sources import MethodSource
from recoexp.simulation.completion import Completion
from recoexp.studies.method_study import MethodStudyConfig, Metrics
from recoexp.studies.sweep.grid import Grid


class SweepConfig(MethodStudyConfig):
    population: Literal["aest", "real"] = "aest"
    completion: Completion = Completion()
    grid: Grid | None = None
    order: Literal["shuffled", "as_given"] = "shuffled"
    sprinkle: Literal["uniform", "popularity", "recent"] = "uniform"
    metrics: Metrics = ["mae", "rmse", "mae_hidden"]  # noqa: RUF012

    def suited_to(self, datasets: Collection[Dataset]) -> Self:
        """The config with the defaults that depend on the data."""
        config = self
        has_interactions = any(dataset.ratings.are_interactions for dataset in datasets)
        if has_interactions and "population" not in self.model_fields_set:
            config = config.model_copy(update={"population": "real"})
        if config.population == "real":
            return config.for_real_data(datasets)
        return config

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        for i, metric in enumerate(self.evaluation.metrics):
            if metric.formula.judges == "all lists":
                text = (
                    f"{metric.formula.name} changes with the number of lists, so cells could not "
                    "be compared. Use it in study: compare."
                )
                yield ("metrics", i), text

    def method_sources(self) -> list[MethodSource]:
        if self.population == "real":
            return super().method_sources()
        return [*super().method_sources(), self.completion.method]

    def preparing_source(self) -> MethodSource | None:
        if self.population == "real":
            return None
        return self.completion.method

    def resolved(self) -> dict[str, Any]:
        resolved = super().resolved() | {"completion": self.completion.resolved()}
        if self.population == "real":
            del resolved["completion"]
            if self.sprinkle == "uniform":
                del resolved["sprinkle"]
        return resolved
