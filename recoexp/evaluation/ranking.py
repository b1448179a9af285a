"""The formulas that judge top-k lists. Those that trec_eval has follow its definitions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from recoexp.arrays import Array, Codes, Floats, Mask
from recoexp.data.ratings import Grouping, Ratings
from recoexp.evaluation.lists import NO_ITEM, Lists
from recoexp.evaluation.rating_scores import UNDEFINED, Score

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


@dataclass(frozen=True, eq=False)
class Hits:
    """One method's lists, with the place that each judged rating has in them."""

    items: Array  # lists × places
    judgements: Judgements
    train: Ratings
    # A hit is a judged rating that is in a list. They come in the order of the lists.
    positions: Array  # of each hit, among the judged ratings
    ranks: Array  # of each hit, from 0
    k: int  # the places that count
    is_judged: Mask  # for each of the judgements' ratings

    @classmethod
    def of(cls, lists: Lists, judgements: Judgements, train: Ratings) -> Self:
        count = len(judgements.ratings)
        by_pair = judgements.ratings.matrix(np.arange(1, count + 1))
        by_pair.sort_indices()
        rows, ranks = np.nonzero(lists.items != NO_ITEM)
        found = np.zeros(0, int)
        if len(rows):
            found = by_pair[lists.users[rows], lists.items[rows, ranks]]
        return cls(
            items=lists.items,
            judgements=judgements,
            train=train,
            positions=found[found > 0] - 1,
            ranks=ranks[found > 0],
            k=lists.items.shape[1],
            is_judged=np.ones(count, bool),
        )

    def at(self, k: int, among: Array | None = None) -> Self:
        """With `among`, only the ratings at those positions are judged, and their users' lists."""
        is_judged = np.full(len(self.is_judged), among is None)
        if among is not None:
            is_judged[among] = True
        is_early = self.ranks < k
        return replace(
            self,
            items=self.items[:, :k],
            positions=self.positions[is_early],
            ranks=self.ranks[is_early],
            k=k,
            is_judged=is_judged,
        )

    def sums(self, rows: Array, values: Array | None = None) -> Array:
        """Add up the values for each list, or count them. `rows` has each one's list."""
        return np.bincount(rows, values, minlength=len(self.items))

    @property
    def is_tested(self) -> Mask:
        """For each list, whether its user has a judged rating."""
        return self.sums(self.judgements.rows, self.is_judged) > 0

    @cached_property
    def _is_relevant(self) -> Mask:
        return self.judgements.ratings.is_like & self.is_judged

    @property
    def relevant_counts(self) -> Array:
        """For each list, how many likes it could find."""
        return self.sums(self.judgements.rows, self._is_relevant)

    @property
    def found(self) -> tuple[Array, Array]:
        """The list and the rank of each like that was found."""
        is_like = self._is_relevant[self.positions]
        return self.judgements.rows[self.positions[is_like]], self.ranks[is_like]

    def if_relevant(self, scores: Array) -> Floats:
        """A user who has nothing relevant to find gets no score."""
        return np.where(self.relevant_counts > 0, scores, np.nan)


def precision(hits: Hits) -> Floats:
    rows, _ = hits.found
    return hits.if_relevant(hits.sums(rows) / hits.k)


def recall(hits: Hits) -> Floats:
    rows, _ = hits.found
    return hits.if_relevant(hits.sums(rows) / np.maximum(hits.relevant_counts, 1))


def hit_rate(hits: Hits) -> Floats:
    rows, _ = hits.found
    return hits.if_relevant(hits.sums(rows) > 0)


def reciprocal_rank(hits: Hits) -> Floats:
    rows, ranks = hits.found
    is_first = _places_in_runs(rows) == 0
    return hits.if_relevant(hits.sums(rows, is_first / (ranks + 1)))


def average_precision(hits: Hits) -> Floats:
    rows, ranks = hits.found
    precisions = (_places_in_runs(rows) + 1) / (ranks + 1)
    return hits.if_relevant(hits.sums(rows, precisions) / np.maximum(hits.relevant_counts, 1))


def ndcg(hits: Hits) -> Floats:
    rows, gains = hits.judgements.rows, hits.judgements.gains * hits.is_judged
    discounted = gains[hits.positions] * _discounts(hits.ranks, hits.k)
    gained = hits.sums(rows[hits.positions], discounted)
    best_first = np.flatnonzero(gains)
    best_first = best_first[np.lexsort((-gains[best_first], rows[best_first]))]
    ideal = gains[best_first] * _discounts(_places_in_runs(rows[best_first]), hits.k)
    possible = hits.sums(rows[best_first], ideal)
    return gained / np.where(possible > 0, possible, np.nan)


def novelty(hits: Hits) -> Floats:
    """The mean of −log₂ p over a list, where p is the share of training users who have an item.

    An item that has no such user counts as having one.
    """
    users = np.count_nonzero(hits.train.by_user.counts)
    surprises = np.log2(users / np.maximum(hits.train.by_item.counts, 1))
    is_item = hits.items != NO_ITEM
    lengths = is_item.sum(axis=1)
    has_score = hits.is_tested & (lengths > 0)
    return (surprises[hits.items] * is_item).sum(axis=1) / np.where(has_score, lengths, np.nan)


def coverage(hits: Hits) -> Score:
    """The share of the catalogue that is in any list.

    Its standard error is the jackknife's: leaving a user out loses the items only they have.
    """
    items = hits.items[hits.is_tested]
    if len(items) == 0:
        return UNDEFINED
    is_item = items != NO_ITEM
    catalogue = hits.train.shape[1]
    times_listed = np.bincount(items[is_item], minlength=catalogue)
    only_theirs = ((times_listed[items] == 1) & is_item).sum(axis=1)
    value = np.count_nonzero(times_listed) / catalogue
    return Score(value, only_theirs * (len(items) - 1) / catalogue)


def gini(hits: Hits) -> Score:
    """Of how often each item of the catalogue is listed: 0 if all equally, and near 1 if few are.

    It is the mean over all places of (2r − m − 1) / m, where r is the rank of the place's item by
    that count, among all m. Its standard error holds those ranks fixed.
    """
    items = hits.items[hits.is_tested]
    is_item = items != NO_ITEM
    if not is_item.any():
        return UNDEFINED
    catalogue = hits.train.shape[1]
    times_listed = np.bincount(items[is_item], minlength=catalogue)
    _, place, ties = np.unique(times_listed, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - (ties - 1) / 2)[place]
    terms = ((2 * ranks - catalogue - 1) / catalogue)[items]
    value = float(terms[is_item].mean())
    return Score(value, ((terms - value) * is_item).sum(axis=1) * len(items) / is_item.sum())


def _discounts(ranks: Array, k: int) -> Floats:
    return (ranks < k) / np.log2(ranks + 2)


def _places_in_runs(rows: Array) -> Array:
    """For sorted values, how many equal ones come before each."""
    counts = np.bincount(rows)
    return np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
