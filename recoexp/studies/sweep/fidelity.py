"""Fidelity shows how far aEst can be trusted: the same fits on real and on simulated ratings."""

from dataclasses import dataclass, replace
from typing import Any, Self

from recoexp.arrays import Floats
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.evaluation.fitting import Evaluation
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.predicting import predict_ratings
from recoexp.evaluation.trial import Trial
from recoexp.execution.tasks import Fit, Task
from recoexp.methods.baselines import Bias
from recoexp.seeds import generator
from recoexp.simulation.aest import AEst
from recoexp.simulation.calibration import Calibration
from recoexp.simulation.checking import FOLDS, MOST_RATINGS, fold_split, sample_of
from recoexp.simulation.corners import Corner
from recoexp.simulation.draw import Draw
from recoexp.simulation.sprinkling import ratings_kept, sprinkle
from recoexp.studies.base import Compute
from recoexp.studies.method_study import MethodStudy
from recoexp.studies.sweep.config import SweepConfig
from recoexp.studies.sweep.grid import Grid
from recoexp.studies.sweep.records import FidelityCoordinates, FidelityRatings, FidelityRecord

_MAE = Metric.named("mae")
_EVALUATION = Evaluation([_MAE])
_SMALLEST_SAMPLE = 4000
_FEWEST_RATINGS = 2 * FOLDS  # with fewer, a tuned method would have no selection set


def sample_size(grid: Grid, total: int) -> int:
    """How many of the data set's `total` ratings are used: once to twice those of the largest cell.

    The size goes by doublings, so that most changes to the grid leave it as it is.
    """
    largest_cell = max(ratings_kept(*cell) for cell in grid.cells())
    size = _SMALLEST_SAMPLE
    while size < largest_cell:
        size *= 2
    return min(size, MOST_RATINGS, total)


def tasks(study: MethodStudy[SweepConfig], dataset: Dataset, grid: Grid) -> list[Task]:
    """A task for each holdout and kind of ratings. Methods that only rank are left out."""
    config = study.config
    entries = [entry for entry in config.methods if not entry.only_ranks]
    size = sample_size(grid, len(dataset.ratings))
    if not entries or size < _FEWEST_RATINGS:
        return []

    kinds: list[FidelityRatings] = ["real", "simulated"]
    if dataset.ratings.density >= 1:
        kinds = ["complete"]
    tasks = []
    for kind in kinds:
        # Only the fits on simulated ratings depend on the completion.
        completion: str | bool = False
        if kind == "simulated":
            completion = config.completion.identity()
        make_task = study.task_maker(dataset, _EVALUATION, entries, completion, size)
        for repeat in range(1, FOLDS + 1):
            task = make_task(FidelityCoordinates(dataset.name, kind, repeat).stored(), size)
            tasks.append(replace(task, turn=config.holdout.repeats + repeat))  # after all cells
    return tasks


@dataclass(frozen=True, eq=False)
class Sample:
    """The real ratings that fidelity is measured on, and the model's own values at their cells."""

    real: Ratings
    simulated_values: Floats

    @classmethod
    def of(cls, config: SweepConfig, grid: Grid, aest: AEst) -> Self:
        real = sample_of(aest.real, sample_size(grid, len(aest.real)), config.seed)
        filling = aest.filling
        if filling is None:
            return cls(real, real.values)
        if isinstance(filling, Draw) and len(real) < min(len(aest.real), MOST_RATINGS):
            # A part of the ratings has sampling error of its own, which would be taken for model
            # error. So the draw is matched to that part, as it was to the whole.
            filling = Calibration(real, config.seed).apply(filling)
        if isinstance(filling, Draw):
            filling = filling.for_real_cells()
        return cls(real, filling(real.users, real.items))


def start(config: SweepConfig, aest: AEst, sample: Sample, at: FidelityCoordinates) -> Compute:
    """Build one holdout, and return what computes a fit on it."""
    own_size_mae = _own_size_mae(aest, at, config.seed)
    ratings = sample.real
    if at.ratings == "simulated":
        ratings = ratings.with_values(sample.simulated_values)
    trial = Trial((config.seed, "fidelity", at.repeat), *_holdout(ratings, at, config.seed))

    def compute(fit: Fit) -> dict[str, Any]:
        record = _EVALUATION.run(config.entry_of(fit), trial)
        return FidelityRecord(**dict(record), own_size_mae=own_size_mae).stored()

    return compute


def _own_size_mae(aest: AEst, at: FidelityCoordinates, seed: int) -> float:
    """The MAE of `bias` on all real ratings, or on as many of aEst's that are spread evenly."""
    if at.ratings == "simulated":
        whole = Corner.of(aest, *aest.real.shape, shuffle=None)
        kept = sprinkle(whole.shape, len(aest.real), generator(seed, "own size", at.repeat))
        train, test = (whole.ratings(kept[part]) for part in fold_split(len(kept), at.repeat, seed))
    else:
        train, test = _holdout(aest.real, at, seed)
    predicted = predict_ratings(Bias().fit(train), test.pairs, train.scale)
    return _MAE.score(test.values, predicted, test.scale).value


def _holdout(ratings: Ratings, at: FidelityCoordinates, seed: int) -> tuple[Ratings, Ratings]:
    split = fold_split(len(ratings), at.repeat, seed)
    return ratings.take(split.train), ratings.take(split.test)
