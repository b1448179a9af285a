"""Matrix factorisation by alternating least squares."""

from typing import ClassVar

import numpy as np

from recoexp.arrays import Array
from recoexp.config import Count
from recoexp.data.ratings import Grouping, Ratings
from recoexp.methods.base import NonNegative, Positive, Rank, standardised
from recoexp.methods.effects import BiasedFactorisation
from recoexp.methods.ranges import Space, between
from recoexp.numerics.factors import Factors, random_factors, require_room
from recoexp.numerics.ridge_rows import as_factors, solve_side

_LEAST_PENALTY = 1e-6  # with none, an unseen user's effect would be 0 / 0


class ALS(BiasedFactorisation):
    """Biased matrix factorisation by alternating least squares.

    Predicts μ + b_u + c_i + p_u · q_i, and minimises the same loss as `mf`. Each iteration solves
    exactly for all users given the items, then for all items given the users. An unseen user or
    item has effect and factors 0 (Zhou, Wilkinson, Schreiber and Pan 2008). `reg_user`,
    `reg_item` and `reg_bias` are those of `mf`.
    """

    has_factors: ClassVar[bool] = True

    rank: Rank = 15
    reg: Positive = 7
    reg_per_rating: NonNegative = 0.05
    iterations: Count = 8

    def search_space(self) -> Space:
        return {
            "reg": between(1, 50, log=True),
            "reg_per_rating": between(0.005, 0.2, log=True),
            "rank": between(3, 60, log=True),
        }

    def fit(self, train: Ratings, rng: np.random.Generator) -> Factors:
        require_room(train, self.rank, "als")
        values, mean, unit = standardised(train.values)
        values = values.astype(np.float32)
        by_user, by_item = train.by_user, train.by_item
        user_targets = values.take(by_user.order)
        item_targets = values.take(by_item.order)
        reg_user, reg_item = (max(reg, _LEAST_PENALTY) for reg in self.effect_penalties(train))
        user_penalties = self._penalties(by_user, reg_user)
        item_penalties = self._penalties(by_item, reg_item)
        # Column 0 of a side is its effect, and the items' effects start at their shrunk means.
        items = random_factors(by_item.counts, self.rank + 1, 0.1, rng)
        item_sums = np.bincount(train.items, values, len(items))
        items[:, 0] = item_sums / (by_item.counts + reg_item)
        for _ in range(self.iterations):
            users = solve_side(by_user, user_targets, items, user_penalties)
            items = solve_side(by_item, item_targets, users, item_penalties)
        return as_factors(mean, unit, users, items, self.rank)

    def _penalties(self, rows: Grouping, reg_effect: float) -> Array:
        penalties = np.empty((len(rows.counts), self.rank + 1), np.float32)
        penalties[:, 0] = reg_effect
        penalties[:, 1:] = (self.reg + self.reg_per_rating * rows.counts)[:, None]
        return penalties
