"""Choosing parameters on a selection set, which is taken from the training ratings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recoexp.data.ratings import Ratings
from recoexp.data.splits import holdout
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.metrics import UNDEFINED, Metric, Score
from recoexp.evaluation.ranking import holdout_candidates
from recoexp.evaluation.trial import Scorer, Trial
from recoexp.numerics.convergence import DivergedError
from recoexp.seeds import generator

DEFAULT_SELECTION = 0.2


@dataclass(frozen=True)
class Tuning:
    metric: Metric
    combinations: list[dict[str, Any]]
    scores: list[Score]

    @property
    def best(self) -> int:
        """The first of the best; one with no score loses to any that has one."""
        sign = -1 if self.metric.higher_is_better else 1
        losses = np.array([sign * score.value for score in self.scores])
        return int(np.argmin(np.where(np.isnan(losses), np.inf, losses)))

    def rows(self) -> list[dict[str, Any]]:
        best = self.best
        return [
            {"params": params, "metric": self.metric.name, "score": score.value, "se": score.se}
            | {"chosen": i == best}
            for i, (params, score) in enumerate(zip(self.combinations, self.scores, strict=True))
        ]


def leading_metric(entry: MethodEntry, metrics: list[Metric]) -> Metric:
    """The holdout form of the first metric that can judge this method."""
    usable = (each for each in metrics if each.on == "lists" or not entry.only_ranks)
    return next(usable).holdout_form


def tune(
    entry: MethodEntry, train: Ratings, metric: Metric, size: float, seed: tuple[object, ...]
) -> Tuning:
    """Score every combination. All methods get the same selection set, and none a test rating."""
    rng = generator(*seed, "selection")
    inner, held = map(train.take, holdout(len(train), size, rng))
    lists = holdout_candidates(inner, held, rng) if metric.on == "lists" else None
    trial = Trial((*seed, "selection"), inner, held, lists=lists)
    combinations = entry.combinations()
    scores, errors = [], []
    for combination in combinations:
        try:
            predictor = entry.fitter(combination)(inner, trial.rng("method", entry.label))
            scores.append(Scorer(predictor, trial, only_ranks=entry.only_ranks).score(metric))
        except (DivergedError, FloatingPointError) as error:
            # A step size that diverges is an answer. Any other error is a fault, and fails the fit.
            scores.append(UNDEFINED)
            errors.append(error)
    if len(errors) == len(combinations):
        raise errors[0]
    return Tuning(metric, combinations, scores)
