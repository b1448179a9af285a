"""Adjusting a draw until its ratings are as hard to predict as the real ones.

Real noise is not normal, and real tastes have more than a few factors. So a draw from the posterior
is rescaled until, at the real cells, it gives `bias`, `als` and `knn` their real held-out MAE.

Each draw is matched by its own ratings at those cells, which hold as much chance as the real ones.
So the draws also come to differ by as much as the real ratings may differ from the truth.
"""

from dataclasses import replace

import numpy as np

from recoexp.arrays import Floats
from recoexp.data.ratings import Ratings
from recoexp.evaluation.predicting import predict_ratings
from recoexp.methods.als import ALS
from recoexp.methods.base import sharing
from recoexp.methods.baselines import Bias
from recoexp.methods.knn import KNN
from recoexp.seeds import generator
from recoexp.simulation.checking import FOLDS, MOST_RATINGS, fold_split, sample_of
from recoexp.simulation.draw import Draw

MATCHED_METHODS = {"bias": Bias(), "als": ALS(), "knn": KNN()}

_SCALES = 3  # of the effects, the factors and the groups
_MOST_STEPS = 4
_PROBE = 0.2  # the change in a scale's logarithm from which the first slopes are found
# Where the errors hardly depend on a scale, it must not run away. So a change of this size in its
# logarithm costs as much as missing an error by one standard error.
_USUAL_CHANGE = 0.5
_LONGEST_STEP = 0.7
_SMALL_MISS = 0.5  # standard errors. A step that mends no more than this is the last
_GENEROUS_SCALE = 1.25
_CLEAR_MISS = 4  # standard errors


class Calibration:
    """The real held-out errors of one data set, to which each of its draws is matched."""

    def __init__(self, real: Ratings, seed: int) -> None:
        self._levels, counts = np.unique(real.values, return_counts=True)
        self._shares = np.cumsum(counts)[:-1] / len(real)
        self._ratings = sample_of(real, MOST_RATINGS, seed)
        self._seed = seed
        self._folds = []
        for fold in range(1, FOLDS + 1):
            split = fold_split(len(self._ratings), fold, seed)
            train = self._ratings.take(split.train)
            _ = train.by_user, train.by_item  # grouped once, for all values at these cells
            self._folds.append((split, train, self._ratings.take(split.test).pairs))
        losses = self._held_out_losses(self._ratings.values)
        self._goal = losses.mean(axis=1)
        self._se = losses.std(axis=1) / np.sqrt(len(self._ratings))

    def apply(self, draw: Draw) -> Draw:
        """Scale the draw's effects, factors and groups, by Broyden's method on their logarithms.

        That is Newton's method, with slopes that each step corrects by what it finds.
        """
        log_scales = np.zeros(_SCALES)
        if not self._se.all():  # the ratings are too few or too alike to say anything
            return self._scaled(draw, log_scales)
        misses = self._misses(draw, log_scales)
        probes = [self._misses(draw, probe) for probe in _PROBE * np.eye(_SCALES)]
        slopes = (np.column_stack(probes) - misses[:, None]) / _PROBE
        for step in range(1, _MOST_STEPS + 1):
            curvature = slopes.T @ slopes + np.eye(_SCALES) / _USUAL_CHANGE**2
            gradient = slopes.T @ misses + log_scales / _USUAL_CHANGE**2
            change = np.linalg.solve(curvature, -gradient)
            change /= max(1, np.abs(change).max() / _LONGEST_STEP)
            log_scales = log_scales + change
            expected = misses + slopes @ change
            if step == _MOST_STEPS or np.abs(expected - misses).max() < _SMALL_MISS:
                break
            misses = self._misses(draw, log_scales)
            if np.abs(change).max() > _PROBE:  # a shorter step tells less than the probes did
                slopes += np.outer(misses - expected, change) / (change @ change)
        return self._scaled(draw, log_scales)

    def lacks_factors(self, draw: Draw) -> bool:
        """Whether `als` clearly gains more on the real ratings, even with the factors scaled up."""
        if not self._se.all():
            return False
        return bool(self._misses(draw, np.log([1, _GENEROUS_SCALE, 1]))[1] > _CLEAR_MISS)

    def _misses(self, draw: Draw, log_scales: Floats) -> Floats:
        """How far the scaled draw's errors are from the real ones, in standard errors."""
        simulating = self._scaled(draw, log_scales).for_real_cells()
        values = simulating(self._ratings.users, self._ratings.items)
        return (self._held_out_losses(values).mean(axis=1) - self._goal) / self._se

    def _scaled(self, draw: Draw, log_scales: Floats) -> Draw:
        """With cut points that give each level its real share, at the real cells."""
        of_effects, of_factors, of_groups = np.exp(log_scales).tolist()  # float32 stays so
        signal = replace(
            draw.signal,
            user_effects=of_effects * draw.signal.user_effects,
            item_effects=of_effects * draw.signal.item_effects,
            users=of_factors * draw.signal.users,
        )
        groups = replace(draw.groups, weights=of_groups * draw.groups.weights)
        draw = replace(draw, signal=signal, groups=groups)
        latent = np.sort(draw.for_real_cells().latent(self._ratings.users, self._ratings.items))
        cuts = np.interp(self._shares * len(latent) - 0.5, np.arange(len(latent)), latent)
        return replace(draw, cuts=cuts, levels=self._levels)

    def _held_out_losses(self, values: Floats) -> Floats:
        """Rows: each rating's absolute error for `bias`, and what `als` and `knn` add to that."""
        losses = np.zeros((len(MATCHED_METHODS), len(values)))
        for fold, (split, train, test) in enumerate(self._folds):
            train = train.with_values(values[split.train])
            with sharing():
                for row, method in enumerate(MATCHED_METHODS.values()):
                    predictor = method.fit(train, generator(self._seed, "calibration", fold))
                    predicted = predict_ratings(predictor, test, train.scale)
                    losses[row, split.test] = np.abs(predicted - values[split.test])
        losses[1:] -= losses[0]
        return losses
