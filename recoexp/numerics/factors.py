"""The predictor that all factor models share."""

from dataclasses import dataclass

import numpy as np

from recoexp.arrays import Array, Codes, Floats
from recoexp.data.ratings import Pairs, Ratings
from recoexp.numerics.kernels import helper, kernel
from recoexp.numerics.vectors import LANES, aligned_zeros, load, padded, store, total, zeros
from recoexp.resources import require_memory

_PANEL = 2 * LANES  # items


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


@helper
def add_multiple(left: Array, a: int, right: Array, b: int, multiple: float) -> None:
    """left[a] += multiple · right[b]"""
    block = 0
    while block < left.shape[1]:
        store(left, a, block, load(left, a, block) + load(right, b, block) * multiple)
        block += LANES


class AllDots:
    """Multiplies a block of users' factors by all items' factors, in single precision.

    Unlike with BLAS, a product depends neither on the CPU nor on the rest of the block.
    """

    def __init__(self, items: Array) -> None:
        self._count, rank = items.shape
        by_factor = aligned_zeros(rank, -(-self._count // _PANEL) * _PANEL)
        by_factor[:, : self._count] = items.T
        # Each panel holds all factors of some items, so that it is read in one run.
        self._panels = padded(
            by_factor.reshape(rank, -1, _PANEL).swapaxes(0, 1).reshape(-1, _PANEL)
        )

    def __call__(self, users: Array) -> Array:
        in_fours = np.zeros((-(-len(users) // 4) * 4, users.shape[1]), np.float32)
        in_fours[: len(users)] = users
        result = np.empty((len(in_fours), self._count), np.float32)
        _multiply_panels(in_fours, self._panels, aligned_zeros(1, _PANEL), result)
        return result[: len(users)]


@kernel
def _multiply_panels(users: Array, panels: Array, spare: Array, result: Array) -> None:
    """The sums of four users and one panel stay in registers. `spare` takes a last, part panel."""
    rank, count = users.shape[1], result.shape[1]
    for column in range(0, count, _PANEL):
        first = column // _PANEL * rank
        for row in range(0, len(users), 4):
            a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = zeros(panels)
            a, b, c, d = users[row], users[row + 1], users[row + 2], users[row + 3]
            for k in range(np.uint32(rank)):
                left, right = load(panels, first + k, 0), load(panels, first + k, LANES)
                a0, a1 = a0 + left * a[k], a1 + right * a[k]
                b0, b1 = b0 + left * b[k], b1 + right * b[k]
                c0, c1 = c0 + left * c[k], c1 + right * c[k]
                d0, d1 = d0 + left * d[k], d1 + right * d[k]
            for offset, (left, right) in enumerate(((a0, a1), (b0, b1), (c0, c1), (d0, d1))):
                if column + _PANEL <= count:
                    store(result, row + offset, column, left)
                    store(result, row + offset, column + LANES, right)
                else:
                    store(spare, 0, 0, left)
                    store(spare, 0, LANES, right)
                    for place in range(count - column):
                        result[row + offset, column + place] = spare[0, place]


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
