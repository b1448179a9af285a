"""SLIM: a sparse regression of each item's likes on those of other items."""

from typing import ClassVar

import numpy as np
from scipy import sparse

from recoexp.arrays import Array
from recoexp.config import Count
from recoexp.data.ratings import Ratings
from recoexp.methods.base import Family, LikesMethod, NonNegative, ScoreHistories, shared
from recoexp.methods.neighbourhoods import by_cosine, by_weights
from recoexp.methods.ranges import Space, between
from recoexp.numerics.factors import add_multiple
from recoexp.numerics.kernels import Grouped, GroupedValues, helper, in_parts, kernel
from recoexp.numerics.overlaps import all_overlaps, entries_of
from recoexp.numerics.vectors import aligned_zeros

_TOLERANCE = 0.01  # of the largest change in a pass, as a share of the largest weight
_MOST_PASSES = 100
_MOST_OVERLAPS, _MOST_OVERLAPS_FOR_A_LIKE = 125_000_000, 100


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
        candidates, overlaps = shared(_candidates_and_overlaps, likes, self.k)
        weights = candidates.copy()
        weights.data[:] = 0
        starts, others, values = entries_of(weights)
        penalties = np.float32(self.reg), np.float32(self.reg_l1)
        size = int(np.diff(starts).max()) if len(overlaps) else 0

        def fit_items(first: int, end: int) -> None:
            residuals = np.zeros(likes.shape[0], np.float32)
            workspace = residuals, aligned_zeros(size + 1, size), np.zeros(size, bool)
            part = starts[first : end + 1], others, values
            _fit_weights(first, likes.by_item[:2], overlaps, penalties, workspace, part)

        in_parts(fit_items, starts)
        weights.eliminate_zeros()
        return by_weights(weights.T.tocsr())


def has_room_for_overlaps(items: float, likes: float) -> bool:
    """Whether their matrix is neither large nor mostly 0."""
    return items**2 <= min(_MOST_OVERLAPS, _MOST_OVERLAPS_FOR_A_LIKE * likes)


def _candidates_and_overlaps(likes: Ratings, k: int) -> tuple[sparse.csr_array, Array]:
    candidates = by_cosine(likes.by_item, likes.by_user, k, shrinkage=0)
    if has_room_for_overlaps(likes.shape[1], len(likes)):
        return candidates, all_overlaps(likes.by_item, likes.by_user)
    return candidates, np.zeros((0, 0), np.float32)


@kernel
def _fit_weights(
    first_item: int,
    columns: Grouped,
    overlaps: Array,
    penalties: tuple[float, float],
    workspace: tuple[Array, Array, Array],
    result: GroupedValues,
) -> None:
    """Coordinate descent for each row of the result, which has an item's candidates and zeros.

    Passes over all candidates take turns with passes over those that have a weight, until one over
    all changes little. A step needs the slope: the sum of the residuals of the candidate's users.
    Given the `overlaps`, all slopes are kept up to date in place of the residuals. They are in the
    last row of `local`, whose others have the overlaps among the candidates.
    """
    reg, reg_l1 = penalties
    residuals, local, is_local = workspace
    user_starts, slopes = columns[0], len(local) - 1
    starts, all_candidates, all_weights = result
    for row in range(len(starts) - 1):
        candidates = all_candidates[starts[row] : starts[row + 1]]
        weights = all_weights[starts[row] : starts[row + 1]]
        if len(overlaps):
            _gather(overlaps[first_item + row], candidates, local[slopes])
            is_local[:] = False
        else:
            residuals[:] = 0
            _add_to_users(columns, first_item + row, np.float32(1), residuals)
        visits_all = True
        for _ in range(_MOST_PASSES):
            largest = largest_change = np.float32(0)
            for e, other in enumerate(candidates):
                if weights[e] == 0 and not visits_all:
                    continue
                if len(overlaps):
                    slope = local[slopes, e]
                else:
                    slope = _sum_over_users(columns, other, residuals)
                count = np.float32(user_starts[other + 1] - user_starts[other])
                weight = max(np.float32(0), (slope + count * weights[e] - reg_l1) / (count + reg))
                change = weight - weights[e]
                if change != 0 and len(overlaps):
                    if not is_local[e]:
                        _gather(overlaps[other], candidates, local[e])
                        is_local[e] = True
                    add_multiple(local, slopes, local, e, -change)
                elif change != 0:
                    _add_to_users(columns, other, -change, residuals)
                largest, largest_change = max(largest, weight), max(largest_change, abs(change))
                weights[e] = weight
            is_settled = bool(largest_change <= _TOLERANCE * largest)
            if is_settled and visits_all:
                break
            visits_all = is_settled


@helper
def _gather(values: Array, places: Array, result: Array) -> None:
    for e in range(np.uint32(len(places))):
        result[e] = values[np.uint32(places[e])]


@helper
def _sum_over_users(columns: Grouped, item: int, residuals: Array) -> np.float32:
    starts, users = columns
    total = np.float32(0)
    for entry in range(np.uint32(starts[item]), np.uint32(starts[item + 1])):
        total += residuals[np.uint32(users[entry])]
    return total


@helper
def _add_to_users(columns: Grouped, item: int, value: float, residuals: Array) -> None:
    starts, users = columns
    for entry in range(np.uint32(starts[item]), np.uint32(starts[item + 1])):
        residuals[np.uint32(users[entry])] += value
