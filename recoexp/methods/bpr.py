"""Bayesian personalised ranking, by stochastic gradient descent."""

import numpy as np
from scipy import special

from recoexp.arrays import Array
from recoexp.config import Count
from recoexp.data.ratings import Ratings
from recoexp.methods.base import NonNegative, Positive, Rank
from recoexp.methods.factor_rankers import FactorRanker
from recoexp.methods.ranges import Space, between
from recoexp.numerics.factors import random_factors
from recoexp.numerics.kernels import Grouped, helper, kernel
from recoexp.numerics.largest import mixed
from recoexp.numerics.vectors import LANES, aligned_zeros, load, prefetch, store, total, zeros

_AHEAD = 8  # steps by which factors are fetched into the cache early
_STEPS_AT_ONCE = 2**16  # their draws stay in the cache
# σ(−x) is looked up, from x = −16 to 16 in steps of 1/256.
_FARTHEST, _PLACES_IN_ONE = 16, 256
_CHANCES_WRONG = special.expit(
    _FARTHEST - (np.arange(2 * _FARTHEST * _PLACES_IN_ONE) + 0.5) / _PLACES_IN_ONE
).astype(np.float32)

# The likes as sorted rows, and a hashed bit for each, which spares most searches in those rows.
_Lookup = tuple[Array, Array, Array]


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
        known, count = _lookup(likes), len(likes)
        pairs = np.column_stack([likes.users, likes.items])
        for epoch in range(self.epochs):
            step = np.float32(self.learning_rate * (1 - epoch / self.epochs))
            for done in range(0, count, _STEPS_AT_ONCE):
                size = min(_STEPS_AT_ONCE, count - done)
                drawn = pairs.take(rng.integers(count, size=size, dtype=np.int32), axis=0)
                negatives = rng.integers(len(items), size=size, dtype=np.int32)
                kept = _keep_unliked(drawn, negatives, known)
                _descend(drawn[:kept], negatives, users, items, (step, step, np.float32(self.reg)))
        return users, items

    def fold_in(self, histories: Ratings, items: Array) -> Array:
        """The same steps with the items fixed. Each user's negatives depend on no other user."""
        users = aligned_zeros(histories.shape[0], self.rank)
        starts, liked, _ = known = _lookup(histories)
        counts = np.diff(starts)
        owners = np.arange(len(counts), dtype=np.int32).repeat(counts)
        places = np.arange(len(liked)) - starts[owners]
        for epoch in range(self.epochs):
            draws = np.random.default_rng(epoch).integers(len(items), size=counts.max())
            pairs, negatives = np.column_stack([owners, liked]), draws.astype(np.int32)[places]
            kept = _keep_unliked(pairs, negatives, known)
            step = np.float32(self.learning_rate * (1 - epoch / self.epochs))
            rates = step, np.float32(0), np.float32(self.reg)
            _descend(pairs[:kept], negatives, users, items, rates)
        return users


def _lookup(likes: Ratings) -> _Lookup:
    matrix = likes.matrix()
    matrix.sort_indices()
    marks = np.zeros(2 << len(likes).bit_length(), np.uint8)
    _mark(likes.users, likes.items, marks)
    return matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), marks


@kernel
def _mark(users: Array, items: Array, marks: Array) -> None:
    for k in range(len(users)):
        place, bit = _mark_of(users[k], items[k], marks)
        marks[place] |= bit


@helper
def _mark_of(user: int, item: int, marks: Array) -> tuple[np.uint64, np.uint64]:
    key = mixed(np.uint64(user) << np.uint64(32) | np.uint64(item))
    return key & np.uint64(len(marks) - 1), np.uint64(1) << (key >> np.uint64(61))


@kernel
def _keep_unliked(pairs: Array, others: Array, known: _Lookup) -> int:
    """Move to the front, and count, the steps whose other item is no like of the user."""
    starts, items, marks = known
    kept = 0
    for k in range(len(pairs)):
        user, item, other = pairs[k, 0], pairs[k, 1], others[k]
        place, bit = _mark_of(user, other, marks)
        if not (marks[place] & bit and _has((starts, items), user, other)):
            pairs[kept, 0], pairs[kept, 1], others[kept] = user, item, other
            kept += 1
    return kept


@kernel
def _descend(
    pairs: Array, others: Array, p: Array, q: Array, rates: tuple[float, float, float]
) -> None:
    """One step for each pair of a user u and a like i, with another item j."""
    user_step, item_step, reg = rates
    one = np.float32(1)
    user_decay, item_decay = one / (one + user_step * reg), one / (one + item_step * reg)
    for k in range(len(pairs)):
        ahead = np.uint32(min(k + _AHEAD, len(pairs) - 1))
        u, i, j = np.uint32(pairs[k, 0]), np.uint32(pairs[k, 1]), np.uint32(others[k])
        sums, block = zeros(p), 0
        while block < p.shape[1]:
            prefetch(p, pairs[ahead, 0], block)
            prefetch(q, pairs[ahead, 1], block)
            prefetch(q, others[ahead], block)
            sums += load(p, u, block) * (load(q, i, block) - load(q, j, block))
            block += LANES
        wrong, block = _chance_wrong(total(sums)), 0
        while block < p.shape[1]:
            pu, qi, qj = load(p, u, block), load(q, i, block), load(q, j, block)
            store(p, u, block, (pu + (qi - qj) * (user_step * wrong)) * user_decay)
            if item_step > 0:
                pull = pu * (item_step * wrong)
                store(q, i, block, (qi + pull) * item_decay)
                store(q, j, block, (qj - pull) * item_decay)
            block += LANES


@helper
def _chance_wrong(lead: float) -> float:
    place = (lead + np.float32(_FARTHEST)) * np.float32(_PLACES_IN_ONE)
    if not place > 0:  # or NaN
        place = np.float32(0)
    return _CHANCES_WRONG[np.uint32(min(place, np.float32(len(_CHANCES_WRONG) - 1)))]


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
