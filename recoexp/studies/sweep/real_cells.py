"""A sweep's cells on the real ratings: hold some out, take a corner, and thin its training part."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from recoexp import wording
from recoexp.arrays import Array
from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.errors import FitError
from recoexp.evaluation.cells import AXES, Cell, resolved_size
from recoexp.evaluation.holdouts import why_no_order
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.real_trials import scale_is_stated
from recoexp.evaluation.records import CellCoordinates, FitRecord
from recoexp.evaluation.scoring import Scorer
from recoexp.execution.tasks import Fit, Task, Work
from recoexp.simulation.sprinkling import ratings_kept
from recoexp.simulation.subsamples import GROUPS, Repeat, Subsample
from recoexp.statistics.backtest import FURTHEST
from recoexp.studies.base import Compute, Where
from recoexp.studies.sweep.config import SweepConfig
from recoexp.studies.sweep.grid import Grid
from recoexp.studies.sweep.records import SweepRecord
from recoexp.studies.sweep.trials import Trials

_SURELY_ENOUGH = 20_000  # ratings in a cell, so that it is checked in the first repeat only


class SubsampleTrials(Trials):
    def config_problems(self) -> Iterator[Problem]:
        if "completion" in self.config.model_fields_set:
            yield ("completion",), "this key is for aEst, and population: real simulates nothing."
        if self.config.sprinkle == "popularity":
            yield ("sprinkle",), "this is for aEst. Real ratings take uniform or recent."
        for i, metric in enumerate(self.config.evaluation.metrics):
            if metric.on == "hidden":
                text = f"{metric.name} needs hidden ratings, which only population: aest has."
                yield ("metrics", i), f"{text} Use {metric.holdout_form.name}."
        yield from self.study.problems_with_likes()

    def data_problems(self, dataset: Dataset, grid: Grid) -> Iterator[Problem]:
        yield from self.config.holdout.problems(dataset)
        if self.config.sprinkle == "recent" and why_no_order(dataset):
            yield ("sprinkle",), f"recent {why_no_order(dataset)}"
        own = Cell.own(dataset.size).density
        text = (
            f"{dataset.name} has density {own:.10g}, and real ratings can only be thinned. Give at "
            "most that, or 1x."
        )
        if not dataset.ratings.are_interactions:
            text += " For denser cells, set population: aest."
        for key, value in grid.keyed_values("density"):
            if resolved_size("density", value, dataset.ratings.density) > own:
                yield key, text

    def cell_problems(self, dataset: Dataset, grid: Grid) -> Iterator[Problem]:
        """The smallest cells must have training and test ratings, in every repeat."""
        smallest = grid.smallest_cells()
        repeats = self.config.holdout.count(dataset)
        is_large = min(ratings_kept(*cell) for cell in smallest) >= _SURELY_ENOUGH
        if is_large and not self.config.holdout.windows:  # a window can have very few users
            repeats = 1
        for number in range(1, repeats + 1):
            repeat = _repeat(self.config, dataset, number)
            for cell in smallest:
                problems = list(_subsample_problems(self.config, repeat, cell))
                if problems:
                    yield from problems
                    return

    def notes(self, dataset: Dataset) -> list[str]:
        return self.study.real_data_notes(dataset)

    def why_no_forecast(self, dataset: Dataset, grid: Grid) -> str | None:
        cells = grid.cells()
        fixed = [axis for axis in AXES if len({getattr(cell, axis) for cell in cells}) == 1]
        if fixed:
            names = wording.listed(fixed)
            return f"With one value of {names}, `recoexp forecast` cannot change that."
        if Cell.own(dataset.size) not in cells:
            return (
                f"No cell has the data's own size, and `recoexp forecast` reaches only {FURTHEST} "
                "times beyond the cells, also in ratings per user or item."
            )
        return None

    def tasks(self, dataset: Dataset, grid: Grid) -> list[Task]:
        settings = scale_is_stated(dataset, self.config.datasets), self.config.sprinkle
        return self.cell_tasks(dataset, grid, partial(CellCoordinates, dataset.name), *settings)

    def prepare(self, grids: dict[str, Grid], store: Path, tasks: list[Task], threads: int) -> Work:
        return RealWork(self.config, self.study.datasets)

    def facts(self) -> dict[str, Any]:
        return self.study.real_data_facts()


def _subsample_problems(config: SweepConfig, repeat: Repeat, cell: Cell) -> Iterator[Problem]:
    subsample, split = Subsample(repeat, cell), repeat.split
    what = f"{split.dataset.name} at {wording.point(**cell._asdict())}"
    for name, ratings in (("training", subsample.train), ("test", subsample.test)):
        if len(ratings) == 0:
            text = f"{what} is too small: it has no {name} rating in repeat {split.number}."
            advice = "Give larger values."
            if config.holdout.windows:
                advice = "Give larger values, or in place of windows, holdout: {kind: per_user}."
            yield ("grid",), f"{text} {advice}"
            return
    users = repeat.users.first(cell.n)
    for size in config.selection_sizes:
        yield from split.selection_problems(("grid",), what, subsample.train, size, users)


def _repeat(config: SweepConfig, dataset: Dataset, number: int) -> Repeat:
    return Repeat(
        config.real_split(dataset, number),
        is_shuffled=config.order == "shuffled",
        keeps_recent=config.sprinkle == "recent",
    )


class RealWork:
    """All that a worker needs to compute a sweep's fits on real ratings."""

    def __init__(self, config: SweepConfig, datasets: dict[str, Dataset]) -> None:
        self._config = config
        self._datasets = datasets
        self._latest: dict[str, Repeat] = {}  # by data set, as a repeat's cells come together

    def import_methods(self) -> None:
        self._config.import_methods()

    def start(self, where: Where) -> Compute:
        """Build the split at these coordinates, and return what computes a fit on it."""
        at = CellCoordinates.read(where)
        repeat = self._latest.get(at.dataset)
        if repeat is None or repeat.split.number != at.repeat:
            repeat = _repeat(self._config, self._datasets[at.dataset], at.repeat)
            self._latest[at.dataset] = repeat
        subsample = Subsample(repeat, at.cell)
        trial = subsample.trial()
        if len(trial.train) == 0 or len(trial.test) == 0:
            raise FitError("this corner has no training or no test rating. Give a larger grid.")
        evaluation = self._config.evaluation
        span = subsample.span if self._config.sprinkle == "recent" else None

        def extend(record: FitRecord, scorer: Scorer) -> SweepRecord:
            groups = {}
            for metric in evaluation.metrics:
                groups[metric.name] = by_groups(scorer, metric, subsample)
            return SweepRecord(**dict(record), groups=groups).model_copy(update={"span": span})

        def compute(fit: Fit) -> dict[str, Any]:
            return evaluation.run(self._config.entry_of(fit), trial, extend).stored()

        return compute


def by_groups(scorer: Scorer, metric: Metric, subsample: Subsample) -> Array:
    """Two tables of user groups × item groups: what each adds to the score, and its share.

    The first sums to 0, as it holds deviations from the score, and the second sums to 1.
    """
    parts, shares, ratings = scorer.terms(metric)
    if len(parts) == 0:
        return np.zeros((2, GROUPS, GROUPS), np.float32)
    places = GROUPS * subsample.user_groups[ratings.users] + subsample.item_groups[ratings.items]
    deviations = np.bincount(places, parts - shares * parts.sum(), GROUPS**2)
    tables = np.array([deviations, np.bincount(places, shares, GROUPS**2)])
    return tables.reshape(2, GROUPS, GROUPS).astype(np.float32)
