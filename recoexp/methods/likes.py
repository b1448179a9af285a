"""What the methods that learn only from likes share."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, Literal

import numpy as np

from recoexp.arrays import Array, Codes
from recoexp.data.ratings import Ratings
from recoexp.methods.base import Method, Ranker
from recoexp.methods.sharing import shared

# From a block of users to their scores for all items, in a new array.
ScoreUsers = Callable[[Codes], Array]


class LikesMethod(Method):
    """A method that ranks by a user's likes.

    Of items with equal scores, the most liked comes first. That orders those it knows nothing of,
    which score 0. A user with no like gets the items' numbers of likes as scores.
    """

    gives: ClassVar[Literal["ratings", "ranks"]] = "ranks"

    @abstractmethod
    def fit_likes(self, likes: Ratings, rng: np.random.Generator) -> ScoreUsers:
        """Learn from the training likes, of which there is at least one."""

    def fit(self, train: Ratings, rng: np.random.Generator) -> Ranker:
        likes = shared(Ratings.likes, train)
        if len(likes) == 0:
            return _WithPopularity(lambda users: np.zeros((len(users), likes.shape[1])), likes)
        return _WithPopularity(self.fit_likes(likes, rng), likes)


class _WithPopularity(Ranker):
    def __init__(self, score_users: ScoreUsers, likes: Ratings) -> None:
        self._score_users = score_users
        self._has_no_like = likes.by_user.counts == 0
        self.tie_order = likes.by_item.counts

    def score_users(self, users: Codes) -> Array:
        scores = self._score_users(users)
        scores[self._has_no_like[users]] = self.tie_order
        return scores
