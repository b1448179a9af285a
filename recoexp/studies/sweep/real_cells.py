"""A sweep's cells on the real ratings: hold some out, take a corner, and thin its training part."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from recoexp import wording
from recoexp.arrays import Array
from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.errors import FitError
from recoexp.evaluation.cells import Cell
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.records import CellCoordinates, FitRecord
from recoexp.evaluation.scoring import Scorer
from recoexp.execution.tasks import Fit
from recoexp.simulation.sprinkling import ratings_kept
from recoexp.simulation.subsamples import GROUPS, Repeat, Subsample
from recoexp.studies.base import Compute, Where
from recoexp.studies.sweep.config import SweepConfig
from recoexp.studies.sweep.grid import Grid
from recoexp.studies.sweep.records import SweepRecord

_SURELY_ENOUGH = 20_000  # ratings in a cell, so that it is checked in the first repeat only


def cell_problems(config: SweepConfig, dataset: Dataset, grid: Grid) -> Iterator[Problem]:
    """Check that the smallest cells have training and test ratings, in every repeat."""
    smallest = grid.smallest_cells()
    repeats = config.holdout.count(dataset)
    if min(ratings_kept(*cell) for cell in smallest) >= _SURELY_ENOUGH:
        repeats = 1
    for number in range(1, repeats + 1):
        repeat = _repeat(config, dataset, number)
        for cell in smallest:
            problems = list(_subsample_problems(config, repeat, cell))
            if problems:
                yield from problems
                return


def _subsample_problems(config: SweepConfig, repeat: Repeat, cell: Cell) -> Iterator[Problem]:
    subsample, split = Subsample(repeat, cell), repeat.split
    what = f"{split.dataset.name} at {wording.point(**cell._asdict())}"
    for name, ratings in (("training", subsample.train), ("test", subsample.test)):
        if len(ratings) == 0:
            text = f"{what} is too small: it has no {name} rating in repeat {split.number}."
            yield ("grid",), f"{text} Give larger values."
            return
    for size in config.selection_sizes:
        yield from split.selection_problems(("grid",), what, subsample.train, size)


def _repeat(config: SweepConfig, dataset: Dataset, number: int) -> Repeat:
    return Repeat(config.real_split(dataset, number), is_shuffled=config.order == "shuffled")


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

        def extend(record: FitRecord, scorer: Scorer) -> SweepRecord:
            groups = {}
            for metric in evaluation.metrics:
                groups[metric.name] = by_groups(scorer, metric, subsample)
            return SweepRecord(**dict(record), groups=groups)

        def compute(fit: Fit) -> dict[str, Any]:
            return evaluation.run(self._config.entry_of(fit), trial, extend).stored()

        return compute


def by_groups(scorer: Scorer, metric: Metric, subsample: Subsample) -> Array:
    """Two tables of user groups × item groups: what each adds to the score, and its share.

    The first sums to 0, as it holds deviations from the score, and the second sums to 1. A list
    belongs to no item, so lists fill only the first column.
    """
    influence, users, items = scorer.terms(metric)
    if len(influence) == 0:
        return np.zeros((2, GROUPS, GROUPS), np.float32)
    places = GROUPS * subsample.user_groups[users]
    if items is not None:
        places += subsample.item_groups[items]
    deviations = np.bincount(places, influence - influence.mean(), GROUPS**2)
    counts = np.bincount(places, minlength=GROUPS**2)
    tables = np.array([deviations, counts]) / len(influence)
    return tables.reshape(2, GROUPS, GROUPS).astype(np.float32)
