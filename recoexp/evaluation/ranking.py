"""Metrics that judge each user's top-k list."""

import numpy as np

from recoexp.arrays import Array, Floats
from recoexp.data.ratings import Ratings
from recoexp.evaluation.metrics import Metric, Score, mean_of

_MOST_USERS = 200


class Lists:
    """Each user's candidate items in the order of their scores, with ties broken at random."""

    def __init__(self, candidates: Ratings, scores: Floats, rng: np.random.Generator) -> None:
        _, users, lengths = np.unique(candidates.users, return_inverse=True, return_counts=True)
        self._scale, self._lengths = candidates.scale, lengths
        self._users = np.repeat(np.arange(len(lengths)), lengths)
        self._places = np.arange(len(users)) - (np.cumsum(lengths) - lengths)[self._users]
        shuffled = rng.permutation(len(users))
        order = shuffled[np.lexsort((-scores[shuffled], users[shuffled]))]
        self._ranked = candidates.values[order]

    def score(self, metric: Metric) -> Score:
        """The mean over users. Recall and nDCG leave out users for whom they would be 0 / 0."""
        top = self._places < metric.k
        if metric.formula == "ndcg":
            gains = self._ranked - self._scale.low
            discounts = top / np.log2(self._places + 2)
            ideal = gains[np.lexsort((-gains, self._users))]
            return _ratio(self._sums(gains * discounts), self._sums(ideal * discounts))
        likes = self._ranked >= self._scale.like
        whole = self._sums(top if metric.formula == "precision" else likes)
        return _ratio(self._sums(likes & top), whole)

    def _sums(self, values: Array) -> Array:
        return np.bincount(self._users, values, len(self._lengths))


def _ratio(parts: Floats, wholes: Floats) -> Score:
    return mean_of(parts[wholes > 0] / wholes[wholes > 0])


def holdout_candidates(train: Ratings, held: Ratings, rng: np.random.Generator) -> Ratings:
    """For a sample of the users in `held`, all items outside `train`; unrated counts as lowest."""
    users = np.unique(held.users)
    users = np.sort(rng.choice(users, min(len(users), _MOST_USERS), replace=False))
    low = train.scale.low
    values = low + held.matrix(held.values - low)[users].toarray()
    rows, items = np.nonzero(train.matrix(np.ones(len(train)))[users].toarray() == 0)
    codes = users[rows], items.astype(np.int32)
    return Ratings(*codes, train.shape, train.covariates, values[rows, items], train.scale)
