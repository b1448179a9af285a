"""SLIM: a sparse regression of each item's likes on those of other items."""

from typing import ClassVar

import numpy as np

from recoexp.arrays import Array
from recoexp.config import Count
from recoexp.data.ratings import Ratings
from recoexp.methods.base import Family, LikesMethod, NonNegative, ScoreHistories
from recoexp.methods.neighbourhoods import by_cosine, by_weights
from recoexp.methods.ranges import Space, between
from recoexp.numerics.kernels import Grouped, GroupedValues, helper, kernel
from recoexp.numerics.overlaps import entries_of

_TOLERANCE = 0.01  # of the largest change in a pass, as a share of the largest weight
_MOST_PASSES = 100


class SLIM(LikesMethod):
    """A sparse linear model of each item's likes from those of other items. It only ranks.

    With X the 0/1 matrix of likes and x an item's column, its weights w from its k most similar
    items, by their cosine, are 0 or more, and minimise |x − X w|² / 2 + reg / 2 · |w|² +
    reg_l1 · Σ w (Ning and Karypis 2011). An item's score is the sum of its weights from the user's
    likes. Items with equal scores, such as 0, come in the order of their likes.
    """

    family: ClassVar[Family] = "non-factor"

    k: Count = 300
    reg: NonNegative = 100
    reg_l1: NonNegative = 0.5

    def search_space(self) -> Space:
        return {"reg": between(5, 2000, log=True), "reg_l1": between(0.03, 10, log=True)}

    def fit_likes(self, likes: Ratings, rng: np.random.Generator) -> ScoreHistories:
        weights = by_cosine(likes.by_item, likes.by_user, self.k, shrinkage=0)
        weights.data[:] = 0
        penalties = np.float32(self.reg), np.float32(self.reg_l1)
        residuals = np.zeros(likes.shape[0], np.float32)
        _fit_weights(likes.by_item[:2], *penalties, residuals, entries_of(weights))
        weights.eliminate_zeros()
        return by_weights(weights.T.tocsr())


@kernel
def _fit_weights(
    columns: Grouped, reg: float, reg_l1: float, residuals: Array, result: GroupedValues
) -> None:
    """Coordinate descent for each row of the result, which has an item's candidates and zeros.

    Passes over all candidates take turns with passes over those that have a weight, until one over
    all changes little.
    """
    user_starts, users = columns
    starts, candidates, weights = result
    for item in range(len(starts) - 1):
        _add_to_users(columns, item, np.float32(1), residuals)
        visits_all = True
        for _ in range(_MOST_PASSES):
            largest = largest_change = np.float32(0)
            for e in range(starts[item], starts[item + 1]):
                if weights[e] == 0 and not visits_all:
                    continue
                other = candidates[e]
                first, last = user_starts[other], user_starts[other + 1]
                count, slope = np.float32(last - first), np.float32(0)
                for entry in range(np.uint32(first), np.uint32(last)):
                    slope += residuals[np.uint32(users[entry])]
                weight = max(np.float32(0), (slope + count * weights[e] - reg_l1) / (count + reg))
                if weight != weights[e]:
                    _add_to_users(columns, other, weights[e] - weight, residuals)
                largest = max(largest, weight)
                largest_change = max(largest_change, abs(weight - weights[e]))
                weights[e] = weight
            is_settled = bool(largest_change <= _TOLERANCE * largest)
            if is_settled and visits_all:
                break
            visits_all = is_settled
        residuals[:] = 0


@helper
def _add_to_users(columns: Grouped, item: int, value: float, residuals: Array) -> None:
    starts, users = columns
    for entry in range(np.uint32(starts[item]), np.uint32(starts[item + 1])):
        residuals[np.uint32(users[entry])] += value
