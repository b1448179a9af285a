"""Matrix factorisation by stochastic gradient descent."""

from typing import ClassVar

import numpy as np

from recoexp.arrays import Array
from recoexp.config import Count
from recoexp.data.ratings import Ratings
from recoexp.methods.base import NonNegative, Positive, Rank, standardised
from recoexp.methods.effects import BiasedFactorisation
from recoexp.methods.ranges import Space, between
from recoexp.numerics.factors import Factors, dot, random_factors, require_room
from recoexp.numerics.kernels import kernel
from recoexp.numerics.vectors import LANES, load, maximum, prefetch, store

BATCH = 16
# Ratings are laid out by user, and shuffled within windows of this many, whose users' factors
# stay in the CPU's cache. Each epoch takes the windows in a new order.
WINDOW = 1 << 17
_CACHED_ITEMS = 4096  # with more items, their factors do not stay in the cache
# The columns of a user's or an item's state. A λ is one rating's share of a penalty, and its decay
# is 1 / (1 + step · λ).
_EFFECT, _EFFECT_LAMBDA, _FACTOR_LAMBDA, _EFFECT_DECAY, _FACTOR_DECAY = range(5)
# In standard deviations, at the first step. No error on an ordinary scale of stars is this large.
_LARGEST_ERROR = 5.0


