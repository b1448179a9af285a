"""Methods that rank by the overlap of likes."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse

from recoexp.arrays import Floats
from recoexp.config import Count
from recoexp.data.ratings import Grouping, Ratings
from recoexp.methods.base import Family, LikesMethod, NonNegative, ScoreHistories, ScoreUsers
from recoexp.methods.ranges import Space, between
from recoexp.numerics.overlaps import (
    Similarity,
    largest_in_rows,
    nearest_rows,
    product_scores,
    same_rows,
)

# Larger powers of a count would leave the range of single precision.
Power = Annotated[float, Field(ge=0, le=2)]


class ItemKNN(LikesMethod):
    """Items that are liked together with the user's own. It only ranks.

    Two items are as similar as s / (√c_i · √c_j + shrinkage), where s users like both and c counts
    an item's likes. An item's score is the sum of its similarities to the user's likes, among its
    k most similar items. Items with equal scores, such as 0, come in the order of their likes.
    """

    family: ClassVar[Family] = "non-factor"

    k: Count = 100
    shrinkage: NonNegative = 10

    def search_space(self) -> Space:
        return {"k": between(20, 3000, log=True), "shrinkage": between(0.5, 3000, log=True)}

    def fit_likes(self, likes: Ratings, rng: np.random.Generator) -> ScoreHistories:
        neighbours = by_cosine(likes.by_item, likes.by_user, self.k, self.shrinkage)
        return by_weights(neighbours.T.tocsr())


class UserKNN(LikesMethod):
    """Items that are liked by users with similar likes. It only ranks.

    Two users are as similar as s / (√c_u · √c_v + shrinkage), where they share s likes and c counts
    a user's likes. An item's score is the sum of the similarities of those who like it, among the
    k most similar users. Items with equal scores, such as 0, come in the order of their likes.
    """

    family: ClassVar[Family] = "non-factor"

    k: Count = 100
    shrinkage: NonNegative = 0

    def search_space(self) -> Space:
        return {"k": between(10, 1000, log=True), "shrinkage": between(0.3, 1000, log=True)}

    def fit_likes(self, likes: Ratings, rng: np.random.Generator) -> ScoreHistories:
        ones, norms = np.ones(likes.shape[1]), np.sqrt(_counts(likes.by_user))

        def score_histories(histories: Ratings) -> ScoreUsers:
            rows = histories.by_user
            similarity = Similarity(ones, np.sqrt(_counts(rows)), norms, self.shrinkage)
            selves = same_rows(rows, likes.by_user)
            neighbours = nearest_rows(rows, likes.by_item, similarity, self.k, selves)
            return product_scores(neighbours, ones_at(likes))

        return score_histories


class RP3Beta(LikesMethod):
    """A random walk from the user's likes, through other users, to their likes. It only ranks.

    The weight from item i to item j is c_i^−alpha · Σ c_u^−alpha · c_j^−beta, over the users u who
    like both, where c counts likes. So `beta` holds popular items back. Each item keeps its k
    largest weights to others, which `normalize` scales to sum to 1, and then its k largest from
    others. An item's score is the sum of its weights from the user's likes. Items with equal
    scores, such as 0, come in the order of their likes.
    """

    family: ClassVar[Family] = "non-factor"

    k: Count = 500
    alpha: Power = 0.6
    beta: Power = 0.3
    normalize: bool = False

    def search_space(self) -> Space:
        return {
            "beta": between(0, 0.65),
            "alpha": between(0.3, 1.1),
            "k": between(150, 2000, log=True),
        }

    def fit_likes(self, likes: Ratings, rng: np.random.Generator) -> ScoreHistories:
        users, items = _counts(likes.by_user), _counts(likes.by_item)
        similarity = Similarity(users**-self.alpha, items**self.alpha, items**self.beta)
        weights = nearest_rows(likes.by_item, likes.by_user, similarity, self.k)
        if self.normalize:
            weights.data /= np.repeat(weights.sum(axis=1), np.diff(weights.indptr))
        weights = weights.T.tocsr()  # in steps, so that no more than two copies exist at once
        weights = largest_in_rows(weights, self.k)
        return by_weights(weights.T.tocsr())


def by_cosine(rows: Grouping, links: Grouping, k: int, shrinkage: float) -> sparse.csr_array:
    norms = np.sqrt(_counts(rows))
    similarity = Similarity(np.ones(len(links.counts)), norms, norms, shrinkage)
    return nearest_rows(rows, links, similarity, k)


def _counts(rows: Grouping) -> Floats:
    """A row with no like overlaps no other. It counts as having one, so that nothing is 0 / 0."""
    return np.maximum(rows.counts, 1.0)


def by_weights(weights: sparse.csr_array) -> ScoreHistories:
    """An item's score is the sum of its weights from a history's items."""
    return lambda histories: product_scores(ones_at(histories), weights)


def ones_at(likes: Ratings) -> sparse.csr_array:
    """The 0/1 matrix, which shares its indices with the likes and must not be changed."""
    starts, items, _ = likes.by_user
    return sparse.csr_array((np.ones(len(likes), np.float32), items, starts), likes.shape)
