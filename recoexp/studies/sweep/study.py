"""The sweep: each method's error and run time in corners of aEst, thinned to each density."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.data.splits import can_split, count_of, holdout
from recoexp.evaluation.holdouts import size_problems
from recoexp.evaluation.trial import Trial
from recoexp.execution.tasks import Task, Work
from recoexp.resources import require_memory
from recoexp.seeds import generator
from recoexp.simulation.aest import AEst
from recoexp.simulation.completion import Completion, complete
from recoexp.simulation.corners import Corner
from recoexp.simulation.floor import noise_floor
from recoexp.simulation.sprinkling import hidden_cells, hidden_rows, ratings_kept, sprinkle
from recoexp.studies.base import Compute, Where, too_many
from recoexp.studies.method_study import MethodStudy, MethodStudyConfig, Metrics
from recoexp.studies.sweep import fidelity
from recoexp.studies.sweep.grid import Cell, Grid

if TYPE_CHECKING:
    from recoexp.reporting.report import Report

_BYTES_PER_RATING = 120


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
        if self.grid.density == [1] and metrics and all(each.needs_hidden for each in metrics):
            yield ("metrics",), "at density 1 no cell is hidden. Add a holdout metric, such as mae."
        splits = len(self.datasets) * self.grid.count() * self.holdout.repeats
        if crowded := list(too_many("grid", splits * len(self.methods))):
            yield from crowded
        elif splits and (cells := self.grid.cells()):
            n, m, density = min(cells, key=lambda cell: ratings_kept(*cell))
            what, size = f"the cell n = {n}, m = {m}, density = {density}", self.holdout.size
            total = ratings_kept(n, m, density)
            yield from size_problems(("grid",), what, total, size)
            if can_split(size, total):
                yield from self.selection_problems(("grid",), what, total - count_of(size, total))

    def resolved(self) -> dict[str, Any]:
        return super().resolved() | {"completion": self.completion.resolved()}


class Sweep(MethodStudy[SweepConfig]):
    Config = SweepConfig
    _aests: dict[str, AEst]

    def problems(self) -> Iterator[Problem]:
        for dataset in self.datasets.values():
            if dataset.is_table:
                yield self.at(dataset), "a sweep needs ratings. A plain table suits study: compare."
                continue
            yield from self.config.grid.problems(dataset)
            yield from self.suitability_problems(dataset, dataset.ratings.without_row_covariates())
            if reason := self.config.completion.build().why_unsuitable(dataset.ratings):
                yield ("completion",), f"it cannot complete {dataset.name}: {reason}"

    def tasks(self) -> list[Task]:
        return [task for dataset in self.datasets.values() for task in self._tasks(dataset)]

    def _tasks(self, dataset: Dataset) -> Iterator[Task]:
        config = self.config
        completion = config.completion.identity()
        settings = completion, config.order, config.sprinkle, config.holdout.identity()
        task = self.task_maker(dataset, config.evaluation, config.methods, *settings)
        for cell in config.grid.cells():
            cost = ratings_kept(*cell) + 10 * (cell.n + cell.m) + 2000
            for repeat in range(1, config.holdout.repeats + 1):
                yield task({"dataset": dataset.name, **cell._asdict(), "repeat": repeat}, cost)
        yield from fidelity.tasks(self, dataset, completion)

    def prepare(self, store: Path, tasks: list[Task]) -> Work:
        needed = {task.fits[0].where["dataset"] for task in tasks}
        self._aests = {
            name: complete(dataset, self.config.completion, self.config.seed, store)
            for name, dataset in self.datasets.items()
            if name in needed
        }
        return self

    def start(self, where: Where) -> Compute:
        aest = self._aests[where["dataset"]]
        if "fidelity" in where:
            return fidelity.start(self, aest, where)
        trial, corner = self._trial(aest, Cell(*(where[f] for f in Cell._fields)), where["repeat"])
        evaluation = self.config.evaluation
        shared: dict[str, Any] = {"floor": noise_floor(corner, trial, evaluation.metrics)}
        if aest.unconverged:
            shared["aest_unconverged"] = aest.unconverged
        return lambda fit: evaluation.run(self.entries[fit.where["method"]], trial).record | shared

    def _trial(self, aest: AEst, cell: Cell, repeat: int) -> tuple[Trial, Corner]:
        config, seed = self.config, self.config.seed
        count = ratings_kept(*cell)
        require_memory(
            count * _BYTES_PER_RATING, f"A cell of {count:,} ratings", "Shrink the grid."
        )

        shuffle = generator(seed, "shuffle", repeat) if config.order == "shuffled" else None
        corner = Corner.of(aest, cell.n, cell.m, shuffle)
        weights = corner.popularity() if config.sprinkle == "popularity" else None
        rng = generator(seed, "sprinkle", repeat, cell.n, cell.m)
        kept = sprinkle(corner.shape, count, rng, weights)
        key = (seed, repeat, *cell)
        split = holdout(count, config.holdout.size, generator(*key, "holdout"))
        trial = Trial(key, *(corner.ratings(kept[part]) for part in split))

        asked = {metric.on for metric in config.evaluation.metrics}
        if "hidden" in asked:
            cells = hidden_cells(corner.shape, kept, generator(*key, "hidden"))
            trial = replace(trial, hidden=corner.ratings(cells))
        if "lists" in asked:
            cells = hidden_rows(corner.shape, kept, generator(*key, "lists"))
            trial = replace(trial, lists=corner.ratings(cells))
        return trial, corner

    @staticmethod
    def report() -> "type[Report]":
        from recoexp.studies.sweep.report import SweepReport

        return SweepReport