class SGD(BiasedFactorisation):
    """Biased matrix factorisation by stochastic gradient descent.

    Predicts μ + b_u + c_i + p_u · q_i. On standardised ratings it minimises the squared error,
    plus reg_user · b_u² + (reg + reg_per_rating · n_u) · |p_u|² for each user with n_u ratings,
    and the same for items, with reg_item. Where one of these two is `auto`, `reg_bias` stands for
    it, and where that is `auto` too, it is estimated as in `bias`.

    The step falls evenly from `learning_rate` towards 0 over the epochs. So that heavy tails do not
    throw the factors off, step · error is kept within ±5 times `learning_rate`. That caps an error
    at 5 in the first epoch, and at 5 · epochs in the last. `nonnegative` keeps the factors, though
    not the effects, at or above 0, which is NMF. It also halves their penalty, which with the
    constraint would flatten them. An unseen user or item has effect and factors 0 (Koren, Bell and
    Volinsky 2009).
    """

    has_factors: ClassVar[bool] = True

    rank: Rank = 16
    reg: NonNegative = 7
    reg_per_rating: NonNegative = 0.04
    learning_rate: Positive = 0.12
    epochs: Count = 12
    nonnegative: bool = False

    def search_space(self) -> Space:
        return {
            "reg": between(1, 50, log=True),
            "reg_per_rating": between(0.005, 0.2, log=True),
            "rank": between(4, 64, log=True),
            "learning_rate": between(0.03, 0.2, log=True),
        }

    def fit(self, train: Ratings, rng: np.random.Generator) -> Factors:
        require_room(train, self.rank, "mf")
        values, mean, unit = standardised(train.values)
        order = rng.permutation(train.shape[0])  # or a window would hold users of one kind
        rows = train.matrix(values.astype(np.float32))[order]
        counts = np.diff(rows.indptr)
        users = np.arange(len(order), dtype=np.int32).repeat(counts)
        items, targets = rows.indices, rows.data
        shuffle_windows(users, items, targets, rng.random(len(train)))
        reg_user, reg_item = self.effect_penalties(train)
        item_counts = np.bincount(train.items, minlength=train.shape[1])
        p, user_state = self._start(counts, reg_user, rng)
        q, item_state = self._start(item_counts, reg_item, rng)
        floor = np.float32(0 if self.nonnegative else -np.inf)
        limit = np.float32(self.learning_rate * _LARGEST_ERROR)
        for epoch in range(self.epochs):
            step = np.float32(self.learning_rate * (1 - epoch / self.epochs))
            batches = _batches(len(train), rng)
            descend(
                batches, users, items, targets, p, user_state, q, item_state, step, limit, floor
            )
        unshuffle = np.argsort(order)
        p, user_state = p[unshuffle], user_state[unshuffle]
        return Factors(mean, unit, user_state[:, _EFFECT], item_state[:, _EFFECT], p, q)

    def _start(
        self, counts: Array, reg_effect: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The first factors and the first state of the users, or of the items."""
        factors = random_factors(counts, self.rank, 0.1, rng)
        share = 1 / np.maximum(counts, 1)
        factor_penalty = self.reg * share + self.reg_per_rating
        if self.nonnegative:
            np.abs(factors, out=factors)
            factor_penalty /= 2
        state = np.zeros((len(counts), 5), np.float32)
        state[:, _EFFECT_LAMBDA] = reg_effect * share
        state[:, _FACTOR_LAMBDA] = factor_penalty
        return factors, state


def _batches(count: int, rng: np.random.Generator) -> Array:
    """Where each batch of an epoch starts."""
    windows = rng.permutation(np.arange(0, count, WINDOW))
    starts = [np.arange(first, min(first + WINDOW, count), BATCH) for first in windows]
    return np.concatenate(starts)


@kernel
def shuffle_windows(users: Array, items: Array, values: Array, draws: Array) -> None:
    """Shuffle the ratings in place within each window, by Fisher and Yates's method.

    `draws` holds a uniform number for each rating.
    """
    for k in range(len(users)):
        j = np.uint32(k - int(draws[k] * (k % WINDOW + 1)))
        users[k], users[j] = users[j], users[k]
        items[k], items[j] = items[j], items[k]
        values[k], values[j] = values[j], values[k]


@kernel
def descend(
    batches: Array,
    users: Array,
    items: Array,
    values: Array,
    p: Array,
    user_state: Array,
    q: Array,
    item_state: Array,
    step: float,
    limit: float,
    floor: float,
) -> None:
    """One epoch. For a rating with error e: p_u ← max(floor, (p_u + step·e·q_i) / (1 + step·λ)).

    q_i and the two effects follow the same rule. Dividing by the penalty λ, where plain SGD
    subtracts it, stays stable for a user with a single rating.

    step·e is kept within ±limit. Each update can stretch the factors by 1 + |step·e|, so a few
    huge errors would otherwise make larger ones, without end.

    The errors of BATCH ratings are found before their updates, so the CPU can overlap them.
    """
    for state in (user_state, item_state):
        for row in range(len(state)):
            state[row, _EFFECT_DECAY] = 1 / (1 + step * state[row, _EFFECT_LAMBDA])
            state[row, _FACTOR_DECAY] = 1 / (1 + step * state[row, _FACTOR_LAMBDA])
    pulls = np.empty(BATCH, np.float32)  # step · e, for each rating of a batch
    # An item is fetched into the cache this many ratings early. With few items, none ever is.
    ahead = len(values)
    if len(q) > _CACHED_ITEMS:
        ahead = 2 * BATCH
    for first in batches:
        batch = range(np.uint32(first), np.uint32(min(first + BATCH, len(values))))
        for k in batch:
            u, i = np.uint32(users[k]), np.uint32(items[k])
            error = values[k] - user_state[u, _EFFECT] - item_state[i, _EFFECT] - dot(p, u, q, i)
            pulls[k % BATCH] = min(max(step * error, -limit), limit)
            if k + ahead < len(values):
                prefetch(q, items[k + ahead], 0)
                prefetch(item_state, items[k + ahead], 0)
        for k in batch:
            u, i, pull = np.uint32(users[k]), np.uint32(items[k]), pulls[k % BATCH]
            user_state[u, _EFFECT] = (user_state[u, _EFFECT] + pull) * user_state[u, _EFFECT_DECAY]
            item_state[i, _EFFECT] = (item_state[i, _EFFECT] + pull) * item_state[i, _EFFECT_DECAY]
            block = 0
            while True:  # a range would cost more than the one block that most ranks have
                pu, qi = load(p, u, block), load(q, i, block)
                store(p, u, block, maximum((pu + qi * pull) * user_state[u, _FACTOR_DECAY], floor))
                store(q, i, block, maximum((qi + pu * pull) * item_state[i, _FACTOR_DECAY], floor))
                block += LANES
                if block >= p.shape[1]:
                    break
