"""Choosing parameters on a selection set, which is taken from the training ratings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.metrics import UNDEFINED, Metric, Score
from recoexp.evaluation.records import TuningScore
from recoexp.evaluation.scoring import Scorer
from recoexp.evaluation.trial import Trial
from recoexp.numerics.convergence import DivergedError


@dataclass(frozen=True)
class Tuning:
    """Each combination of parameters, with its score on the selection set."""

    metric: Metric
    combinations: list[dict[str, Any]]
    scores: list[Score]

    @property
    def best(self) -> int:
        """The best combination's position. The first wins a tie, and one with no score loses."""
        losses = np.array([score.value for score in self.scores])
        if self.metric.higher_is_better:
            losses = -losses
        return int(np.argmin(np.where(np.isnan(losses), np.inf, losses)))

    def rows(self) -> list[TuningScore]:
        best = self.best
        return [
            TuningScore(
                params=self.combinations[position],
                metric=self.metric.name,
                score=score.value,
                se=score.se,
                chosen=position == best,
            )
            for position, score in enumerate(self.scores)
        ]


def tuning_metric(entry: MethodEntry, metrics: list[Metric]) -> Metric:
    """The first metric that can judge this method, in the form that applies to a holdout."""
    if entry.only_ranks:
        metrics = [metric for metric in metrics if metric.on == "lists"]
    return metrics[0].holdout_form


def tune(entry: MethodEntry, trial: Trial, metric: Metric) -> Tuning:
    """Score each of the entry's combinations on a trial from `Trial.for_selection`."""
    combinations = entry.combinations()
    scores = []
    errors = []
    for combination in combinations:
        try:
            predictor = entry.fitter(combination)(trial.train, trial.rng("method", entry.label))
            scorer = Scorer(predictor, trial, [metric], only_ranks=entry.only_ranks)
            scores.append(scorer.score(metric))
            del predictor, scorer  # or two models would be in memory at once
        except (DivergedError, FloatingPointError) as error:
            # A combination that diverges just loses. Any other error is a fault, and fails the fit.
            scores.append(UNDEFINED)
            errors.append(error)
    if len(errors) == len(combinations):
        raise errors[0]
    return Tuning(metric, combinations, scores)
