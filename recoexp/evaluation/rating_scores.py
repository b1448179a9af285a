"""A score with its standard error, and the formulas that judge predicted ratings."""

from typing import NamedTuple

import numpy as np

from recoexp.arrays import Array, Floats
from recoexp.data.ratings import Ratings
from recoexp.data.scale import Scale


class Score(NamedTuple):
    """A metric's value on one test set, with what its standard error is computed from.

    `influence` has one element for each rating, or for each user. For a metric that is a mean, it
    is what is averaged. For any other, its mean varies between test sets as `value` does, to first
    order.
    """

    value: float
    influence: Floats

    @property
    def se(self) -> float:
        count = len(self.influence)
        if count < 2:
            return np.nan
        return float(self.influence.std(ddof=1) / np.sqrt(count))

    def by_user(self, ratings: Ratings, among: Array | None = None) -> "Score":
        """The same value, whose standard error takes each user's ratings as one observation.

        It is a score of these `ratings`, or of those `among` them. A plain table has no users.
        """
        if len(self.influence) == 0 or ratings.is_table:
            return self
        users = ratings.users if among is None else ratings.users[among]
        sums = np.bincount(users, self.influence - self.influence.mean())[np.bincount(users) > 0]
        return Score(self.value, sums * len(sums) / len(users))


UNDEFINED = Score(np.nan, np.zeros(0))


def mean_of(losses: Floats) -> Score:
    if len(losses) == 0:
        return UNDEFINED
    return Score(float(losses.mean()), losses)


def mae(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    return mean_of(np.abs(predicted - truth))


def mse(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    return mean_of(np.square(predicted - truth))


def rmse(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    squares = np.square(predicted - truth)
    value = float(np.sqrt(squares.mean()))
    if value == 0:
        return Score(value, squares)
    return Score(value, squares / (2 * value))  # the delta method


def accuracy(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    is_right = scale.steps(predicted) == scale.steps(truth)
    return mean_of(is_right.astype(np.float64))


def log_loss(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    tiny = np.finfo(np.float64).eps
    p = np.clip(predicted, tiny, 1 - tiny)
    return mean_of(-truth * np.log(p) - (1 - truth) * np.log1p(-p))


def auc(truth: Floats, predicted: Floats, scale: Scale) -> Score:
    """The share of (like, dislike) pairs in the right order, with DeLong's placement values.

    A rating's placement is the share of the other class with which it is in the right order.
    DeLong's variance is s₁² / n₁ + s₀² / n₀, where s² is a class's sample variance of placements.
    Centred placements sum to 0 in each class, so they can be weighted to make `Score.se` equal
    DeLong's, also for the difference of two scores. A class of one rating gives no standard error.
    """
    like = truth >= 0.5
    if like.all() or not like.any():
        return UNDEFINED
    placements = np.empty(len(truth))
    placements[like] = _share_below(predicted[like], predicted[~like])
    placements[~like] = 1 - _share_below(predicted[~like], predicted[like])
    value = float(placements[like].mean())
    count = len(truth)
    class_sizes = np.where(like, like.sum(), (~like).sum()).astype(np.float64)
    if class_sizes.min() == 1:
        return Score(value, np.full(count, np.nan))
    weights = np.sqrt(count * (count - 1) / (class_sizes * (class_sizes - 1)))
    return Score(value, (placements - value) * weights)


def _share_below(values: Floats, others: Floats) -> Floats:
    """For each value, the share of `others` that lie below it. A tie counts half."""
    others = np.sort(others)
    below = np.searchsorted(others, values)
    up_to = np.searchsorted(others, values, side="right")
    return (below + up_to) / (2 * len(others))
