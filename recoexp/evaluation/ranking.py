"""Metrics that judge each user's top-k list."""

import numpy as np

from recoexp.arrays import Array, Floats
from recoexp.data.ratings import Ratings
from recoexp.evaluation.metrics import Metric, Score, mean_of

_MOST_USERS = 200


class RankedLists:
    """Each user's candidate items in the order of their scores, with ties broken at random.

    The lists lie end to end in flat arrays, with one element for each candidate.
    """

    def __init__(self, candidates: Ratings, scores: Floats, rng: np.random.Generator) -> None:
        _, users, lengths = np.unique(candidates.users, return_inverse=True, return_counts=True)
        shuffled = rng.permutation(len(users))
        order = shuffled[np.lexsort((-scores[shuffled], users[shuffled]))]
        starts = np.cumsum(lengths) - lengths

        self._scale = candidates.scale
        self._user_count = len(lengths)
        self._users = np.repeat(np.arange(len(lengths)), lengths)
        self._ranks = np.arange(len(users)) - starts[self._users]  # from 0 in each list
        self._ratings = candidates.values[order]

    def score(self, metric: Metric) -> Score:
        """The mean over users. Recall and nDCG leave out users for whom they would be 0 / 0."""
        in_top = self._ranks < metric.k
        if metric.formula == "ndcg":
            gains = self._ratings - self._scale.low
            discounts = in_top / np.log2(self._ranks + 2)
            ideal_gains = gains[np.lexsort((-gains, self._users))]
            return self._mean_ratio(gains * discounts, ideal_gains * discounts)
        is_liked = self._ratings >= self._scale.like
        if metric.formula == "precision":
            return self._mean_ratio(is_liked & in_top, in_top)
        return self._mean_ratio(is_liked & in_top, is_liked)

    def _mean_ratio(self, numerators: Array, denominators: Array) -> Score:
        """Sum both over each user's list, and average the ratios that exist."""
        above: Array = np.bincount(self._users, numerators, self._user_count)
        below: Array = np.bincount(self._users, denominators, self._user_count)
        return mean_of(above[below > 0] / below[below > 0])


def holdout_candidates(train: Ratings, held_out: Ratings, rng: np.random.Generator) -> Ratings:
    """The items to rank for a sample of the held-out users: all that they lack in `train`.

    An item without a held-out rating is given the lowest rating of the scale.
    """
    users = np.unique(held_out.users)
    users = np.sort(rng.choice(users, min(len(users), _MOST_USERS), replace=False))
    low = train.scale.low
    values = low + held_out.matrix(held_out.values - low)[users].toarray()
    training_counts = train.matrix(np.ones(len(train)))[users].toarray()
    rows, items = np.nonzero(training_counts == 0)
    return Ratings(
        users[rows],
        items.astype(np.int32),
        train.shape,
        train.covariates,
        values[rows, items],
        train.scale,
    )
