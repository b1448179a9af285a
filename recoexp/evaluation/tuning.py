"""Choosing parameters on a selection set, which is taken from the training ratings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.rating_scores import UNDEFINED, Score
from recoexp.evaluation.records import TuningScore
from recoexp.evaluation.scoring import Scorer
from recoexp.evaluation.search import Combination, Search
from recoexp.evaluation.trial import Trial
from recoexp.methods.base import sharing
from recoexp.numerics.convergence import DivergedError

# A trial replaces the defaults if it is better by this many standard errors of their difference.
# The best parameters vary far more between data sets for lists, so there the defaults count less.
_CLEAR_FOR_LISTS, _CLEAR_FOR_RATINGS = 1.5, 2.5
_FEWEST_TO_JUDGE = 10  # ratings or users in the selection set
EDGE_SEPARATOR = "; "  # in the column `edge` of tuning.csv


@dataclass(frozen=True)
class Tuning:
    """Each combination of parameters, with its score on the selection set."""

    search: Search
    metric: Metric
    combinations: list[Combination]
    scores: list[Score]

    @cached_property
    def best(self) -> int:
        """The chosen combination's position. The first wins a tie, and one with no score loses."""
        losses = np.array([score.value for score in self.scores])
        if self.metric.higher_is_better:
            losses = -losses
        losses = np.where(np.isnan(losses), np.inf, losses)
        if self.search.defaults is None or np.isinf(losses[0]):
            return int(np.argmin(losses))
        count = len(self.scores[0].influence)
        if count < _FEWEST_TO_JUDGE:
            return 0
        clear = _CLEAR_FOR_LISTS if self.metric.on == "lists" else _CLEAR_FOR_RATINGS
        clear = special.stdtrit(count - 1, special.ndtr(clear))  # as significant, by Student's t
        clearly_better = [0]
        for position in np.flatnonzero(losses < losses[0]):
            paired = Score(0, self.scores[position].influence - self.scores[0].influence)
            if losses[0] - losses[position] > clear * paired.se:
                clearly_better.append(int(position))
        return min(clearly_better, key=lambda position: losses[position])

    @property
    def edges(self) -> list[str]:
        """Where the choice lies at an edge of what was searched."""
        keeps_defaults = self.search.defaults is not None and self.best == 0
        if keeps_defaults or np.isnan(self.scores[self.best].value):
            return []
        chosen = self.combinations[self.best]
        makes_no_difference = set()
        for other, score in zip(self.combinations, self.scores, strict=True):
            if score.value == self.scores[self.best].value:
                makes_no_difference |= {name for name in chosen if other.get(name) != chosen[name]}
        edges = self.search.edges(chosen)
        return [edge_text(name, edges[name]) for name in edges if name not in makes_no_difference]

    def rows(self) -> list[TuningScore]:
        return [
            TuningScore(
                params=self.combinations[position],
                metric=self.metric.name,
                score=score.value,
                se=score.se,
                chosen=position == self.best,
                edge=EDGE_SEPARATOR.join(self.edges) if position == self.best else "",
            )
            for position, score in enumerate(self.scores)
        ]


def edge_text(parameter: str, side: str) -> str:
    return f"{parameter}: {side}"


def tuning_metric(entry: MethodEntry, metrics: list[Metric]) -> Metric:
    """The first metric that can judge this method, in the form that applies to a holdout."""
    if entry.only_ranks:
        metrics = [metric for metric in metrics if metric.on == "lists"]
    return metrics[0].holdout_form


def tune(entry: MethodEntry, trial: Trial, metric: Metric) -> Tuning:
    """Score each of the entry's combinations on a trial from `Trial.for_selection`."""
    combinations = entry.search.combinations(trial.rng("trials"))
    scores = []
    errors = []
    with sharing():
        for combination in combinations:
            try:
                scores.append(_score(entry, combination, trial, metric))
            except (DivergedError, FloatingPointError) as error:
                # One that diverges just loses. Any other error is a fault, and fails the fit.
                scores.append(UNDEFINED)
                errors.append(error)
    if len(errors) == len(combinations):
        raise errors[0]
    return Tuning(entry.search, metric, combinations, scores)


def _score(entry: MethodEntry, combination: Combination, trial: Trial, metric: Metric) -> Score:
    predictor = entry.fitter(combination)(trial.train, trial.rng("method", entry.label))
    return Scorer(predictor, trial, [metric], only_ranks=entry.only_ranks).score(metric)
