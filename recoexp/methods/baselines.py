"""Methods that add a user effect and an item effect to a constant."""

from typing import ClassVar, Literal

import numpy as np

from recoexp.arrays import Array, Floats
from recoexp.data.ratings import Ratings
from recoexp.methods.base import (
    Family,
    HistoryRanker,
    LikesMethod,
    Method,
    ScoreHistories,
    no_scores,
)
from recoexp.methods.effects import Effects, EffectsMethod
from recoexp.methods.ranges import Space, between


class Mean(Method):
    """The mean training rating, for every pair."""

    family: ClassVar[Family] = "non-factor"
    takes_tables: ClassVar[bool] = True

    def fit(self, train: Ratings, rng: np.random.Generator) -> Effects:
        return _means(train, users=False, items=False)


class UserMean(Method):
    """The user's mean rating.

    An unseen user gets the overall mean.
    """

    family: ClassVar[Family] = "non-factor"

    def fit(self, train: Ratings, rng: np.random.Generator) -> Effects:
        return _means(train, users=True, items=False)


class ItemMean(Method):
    """The item's mean rating.

    An unseen item gets the overall mean.
    """

    family: ClassVar[Family] = "non-factor"

    def fit(self, train: Ratings, rng: np.random.Generator) -> Effects:
        return _means(train, users=False, items=True)


class Moments(Method):
    """User mean + item mean − overall mean.

    The mean of an unseen user or item is taken to be the overall mean.
    """

    family: ClassVar[Family] = "non-factor"

    def fit(self, train: Ratings, rng: np.random.Generator) -> Effects:
        return _means(train, users=True, items=True)


class Bias(EffectsMethod):
    """The mean plus regularised user and item effects.

    Predicts μ + b_u + c_i. With μ fixed at the training mean, the effects minimise
    Σ (r − μ − b_u − c_i)² + reg_user · Σ b_u² + reg_item · Σ c_i². An unseen user or item has
    effect 0 (Koren 2010). A penalty that is `auto` is estimated from the training ratings, as the
    variance of the noise divided by that of the effects.
    """

    family: ClassVar[Family] = "non-factor"

    def search_space(self) -> Space:
        return {"reg_user": between(0.3, 100, log=True), "reg_item": between(0.3, 100, log=True)}

    def fit(self, train: Ratings, rng: np.random.Generator | None = None) -> Effects:
        return self.fit_effects(train)


class Popularity(LikesMethod):
    """Items in the order of their number of likes, for every user. It only ranks.

    A like is an interaction, or a rating in the top quarter of the scale. An unseen item has none.
    """

    family: ClassVar[Family] = "non-factor"

    def fit_likes(self, likes: Ratings, rng: np.random.Generator) -> ScoreHistories:
        counts = likes.by_item.counts.astype(np.float32)
        return lambda _: lambda users: np.tile(counts, (len(users), 1))


class Random(Method):
    """Items in a random order, which shows what a metric gives by chance. It only ranks.

    Every score is 0, and the seed breaks the ties.
    """

    family: ClassVar[Family] = "non-factor"
    gives: ClassVar[Literal["ratings", "ranks"]] = "ranks"
    scores_histories: ClassVar[bool] = True

    def fit(self, train: Ratings, rng: np.random.Generator) -> HistoryRanker:
        no_popularity = np.zeros(train.shape[1])
        return HistoryRanker(no_scores, no_popularity, train.likes())


def _means(train: Ratings, *, users: bool, items: bool) -> Effects:
    """The overall mean, with effects for the sides that are asked for."""
    n, m = train.shape
    mean = float(train.values.mean())
    user_effects, item_effects = np.zeros(n), np.zeros(m)
    if users:
        user_effects = _mean_by_code(train.users, train.values - mean, n)
    if items:
        item_effects = _mean_by_code(train.items, train.values - mean, m)
    return Effects(mean, user_effects, item_effects)


def _mean_by_code(codes: Array, values: Floats, size: int) -> Floats:
    """A code that does not occur gets 0."""
    counts = np.bincount(codes, minlength=size)
    return np.bincount(codes, values, size) / np.maximum(counts, 1)
