"""Rules from an item to those that follow it."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse

from recoexp.arrays import Array, Codes
from recoexp.data.ratings import Ratings
from recoexp.methods.base import (
    Family,
    LikesMethod,
    NonNegative,
    ScoreHistories,
    ScoreUsers,
    shared,
)
from recoexp.methods.neighbourhoods import Power
from recoexp.methods.ranges import Space, between
from recoexp.numerics.overlaps import product_scores, sums_by_row

Decay = Annotated[float, Field(ge=0, le=8)]


class NextItem(LikesMethod):
    """Items that followed the user's latest likes in other users' histories. It only ranks.

    Each pair of a user's likes, i before j and at most `window` steps apart, adds steps^−decay to
    W_ij, and `back` times that to W_ji. W_ij is then divided by (c_i + 1)^alpha · (c_j + 1)^beta,
    where c counts an item's likes. A history scores the sum of the rows of its last `window` items,
    each times (1 + its age in steps)^−recency. Likes with equal times are put in a random order.
    Items with equal scores, such as 0, come in the order of their likes.
    """

    family: ClassVar[Family] = "non-factor"
    needs_order: ClassVar[bool] = True

    window: Annotated[int, Field(ge=1, le=1000)] = 20
    decay: Decay = 0.9
    back: NonNegative = 0.4
    alpha: Power = 0.5
    beta: Power = 0.1
    recency: Decay = 1.0

    def search_space(self) -> Space:
        return {
            "recency": between(0, 2),
            "decay": between(0, 1.8),
            "beta": between(0, 0.5),
            "back": between(0, 1),
            "alpha": between(0.2, 0.9),
        }

    def fit_likes(self, likes: Ratings, rng: np.random.Generator) -> ScoreHistories:
        items, ages = shared(_in_order, likes)
        size = likes.shape[1]
        rules = sparse.csr_array((size, size), dtype=np.float32)
        for steps in range(min(self.window, ages.max()), 0, -1):
            firsts = np.flatnonzero(ages >= steps)
            weights = np.full(len(firsts), steps**-self.decay, np.float32)
            rules += sparse.csr_array(
                (weights, (items[firsts], items[firsts + steps])), rules.shape
            )
        rules = (rules + np.float32(self.back) * rules.T).tocsr()
        counts = likes.by_item.counts + 1.0
        rules.data *= np.repeat(counts**-self.alpha, np.diff(rules.indptr))
        rules.data *= (counts**-self.beta)[rules.indices]

        def score_histories(histories: Ratings) -> ScoreUsers:
            items, ages = shared(_in_order, histories)
            weights = np.where(ages < self.window, (1.0 + ages) ** -self.recency, 0)
            entries = weights, items.copy(), histories.by_user.starts.copy()
            latest = sparse.csr_array(entries, histories.shape)
            latest.eliminate_zeros()
            return product_scores(latest, rules)

        return score_histories


def _in_order(likes: Ratings) -> tuple[Codes, Array]:
    """The items by user and time, and how many of the same user's follow each.

    A tie is broken by a hash of the user's own items, so that it depends on no other user.
    """
    assert likes.times is not None
    rows = likes.by_user
    keys = np.random.default_rng(0).bit_generator.random_raw(likes.shape[1])
    ties = keys[likes.items] * (sums_by_row(rows, keys) | np.uint64(1))[likes.users]
    order = np.lexsort((ties, likes.times, likes.users))
    return likes.items[order], rows.starts[1:].repeat(rows.counts) - 1 - np.arange(len(likes))
