"""The keys of `study: sweep`."""

from collections.abc import Iterator
from typing import Any, Literal

from recoexp.config.models import Problem
from recoexp.data.splits import can_split, count_of
from recoexp.evaluation.holdouts import selection_problems, size_problems
from recoexp.methods.sources import MethodSource
from recoexp.simulation.completion import Completion
from recoexp.simulation.sprinkling import ratings_kept
from recoexp.studies.base import MOST_FITS, too_many
from recoexp.studies.method_study import MethodStudyConfig, Metrics
from recoexp.studies.sweep.grid import Grid


class SweepConfig(MethodStudyConfig):
    completion: Completion = Completion()
    grid: Grid
    order: Literal["shuffled", "as_given"] = "shuffled"
    sprinkle: Literal["uniform", "popularity"] = "uniform"
    metrics: Metrics = ["mae", "rmse", "mae_hidden"]  # noqa: RUF012

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.holdout.kind != "random":
            yield ("holdout", "kind"), "a sweep takes random holdouts only. See study: compare."

        metrics = self.evaluation.metrics
        for i, metric in enumerate(metrics):
            if metric.formula == "coverage":
                text = "coverage grows with the number of lists, so cells could not be compared."
                yield ("metrics", i), f"{text} Use it in study: compare."
        all_need_hidden = bool(metrics) and all(metric.needs_hidden for metric in metrics)
        if all_need_hidden and self.grid.values("density") == [1]:
            yield ("metrics",), "at density 1 no cell is hidden. Add a holdout metric, such as mae."

        split_count = len(self.datasets) * self.grid.cell_count() * self.holdout.repeats
        fit_count = split_count * len(self.methods)
        yield from too_many("grid", fit_count)
        if split_count > 0 and fit_count <= MOST_FITS:
            yield from self._smallest_cell_problems()

    def _smallest_cell_problems(self) -> Iterator[Problem]:
        """Check that the cell with the fewest ratings can spare a holdout and a selection set."""
        smallest = min(self.grid.cells(), key=lambda cell: ratings_kept(*cell))
        values = ", ".join(f"{factor} = {value}" for factor, value in smallest._asdict().items())
        what = f"the cell {values}"
        total = ratings_kept(*smallest)
        size = self.holdout.size
        yield from size_problems(("grid",), what, total, size)
        if can_split(size, total):
            training = total - count_of(size, total)
            for selection in self.selection_sizes:
                yield from selection_problems(("grid",), what, training, selection)

    def method_sources(self) -> list[MethodSource]:
        return [*super().method_sources(), self.completion.method]

    def resolved(self) -> dict[str, Any]:
        return super().resolved() | {"completion": self.completion.resolved()}
