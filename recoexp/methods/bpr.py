"""Bayesian personalised ranking, by stochastic gradient descent."""

import math

import numpy as np

from recoexp.arrays import Array
from recoexp.config import Count
from recoexp.data.ratings import Ratings
from recoexp.methods.base import NonNegative, Positive, Rank
from recoexp.methods.factor_rankers import FactorRanker
from recoexp.methods.ranges import Space, between
from recoexp.numerics.factors import dot, random_factors
from recoexp.numerics.kernels import Grouped, helper, kernel
from recoexp.numerics.vectors import LANES, aligned_zeros, load, prefetch, store

_AHEAD = 8  # steps by which factors are fetched into the cache early


class BPR(FactorRanker):
    """Bayesian personalised ranking, with uniform negatives. It only ranks.

    It minimises the mean of −log σ(p_u · (q_i − q_j)) + reg / 2 · (|p_u|² + |q_i|² + |q_j|²), where
    u likes i, and j is drawn uniformly from the items that u does not (Rendle and others 2009). An
    epoch has as many steps as there are likes, and the step falls evenly from `learning_rate`
    towards 0. A user who shares no like with another gets the items in the order of their likes,
    and an item with no like comes last.
    """

    rank: Rank = 64
    reg: NonNegative = 0.01
    learning_rate: Positive = 0.2
    epochs: Count = 300

    def search_space(self) -> Space:
        return {
            "reg": between(0.0015, 0.04, log=True),
            "learning_rate": between(0.05, 0.4, log=True),
            "rank": between(32, 256, log=True),
        }

    def fit_factors(self, likes: Ratings, rng: np.random.Generator) -> tuple[Array, Array]:
        users = random_factors(likes.by_user.counts, self.rank, 0.01, rng)
        items = random_factors(likes.by_item.counts, self.rank, 0.01, rng)
        rows, count = _sorted_rows(likes), len(likes)
        for epoch in range(self.epochs):
            drawn = rng.integers(count, size=count, dtype=np.int32)
            negatives = rng.integers(len(items), size=count, dtype=np.int32)
            triples = likes.users[drawn], likes.items[drawn], negatives
            step = np.float32(self.learning_rate * (1 - epoch / self.epochs))
            _descend(triples, rows, users, items, step, step, np.float32(self.reg))
        return users, items

    def fold_in(self, histories: Ratings, items: Array) -> Array:
        """The same steps with the items fixed. Each user's negatives depend on no other user."""
        users = aligned_zeros(histories.shape[0], self.rank)
        starts, liked = rows = _sorted_rows(histories)
        counts = np.diff(starts)
        owners = np.arange(len(counts), dtype=np.int32).repeat(counts)
        places = np.arange(len(liked)) - starts[owners]
        for epoch in range(self.epochs):
            draws = np.random.default_rng(epoch).integers(len(items), size=counts.max())
            triples = owners, liked, draws.astype(np.int32)[places]
            step = np.float32(self.learning_rate * (1 - epoch / self.epochs))
            _descend(triples, rows, users, items, step, np.float32(0), np.float32(self.reg))
        return users


def _sorted_rows(likes: Ratings) -> Grouped:
    matrix = likes.matrix()
    matrix.sort_indices()
    return matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32)


@kernel
def _descend(
    triples: tuple[Array, Array, Array],
    rows: Grouped,
    p: Array,
    q: Array,
    user_step: float,
    item_step: float,
    reg: float,
) -> None:
    """One step for each user u, like i and other item j. One whose j is a like too is skipped."""
    users, liked, others = triples
    user_decay, item_decay = 1 / (1 + user_step * reg), 1 / (1 + item_step * reg)
    for k in range(len(users)):
        ahead = min(k + _AHEAD, len(users) - 1)
        for block in range(0, p.shape[1], LANES):
            prefetch(p, users[ahead], block)
            prefetch(q, liked[ahead], block)
            prefetch(q, others[ahead], block)
        u, i, j = np.uint32(users[k]), np.uint32(liked[k]), np.uint32(others[k])
        if _has(rows, u, others[k]):
            continue
        wrong = 1 / (1 + math.exp(dot(p, u, q, i) - dot(p, u, q, j)))
        for block in range(0, p.shape[1], LANES):
            pu, qi, qj = load(p, u, block), load(q, i, block), load(q, j, block)
            store(p, u, block, (pu + (qi - qj) * (user_step * wrong)) * user_decay)
            if item_step > 0:
                pull = pu * (item_step * wrong)
                store(q, i, block, (qi + pull) * item_decay)
                store(q, j, block, (qj - pull) * item_decay)


@helper
def _has(rows: Grouped, row: int, item: int) -> bool:
    """By bisection of a sorted row that is not empty."""
    starts, items = rows
    first = np.int64(starts[row])
    length = starts[row + 1] - first
    while length > 1:
        half = length >> 1
        first += half * (items[first + half] <= item)
        length -= half
    return items[first] == item
