"""Metrics that judge top-k lists. Those that trec_eval has follow its definitions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from recoexp.arrays import Array, Codes, Floats
from recoexp.data.ratings import Grouping, Ratings
from recoexp.evaluation.lists import NO_ITEM, Lists
from recoexp.evaluation.metrics import UNDEFINED, Metric, Score, mean_of

MOST_GRADED_USERS = 200  # whose lists a sweep on aEst judges, as it must draw all their ratings


@dataclass(frozen=True, eq=False)
class Judgements:
    """What lists are judged by. Each user with a rating in `ratings` gets a list."""

    ratings: Ratings  # any other item is not relevant
    excluded: Grouping  # by user: the items that a list may not hold
    # Whether a rating's gain in nDCG is its height above the scale's lowest. Otherwise a like has
    # gain 1, and any other rating has none.
    is_graded: bool = False

    @classmethod
    def held_out(cls, known: Ratings, test: Ratings) -> Self:
        """The protocol for real data: rank all but a user's `known` items, and look for likes."""
        return cls(test, known.by_user)

    def for_selection(self, rest: Ratings, selection: Ratings, rng: np.random.Generator) -> Self:
        """The same way of judging, for a selection set. Graded lists are of a sample of users."""
        if self.is_graded:
            users = np.unique(selection.users)
            users = rng.choice(users, min(len(users), MOST_GRADED_USERS), replace=False)
            selection = selection.take(np.isin(selection.users, users))
        return replace(self, ratings=selection, excluded=rest.by_user)

    @cached_property
    def users(self) -> Codes:
        return np.flatnonzero(self.ratings.by_user.counts).astype(np.int32)

    @cached_property
    def rows(self) -> Array:
        """For each rating, its user's place in `users`."""
        return (np.cumsum(self.ratings.by_user.counts > 0) - 1)[self.ratings.users]

    @cached_property
    def gains(self) -> Floats:
        if self.is_graded:
            return self.ratings.values - self.ratings.scale.low
        return self.ratings.is_like.astype(np.float64)


class JudgedLists:
    """One method's lists, with the place that each judged rating has in them."""

    def __init__(self, lists: Lists, judgements: Judgements, train: Ratings) -> None:
        self.lists = lists
        self._judgements = judgements
        self._train = train
        self._user_count = len(lists.users)
        # Each hit is a judged rating that is in a list. They come in the order of the lists.
        numbers = np.arange(1, len(judgements.ratings) + 1)
        by_pair = judgements.ratings.matrix(numbers)
        by_pair.sort_indices()
        rows, ranks = np.nonzero(lists.items != NO_ITEM)
        found = np.zeros(0, int)
        if len(rows):
            found = by_pair[lists.users[rows], lists.items[rows, ranks]]
        self._hits = found[found > 0] - 1
        self._hit_ranks = ranks[found > 0]  # from 0

    def score(self, metric: Metric, among: Array | None = None) -> Score:
        """The mean over the users who have a score.

        With `among`, only the ratings at those positions are judged, and only their users' lists.
        """
        if metric.formula == "coverage":
            return self._coverage(metric.k, among)
        scores = self.user_scores(metric, among)
        return mean_of(scores[~np.isnan(scores)])

    def user_scores(self, metric: Metric, among: Array | None = None) -> Floats:
        """Each list's score, or NaN for a user who has nothing relevant to find."""
        judgements = self._judgements
        is_judged = self._is_judged(among)
        if metric.formula == "novelty":
            return np.where(self._sums(is_judged) > 0, self._novelty(metric.k), np.nan)
        if metric.formula == "ndcg":
            return self._ndcg(judgements.gains * is_judged, metric.k)

        is_relevant = judgements.ratings.is_like & is_judged
        relevant = self._sums(is_relevant)
        counts = is_relevant[self._hits] & (self._hit_ranks < metric.k)
        rows, ranks = judgements.rows[self._hits[counts]], self._hit_ranks[counts]
        hits_so_far = _places_in_runs(rows) + 1
        precisions = hits_so_far / (ranks + 1)
        hits = np.bincount(rows, minlength=self._user_count)
        scores: Array
        match metric.formula:
            case "precision":
                scores = hits / metric.k
            case "recall":
                scores = hits / np.maximum(relevant, 1)
            case "hit":
                scores = hits > 0
            case "mrr":
                scores = np.bincount(rows, precisions * (hits_so_far == 1), self._user_count)
            case _:  # map
                scores = np.bincount(rows, precisions, self._user_count) / np.maximum(relevant, 1)
        return np.where(relevant > 0, scores, np.nan)

    def _is_judged(self, among: Array | None) -> Array:
        is_judged = np.full(len(self._judgements.ratings), among is None)
        if among is not None:
            is_judged[among] = True
        return is_judged

    def _sums(self, values: Array) -> Array:
        """Add up a value of each judged rating for each user."""
        return np.bincount(self._judgements.rows, values, self._user_count)

    def _ndcg(self, gains: Floats, k: int) -> Floats:
        rows = self._judgements.rows
        discounted = gains[self._hits] * _discounts(self._hit_ranks, k)
        gained = np.bincount(rows[self._hits], discounted, self._user_count)
        best_first = np.flatnonzero(gains)
        best_first = best_first[np.lexsort((-gains[best_first], rows[best_first]))]
        ideal = gains[best_first] * _discounts(_places_in_runs(rows[best_first]), k)
        possible = np.bincount(rows[best_first], ideal, self._user_count)
        return gained / np.where(possible > 0, possible, np.nan)

    def _novelty(self, k: int) -> Floats:
        """The mean of −log₂ p over a list, where p is the share of training users who have an item.

        An item that has no such user counts as having one.
        """
        users = np.count_nonzero(self._train.by_user.counts)
        surprises = np.log2(users / np.maximum(self._train.by_item.counts, 1))
        items = self.lists.items[:, :k]
        is_item = items != NO_ITEM
        lengths = is_item.sum(axis=1)
        return (surprises[items] * is_item).sum(axis=1) / np.where(lengths > 0, lengths, np.nan)

    def _coverage(self, k: int, among: Array | None) -> Score:
        """The share of the catalogue that is in any list.

        Its standard error is the jackknife's: leaving a user out loses the items only they have.
        """
        items = self.lists.items[self._sums(self._is_judged(among)) > 0, :k]
        if len(items) == 0:
            return UNDEFINED
        is_item = items != NO_ITEM
        catalogue = self._train.shape[1]
        times_listed = np.bincount(items[is_item], minlength=catalogue)
        only_theirs = ((times_listed[items] == 1) & is_item).sum(axis=1)
        value = np.count_nonzero(times_listed) / catalogue
        return Score(value, only_theirs * (len(items) - 1) / catalogue)


def _discounts(ranks: Array, k: int) -> Floats:
    return (ranks < k) / np.log2(ranks + 2)


def _places_in_runs(rows: Array) -> Array:
    """For sorted values, how many equal ones come before each."""
    counts = np.bincount(rows)
    return np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
