"""One split, as every method meets it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recoexp.arrays import Array
from recoexp.data.ratings import Ratings
from recoexp.evaluation.metrics import UNDEFINED, Metric, Score
from recoexp.evaluation.predicting import predict_ratings, predict_scores
from recoexp.evaluation.ranking import Lists
from recoexp.methods.base import Predictor
from recoexp.numerics.kernels import cpu_seconds
from recoexp.seeds import generator


@dataclass(frozen=True, eq=False)
class Trial:
    """`seed` is the config's seed with the split's coordinates. `lists` are the items to rank."""

    seed: tuple[object, ...]
    train: Ratings
    test: Ratings
    hidden: Ratings | None = None
    lists: Ratings | None = None

    def __post_init__(self) -> None:
        # Grouping is done once for all methods, so that none is charged for it. They then share
        # these arrays, and one that wrote to them would change the others' results.
        shared: list[Array] = [*self.train.by_user, *self.train.by_item]
        for ratings in filter(None, (self.train, self.test, self.hidden, self.lists)):
            shared += [ratings.users, ratings.items, ratings.values]
        for array in shared:
            array.flags.writeable = False

    def rng(self, *purpose: object) -> np.random.Generator:
        return generator(*self.seed, *purpose)

    @cached_property
    def counts(self) -> dict[str, int]:
        users, items = self.train.by_user.counts, self.train.by_item.counts
        cold = (users[self.test.users] == 0) | (items[self.test.items] == 0)
        return {"n_train": len(self.train), "n_test": len(self.test), "n_cold": int(cold.sum())}


class Scorer:
    """A fitted method's scores on a trial. Each set of ratings is predicted once."""

    def __init__(self, predictor: Predictor, trial: Trial, *, only_ranks: bool) -> None:
        self._predictor, self._trial, self._only_ranks = predictor, trial, only_ranks
        started = cpu_seconds()
        self.predictions = {"test": predict_ratings(predictor, trial.test.pairs, trial.train.scale)}
        self.predict_seconds = cpu_seconds() - started

    def score(self, metric: Metric) -> Score:
        ratings: Ratings | None = getattr(self._trial, metric.on)
        if not ratings or (self._only_ranks and metric.on != "lists"):
            return UNDEFINED
        if metric.on == "lists":
            return self._lists.score(metric)
        if metric.on not in self.predictions:
            predicted = predict_ratings(self._predictor, ratings.pairs, self._trial.train.scale)
            self.predictions[metric.on] = predicted
        return metric.score(ratings.values, self.predictions[metric.on], ratings.scale)

    @cached_property
    def _lists(self) -> Lists:
        candidates = self._trial.lists
        assert candidates is not None
        scores = predict_scores(self._predictor, candidates.pairs)
        return Lists(candidates, scores, self._trial.rng("ties"))
