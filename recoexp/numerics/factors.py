"""The predictor that all factor models share."""

from dataclasses import dataclass

import numpy as np

from recoexp.arrays import Array, Codes, Floats
from recoexp.data.ratings import Pairs, Ratings
from recoexp.numerics.kernels import helper, kernel
from recoexp.numerics.vectors import LANES, load, padded, total
from recoexp.resources import require_memory


@dataclass(frozen=True, eq=False)
class Factors:
    """Predicts mean + unit · (b_u + c_i + p_u · q_i).

    b and c are the effects. p and q are the rows of `users` and `items`, which are `padded`.
    """

    mean: float
    unit: float
    user_effects: Array
    item_effects: Array
    users: Array
    items: Array

    def __call__(self, pairs: Pairs) -> Floats:
        return self.at(pairs.users, pairs.items)

    def at(self, users: Array, items: Array) -> Floats:
        signal = dots(self.users, self.items, users, items)
        signal += self.user_effects[users]
        signal += self.item_effects[items]
        return self.mean + self.unit * signal

    def score_users(self, users: Codes) -> Floats:
        signal = np.empty((len(users), len(self.items)))
        _all_dots(self.users, self.items, users, signal)
        signal += self.user_effects[users, None]
        signal += self.item_effects
        signal *= self.unit
        signal += self.mean
        return signal


def plain_factors(users: Array, items: Array) -> Factors:
    """The predictor p_u · q_i, with no mean and no effects. Both matrices are `padded`."""
    return Factors(0.0, 1.0, np.zeros(len(users)), np.zeros(len(items)), users, items)


def random_factors(counts: Array, rank: int, spread: float, rng: np.random.Generator) -> Array:
    """Uniform factors with standard deviation `spread`. Rows that have no rating are 0."""
    start = (rng.random((len(counts), rank), np.float32) - 0.5) * (spread * 12**0.5)
    start[counts == 0] = 0
    return padded(start)


def require_room(train: Ratings, columns: int, name: str) -> None:
    """Refuse a fit whose factors and their working copies would not fit in memory."""
    size = 16 * (sum(train.shape) + columns) * (columns + LANES)
    require_memory(size, f"{name} on {train.shape[0]:,} × {train.shape[1]:,}", "Lower its rank.")


@helper
def dot(left: Array, a: int, right: Array, b: int) -> float:
    """left[a] · right[b]"""
    sums = load(left, a, 0) * load(right, b, 0)
    block = LANES
    while block < left.shape[1]:  # a range with a step would divide to find its length
        sums += load(left, a, block) * load(right, b, block)
        block += LANES
    return total(sums)


def dots(left: Array, right: Array, rows: Array, columns: Array) -> Floats:
    """left[rows[k]] · right[columns[k]] for each k."""
    result = np.empty(len(rows))
    _dots(left, right, rows, columns, result)
    return result


@kernel
def _dots(left: Array, right: Array, rows: Array, columns: Array, result: Floats) -> None:
    for k in range(len(rows)):
        result[k] = dot(left, rows[k], right, columns[k])


@kernel
def _all_dots(left: Array, right: Array, rows: Array, result: Floats) -> None:
    for column in range(len(right)):  # `right` is the larger, so it is read only once
        for k in range(len(rows)):
            result[k, column] = dot(left, rows[k], right, column)
