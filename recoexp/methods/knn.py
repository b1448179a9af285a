"""Nearest neighbours, with similarities computed one row at a time."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from recoexp.arrays import Array, Floats
from recoexp.config import Count
from recoexp.data.ratings import Grouping, Pairs, Ratings, group
from recoexp.methods.base import Method, NonNegative, Predictor
from recoexp.methods.baselines import Bias, Effects
from recoexp.numerics.kernels import helper, kernel
from recoexp.numerics.vectors import load4, store


class KNN(Method):
    """Item- or user-based nearest neighbours on the residuals of `bias`.

    Predicts the baseline plus Σ s·e / (Σ s + damping), over the residuals e of the k items that
    the user rated with the largest positive similarity s to the item. `by: user` swaps the roles.
    Over the c users who rated both items, s is Σ xy / √(Σ x² · Σ y²), shrunk by
    (c − 1) / (c − 1 + shrinkage). For `pearson`, x and y are residuals; for `cosine`, they are
    ratings. With no such neighbour, as for an unseen user or item, the baseline stands
    (Koren 2010).
    """

    by: Literal["item", "user"] = "item"
    similarity: Literal["pearson", "cosine"] = "pearson"
    k: Count = 40
    shrinkage: NonNegative = 300
    damping: NonNegative = 0.1

    def fit(self, train: Ratings, rng: np.random.Generator) -> Predictor:
        baseline = Bias().fit(train)
        residuals = baseline.residuals(train)
        compared = residuals if self.similarity == "pearson" else train.values
        compared = (compared / (np.abs(compared).max() or 1)).astype(np.float32)
        rows, links = train.by_item, train.by_user
        if self.by == "user":
            rows, links = links, rows
        x, y = compared.take(rows.order), compared.take(links.order)
        own = np.stack([x, x * x, np.ones_like(x), np.ones_like(x)], axis=1)
        linked = np.stack([y, np.ones_like(y), y * y, np.ones_like(y)], axis=1)
        return _Neighbours(self, baseline, rows, own, links, linked, residuals.take(links.order))


@dataclass(frozen=True, eq=False)
class _Neighbours:
    """`rows` are what is compared, say items, and `links` are then the users' ratings."""

    method: KNN
    baseline: Effects
    rows: Grouping
    own: Array
    links: Grouping
    linked: Array
    residuals: Floats

    def __call__(self, pairs: Pairs) -> Floats:
        method = self.method
        sides = (pairs.items, pairs.users) if method.by == "item" else (pairs.users, pairs.items)
        asked = group(*sides, len(self.rows.counts))
        settings = (method.k, np.float32(method.shrinkage), float(method.damping))
        size = len(self.rows.counts)
        weights, similar = np.zeros((2, size), np.float32)
        room = (np.zeros((size, 4), np.float32), similar, weights, weights.view(np.int32))
        ratings = (self.rows[:2], self.own, self.links[:2], self.linked, self.residuals)
        adjustments = np.zeros(len(pairs))
        _adjust(asked[:2], *ratings, *settings, room, adjustments)
        result = self.baseline(pairs)
        result[asked.order] += adjustments
        return result


Grouped = tuple[Array, Array]  # each row's start, and each entry's other side


@kernel
def _adjust(
    asked: Grouped,
    rows: Grouped,
    own: Array,
    links: Grouped,
    linked: Array,
    residuals: Floats,
    k: int,
    shrinkage: float,
    damping: float,
    room: tuple[Array, Array, Array, Array],
    result: Floats,
) -> None:
    """The weighted mean of neighbours' residuals for each pair asked, row by row."""
    sums, similar, weights, bits = room
    for row in range(len(sums)):
        if asked[0][row] == asked[0][row + 1]:
            continue
        # In a large sparse matrix, a pass over all the others would cost more than the sums did.
        dense = 8 * _compare(row, rows, own, links, linked, sums, np.bool_(True)) > len(sums)
        for j in range(np.uint32(len(sums) * dense)):
            similar[j] = _similarity(sums, j, shrinkage)
            sums[j, 0] = sums[j, 1] = sums[j, 2] = sums[j, 3] = 0
        for query in range(asked[0][row], asked[0][row + 1]):
            first, last = links[0][asked[1][query]], links[0][asked[1][query] + 1]
            for e in range(np.uint32(last - first)):
                met = np.uint32(links[1][np.uint32(first) + e])
                weights[e] = similar[met] if dense else _similarity(sums, met, shrinkage)
            result[query] = _weighted_mean(
                weights, bits, residuals, first, last - first, k, damping
            )
        if not dense:
            _compare(row, rows, own, links, linked, sums, np.bool_(False))


@helper
def _compare(
    row: int, rows: Grouped, own: Array, links: Grouped, linked: Array, sums: Array, add: np.bool_
) -> int:
    """Add this row's comparison with all others to `sums`, or clear it. Returns the steps taken.

    An entry of `own` is (x, x², 1, 1) and one of `linked` is (y, 1, y², 1), so their products add
    up to (Σ xy, Σ x², Σ y², c).
    """
    steps = 0
    for entry in range(rows[0][row], rows[0][row + 1]):
        link, x = rows[1][entry], load4(own, entry, 0)
        steps += links[0][link + 1] - links[0][link]
        for e in range(np.uint32(links[0][link]), np.uint32(links[0][link + 1])):
            j = np.uint32(links[1][e])
            store(sums, j, 0, load4(sums, j, 0) + x * load4(linked, e, 0) if add else x - x)
    sums[row, 0] = 0  # a row is not its own neighbour
    return steps


@helper
def _similarity(sums: Array, j: int, shrinkage: float) -> np.float32:
    """0 unless it is positive and rests on two ratings or more."""
    extra = sums[j, 3] - np.float32(1)
    value = sums[j, 0] * extra / (np.sqrt(sums[j, 1] * sums[j, 2]) * (extra + shrinkage))
    return value if (value > 0) & (value < 2) else np.float32(0)


@helper
def _weighted_mean(
    weights: Array, bits: Array, values: Floats, first: int, count: int, k: int, damping: float
) -> float:
    """Over the k largest weights. Those tied for the last places share them equally.

    The k-th is found by bisection on the weights' `bits`, which sort as non-negative floats do.
    """
    cut, above, reached = 1, 0, _count_from(bits, count, np.int64(1))
    if reached > k:
        high = 1 << 30  # the bits of 2.0
        while reached > k and high - cut > 1:
            middle = (cut + high) >> 1
            found = _count_from(bits, count, middle)
            cut, reached = (middle, found) if found >= k else (cut, reached)
            high, above = (high, above) if found >= k else (middle, found)
    share = (k - above) / (reached - above) if reached > k else 1.0
    numerator, denominator = 0.0, damping
    for e in range(np.uint32(count)):
        weight = weights[e] * ((bits[e] > cut) + share * (bits[e] == cut))
        numerator += weight * values[np.uint32(first) + e]
        denominator += weight
    return numerator / denominator if denominator > 0 else 0.0


@helper
def _count_from(bits: Array, count: int, cut: Any) -> Any:
    found = np.int32(0)
    for e in range(np.uint32(count)):
        found = np.int32(found + (bits[e] >= np.int32(cut)))
    return found
