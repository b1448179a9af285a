"""Scoring a fitted method on a trial."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from recoexp.arrays import Array, Floats
from recoexp.data.ratings import Ratings
from recoexp.evaluation.lists import NO_ITEM, Lists, boosted, top_lists
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.predicting import predict_ratings, predict_unclipped
from recoexp.evaluation.ranking import Hits
from recoexp.evaluation.rating_scores import UNDEFINED, Score
from recoexp.evaluation.trend import Trend
from recoexp.evaluation.trial import Trial
from recoexp.methods.base import Predictor
from recoexp.numerics.kernels import cpu_seconds

_USUAL_LENGTH = 10  # of lists that no metric asks for


def lists_on(
    trial: Trial, predictor: Predictor, k: int, trends: Sequence[Trend | None]
) -> list[Lists]:
    """Under each trend, the lists of the users whom the trial judges.

    The lists of a window, or of held-out users, hold only items that are known.
    """
    assert trial.lists is not None
    users, known, rng = trial.lists.users, trial.known, trial.rng("ties")
    if known is None:
        return top_lists(predictor, trial.train, users, trial.lists.excluded, k, rng, trends=trends)
    codes, row_of_user = np.unique(known.user_codes[users], return_inverse=True)
    own, offered = known.own.by_user, known.own.by_item.counts > 0
    found = top_lists(predictor, trial.given, codes, own, k, rng, offered=offered, trends=trends)
    item_codes = np.append(known.items, np.int32(NO_ITEM))  # so that NO_ITEM stands for itself
    return [
        Lists(users, item_codes[lists.items[row_of_user]], lists.scores[row_of_user])
        for lists in found
    ]


class Scorer:
    """Gives a fitted method's scores on these metrics. It predicts and ranks only once.

    `predict_seconds` is the time to rank, if a metric judges lists, plus that to predict the test
    ratings, if a metric judges ratings.
    """

    def __init__(
        self,
        predictor: Predictor,
        trial: Trial,
        metrics: list[Metric],
        *,
        only_ranks: bool,
        trend: Trend | None = None,
    ) -> None:
        self.trial = trial
        self._predictor = predictor
        self._only_ranks = only_ranks
        self._trend = trend
        self._predictions: dict[str, Floats] = {}
        self._lists: Lists | None = None
        lengths = [metric.k for metric in metrics if metric.on == "lists"]
        self._length = max(lengths, default=_USUAL_LENGTH)

        started = cpu_seconds()
        if lengths:
            self.lists()
        if len(lengths) < len(metrics) and not only_ranks:
            self.predictions("test")
        self.predict_seconds = cpu_seconds() - started

    def predictions(self, on: str) -> Floats:
        """For the trial's ratings of this name. Scores that are no ratings are not clipped."""
        if on not in self._predictions:
            pairs = self.trial.asked(getattr(self.trial, on))
            if self._only_ranks or self.trial.train.are_interactions:
                predicted = predict_unclipped(self._predictor, pairs)
                if self._trend:
                    predicted = boosted(
                        predicted, self._trend.boosts(self.trial.given)[pairs.items]
                    )
            else:
                predicted = predict_ratings(self._predictor, pairs, self.trial.train.scale)
            self._predictions[on] = predicted
        return self._predictions[on]

    def lists(self) -> Lists:
        """The lists of the users whom the trial judges, as long as the largest k of the metrics."""
        if self._lists is None:
            [self._lists] = lists_on(self.trial, self._predictor, self._length, [self._trend])
        return self._lists

    def score(self, metric: Metric, among: Array | None = None) -> Score:
        """Its standard error comes from the users, as one user's ratings are not independent.

        With `among`, only the test ratings at those positions count.
        """
        if metric.on == "lists":
            return metric.score_lists(self._hits, among)
        score = self.rating_score(metric, among)
        if score is UNDEFINED:
            return score
        return score.by_user(getattr(self.trial, metric.on), among)

    def rating_score(self, metric: Metric, among: Array | None = None) -> Score:
        """The score of predicted ratings, with a term of `influence` for each rating."""
        ratings: Ratings | None = getattr(self.trial, metric.on)
        if not ratings or self._only_ranks:
            return UNDEFINED
        chosen = slice(None) if among is None else among
        predicted = self.predictions(metric.on)[chosen]
        return metric.score(ratings.values[chosen], predicted, ratings.scale)

    def terms(self, metric: Metric) -> tuple[Floats, Floats, Ratings]:
        """What each of some ratings adds to the score, its share of the mean, and those ratings.

        Every list has the same share. It is dealt to the user's ratings, and its score to its hits.
        """
        if metric.on != "lists":
            influence, ratings = self.rating_score(metric).influence, getattr(self.trial, metric.on)
            count = max(len(influence), 1)
            return influence / count, np.full(len(influence), 1 / count), ratings
        hits, scores = self._hits.at(metric.k), self.user_scores(metric)
        rows, has_score = hits.judgements.rows, ~np.isnan(scores)
        is_hit = np.zeros(len(rows), bool)
        is_hit[hits.positions] = True
        earns = is_hit | (hits.sums(rows, is_hit) == 0)[rows]
        weights = (has_score / max(has_score.sum(), 1))[rows]
        parts = weights * np.nan_to_num(scores)[rows] * earns / hits.sums(rows, earns)[rows]
        return parts, weights / hits.sums(rows)[rows], hits.judgements.ratings

    def user_scores(self, metric: Metric) -> Floats:
        """The score of each user who has test ratings, on a metric of lists or of those ratings."""
        if metric.on == "lists":
            return metric.score_each_list(self._hits)
        test = self.trial.test
        rows = test.by_user
        users = np.flatnonzero(rows.counts)
        scores = np.full(len(users), np.nan)
        if not self._only_ranks:
            predicted = self.predictions("test")
            for place, user in enumerate(users):
                own = rows.order[rows.starts[user] : rows.starts[user + 1]]
                scores[place] = metric.score(test.values[own], predicted[own], test.scale).value
        return scores

    @cached_property
    def _hits(self) -> Hits:
        assert self.trial.lists is not None
        return Hits.of(self.lists(), self.trial.lists, self.trial.train)
