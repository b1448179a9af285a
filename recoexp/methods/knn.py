"""Nearest neighbours, with similarities computed one row at a time."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from recoexp.arrays import Array, Floats
from recoexp.config import Count
from recoexp.data.ratings import Grouping, Pairs, Ratings, group
from recoexp.methods.base import Family, NonNegative, Predictor
from recoexp.methods.effects import Effects, EffectsMethod
from recoexp.methods.ranges import Space, between
from recoexp.numerics.kernels import Grouped, helper, kernel
from recoexp.numerics.largest import cut_for_largest
from recoexp.numerics.vectors import load4, store


class KNN(EffectsMethod):
    """Item- or user-based nearest neighbours on the residuals of `bias`.

    Predicts the baseline plus Σ s·e / (Σ s + damping), over the residuals e of the k items that
    the user rated with the largest positive similarity s to the item. `by: user` swaps the roles.
    Over the c users who rated both items, s is Σ xy / √(Σ x² · Σ y²), shrunk by
    (c − 1) / (c − 1 + shrinkage). For `pearson`, x and y are residuals; for `cosine`, they are
    ratings. With no such neighbour, as for an unseen user or item, the baseline stands
    (Koren 2010). `reg_user` and `reg_item` are those of `bias`.
    """

    family: ClassVar[Family] = "non-factor"

    by: Literal["item", "user"] = "item"
    similarity: Literal["pearson", "cosine"] = "pearson"
    k: Count = 40
    shrinkage: NonNegative = 300
    damping: NonNegative = 0.1

    def search_space(self) -> Space:
        return {
            "k": between(10, 200, log=True),
            "shrinkage": between(20, 2000, log=True),
            "damping": between(0.01, 1, log=True),
            "by": ["item", "user"],
        }

    def fit(self, train: Ratings, rng: np.random.Generator) -> Predictor:
        baseline = self.fit_effects(train)
        residuals = baseline.residuals(train)
        compared = residuals if self.similarity == "pearson" else train.values
        largest = np.abs(compared).max() or 1  # dividing by it keeps squares within float32
        compared = (compared / largest).astype(np.float32)
        rows, links = train.by_item, train.by_user
        if self.by == "user":
            rows, links = links, rows
        x, y = compared.take(rows.order), compared.take(links.order)
        link_residuals = residuals.take(links.order)
        return _Neighbours(self, baseline, rows, x, links, y, link_residuals)


@dataclass(frozen=True, eq=False)
class _Neighbours:
    """The predictor. With `by: item`, `rows` are the items' ratings and `links` are the users'.

    Rows are compared with each other through the links that they share. The values that are
    compared are x in the order of the rows, and y in that of the links.
    """

    method: KNN
    baseline: Effects
    rows: Grouping
    x: Array
    links: Grouping
    y: Array
    link_residuals: Floats

    def __call__(self, pairs: Pairs) -> Floats:
        method = self.method
        size = len(self.rows.counts)
        if method.by == "item":
            asked = group(pairs.items, pairs.users, size)
        else:
            asked = group(pairs.users, pairs.items, size)
        sums = np.zeros((size, 4), np.float32)
        weights, similarities = np.zeros((2, size), np.float32)
        adjustments = np.zeros(len(pairs))
        _adjust(
            (asked.starts, asked.others),
            (self.rows.starts, self.rows.others),
            self.x,
            (self.links.starts, self.links.others),
            self.y,
            self.link_residuals,
            method.k,
            np.float32(method.shrinkage),
            float(method.damping),
            (np.eye(4, dtype=np.float32), sums, similarities, weights, weights.view(np.int32)),
            adjustments,
        )
        result = self.baseline(pairs)
        result[asked.order] += adjustments
        return result


@kernel
def _adjust(
    asked: Grouped,
    rows: Grouped,
    x: Array,
    links: Grouped,
    y: Array,
    residuals: Floats,
    k: int,
    shrinkage: float,
    damping: float,
    workspace: tuple[Array, Array, Array, Array, Array],
    result: Floats,
) -> None:
    """Fill `result` with the weighted mean of the neighbours' residuals for each pair asked."""
    asked_starts, asked_links = asked
    link_starts, link_rows = links
    lanes, sums, similarities, weights, bits = workspace
    flat = sums.reshape(-1)  # with a width that the compiler knows, it can use vectors
    for row in range(len(sums)):
        if asked_starts[row] == asked_starts[row + 1]:
            continue
        steps = _compare(row, rows, x, links, y, lanes, sums, np.bool_(True))
        # In a large sparse matrix, a pass over all other rows would cost more than the sums did.
        # There, similarities are found as they are needed, and only the sums used are cleared.
        dense = 8 * steps > len(sums)
        if dense:
            for j in range(np.uint32(len(sums))):
                similarities[j] = _similarity(flat, j, shrinkage)
            for place in range(np.uint64(len(flat))):
                flat[place] = 0
        for query in range(asked_starts[row], asked_starts[row + 1]):
            link = asked_links[query]
            first = link_starts[link]
            count = link_starts[link + 1] - first
            for e in range(np.uint32(count)):
                neighbour = np.uint32(link_rows[np.uint32(first) + e])
                if dense:
                    weights[e] = similarities[neighbour]
                else:
                    weights[e] = _similarity(flat, neighbour, shrinkage)
            result[query] = _weighted_mean(weights, bits, residuals, first, count, k, damping)
        if not dense:
            _compare(row, rows, x, links, y, lanes, sums, np.bool_(False))


