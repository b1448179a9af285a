"""What the methods share that rank by the product of a user's and an item's factors."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np

from recoexp.arrays import Array, Codes, Floats, Mask
from recoexp.data.covariates import Covariates
from recoexp.data.ratings import Pairs, Ratings
from recoexp.methods.base import Method, Rank, Ranker, shared
from recoexp.numerics.factors import AllDots, Factors, plain_factors, require_room
from recoexp.numerics.vectors import aligned_zeros


class FactorRanker(Method):
    """A user who shares no like with another gets the items' numbers of likes as scores.

    Users and items with no like are left out of the fit, and such an item comes last.
    """

    gives: ClassVar[Literal["ratings", "ranks"]] = "ranks"
    has_factors: ClassVar[bool] = True
    scores_histories: ClassVar[bool] = True

    rank: Rank = 16

    @abstractmethod
    def fit_factors(self, likes: Ratings, rng: np.random.Generator) -> tuple[Array, Array]:
        """The users' and the items' `padded` factors. A like's value is its count."""

    def suited_to(self, likes: Ratings) -> Self:
        """With a number for each parameter that follows the data, which fold-ins then share."""
        return self

    def fold_in(self, histories: Ratings, items: Array) -> Array:
        """The factors of users with these likes, given the items'."""
        raise NotImplementedError

    def fit(self, train: Ratings, rng: np.random.Generator) -> "RankingFactors":
        require_room(train, self.rank, "this method")
        likes, has_user, popularity = shared(_compact_likes, train)
        has_item = popularity > 0
        if len(likes) == 0:
            return _without_factors(train, popularity)
        method = self.suited_to(likes)
        users, items = method.fit_factors(likes, rng)

        def fold_in(histories: Ratings) -> Array:
            everyone = np.ones(histories.shape[0], bool)
            return method.fold_in(_among(_counted_likes(histories), everyone, has_item), items)

        factors = plain_factors(_spread(users, has_user), _spread(items, has_item))
        return RankingFactors.of(factors, train, popularity, fold_in)


@dataclass(frozen=True, eq=False)
class RankingFactors(Factors, Ranker):
    popularity: Array  # by item
    is_alone: Mask  # by user
    fold_in: Callable[[Ratings], Array]

    @classmethod
    def of(
        cls,
        factors: Factors,
        train: Ratings,
        popularity: Array,
        fold_in: Callable[[Ratings], Array],
    ) -> Self:
        is_alone = _is_alone(train, popularity > 1)
        return cls(**vars(factors), popularity=popularity, is_alone=is_alone, fold_in=fold_in)

    def for_histories(self, histories: Ratings) -> "RankingFactors":
        users, is_alone = self.fold_in(histories), _is_alone(histories, self.popularity > 0)
        return replace(self, users=users, user_effects=np.zeros(len(users)), is_alone=is_alone)

    def __call__(self, pairs: Pairs) -> Floats:
        return Ranker.__call__(self, pairs)

    def score_users(self, users: Codes) -> Array:
        factors = self.users[users]
        scores = self._all_dots(factors)
        if len(self._unliked):  # with a score of 0, they could be above all the liked ones
            scores[:, self._unliked] = -1 - self._largest * np.abs(factors).sum(axis=1)[:, None]
        scores[self.is_alone[users]] = self.popularity
        return scores

    @cached_property
    def _all_dots(self) -> AllDots:
        return AllDots(self.items)

    @cached_property
    def _unliked(self) -> Array:
        return np.flatnonzero(self.popularity == 0)

    @cached_property
    def _largest(self) -> float:
        return float(np.abs(self.items).max())


def _without_factors(train: Ratings, popularity: Array) -> RankingFactors:
    factors = plain_factors(*(aligned_zeros(size, 1) for size in train.shape))
    return RankingFactors.of(factors, train, popularity, lambda h: aligned_zeros(h.shape[0], 1))


def _counted_likes(ratings: Ratings) -> Ratings:
    if ratings.are_interactions:
        return ratings
    return ratings.likes()


def _compact_likes(train: Ratings) -> tuple[Ratings, Mask, Array]:
    """The likes among the users and items that have any, those users, and each item's count."""
    likes = _counted_likes(train)
    has_user, popularity = likes.by_user.counts > 0, likes.by_item.counts
    if not (has_user.all() and popularity.all()):
        likes = _among(likes, has_user, popularity > 0)
    return likes, has_user, popularity


def _among(likes: Ratings, has_user: Mask, has_item: Mask) -> Ratings:
    """As a matrix of these users and items. No other user has a like."""
    likes = replace(likes, covariates=Covariates(), times=None)
    if not has_item[likes.items].all():
        likes = likes.take(has_item[likes.items])
    users = (np.cumsum(has_user, dtype=np.int32) - 1)[likes.users]
    items = (np.cumsum(has_item, dtype=np.int32) - 1)[likes.items]
    shape = int(has_user.sum()), int(has_item.sum())
    return replace(likes, users=users, items=items, shape=shape)


def _spread(factors: Array, has_row: Mask) -> Array:
    """With rows of 0 for the others."""
    result = aligned_zeros(len(has_row), factors.shape[1])
    result[has_row] = factors
    return result


def _is_alone(ratings: Ratings, is_liked_by_others: Mask) -> Mask:
    is_shared = ratings.is_like & is_liked_by_others[ratings.items]
    is_alone = np.ones(ratings.shape[0], bool)
    is_alone[ratings.users[is_shared]] = False
    return is_alone
