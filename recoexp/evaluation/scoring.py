"""Scoring a fitted method on a trial."""

from functools import cached_property

from recoexp.data.ratings import Ratings
from recoexp.evaluation.metrics import UNDEFINED, Metric, Score
from recoexp.evaluation.predicting import predict_ratings, predict_unclipped
from recoexp.evaluation.ranking import RankedLists
from recoexp.evaluation.trial import Trial
from recoexp.methods.base import Predictor
from recoexp.numerics.kernels import cpu_seconds


class Scorer:
    """Gives a fitted method's score on any metric, and predicts each set of ratings only once."""

    def __init__(self, predictor: Predictor, trial: Trial, *, only_ranks: bool) -> None:
        self._predictor = predictor
        self._trial = trial
        self._only_ranks = only_ranks
        started = cpu_seconds()
        self.predictions = {"test": predict_ratings(predictor, trial.test.pairs, trial.train.scale)}
        self.predict_seconds = cpu_seconds() - started

    def score(self, metric: Metric) -> Score:
        ratings: Ratings | None = getattr(self._trial, metric.on)
        if not ratings:
            return UNDEFINED
        if metric.on == "lists":
            return self._ranked_lists.score(metric)
        if self._only_ranks:
            return UNDEFINED
        if metric.on not in self.predictions:
            predicted = predict_ratings(self._predictor, ratings.pairs, self._trial.train.scale)
            self.predictions[metric.on] = predicted
        return metric.score(ratings.values, self.predictions[metric.on], ratings.scale)

    @cached_property
    def _ranked_lists(self) -> RankedLists:
        candidates = self._trial.lists
        assert candidates is not None
        scores = predict_unclipped(self._predictor, candidates.pairs)
        return RankedLists(candidates, scores, self._trial.rng("ties"))