@helper
def _compare(
    row: int,
    rows: Grouped,
    x: Array,
    links: Grouped,
    y: Array,
    lanes: Array,
    sums: Array,
    add: np.bool_,
) -> int:
    """Add this row's comparisons with all other rows to `sums`, and return the steps taken.

    A row of `sums` has Σ xy, Σ x², Σ y² and the count c, and `lanes` is the identity matrix.
    If `add` is false, this clears the same entries of `sums`.
    """
    row_starts, row_links = rows
    link_starts, link_rows = links
    first_lane, second_lane = load4(lanes, 0, 0), load4(lanes, 1, 0)
    third_lane, fourth_lane = load4(lanes, 2, 0), load4(lanes, 3, 0)
    steps = 0
    for entry in range(row_starts[row], row_starts[row + 1]):
        link = row_links[entry]
        linear = first_lane * x[entry]
        constant = second_lane * (x[entry] * x[entry]) + fourth_lane
        steps += link_starts[link + 1] - link_starts[link]
        for e in range(np.uint32(link_starts[link]), np.uint32(link_starts[link + 1])):
            j = np.uint32(link_rows[e])
            if add:
                terms = (third_lane * y[e] + linear) * y[e] + constant
                store(sums, j, 0, load4(sums, j, 0) + terms)
            else:
                store(sums, j, 0, linear - linear)  # four zeros
    sums[row, 0] = 0  # a row is not its own neighbour
    return steps


@helper
def _similarity(flat: Array, j: int, shrinkage: float) -> np.float32:
    """The shrunk similarity to row j. It is 0 unless it is positive and rests on two ratings."""
    first = np.uint64(4) * np.uint64(j)
    xy, xx, yy = flat[first], flat[first + np.uint64(1)], flat[first + np.uint64(2)]
    extra = flat[first + np.uint64(3)] - np.float32(1)
    value = xy * extra / (np.sqrt(xx * yy) * (extra + shrinkage))
    is_usable = (value > 0) & (value < 2)  # dividing by 0 gives NaN or infinity, which fail this
    return value if is_usable else np.float32(0)


@helper
def _weighted_mean(
    weights: Array, bits: Array, values: Floats, first: int, count: int, k: int, damping: float
) -> float:
    """The mean of the values with the k largest weights. Ties for the last places share them."""
    cut, above, reached = cut_for_largest(bits, count, k)
    share = 1.0  # of each weight that equals the cut
    if reached > k:
        share = (k - above) / (reached - above)
    numerator, denominator = 0.0, damping
    for e in range(np.uint32(count)):
        # This multiplies by the comparisons, because the CPU could not predict a branch on them.
        weight = weights[e] * ((bits[e] > cut) + share * (bits[e] == cut))
        numerator += weight * values[np.uint32(first) + e]
        denominator += weight
    if denominator > 0:
        return numerator / denominator
    return 0.0
