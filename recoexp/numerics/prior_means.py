"""A prior mean that is linear in each row's features, with weights that are sampled too."""

import numpy as np
from scipy import sparse

from recoexp.arrays import Array, Floats
from recoexp.numerics.kernels import kernel
from recoexp.numerics.vectors import LANES, load, padded, store, zeros

# The precisions have a weak prior: one imagined weight, with this square.
_PRIOR_SQUARES = 0.001


class PriorMeans:
    """Column k of a side is normal around centre_k + features · weights_k.

    The weights of each group of features are normal around 0, with a precision for each column. So
    a group that says nothing about a column is shrunk away.
    """

    def __init__(self, groups: list[sparse.csr_array], seen: Array, size: int) -> None:
        """Each group has all of the side's rows. Only those that are `seen` are learnt from."""
        self._features = sparse.hstack(groups, "csr", np.float32)
        by_feature = sparse.csc_array(self._features.multiply(seen[:, None]), dtype=np.float32)
        by_feature.eliminate_zeros()
        self._by_feature = (
            by_feature.indptr.astype(np.int64),
            by_feature.indices.astype(np.int32),
            by_feature.data,
        )
        self._squares = by_feature.power(2).sum(axis=0).astype(np.float32)[:, None]
        self._group = np.repeat(np.arange(len(groups)), [group.shape[1] for group in groups])
        # For each group, a row that marks its features that occur.
        is_used = self._squares[:, 0] > 0
        self._members = sparse.csr_array(
            (is_used.astype(np.float32), (self._group, np.arange(len(is_used)))),
            (len(groups), len(is_used)),
        )
        self._weights = padded(np.zeros((len(self._group), size)))
        self._precisions = np.full((len(groups), size), 100.0)
        self.shifts = np.zeros((len(seen), size), np.float32)  # features · weights

    def draw(self, centred: Array, precision: Floats, rng: np.random.Generator) -> None:
        """Draw the weights given the side's values less its centre, and their `precision`."""
        size = len(precision)
        residuals = padded(centred - self.shifts)
        prior = (self._precisions / precision).astype(np.float32)[self._group]
        gains = (self._squares > 0) / (self._squares + prior)
        spreads = np.sqrt(gains / precision.astype(np.float32))
        shocks = padded(spreads * rng.standard_normal(spreads.shape, np.float32))
        _draw_weights(
            self._by_feature, self._squares, padded(gains), shocks, self._weights, residuals
        )
        weights = self._weights[:, :size]
        self.shifts = self._features @ weights
        counts = self._members.sum(axis=1)[:, None]
        squares = self._members @ np.square(weights)
        self._precisions = rng.gamma((counts + 1) / 2, 2 / (_PRIOR_SQUARES + squares))


@kernel
def _draw_weights(
    by_feature: tuple[Array, Array, Array],
    squares: Array,
    gains: Array,
    shocks: Array,
    weights: Array,
    residuals: Array,
) -> None:
    """Draw each feature's weights in turn, given the others', and keep `residuals` up to date.

    With x its values and r the residuals without it, a weight is gain · Σ x r + shock.
    """
    starts, rows, values = by_feature
    for block in range(0, weights.shape[1], LANES):
        for feature in range(len(weights)):
            entries = range(np.uint64(starts[feature]), np.uint64(starts[feature + 1]))
            old = load(weights, feature, block)
            sums = zeros(weights)
            for k in entries:
                sums += load(residuals, np.uint32(rows[k]), block) * values[k]
            sums += old * squares[feature, 0]
            new = sums * load(gains, feature, block) + load(shocks, feature, block)
            store(weights, feature, block, new)
            change = new - old
            for k in entries:
                row = np.uint32(rows[k])
                store(residuals, row, block, load(residuals, row, block) - change * values[k])
